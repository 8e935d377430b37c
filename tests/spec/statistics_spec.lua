local batches = require "pcrun.statistics.batches"
local change = require "pcrun.statistics.change"
local paired = require "pcrun.statistics.paired"
local series = require "pcrun.statistics.series"
local stalls = require "pcrun.statistics.stalls"
local stopping = require "pcrun.statistics.stopping"
local student = require "pcrun.statistics.student"
local t = require "harness"

local random = math.random

local function normal()
  return math.sqrt(-2 * math.log(1 - random())) * math.cos(2 * math.pi * random())
end

-- Its mean is 1.
local function lognormal(sigma)
  return math.exp(sigma * normal() - sigma * sigma / 2)
end

local function chance(probability, size)
  return random() < probability and size or 0
end

-- A virtual machine: slight jitter, timer ticks as long as an epoch, and now and then a long stall.
local function on_machine(cost)
  local luck = random()
  local stall = luck < 0.0003 * cost and 8 * lognormal(0.7)
    or luck < 0.012 * cost and lognormal(0.6)
  return cost * (0.998 + 0.004 * random()) + (stall or 0)
end

local function draw(rounds, model)
  local base, own = {}, {}
  for i = 1, rounds do
    base[i], own[i] = model(i / rounds)
  end
  return base, own
end

local function compare(base, own, alpha)
  return change.paired(paired.compare(base, own, true), alpha or 0.01, 0.001)
end

local function misses(found, truth)
  return (found.low or truth) > truth + 1e-12 or (found.high or truth) < truth - 1e-12
end

-- How often each verdict came, and how often the interval missed `truth`.
local function verdicts_of(tries, rounds, truth, model, alpha)
  math.randomseed(rounds)
  local counts = { lower = 0, higher = 0, same = 0, unclear = 0, missed = 0 }
  for _ = 1, tries do
    local base, own = draw(rounds, model)
    local found = compare(base, own, alpha)
    counts[found.verdict] = counts[found.verdict] + 1
    counts.missed = counts.missed + (misses(found, truth) and 1 or 0)
  end
  return counts
end

local function near(actual, expected, tolerance, what)
  t.between(actual, expected - tolerance, expected + tolerance, what)
end

t.test("critical values of t are those of the tables", function()
  near(student.critical(0.05, 1), 12.7062, 1e-4)
  near(student.critical(0.01, 2), 9.9248, 1e-4)
  near(student.critical(0.05, 9), 2.2622, 1e-4)
  near(student.critical(0.01, 19), 2.8609, 1e-4)
  near(student.critical(0.001, 30), 3.6460, 1e-4)
end)

t.test("order statistics agree with sorting, ties or not", function()
  math.randomseed(1)
  for _, count in ipairs { 1, 2, 3, 10, 101, 1000 } do
    for _, distinct in ipairs { 1, 3, 1 << 30 } do
      local values = draw(count, function()
        return random(distinct)
      end)
      local sorted = require("pcrun.base.tables").append({}, values)
      table.sort(sorted)
      local spread = series.spread_in_place(values)
      t.equal(spread.median, (sorted[(count + 1) // 2] + sorted[count // 2 + 1]) / 2)
      t.equal({ spread.min, spread.max }, { sorted[1], sorted[count] })
      t.equal(spread.p95, sorted[math.ceil(count * 95 / 100)])
      t.equal(spread.p99, sorted[math.ceil(count * 99 / 100)])
    end
  end
  t.equal(series.spread_in_place({ 2, 4, 6 }).stddev, 2)
end)

local MODELS = {
  {
    "normal noise",
    1,
    function()
      return 1 + 0.05 * normal(), 1 + 0.05 * normal()
    end,
  },
  {
    "skew",
    1.02,
    function()
      return lognormal(0.5), 1.02 * lognormal(0.5)
    end,
  },
  {
    "equal means with unequal medians",
    1,
    function()
      return lognormal(0.1), lognormal(0.3)
    end,
  },
  {
    "drift of 50%",
    1.01,
    function(when)
      local speed = 1 + 0.5 * math.sin(7 * when)
      return speed * lognormal(0.02), 1.01 * speed * lognormal(0.02)
    end,
  },
  {
    "ties",
    100.3 / 100.2,
    function()
      return 100 + chance(0.2, 1), 100 + chance(0.3, 1)
    end,
  },
  {
    "stalls",
    1.005,
    function()
      return on_machine(1), on_machine(1.005)
    end,
  },
  {
    "rare events",
    1,
    function()
      return chance(0.03, 1), chance(0.03, 1)
    end,
  },
}

for _, model in ipairs(MODELS) do
  t.test("99% intervals cover the true ratio under " .. model[1], function()
    -- Three standard deviations above 1%.
    t.between(verdicts_of(400, 10, model[2], model[3]).missed, 0, 10, "10 rounds")
    t.between(verdicts_of(400, 40, model[2], model[3]).missed, 0, 10, "40 rounds")
    t.between(verdicts_of(200, 300, model[2], model[3]).missed, 0, 6, "300 rounds")
  end)
end

t.test("intervals are no wider than they need be", function()
  t.between(verdicts_of(600, 60, 1, MODELS[1][3], 0.2).missed, 0.13 * 600, 0.24 * 600)
end)

t.test("0.5% is found among stalls, and identical code is called the same", function()
  t.between(verdicts_of(40, 4000, 1.005, MODELS[6][3]).higher, 36, 40)
  local identical = verdicts_of(40, 4000, 1, function()
    return on_machine(1), on_machine(1)
  end)
  t.equal(identical.lower + identical.higher, 0)
  t.between(identical.same, 32, 40)
end)

t.test("a case that is usually faster but pays for it is never lower", function()
  for _, period in ipairs { 20, 200, 700, 3000 } do
    local round = 0
    local counts = verdicts_of(12, 3000, 1.05, function()
      round = round + 1
      return on_machine(1), on_machine(0.98 + (round % period == 0 and 0.07 * period or 0))
    end)
    t.equal({ counts.lower, counts.same, counts.missed }, { 0, 0, 0 }, "every " .. period)
    if period == 20 then
      -- Not all: one long stall in the baseline could be a rare cost of its own.
      t.between(counts.higher, 10, 12)
    end
  end
end)

t.test("nor is it when the baseline has a smaller cost of the same kind", function()
  local counts = verdicts_of(30, 3000, 1.49 / 1.4, function()
    return on_machine(1 + chance(0.01, 40)), on_machine(0.99 + chance(0.01, 50))
  end)
  t.equal(counts.lower, 0)
  t.between(counts.missed, 0, 1)
end)

t.test("a value's interval covers the mean of skewed and of rare counts", function()
  math.randomseed(2)
  for _, model in ipairs {
    function()
      return lognormal(1)
    end,
    function()
      return chance(0.05, 20)
    end,
  } do
    local missed = 0
    for _ = 1, 500 do
      local low, high = batches.interval(batches.of((draw(205, model))), 0.01)
      missed = missed + (misses({ low = low, high = high }, 1) and 1 or 0)
    end
    t.between(missed, 0, 11)
  end
end)

t.test("a formula's interval covers its value, though its divisor is mostly 0", function()
  math.randomseed(3)
  local missed = 0
  for _ = 1, 400 do
    local hits, loads = draw(200, function()
      local loads = chance(0.3, random(10))
      return loads * random() / 2, loads
    end)
    local means = batches.through({ batches.of(hits), batches.of(loads) }, function(mean)
      return mean[1] / mean[2]
    end)
    near(series.mean(means), series.mean(hits) / series.mean(loads), 1e-12)
    local low, high = batches.interval(means, 0.01)
    missed = missed + (misses({ low = low, high = high }, 0.25) and 1 or 0)
  end
  t.between(missed, 0, 10)
end)

t.test("stopping at a precision keeps the error rate", function()
  math.randomseed(4)
  local missed = 0
  for _ = 1, 1000 do
    local base, own, wanted, found = {}, {}, stopping.FIRST_LOOK, nil
    while wanted do
      for i = #base + 1, wanted do
        base[i], own[i] = lognormal(0.05), lognormal(0.05)
      end
      found = compare(base, own, stopping.alpha(0.05))
      wanted = stopping.next_look(#base, (found.high - found.low) / 2, 0.03)
    end
    t.between(found.high - found.low, 0, 0.06)
    missed = missed + (misses(found, 1) and 1 or 0)
  end
  t.between(missed, 10, 50)
end)

t.test(
  "a few processes cover the ratio, and bound it though the machine's speed differs",
  function()
    math.randomseed(6)
    local function across(processes, layout, ratio)
      local base, own = draw(processes, function()
        local speed = lognormal(0.1)
        return speed * lognormal(layout), ratio * speed * lognormal(layout)
      end)
      return change.paired(paired.steadied { base = base, own = own }, 0.01, 0.001)
    end
    for _, processes in ipairs { 2, 3, 10 } do
      local missed = 0
      for _ = 1, 2000 do
        missed = missed + (misses(across(processes, 0.1, 1.05), 1.05) and 1 or 0)
      end
      t.between(missed, 0, 33, processes .. " processes")
    end
    for _ = 1, 200 do
      t.equal(across(3, 0.005, 1.9).verdict, "higher")
    end
  end
)

t.test("verdicts follow the threshold", function()
  local function verdict(ratio)
    return compare(draw(5, function()
      return 1000, 1000 * ratio
    end)).verdict
  end
  t.equal(
    { verdict(1.002), verdict(1.0005), verdict(1), verdict(0.998), verdict(0) },
    { "higher", "same", "same", "lower", "lower" }
  )
end)

t.test("a baseline of 0 gives a verdict and no ratio", function()
  local zeros = { 0, 0, 0, 0, 0 }
  t.equal(compare(zeros, zeros), { verdict = "same", reason = "the baseline is 0" })
  t.equal(compare(zeros, { 3, 3, 3, 3, 3 }), { verdict = "higher", reason = "the baseline is 0" })
  t.equal(compare(zeros, { 0, 0, 1, 0, 0 }).verdict, "unclear")
  t.equal(compare({ 0, 0, 1, 0, 0 }, zeros).verdict, "unclear")
  local found = compare({ 0, 0, 1, 0, 0 }, { 90, 91, 90, 92, 90 })
  t.equal({ found.verdict, found.high }, { "higher", nil })
end)

t.test("unpaired intervals cover the true ratio", function()
  math.randomseed(5)
  local function estimate(truth)
    local means = draw(20, function()
      return truth * lognormal(0.4)
    end)
    local low, high = batches.interval(means, 0.05)
    return { value = series.mean(means), low = low, high = high }
  end
  local missed = 0
  for _ = 1, 1000 do
    missed = missed + (misses(change.unpaired(estimate(2), estimate(3), 0.001), 1.5) and 1 or 0)
  end
  t.between(missed, 15, 60)
end)

t.test("lost time is taken off, but the cost that it fell on stays", function()
  local times = { 10, 10, 3010, 10, 3500, 12, 900 }
  local spans = { 11, 11, 3011, 11, 3501, 3013, 901 }
  stalls.discount(times, spans, { [3] = 3000, [5] = 3000, [6] = 3000 })
  t.equal(times, { 10, 10, 10, 10, 500, 12, 900 })
  times = { 3500 }
  stalls.discount(times, { 3500 }, { 3000 }, 0)
  t.equal(times, { 500 })
end)

t.test("time lost in a suspended block is not taken off a rare cost", function()
  local times = { 10, 10, 40, 10, 3010, 500 }
  stalls.discount(times, { 110, 110, 3140, 110, 3110, 700 }, { [3] = 3000, [5] = 3000, [6] = 100 })
  t.equal(times, { 10, 10, 40, 10, 10, 500 })

  -- As in cold runs on a busy machine: every epoch loses time, in evictions of uneven length.
  local spans, lost = {}, {}
  for i = 1, 100 do
    times[i], lost[i] = i % 10 == 0 and 40 or 10, 5000 + i * 37 % 3000
    spans[i] = times[i] + lost[i] + 20000 + i * 7 % 50
  end
  stalls.discount(times, spans, lost)
  t.equal(series.mean(times), 13)
end)

t.test("the statistics load in a stock Lua", function()
  t.need_program "lua5.4"
  local script = [[
    local paired, change = require "pcrun.statistics.paired", require "pcrun.statistics.change"
    print(change.paired(paired.compare({ 2, 2, 2 }, { 3, 3, 3 }, true), 0.01, 0.001).ratio)
  ]]
  t.equal(t.exec({ "lua5.4", "-e", script, env = { LUA_PATH_5_4 = "lua/?.lua" } }).out, "1.5\n")
end)
