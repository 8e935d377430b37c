-- How long `stat` takes on a command that does nothing, beside perf, interleaved.

local core = require "pcrun.core"
local median = require("pcrun.statistics.series").median
local pc = require "pcrun"

local ROUNDS, WARM_UP, TARGET = 300, 20, 0.5

local function time_once(job)
  local child <close> = job:launch { stderr = "/dev/null" }
  child:release()
  local outcome = child:wait()
  assert(outcome.exit == 0, "stat failed")
  return outcome.time / 1e6
end

local function compare(...)
  local ours <close> = pc.command({ core.real_path "/proc/self/exe", "stat", ... }):prepare()
  local perfs <close> = pc.command({ "perf", "stat", ... }):prepare()
  local times = { [ours] = {}, [perfs] = {} }
  for round = 1 - WARM_UP, ROUNDS do
    for _, job in ipairs(round % 2 == 0 and { ours, perfs } or { perfs, ours }) do
      times[job][math.max(round, 1)] = time_once(job)
    end
  end
  local our_time, perf_time = median(times[ours]), median(times[perfs])
  return ("stat %-36s pcrun %5.2f ms  perf %5.2f ms  ratio %.2f"):format(
    table.concat({ ... }, " "),
    our_time,
    perf_time,
    our_time / perf_time
  )
end

print(
  ("%s  (target: at most %.2f)"):format(
    compare("-e", "task-clock,page-faults", "--", "true"),
    TARGET
  )
)
print(compare "true")
print(compare("-x,", "true"))
