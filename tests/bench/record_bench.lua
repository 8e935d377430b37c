-- pcrun record beside perf record and perf report, on cpu-clock.
--
--   pcrun tests/bench/record_bench.lua [TRIES]     by default 3
--
-- The two take turns, and each one's fastest try is kept, since noise only slows them. perf runs
-- with --no-bpf-event, which saves it up to a second, and without its build-id cache.

local binaries = require "harness.binaries"
local core = require "pcrun.core"
local pc = require "pcrun"
local t = require "harness"

-- For each of two busy processes. A virtual machine's timer cannot tick 50,000 times a second on
-- one CPU, and this way the profiler has no core to itself.
local RATE = 28000
local tries = tonumber(arg[1] or 3)

local folder = t.folder()
local data = folder .. "/perf.data"
local tree = binaries.build("tree", "tests/fixtures/sample/tree.c", "-fno-omit-frame-pointer")
local text = t.file("text", t.read(t.pcrun):sub(1, 1 << 19))

local PERF_RECORD = "perf record -N --no-bpf-event -e cpu-clock -o " .. data
local PERF_REPORT = "perf report --stdio -g none -i " .. data

-- What is left once the command has ended, and all the CPU time of pcrun's own threads.
local TIMED_RECORD = t.file(
  "timed.lua",
  [[
local core, pc = require "pcrun.core", require "pcrun"
local child, ended = require "pcrun.measure.child", nil
local launch = child.launch
function child.launch(...)
  local held = launch(...)
  local wait = held.wait
  function held.wait(...)
    local outcome = wait(...)
    ended = core.now()
    return outcome
  end
  return held
end
local profile = pc.sample { pc.shell(arg[2]), on = arg[1], events = "time", stacks = true }
assert(tostring(profile):find "total")
print(profile.count, profile.lost, profile.skipped, (core.now() - ended) / 1e9, os.clock(),
  profile:get "time" / 1e9)]]
)

local FAULTS = t.file(
  "faults.lua",
  'require("pcrun").kernel.touch_pages({ n = 1000 }):prepare():run(tonumber(arg[1]))'
)

local MILLION_SAMPLES = [[
local pc = require "pcrun"
local profile = pc.sample { pc.kernel.touch_pages { n = 1000 }, iterations = 1000,
  on = "page-faults:u", events = "minor-faults:u,task-clock:u,major-faults:u" }
local peak = io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)"
print(profile.count - profile.dropped, peak * 1024)]]

local function seconds(line)
  local began = core.now()
  local run = t.exec { "sh", "-c", line, env = { HOME = folder, DEBUGINFOD_URLS = false } }
  assert(run.status == 0, run.err)
  return (core.now() - began) / 1e9, run.out
end

local function keep_least(best, key, value)
  best[key] = math.min(best[key] or math.huge, value)
end

local function show(what, own, peer, target)
  local line = "%-52s%8.3f s%8.3f s%7.2f  target %.2f%s"
  print(line:format(what, own, peer, own / peer, target, own / peer > target and "  MISSED" or ""))
end

local function time_added(what, options, command)
  local best = {}
  for _ = 1, 3 * tries do
    keep_least(best, "bare", (seconds(command)))
    keep_least(
      best,
      "own",
      (seconds(("%s record -e cpu-clock %s %s"):format(t.pcrun, options, command)))
    )
    local line = ("%s %s %s && %s"):format(PERF_RECORD, options, command, PERF_REPORT)
    keep_least(best, "peer", (seconds(line)))
  end
  show("time added to " .. what, best.own - best.bare, best.peer - best.bare, 0.4)
end

local function trees(milliseconds)
  return ("'%s %d & %s %d; wait'"):format(tree, milliseconds, tree, milliseconds)
end

local function faults(thousands)
  return ("'%s %s %d'"):format(t.pcrun, FAULTS, thousands)
end

local function own_run(best, trigger, line)
  local _, out = seconds(table.concat({ t.pcrun, TIMED_RECORD, trigger, line }, " "))
  local count, lost, skipped, after, cpu, time = out:match(("(%S+)%s+"):rep(6))
  best.lost = math.max(best.lost or 0, tonumber(lost))
  keep_least(best, "count", tonumber(count))
  keep_least(best, "skipped", tonumber(skipped))
  keep_least(best, "after", tonumber(after))
  keep_least(best, "cpu", tonumber(cpu))
  keep_least(best, "gap", time / count)
end

print(("%-52s%10s%10s%7s"):format("", "pcrun", "perf", "ratio"))
time_added("true", "", "true")
time_added("xz", "", "xz -c " .. text)
time_added("xz, with DWARF stacks", "--call-graph dwarf", "xz -c " .. text)

local CLOCK = ("cpu-clock/freq=%d/"):format(RATE)
local large, small, many, few, peer = {}, {}, {}, {}, {}
for _ = 1, tries do
  own_run(large, CLOCK, trees(4500))
  own_run(small, CLOCK, trees(450))
  own_run(many, "page-faults:u", faults(2500))
  own_run(few, "page-faults:u", faults(250))
  seconds(("%s -g -F %d sh -c %s"):format(PERF_RECORD, RATE, trees(4500)))
  keep_least(peer, "report", (seconds(PERF_REPORT)))
end

local number = pc.format.number
show(number(large.count) .. " stacks to a table, after the command", large.after, peer.report, 0.5)
show("the same, with the CPU time spent while it ran", large.cpu, peer.report, 0.5)

local function judge(is_met, line, ...)
  print(line:format(...) .. (is_met and "" or "  MISSED"))
end

local function show_growth_and_rate(trigger, less, more)
  local growth, rate = more.cpu / less.cpu, math.floor(1 / more.gap)
  print("\nOn " .. trigger)
  local line = "  %s and %s samples take %.3f and %.3f s of CPU: %.1f times, target 11"
  judge(growth <= 11, line, number(less.count), number(more.count), less.cpu, more.cpu, growth)
  line = "  %s stacks a second and %d lost, target 50,000 and 0; the kernel skipped %s"
  judge(more.lost == 0 and rate >= 50000, line, number(rate), more.lost, number(more.skipped))
end

show_growth_and_rate("cpu-clock", small, large)
show_growth_and_rate("page faults", few, many)

local kept, peak = t.run({ "-", stdin = MILLION_SAMPLES }).out:match "(%d+)%s+(%d+)"
local line = "\nWith %s samples of three counters the process peaks at %.1f MB, target 80"
judge(peak / kept < 80, line, number(tonumber(kept)), peak / 1e6)
os.execute("rm -r " .. folder)
