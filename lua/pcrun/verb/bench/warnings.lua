-- Signs that a comparison does not measure what its author meant it to.

local interrupt = require "pcrun.base.interrupt"
local judge = require "pcrun.verb.bench.judge"
local labels = require "pcrun.result.labels"
local policy = require "pcrun.verb.bench.policy"
local tables = require "pcrun.base.tables"

local warnings = {}

-- No processor goes round a loop, or through a thousand items, in less than this.
local LEAST_NANOSECONDS, LEAST_INSTRUCTIONS, ITEMS_AT_ONCE = 0.1, 1, 100

local MOST_NAMED = 4

---@param case pcrun.Case
---@param cost pcrun.Entry? the cost event's
---@return boolean
function warnings.is_too_cheap(case, cost)
  if not (cost and cost.value) then
    return false
  end
  local least = cost.unit == "ns" and LEAST_NANOSECONDS or LEAST_INSTRUCTIONS
  return cost.value < least * math.max(1, (case.items or 1) / ITEMS_AT_ONCE)
end

---@param cases pcrun.Case[] all the result's
---@return string?
function warnings.optimised_away(cases)
  local names, count, varying = {}, 0, labels.parameters(cases)
  for _, case in ipairs(cases) do
    count = count + (case.optimised_away and 1 or 0)
    if case.optimised_away and count <= MOST_NAMED then
      names[count] = labels.filled(case, varying)
    end
  end
  local text = "warning: %s%s: next to no cost, so the work may have been optimised away; "
    .. "pass its result to PCRUN_KEEP"
  local more = count > #names and (" and %d more"):format(count - #names) or ""
  return names[1] and text:format(table.concat(names, "; "), more)
end

---Cases with unlike numbers of items are plainly doing different work, and are not checked.
---@param cases pcrun.Case[] one comparison's
---@param answers table<integer, integer>
---@return string[]
function warnings.answers(cases, answers)
  local found, first, varying = {}, {}, labels.parameters(cases)
  for number, case in ipairs(cases) do
    local other = first[case.items or 0]
    if answers[number] and not other then
      first[case.items or 0] = number
    elseif answers[number] and answers[number] ~= answers[other] then
      local text = "warning: %s and %s gave different answers, so they may not do the same work"
      found[#found + 1] =
        text:format(labels.filled(cases[other], varying), labels.filled(case, varying))
    end
  end
  return found
end

---@param case pcrun.Case
---@return string?
function warnings.control(case)
  for _, entry in ipairs(case.values) do
    local verdict = entry.change and entry.change.verdict
    if verdict == "lower" or verdict == "higher" then
      return ("warning: the control is the baseline again, yet its %s is %s; "):format(
        entry.name,
        verdict
      ) .. "changes of that size may come from memory layout, which 'processes' varies"
    end
  end
end

---@param cases pcrun.Case[] one comparison's that ran
---@param baseline integer? a place among them
---@param wanted number? the precision
---@return string?
function warnings.effort(cases, baseline, wanted)
  local values = tables.column(cases, "values")
  if cases[1] and cases[1].rounds < policy.FEWEST_ROUNDS then
    return judge.TOO_FEW
  elseif
    wanted
    and not interrupt.caught()
    and (judge.precision(values, baseline) or math.huge) > wanted
  then
    local text = "a precision of %g%% was not reached; allow a longer duration, or more rounds"
    return text:format(100 * wanted)
  end
end

return warnings
