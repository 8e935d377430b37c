-- Quantiles and their intervals, on made-up calls whose true quantiles are known.

local quantiles = require "pcrun.statistics.quantiles"
local t = require "harness"

local TRIALS, BATCHES, ALPHA = 100, 16, 0.05

local function histogram(count_of)
  local single = {}
  for duration, count in pairs(count_of) do
    local one = { durations = { duration }, counts = { count }, least = duration, most = duration }
    table.insert(single, one)
  end
  return quantiles.join(single)
end

local function pooled(calls, draw)
  local batches = {}
  for batch = 1, BATCHES do
    local count_of = {}
    for _ = 1, calls do
      local duration = draw(batch)
      count_of[duration] = (count_of[duration] or 0) + 1
    end
    batches[batch] = histogram(count_of)
  end
  return quantiles.pool(batches, 1)
end

local function exponential(mean)
  return -mean * math.log(1 - math.random())
end

local function rounded(duration)
  return math.floor(duration + 0.5)
end

-- Three standard deviations above the misses that ALPHA allows.
local function covers(what, interval_and_truth)
  math.randomseed(7)
  local misses = 0
  for _ = 1, TRIALS do
    local low, high, truth = interval_and_truth()
    misses = misses + ((truth < low or truth > high) and 1 or 0)
  end
  t.between(misses, 0, TRIALS * ALPHA + 3 * math.sqrt(TRIALS * ALPHA), what)
end

t.test("a quantile is the least duration that no more than its share exceed", function()
  local one = histogram { [100] = 940, [200] = 50, [3000] = 9, [9000] = 1 }
  local all = quantiles.pool({ one, one, one, one, one, one, one, one }, 1)
  for beyond, duration in pairs { [0.5] = 100, [0.06] = 100, [0.05] = 200, [0.01] = 200 } do
    t.equal(quantiles.value(all, beyond), duration)
  end
  t.equal({ quantiles.value(all, 0.001), quantiles.value(all, 0) }, { 3000, 9000 })
  t.equal(
    { quantiles.has_interval(all, 0.005), quantiles.has_interval(all, 0.001) },
    { true, false }
  )
  t.equal({ quantiles.interval(all, 0.5, 0.01) }, { 99.5, 100.5 })
  t.equal({ quantiles.interval(all, 0.01, 0.01) }, { 199.5, 3000 + 3000 / 512 })
end)

t.test("a coarse clock's step is in the interval", function()
  local base, own = histogram { [40] = 1000 }, histogram { [80] = 1000 }
  base, own = quantiles.pool({ base, base, base }, 40), quantiles.pool({ own, own, own }, 40)
  t.equal({ quantiles.ratio_interval(base, own, 0.5, 0.01) }, { 1, 5 })
end)

t.test("intervals cover the quantile, with few calls beyond it or with bursts", function()
  covers("ten beyond", function()
    local all = pooled(63, function()
      return rounded(exponential(100))
    end)
    local low, high = quantiles.interval(all, 0.01, ALPHA)
    return low, high, 100 * math.log(100)
  end)
  covers("bursts of twenty", function()
    local left, duration = 0, 0
    local all = pooled(400, function()
      if left == 0 then
        left, duration = 20, rounded(exponential(100))
      end
      left = left - 1
      return duration
    end)
    local low, high = quantiles.interval(all, 0.05, ALPHA)
    return low, high, 100 * math.log(20)
  end)
end)

local function drifting(speeds, scale)
  return pooled(100, function(batch)
    return rounded(scale * speeds[batch] * (200 + exponential(10)))
  end)
end

local function wandering()
  local speeds = {}
  for batch = 1, BATCHES do
    speeds[batch] = 1 + 0.3 * math.random()
  end
  return speeds
end

t.test("a ratio's interval covers it, and finds 10% under a drift of 30%", function()
  local found = 0
  covers("drift", function()
    local speeds = wandering()
    local low, high =
      quantiles.ratio_interval(drifting(speeds, 1), drifting(speeds, 1.1), 0.5, ALPHA)
    found = found + (low > 1 and 1 or 0)
    return low, high, 1.1
  end)
  t.between(found, 0.9 * TRIALS, TRIALS)
end)

t.test("like cases are not told apart when p99 lies at the gap between fast and slow", function()
  covers("gap", function()
    local shares = {}
    for batch = 1, BATCHES do
      shares[batch] = exponential(0.01)
    end
    local function draw(batch)
      return math.random() < shares[batch] and 2000 or 100
    end
    local low, high = quantiles.ratio_interval(pooled(500, draw), pooled(500, draw), 0.01, ALPHA)
    return low, high, 1
  end)
end)
