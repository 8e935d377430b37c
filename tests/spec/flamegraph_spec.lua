local browser = require "harness.browser"
local make = require("harness.profiles").make
local pc = require "pcrun"
local t = require "harness"

local HOSTILE = [[</script><img src=x onerror=alert(1)><!-- "&amp;]]

local function page()
  local profile = make {
    { "main", "parse", samples = 1, weight = 400000 },
    { "main", "parse", "malloc", samples = 90, weight = 100000, object = "/lib/libc.so.6" },
    { "main", "emit", weight = 299900 },
    { "main", "emit", "tiny", weight = 100 },
    { "main", HOSTILE, weight = 200000, object = HOSTILE },
    { "main", "emit", weight = 7, on = "page-faults" },
    cases = { { name = "</title>" .. HOSTILE } },
    notes = { HOSTILE },
  }
  return pc.format.render(profile, "flamegraph")
end

t.test("the page holds no markup from names, and refers to nothing outside it", function()
  local text = page()
  t.lacks(text, "<img")
  t.lacks(text, "<!--")
  t.lacks(text, "://")
end)

t.test("in a browser it is drawn to scale, zooms and searches", function()
  local driver = t.read "tests/fixtures/symbols/drive-flamegraph.js"
  local path = t.file("graph.html", page() .. "<script>" .. driver .. "</script>")
  local seen = browser.decode(browser.document(path, 1200):match "<title>(%%7B.-)</title>")
  table.sort(seen.names)
  t.equal(seen, {
    names = { HOSTILE, "all", "emit", "main", "malloc", "parse" },
    whole = { 100, 50, 10, 30 },
    zoomed = { 100, 100, 20, 0 },
    detail = "10.0% total, 10.0% self · 100 µs · 90 samples · malloc in /lib/libc.so.6",
    reset = { 100, 50, 10, 30 },
    searches = {
      "10.0% matched: 1",
      "50.0% matched: 2",
      "<0.1% matched: 0",
      "20.0% matched: 1",
      ": 0",
    },
    second = { 100, 0, 0, 100 },
    injected = 0,
  })
end)

t.test("pc.format.page gives the files that pages carry, and names them after a slip", function()
  t.equal(pc.format.page "flamegraph.js", t.read "lua/pcrun/report/page/flamegraph.js")
  t.raises(function()
    pc.format.page "flamegraph.cs"
  end, "did you mean 'flamegraph.css'?")
end)
