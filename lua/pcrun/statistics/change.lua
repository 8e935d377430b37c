-- How a case differs from its baseline: a ratio, its interval and a verdict.

local batches = require "pcrun.statistics.batches"
local series = require "pcrun.statistics.series"

local change = {}

---@class pcrun.Change
---@field verdict "lower"|"higher"|"same"|"unclear"
---@field ratio number? absent unless the baseline is above 0
---@field low number? absent where nothing bounds the ratio
---@field high number?
---@field reason string? why a field is absent

---@param ratio number
---@param low number?
---@param high number?
---@param threshold number a share, such as 0.001
---@return pcrun.Change
function change.of_ratio(ratio, low, high, threshold)
  local verdict = "unclear"
  if low and low > 1 + threshold then
    verdict = "higher"
  elseif high and high < 1 - threshold then
    verdict = "lower"
  elseif low and high and low >= 1 - threshold and high <= 1 + threshold then
    verdict = "same"
  end
  local reason = not (low and high) and "the baseline cannot be told from 0" or nil
  return { ratio = ratio, low = low, high = high, verdict = verdict, reason = reason }
end

---Without a positive baseline there is no ratio, and only the difference can be judged.
---@param level number
---@param low number
---@param high number
---@return pcrun.Change
local function of_difference(level, low, high)
  return {
    verdict = low > 0 and "higher" or high < 0 and "lower" or low == high and "same" or "unclear",
    reason = level == 0 and "the baseline is 0" or "the baseline is negative",
  }
end

---A change that has no interval.
---@param base number
---@param own number
---@param reason string
---@return pcrun.Change
function change.unjudged(base, own, reason)
  return { ratio = base > 0 and own / base or nil, verdict = "unclear", reason = reason }
end

---@param pairing pcrun.Pairing
---@param alpha number
---@param threshold number
---@return pcrun.Change
function change.paired(pairing, alpha, threshold)
  local base, level = pairing.base, series.mean(pairing.base)
  if level <= 0 then
    local differences = batches.residuals(base, pairing.plain or pairing.own, 1)
    return of_difference(level, batches.interval(differences, alpha))
  end
  local low, high = batches.ratio_interval(base, pairing.own, alpha)
  if pairing.plain then
    local plain_low, plain_high = batches.ratio_interval(base, pairing.plain, alpha)
    local is_above = series.mean(pairing.plain) > series.mean(pairing.own)
    if pairing.both_ways or not is_above then
      low = low and plain_low and math.min(low, plain_low)
    end
    if pairing.both_ways or is_above then
      high = high and plain_high and math.max(high, plain_high)
    end
  end
  return change.of_ratio(series.mean(pairing.own) / level, low, high, threshold)
end

---The change in a rate, from that in the time.
---@param of_time pcrun.Change
---@param factor number the ratio of the amounts
---@param threshold number
---@return pcrun.Change
function change.inverse(of_time, factor, threshold)
  local function inverse(ratio)
    return ratio and ratio > 0 and factor / ratio or nil
  end
  local ratio = inverse(of_time.ratio)
  if not (ratio and (of_time.low or of_time.high)) then
    return { ratio = ratio, verdict = "unclear", reason = of_time.reason }
  end
  return change.of_ratio(ratio, inverse(of_time.high), inverse(of_time.low), threshold)
end

---@class pcrun.Estimate
---@field value number
---@field low number
---@field high number

---Compares independent estimates, whose errors add in quadrature, each on the side that matters.
---@param base pcrun.Estimate
---@param own pcrun.Estimate
---@param threshold number
---@return pcrun.Change
function change.unpaired(base, own, threshold)
  local a, b = base.value, own.value
  local a_below, a_above = (a - base.low) ^ 2, (base.high - a) ^ 2
  local b_below, b_above = (b - own.low) ^ 2, (own.high - b) ^ 2
  if a <= 0 or b < 0 then
    local low, high = b - a - math.sqrt(b_below + a_above), b - a + math.sqrt(b_above + a_below)
    local found = of_difference(a, low, high)
    found.reason = a > 0 and "the value is negative" or found.reason
    return found
  end
  -- The ratios r at which (b - r * a)^2 = b's error^2 + r^2 * a's error^2.
  local low, high = 0, nil
  if b * b > b_below then
    local root = math.sqrt(b * b * a_above + b_below * (a * a - a_above))
    low = math.min(b / a, (b * b - b_below) / (a * b + root))
  end
  if a * a > a_below then
    local root = math.sqrt(b * b * a_below + b_above * (a * a - a_below))
    high = math.max(b / a, (a * b + root) / (a * a - a_below))
  end
  return change.of_ratio(b / a, low, high, threshold)
end

return change
