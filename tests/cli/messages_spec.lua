-- Messages name the cause in the user's own words, and reports hold what the user was told.

local dkjson = require "dkjson"
local pc = require "pcrun"
local results = require "harness.results"
local t = require "harness"
local tables = require "pcrun.base.tables"

local PROFILE = "tests/release/0.1.0/results/profile.json"

for _, name in ipairs { "flamegraph", "speedscope", "folded", "samples", "pprof", "perf-script" } do
  t.test(("the format %s is refused before a run that gives no profile"):format(name), function()
    local cwd = t.folder()
    for recipe, kind in pairs { stat = "counts", bench = "a comparison" } do
      local run = t.run { recipe, "--format", name, "-o", "out", "./absent", cwd = cwd, status = 2 }
      t.contains(run.err, ("'%s' is for a profile, not %s; use pcrun record"):format(name, kind))
    end
    t.equal(io.open(cwd .. "/out"), nil)
  end)
end

t.test("a result that the format cannot show is still saved, and shown as a table", function()
  local output, saved = t.file("out.html", "old"), t.folder() .. "/saved.json"
  local file = results.saved(results.single())
  local run =
    t.run { "report", file, "--format=flamegraph", "-o", output, "--save", saved, status = 2 }
  t.contains(run.err, "12.35 ms", "is for a profile, not counts")
  t.equal({ t.read(output), #pc.read(saved) }, { "old", 1 })

  local script = "require('pcrun').report(require('harness.results').single(), 'folded')"
  t.contains(t.run({ "-", stdin = script, status = 1 }).err, "'folded' is for a profile")
end)

t.test("pc.format.render warns of a result that the format cannot show", function()
  local script = [[
    local counted = require("harness.results").single()
    counted.cases[1].name = "<script>"
    io.write(require("pcrun").format.render(counted, "flamegraph"))]]
  local run = t.run { "-", stdin = script }
  t.contains(run.err, "the format 'flamegraph' is for a profile, not counts")
  t.contains(run.out, "<pre>", "&lt;script&gt;")
  t.lacks(run.out, "<script>")
end)

t.test("beside a profile, other results stay out of its format", function()
  local mixed = t.run { "report", results.saved(results.single()), PROFILE, "--format=folded" }
  t.equal(mixed.out, t.run({ "report", PROFILE, "--format=folded" }).out)
  t.contains(mixed.err, "12.35 ms")
end)

t.test("diff names what a profile lacks, and metrics that need each other", function()
  local function damaged(change)
    local data = dkjson.decode(t.read(PROFILE))
    change(data)
    local run = t.run { "diff", PROFILE, t.file("p.json", pc.format.json(data)), status = 1 }
    t.lacks(run.err, "traceback")
    return run.err
  end
  for _, field in ipairs { "throttled", "stacks" } do
    local message = damaged(function(data)
      data[field] = nil
    end)
    t.contains(message, ("p.json is damaged: %s is missing"):format(field))
  end
  local message = damaged(function(data)
    local last = #data.columns
    data.columns[last + 1] = { name = "a", formula = "b", operands = { b = last + 2 } }
    data.columns[last + 2] = { name = "b", formula = "a", operands = { a = last + 1 } }
  end)
  t.contains(message, "operands go in a circle, through 'a'")
end)

t.test("a bad value is blamed on the flag that was typed", function()
  for expected, words in pairs {
    ["--filter is for tracepoints"] = { "record", "-e", "cpu-clock", "--filter", "a > 1" },
    ["-m must be a whole number"] = { "record", "-m", "999999" },
    ["--mmap-pages: '4X' is not a size"] = { "record", "--mmap-pages", "4X" },
    ["--call-graph must be a whole number"] = { "record", "--call-graph", "dwarf,999999" },
    ["-c: '1xs' is not a duration"] = { "record", "-c", "1xs" },
    ["--timeout must be more than zero"] = { "record", "--timeout", "0s" },
    ["-I must be at least 1ms"] = { "stat", "-I", "0.5" },
    ["-I cannot be combined with --passes"] = { "stat", "-I", "5", "--passes" },
    ["-D: '5x' is not a duration"] = { "stat", "-D", "5x" },
    ["--threshold must be a percentage"] = { "bench", "--threshold", "x" },
  } do
    t.contains(t.exec(tables.append({ t.pcrun }, words, { "true" })).err, "pcrun: " .. expected)
  end
  t.raises(function()
    pc.sample { pc.kernel.spin, on = {} }
  end, "'on' needs an event")
end)

t.test("an output named like data or a page is pointed to --save or --format", function()
  t.need_events "cpu-clock"
  local cwd = t.folder()
  local function warning(...)
    return t.run({ cwd = cwd, ... }).err
  end
  t.contains(
    warning("record", "-o", "x.data", "true"),
    "x.data will hold the report as text; --save"
  )
  t.contains(t.read(cwd .. "/x.data"), "sample")
  t.contains(warning("stat", "-o", "x.html", "true"), "--format html")
  t.equal(warning("record", "-o", "x.json", "--format=json", "true"), "")
  t.equal(warning("record", "-o", "x.data", "--quiet", "true"), "")
  t.equal(warning("stat", "-j", "-o", "x.json", "true"), "")
end)

t.test("a failed gate is in the report and in the saved result", function()
  local saved = t.folder() .. "/saved.json"
  local gates = { "--fail-if", "time > 1ns", "--fail-if", "time > 1h", "--save", saved }
  local run =
    t.run(tables.append({ "bench", "-r20", "true", "--format=markdown", status = 3 }, gates))
  t.contains(run.out, "- gate 'time &gt; 1ns' failed for true")
  t.lacks(run.out, "1h")
  local loaded = pc.read(saved)[1]
  local failure = run.err:match "pcrun: (gate [^\n]*)"
  t.equal(loaded.gates, {
    { gate = "time > 1ns", passed = false, failures = { failure } },
    { gate = "time > 1h", passed = true, failures = {} },
  })
  t.contains(pc.format.render(loaded, "html"), "<li>gate &#39;time &gt; 1ns&#39; failed for true")
  t.equal({ pcall(loaded.fail_if, loaded, "time > 1ns"), #loaded.gates }, { false, 2 })
end)

t.test("CSV has a column for each --meta, after the others", function()
  local first, second = results.single(), results.single()
  first.meta, second.meta = { commit = "=a,b" }, { n = 2 }
  local file = results.saved(first, second)
  local csv = t.run({ "report", file, "--format=csv", "--meta", "who=me" }).out
  t.contains(csv, ",result,meta.commit,meta.n,meta.who\n", [[,1,"'=a,b",,me]], ",2,,2,me\n")
end)

t.test("a user's own recipes, scripts and formats are listed, and none is run", function()
  local folder = t.folder()
  assert(require("pcrun.core").make_folder(folder .. "/format"))
  local start = "local pc = require 'pcrun' io.stderr:write 'ran' "
  for name, rest in pairs {
    nightly = "return pc.recipe { summary = 'Last night', run = print }",
    plain = "local function work() end return pc.count { work }",
    broken = "return (",
    brief = "local function brief() end return brief",
    narrow = "return pc.format.table { columns = { 'name' } }",
    ["format/nightly"] = "return require 'brief'",
  } do
    t.file(("%s/%s.lua"):format(folder, name), start .. rest)
  end
  local env = { PCRUN_PATH = folder, XDG_CONFIG_HOME = t.folder(), COLUMNS = "200" }
  local listed, help = t.run { "show", env = env }, t.run { "--help", env = env }
  t.equal(listed.err .. help.err, "")
  t.equal(
    listed.out:match "your.*",
    "your recipes: nightly\nyour formats: brief narrow nightly\nyour scripts: broken plain\n"
  )
  t.contains(help.out, "Your recipes\n  nightly  Last night\n", "Your formats\n  brief ")
  t.contains(t.run({ "show", "nightly", env = env }).out, "Last night")
  t.contains(t.run({ "show", "format/nightly", env = env }).out, "require 'brief'")
end)

t.test("a timeline shows rates, so that a short interval is no collapse", function()
  local parts, start = {}, 0
  for index, ms in ipairs { 10, 40, 15, 1 } do
    local time = ms * 1000000
    local values = {
      results.entry("faults", ms > 1 and 3 * ms or 0),
      results.entry("ipc", 2, nil, { metric = true }),
      results.entry("time", time, "ns"),
    }
    parts[index], start = { start = start, time = time, values = values }, start + time
  end
  local result = results.new { cases = { { parts = parts } } }
  local function drawn(options)
    local found = {}
    for _, chart in ipairs(pc.format.charts(result, options)) do
      found[chart.title] = tables.column(chart.series[1].points, "y")
    end
    return found
  end
  t.equal(drawn(), {
    ["faults per second"] = { 3000, 3000, 45 / 0.016 },
    ["ipc in each interval"] = { 2, 2, 2, 2 },
  })
  t.equal(
    drawn { value = "faults", per = false },
    { ["faults in each interval"] = { 30, 120, 45, 0 } }
  )
end)

t.test("a script that starts with an escape is named, with the likely causes", function()
  local run = t.run { t.file("pasted.lua", "\27[32mprint(1)"), status = 1 }
  t.contains(run.err, "pasted.lua is not Lua source", "colour code")
end)

t.test("an argument too many is ignored with one warning, which has the spelling", function()
  for call, spelling in pairs {
    ["pc.sample(w, { sweep = { n = { 1, 2 } } })"] = "pc.sample { workload, option = value }",
    ["pc.count(w, 'time')"] = "pc.count { workload, option = value }",
    ["pc.bench({ w, rounds = 1, iterations = 1 }, nil, w)"] = "pc.bench { workload, other,",
    ["pc.group('task-clock', { inherit = true })"] = "pc.group { event, other,",
    ["pc.counter('task-clock', { inherit = true })"] = "pc.counter { event,",
    ["pc.sampler({ on = 'cpu-clock' }, { stacks = true })"] = "pc.sampler { on = event,",
    ["pc.available('time', 'cycles')"] = "pc.available { event, other }",
    ["pc.metric({ 'one', '1' }, { unit = '%' })"] = "pc.metric { name, formula,",
    ["pc.workload(print, { name = 'mine' })"] = "pc.workload { run = f,",
    ["pc.command('sleep', 1)"] = "pc.command { program, word,",
    ["pc.shell('true', { cwd = '/' })"] = "pc.shell { line,",
    ["pc.write('', 'more')"] = "pc.write(text .. more)",
    ["w({}, { name = 'mine' })"] = "workload { name = value,",
    ["pc.recipe { summary = '', params = {}, run = type }({}, {})"] = "recipe { name = value,",
  } do
    local script = "local pc = require 'pcrun'\nlocal w = pc.kernel.spin { n = 100 }\n"
      .. "local function twice() for _ = 1, 2 do %s end end\nreturn twice"
    local path = t.file("surplus.lua", script:format(call))
    local main = t.file("main.lua", ("dofile(%q)()"):format(path))
    local err = t.run({ main }).err
    t.contains(err, path .. ":3: ", "ignores the rest; write " .. spelling)
    t.equal(select(2, err:gsub("ignores", "")), 1, call)
    t.equal(t.run({ "--quiet", main }).err, "", call)
  end
end)

t.test("a nil or gsub's count is no argument too many, and newer functions refuse one", function()
  local script = "local pc = require 'pcrun'; pc.shell(('a'):gsub('a', 'b')); pc.command('a', nil)"
  t.equal(t.run({ "-", stdin = script }).err, "")
  t.raises(function()
    pc.tables({}, { root = "/" })
  end, "pc.tables takes one argument; write pc.tables { option = value }")
end)
