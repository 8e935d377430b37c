-- Counts a workload that runs in this process, in as many passes as its events need.

local core = require "pcrun.core"
local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local runner = require "pcrun.run.runner"
local tables = require "pcrun.base.tables"

local job_count = {}

---@param counting pcrun.Count
---@param subject pcrun.Subject
---@param pass pcrun.Pass
---@return { counts: pcrun.Counts, totals: table[], info: pcrun.JobInfo }
local function run_pass(counting, subject, pass)
  local running <close> = runner.new(counting.call, counting.measuring(pass))
  local job, instruments = running:set_up(subject)
  local counters, _, others_before = instruments[1], core.time_of_others()
  counters.meter:measure(job, counting.iterations)
  if core.time_of_others() > others_before then
    running:note_others(counters, subject.name)
  end
  counting.call:note(counters.notes)

  local counts, info = { values = counters:values() }, job:info()
  if counters.scope.kind == "team" then
    counts.parts = {}
    for index, target in ipairs(counters.scope.targets) do
      local part =
        { name = ("thread %d"):format(index - 1), values = counters:values { target = target } }
      counts.parts[index] = tables.merge(part, info.threads[index])
    end
  end
  return { counts = counts, totals = counters:totals(), info = info }
end

---@param counting pcrun.Count
---@param subject pcrun.Subject
---@return { counts: pcrun.Counts, info: pcrun.JobInfo }
function job_count.measure(counting, subject)
  local plan = counting.plan(subject:workload().kind.repeatable)
  local by_pass = tables.map(plan.passes, function(pass)
    return run_pass(counting, subject, pass)
  end)
  local info = by_pass[1].info
  for index = 2, #by_pass do
    info.returned = info.returned and tables.append(info.returned, by_pass[index].info.returned)
  end
  return { counts = counting.join(plan, by_pass, subject.name), info = info }
end

---@param counting pcrun.Count
---@param subject pcrun.Subject
---@param module string whose `work` measures a case in a worker
---@return table case
function job_count.case(counting, subject, module)
  local call = counting.call
  if call.options.duration then
    errors.raise "pc.count runs a workload for 'iterations'; 'duration' is for a scope without one"
  end
  local plan = counting.plan(subject:workload().kind.repeatable)
  local found, failure = call:isolated(function()
    local found = subject:is_of_a_file()
        and require("pcrun.run.builds").measure(call, subject, module, { builds = true })
      or job_count.measure(counting, subject)
    -- A signal ends a sleep or a wait early, so the counts are not those of whole iterations.
    interrupt.check()
    if found.info.returned then
      require("pcrun.workload.check").enforce(subject:workload(), found.info.returned)
    end
    return found
  end)

  local case =
    tables.merge(call:conclude(subject, found and found.info), found and found.counts, failure)
  case.iterations = require("pcrun.run.call").unbatched(counting.iterations, case.batch)
  case.passes = plan.passes[2] and #plan.passes
  case.values = case.values or ending.not_counted(plan.set.items, case.error)
  return case
end

return job_count
