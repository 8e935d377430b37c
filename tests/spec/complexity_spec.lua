-- Fitting a curve to the cost of any workload over a sweep.

local complexity = require "pcrun.statistics.complexity"
local pc = require "pcrun"
local t = require "harness"

t.test("each curve is told from the others", function()
  for curve, costs in pairs {
    ["1"] = { 3, 3, 3 },
    ["log N"] = { 3, 6, 9 },
    ["N"] = { 6, 12, 24 },
    ["N log N"] = { 6, 24, 72 },
    ["N^2"] = { 12, 48, 192 },
    ["N^3"] = { 24, 192, 1536 },
  } do
    local points = {}
    for index, cost in ipairs(costs) do
      points[index] = { n = 1 << index, cost = cost }
    end
    t.equal(complexity.fit(points, "auto"), { curve = curve, coefficient = 3, rms = 0 })
  end
end)

t.test("the RMS is a share of the mean cost", function()
  local fit = complexity.fit({ { n = 1, cost = 3 }, { n = 2, cost = 5 } }, "1")
  t.equal(fit, { curve = "1", coefficient = 4, rms = 0.25 })
end)

t.test("a curve that the noise does not rule out is named", function()
  for margin, rival in pairs { [0.5] = false, [30] = "N log N" } do
    local points =
      { { n = 2, cost = 4 }, { n = 4, cost = 16 }, { n = 8, cost = 64, margin = margin } }
    t.equal(complexity.fit(points, "auto").rival or false, rival)
  end
end)

t.test("each workload is fitted over the swept key", function()
  local function costing(name, cost)
    return pc.workload {
      name = name,
      setup = function(params)
        return cost(params.n)
      end,
      items = function(state)
        return state
      end,
      run = function() end,
    }
  end
  local spec = { events = "items", rounds = 5, iterations = 1, complexity = "n" }
  spec[1] = costing("pairs", function(n)
    return 2 * n * n
  end)
  spec[2] = costing("scan", function(n)
    return 7 * n
  end)
  spec.sweep = { n = { 2, 4, 16 } }
  local result = pc.bench(spec)
  local first, second = table.unpack(result.complexity)
  t.equal({ first.name, first.curve, first.coefficient }, { "pairs", "N^2", 2 })
  t.equal({ second.name, second.curve, second.coefficient }, { "scan", "N", 7 })
  t.contains(tostring(result), "scan: items is O(N)")

  spec.sweep = { n = { 2, 4 } }
  t.equal(pc.bench(spec).complexity[1].reason, "that takes values at 3 sizes")
  spec.complexity = "m"
  t.raises(function()
    pc.bench(spec)
  end, "'m' is not swept")
end)
