-- Intervals from batch means. Neighbouring rounds are not independent, but the means of a few
-- long stretches of them nearly are, and are nearly normal too.

local series = require "pcrun.statistics.series"
local student = require "pcrun.statistics.student"

local batches = {}

---A few estimates of one quantity, whose mean is the estimate and whose spread is its error.
---@alias pcrun.Batches number[]

batches.MOST = 20

-- In multiples of t. A lone spike then reaches as far as the Poisson bound for one event.
local LONGEST_REACH = 2.25

---@param values number[] one for each round
---@return pcrun.Batches
function batches.of(values)
  local rounds, mean, means = #values, series.mean(values), {}
  local count = math.min(rounds, batches.MOST)
  for batch = 1, count do
    local excess = 0.0
    for i = (batch - 1) * rounds // count + 1, batch * rounds // count do
      excess = excess + (values[i] - mean)
    end
    means[batch] = mean + excess * count / rounds
  end
  return means
end

---How many standard errors an interval reaches below and above the mean. The side of a long tail
---is lengthened by inverting Hall's cubic transformation; the other is never shortened.
---@param means pcrun.Batches
---@param alpha number
---@return number below
---@return number above
local function reaches(means, alpha)
  local count, mean, deviation = #means, series.mean(means), series.deviation(means)
  local t, skew = student.critical(alpha, count - 1), 0.0
  if deviation > 0 then
    for i = 1, count do
      skew = skew + ((means[i] - mean) / deviation) ^ 3 / count
    end
  end
  local bend = math.abs(skew) / (6 * math.sqrt(count))
  if bend < 1e-6 then
    return t, t
  end
  local cube = 1 - 6 * bend * (t + bend)
  local root = cube < 0 and -((-cube) ^ (1 / 3)) or cube ^ (1 / 3)
  local long = math.max(t, math.min((1 - root) / (2 * bend), LONGEST_REACH * t))
  return skew < 0 and long or t, skew > 0 and long or t
end

---An interval that misses the true mean with probability `alpha`.
---@param means pcrun.Batches at least two
---@param alpha number
---@return number low
---@return number high
function batches.interval(means, alpha)
  local mean, standard_error = series.mean(means), series.deviation(means) / math.sqrt(#means)
  local below, above = reaches(means, alpha)
  return mean - below * standard_error, mean + above * standard_error
end

---@param base pcrun.Batches
---@param own pcrun.Batches
---@param ratio number
---@return pcrun.Batches
function batches.residuals(base, own, ratio)
  local residuals = {}
  for i = 1, #base do
    residuals[i] = own[i] - ratio * base[i]
  end
  return residuals
end

---`own` as it would read had the baseline been steady, with the same ratio and residuals. Of two
---or three batches, Fieller's method can hardly tell the baseline from 0, and then bounds nothing.
---@param base pcrun.Batches
---@param own pcrun.Batches
---@return pcrun.Batches
function batches.levelled(base, own)
  local level, levelled = series.mean(own), {}
  for i, residual in ipairs(batches.residuals(base, own, level / series.mean(base))) do
    levelled[i] = level + residual
  end
  return levelled
end

---Fieller's interval for own / base: the ratios that a paired t test would not reject. A side is
---nil when nothing bounds it, as happens when the baseline may be 0.
---@param base pcrun.Batches with a positive mean
---@param own pcrun.Batches
---@param alpha number
---@return number? low
---@return number? high
function batches.ratio_interval(base, own, alpha)
  local level = series.mean(base)
  local ratio = series.mean(own) / level
  local residuals = batches.residuals(base, own, ratio)

  ---The least step > 0 at which the test rejects ratio + sign * step.
  ---@param sign integer
  ---@param t number
  ---@return number?
  local function bound(sign, t)
    local weight = t * t / #base
    local square = level * level - weight * series.covariance(base, base)
    local half_linear = sign * weight * series.covariance(base, residuals)
    local constant = weight * series.covariance(residuals, residuals)
    if constant == 0 then
      return square > 0 and ratio or nil
    end
    local discriminant = half_linear * half_linear + square * constant
    local divisor = discriminant >= 0 and half_linear + math.sqrt(discriminant) or 0
    return divisor > 0 and ratio + sign * constant / divisor or nil
  end

  local below, above = reaches(residuals, alpha)
  return bound(-1, below), bound(1, above)
end

---The batches of a formula, by the jackknife. The formula is only ever given means of nearly the
---whole run, so an input that is 0 in most rounds does no harm.
---@generic K
---@param inputs table<K, pcrun.Batches> all of one length
---@param formula fun(means: table<K, number>): number?
---@return pcrun.Batches? means nil where the formula is undefined
function batches.through(inputs, formula)
  local whole, count = {}, 0
  for key, means in pairs(inputs) do
    whole[key], count = series.mean(means), #means
  end
  local value, partial = formula(whole), {}
  if not value or count < 2 then
    return value and { value }
  end
  for left_out = 1, count do
    local rest = {}
    for key, means in pairs(inputs) do
      rest[key] = whole[key] + (whole[key] - means[left_out]) / (count - 1)
    end
    partial[left_out] = formula(rest)
    if not partial[left_out] then
      return nil
    end
  end
  local centre, means = series.mean(partial), {}
  for i = 1, count do
    means[i] = value + (count - 1) * (centre - partial[i])
  end
  return means
end

return batches
