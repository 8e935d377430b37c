local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"

local root = sysfs.machine "no-pmu"

local function events(spec)
  return pc.events(spec, { root = root })
end

local function last_metric(spec)
  local metrics = events(spec).metrics
  return metrics[#metrics]
end

-- Each input is a count, or else a whole entry.
local function evaluate(spec, inputs)
  return last_metric(spec):evaluate(function(event)
    local input = inputs[event.name]
    return type(input) == "table" and input or { status = "exact", value = input }
  end)
end

local function refused(spec, ...)
  t.raises(function()
    events(spec)
  end, ...)
end

t.test("operators bind as in perf", function()
  for formula, expected in pairs {
    ["1 + 2 * 3"] = 7,
    ["(1 + 2) * 3"] = 9,
    ["8 - 2 - 1"] = 5,
    ["8/2/2"] = 2,
    ["7 / 2"] = 3.5,
    ["-2 * - -3"] = -6,
    ["1e3 + .5 + 2."] = 1002.5,
    ["7.9 % 4.9"] = 3,
    ["-7 % 4"] = -3,
    ["1 + 1 > 1"] = 1,
    ["3 > 2 > 1"] = 0,
    ["1 | 1 & 0"] = 1,
    ["1 ^ 1 | 1"] = 1,
    ["1 ^ 1 & 0"] = 1,
    ["2 & 1"] = 1,
    ["min(3, max(1, 2))"] = 2,
    ["d_ratio(1, 4)"] = 0.25,
    ["1 if 0 else 2 if 0 else 3"] = 3,
    ["1 + 1 if 1 < 2 else 1 / 0"] = 2,
    ["9223372036854775807 * 2"] = 2.0 ^ 64,
  } do
    t.equal(evaluate("x = " .. formula, {}).value, expected, formula)
  end
  t.equal(tostring(evaluate("x = -0", {}).value), "0.0")
end)

t.test("a hyphen within a name is part of it, and quotes take any event", function()
  local counts = { ["page-faults"] = 9, ["minor-faults"] = 7, ["msr/tsc/"] = 30, time = 10 }
  counts["cs:u"], counts["sched:sched_switch"] = 2, 8
  for formula, expected in pairs {
    ["page-faults - minor-faults"] = 2,
    ["10-page-faults"] = 1,
    ["page\\-faults"] = 9,
    ["'msr/tsc/' / time"] = 3,
    ['"msr/tsc/"/time'] = 3,
    ["msr@tsc@ / time"] = 3,
    ["sched:sched_switch/cs:u"] = 4,
  } do
    t.equal(evaluate(pc.metric { "x", formula }, counts).value, expected, formula)
  end
end)

t.test("a formula in a list ends at a comma or a line that does not go on", function()
  local set = events "a = min(cs,\n faults) *\n 2, time\nb = a\n  + 1\ncycles"
  local names = {}
  for index, item in ipairs(set.items) do
    names[index] = item.name
  end
  t.equal(names, { "cs", "faults", "a", "time", "b", "cycles" })
end)

t.test("an entry carries the metric's name, unit and direction", function()
  local stalls = pc.metric { "stalls", "100 * cs / faults", unit = "%", better = "lower" }
  t.equal(evaluate(stalls, { cs = 1, faults = { status = "exact", value = 4, levels = "user" } }), {
    name = "stalls",
    value = 25,
    unit = "%",
    better = "lower",
    metric = true,
    status = "exact",
    levels = "user",
  })
end)

t.test("a metric takes the worst status of its inputs, and that one's reason", function()
  local scaled = { status = "scaled", value = 4 }
  local never = { status = "not-counted", reason = "cs: never ran" }
  local absent = { status = "unsupported", reason = "faults: absent" }
  local entry = evaluate("x = cs / faults", { cs = 2, faults = scaled })
  t.equal({ entry.status, entry.value }, { "scaled", 0.5 })
  entry = evaluate("y = cs, x = 0 * y + faults", { cs = never, faults = scaled })
  t.equal({ entry.status, entry.reason, entry.value }, { "not-counted", "cs: never ran" })
  t.equal(evaluate("x = cs / faults", { cs = never, faults = absent }).reason, "faults: absent")
end)

t.test("what has no finite answer is undefined, never 0 or NaN", function()
  for _, formula in ipairs {
    "1 / cs",
    "cs / cs",
    "d_ratio(1, cs)",
    "1 % 0.5",
    "min(1, 1 / cs)",
    "1 if 1 / cs else 2",
    "0 * y",
  } do
    local entry = evaluate("y = 1 / cs, x = " .. formula, { cs = 0 })
    t.equal(
      { entry.status, entry.reason, entry.value },
      { "undefined", "x: division by zero" },
      formula
    )
  end
  t.contains(evaluate("x = 1 / (1e300 * 1e300)", {}).reason, "too large")
  t.equal(last_metric("ipc"):compute(function() end), nil)
end)

t.test("the built-in metrics divide the right pairs", function()
  local counts = {
    instructions = 600,
    cycles = 400,
    ["task-clock"] = 100,
    time = 50,
    branches = 80,
    ["branch-misses"] = 10,
  }
  local expected = { ipc = 1.5, cpi = 400 / 600, ghz = 4, ["cpus-utilized"] = 2 }
  expected["branch-miss-rate"], expected["branch-hit-rate"] = 0.125, 0.875
  local misses = 1
  for part, cache in pairs {
    l1d = "L1-dcache",
    l1i = "L1-icache",
    llc = "LLC",
    dtlb = "dTLB",
    itlb = "iTLB",
  } do
    counts[cache .. "-loads"], counts[cache .. "-load-misses"], misses = 64, misses, misses + 1
    expected[part .. "-miss-rate"] = counts[cache .. "-load-misses"] / 64
    expected[part .. "-hit-rate"] = 1 - expected[part .. "-miss-rate"]
  end
  for name, value in pairs(expected) do
    t.equal(evaluate(name, counts).value, value, name)
  end
  t.equal(evaluate("IPC", counts).name, "IPC")
  t.equal(evaluate("branch-miss-rate = 50, branch-hit-rate", counts).value, 0.875)
end)

t.test("a built-in rate is undefined when its events are no pair", function()
  local counts = { ["L1-dcache-loads"] = 10, ["L1-dcache-load-misses"] = 11 }
  t.contains(evaluate("l1d-miss-rate", counts).reason, "more misses than accesses")
  t.contains(evaluate("l1d-hit-rate", counts).reason, "more misses than accesses")
  local mixed = {
    cycles = { status = "exact", value = 1, levels = "user" },
    instructions = { status = "exact", value = 3, levels = "user+kernel" },
    ["task-clock"] = { status = "exact", value = 1, levels = "user+kernel" },
  }
  t.equal(
    evaluate("{cycles}:u, ipc", mixed).reason,
    "ipc: instructions counted user+kernel but cycles counted user"
  )
  t.equal(evaluate("x = instructions / cycles", mixed).value, 3)
  t.equal(evaluate("ghz", mixed).levels, "user")
end)

t.test("a formula uses the set's own events and metrics, wherever they stand", function()
  local set = events "x = y / f, {cs,faults/name=f/}:u, y = cs * 2"
  t.equal(#set.events, 2)
  t.equal(rawequal(set.metrics[1].inputs[1], set.groups[1].events[1]), true)
  t.equal(evaluate({ "y = cs * 2", "x = y / f", "faults/name=f/" }, { cs = 6, f = 4 }).value, 3)
  t.equal(evaluate("ipc = 7, x = ipc", {}).value, 7)
  local variable = { is_event = true, name = "probes", source = "variable", encodings = {} }
  t.equal(evaluate({ variable, "x = probes / 2" }, { probes = 8 }).value, 4)
end)

t.test("a bad formula is refused, with the place and the cause", function()
  for text, message in pairs {
    ["x ="] = "expected a number, an event or '(' at the end",
    ["x = (cs"] = "expected an operator or ')' at the end",
    ["x = cs faults"] = "expected an operator at 'faults'",
    ["x = cs >= 1"] = "the only comparisons are '<' and '>'",
    ["x = cs if 1"] = "expected 'else'",
    ["x = min(cs)"] = "a second argument",
    ["x = sqrt(cs)"] = "unknown function 'sqrt'",
    ["x = has_event(1)"] = "expected an event",
    ["x = #smt"] = "unknown constant '#smt'",
    ["x = 0x10"] = "expected a decimal number",
    ["x = 1e999"] = "too large",
    ["x = 'cs"] = "expected a closing quote",
    ["x = 'cs,faults'"] = "not one event",
    ["x = 'sched:*'"] = "matches 2",
    ["x = cyles"] = "unknown event 'cyles' in the formula of 'x'; did you mean 'cycles'?",
    ["a = b"] = "'pcrun list' shows the names",
    ["mine = 1, x = mien"] = "did you mean 'mine'?",
    ["x = faults-minor-faults"] = "a subtraction needs spaces: 'faults - minor-faults'",
    ["x = msr/tsc/time"] = "an event with slashes needs quotes",
    ["x = y, y = 2 * x"] = "the metric 'x' needs itself: x -> y -> x",
    ["time = task-clock / 1e6"] = "names both an event and a metric",
    ["x = 1, x = 2"] = "defined twice",
    ["x = 1, cs/name=x/"] = "names both an event and a metric",
  } do
    refused(text, "metrics_spec.lua:", message)
  end
  for message, spec in pairs {
    ["a name and a formula"] = { "cs / time" },
    ["did you mean 'unit'?"] = { "x", "cs", units = "B" },
    ["'lower' or 'higher'"] = { "x", "cs", better = "less" },
    ["cannot read the formula of 'x': expected an operator at ', 5'"] = { "x", "1, 5" },
  } do
    t.raises(function()
      pc.metric(spec)
    end, message)
  end
end)

t.test("the limits on formulas are stated and kept", function()
  local function nested(depth)
    return "x = " .. ("0 if 0 else 1 + -min(9, -"):rep(depth) .. "1" .. (")"):rep(depth)
  end
  t.equal(evaluate(nested(32), {}).status, "exact")
  refused(nested(33), "the limit of 32 nested parentheses")
  refused("x = " .. ("("):rep(100000), "the limit of 32 nested parentheses")
  t.equal(evaluate("x = " .. ("cs + "):rep(4095) .. "cs", { cs = 1 }).value, 4096)
  refused("x = " .. ("1 + "):rep(4096) .. "1", "the limit of 4096 operands")

  local chain = { "a1 = cs", "b1 = cs" }
  for level = 2, 33 do
    for _, name in ipairs { "a", "b" } do
      chain[#chain + 1] = ("%s%d = a%d + b%d"):format(name, level, level - 1, level - 1)
    end
  end
  t.equal(evaluate({ table.unpack(chain, 1, 64) }, { cs = 1 }).value, 2 ^ 31)
  refused(chain, "nests past the limit of 32 metrics")
end)
