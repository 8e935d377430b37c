-- `pcrun bench` and `pcrun diff`, on commands and files whose counts are known.
local json = require "dkjson"
local native = require "harness.native"
local pc = require "pcrun"
local stat = require "harness.stat"
local t = require "harness"

local STEPS = native.program "steps"

-- Runs `pcrun bench`, and returns its result and its output. `how` may have status and cwd.
local function bench(how, ...)
  local path = t.folder() .. "/saved.json"
  local spec = stat.words("bench --save", { path }, ...)
  spec.status, spec.cwd = how.status, how.cwd
  spec.env = { XDG_CACHE_HOME = t.folder() }
  local run = t.run(spec)
  local has_result, saved = pcall(pc.read, path)
  return has_result and saved[1] or nil, run
end

local function steps(words)
  return ("'%s' %s"):format(STEPS, words)
end

local function names(result)
  local found = {}
  for index, case in ipairs(result.cases) do
    found[index] = case.name
  end
  return table.concat(found, ",")
end

local SOURCE = [[
#include <pcrun/workload.h>
#include <sys/mman.h>
#ifndef PAGES
#define PAGES 10
#endif
static void touch(int64_t pages)
{
    volatile char *memory = mmap(0, pages << 16, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages << 16, MADV_NOHUGEPAGE);
    for (int64_t i = 0; i < pages; i++)
        memory[i << 16] = 1;
    munmap((void *)memory, pages << 16);
}
PCRUN_WORKLOAD(touch_few, ctx, n) { while (n--) touch(PAGES); }
PCRUN_WORKLOAD(touch_many, ctx, n) { while (n--) touch(PAGES + pcrun_integer(ctx, "more", 5)); }
PCRUN_WORKLOAD(other, ctx, n) { while (n--) touch(1); }
]]
local FAULTS = "-e page-faults -r 5 -w 1 --iterations 1"

local function need_faults()
  t.need_events "page-faults"
  t.need_exact_faults()
end

t.test(
  "commands are compared on watched writes, and a gate gives status 3 after the report",
  function()
    t.need_breakpoints()
    local event = "mem:0x20000000/8:w:u"
    local cases = { steps "write 100", steps "write 103", "-n", "old", "-n", "new", "-e", event }
    local b, run = bench({ status = 3 }, cases, "-r 5 -w 0 --fail-if", { event .. " > 2%" })
    t.equal({ b:get(event, "old"), b:get(event, "new"), b.cases[2].exit }, { 100, 103, 0 })
    t.contains(run.out, "+3.00%", "higher", "5 rounds")
    t.contains(run.err, "failed for new: +3.00%")
    bench({}, cases, "-r 5 -w 0 --fail-if", { event .. " > 4%" })
  end
)

t.test("a command is run again for watched writes that outnumber the slots", function()
  t.need_breakpoints()
  local events = ("mem:0x20000000/8:w:u,"):rep(19) .. "mem:0x20000000/8:w:u"
  local case = bench({}, { steps "write 7", "-e", events }, "-r 1 -w 0").cases[1]
  t.between(case.passes, 2, 20)
  t.equal(#case.values, 20)
  for _, entry in ipairs(case.values) do
    t.equal({ entry.value, entry.status }, { 7, "exact" })
  end
end)

t.test("a gate that cannot be judged fails, and tells cases of one name apart", function()
  local _, run = bench({ status = 3 }, "true true -r 1 -w 0 --fail-if time>2s")
  t.contains(run.err, "failed for true: no interval", "failed for true #2: no interval")
end)

t.test("a relative gate that cannot be judged fails the other case, not the baseline", function()
  local b = bench({ status = 3 }, "true true -r 1 -w 0 --fail-if time>2%")
  t.equal(#b.gates[1].failures, 1)
  t.contains(b.gates[1].failures[1], "failed for true #2: no interval")
end)

t.test("each command has its own peak memory, and a lone one's values are compared", function()
  local b = bench({}, { steps "touch {pages}" }, "-s pages=8192,4096 -r 5 -w 0")
  local big, small = b:get("max-rss", 1), b:get("max-rss", 2)
  t.between(big - small, 15 << 20, 4100 * 65536)
  t.equal({ b.cases[2].params.pages, b:entry("max-rss", 2).change.verdict }, { 4096, "lower" })
end)

t.test("steps go round each run, and the commands take turns", function()
  local folder, words = t.folder(), { "echo a >>log", "echo b >>log" }
  for option, letter in pairs { setup = "S", prepare = "(", conclude = ")", cleanup = "C" } do
    table.move({ "--" .. option, ("echo '%s' >>log"):format(letter) }, 1, 2, #words + 1, words)
  end
  local b = bench({ cwd = folder }, words, "-r 2 -w 2")
  local log = t.read(folder .. "/log"):gsub("\n", "")
  t.contains("SS(a)(b)(a)(b)(a)(b)(b)(a)CC SS(a)(b)(a)(b)(b)(a)(a)(b)CC", log)
  t.equal(#log, 28)
  t.contains(table.concat(b.notes), "a shell's start-up")
end)

t.test("quotes need no shell, and --input is read afresh by each run", function()
  local input = t.file("in", "a b\n")
  local b = bench({}, { "grep -q 'a b'", [[grep -qx "a b"]], "--input", input }, "-r 5 -w 1")
  t.equal({ names(b), b.notes }, { [[grep -q 'a b',grep -qx "a b"]], {} })
end)

t.test("a failing command or step is named, unless it is accepted or isolated", function()
  local failing = "sh -c 'echo no luck >&2; exit 4'"
  local b, run = bench({ status = 1 }, "true", { failing })
  t.equal(
    { b, run.err },
    { nil, "pcrun: " .. failing .. ": exited with status 4; it said: no luck\n" }
  )
  t.contains(select(2, bench({ status = 127 }, "true no-such-command")).err, "command not found")
  t.contains(
    select(2, bench({ status = 1 }, "true --setup false")).err,
    "setup step 'false' failed"
  )
  t.equal(bench({}, "-i -r 1 -w 0 true", { failing }).cases[2].exit, 4)

  b = bench({}, "-r 5 -w 0 --timeout 1s true", { failing, steps "crash 11", "sleep 60" })
  t.equal({ b.cases[1].rounds, b.cases[2].exit, b.cases[3].signal }, { 5, 4, "SIGSEGV" })
  t.contains(b.cases[4].error, "timed out")
end)

t.test("a file's workloads are filtered, swept and compared with the chosen baseline", function()
  need_faults()
  local file = t.file("mine.c", SOURCE)
  t.equal(names((bench({}, { file }, FAULTS))), "other,touch_few,touch_many")
  local b = bench({}, { file }, FAULTS, "--filter touch --baseline touch_many -s more=10..30+20")
  t.equal(names(b), "touch_few,touch_many,touch_few,touch_many")
  t.equal(
    { b:entry("page-faults", 1).change.ratio, b:entry("page-faults", 3).change.ratio },
    { 0.5, 0.25 }
  )
end)

t.test("builds are compared one workload at a time, also in fresh processes", function()
  need_faults()
  local file = t.file("mine.c", SOURCE)
  local b = bench(
    {},
    { file },
    FAULTS,
    "--filter touch --flags=-DPAGES=5 --flags=-DPAGES=15 --processes 2"
  )
  t.equal(b:entry("page-faults", { name = "-DPAGES=15", workload = "touch_few" }).change.ratio, 3)
  t.equal(b:entry("page-faults", { name = "-DPAGES=15", workload = "touch_many" }).change.ratio, 2)
  b = bench({}, { native.library "known" }, FAULTS, "--filter hides --filter staged --control")
  t.equal({ names(b), b:get("page-faults", 2) }, { "hides,staged,hides (control)", 10 })
end)

t.test("a mistaken command line gets one line that names the mistake", function()
  local library = native.library "known"
  for _, case in ipairs {
    { 2, "CASE" },
    { 2, "a command is empty", { " " } },
    { 2, "--sweep takes KEY=VALUES", "true -s n=" },
    { 2, "--sweep gives 'n' twice", "true -s n=1 -s n=2" },
    { 1, "no workload takes a parameter 'n'", "true -s n=1,2" },
    { 1, "cannot get from 5 to 1", "true -s n=5..1" },
    { 1, "-d must be more than 0", "true -d 0s" },
    { 2, "--rounds", "true -r 0" },
    { 2, "either commands or files", "true", { library } },
    { 2, "--cold is for files", "true --cold" },
    { 2, "--prepare is for commands", { library }, "-p true" },
    { 2, "once for each command", "true true true -p a -p b" },
    { 2, "more names than commands", "true -n a -n b" },
    { 2, "--filter matches no workload", { library }, "--filter zzz" },
    { 2, "is built already", { library }, "--flags=-O1" },
    { 1, "absent.c", "absent.c" },
    { 1, "unknown baseline 'x'", "true --baseline x" },
  } do
    local b, run = bench({ status = case[1] }, table.unpack(case, 3))
    t.contains(run.err:match "^pcrun: [^\n]*", case[2])
    t.equal({ b, run.out }, { nil, "" })
    t.lacks(run.err, "traceback")
  end
end)

local INTERRUPTED = [[
local pc = require "pcrun"
local lib = pc.load(arg[1])
local spec = { lib.costs { usual = 2 }, lib.ends { signal = 2, after = 13 } }
spec.events, spec.sweep = { lib:counter "cost" }, { extra = { 0, 1 } }
spec.iterations, spec.warmup, spec.rounds, spec.fail_if = 1, 0, 1000, "cost < -1%"
return pc.bench(spec)
]]

t.test("Ctrl-C reports the rounds that finished, and starts no further point", function()
  local script = t.file("interrupted.lua", INTERRUPTED)
  local words = { t.pcrun, script, "--save", script .. ".json", native.library "compared" }
  local run = t.exec(stat.words("env --default-signal", words))
  t.equal(run.status, 130, run.err)
  t.contains(run.out, "12 rounds", "interrupted: these are the rounds that finished")
  local b = pc.read(script .. ".json")[1]
  t.equal({ #b.cases, b.cases[2].iterations, b:entry("cost", 2).change.high }, { 2, 12, 0.5 })
end)

for _, option in ipairs { "--shell", "--isolate" } do
  t.test(
    "Ctrl-C ends a command that is running, and leaves its run out, with " .. option,
    function()
      local folder = t.folder()
      local line = "echo >>runs; test $(wc -l <runs) -le 6 || exec "
        .. steps "mark ready await never"
      local spec =
        stat.words("env --default-signal", { t.pcrun, "bench", line, option }, "-w 0 -r 99")
      spec.cwd, spec.stdout = folder, folder .. "/out"
      local running <close> = stat.background(spec)
      local pid = stat.marked(folder .. "/ready")
      os.execute("kill -INT " .. running.pid)
      t.equal(running:wait().signal, "SIGINT")
      t.contains(t.read(spec.stdout), "6 rounds", "interrupted")
      t.equal(io.open(("/proc/%d/status"):format(pid)), nil)
    end
  )
end

t.test("progress is drawn on a terminal and rubbed out, and nowhere else", function()
  t.need_program "script"
  local function screen(options)
    local line = ('"$PCRUN" bench "sleep 0.1" -w 0 -r 5 %s'):format(options)
    local env = { PCRUN = t.pcrun, TERM = "xterm", SHELL = "/bin/sh", NO_COLOR = "1" }
    return t.exec({ "script", "-qec", line, "/dev/null", env = env }).out
  end
  t.contains(screen "", "  0%", " s left", "\r\27[Ksleep 0.1")
  t.lacks(screen "--quiet", "\27[K")
  t.equal(select(2, bench({}, { "sleep 0.1" }, "-w 0 -r 4")).err, "")
end)

t.test("pcrun diff gates on two saved runs", function()
  need_faults()
  local folder, file = t.folder(), t.file("mine.c", SOURCE)
  for name, pages in pairs { old = 10, new = 11 } do
    local b = bench({}, { file }, FAULTS, "--filter few --flags=-DPAGES=" .. pages)
    t.file(folder .. "/" .. name, pc.format.json(b))
  end
  local run =
    t.run { "diff", "old", "new", "--fail-if", "page-faults > 9%", cwd = folder, status = 3 }
  t.contains(run.out, "+10.0%", "higher", "unpaired")
  t.contains(run.err, "gate 'page-faults > 9%' failed")
  t.contains(t.run({ "diff", "old", "new", "--threshold", "20%", cwd = folder }).out, "same")
  t.run { "diff", "new", "old", "--fail-if", "page-faults > 0%", cwd = folder }
  t.contains(t.run({ "diff", "old", "absent", cwd = folder, status = 1 }).err, "absent")
end)

t.test("under --simulate a gate of 0.1% is exact, and 'processes' is refused", function()
  t.need_program "valgrind"
  if t.sanitized then
    t.skip "Valgrind cannot run a sanitized program"
  end
  -- The costs lie either side of the one at which an epoch of one iteration is enough.
  local script = t.file(
    "gate.lua",
    [[
    local pc = require "pcrun"
    local function spin(n) return pc.kernel.spin { n = n, name = tostring(n) } end
    local b = pc.bench { spin(99950), spin(100040), spin(100060), processes = tonumber(arg[1]) }
    assert(b.cases[1].epoch == b.cases[3].epoch)
    b:fail_if "instructions > 0.1%"
  ]]
  )
  local run = t.run { "--simulate", script, status = 3 }
  t.contains(run.err, "failed for 100060", "+0.11%")
  t.lacks(run.err, "100040")
  t.contains(t.run({ "--simulate", script, "2", status = 1 }).err, "cannot be used with --simulate")
end)

local FIXTURE = "tests/release/0.1.0/results/bench.json"

t.test("a saved pcrun/1 comparison loads whole", function()
  local b = pc.read(FIXTURE)[1]
  t.equal(json.decode(pc.format.json(b)), (json.decode(t.read(FIXTURE))))
  t.equal({ b.format, b.kind, #b.cases }, { "pcrun/1", "bench", 8 })
  local entry = b:entry("page-faults", { name = "twice", n = 200 })
  t.equal({ entry.value, entry.change.ratio, entry.change.verdict }, { 400, 2, "higher" })
  t.equal({ b:entry("cycles", 1).status, b.cases[3].signal }, { "unsupported", "SIGABRT" })
  t.equal(pc.diff(b, b):entry("page-faults", 2).change.verdict, "same")
end)

t.test("it renders in every format but those for profiles", function()
  local for_profiles = { flamegraph = true, folded = true, samples = true, speedscope = true }
  for_profiles.annotate, for_profiles.pprof, for_profiles["perf-script"] = true, true, true
  for _, name in ipairs(pc.source().formats) do
    local run =
      t.run { "report", FIXTURE, "--format", name, status = for_profiles[name] and 2 or 0 }
    if for_profiles[name] then
      t.contains(run.err, "is for a profile, not a comparison")
    else
      t.contains(run.out, name == "svg" and "time" or "page-faults")
    end
  end
end)

t.test("the table fits from 80 to 120 columns, and keeps its names and verdicts", function()
  for width = 80, 120, 4 do
    local env = { COLUMNS = width, LC_ALL = "C.UTF-8" }
    local text = t.run({ "report", FIXTURE, env = env }).out
    t.contains(text, "higher", "99% interval", "failed", "once (control)  100")
    for line in text:gmatch "[^\n]+" do
      t.between(utf8.len(line), 0, width, line)
    end
  end
end)

t.test("values that no case measured stand together, after the others", function()
  local b = pc.read(FIXTURE)[1]
  for _, case in ipairs(b.cases) do
    table.insert(case.values, 1, { name = "absent", status = "denied", reason = "no" })
  end
  local text = tostring(b)
  assert(text:find "^[^\n]*\n  time\n", text)
  assert(text:find "\n\n  absent +denied\n  cycles +unsupported\n\n", text)
end)

t.test("Google Benchmark's JSON has the times, the counters and the failures", function()
  local b = pc.read(FIXTURE)[1]
  local report = json.decode(t.run({ "report", FIXTURE, "--format", "google-benchmark" }).out)
  local twice, failed = report.benchmarks[2], report.benchmarks[3]
  t.equal({ #report.benchmarks, report.context.num_cpus }, { 8, b.machine.cpus })
  t.equal({ twice.name, twice.time_unit, twice["page-faults"] }, { "twice/n:100", "ns", 200 })
  t.equal({ twice.real_time, twice.cpu_time }, { b:get("time", 2), b:get("task-clock", 2) })
  t.equal({ failed.error_occurred, failed.error_message }, { true, "crashed with SIGABRT" })
end)
