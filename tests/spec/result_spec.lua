local pc = require "pcrun"
local results = require "harness.results"
local t = require "harness"

t.test("a value that was not measured is nil, and its entry says why", function()
  local result = results.single()
  t.equal(result:get "page-faults", 1200)
  t.equal(result:get "cycles", nil)
  t.equal(result:entry("cycles").status, "unsupported")
  t.equal(result.cases[1]:get "Page-Faults", 1200)
end)

t.test("a misspelt value raises at the caller's line, with a suggestion", function()
  t.raises(function()
    return results.single():get "page-fualts"
  end, "result_spec.lua:15:", "unknown value 'page-fualts'; did you mean 'page-faults'?")
  t.raises(function()
    results.single().get "time"
  end, "with a colon")
end)

t.test("a case is chosen by index, or by name and parameters", function()
  local sweep = results.sweep()
  t.equal(sweep:get("time", 2), 128)
  t.equal(sweep:get("time", { name = "scan", bytes = 16384 }), 512)
  t.equal(sweep:get("time", { "walk", bytes = "16K" }), 256)
  t.equal(sweep:case({ name = "walk", bytes = 16384.0 }).items, 256)
  t.equal(results.single():get("time", "sort"), 12345678)
end)

t.test("a choice that fits several cases or none raises", function()
  local sweep = results.sweep()
  for message, selector in pairs {
    ["any of 7 cases (walk, bytes=4 KiB;"] = "walk",
    ["any of 2 cases"] = { bytes = 4096 },
    ["unknown case 'wlak'; did you mean 'walk'?"] = "wlak",
    ["unknown parameter 'byte'; did you mean 'bytes'?"] = { name = "walk", byte = 4096 },
    ["no case has bytes = 5"] = { name = "walk", bytes = 5 },
    ["there is no case 15, only 1 to 14"] = 15,
    ["not by true"] = true,
  } do
    t.raises(function()
      sweep:get("time", selector)
    end, message)
  end
  t.raises(function()
    sweep:get "time"
  end, "any of 14 cases")
end)

t.test("a failed case has no values, and gives its error as the reason", function()
  local result = results.new { cases = { { name = "bad", error = "killed by SIGSEGV" } } }
  t.equal(result:get "time", nil)
  t.equal(result:entry("time").reason, "killed by SIGSEGV")
end)

t.test("parts have the methods of a case, live and loaded", function()
  local part = { cpu = 3, values = { results.entry("time", 7, "ns") } }
  local live = results.new { cases = { { parts = { part } } } }
  t.equal(live.cases[1].parts[1]:get "time", 7)
  t.equal(pc.read(results.saved(live))[1].cases[1].parts[1]:get "time", 7)
end)

t.test("printing a result or a lone case shows its table", function()
  t.contains(tostring(results.single()), "sort, n=1,000", "12.35 ms")
  t.contains(tostring(results.single().cases[1]), "12.35 ms")
end)
