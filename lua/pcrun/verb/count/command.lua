-- Counts a command, or a scope while the command runs, in as many passes as its events need.

local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local runs = require "pcrun.verb.count.runs"
local setting = require "pcrun.verb.count.setting"

local command = {}

---@param pass pcrun.Pass
---@return pcrun.Entry[]
local function never_run(pass)
  local values = {}
  for index, item in ipairs(pass.items) do
    values[index] = {
      name = item.name,
      unit = item.unit,
      metric = item.is_metric,
      status = "not-counted",
      reason = item.name .. ": the run was interrupted before its pass",
    }
  end
  return values
end

---Puts all the passes' values into the first one's span.
---@param plan pcrun.Plan
---@param by_pass pcrun.Runs[]
---@return string? disagreement
local function join_passes(plan, by_pass)
  local merge, first = require "pcrun.measure.counters.merge", by_pass[1].span
  for position = 0, #(first.parts or {}) do
    local function holder(span)
      return position == 0 and span or span.parts[position]
    end
    local lists = {}
    for index, pass in ipairs(plan.passes) do
      lists[index] = by_pass[index] and holder(by_pass[index].span).values or never_run(pass)
    end
    holder(first).values = merge.values(plan, lists)
  end

  local totals = {}
  for index, done in ipairs(by_pass) do
    totals[index] = done.totals
  end
  return merge.disagreement(totals)
end

---@param counting pcrun.Count
---@param subject pcrun.Subject
---@return table case
function command.case(counting, subject)
  local call = counting.call
  if call.options.duration then
    errors.raise "a command runs to its end, or to its 'timeout'; 'duration' is for a scope alone"
  end
  local _ <close> = interrupt.catch()
  -- Prepared first, so that the launcher starts up while the counters are planned.
  local job <close> = call:prepare(subject)
  local around <close> = setting.open(call, call:conclude(subject, job:info()))
  local plan, by_pass = counting.plan(false), {}
  call:note(plan.notes)
  for index, pass in ipairs(plan.passes) do
    by_pass[index] = not interrupt.caught() and runs.run(job, around, pass, counting.iterations)
      or nil
  end
  if not by_pass[1] then
    interrupt.check()
  end

  local first = by_pass[1]
  local disagreement = plan.passes[2] and join_passes(plan, by_pass)
  call:note { disagreement and subject.name .. ": " .. disagreement }
  local case = around:conclude(first.span, first.time)
  case.iterations, case.passes = first.iterations, plan.passes[2] and #plan.passes
  case.runs = around.watching.repeats > 1 and first.count or nil

  local ending = first.ending
  for _, done in ipairs(by_pass) do
    ending = (ending.error or (ending.exit or 0) ~= 0) and ending or done.ending
  end
  for key, value in pairs(ending) do
    case[key] = value
  end
  return case
end

return command
