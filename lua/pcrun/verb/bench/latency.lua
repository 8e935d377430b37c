-- `latency`: the quantiles of single calls, as further values of each case.

local change = require "pcrun.statistics.change"
local errors = require "pcrun.base.errors"
local judge = require "pcrun.verb.bench.judge"
local numbers = require "pcrun.base.numbers"
local policy = require "pcrun.verb.bench.policy"
local quantiles = require "pcrun.statistics.quantiles"
local series = require "pcrun.statistics.series"
local tables = require "pcrun.base.tables"

local latency = {}

---What one process timed of one case.
---@class pcrun.TimedCalls
---@field batches pcrun.Histogram[]
---@field clock_cost integer?
---@field clock_step integer
---@field preempted integer? at least this many calls lost the CPU to other work

---Each with the share of calls that take longer.
local QUANTILES = {
  { name = "median", beyond = 0.5 },
  { name = "p95", beyond = 0.05 },
  { name = "p99", beyond = 0.01 },
  { name = "p99.9", beyond = 0.001 },
  { name = "max", beyond = 0 },
}

local ONE_CALL = "the longest call is a single one, so it has no interval"
local CURVE_STEPS = { 2, 3, 5, 7, 10, 15 }
local MOST_BATCHES = 20

---@param quantile table
---@return pcrun.Entry
local function blank(quantile)
  local name = "time." .. quantile.name
  return { name = name, unit = "ns", quantile = 1 - quantile.beyond, status = "not-counted" }
end

---The values that `latency` adds.
---@return pcrun.Entry[]
function latency.values()
  return tables.map(QUANTILES, blank)
end

---@param name string
---@return boolean
function latency.is_value(name)
  return tables.positions(tables.column(latency.values(), "name"))[name:lower()] ~= nil
end

---@param design pcrun.Design
function latency.check(design)
  if design.call.options.together then
    errors.raise "'latency' cannot be used with 'together', where each command waits for the others"
  end
  for _, subject in ipairs(design.comparisons[1].subjects) do
    if subject:is_command() and (design.effort.iterations or 1) > 1 then
      errors.raise "'latency' takes each run of a command by itself; leave out 'iterations'"
    end
  end
end

---Call it once the epochs are sized. Runs of a command are timed singly anyway.
---@param cases pcrun.BenchCase[]
function latency.begin(cases)
  for _, case in ipairs(cases) do
    if not case.is_command then
      case.job:time_calls(case.iterations)
    end
  end
end

---@param case pcrun.BenchCase
---@param record pcrun.Record
---@param clock pcrun.Event
---@return pcrun.TimedCalls
function latency.collect(case, record, clock)
  if not case.is_command then
    return case.job:timed_calls()
  end
  local times, batches = case:column(record, { pass = 1, event = clock }), {}
  for round, time in ipairs(times) do
    local index = (round - 1) * math.min(#times, MOST_BATCHES) // #times + 1
    batches[index] = batches[index] or {}
    table.insert(
      batches[index],
      { durations = { time }, counts = { 1 }, least = time, most = time }
    )
  end
  return { batches = tables.map(batches, quantiles.join), clock_step = 1 }
end

---Several processes are a batch each, so that intervals cover what differs between them.
---@param timed pcrun.TimedCalls[]
---@return pcrun.Distribution
local function pool(timed)
  local batches = timed[1].batches
  if timed[2] then
    batches = tables.map(tables.column(timed, "batches"), quantiles.join)
  end
  return quantiles.pool(batches, math.ceil(series.median(tables.column(timed, "clock_step"))))
end

---@param pooled pcrun.Distribution
---@param beyond number
---@param rounds integer
---@return string?
local function why_no_interval(pooled, beyond, rounds)
  if beyond == 0 then
    return ONE_CALL
  elseif rounds < policy.FEWEST_ROUNDS then
    return judge.TOO_FEW
  elseif not quantiles.has_interval(pooled, beyond) then
    local needed = numbers.number(quantiles.FEWEST_BEYOND / beyond, 0)
    return ("an interval needs %s calls or more"):format(needed)
  end
end

---@param design pcrun.Design
---@param quantile table
---@param rounds integer
---@param own pcrun.Distribution
---@param base pcrun.Distribution?
---@return pcrun.Entry
local function entry_of(design, quantile, rounds, own, base)
  local entry, beyond = blank(quantile), quantile.beyond
  local function value_of(pooled)
    if beyond == 0 then
      return pooled.most
    end
    return pooled.count * beyond + 1e-6 >= 1 and quantiles.value(pooled, beyond) or nil
  end
  entry.value = value_of(own)
  if not entry.value then
    entry.reason = ("%s: too few calls were timed; run for longer"):format(entry.name)
    return entry
  end
  entry.status = "exact"
  local lack = why_no_interval(own, beyond, rounds)
  if not lack then
    entry.low, entry.high = quantiles.interval(own, beyond, design.alpha)
  elseif beyond > 0 and rounds >= policy.FEWEST_ROUNDS then
    design.call:note(("%s: %s"):format(entry.name, lack))
  end
  local base_value = base and value_of(base)
  if base and base_value then
    lack = lack or why_no_interval(base, beyond, rounds)
    if lack or base_value == 0 then
      entry.change = change.unjudged(base_value, entry.value, lack or "the baseline is 0")
    else
      local low, high = quantiles.ratio_interval(base, own, beyond, design.change_alpha)
      local ratio = entry.value / base_value
      high = high and math.max(high, ratio)
      entry.change = change.of_ratio(ratio, math.min(low, ratio), high, design.threshold)
    end
  end
  return entry
end

---The time that one call in 2, 3, 5 and so on exceeds, as far as the longest of all.
---@param pooled pcrun.Distribution
---@return { one_in: integer, time: integer }[]
local function curve_of(pooled)
  local curve, decade = {}, 1
  while decade < pooled.count do
    for _, step in ipairs(CURVE_STEPS) do
      local one_in = step * decade
      if one_in < pooled.count then
        table.insert(curve, { one_in = one_in, time = quantiles.value(pooled, 1 / one_in) })
      end
    end
    decade = decade * 10
  end
  table.insert(curve, { one_in = pooled.count, time = pooled.most })
  return curve
end

---Makes the quantiles in the entry of `time` those of calls too, and puts the new values after it.
---@param design pcrun.Design
---@param case table
---@param added pcrun.Entry[]
---@param pooled pcrun.Distribution?
local function insert(design, case, added, pooled)
  local is_reported = (design.cost_place or math.huge) <= #design.reported
  local place = is_reported and design.cost_place or #case.values
  local time = is_reported and pooled and case.values[place]
  for index, entry in ipairs(added) do
    table.insert(case.values, place + index, entry)
    if time then
      time[QUANTILES[index].name], entry.drift = entry.value, time.drift
    end
  end
  if time and pooled then
    time.min, time.quantiles_of = pooled.least, "calls"
  end
end

---Calls cannot typically take twice their mean, unless they do more one by one than in a loop.
---@param case table
---@param mean number?
---@param median number?
---@return string?
local function warn_of_overhead(case, mean, median)
  if mean and median and case.epoch > 1 and median > 2 * mean + 4 * case.latency.clock_cost then
    local text = "warning: %s: a lone iteration takes far longer than one of many; "
      .. "whatever it does before or after its loop is in the time of every call"
    return text:format(case.name)
  end
end

---@param name string
---@param timed pcrun.TimedCalls[]
---@param calls integer
---@return string?
function latency.warn_of_preemption(name, timed, calls)
  local preempted = 0
  for _, each in ipairs(timed) do
    preempted = preempted + (each.preempted or 0)
  end
  for _, quantile in ipairs(QUANTILES) do
    -- Half of the calls beyond a quantile are enough to move it.
    if quantile.beyond > 0 and preempted >= math.max(2, calls * quantile.beyond / 2) then
      local text = "warning: %s: other work took the CPU during 1 call in %s, so from time.%s up "
        .. "the times are largely the scheduler's; use an idle CPU"
      return text:format(name, numbers.number(calls // preempted), quantile.name)
    end
  end
end

---@param design pcrun.Design
---@param cases table[] a comparison's, once judged
---@param baseline integer? a place among them
---@param measured table<integer, pcrun.Measured[]> for each that ran, one from each process
function latency.add(design, cases, baseline, measured)
  local pooled = {}
  for number, case in ipairs(cases) do
    if measured[number] then
      local timed = tables.column(measured[number], "timed_calls")
      local costs = tables.column(timed, "clock_cost")
      pooled[number] = pool(timed)
      case.latency = { calls = pooled[number].count, curve = curve_of(pooled[number]) }
      case.latency.clock_cost = costs[1] and math.ceil(series.median(costs))
      design.call:note(latency.warn_of_preemption(case.name, timed, case.latency.calls))
    end
  end
  for number, case in ipairs(cases) do
    local own, base = pooled[number], number ~= baseline and pooled[baseline] or nil
    local added = tables.map(QUANTILES, function(quantile)
      if own then
        return entry_of(design, quantile, case.rounds, own, base)
      end
      return tables.merge(blank(quantile), { reason = case.error or case.values[1].reason })
    end)
    local time = case.values[design.cost_place]
    design.call:note(own and warn_of_overhead(case, time and time.value, added[1].value))
    insert(design, case, added, own)
  end
end

return latency
