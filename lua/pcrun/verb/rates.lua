-- Bytes and items a second, for cases that say how many an iteration handles. They have the names
-- and values of the built-in metrics, but come from `time` alone, so need not be asked for.

local builtin = require "pcrun.event.metric.builtin"
local change = require "pcrun.statistics.change"
local tables = require "pcrun.base.tables"
local user_counters = require "pcrun.verb.user-counters"

local rates = {}

local AMOUNTS = { "bytes", "items" }

---@param amount string
---@return pcrun.Entry
local function blank(amount)
  local metric = assert(builtin.find(amount .. "-per-second"))
  local entry = { name = metric.name, unit = metric.unit, better = metric.better, metric = true }
  return entry --[[@as pcrun.Entry]]
end

---The values that may be added, for a gate to be checked against.
---@return pcrun.Entry[]
function rates.possible()
  return tables.map(AMOUNTS, blank)
end

---@param name string
---@return boolean
function rates.is_one(name)
  return tables.positions(tables.column(rates.possible(), "name"))[name] ~= nil
end

---@param case table
---@param name string
---@return pcrun.Entry?
local function entry_named(case, name)
  return case.values[tables.positions(tables.column(case.values, "name"))[name]]
end

---The time that a case's rates are reckoned by.
---@param case table
---@return pcrun.Entry?
local function time_of(case)
  if case.has_manual_time then
    return entry_named(case, "manual-time")
  end
  return entry_named(case, "time") or entry_named(case, "duration_time")
end

---@param case table
---@param amount string
---@param time pcrun.Entry
---@param iterations integer that the time covers
---@return pcrun.Entry
local function rate_of(case, amount, time, iterations)
  local entry = blank(amount)
  local function per_second(nanoseconds)
    return nanoseconds and nanoseconds > 0 and 1e9 * case[amount] * iterations / nanoseconds or nil
  end
  if not time.value then
    entry.status, entry.reason = time.status, time.reason
  elseif not case[amount] then
    entry.status, entry.reason = "not-counted", ("%s: the workload states none"):format(amount)
  elseif time.value <= 0 then
    entry.status, entry.reason = "undefined", entry.name .. ": no time passed"
  else
    entry.status, entry.value = time.status, per_second(time.value)
    entry.low, entry.high = per_second(time.high), per_second(time.low)
    entry.drift, entry.spread = time.drift, time.spread
  end
  return entry
end

---Adds each rate that some case has the amount for, to every case that has a `time`. Then
---adds the counters of a suite's cases, since some are rates.
---@param cases table[]
---@param threshold number? for a comparison, whose values are for one iteration
---@param is_apart boolean? each case was run by itself
function rates.add(cases, threshold, is_apart)
  for _, amount in ipairs(AMOUNTS) do
    local is_stated = tables.column(cases, amount)[1] ~= nil
    for _, case in ipairs(cases) do
      local time, named = time_of(case), entry_named(case, blank(amount).name)
      -- A suite's case states its amounts after it has run, too late for the events.
      local is_due = not (named and (named.value or not case[amount]))
      -- Among cases that are compared with nothing, one that states no amount is not lacking.
      is_due = is_due and (case[amount] or not is_apart)
      if is_stated and time and is_due then
        local entry = rate_of(case, amount, time, threshold and 1 or case.iterations or 1)
        local base_amount = case.baseline and cases[case.baseline][amount]
        if threshold and entry.value and time.change and base_amount then
          entry.change = change.inverse(time.change, case[amount] / base_amount, threshold)
        end
        case.values[tables.positions(case.values)[named] or #case.values + 1] = entry
      end
    end
  end
  user_counters.add(cases, function(case)
    local time = (time_of(case) or {}).value
    return time and time / (threshold and 1 or case.iterations or 1)
  end)
end

return rates
