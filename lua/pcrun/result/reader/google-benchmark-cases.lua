-- Google Benchmark's rows as cases, with the names and values that pcrun gives the same suite.

local errors = require "pcrun.base.errors"
local series = require "pcrun.statistics.series"
local student = require "pcrun.statistics.student"
local tables = require "pcrun.base.tables"

local cases = { CONFIDENCE = 0.99 }

local FEWEST_RUNS = 5 -- for an interval, as with rounds
local NANOSECONDS = { ns = 1, us = 1e3, ms = 1e6, s = 1e9 }
local CURVES = { ["(1)"] = "1", lgN = "log N", NlgN = "N log N" }
local OLD_AGGREGATES = tables.positions { "mean", "median", "stddev", "BigO", "RMS" }
-- stylua: ignore
local NOT_COUNTERS = tables.positions {
  "family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads",
  "iterations", "real_time", "cpu_time", "bytes_per_second", "items_per_second",
}
local RATES = {
  { amount = "bytes", field = "bytes_per_second", name = "bytes-per-second", unit = "B/s" },
  { amount = "items", field = "items_per_second", name = "items-per-second", unit = "/s" },
}

---Before 1.9, the library divided real time by the threads. pcrun's export has rates by real time.
---@alias pcrun.GoogleWriter "before 1.9"|"since 1.9"|"pcrun"

---The rows of one case.
---@class pcrun.GoogleRows
---@field name string
---@field runs table[] one for each repetition, unless only aggregates were saved
---@field aggregates table<string, table>
---@field first table
---@field is_fit boolean whether they are a fit of complexity, and no case

---@param value any
---@return number?
local function finite(value)
  return type(value) == "number" and value - value == 0 and value or nil
end

---@param row table
---@return string name
---@return string? aggregate
local function identify(row)
  local stem, ending = row.name:match "^(.*)_(%w+)$"
  -- Before 1.5, only its name marked an aggregate.
  local is_aggregate = row.run_type == "aggregate" or not row.run_type and OLD_AGGREGATES[ending]
  local name = type(row.run_name) == "string" and row.run_name or is_aggregate and stem or row.name
  return name, is_aggregate and tostring(row.aggregate_name or ending) or nil
end

---Repetitions may have been interleaved, and two cases may have one name.
---@param rows table[]
---@param file string
---@return pcrun.GoogleRows[]
local function gather(rows, file)
  local groups, by_key = {}, {}
  for index, row in ipairs(rows) do
    if type(row) ~= "table" or type(row.name) ~= "string" then
      errors.raise("%s is damaged: benchmarks[%d] has no name", file, index)
    elseif not NANOSECONDS[row.time_unit or "ns"] then
      errors.raise("%s is damaged: %s has the time unit '%s'", file, row.name, row.time_unit)
    end
    local name, aggregate = identify(row)
    local is_fit = aggregate == "BigO" or aggregate == "RMS"
    local key = ("%s %s %s %s"):format(
      name,
      row.family_index,
      row.per_family_instance_index,
      is_fit
    )
    if not by_key[key] then
      by_key[key] = { name = name, runs = {}, aggregates = {}, first = row, is_fit = is_fit }
      table.insert(groups, by_key[key])
    end
    if aggregate then
      by_key[key].aggregates[aggregate] = row
    else
      table.insert(by_key[key].runs, row)
    end
  end
  return groups
end

---@param group pcrun.GoogleRows
---@return integer
local function count_runs(group)
  local mean = group.aggregates.mean or {}
  return group.runs[1] and #group.runs or math.tointeger(mean.repetitions or mean.iterations) or 1
end

---The mean of a field over the repetitions.
---@param group pcrun.GoogleRows
---@param field string
---@param factor number
---@param entry table its name and so on
---@return pcrun.Entry
local function entry_of(group, field, factor, entry)
  local function read(row)
    return row and finite(row[field]) and row[field] * factor or nil
  end
  local values, count = tables.map(group.runs, read), count_runs(group)
  if values[1] and #values == count then
    entry.value = series.mean(values)
    if values[2] then
      entry.stddev, entry.median = series.deviation(values), series.median(values)
      table.sort(values)
      entry.min, entry.max = values[1], values[#values]
    end
  elseif not group.runs[1] then
    local saved = group.aggregates
    entry.value, entry.stddev, entry.median =
      read(saved.mean), read(saved.stddev), read(saved.median)
  end
  if not entry.value then
    entry.status, entry.reason = "undefined", entry.name .. ": the file has no number for it"
    return entry
  end
  entry.status = "exact"
  if entry.stddev and count >= FEWEST_RUNS then
    local t = student.critical(1 - cases.CONFIDENCE, math.min(count - 1, 1000))
    local reach = t * entry.stddev / math.sqrt(count)
    entry.low, entry.high = entry.value - reach, entry.value + reach
    entry.low = entry.metric and entry.low or math.max(entry.low, 0)
  end
  return entry
end

---The library's rates are by CPU time unless the case says otherwise; pcrun's are by real time. So
---the amount in an iteration is worked out first.
---@param case table with its times
---@param group pcrun.GoogleRows
---@param writer pcrun.GoogleWriter
local function add_rates(case, group, writer)
  local row, time, threads =
    group.runs[1] or group.aggregates.mean or {}, case.values[1], case.threads
  local is_real = writer == "pcrun"
    or case.has_manual_time
    or (group.name .. "/"):find "/real_time/"
  local basis = finite(row[is_real and "real_time" or "cpu_time"])
  local seconds = basis and basis * NANOSECONDS[row.time_unit or "ns"] / 1e9
  -- How later versions reckon the rates of several threads has varied.
  if not (seconds and (time.value or 0) > 0) or threads and writer == "since 1.9" then
    return
  end
  for _, rate in ipairs(RATES) do
    local amount = (finite(row[rate.field]) or 0)
      * seconds
      * (writer == "before 1.9" and threads or 1)
    if amount > 0 then
      amount = tonumber(("%.9g"):format(amount)) --[[@as number]]
      case[rate.amount] = math.tointeger(amount) or amount
      local function per_second(nanoseconds)
        return nanoseconds and nanoseconds > 0 and 1e9 * amount / nanoseconds or nil
      end
      local entry = { name = rate.name, unit = rate.unit, better = "higher", metric = true }
      entry.status, entry.value = "exact", per_second(time.value)
      entry.low, entry.high = per_second(time.high), per_second(time.low)
      table.insert(case.values, entry)
    end
  end
end

---@param case table
---@param group pcrun.GoogleRows
local function add_counters(case, group)
  local is_taken = tables.positions(tables.column(case.values, "name"))
  for _, field in ipairs(tables.keys(group.first)) do
    if type(group.first[field]) == "number" and not NOT_COUNTERS[field] then
      local name = is_taken[field] and "counter:" .. field or field
      table.insert(case.values, entry_of(group, field, 1, { name = name, metric = true }))
    end
  end
end

---@param group pcrun.GoogleRows
---@return string?
local function error_of(group)
  for _, row in ipairs(group.runs) do
    if row.error_occurred == true then
      return tostring(row.error_message or "it gave no reason")
    elseif row.skipped == true then
      return "skipped: " .. tostring(row.skip_message or "")
    end
  end
end

---An iteration of pcrun's is one of every thread, where the library counts each thread's.
---@param group pcrun.GoogleRows
---@param name string
---@param writer pcrun.GoogleWriter
---@return table
local function case_of(group, name, writer)
  local first, count = group.first, count_runs(group)
  local threads = math.tointeger(first.threads or tonumber(group.name:match "/threads:(%d+)$")) or 1
  local case = { name = name, params = {}, error = error_of(group) }
  case.threads, case.runs = threads > 1 and threads or nil, count > 1 and count or nil
  case.has_manual_time = (group.name .. "/"):find "/manual_time/" and true
  local real = { name = case.has_manual_time and "manual-time" or "time", unit = "ns" }
  if case.error then
    case.values = { tables.merge(real, { status = "not-counted", reason = case.error }) }
    return case
  end
  local unit = NANOSECONDS[first.time_unit or "ns"]
  case.values =
    { entry_of(group, "real_time", unit * (writer == "before 1.9" and threads or 1), real) }
  -- As `--format google-benchmark` says where it had none.
  if first.label ~= "cpu_time is wall time" then
    case.label = type(first.label) == "string" and first.label or nil
    case.values[2] =
      entry_of(group, "cpu_time", unit * threads, { name = "task-clock", unit = "ns" })
  end
  add_rates(case, group, writer)
  add_counters(case, group)
  return case
end

---The library's RMS is that of the CPU time.
---@param group pcrun.GoogleRows
---@return pcrun.Complexity?
local function fit_of(group)
  local curve, rms = group.aggregates.BigO or {}, finite((group.aggregates.RMS or {}).rms)
  local coefficient = finite(curve.cpu_coefficient)
  local factor = NANOSECONDS[curve.time_unit or "ns"] * (math.tointeger(curve.threads) or 1)
  return coefficient
    and rms
    and {
      name = group.name,
      value = "task-clock",
      unit = "ns",
      curve = CURVES[curve.big_o] or tostring(curve.big_o),
      coefficient = coefficient * factor,
      rms = rms,
    }
end

---@param rows table[] the file's "benchmarks"
---@param writer pcrun.GoogleWriter
---@param file string its name
---@return table[] cases
---@return pcrun.Complexity[]
function cases.of(rows, writer, file)
  local found, fits, seen = {}, {}, {}
  for _, group in ipairs(gather(rows, file)) do
    if group.is_fit then
      fits[#fits + 1] = fit_of(group)
    else
      local count = (seen[group.name] or 0) + 1
      seen[group.name] = count
      table.insert(found, case_of(group, group.name .. (count > 1 and " #" .. count or ""), writer))
    end
  end
  return found, fits
end

return cases
