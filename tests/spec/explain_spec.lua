-- `explain`, on changes with known answers.

local binaries = require "harness.binaries"
local lines = require "pcrun.verb.bench.explain.lines"
local pc = require "pcrun"
local planted = require "harness.planted"
local t = require "harness"

local function compare(old, new, options)
  t.need_exact_faults()
  local spec = { old, new, explain = true, events = "page-faults:u", rounds = 6, iterations = 2 }
  for name, value in pairs(options or {}) do
    spec[name] = value
  end
  return pc.bench(spec)
end

local function explain(text, options)
  return compare(planted.workload("old", planted.SOURCE), planted.workload("new", text), options)
end

-- The clear changes, to the nearest fault.
local function changes(result, view)
  local found = {}
  for _, row in ipairs(result:causes(view, "new")) do
    if row.change.verdict == "higher" or row.change.verdict == "lower" then
      found[row.line or row.name] = math.floor(row.change.value + 0.5)
    end
  end
  return found
end

local function report(result, format)
  return (pc.format.render(result, format):gsub("%s+", " "))
end

t.test("more work is found on its line, though every line has moved", function()
  local live = explain(planted.SLOWER)
  for _, result in ipairs { live, pc.read(t.file("why.json", pc.format.json(live)))[1] } do
    t.equal(changes(result, "function"), { parse = 12 })
    t.equal(changes(result, "inlined"), { parse = 12 })
    t.equal(changes(result, "line"), { [planted.LINE] = 12 })
    t.equal(changes(result, "caller"), { pcrun_run_work = 12 })
    local rows = result:causes "function"
    t.equal({ rows[1].before, rows[1].after, rows.unexplained }, { 60, 72, 0 })
    t.equal({ rows[2].name, rows[2].change.verdict }, { "lex", "same" })
    t.equal(#result:causes "object", 1)
    local opening = "new has 12.0% more page-faults:u. 12.0 points are in parse, at w.c:23."
    t.equal(report(result):sub(1, #opening), opening)
    t.contains(report(result), "+12.0 + 23 TOUCH(100, 12); 24 TOUCH(90, 10);")
    t.contains(report(result, "markdown"), "**new has 12.0%", "```diff", "+ +12.0 23 TOUCH(100")
    t.contains(report(result, "html"), "<strong>new has 12.0%")
    local page = report(result, "html"):gsub("&quot;", '"')
    local graph = require("dkjson").decode(page:match 'type="application/json">(.-)</script>')[1]
    local first = graph.changes[1]
    -- What is inlined in parse has a box and a row of its own.
    t.equal({ first.before, first.after, first.verdict }, { 40, 52, "higher" })
    t.equal(graph.callees[first.callees[1]].name, "parse")
  end
end)

t.test("a narrow report gives up before and after, and keeps its names whole", function()
  local result = explain(planted.SLOWER)
  local function shown(width)
    return report(result, function(_, out)
      out.width = width
      pc.format.named "comparison"(result, out)
    end)
  end
  t.contains(shown(80), "points before after function line +12.0 40 52 parse w.c:23")
  t.contains(shown(36), "points function line +12.0 parse w.c:23")
end)

t.test("samples that were lost may have been anywhere, so they widen every interval", function()
  local result = explain(planted.SLOWER)
  local profile = result:case("new").profile
  profile.lost = profile.count // 7
  local change = result:causes("function")[1].change
  t.equal(change.verdict, "unclear")
  t.between(change.high - change.value, 13.9, 14.1)
end)

t.test(
  "a line is found where the old source is gone, and in fresh or isolated processes",
  function()
    t.need_program "cc"
    local old, new = pc.compile { source = planted.SOURCE }, pc.compile { source = planted.SLOWER }
    for _, options in ipairs { {}, { processes = 3 }, { isolate = true } } do
      local result = compare(old.work { name = "old" }, new.work { name = "new" }, options)
      t.equal(changes(result, "line"), { [planted.LINE] = 12 })
    end
  end
)

t.test("identical builds blame nothing", function()
  local result = explain(planted.edited("/* first */", "/* the first */"))
  t.equal({ changes(result, "function"), changes(result, "line") }, { {}, {} })
  t.contains(report(result), "new is the same as old in page-faults:u. page-faults:u per")
end)

t.test("a clone is its function, and one that is no longer inlined keeps its cost", function()
  local clone = 'CALLED static void lex(void) __asm__("lex.constprop.0.isra.0");\nstatic void lex'
  local text = planted.edited("CALLED static void lex", clone, "static INLINED", "CALLED static")
  local result = explain(text)
  t.equal({ changes(result, "function"), changes(result, "line") }, { {}, {} })
  t.equal(result:causes("function")[1].change.verdict, "same")
end)

t.test("cost that moves to a renamed or split function is no cause", function()
  local result = explain(
    planted.edited(
      "CALLED static void lex(void)",
      "CALLED static void scan(void)",
      "    lex();",
      "    scan();",
      "TOUCH(60, 30); /* first */",
      "TOUCH(60, 30); TOUCH(100, 5);"
    )
  )
  t.equal(changes(result, "function"), { lex = -40, scan = 40, parse = 5 })
  t.contains(report(result), "5.0 points are in parse, at w.c:19.")
  t.equal(#result:case("new").explanation.causes, 1)
end)

t.test("where a renamed function and its caller both grow, all are named and coloured", function()
  local old = planted.edited(
    "    hash();",
    "    hash();\n    lex();",
    "    lex();\n    parse();",
    "    parse();"
  )
  local new = old
    :gsub("lex%(", "scan(")
    :gsub("TOUCH%(0, 40%)", "%0; TOUCH(100, 10)")
    :gsub("TOUCH%(90, 10%)", "%0; TOUCH(110, 7)")
  local result = compare(planted.workload("old", old), planted.workload("new", new))
  t.contains(report(result), "17.0 points are in scan", "together with lex and parse, since")
  local data = pc.format.render(result, "flamegraph"):match 'application/json">(.-)</script>'
  local graph, names = require("dkjson").decode(data)[1], {}
  for index, number in ipairs(graph.changes[1].callees) do
    names[index] = graph.callees[number].name
  end
  t.equal({ graph.changes[1].net, names }, { "net of lex, parse", { "scan", "parse" } })
  t.contains(graph.report, "6 rounds", "unexplained")
end)

t.test("a page's first graph is of the case that changed most", function()
  local larger = planted.edited("TOUCH(90, 10)", "TOUCH(90, 60)")
  local result = compare(
    planted.workload("old", planted.SOURCE),
    planted.workload("mid", planted.SLOWER),
    { [3] = planted.workload("top", larger) }
  )
  local data = pc.format.render(result, "flamegraph"):match 'application/json">(.-)</script>'
  local graphs = require("dkjson").decode(data)
  t.equal({ #graphs, graphs[1].title, graphs[2].title }, { 2, "top", "mid" })
end)

t.test("growth in a library is laid at the user's call", function()
  local result =
    explain(planted.edited("    hash();", "    hash();\n    fill(pages[100], 1, 9 * 4096);"))
  local row = result:causes("function")[1]
  t.equal({ row.object:match "libc", row.origin.symbol, row.origin.line }, { "libc", "parse", 21 })
  t.equal(changes(result, "origin"), { [21] = 9 })
  t.contains(report(result), "9.0 points are in ", ", called from parse at w.c:21.")
end)

t.test("commands are explained, together or in turn", function()
  local function command(name, text)
    local source = t.file("main.c", text)
    local path = binaries.build(name, source, "-DMAIN", "-Isrc/include", "-static")
    return pc.command { path, name = name }
  end
  local old, new = command("old", planted.SOURCE), command("new", planted.SLOWER)
  local result = compare(old, new, { iterations = 1, warmup = 0 })
  local row = result:causes("line")[1]
  t.equal({ row.line, row.change.verdict }, { planted.LINE, "higher" })
  t.between(row.change.value, 11, 13)
  t.need_events "task-clock:u"
  result = pc.bench { old, new, explain = true, together = true, rounds = 5 }
  t.equal(
    { result:case("new").sampled.value, result:case("new").profile.cases[1].iterations >= 5 },
    { "task-clock", true }
  )
end)

local function code_between(old, new, holder)
  t.need_program "objdump"
  local result = compare(planted.workload("old", old), planted.workload("new", new))
  local divided =
    require("pcrun.verb.bench.explain.division").new(result, table.unpack(result.cases))
  return require("pcrun.verb.bench.explain.instructions").compare(divided, holder), result
end

t.test("the same instructions at another address are told from other instructions", function()
  local function code_of(text)
    return code_between(planted.SOURCE, text, "parse")
  end
  local moved, result =
    code_of(planted.edited("static char", '__asm__(".text; .skip 48");\nstatic char'))
  t.equal({ moved.is_same, moved.is_all_same, moved.has_moved }, { true, true, true })
  local changed = code_of(planted.edited("TOUCH(0, 40)", "TOUCH(0, 39)"))
  t.equal({ changed.is_same, changed.is_all_same }, { true })
  t.equal(code_of(planted.edited("static INLINED", "CALLED static")).not_inlined, "hash")
  local inside = explain(planted.edited("TOUCH(40, 20)", "TOUCH(40, 20); TOUCH(100, 9)"))
  t.contains(report(inside), "are in hash", "The code of parse, which inlines hash, has changed")

  local new = result:case "new"
  new.explanation.code, new.values[1].change = moved, { ratio = 1.1, verdict = "higher" }
  t.contains(report(result), "No one function clearly explains it;", "this is placement")
  new.explanation.code =
    code_between(planted.SOURCE, planted.edited("static INLINED", "CALLED static"))
  t.contains(report(result), "explains it, but parse now calls hash, which it had inlined.")
end)

t.test("more work from a caller that no stack shows is not taken for placement", function()
  local callers = {
    "CALLED static void by(void) { some(COUNT); }",
    "CALLED void by(void) { exported(COUNT); }",
    'CALLED static void by(void) { deep(COUNT); __asm__ volatile(""); }',
  }
  for _, caller in ipairs(callers) do
    local function text(count, gap)
      local added = [[
__asm__(".text; .skip %d");
#define COUNT %d
__attribute__((noipa)) static void some(int n) { TOUCH(100, n); }
__attribute__((noipa)) void exported(int n) { TOUCH(100, n); }
__attribute__((noipa)) static void deep(int n) { volatile char room[9000]; some(n); room[0] = 0; }
%s
static void all]]
      added = added:format(gap, count, caller)
      return planted.edited("static void all", added, "    lex();", "    by(); lex();")
    end
    t.equal(code_between(text(10, 16), text(10, 80), "lex").is_all_same, true, caller)
    t.equal(code_between(text(10, 16), text(50, 80), "lex").is_all_same, nil, caller)
  end
end)

t.test("code is compared through a clone's new name, and only where that says something", function()
  local clone = 'CALLED static void lex(void) __asm__("lex.isra.0");\nstatic void lex'
  local text = planted.edited("CALLED static void lex", clone, "TOUCH(0, 40)", "TOUCH(0, 39)")
  local found = code_between(planted.SOURCE, text, "lex.isra.0")
  t.equal({ found.symbol, found.is_same }, { "lex", false })
  t.equal(code_between(planted.SOURCE, text).symbol, "lex", "parse is hotter, but the same")
end)

t.test("a function is not compared with its namesake in another file", function()
  t.need_program "objdump"
  local function build(name, count)
    local text = "__attribute__((noipa)) static void lex(char *p) {\n"
      .. "for (int i = 0; i < %d; i++) ((volatile char *)p)[i * 4096] = 1; }\n"
      .. 'void other(char *p) { lex(p); __asm__ volatile(""); }'
    local main = planted.edited(
      "    lex();",
      "void other(char *); other(pages[100]); lex(); other(pages[100]); lex();"
    )
    return pc.compile({ t.file("w.c", main), t.file("u.c", text:format(count)) })
      .work { name = name }
  end
  local result = compare(build("old", 10), build("new", 30))
  t.contains(report(result), "points are in lex, at u.c:2.")
  t.equal(result:case("new").explanation.code, nil)
end)

t.test("the kind of change is that of the cause which the opening names", function()
  t.need_program "objdump"
  local result = explain(
    planted.edited(
      "TOUCH(0, 40)",
      "TOUCH(0, 10)",
      "TOUCH(90, 10)",
      "TOUCH(90, 30)",
      "    lex();",
      "    TOUCH(200, 15); lex();"
    )
  )
  t.contains(report(result), "20.0 points are in parse", "The code of parse has changed")
end)

t.test("a lost inlining is pointed out though the whole has not clearly changed", function()
  t.need_program "objdump"
  local old = planted.edited("    lex();", "    lex(); TOUCH(200, 2);")
  local new =
    planted.edited("static INLINED", "CALLED static", "(90, 10)", "(90, 15)", "(0, 40)", "(0, 37)")
  local result = compare(planted.workload("old", old), planted.workload("new", new))
  t.contains(report(result), "Even so, 4.9 points more are in parse", "parse now calls hash, which")
end)

t.test("a wait is not blamed on the code around it", function()
  t.need_events "task-clock"
  t.need_program "cc"
  local library = pc.compile { source = "#include <unistd.h>\nvoid nap(int n) { usleep(n); }" }
  local short, long = library:bind("nap", 1), library:bind("nap", 20000)
  local result = pc.bench { short, long, explain = true, rounds = 8, iterations = 1 }
  t.contains(report(result), "points are time off the CPU")
  t.between(result:causes("function").unexplained, 10e6, 1e9)
end)

t.test("a wait that is within the noise is not the cause", function()
  local result = explain(planted.SLOWER)
  local new = result:case "new"
  new.explanation.causes, new.explanation.waiting = {}, 5
  new.values[1].change = { ratio = 1.12, low = 1.08, high = 1.3, verdict = "higher" }
  t.contains(report(result), "5.0 points are time off the CPU")
  new.values[1].change.low = 1.06
  t.contains(report(result), "No one function clearly explains it;")
end)

t.test(
  "stripped builds are told how to get names, and no offset is taken for a function",
  function()
    local old = planted.workload("old", planted.SOURCE .. "\n", "-O2 -s")
    local result = compare(old, planted.workload("new", planted.SLOWER .. "\n", "-O2 -s"))
    t.contains(report(result), "12.0 points are in [code without names].", "do not strip")
    t.equal(result:case("new").explanation.code, nil)
  end
)

t.test("what cannot be explained is refused before the run", function()
  local never = function()
    error "it ran"
  end
  t.raises(function()
    pc.bench { never, explain = true }
  end, "no difference to explain")
  t.raises(function()
    pc.bench { never, never, explain = true, events = "max-rss" }
  end, "cannot explain a change: max-rss")
  t.raises(function()
    pc.bench({ os.clock, os.clock, rounds = 1, iterations = 1, warmup = 0 }):causes "line"
  end, "explain = true")
end)

t.test("lines follow a diff's hunks", function()
  local map = lines.by_diff { { 2, 0, 3, 2 }, { 5, 2, 6, 0 }, { 10, 3, 10, 1 } }
  local found = {}
  for _, line in ipairs { 2, 3, 5, 7, 10, 12, 13 } do
    table.insert(found, { map(line) })
  end
  t.equal(found, { { 2 }, { 5 }, { 6, true }, { 7 }, { 10, false }, { 10, false }, { 11 } })
end)

t.test("without one, they follow their costs, and stay put if that fits as well", function()
  t.equal(lines.by_cost({ [10] = 100 }, { [10] = 150, [11] = 100 })(10), 11)
  t.equal(lines.by_cost({ [10] = 100, [11] = 100 }, { [10] = 150, [11] = 100 })(10), 10)
  local map = lines.by_cost({ [5] = 10, [6] = 80, [9] = 30 }, { [25] = 11, [26] = 78, [31] = 33 })
  t.equal({ map(5), map(6), map(9) }, { 25, 26, 31 })
end)
