-- Gates and pc.diff, on exact counts and on results with known numbers.
local native = require "harness.native"
local pc = require "pcrun"
local results = require "harness.results"
local t = require "harness"

local lib = native.load "compared"

local function bench(costs, spec)
  spec = spec or {}
  for index, usual in ipairs(costs) do
    spec[index] = type(usual) == "number" and lib.costs { usual = usual } or usual
  end
  spec.events, spec.rounds = spec.events or { lib:counter "cost" }, spec.rounds or 10
  spec.iterations, spec.warmup = 10, 1
  return pc.bench(spec)
end

-- Which of the gates fail, as a letter each.
local function outcomes(result, gates)
  local letters = {}
  for index, gate in ipairs(gates) do
    local passed, message = pcall(result.fail_if, result, gate)
    letters[index] = passed and "." or message:find "^gate '.-' failed" and "F" or message
  end
  return table.concat(letters)
end

-- A saved bench result. Each case is { name, value, reach of its interval, more of its entry }.
local function saved(cases, fields)
  fields = fields or {}
  fields.kind, fields.cases = fields.kind or "bench", {}
  for index, case in ipairs(cases) do
    local entry = results.entry("time", case[2], "ns", case[4])
    entry.low, entry.high = case[3] and case[2] - case[3], case[3] and case[2] + case[3]
    fields.cases[index] = {
      name = case[1],
      params = case.params,
      rounds = not case.runs and 100 or nil,
      runs = case.runs,
      epoch = case.epoch,
      iterations = case.iterations,
      values = { entry },
    }
  end
  return results.new(fields)
end

local function notes(result)
  return table.concat(result.notes, "\n")
end

t.test("a relative gate fails only past its limit, on its own side", function()
  local gates = { "cost > 1%", "cost > 2%", "cost >= 2%", "cost>3 %", "cost < -1%", "cost < 3%" }
  t.equal(outcomes(bench { 100, 102 }, gates), "F.F..F")
  t.equal(outcomes(bench { 100, 98 }, gates), "....FF")
  t.equal(outcomes(bench { 1000, 1001 }, { "cost > 0.1%", "cost >= 0.1%" }), ".F")
  t.equal(outcomes(bench { 1000, 1007 }, { "cost > 0.7%", "cost >= 0.7%" }), ".F")
  t.equal(outcomes(bench { 0, 1 }, { "cost > 500%", "cost < -1%" }), "F.")
  t.equal(outcomes(bench { 0, 0 }, { "cost > 0%" }), ".")
end)

t.test("an absolute gate takes the value's unit, and covers the baseline", function()
  t.equal(outcomes(bench { 9, 5 }, { "cost > 8", "cost > 9", "cost < 6", "cost < 5" }), "F.F.")
  local gates = { "time > 4ms", "time > 4.95ms", "time < 5.05ms", "time < 6ms" }
  t.equal(outcomes(saved { { "a", 5e6, 1e5 } }, gates), "F..F")
end)

t.test("a gate names every case and point that is past it", function()
  local b = bench(
    { 10, lib.costs { name = "new" } },
    { sweep = { extra = { 0, 5 }, period = { 1 } } }
  )
  b:fail_if "cost > 0%"
  local message = t.raises(function()
    b:fail_if { "cost < -70%", "cost > 14" }
  end, "'cost < -70%' failed for new", "extra=0", "-90.0%", "'cost > 14' failed for costs")
  t.equal(select(2, message:gsub("failed", "")), 2)
end)

t.test("a gate fails on what was not measured, failed, or has no interval", function()
  local events = { lib:counter "cost", "never = cost / (cost - cost)" }
  for message, b in pairs {
    ["not measured: never: division by zero"] = { bench({ 1, 1 }, { events = events }), "never" },
    ["not measured: exited with status 7"] = { bench({ 1, lib.ends }, { isolate = true }), "cost" },
    ["its baseline: not measured"] = { bench({ lib.ends, 1 }, { isolate = true }), "cost" },
    ["it needs more rounds"] = { bench({ 1, 1 }, { rounds = 2 }), "cost" },
  } do
    t.raises(function()
      b[1]:fail_if(b[2] .. " > 50%")
    end, message)
  end
end)

t.test("a failed baseline fails a relative gate once, however few the rounds", function()
  for _, rounds in ipairs { 2, 5 } do
    local b = bench({ lib.ends, 1 }, { isolate = true, rounds = rounds })
    t.raises(function()
      b:fail_if "cost > 50%"
    end, "its baseline: not measured: exited with status 7")
    t.equal(#b.gates[1].failures, 1)
  end
end)

t.test("a mistaken gate is refused before anything is run", function()
  for gate, message in pairs {
    ["time"] = "is not a gate",
    ["time > lots"] = "is not a gate",
    ["time > 1e999%"] = "is not a gate",
    ["tme > 2%"] = "did you mean 'time'",
    ["time > 5"] = "unit",
    ["time > 2%"] = "needs a baseline",
  } do
    t.raises(function()
      pc.bench { error, fail_if = gate }
    end, message)
  end
end)

t.test("a diff of exact counts has their ratio, and says that it is unpaired", function()
  local function run(usual)
    local function add()
      lib:call("add_cost", usual)
    end
    return bench { pc.workload { name = "w", run = add } }
  end
  local d = pc.diff(run(100), run(103))
  local change = d:entry("cost", { run = "new" }).change
  t.equal({ d.paired, d:get("cost", { run = "old" }), change.verdict }, { false, 100, "higher" })
  t.between(change.low, 1.03 - 1e-12, 1.03)
  t.between(change.high, 1.03, 1.03 + 1e-12)
  t.contains(tostring(d), "unpaired", "+3.00%")
  t.equal(outcomes(d, { "cost > 2%", "cost > 4%", "cost > 102", "cost < 101" }), "F.F.")
end)

t.test("a diff's interval adds both errors, and the drift within the runs", function()
  local function change(more)
    local old, new = saved { { "a", 1000, 3, more } }, saved { { "a", 1010, 4, more } }
    return pc.diff(old, new):entry("time", 2).change
  end
  t.between(change().low, 1.0049, 1.0051)
  t.between(change().high, 1.0149, 1.0151)
  t.equal({ change().verdict, change({ drift = 0.01 }).verdict }, { "higher", "unclear" })
end)

t.test("counts are compared for one iteration, and judged only if they were repeated", function()
  local function change(runs)
    local more = { spread = runs and 0.001 }
    local old = saved(
      { { "a", 1000, nil, more, runs = runs, iterations = 10 } },
      { kind = "count" }
    )
    local new = saved({ { "a", 110, nil, more, runs = runs } }, { kind = "count" })
    return pc.diff(old, new):entry("time", 2).change
  end
  t.equal({ change().ratio, change().verdict, change(2).verdict }, { 1.1, "unclear", "unclear" })
  t.equal(change(10).verdict, "higher")
  -- t is 3.25 for ten runs, and there are two errors of 0.1%.
  t.between(change(10).high / 1.1, 1.0045, 1.0047)
end)

t.test("cases are matched by name and parameters, and one that has gone fails a gate", function()
  local old =
    saved { { "a", 1, 0, params = { n = 1 } }, { "a", 2, 0, params = { n = 2 } }, { "b", 3, 0 } }
  local new =
    saved { { "c", 9, 0 }, { "a", 4, 0, params = { n = 2 } }, { "a", 1, 0, params = { n = 1.0 } } }
  local d = pc.diff(old, new)
  t.equal(d:entry("time", { name = "a", n = 2, run = "new" }).change.ratio, 2)
  t.equal(d:entry("time", { name = "a", n = 1, run = "new" }).change.verdict, "same")
  t.contains(notes(d), "c: only in the new results")
  t.raises(function()
    pc.diff { old, new, fail_if = "time > 200%" }
  end, "failed for b", "not in the new results")
  t.contains(notes(pc.diff(saved { { "x", 1, 0 } }, saved { { "y", 2, 0 } })), "compared in order")
end)

t.test("what is not alike is refused", function()
  local function faults(more, fields)
    local side = saved({ { "a", 5, 0, more } }, fields)
    side.cases[1].values[1].name, side.cases[1].values[1].unit = "page-faults", more.unit
    return side
  end
  for message, other in pairs {
    ["the old counted user and the new user+kernel"] = faults { levels = "user+kernel" },
    ["one was simulated and the other measured"] = faults { status = "simulated" },
    ["the old is in counts and the new in B"] = faults { unit = "B" },
    ["a bench result with a count result"] = faults({}, { kind = "count" }),
    ["no event in common"] = saved { { "a", 5, 0 } },
    ["no case in common"] = saved { { "b", 5, 0 }, { "c", 5, 0 } },
    ["takes two results or files"] = 7,
  } do
    t.raises(function()
      pc.diff(faults { levels = "user" }, other)
    end, message)
  end
end)

t.test("unlike machines, simulated caches and simulated epochs are warned of", function()
  local function on(cpu, memory)
    return saved({ { "a", 5, 0 } }, { machine = { cpu = cpu, memory = memory } })
  end
  t.contains(
    notes(pc.diff(on "Zen", on "Lake")),
    "warning: the machines differ, in cpu Zen and Lake"
  )
  t.lacks(notes(pc.diff(on("Zen", 1000), on("Zen", 1001))), "warning")

  local function simulated(ways, epoch)
    local shape = { bytes = 32768, ways = 8, line = 64 }
    local caches = { l1d = { bytes = 32768, ways = ways, line = 64 }, l1i = shape, llc = shape }
    local case = { "a", 5, 0, { status = "simulated" }, epoch = epoch }
    return saved({ case }, { simulation = { engine = "callgrind", caches = caches } })
  end
  local d = pc.diff(simulated(8, 4), simulated(4, 4))
  t.contains(notes(d), "warning: the simulated caches differ, in l1d 32 KiB:8:64 and 32 KiB:4:64;")
  t.contains(notes(pc.diff(simulated(8, 4), simulated(8, 16))), "epochs of 4 and 16 iterations")
  t.lacks(notes(pc.diff(simulated(8, 4), simulated(8, 4))), "warning")
end)
