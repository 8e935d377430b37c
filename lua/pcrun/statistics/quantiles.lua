-- Quantiles of calls, with intervals, from a histogram for each batch of rounds.
--
-- Slow calls come in bursts, so their number says little about the error. What is doubted is the
-- share of calls beyond the quantile, which is a mean and has batch means. Its interval is then
-- read back off the histogram (Woodruff's method), which holds for gaps and ties alike.

local series = require "pcrun.statistics.series"
local student = require "pcrun.statistics.student"

local quantiles = {}

---@class pcrun.Histogram
---@field durations integer[] the middles of its buckets, in order
---@field counts integer[]
---@field least integer
---@field most integer

---@class pcrun.Distribution: pcrun.Histogram all the batches as one
---@field batches pcrun.Histogram[]
---@field reached integer[] how many calls are in each bucket or below it
---@field count integer
---@field step integer the clock's

---An interval needs this many calls beyond the quantile, or even the longest may not bound it.
quantiles.FEWEST_BEYOND = 10

local HALF_BUCKET = 1 / 512
local DIRECTIONS = 64

---@param histograms pcrun.Histogram[]
---@return pcrun.Histogram
function quantiles.join(histograms)
  local joined = { durations = {}, counts = {}, least = math.maxinteger, most = 0 }
  local count_of = {}
  for _, each in ipairs(histograms) do
    joined.least, joined.most = math.min(joined.least, each.least), math.max(joined.most, each.most)
    for index, duration in ipairs(each.durations) do
      if not count_of[duration] then
        table.insert(joined.durations, duration)
      end
      count_of[duration] = (count_of[duration] or 0) + each.counts[index]
    end
  end
  table.sort(joined.durations)
  for index, duration in ipairs(joined.durations) do
    joined.counts[index] = count_of[duration]
  end
  return joined
end

---@param batches pcrun.Histogram[] none empty
---@param step integer
---@return pcrun.Distribution
function quantiles.pool(batches, step)
  local pooled = quantiles.join(batches) --[[@as pcrun.Distribution]]
  pooled.batches, pooled.step, pooled.reached, pooled.count = batches, step, {}, 0
  for index, count in ipairs(pooled.counts) do
    pooled.count = pooled.count + count
    pooled.reached[index] = pooled.count
  end
  return pooled
end

---@param pooled pcrun.Distribution
---@param beyond number
---@return integer the middle of the first bucket with at most that share of calls above it
local function bucket_at(pooled, beyond)
  local rank = pooled.count - math.floor(pooled.count * beyond + 1e-6)
  local first, last = 1, #pooled.durations
  while first < last do
    local middle = (first + last) // 2
    if pooled.reached[middle] >= rank then
      last = middle
    else
      first = middle + 1
    end
  end
  return pooled.durations[first]
end

---@param pooled pcrun.Distribution
---@param beyond number the share of calls that take longer: 0.01 for p99
---@return integer
function quantiles.value(pooled, beyond)
  return math.max(pooled.least, math.min(pooled.most, bucket_at(pooled, beyond)))
end

---@param pooled pcrun.Distribution
---@param beyond number
---@return boolean
function quantiles.has_interval(pooled, beyond)
  return pooled.batches[2] ~= nil and pooled.count * beyond + 1e-6 >= quantiles.FEWEST_BEYOND
end

---How far each batch pulls the share of calls that take longer than `limit`.
---@param pooled pcrun.Distribution
---@param limit number
---@return number[]
local function pulls_at(pooled, limit)
  local longer, sizes, pulls = {}, {}, {}
  for index, batch in ipairs(pooled.batches) do
    longer[index], sizes[index] = 0, 0
    for at, count in ipairs(batch.counts) do
      sizes[index] = sizes[index] + count
      longer[index] = longer[index] + (batch.durations[at] > limit and count or 0)
    end
  end
  local size = series.mean(sizes)
  local share = series.mean(longer) / size
  for index = 1, #sizes do
    pulls[index] = (longer[index] - share * sizes[index]) / size
  end
  return pulls
end

---@class pcrun.Doubt
---@field pulls number[]
---@field error number the share's standard error
---@field range fun(errors: number): number, number the quantile, were the share that far off

---@param pooled pcrun.Distribution
---@param beyond number
---@return pcrun.Doubt
local function doubt_of(pooled, beyond)
  -- Where many calls tie at the quantile, the batches may differ on one side of it only.
  local middle = bucket_at(pooled, beyond)
  local pulls, below = pulls_at(pooled, middle), pulls_at(pooled, middle - 0.5)
  pulls = series.deviation(below) > series.deviation(pulls) and below or pulls
  local one_call = math.sqrt(beyond * (1 - beyond))
  local error = math.max(series.deviation(pulls) / math.sqrt(#pulls), one_call / pooled.count ^ 0.5)

  -- A small share's error grows with it, but that of this angle does not.
  local angle, angle_error = math.asin(math.sqrt(beyond)), error / (2 * one_call)
  local function range(errors)
    local moved = math.max(0, math.min(math.pi / 2, angle + errors * angle_error))
    local duration = bucket_at(pooled, math.sin(moved) ^ 2)
    local blur = math.max(pooled.step / 2, duration * HALF_BUCKET)
    return math.max(0, duration - blur), duration + blur
  end
  return { pulls = pulls, error = error, range = range }
end

---An interval that misses the true quantile with probability `alpha`.
---@param pooled pcrun.Distribution that has an interval there
---@param beyond number
---@param alpha number
---@return number low
---@return number high
function quantiles.interval(pooled, beyond, alpha)
  local range, t = doubt_of(pooled, beyond).range, student.critical(alpha, #pooled.batches - 1)
  return range(t), (select(2, range(-t)))
end

---An interval for own / base, of cases whose batches are the same rounds: the extremes of the ratio
---round the ellipse that bounds both shares. What the machine did to both makes that narrow.
---@param base pcrun.Distribution
---@param own pcrun.Distribution
---@param beyond number
---@param alpha number
---@return number low
---@return number? high nil if the baseline may be 0
function quantiles.ratio_interval(base, own, beyond, alpha)
  local a, b = doubt_of(base, beyond), doubt_of(own, beyond)
  local count, correlation = math.min(#a.pulls, #b.pulls), 0
  if #a.pulls == #b.pulls then
    correlation = series.covariance(a.pulls, b.pulls) / count / (a.error * b.error)
  end
  local t, phase =
    student.critical(alpha, count - 1), math.acos(math.max(-1, math.min(1, correlation)))
  local low, high = math.huge, 0
  for direction = 1, DIRECTIONS do
    local turn = 2 * math.pi * direction / DIRECTIONS
    local base_low, base_high = a.range(t * math.cos(turn - phase / 2))
    local own_low, own_high = b.range(t * math.cos(turn + phase / 2))
    low, high = math.min(low, own_low / base_high), math.max(high, own_high / base_low)
  end
  return low, high < math.huge and high or nil
end

return quantiles
