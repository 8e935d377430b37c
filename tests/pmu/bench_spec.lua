-- Comparisons of hardware counts, on whatever PMU there is: the guest's, or the machine's own.
local pc = require "pcrun"
local t = require "harness"

local INSTRUCTIONS = "instructions:u"

local function test(name, body)
  t.test(name, function()
    t.need_events "instructions:u,cycles:u"
    body()
  end)
end

local function spin(n)
  return pc.kernel.spin { n = n }
end

test("calibrated epochs give the instructions of an iteration, and find 0.2%", function()
  local b =
    pc.bench { spin(1000), spin(1002), spin(1000), events = INSTRUCTIONS, duration = "200ms" }
  t.between(b:get(INSTRUCTIONS, 1), 999.7, 1000.3)
  local more, same = b:entry(INSTRUCTIONS, 2).change, b:entry(INSTRUCTIONS, 3).change
  t.between(more.ratio, 1.0019, 1.0021)
  t.equal({ more.verdict, same.verdict }, { "higher", "same" })
  t.raises(function()
    b:fail_if "instructions:u > 0.1%"
  end)
  b:fail_if "instructions:u > 0.3%"
end)

test("events that outnumber the counters are counted in passes, and none is scaled", function()
  local events = (INSTRUCTIONS .. ","):rep(19) .. INSTRUCTIONS
  local b = pc.bench { spin(10000), spin(20000), events = events, rounds = 10, iterations = 10 }
  t.between(b.cases[2].passes, 2, 20)
  t.equal(#b.cases[2].values, 20)
  for _, entry in ipairs(b.cases[2].values) do
    t.equal(entry.status, "exact")
    t.between(entry.value, 19995, 20005)
    t.between(entry.change.ratio, 1.999, 2.001)
  end
end)

test("a formula of hardware counts has an interval and a verdict", function()
  local events = "twice = 2 * 'instructions:u', per_cycle = 'instructions:u' / 'cycles:u'"
  local b = pc.bench { spin(10000), spin(5000), events = events, rounds = 30, iterations = 20 }
  t.between(b:entry("twice", 2).low, 9990, 10010)
  t.equal(b:entry("twice", 2).change.verdict, "lower")
  local ipc = b:entry("per_cycle", 2)
  t.between(ipc.value, ipc.low, ipc.high)
  t.between(ipc.value, 0.1, 10)
end)

test("fresh processes count the same instructions", function()
  local b = pc.bench {
    spin(10000),
    spin(11000),
    events = INSTRUCTIONS,
    processes = 3,
    rounds = 15,
    iterations = 20,
  }
  t.between(b:entry(INSTRUCTIONS, 2).change.ratio, 1.0995, 1.1005)
  t.equal(b:entry(INSTRUCTIONS, 2).change.verdict, "higher")
end)
