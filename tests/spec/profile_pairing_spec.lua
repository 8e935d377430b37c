-- Profile diffs pair their cases by name.

local make = require("harness.profiles").make
local pc = require "pcrun"
local t = require "harness"

-- Each case is { name, iterations, samples }, and spends them in a function of its own name.
local function profile(...)
  local spec = { cases = {} }
  for index, case in ipairs { ... } do
    spec[index] = { case[1], samples = case[3], case = index }
    spec.cases[index] = { name = case[1], iterations = case[2], params = case.params }
  end
  return make(spec)
end

local function ratios(difference)
  local found = {}
  for _, row in ipairs(difference.functions) do
    found[row.name] = row.change.ratio or "new"
  end
  return found
end

local OLD = profile({ "emit", 10, 100 }, { "parse", 1000, 100 })

t.test("the order of cases does not matter", function()
  local new = profile({ "parse", 500, 100 }, { "emit", 10, 100 })
  t.equal(ratios(pc.diff(OLD, new)), { emit = 1, parse = 2 })
end)

t.test("cases with no partner are listed, and left out of the rows and the totals", function()
  local difference = pc.diff(OLD, profile({ "parse", 500, 100 }, { "sort", 7, 900 }))
  t.equal(ratios(difference), { parse = 2 })
  local saved = pc.read(t.file("diff.json", pc.format.render(difference, "json")))[1]
  t.contains(
    tostring(saved),
    "50.00 ms before, 100.0 ms after",
    "emit was removed",
    "sort was added"
  )
end)

t.test("a case keeps its partner when its parameters change", function()
  local new = profile({ "parse", 1000, 300, params = { n = 2 } }, { "emit", 10, 100 })
  t.equal(ratios(pc.diff(OLD, new)), { emit = 1, parse = 3 })
end)

t.test("with no name in common, cases pair in order", function()
  local function one(name, iterations)
    return make { { "f", samples = 100 }, cases = { { name = name, iterations = iterations } } }
  end
  t.equal(ratios(pc.diff(one("./before", 4), one("./after", 1))), { f = 4 })
end)
