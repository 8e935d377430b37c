-- What a page says, and how its charts and labels tell things apart.

local apart = require "pcrun.base.apart"
local pc = require "pcrun"
local release = require "harness.release"
local results = require "harness.results"
local t = require "harness"
local text = require "pcrun.base.text"

local format, entry = pc.format, results.entry

local function page_of(...)
  local path = t.folder() .. "/page.html"
  pc.report({ ... }, { format = "html", output = path })
  return t.read(path)
end

-- Without the charts, whose words would stand in for those of a table.
local function words_of(page)
  page = page:gsub("<style>.-</style>", ""):gsub("<figure>.-</figure>", "")
  page = page:gsub("<iframe.-</iframe>", ""):gsub("<.->", " ")
  return (page:gsub("&.-;", { ["&lt;"] = "<", ["&gt;"] = ">", ["&#39;"] = "'" }):gsub(" +", " "))
end

local function saved(name)
  return pc.read(release.result(name))[1]
end

local function count(whole, pattern)
  return select(2, whole:gsub(pattern, ""))
end

t.test("a page has every word that the terminal has", function()
  for name, layout in pairs {
    bench = "table",
    ["bench-failed"] = "table",
    ["bench-processes"] = "table",
    diff = "table",
    ["diff-profiles"] = "table",
    ["stat-repeated"] = "stat",
  } do
    local words = words_of(page_of(saved(name)))
    local terminal = format.render(saved(name), function(result, out)
      out.width, out.unicode = 1000, true
      format.named(layout)(result, out)
    end)
    for word in terminal:gmatch "%S+" do
      assert(words:find(word, 1, true), ("the page of %s lacks '%s'"):format(name, word))
    end
  end
end)

t.test("a comparison's page leads with its verdict, baseline and confidence", function()
  local words = words_of(page_of(results.compared()))
  local top = words:match "^(.-)per iteration"
  t.contains(top, "time is higher than in gzip", ", +12.0% (+10.0% to +14.0%).", "95% confidence")
  t.contains(top, "Baseline: " .. results.compared().cases[1].name .. ".", "under 0.1% counts")
  t.contains(words, "37 rounds")
  local unclear = results.compared()
  unclear.cases[2].values[1].change.verdict = "unclear"
  t.equal(format.headline(unclear).findings, { { "No change is clear: 1 unclear, 0 the same." } })
end)

t.test("a difference of profiles names both runs", function()
  local old, new = saved "profile", saved "profile"
  old.meta, old.date, new.date = { tag = "<v1>" }, "2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"
  local page = page_of(pc.diff(old, new))
  t.contains(page:match "Before: (.-) After", "tag=&lt;v1&gt;, at 2020-01-01")
  t.contains(page:match "After: [^\n]*", "at 2021-01-01")
  t.contains(tostring(pc.diff(old, new)), "Before: ", "2020-01-01")
end)

t.test("a difference of saved profiles names their files, and a shared command once", function()
  local old, new = results.saved(saved "profile"), results.saved(saved "profile")
  local difference = pc.read(results.saved(pc.diff(old, new)))[1]
  local date = difference.date
  local terms = ("Before: %s, at %s. After: %s, at %s."):format(old, date, new, date)
  t.equal(format.headline(difference).terms, terms)
end)

t.test("a large change is the same factor in the verdict, the table and the chart", function()
  local result = results.compared()
  local change = result.cases[2].values[1].change
  change.ratio, change.low, change.high = 6.66, 2.5, 7
  local page = page_of(result)
  t.contains(page:match "^(.-)<section>", ", 6.66× (2.50× to 7.00×).")
  t.contains(page, ">6.66×<", "6.66× higher")
  t.lacks(page, "566%")
end)

t.test("a profile's page has the terminal's tables, its notes once, and follows --by", function()
  local profile = require("harness.profiles").make {
    { "main", "emit", samples = 60, on = "wall-clock", state = "ready" },
    { "main", "<parse>", samples = 40, on = "wall-clock", state = "running" },
    notes = { "mind the gap" },
  }
  local page = page_of(profile)
  t.contains(words_of(page), "state function origin", "ready emit", "while running:", "<parse>")
  t.lacks(page:gsub("<iframe.-</iframe>", ""), "<parse>")
  t.equal(count(words_of(page), "mind the gap"), 1)
  local run = t.run { "report", release.result "profile", "--format", "html", "--by", "object" }
  t.lacks(run.err, "no effect")
  t.lacks(words_of(run.out), " function ")
  t.contains(words_of(page_of(saved "profile")), " function ")
end)

t.test("intervals make one table, and a second count another", function()
  local list = {}
  for index, start in ipairs { 0, 1e8, 2e8, 0 } do
    local values =
      { entry("task-clock", 5e7, "ns"), entry("faults", index), results.missing "cycles" }
    local case = { name = "xz", start = math.tointeger(start), time = 100000000, values = values }
    case.scope = "all CPUs"
    list[index] = results.new { cases = { case } }
  end
  local page = page_of(table.unpack(list))
  t.equal({ count(page, "<table>"), count(page, "<dl>"), count(page, "hardware PMU") }, { 2, 2, 2 })
  t.contains(page, "<h2>1. all CPUs during xz</h2>")
  t.contains(words_of(page), "0.300 s 50.00 ms 0.500 CPUs utilized 3 60.000 /sec unsupported")
end)

t.test("what a format writes directly is kept among its blocks", function()
  local blocks = {}
  format.render(results.single(), function(_, out)
    out.blocks = blocks
    format.paragraph(out:write "\n", "title", { style = "bold" })
    out:write("a", 1):write "\n"
  end)
  t.equal(blocks, { { text = "title", style = "bold" }, { written = "a1\n" } })
end)

t.test("long names that differ anywhere get labels that show where", function()
  local long = ("é-word "):rep(12)
  for at = 0, 12 do
    local function with(word)
      return ("é-word "):rep(at) .. word .. (" é-word"):rep(12 - at)
    end
    local short = apart.shorten({ with "-O2", with "-O3", with "-O2", "x" }, 24)
    t.contains(short[1], "-O2")
    t.contains(short[2], "-O3")
    t.equal({ short[3], short[4] }, { short[1], "x" })
    t.between(text.width(short[1]), 1, 24)
  end
  local names = {}
  for index, middle in ipairs { "aaa", "aba", "bab" } do
    names[index] = long .. middle:gsub(".", "%0" .. long)
  end
  for width = 5, 40 do
    local a, b, c = table.unpack(apart.shorten(names, width))
    assert(a ~= b and b ~= c and a ~= c and utf8.len(a .. b .. c), a)
    t.between(math.max(text.width(a), text.width(b), text.width(c)), 1, width)
  end
  for _, name in ipairs { "plot", "svg" } do
    local drawn = format.render(results.compared(), name)
    assert(drawn:find "%-1[ .\226]" and drawn:find "%-2[ .\226]", drawn)
  end
end)

t.test("a command's parameters are filled in, with all the values that a label covers", function()
  local cases = {}
  for index, level in ipairs { 1, 6, 9 } do
    local params, values = { level = level }, { entry("time", level, "ns") }
    cases[index] = { name = "gzip -{level} ${level} {x}", params = params, values = values }
  end
  local result = results.new { cases = cases }
  t.equal(format.title(result), "gzip -{1,6,9} ${level} {x}")
  t.equal(format.charts(result)[1].series[1].name, "gzip -{1,6,9} ${level} {x}")
  table.remove(result.cases)
  t.equal(format.charts(result)[1].series[2].name, "gzip -6 ${level} {x}")
  local two = { name = "x {a}{b}", params = { a = 1, b = 11 } }
  t.equal(format.label(two, nil, { two }), "x 111, a=1, b=11")
end)

t.test("notes, gates, errors, histories and exports fill a command's parameters in too", function()
  local path, sweep = t.folder() .. "/saved.json", "--sweep=n=0,3"
  for _, words in ipairs {
    { "bench", "sh -c 'exit {n}'", sweep, "--rounds=2", status = 1 },
    { "bench", "sh -c 'exit {n}'", sweep, "--rounds=2", "--isolate" },
    { "bench", "sh -c 'exit {n}'", sweep, "--rounds=2", "-i", "--save", path, "--append" },
    { "bench", "sh -c 'exit {n}'", sweep, "--rounds=9", "-i", "--fail-if=time > 1ns", status = 3 },
    { "history", path, "--filter", "exit 3" },
  } do
    local run = t.run(words)
    t.contains(run.out .. run.err, "exit 3")
    t.lacks(run.out .. run.err, "{n}")
  end
  local cases =
    { { name = "gzip -{n}", params = { n = 1 } }, { name = "gzip -{n}", params = { n = 6 } } }
  local profile = require("harness.profiles").make {
    { "a", samples = 1, case = 1 },
    { "a", samples = 1, case = 2 },
    cases = cases,
  }
  t.lacks(t.run({ "report", results.saved(profile), "--by=case" }).out, "{n}")
  for _, name in ipairs { "flamegraph", "speedscope" } do
    t.contains(format.render(profile, name), '"gzip -1"', '"gzip -6"')
  end
end)

t.test("with the option page, a script's own layout is its page", function()
  local path = t.folder() .. "/page.html"
  local script = [[local pc = require "pcrun"
    local result = pc.count { function() end, events = "time" }
    pc.report(result, { page = "<Mine>", format = function(_, out)
      pc.format.columns(out, { { "the <answer>", "42" } })
    end })]]
  t.run { "-", "--format=html", "-o", path, stdin = script }
  t.contains(t.read(path), "<h1>&lt;Mine&gt;</h1>", "the &lt;answer&gt;</td>")
  t.equal(t.run({ "-", stdin = script }).out, "the <answer>  42\n")
end)

t.test("a page says that its tables are of one symbol", function()
  local profile = require("harness.profiles").make { { "main", "f", samples = 1 } }
  local run = t.run { "report", results.saved(profile), "--format=html", "--symbol=f" }
  t.contains(words_of(run.out), "only the samples in f.")
end)

t.test("a shortened name ends on a whole word", function()
  local short = apart.shorten({
    "gzip --keep --force --no-name -1 some/file.txt --stdout",
    "gzip --keep --force --no-name -6 some/file.txt --stdout",
  }, 30)
  t.equal(short[2]:gsub("…", ".."), "gzip --keep --force ..-6..")
end)

t.test("a heading has no shell escapes", function()
  local case = { name = pc.command({ "sh", "-c", "echo 'a b'", "c d" }).name, values = {} }
  t.equal(format.title(results.new { cases = { case } }), [[sh -c "echo 'a b'" 'c d']])
end)

local function lines_at(...)
  local chart = { kind = "line", whole = true, series = {} }
  for index, y in ipairs { ... } do
    local points = { { x = 1, y = y }, { x = 2, y = index == 1 and 0 or 1 } }
    chart.series[index] = { name = "s" .. index, points = points }
  end
  return chart
end

t.test("an axis of whole counts has no ticks between them", function()
  local function ticks(chart)
    local found = {}
    for label in format.svg(chart, 560):gmatch "\n?<text x[^>]*>([%d.]+)</text>" do
      table.insert(found, label)
    end
    return table.concat(found, " ")
  end
  t.equal(ticks(lines_at(2)), "0 1 2 1 2")
  t.equal(ticks(lines_at(2.5)), "0 0.5 1 1.5 2 2.5 1 2")
end)

t.test("the nearest point answers the pointer, and points on each other answer together", function()
  -- Here a unit is a pixel: the second series lies 6 below the first, and the third on it.
  local heights = {}
  for outline, tip in format.svg(lines_at(280, 274, 274), 560):gmatch '"hit" d="(.-)"(.-)</g>' do
    local top, bottom = math.huge, 0
    for y in outline:gmatch " ([%d.]+)" do
      top, bottom = math.min(top, tonumber(y)), math.max(bottom, tonumber(y))
    end
    table.insert(heights, { top, bottom, (tip:gsub("<.->", ""):gsub("^/>", "")) })
  end
  t.equal(heights, { { 39, 51, "s1, 1: 280" }, { 51, 63, "s2, 1: 274s3, 1: 274" } })
end)

local function timed(time, reach, more)
  local bounds = reach and { low = time - reach, high = time + reach }
  local case = { name = "gz", rounds = 9, values = { entry("time", time, "ns", bounds) } }
  local result = results.new { kind = "bench", cases = { case } }
  for key, value in pairs(more or {}) do
    result[key] = value
  end
  return result
end

local function gated_page(old, new, status)
  local files = { results.saved(old), (results.saved(new)) }
  local gate = "--fail-if=time > 5%"
  return t.run({ "diff", files[1], files[2], gate, "--format=html", status = status }).out, files
end

t.test("a diff names both runs, by file, date and commit", function()
  local old =
    timed(1000, 1, { date = "2020-01-01", commit = { hash = "<abcdef123", dirty = true } })
  local new = timed(1000, 1, { date = "2021-01-01" })
  local page, files = gated_page(old, new)
  t.contains(page, files[1] .. ", at 2020-01-01, commit &lt;abcdef (dirty). New: " .. files[2])
  t.contains(page, 'green">The gate time &gt; 5% passed.<')
  local loaded = pc.read(results.saved(pc.diff(old, new)))[1]
  t.contains(format.headline(loaded).terms, "baseline: 2020-01-01, commit", "New: 2021-01-01.")
end)

t.test("a gate that passes on an unclear change says so, and is not green", function()
  local page = gated_page(timed(1000, 400), timed(1300, 400))
  t.contains(page, '"finding ">The gate time &gt; 5% passed because no such change was shown')
end)

t.test("a gate that could not be judged says why, and no confidence is claimed", function()
  local page = gated_page(timed(1000), timed(2000), 3)
  t.contains(page, "5% failed: no interval, so it cannot be judged; it needs more rounds")
  t.contains(page, "No change can be judged")
  t.equal(count(page, "confidence"), 0)
  t.contains(gated_page(timed(1000, 1), timed(2000, 1), 3), "5% failed.<", "99% confidence")
end)

t.test("the rates of intervals say which seconds they are by", function()
  local list = {}
  for index, start in ipairs { 0, 100000000 } do
    local values = { entry("task-clock", 5e7, "ns"), entry("faults", index) }
    list[index] = results.new { cases = { { start = start, time = 100000000, values = values } } }
  end
  local page = page_of(table.unpack(list))
  t.contains(page, "charts are per second of elapsed", "/sec is per second of task-clock")
end)

t.test("a heading shortens long commands, and the page keeps them whole", function()
  local result = results.compared()
  for _, case in ipairs(result.cases) do
    case.name = case.name .. (' "<more>"'):rep(9)
  end
  for cases = 2, 1, -1 do
    result.cases[cases + 1] = nil
    local page, name = page_of(result), format.escape.html(result.cases[1].name)
    local whole, shown = page:match '<h1 title="([^"<]*)">([^<]*)</h1>'
    t.contains(whole, name)
    t.between(text.width((shown:gsub("&.-;", "x"))), 20, 98)
    t.contains(shown, cases == 2 and "-2" or "-1")
    t.contains(page:match "<section>.*", name)
  end
end)

t.test("plain remarks are not set as warnings", function()
  local result = results.compared()
  result.notes = { "warning:  <mind>\tthis" }
  local page = page_of(result)
  t.contains(page, '<p class="dim">37 rounds</p>', "<li>warning:")
  t.equal(count(page, "<li>"), 1)
end)

t.test("a history's page names the line of its levels", function()
  local list = {}
  for day = 1, 9 do
    list[day] = timed(1000 + day % 3, 5, { date = ("2020-01-0%dT00:00:00Z"):format(day) })
  end
  local path = results.saved(table.unpack(list))
  t.contains(t.run({ "history", path, "--format=html" }).out, ">level between steps</text>")
end)
