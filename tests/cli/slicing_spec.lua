-- Views and filters on the command lines of record, report and diff, and record on files.

local pc = require "pcrun"
local profiles = require "harness.profiles"
local sampled = require "harness.sampled"
local t = require "harness"

local function squeezed(text)
  return (text:gsub("[^%g\n]+", " "))
end

local function record(count, ...)
  local saved, line = t.folder() .. "/profile.json", { "record", "-e", "page-faults:u", "-g", ... }
  table.move({ "--save", saved, sampled.phases(), count }, 1, 4, #line + 1, line)
  return saved, t.run(line)
end

t.test("record shows the part that was asked for, and saves the whole", function()
  local saved, run = record("100", "--thread", "worker-1", "--by", "thread,function")
  t.contains(squeezed(run.err), "worker-1", "helper (phases.c) 200", "only thread worker-1")
  t.lacks(run.err, "early")
  t.equal(pc.read(saved)[1]:by("inlined", { symbol = "store" })[1].samples, 300)

  local folded = t.run({ "report", saved, "--thread", "phases", "--format", "folded" }).out
  t.contains(folded, "early;fill;store 300\n")
  t.lacks(folded, "helper")
  t.contains(
    t.run({ "report", saved, "--on", "cycles", "--format", "folded", status = 1 }).err,
    "no samples of the event 'cycles'"
  )
  t.contains(t.run({ "report", saved, "--by", "program", "--format", "table" }).out, "program")
  t.contains(t.run({ "report", saved, "--to", "1ns" }).out, "0 samples")
  t.contains(t.run({ "report", saved, "--program", "phase", status = 1 }).err, "did you mean")
  t.contains(t.run({ "report", saved, "--format", "samples" }).out, "early;fill;store")
end)

t.test("a format that takes no notice of an option says so", function()
  local saved, run = record("100", "--by", "line", "--top", "3")
  t.lacks(run.err, "no effect")
  for _, format in ipairs { "folded", "speedscope", "csv" } do
    local err = t.run({ "report", saved, "--symbol", "early", "--format", format }).err
    t.equal(err, "pcrun: --symbol has no effect on this report\n")
  end
  t.equal(t.run({ "report", saved, "--symbol", "early", "--format", "flamegraph" }).err, "")
  t.equal(t.run({ "report", saved, "--symbol", "early", "--by", "line" }).err, "")
  t.equal(t.run({ "report", saved, "--on", "page-faults:u", "--format", "flamegraph" }).err, "")
end)

t.test("a filter that matches nothing does not cost the recording", function()
  local _, run = record("100", "--thread", "nobody")
  t.contains(squeezed(run.err), "early", "no samples of the thread 'nobody'")
end)

t.test("diff takes any view, across builds in other folders", function()
  local old, new = record "100", (record "300")
  for by, expected in pairs {
    inlined = "+600 +200% ",
    ["thread,function"] = "+400 +200% ",
    line = "library.h:703",
    program = "phases",
    instruction = "early+0x",
  } do
    t.contains(squeezed(t.run({ "diff", old, new, "--by", by }).out), expected)
  end
  local difference = pc.diff(old, new, { symbol = "helper", thread = "worker-1" })
  local saved = pc.read(t.file("diff.json", pc.format.json(difference)))[1]
  local first, second = table.unpack(saved.functions)
  t.equal({ #saved.functions, first.change.weight, second.change.weight }, { 2, 400, 200 })
  t.contains(tostring(saved), "helper (phases_other.c)")
end)

t.test("diff compares a function's callees and callers with all that they called", function()
  local function make(deep)
    return profiles.make {
      { "main", "serve", "parse", "scan", samples = deep },
      { "main", "serve", "serve", samples = 500 },
      { "main", "idle", samples = 700 },
    }
  end
  for by, name in pairs { callee = "parse", caller = "main" } do
    local difference = pc.diff(make(1000), make(3000), { by = by, symbol = "serve" })
    local row = difference.functions[1]
    t.equal({ row.name, row.change.weight, row.change.verdict }, { name, 2000000000, "higher" })
    t.equal({ difference.baseline.samples, difference.triggers[1].samples }, { 1500, 3500 })
  end
end)

t.test("diff shows a symbol that only one profile has as new or gone", function()
  local old = profiles.make { { "hash", samples = 900 }, { "emit", samples = 100 } }
  local new = profiles.make { { "emit", samples = 100 } }
  t.contains(squeezed(tostring(pc.diff(old, new, { symbol = "hash" }))), "-900.0 ms gone")
  t.contains(squeezed(tostring(pc.diff(new, old, { symbol = "hash" }))), "+900.0 ms new")
  t.raises(function()
    pc.diff(old, new, { symbol = "emt" })
  end, "did you mean 'emit'")
end)

t.test("diff scales no stretch of time by iterations, and keeps partners in one row", function()
  local saved = record "100"
  local old, new = pc.read(saved)[1], pc.read(saved)[1]
  new.cases[1].iterations, new.cases[1].name = 2, "renamed"
  for _, options in ipairs { { to = "1h" }, { by = "time" } } do
    t.equal(pc.diff(old, new, options).functions[1].change.weight, 0)
  end
  local rows = pc.diff(old, new, { by = "case" }).functions
  t.equal({ #rows, rows[1].name, rows[1].change.ratio }, { 1, "renamed", 0.5 })
end)

t.test("diff does not call lost samples a change", function()
  local whole = profiles.make { { "parse", samples = 9000 }, { "emit", samples = 1000 } }
  local lossy =
    profiles.make { { "parse", samples = 4000 }, { "emit", samples = 500 }, lost = 5500 }
  for _, difference in ipairs { pc.diff(whole, lossy), pc.diff(lossy, whole) } do
    local rows = difference.functions
    t.equal({ rows[1].change.verdict, rows[2].change.verdict }, { "unclear", "unclear" })
    t.contains(squeezed(tostring(difference)), "55.0%", "samples are missing", " after\n")
  end
  local slower = profiles.make { { "parse", samples = 19000 }, { "emit", samples = 1000 } }
  t.equal(pc.diff(lossy, slower).functions[1].change.verdict, "higher")
end)

t.test("the table of callers counts every row that it leaves out", function()
  local stacks = {}
  for index = 1, 30 do
    stacks[index] = { "caller" .. index, "allocate", "lock", samples = index }
  end
  local saved = t.file("callers.json", pc.format.json(profiles.make(stacks)))
  local text = squeezed(t.run({ "report", saved, "--by", "caller", "--symbol", "allocate" }).out)
  t.contains(text, "0.0% 6.5% caller30 ", "caller11 ", "10 more with only a total")
end)

t.test("record takes files of workloads, with options after them", function()
  t.need_program "cc"
  t.need_events "page-faults:u"
  local source = "tests/fixtures/sample/known.c"
  local run =
    t.run { "record", source, "--filter", "faults", "--duration", "20ms", "-e", "page-faults:u" }
  t.contains(run.err, "faults: ", "big", "known.so")
  t.contains(t.run({ "record", source, "--filter", "none", status = 2 }).err, "matches no workload")
  t.contains(t.run({ "record", "--filter", "x", "true", status = 2 }).err, "is for files")
  t.contains(t.run({ "record", "-e", "page-faults:u", "ls", source, "-d" }).out, source)
end)
