-- Bytes and items a second, for cases that say how many an iteration handles. They have the names
-- and values of the built-in metrics, but come from `time` alone, so need not be asked for.

local builtin = require "pcrun.event.metric.builtin"
local change = require "pcrun.statistics.change"
local tables = require "pcrun.base.tables"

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

---Adds each rate that some case has the amount for, to every case that has a `time`.
---@param cases table[]
---@param threshold number? for a comparison, whose values are for one iteration
function rates.add(cases, threshold)
  for _, amount in ipairs(AMOUNTS) do
    local is_stated = tables.column(cases, amount)[1] ~= nil
    for _, case in ipairs(cases) do
      local time = entry_named(case, "time") or entry_named(case, "duration_time")
      if is_stated and time and not entry_named(case, blank(amount).name) then
        local entry = rate_of(case, amount, time, threshold and 1 or case.iterations or 1)
        local base_amount = case.baseline and cases[case.baseline][amount]
        if threshold and entry.value and time.change and base_amount then
          entry.change = change.inverse(time.change, case[amount] / base_amount, threshold)
        end
        table.insert(case.values, entry)
      end
    end
  end
end

return rates
