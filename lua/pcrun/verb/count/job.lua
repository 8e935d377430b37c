-- Counts a workload that runs in this process, in as many passes as its events need.

local core = require "pcrun.core"
local counters = require "pcrun.measure.counters"
local errors = require "pcrun.base.errors"
local merge = require "pcrun.measure.counters.merge"
local scope = require "pcrun.run.scope"

local job_count = {}

---@class pcrun.PassCounts
---@field values pcrun.Entry[]
---@field by_thread pcrun.Entry[][]
---@field totals table[]
---@field info pcrun.JobInfo

---@param counting pcrun.Count
---@param opened pcrun.Counters
---@param job any
---@param name string
---@return pcrun.PassCounts
local function measure(counting, opened, job, name)
  local _, others_before = core.time_of_others()
  opened.meter:measure(job, counting.iterations)
  local where = opened.scope
  if where.kind == "own" and not where.inherit and core.time_of_others() > others_before then
    local text = "%s: other threads or processes ran too, and were not counted; see inherit = true"
    counting.call:note { text:format(name) }
  end
  counting.call:note(opened.notes)

  local counts =
    { values = opened:values(), totals = opened:totals(), info = job:info(), by_thread = {} }
  for index, target in ipairs(where.kind == "team" and where.targets or {}) do
    counts.by_thread[index] = opened:values { target = target }
  end
  return counts
end

---@param counting pcrun.Count
---@param subject pcrun.Subject
---@param pass pcrun.Pass
---@return pcrun.PassCounts
local function run_pass(counting, subject, pass)
  local call = counting.call
  local where = scope.resolve(call.options)
  if where.kind == "own" and where.inherit then
    -- Only threads younger than a counter inherit it, and set-up may start some.
    local opened <close> = counters.open(pass, where)
    local job <close> = call:prepare(subject)
    return measure(counting, opened, job, subject.name)
  end
  local job <close> = call:prepare(subject)
  local threads = where.kind == "own" and job:info().threads
  local opened <close> = counters.open(pass, threads and counters.team(threads) or where)
  return measure(counting, opened, job, subject.name)
end

---@param list table[]
---@param pick fun(item: table): any
---@return any[]
local function each(list, pick)
  local picked = {}
  for index, item in ipairs(list) do
    picked[index] = pick(item)
  end
  return picked
end

---@param counting pcrun.Count
---@param subject pcrun.Subject
---@param plan pcrun.Plan
---@return { values: pcrun.Entry[], parts: table[]?, info: pcrun.JobInfo, notes: string[] }
local function run_passes(counting, subject, plan)
  local by_pass = each(plan.passes, function(pass)
    return run_pass(counting, subject, pass)
  end)
  local function merged(pick)
    return merge.values(plan, each(by_pass, pick))
  end

  local info = by_pass[1].info
  local outcome = { info = info, notes = counting.call.notes }
  outcome.values = merged(function(counts)
    return counts.values
  end)
  for index in ipairs(by_pass[1].by_thread) do
    local thread = assert(info.threads)[index]
    outcome.parts = outcome.parts or {}
    outcome.parts[index] = {
      name = ("thread %d"):format(index - 1),
      tid = thread.tid,
      cpu = thread.cpu,
      items = thread.items,
      values = merged(function(counts)
        return counts.by_thread[index]
      end),
    }
  end
  local disagreement = by_pass[2]
    and merge.disagreement(each(by_pass, function(counts)
      return counts.totals
    end))
  counting.call:note { disagreement and subject.name .. ": " .. disagreement }
  return outcome
end

---@param set pcrun.EventSet
---@param reason string
---@return pcrun.Entry[]
local function not_counted(set, reason)
  return each(set.items, function(item)
    return {
      name = item.name,
      unit = item.unit,
      metric = item.is_metric,
      status = "not-counted",
      reason = reason,
    }
  end)
end

---@param counting pcrun.Count
---@param subject pcrun.Subject
---@return table case
function job_count.case(counting, subject)
  local call = counting.call
  if call.options.duration then
    errors.raise "pc.count runs a workload for 'iterations'; 'duration' is for a scope without one"
  end
  local plan = counting.plan(subject:workload().kind.repeatable)
  call:note(plan.notes)

  local outcome, failure
  if call.isolate then
    outcome, failure = require("pcrun.run.isolate").call(function()
      return run_passes(counting, subject, plan)
    end, call.timeout)
    call:note(outcome and outcome.notes or {})
  else
    outcome = run_passes(counting, subject, plan)
  end

  local case = call:conclude(subject, outcome and outcome.info)
  case.iterations, case.passes = counting.iterations, plan.passes[2] and #plan.passes
  if outcome then
    case.values, case.parts = outcome.values, outcome.parts
  elseif failure then
    case.error, case.exit, case.signal = failure.error, failure.exit, failure.signal
    case.values = not_counted(counting.set, failure.error)
  end
  return case
end

return job_count
