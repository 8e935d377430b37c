-- pc.history on made-up results: which steps it finds, how often, and what it keeps apart.

local histories = require "harness.histories"
local pc = require "pcrun"
local t = require "harness"
local tables = require "pcrun.base.tables"

local run = histories.run

local function line_of(results, options)
  local history = pc.history(results, options)
  t.equal(#history.series, 1)
  return history.series[1]
end

-- 100 with 1% of noise, plus what `extra(number)` gives.
local function noisy(seed, count, extra)
  local normal = histories.noise(seed)
  return histories.of(count, function(number)
    return 100 + normal() + (extra and extra(number) or 0)
  end)
end

local function from(first, size)
  return function(number)
    return number >= first and size or 0
  end
end

local function count_of(trials, is_so)
  local count = 0
  for seed = 1, trials do
    count = count + (is_so(seed) and 1 or 0)
  end
  return count
end

local function simulated(results)
  local cache = { bytes = 32768, ways = 8, line = 64 }
  for _, result in ipairs(results) do
    result.simulation = { engine = "callgrind", caches = { l1d = cache, l1i = cache, llc = cache } }
    local entry = result.cases[1].values[1]
    entry.name, entry.status, entry.unit = "instructions", "simulated", nil
  end
  return results
end

t.test("a flat history shows no step 19 times in 20, also with skew or with counts", function()
  for name, make in pairs {
    normal = function(normal)
      return 100 + normal()
    end,
    skewed = function(_, uniform)
      return 100 - math.log(uniform())
    end,
    counts = function(_, uniform)
      return uniform() < 0.15 and 101 or 100
    end,
  } do
    local false_steps = count_of(200, function(seed)
      local normal, uniform = histories.noise(seed)
      return line_of(histories.of(50, function()
        return make(normal, uniform)
      end)).steps[1]
    end)
    t.between(false_steps, 0, 10, name)
  end
end)

t.test("a clear step is at the right commit, and its interval holds its size", function()
  local right = count_of(100, function(seed)
    local steps = line_of(noisy(seed, 50, from(31, 6))).steps
    return #steps == 1
      and steps[1].confirmed
      and steps[1].before.commit.subject == "Commit 30"
      and steps[1].after.commit.subject == "Commit 31"
      and steps[1].change.low < 1.06
      and steps[1].change.high > 1.06
  end)
  t.between(right, 95, 100)
end)

t.test("a faint step comes with the range that it lies in", function()
  local held = count_of(100, function(seed)
    local step = line_of(noisy(seed, 50, from(31, 2))).steps[1]
    return step and tonumber(step.earliest.label) < 31 and tonumber(step.latest.label) >= 31
  end)
  t.between(held, 92, 100)
end)

t.test("an outlier is no step, wherever it is, and the last is unconfirmed", function()
  for place = 1, 30 do
    local line = line_of(noisy(1, 30, function(number)
      return number == place and 40 or 0
    end))
    t.equal(#line.steps, place == 30 and 1 or 0, "at " .. place)
    t.equal(line.points[place].outlier, place < 30 or nil)
    t.equal((line.steps[1] or {}).confirmed or false, false)
  end
end)

for _, case in ipairs {
  { "its first commit overshoots", { [16] = 90 }, after = 16, outliers = {} },
  { "the commit before it is slow", { [15] = 90 }, after = 15, outliers = {} },
  { "the commit before it is fast", { [15] = -40 }, after = 16, outliers = {} },
  { "an outlier comes two before it", { [14] = 90 }, after = 16, outliers = { 14 } },
  { "an outlier follows its first commit", { [17] = -70 }, after = 16, outliers = { 17 } },
} do
  t.test(("a step's commits are no outliers when %s"):format(case[1]), function()
    local line = line_of(noisy(1, 30, function(number)
      return from(16, 30)(number) + (case[2][number] or 0)
    end))
    local step, outliers =
      line.steps[1], tables.map(line.points, function(point)
        return point.outlier and tonumber(point.label)
      end)
    t.equal({ #line.steps, tonumber(step.after.label), outliers }, { 1, case.after, case.outliers })
    t.between(16, tonumber(step.earliest.label) + 1, tonumber(step.latest.label))
    t.between(next(case[2]), tonumber(step.earliest.label) + 1, tonumber(step.latest.label))
  end)
end

t.test("three runs of the last commit confirm its step", function()
  local results = noisy(1, 30, from(30, 20))
  table.insert(results, run(30, 121))
  t.equal(line_of(results).steps[1].confirmed, false)
  table.insert(results, run(30, 119))
  local line = line_of(results)
  t.equal({ #line.points, line.runs, line.steps[1].confirmed }, { 30, 32, true })
end)

t.test("a rise that is soon undone is two steps, and a slope is called gradual", function()
  local steps = line_of(noisy(2, 2000, function(number)
    return number >= 900 and number < 904 and 10 or 0
  end)).steps
  t.equal(tables.column(tables.column(steps, "after"), "label"), { "0000900", "0000904" })
  steps = line_of(noisy(2, 60, function(number)
    return number / 5
  end)).steps
  t.between(#tables.column(steps, "gradual"), 1, #steps)
end)

t.test("runs are put in the order of their commits, also within one second", function()
  local results, reversed = noisy(3, 20, from(8, 10)), {}
  for index, result in ipairs(results) do
    reversed[21 - index] = result
  end
  t.equal(line_of(reversed).steps[1].after.label, "0000008")
  for index, result in ipairs(results) do
    result.commit.date, result.commit.order = "2024-01-01T00:00:00Z", index
  end
  t.equal(line_of(reversed).steps[1].after.label, "0000008")
end)

t.test("uncommitted changes are a point of their own, and no commit goes by date", function()
  local results = { run(1, 200), run(1, 100), run(2, 100) }
  results[1].commit.dirty = true
  table.insert(results, run(3, 50, { commit = false, date = "2020-01-02T03:04:05Z" }))
  local labels = tables.column(line_of(results).points, "label")
  t.equal(labels, { "2020-01-02 03:04:05", "0000001", "0000001+", "0000002" })
end)

t.test("simulated counts show a change of one, even for a single commit", function()
  local values = { 10 ^ 12, 10 ^ 12 + 1, 10 ^ 12, 10 ^ 12, 2 * 10 ^ 12 }
  local results = simulated(histories.of(5, function(number)
    return values[number]
  end))
  local steps = line_of(results).steps
  t.equal(tables.column(tables.column(steps, "difference"), "value"), { 1, -1, 10 ^ 12 })
  t.equal(steps[3].confirmed, true)
  t.equal(#line_of(results, { threshold = 0.01 }).steps, 1)
  local varying = line_of(simulated(tables.append(noisy(1, 20), noisy(2, 20))))
  t.equal({ varying.exact, #varying.steps }, { false, 0 })
end)

t.test("a step from zero has a difference and no ratio", function()
  local step = line_of(histories.of(10, from(6, 3))).steps[1]
  t.equal({ step.after.label, step.difference.value, step.change }, { "0000006", 3 })
end)

t.test("totals are for one iteration, and a value can be chosen", function()
  local result = run(1, 500, { kind = "count" })
  result.cases[1].iterations = 10
  table.insert(result.cases[1].values, 1, { name = "cycles", status = "unsupported" })
  table.insert(result.cases[1].values, { name = "max-rss", status = "exact", value = 4096 })
  t.equal(line_of({ result }).points[1].value, 50)
  t.equal(line_of({ result }, { value = "max-rss" }).points[1].value, 4096)
  t.equal(line_of({ result }, { value = "cycles" }).points[1].reason, "unsupported")
  t.raises(function()
    pc.history({ result }, { value = "tiem" })
  end, "did you mean 'time'")
end)

t.test("failures and missing values are gaps; controls, profiles and diffs are left out", function()
  local results = noisy(4, 20)
  for number = 8, 12 do
    results[number].cases[1].exit, results[number].cases[1].values[1].value = 1, 1
  end
  results[13].cases[1] = { name = "parse", error = "crashed" }
  results[14].cases[1].values[1] = { name = "time", status = "not-counted" }
  results[15].cases[2] = { name = "parse (control)", control = true }
  results[16].cases[1].values[1].levels = "user"
  table.insert(results, run(21, 900, { paired = false }))
  table.insert(results, run(22, 900, { kind = "profile" }))
  local line = line_of(results)
  t.equal({ #line.points, #line.steps, #tables.column(line.points, "value") }, { 20, 0, 12 })
  t.contains(table.concat(line.notes), "6 of 20 runs: failed", "1 of 20 runs: not-counted")
  t.contains(table.concat(pc.history(results).notes), "diffs are left", "profiles are left")
end)

t.test("cases go by name and parameters, and may come and go", function()
  local results = noisy(5, 10)
  for number = 4, 6 do
    local case = run(number, 7).cases[1]
    case.params = { n = 2 }
    table.insert(results[number].cases, 1, case)
  end
  local series = pc.history(results).series
  t.equal(tables.column(series, "name"), { "parse", "parse, n=2" })
  t.equal({ series[1].runs, series[2].runs, series[2].tested }, { 10, 3, false })
  t.equal(line_of(results, { filter = "n=2" }).runs, 3)
end)

t.test("machines are kept apart, but runners with passing names are not", function()
  local results = {}
  for number = 1, 12 do
    for _, machine in ipairs {
      { host = "desk", cpu = "A", cpus = 4, kernel = tostring(number) },
      { host = "lab", cpu = "A", cpus = 4 },
      { host = "runner" .. number, cpu = "A", cpus = 4 },
      { host = "desk", cpu = "A", cpus = 8 },
      { host = "desk", cpu = "B", cpus = 4 },
    } do
      table.insert(results, run(number, 100, { machine = machine }))
    end
  end
  local history = pc.history(results)
  t.equal(tables.column(history.series, "machine"), {
    "12 hosts (A, 4 CPUs)",
    "desk (A, 4 CPUs)",
    "desk (A, 8 CPUs)",
    "desk (B, 4 CPUs)",
    "lab (A, 4 CPUs)",
  })
  t.contains(history.notes[1], "12 hosts", "count as one machine")
  t.equal(#pc.history(results, { hosts = "apart" }).series, 16)
  t.equal(#pc.history(results, { hosts = "together" }).series, 3)
  t.equal(#pc.history({ run(1, 5), simulated({ run(2, 5) })[1] }).series, 2)
end)

t.test("the cases of revisions make one series for each command line, by their commits", function()
  local function beside(old_number, new_number, command)
    local result, old = run(new_number, new_number), run(old_number, old_number).cases[1]
    local new, commit = result.cases[1], histories.commit(old_number)
    old.name, old.commit = "v" .. old_number, commit
    old.revision = { name = old.name, commit = commit.hash }
    new.name, new.revision = "work tree", { name = "work tree", commit = result.commit.hash }
    result.command = { "pcrun", "bench", "--rev", old.name, "--save=h", "--append", command }
    result.cases = { old, new }
    return result
  end
  local series =
    pc.history({ beside(2, 9, "./a"), beside(1, 5, "./a"), beside(1, 5, "./b") }).series
  t.equal(tables.column(series, "name"), { "bench ./a", "bench ./b" })
  t.equal(tables.column(series[1].points, "value"), { 1, 2, 5, 9 })
  t.equal(series[1].points[2].commit.subject, "Commit 2")
end)
