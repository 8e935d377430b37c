-- Choosing among many cases takes little work, and sees what a script has changed.

local results = require "harness.results"
local t = require "harness"

local function case(n)
  local params = { n = n, bytes = n * 1024 }
  return { name = "walk", params = params, values = { results.entry("time", n) } }
end

local function sweep(size)
  local cases = {}
  for n = 1, size do
    cases[n] = case(n)
  end
  return results.new { cases = cases }
end

-- In hundreds of Lua's instructions.
local function work_to_get_all(size)
  local result, work = sweep(size), 0
  debug.sethook(function()
    work = work + 1
  end, "", 100)
  for n = 1, size do
    t.equal(result:get("time", { n = n }), n)
    t.equal(result:get("time", { "walk", bytes = n .. "K" }), n)
  end
  debug.sethook()
  return work
end

t.test("getting each of ten times as many cases takes ten times the work", function()
  t.between(work_to_get_all(1000) / work_to_get_all(100), 9, 11)
end)

local function asked_once()
  local result = sweep(100)
  t.equal(result:get("time", { n = 7 }), 7)
  return result
end

t.test("changed parameters are seen", function()
  local result = asked_once()
  result.cases[7].params.n, result.cases[8].params = 700, { n = 7 }
  t.equal({ result:get("time", { n = 7 }), result:get("time", { n = 700 }) }, { 8, 7 })
  t.raises(function()
    result:get("time", { n = 8 })
  end, "no case has n = 8")
end)

t.test("cases that are sorted, removed, replaced or added are seen", function()
  local result = asked_once()
  table.sort(result.cases, function(a, b)
    return a.params.n > b.params.n
  end)
  t.equal(result:get("time", { n = 7 }), 7)
  table.remove(result.cases, 1)
  t.equal(result:get("time", { n = 1 }), 1)
  result.cases[93] = sweep(7).cases[7]
  t.equal(rawequal(result:case { n = 7 }, result.cases[93]), true)
  table.insert(result.cases, case(7))
  t.raises(function()
    result:case { n = 7 }
  end, "any of 2 cases")
end)

t.test("among many cases, a mistake still has its suggestion", function()
  t.raises(function()
    asked_once():case { byte = 1024 }
  end, "did you mean 'bytes'?")
  t.raises(function()
    asked_once():case { n = 0 / 0 }
  end, "no case has n =")
end)
