local binaries = require "harness.binaries"
local browser = require "harness.browser"
local make = require("harness.profiles").make
local pc = require "pcrun"
local planted = require "harness.planted"
local render = require("pcrun.report.out").render
local t = require "harness"

local HOSTILE = [[</script><img src=x onerror=alert(1)><!-- "&amp;]]

local function hostile()
  return make {
    { "main", "parse", samples = 1, weight = 400000 },
    { "main", "parse", "malloc", samples = 90, weight = 100000, object = "/lib/libc.so.6" },
    { "main", "emit", weight = 299900 },
    { "main", "emit", "tiny", weight = 100 },
    { "main", HOSTILE, weight = 200000, object = HOSTILE },
    { "main", "emit", weight = 7, on = "page-faults" },
    cases = { { name = "</title>" .. HOSTILE } },
    notes = { HOSTILE },
  }
end

t.test("the page holds no markup from names, and refers to nothing outside it", function()
  local text = pc.format.render(hostile(), "flamegraph")
  t.lacks(text, "<img")
  t.lacks(text, "<!--")
  t.lacks(text, "://")
end)

-- Eight objects, and a function that calls itself.
local function recursive()
  local spec = {
    { "main", "walk", samples = 10 },
    { "main", "walk", "walk", samples = 20 },
    { "main", "walk", "walk", "visit", samples = 25 },
    { "main", "other", "walk", samples = 17 },
  }
  for index = 1, 7 do
    table.insert(spec, { "main", "f" .. index, samples = index, object = "/lib/lib" .. index })
  end
  return make(spec)
end

local function difference()
  local function run(parse, emit, steady, last)
    return make {
      { "main", "parse", samples = parse },
      { "main", "emit", samples = emit },
      { "main", "steady", samples = steady },
      last,
    }
  end
  return pc.diff(run(600, 100, 300, { "main", "hash", samples = 80 }), run(150, 300, 310))
end

local function waiting()
  return make {
    { "main", "emit", samples = 40, on = "wall-clock", state = "ready" },
    { "main", "emit", samples = 10, on = "wall-clock", state = "running" },
    { "main", "parse", samples = 35, on = "wall-clock", state = "running" },
    { "main", "nap", samples = 15, on = "wall-clock", state = "sleeping" },
  }
end

local function touching()
  t.need_events "page-faults"
  t.need_program "objdump"
  local program = binaries.build("touch", "tests/fixtures/annotate/touch.c")
  return pc.sample { pc.command { "sh", "-c", '"$0"; :', program }, on = "page-faults", period = 1 }
end

-- `parse` gains 9 faults, all of them inside the C library, which `lex` calls in both builds.
local function explained()
  t.need_exact_faults()
  local old =
    planted.edited("    TOUCH(0, 40);", "    fill(pages[0], 1, 40 * 4096);\n    pages[0][0]++;")
  local new = old:gsub("    hash%(%);", "%0\n    fill(pages[100], 1, 9 * 4096);")
  local cases = { planted.workload("old", old), planted.workload("new", new) }
  return pc.bench {
    cases[1],
    cases[2],
    events = "page-faults:u",
    explain = true,
    rounds = 6,
    iterations = 2,
  }
end

-- One thread that works, and then sleeps.
local function napping()
  t.need_events "wall-clock"
  return pc.sample { pc.command { "sleep", "0.2" }, on = "wall-clock" }
end

local function templated()
  local iterator = "__gnu_cxx::__normal_iterator<int*, std::vector<int, std::allocator<int> > >"
  local name = ("@ std::__unguarded_partition<@>(@, @) [clone .isra.0]"):gsub("@", iterator)
  local less = ("bool __gnu_cxx::__ops::_Iter_less_iter::operator()<@>(@) const"):gsub(
    "@",
    iterator
  )
  return make { { "main", name, samples = 99999 }, { "main", less, samples = 1 } }
end

-- One launch of the browser serves every test.
local seen, sampled
local function driven()
  if not seen then
    sampled = touching()
    local part = sampled:slice { symbol = "touch" }
    local results = { hostile(), recursive(), difference(), sampled, waiting(), part }
    table.move({ explained(), napping(), templated() }, 1, 3, #results + 1, results)
    local page = render(pc.format.named "flamegraph", results, {})
    local driver = t.read "tests/fixtures/symbols/drive-flamegraph.js"
    local path = t.file("graph.html", page .. "<script>" .. driver .. "</script>")
    seen = browser.decode(browser.document(path, 1200):match "<title>(%%7B.-)</title>")
  end
  return seen
end

t.test("in a browser it is drawn to scale, zooms and searches", function()
  table.sort(driven().graph.names)
  t.equal(seen.graph, {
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
  })
  t.equal(seen.injected, 0)
end)

t.test("search finds objects and files, and folders only with a slash", function()
  t.equal(driven().places, { "10.0% matched: 1", "0.0% matched: 0", "100.0% matched: 3" })
  local weight = 0
  for _, row in ipairs(sampled:by "line") do
    weight = weight + (tostring(row.file):find "touch%.c$" and row.weight or 0)
  end
  local shown = tonumber(seen.times.file:match "^(.*)%% matched")
  t.equal(math.abs(shown - 100 * weight / sampled.triggers[1].weight) < 0.06, true, seen.times.file)
end)

t.test("keys walk the tree, reach a match too narrow to draw, and go back one step", function()
  t.equal(driven().keys, {
    stops = 1,
    walk = { "main", "parse", "emit", "parse", "malloc", "parse" },
    back = { 100, 100, 20, 0 },
    found = "tiny",
  })
end)

t.test("the table counts a recursion once, and no two objects share a colour", function()
  t.equal(driven().table, {
    answer = "Of 100 ms cpu-clock: 47.0% in walk, 25.0% in visit, 7.0% in f7.",
    rows = { "47.0% 72.0% walk app", "25.0% 25.0% visit app" },
    legend = {
      "Self time by object:",
      "app 72.0%",
      "lib7 7.0%",
      "lib6 6.0%",
      "lib5 5.0%",
      "lib4 4.0%",
      "lib3 3.0%",
      "2 more 3.0%",
    },
    colours = 7,
    marked = 3,
    inverted = { "main 10.0%", "other 17.0%", "walk 20.0%" },
  })
end)

t.test("a difference colours only the clear changes, and lists what has gone", function()
  t.equal(driven().changes, {
    answer = "Largest clear change: parse, -450 ms (-75.0%).",
    rows = {
      "-450 ms -75.0% 600 ms 150 ms parse app",
      "+200 ms +200% 100 ms 300 ms emit app",
      "-80 ms gone 80 ms 0 ns hash app",
      "+10 ms unclear 300 ms 310 ms steady app",
    },
    hues = { "red", "blue", "grey" },
  })
end)

t.test("an explained comparison colours a cause and its own calls of a library", function()
  local causes = driven().causes
  t.contains(causes.answer, "parse")
  t.equal(causes.rows[1]:match "^.- parse", "+9 +22.5% 40 49 parse")
  t.equal(#causes.rows, 1)
  t.equal(causes.hues, { parse = "red", lex = "grey", under_parse = "red", under_lex = "grey" })
  t.contains(causes.detail, "+9 (+22.5%) in parse, with the libraries that it calls")
  t.equal(causes.inverted, { parse = "red", lex = "grey", both = "grey" })
  t.equal(causes.reached, "parse")
end)

t.test("C++ names lose their types, and then their scopes; only all is 100%", function()
  t.contains(driven().templates.answer, ": 99.9% in std::__unguarded_partition<..>(..) [clone")
  t.contains(
    seen.templates.answer,
    "in __gnu_cxx::__ops::_Iter_less_iter::operator()<..>(..) const"
  )
  t.contains(seen.templates.rows[2], "<0.1% …operator()<..>(..) const app")
end)

t.test("a box's detail stands under it, and inside the page", function()
  t.equal(driven().placed, { is_under = true, is_inside = true, is_gone = true })
end)

t.test("a lane is grey while its thread waits", function()
  t.equal({ driven().lanes.waiting, seen.lanes.working }, { "grey", "red" })
end)

t.test("a page opens on the symbol that was asked for, however cold", function()
  local saved = require("harness.results").saved(touching())
  local page = t.run({ "annotate", saved, "poke", "--format", "flamegraph" }).out
  local source = browser.document(t.file("page.html", page), 1200):match 'id="source".-</div>'
  t.contains(source, ">poke, inlined in touch</h2>", ">poke, inlined in other</h2>")
  t.lacks(source, "own store")
end)

t.test("a dragged range has the samples that the same filter has", function()
  local times = driven().times
  local function ns(milliseconds)
    return ("%.0fns"):format(tonumber(milliseconds) * 1e6)
  end
  t.equal(times.part, sampled:slice({ from = ns(times.from), to = ns(times.to) }).count)
  t.equal({ times.whole, times.after }, { sampled.count, sampled.count })
  -- On a busy machine the start may be so late that every sample is in one slice.
  t.equal(times.part < times.whole, times.slices > 1)
end)

t.test("a click on a lane leaves the samples of its thread", function()
  local lanes, wanted = driven().times.lanes, {}
  for _, row in ipairs(sampled:by "thread") do
    wanted[("%s %d"):format(row.name, row.tid)] = row.samples
  end
  t.equal(lanes, wanted)
  t.equal(#sampled:by "thread" > 1, true)
end)

t.test("a click on a function shows its source and instructions", function()
  t.contains(driven().times.source, "75.0%", "*pages = 2; /* own store */", "loop at")
end)

t.test("a wall-clock page leads with the states, and tells waiting from running", function()
  t.equal(driven().states, {
    answer = "Of 100 ms wall-clock: 45.0% running, 40.0% ready, 15.0% sleeping. "
      .. "Largest: 40.0% ready in emit, 35.0% running in parse, 15.0% sleeping in nap.",
    rows = { "50.0% 10.0% 50.0% emit app", "35.0% 35.0% 35.0% parse app" },
    waits = { "emit [ready] 40.0%", "nap [sleeping] 15.0%" },
    detail = "50.0% total, 50.0% self · 50 ms · 50 samples · emit in /bin/app",
  })
end)

t.test("a filtered page does not call its part the whole run", function()
  t.contains(driven().times.source, "of the whole run")
  t.contains(seen.facts.part, "of the filtered part of the run")
  t.lacks(seen.facts.part, "whole run")
end)

t.test("inlined functions are marked, and the page says how they count", function()
  t.contains(driven().facts.rows, "poke inlined")
  t.lacks(seen.facts.rows, "touch inlined")
  t.contains(seen.facts.inlined, "as with --by inlined")
end)

t.test("a difference names both runs", function()
  t.contains(driven().facts.changes, "Before: app", "After: app")
end)

t.test("the advice on a missing source names the command that takes it", function()
  local frame = { file = "/nowhere/a.c", line = 1 }
  local annotated = { notes = {}, instructions = { { frames = { frame } } } }
  require("pcrun.report.annotation.sources").fill(annotated, {}, "")
  t.contains(annotated.notes[1], "cannot read /nowhere/a.c", "pcrun annotate --source")
end)

t.test("a wait is divided among slices as the view by time divides it", function()
  t.need_events "wall-clock"
  local profile = pc.sample { pc.command { "sleep", "0.05" }, on = "wall-clock" }
  local _, _, times = pc.format.packed_calls(profile, nil, { times = true })
  local moments, got, wanted, samples = times.moments:unpack(), {}, {}, 0
  for at = 1, #moments, 5 do
    local slice, weight = moments[at + 2], moments[at + 3]
    got[slice] = weight > 0 and (got[slice] or 0) + weight or got[slice]
    samples = samples + moments[at + 4]
  end
  for _, row in ipairs(profile:by("time", { interval = times.interval .. "ns" })) do
    wanted[row.start // times.interval] = row.weight > 0 and row.weight or nil
  end
  t.equal(got, wanted)
  t.equal(samples, profile.triggers[1].samples)
end)

t.test("a profile without times says why it has no lanes", function()
  local _, _, times = pc.format.packed_calls(hostile(), nil, { times = true })
  t.equal(times, { problem = "this profile has sums but no samples, and so no times" })
end)

t.test("a difference by function has no inlined boxes, as its rows have none", function()
  local profile = touching()
  t.contains(
    pc.format.render(pc.diff(profile, profile, { by = "inlined" }), "flamegraph"),
    '"poke"'
  )
  t.lacks(pc.format.render(pc.diff(profile, profile), "flamegraph"), '"poke"')
end)

t.test("pc.format.page gives the files that pages carry, and names them after a slip", function()
  t.equal(pc.format.page "flamegraph.js", t.read "lua/pcrun/report/page/flamegraph.js")
  t.raises(function()
    pc.format.page "flamegraph.cs"
  end, "did you mean 'flamegraph.css'?")
end)
