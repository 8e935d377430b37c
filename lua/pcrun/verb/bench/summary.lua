-- Reduces one process's rounds to a few numbers for each case and value.

local batches = require "pcrun.statistics.batches"
local paired = require "pcrun.statistics.paired"
local series = require "pcrun.statistics.series"
local tables = require "pcrun.base.tables"

local summary = {}

---@class pcrun.Reduced
---@field level pcrun.Batches the value for an iteration
---@field spread pcrun.Spread?
---@field drift number?
---@field pairing pcrun.Pairing? with the baseline

local DRIFT_PARTS = 5
-- A column this long is worth a collection, so that a million rounds stay small.
local LONG = 100000

---How far the typical cost wandered in the course of the run, as a share of it.
---@param values number[]
---@return number?
local function drift_of(values)
  if #values < 4 * DRIFT_PARTS then
    return nil
  end
  local medians = {}
  for part = 1, DRIFT_PARTS do
    local first, last = (part - 1) * #values // DRIFT_PARTS + 1, part * #values // DRIFT_PARTS
    medians[part] = series.median_in_place(table.move(values, first, last, 1, {}))
  end
  local level = series.mean(medians)
  return level > 0 and series.deviation(medians) / level or nil
end

---Stalls that were clipped from a comparison fell on one case or another by chance. Sharing them
---out makes the values agree with their ratios.
---@param reduced table<integer, pcrun.Reduced>
---@param count integer of cases
---@param baseline integer
local function share_stalls(reduced, count, baseline)
  local base = series.mean(reduced[baseline].level)
  local ratios, sum, voters = { [baseline] = 1 }, base, 1
  for index = 1, count do
    local pairing = reduced[index] and reduced[index].pairing
    local ratio = pairing and not pairing.plain and series.mean(pairing.own) / base or 0
    if ratio > 0 then
      ratios[index] = ratio
      sum, voters = sum + series.mean(reduced[index].level) / ratio, voters + 1
    end
  end
  local factor = sum / voters / base
  if math.abs(factor - 1) < 1e-12 then
    return
  end
  for index, each in pairs(reduced) do
    local pairing, ratio = each.pairing, ratios[index]
    if ratio then
      each.level = series.scaled(each.level, ratio * base * factor / series.mean(each.level))
    end
    if pairing then
      pairing.base, pairing.own =
        series.scaled(pairing.base, factor), series.scaled(pairing.own, factor)
      pairing.plain = pairing.plain and series.scaled(pairing.plain, factor)
    end
  end
end

---@param count integer of cases
---@param baseline integer?
---@param noisy boolean whether the machine adds stalls to this event
---@param column fun(case: integer): number[]?, pcrun.Spread? each round's cost for an iteration
---@return table<integer, pcrun.Reduced>
function summary.of_event(count, baseline, noisy, column)
  local reduced, base = {}, nil
  for turn = 0, count - 1 do
    local index = ((baseline or 1) + turn - 1) % count + 1
    local values, spread = column(index)
    if values then
      reduced[index] = {
        level = batches.of(values),
        spread = spread,
        drift = noisy and drift_of(values) or nil,
        pairing = base and paired.compare(base, values, noisy),
      }
      base = base or index == baseline and values or nil
      if #values >= LONG then
        collectgarbage()
      end
    end
  end
  if base and noisy and series.mean(reduced[baseline].level) > 0 then
    share_stalls(reduced, count, baseline --[[@as integer]])
  end
  return reduced
end

---@param metric pcrun.Metric
---@param inputs table<pcrun.Event, pcrun.Reduced>
---@param pick fun(input: pcrun.Reduced): pcrun.Batches?
---@return pcrun.Batches?
local function through(metric, inputs, pick)
  local picked = {}
  for event, input in pairs(inputs) do
    picked[event] = pick(input)
    if not picked[event] then
      return nil
    end
  end
  return batches.through(picked, function(means)
    return (metric:compute(function(event)
      return means[event]
    end))
  end)
end

---@param metric pcrun.Metric
---@param inputs table<pcrun.Event, pcrun.Reduced> one case's
---@return pcrun.Reduced? nil where its error cannot be worked out
function summary.of_metric(metric, inputs)
  local level = through(metric, inputs, function(input)
    return input.level
  end)
  local function side(field, otherwise)
    return through(metric, inputs, function(input)
      return input.pairing and (input.pairing[field] or input.pairing[otherwise])
    end)
  end
  local pairing, drift = { base = side "base", own = side "own" }, nil
  for _, input in pairs(inputs) do
    if input.pairing and input.pairing.plain then
      pairing.plain = pairing.plain or side("plain", "own")
      pairing.both_ways = pairing.both_ways or input.pairing.both_ways
    end
    drift = input.drift and math.max(drift or 0, input.drift) or drift
  end
  return level
    and { level = level, drift = drift, pairing = pairing.base and pairing.own and pairing }
end

---@param parts pcrun.Reduced[]
---@param read fun(part: pcrun.Reduced): number?
---@return number[]? nil unless every part has one
local function gather(parts, read)
  local values = tables.map(parts, read)
  return #values == #parts and values or nil
end

---@param parts pcrun.Reduced[]
---@return pcrun.Spread?
local function merge_spreads(parts)
  local merged = {}
  for _, field in ipairs { "mean", "stddev", "min", "median", "p95", "p99", "max" } do
    local values = gather(parts, function(part)
      return part.spread and part.spread[field]
    end)
    local across = values and series.spread_in_place(values)
    merged[field] = across and across[(field:find "^p" or field == "stddev") and "median" or field]
  end
  return merged.mean and merged
end

---Each process becomes one batch, so that intervals cover what differs between processes.
---@param parts pcrun.Reduced[]
---@return pcrun.Reduced
function summary.across_processes(parts)
  local function side(field, otherwise)
    return gather(parts, function(part)
      return part.pairing and series.mean(part.pairing[field] or part.pairing[otherwise])
    end)
  end
  local pairing = { base = side "base", own = side "own" }
  for _, part in ipairs(parts) do
    if part.pairing and part.pairing.plain then
      pairing.plain = side("plain", "own")
      pairing.both_ways = pairing.both_ways or part.pairing.both_ways
    end
  end
  return {
    level = gather(parts, function(part)
      return series.mean(part.level)
    end) --[[@as number[] ]],
    spread = merge_spreads(parts),
    pairing = pairing.base and paired.steadied(pairing),
  }
end

return summary
