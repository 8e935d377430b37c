-- `pcrun memory` and `pcrun branches`: real runs for their shape, and made-up machines, whose
-- answers are known, for what they conclude.
local pc = require "pcrun"
local t = require "harness"

local KIB, MIB = 1 << 10, 1 << 20

-- Runs a recipe on a machine where one item takes `nanoseconds(case)`.
local function on_model(name, params, nanoseconds)
  local real = pc.bench
  local _ <close> = setmetatable({}, {
    __close = function()
      pc.bench = real
    end,
  })
  function pc.bench(spec)
    local result = pc.count { spec[1], sweep = spec.sweep, events = "time" }
    for _, case in ipairs(result.cases) do
      local cost, switches = nanoseconds(case)
      case.values[1].value, case.disturbed = cost * case.items, { switched = switches }
    end
    result.machine.caches = {
      { level = 1, kind = "data", bytes = 32 * KIB },
      { level = 1, kind = "instruction", bytes = 64 * KIB },
      { level = 2, kind = "unified", bytes = 256 * KIB },
      { level = 3, kind = "unified", bytes = 2 * MIB },
    }
    return result
  end
  return require(name)(params)
end

local function levels_of(latency)
  local result = on_model("memory", { max = "12M", pages = "normal" }, function(case)
    return case.name == "load" and 0.01 * latency(case.params.bytes) or latency(case.params.bytes)
  end)
  local levels = {}
  for index, level in ipairs(result.levels) do
    levels[index] = { level.name, level.latency, level.fits, level.claimed }
  end
  return levels, result
end

t.test("memory finds each step, through a spike, and sets it beside the claim", function()
  local levels, result = levels_of(function(bytes)
    return bytes == 8 * KIB and 9
      or bytes <= 32 * KIB and 1
      or bytes <= 192 * KIB and 4
      or bytes <= 2 * MIB and 16
      or 80
  end)
  t.equal(levels, {
    { "L1", 1, 32 * KIB, 32 * KIB },
    { "L2", 4, 192 * KIB, 256 * KIB },
    { "L3", 16, 2 * MIB, 2 * MIB },
    { "memory", 80 },
  })
  t.between(result.levels[2].bandwidth.load, 24.99e9, 25.01e9)
  t.contains(
    table.concat(result.notes, "\n"),
    "L2: 4.000 ns a load; holds 192 KiB to 256 KiB; claims 256 KiB"
  )
end)

t.test("memory's own bandwidth comes from sets that no cache helps", function()
  local result = on_model("memory", { max = "12M", pages = "normal" }, function(case)
    local bytes = case.params.bytes
    if case.name == "load" then
      return bytes <= 4 * MIB and 0.01 or 0.05
    end
    return bytes <= 32 * KIB and 1 or bytes <= 256 * KIB and 4 or 80
  end)
  t.between(result.levels[#result.levels].bandwidth.load, 19.99e9, 20.01e9)
end)

t.test("memory says when a claimed cache shows no step, or a small one", function()
  local _, result = levels_of(function(bytes)
    return bytes <= 8 * KIB and 1 or bytes <= 256 * KIB and 4 or 80
  end)
  local notes = table.concat(result.notes, "\n")
  t.contains(
    notes,
    "L1 holds under half the 32 KiB",
    "L3 claims 2 MiB, but the latency shows no step"
  )
end)

t.test("memory's latencies and bandwidths are not said to be per iteration", function()
  local result = require "memory" { max = "8K", duration = "5ms" }
  t.equal(pc.format.tables(result)[1].title, nil)
  local plain = pc.bench { pc.kernel.spin { n = 100 }, events = "time", duration = "5ms" }
  t.equal(pc.format.tables(plain)[1].title, "per iteration")
end)

t.test("memory says when the machine was busy, and only then", function()
  for switches, is_busy in pairs { [20] = true, [1] = false } do
    local result = on_model("memory", { max = "64K" }, function()
      return 2, switches
    end)
    t.equal(table.concat(result.notes):find "busy: 18 of 18 points" ~= nil, is_busy)
  end
end)

t.test("memory draws both curves and a table", function()
  local run = t.run { "memory", "--max", "64K", "--duration", "5ms", "--op", "load,triad" }
  t.contains(run.out, "latency", "bandwidth", "64 KiB", "holds", "triad")
  run = t.run { "memory", "--max", "8K", "--duration", "5ms", "--format", "table" }
  t.lacks(run.out, "per iteration")
end)

t.test("memory refuses a range that is upside down, or larger than memory", function()
  t.contains(t.run({ "memory", "--min", "1M", "--max", "4K", status = 2 }).err, "more than --max")
  t.contains(t.run({ "memory", "--max", "64T", status = 1 }).err, "of memory")
end)

t.test("branches finds the cost of a miss and the longest pattern", function()
  local results = on_model("branches", { max = "4K" }, function(case)
    local taken, pattern = case.params.taken, case.params.pattern
    return 1 + 6 * (pattern and (pattern > 512 and 0.5 or 0) or math.min(taken, 1 - taken))
  end)
  t.equal({ results[1].misprediction.time, results[2].learns }, { 6, 512 })
  local saved = require("harness.results").saved(table.unpack(results))
  t.contains(t.run({ "report", saved, "--format", "html" }).out, "<h1>branches</h1>")
  t.contains(results[2].notes[#results[2].notes], "512 outcomes, but not one of 1,024")
end)

t.test("branches claims nothing where random branches cost no more", function()
  local results = on_model("branches", { max = "16" }, function()
    return 2
  end)
  t.equal({ results[1].misprediction, results[2].learns }, {})
  t.contains(results[1].notes[#results[1].notes], "no misprediction was seen")
end)

t.test("branches draws both curves", function()
  local run = t.run { "branches", "--max", "64", "--duration", "20ms" }
  t.contains(run.out, "probability of being taken", "pattern length", "mispredict")
end)
