-- A Google Benchmark case's counters, as values. Each is what its last call reported, so it has no
-- interval.

local change = require "pcrun.statistics.change"
local tables = require "pcrun.base.tables"

local user_counters = {}

local NO_INTERVAL = "a benchmark's own counter has no interval"

---@param counter pcrun.UserCounter
---@param name string
---@param time number? nanoseconds for an iteration
---@return pcrun.Entry
local function entry_of(counter, name, time)
  local entry, value = { name = name, metric = true, status = "exact" }, counter.value
  if counter.is_rate and not time then
    entry.status, entry.reason = "not-counted", name .. ": it is a rate, and needs the case's time"
    return entry
  end
  value = value and counter.is_rate and value * 1e9 / time or value
  value = value and counter.is_inverted and 1 / value or value
  if value and value - value == 0 then
    entry.value = math.tointeger(value) or value
  else
    entry.status, entry.reason = "undefined", name .. ": it is not a finite number"
  end
  return entry
end

---Turns each case's `counters` into values.
---@param cases table[]
---@param time_of fun(case: table): number? nanoseconds for an iteration
function user_counters.add(cases, time_of)
  local entries_of = {}
  for _, case in ipairs(cases) do
    local is_taken = tables.positions(tables.column(case.values, "name"))
    entries_of[case] = {}
    for _, counter in ipairs(case.counters or {}) do
      local name = is_taken[counter.name] and "counter:" .. counter.name or counter.name
      entries_of[case][name] = entry_of(counter, name, time_of(case))
      table.insert(case.values, entries_of[case][name])
    end
    case.counters = nil
  end
  for _, case in ipairs(cases) do
    for name, entry in pairs(case.baseline and entries_of[case] or {}) do
      local base = entries_of[cases[case.baseline]][name]
      if entry.value and base and base.value then
        entry.change = change.unjudged(base.value, entry.value, NO_INTERVAL)
      end
    end
  end
end

return user_counters
