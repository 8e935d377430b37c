-- The ratio of two cases' mean costs, from rounds in which both ran.
--
-- A machine's stalls swamp a plain ratio of means, and a median would hide the code's own rare
-- costs. But stalls strike either case alike, while a rare cost is one-sided. So each round's
-- difference is clipped, and the clip is raised until what lies beyond it is balanced.

local batches = require "pcrun.statistics.batches"
local series = require "pcrun.statistics.series"

local paired = {}

-- With fewer rounds, nothing can be said about tails.
local FEWEST_TO_CLIP = 20
-- The lowest clip, in median differences and as a share of the cost.
local FIRST_CLIP, LEAST_CLIP = 2, 1e-4
local CLIP_STEP = 3
-- Imbalance, in standard errors, that shows a tail to be the code's own.
local ONE_SIDED = 3.3
local LARGEST_EXAMINED = 200
-- The clip is also raised for as long as the error stays within this factor, or this share.
local AFFORDABLE_FACTOR, AFFORDABLE_ERROR = 1.5, 1.5e-4
-- What is clipped is doubted if the other side's stalls could not explain it, or it is this large.
local DOUBTFUL, DOUBTFUL_SHARE = 3.3, 0.02
local STEADY_WITHIN = 2

---Solves sum(clipped(own - ratio * base)) = 0 by Newton's method.
---@param base number[]
---@param own number[]
---@param ratio number where to start
---@param clip number
---@return number? ratio nil if too few rounds lie within the clip
---@return number slope the sum of `base` over those rounds
local function solve(base, own, ratio, clip)
  local slope = 0.0
  for _ = 1, 20 do
    local sum, inside = 0.0, 0
    slope = 0.0
    for i = 1, #base do
      local difference = own[i] - ratio * base[i]
      if difference > clip then
        sum = sum + clip
      elseif difference < -clip then
        sum = sum - clip
      else
        sum, slope, inside = sum + difference, slope + base[i], inside + 1
      end
    end
    if inside < #base / 4 or slope <= 0 then
      break
    end
    ratio = ratio + sum / slope
    if math.abs(sum) < 0.02 * clip * math.sqrt(#base) then
      return ratio, slope
    end
  end
  return nil, slope
end

---@class pcrun.ClippedFit
---@field ratio number
---@field errors pcrun.Batches each batch's pull on the ratio
---@field error number the ratio's standard error
---@field imbalance number the largest z by which a higher clip would move the ratio
---@field surplus number the sum of what was clipped
---@field squares number its sum of squares
---@field against number the part of that on the lighter side
---@field clipped integer

---@param base number[]
---@param own number[]
---@param start number
---@param clip number
---@param scratch number[]
---@return pcrun.ClippedFit?
local function fit_at(base, own, start, clip, scratch)
  local ratio, slope = solve(base, own, start, clip)
  if not ratio then
    return nil
  end
  -- sums[k] and squares[k] are of the excess over `clip`, itself clipped k steps higher.
  local sums, squares, ending, ending_squares = {}, {}, {}, {}
  local clipped, surplus, above, below = 0, 0.0, 0.0, 0.0
  for i = 1, #base do
    local difference = own[i] - ratio * base[i]
    if difference > clip or difference < -clip then
      local sign = difference > 0 and 1 or -1
      local excess, step, higher = sign * difference - clip, 1, clip * CLIP_STEP
      while excess > higher - clip do
        sums[step] = (sums[step] or 0) + sign * (higher - clip)
        squares[step] = (squares[step] or 0) + (higher - clip) ^ 2
        step, higher = step + 1, higher * CLIP_STEP
      end
      ending[step] = (ending[step] or 0) + sign * excess
      ending_squares[step] = (ending_squares[step] or 0) + excess * excess
      clipped, surplus, difference = clipped + 1, surplus + sign * excess, sign * clip
      if sign > 0 then
        above = above + excess * excess
      else
        below = below + excess * excess
      end
    end
    scratch[i] = difference
  end
  local imbalance, sum, square = 0, 0, 0
  if clipped > 0 then
    for step = 1, #sums + 1 do
      sum, square = sum + (ending[step] or 0), square + (ending_squares[step] or 0)
      local z = (sum + (sums[step] or 0)) / math.sqrt(square + (squares[step] or 0))
      imbalance = math.max(imbalance, math.abs(z))
    end
  end
  -- Huber's allowance for the slope being an estimate too.
  local allowance = 1 + clipped / (#base - clipped) / #base * 4
  local errors = series.scaled(batches.of(scratch), allowance * #base / slope)
  return {
    ratio = ratio,
    errors = errors,
    error = series.deviation(errors) / math.sqrt(#errors),
    imbalance = imbalance,
    surplus = surplus,
    squares = above + below,
    against = surplus > 0 and below or above,
    clipped = clipped,
  }
end

---Whether the very largest differences mostly have one sign. Sums miss this when both cases have
---a rare cost and one's is a little dearer.
---@param base number[]
---@param own number[]
---@param ratio number
---@param sizes number[] the absolute differences, in any order
---@param clip number
---@return boolean
local function largest_are_one_sided(base, own, ratio, sizes, clip)
  local least = math.max(clip, series.select(sizes, math.max(1, #sizes - LARGEST_EXAMINED)))
  local largest = {}
  for i = 1, #base do
    local difference = own[i] - ratio * base[i]
    if difference >= least or difference <= -least then
      largest[#largest + 1] = difference
    end
  end
  table.sort(largest, function(a, b)
    return math.abs(a) > math.abs(b)
  end)
  local lead = 0
  for count, difference in ipairs(largest) do
    lead = lead + (difference > 0 and 1 or -1)
    if math.abs(lead) > ONE_SIDED * math.sqrt(count) then
      return true
    end
  end
  return false
end

---@param base number[]
---@param own number[]
---@return pcrun.ClippedFit? fit nil when nothing may be clipped
local function choose_fit(base, own)
  local typical_base, typical_own, scratch = series.median(base), series.median(own), {}
  if typical_base <= 0 or typical_own <= 0 then
    return nil
  end
  for i = 1, #base do
    scratch[i] = base[i] > 0 and own[i] / base[i] or math.huge
  end
  local ratio = series.median_in_place(scratch)
  for i = 1, #base do
    scratch[i] = math.abs(own[i] - ratio * base[i])
  end
  local clip = FIRST_CLIP * series.median_in_place(scratch)
  if clip < LEAST_CLIP * typical_own then
    -- Most rounds tie, so the median says nothing of how large an ordinary difference is.
    clip = math.max(series.select(scratch, #scratch * 9 // 10), LEAST_CLIP * typical_own)
  end
  if ratio == math.huge or largest_are_one_sided(base, own, ratio, scratch, clip) then
    return nil
  end

  local chosen, affordable
  -- An imbalance fades from sight before it is gone, so the first balanced fit after one is
  -- passed over.
  local balanced_below = true
  repeat
    local fit = fit_at(base, own, ratio, clip, scratch)
    local balanced = fit ~= nil and fit.imbalance < ONE_SIDED
    if fit and fit.clipped == 0 then
      return chosen and fit.error > affordable and chosen or nil
    elseif fit and chosen and fit.error > affordable then
      return chosen
    elseif fit and balanced and balanced_below then
      affordable = affordable or math.max(AFFORDABLE_FACTOR * fit.error, AFFORDABLE_ERROR * ratio)
      chosen = fit
    end
    balanced_below, ratio, clip = balanced, fit and fit.ratio or ratio, clip * CLIP_STEP
  until clip == math.huge
  return nil
end

---@class pcrun.Pairing
---@field base pcrun.Batches
---@field own pcrun.Batches the case, as it would read had the machine treated both alike
---@field plain pcrun.Batches? the case as it was read, where the difference may be the code's doing
---@field both_ways boolean? the truth may also lie on the side of `own` away from `plain`

---@param base number[] the baseline's cost in each round
---@param own number[] the case's
---@param noisy boolean whether the machine adds stalls of its own to this event
---@return pcrun.Pairing
function paired.compare(base, own, noisy)
  local base_means, own_means = batches.of(base), batches.of(own)
  local fit = noisy and #base >= FEWEST_TO_CLIP and choose_fit(base, own)
  if not fit then
    return { base = base_means, own = own_means }
  end
  local level, pull, evened = series.mean(base_means), series.mean(fit.errors), {}
  for i, mean in ipairs(base_means) do
    evened[i] = fit.ratio * mean + (fit.errors[i] - pull) * level
  end
  local surplus, total = math.abs(fit.surplus), fit.ratio * level * #base
  local lopsided = surplus > DOUBTFUL * math.sqrt(2 * fit.against)
  local heavy = math.max(surplus, math.sqrt(fit.squares)) > DOUBTFUL_SHARE * total
  return {
    base = base_means,
    own = evened,
    plain = (lopsided or heavy) and own_means or nil,
    both_ways = heavy and not lopsided,
  }
end

---For batches that are whole processes. Where the baseline is plainly above 0 in each, what they
---shared with it, such as the machine's speed at the time, is taken out.
---@param pairing pcrun.Pairing
---@return pcrun.Pairing
function paired.steadied(pairing)
  local base, steady = pairing.base, {}
  local least, most = math.min(table.unpack(base)), math.max(table.unpack(base))
  if least <= 0 or most > STEADY_WITHIN * least then
    return pairing
  end
  local level = series.mean(base)
  for i = 1, #base do
    steady[i] = level
  end
  return {
    base = steady,
    own = batches.levelled(base, pairing.own),
    plain = pairing.plain and batches.levelled(base, pairing.plain),
    both_ways = pairing.both_ways,
  }
end

return paired
