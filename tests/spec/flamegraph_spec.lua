local json = require "dkjson"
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
  t.need_program "chromium"
  local driver = t.read "tests/fixtures/symbols/drive-flamegraph.js"
  local path, home = t.file("graph.html", page() .. "<script>" .. driver .. "</script>"), t.folder()
  -- The sandbox needs user namespaces, which root and many containers lack; the page is our own.
  local run = t.exec {
    env = { HOME = home, XDG_CONFIG_HOME = home, XDG_CACHE_HOME = home },
    "chromium",
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--user-data-dir=" .. home,
    "--window-size=1200,700",
    "--dump-dom",
    "file://" .. path,
  }
  local title = assert(run.out:match "<title>(%%7B.-)</title>", run.err)
  local seen = json.decode((title:gsub("%%(%x%x)", function(code)
    return string.char(tonumber(code, 16))
  end)))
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
