local cpu_tables = require "harness.cpu_tables"
local model = require "harness.model"
local native = require "harness.native"
local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"

local function squeezed(run)
  return (run.out:gsub("%s+", " "))
end

-- Under the sanitizer, which faults too, a known answer is rightly reported as wrong.
local function doctor(...)
  local run = t.exec { t.pcrun, "doctor", ... }
  t.equal(run.status, run.out:find "\n  wrong " and 3 or 0)
  return squeezed(run)
end

t.test("the copy that show prints runs by itself, and an edit to any part of it counts", function()
  local text = t.run({ "show", "doctor" }).out
  t.equal(text:match "^[^:]*", "-- pcrun doctor")
  local topics = { "software events", "descriptors", "faults of fresh pages", "Known answers" }
  for index, topic in ipairs(topics) do
    topics[index] = "my " .. topic
    text = text:gsub(('"%s"'):format(topic), ('"my %s"'):format(topic))
  end
  local copy = t.file("mine.lua", text)
  t.contains(squeezed(t.exec { t.pcrun, copy }), table.unpack(topics))
  t.contains(t.run({ copy, "--help" }).out, "--root")
end)

local function machine_with(settings)
  local root = t.folder()
  settings["/sys/devices/system/cpu/online"] = "0-1"
  for path, text in pairs(settings) do
    t.exec { "mkdir", "-p", root .. path:match "^(.*)/" }
    t.file(root .. path, text .. "\n")
  end
  return root
end

t.test("known answers stand beside what was measured", function()
  t.need_exact_faults()
  local text = doctor()
  t.contains(text, "yes software events", "ok faults of fresh pages 1,000 1,000")
  t.contains(text, "ok samples, one in 100 faults 10 10")
  t.lacks(text, " wrong ")
end)

t.test("a machine with no PMU is pointed to --simulate", function()
  local _, reason = pc.available "instructions:u"
  t.need_machine((reason or ""):find "no hardware PMU", "no PMU")
  local text = doctor()
  t.contains(text, "no hardware counters: this machine has no hardware PMU; run with --simulate")
  t.contains(text, "skipped instructions of a loop 1,000,000 skipped")
end)

t.test("each setting that gets in the way has its remedy", function()
  local text = doctor(
    "--root",
    machine_with {
      ["/proc/kallsyms"] = "0000000000000000 T _text",
      ["/proc/sys/kernel/nmi_watchdog"] = "1",
      ["/sys/bus/event_source/devices/cpu/rdpmc"] = "0",
      ["/sys/devices/system/cpu/smt/active"] = "1",
      ["/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"] = "powersave",
    }
  )
  t.contains(text, "note NMI watchdog", "kernel.nmi_watchdog to 0", "note user-space reads")
  t.contains(text, "note CPU governor: powersave", "note SMT", "no kernel symbols")
end)

t.test("a hybrid CPU is named, and its own switch for user-space reads", function()
  local text = doctor(
    "--root",
    machine_with {
      ["/sys/bus/event_source/devices/cpu_core/rdpmc"] = "0",
      ["/sys/bus/event_source/devices/cpu_atom/type"] = "10",
    }
  )
  t.contains(text, "write 1 to /sys/bus/event_source/devices/cpu_core/rdpmc", "note hybrid CPU")
end)

t.test("its page has the findings, and not the run that probed for them", function()
  local page = t.run({ "doctor", "--format=html" }).out:match "<h1>.*"
  t.contains(page, "software events", "Known answers", "faults of fresh pages")
  t.lacks(page, "spin")
  t.lacks(page, "abilities")
end)

t.test("a root that is not there is refused", function()
  t.contains(t.run({ "doctor", "--root", "/absent", status = 2 }).err, "/absent: No such file")
end)

t.test("settings that are right get no remedy", function()
  local text = doctor(
    "--root",
    machine_with {
      ["/proc/kallsyms"] = "0000000000000000 A fixed\nffffffff81000000 T _text",
      ["/proc/sys/kernel/nmi_watchdog"] = "0",
      ["/proc/sys/kernel/perf_user_access"] = "1",
      ["/sys/devices/system/cpu/smt/active"] = "0",
      ["/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"] = "performance",
    }
  )
  t.contains(text, "ok NMI watchdog: off ok user-space reads: allowed", "yes kernel symbols")
  t.contains(text, "ok CPU governor: performance ok SMT: off")
  t.lacks(text, "kptr_restrict")
end)

t.test("a seccomp filter, few descriptors and missing programs are named", function()
  t.need_program "prlimit"
  local filtered = squeezed(t.exec { native.program "no_perf_events", t.pcrun, "doctor" })
  t.contains(filtered, "no software events: a seccomp filter", "skipped faults of fresh pages")
  t.lacks(filtered, "locked memory")
  local few = squeezed(t.exec { "prlimit", "--nofile=40:40", t.pcrun, "doctor" })
  t.contains(few, "note descriptors: the hard limit of 40")
  local bare = squeezed(t.exec { t.pcrun, "doctor", env = { PATH = t.folder(), CC = false } })
  t.contains(bare, "no --simulate: Valgrind is not on the PATH", "no pc.compile: there is no cc")
end)

local function saved_on(machine, rows)
  local path = t.folder() .. "/doctor.json"
  local env = { PCRUN_TABLES = sysfs.tree(rows and cpu_tables.layout(rows) or {}) }
  local run = machine:exec { env = env, t.pcrun, "doctor", "--save", path }
  local saved, answers = pc.read(path)[1].meta.doctor, {}
  for _, answer in ipairs(saved.answers) do
    answers[answer.what] = answer
  end
  return squeezed(run), answers, saved
end

-- The model's counts are made up, so only ratios within a group have a right answer on it.
t.test(
  "on x86, the paths with rules of their own are checked, and saved with the CPU's id",
  function()
    local text, answers, saved = saved_on(model.new "alder-lake")
    t.contains(text, "yes top-down analysis", "yes samples of loads: mem-loads, at precision 2")
    t.contains(text, "ok top-down shares", "ok reference cycles", "a loop, on cpu_atom")
    t.contains(text, "no the vendors' tables", "skipped the tables' instructions")
    local full = answers["% sampled, with every counter in use"]
    assert(full.value > 0 and full.evidence.triggers[1].samples > 0)
    t.equal(answers["% sampled, with precision"].evidence.triggers[1].precision, 3)
    t.contains(answers["L1d misses past its size"].reason, "the cpu_atom cores do not offer it")
    t.equal({ saved.facts.model, saved.facts["kernel.nmi_watchdog"] }, { "151", "1" })
  end
)

t.test("counts that break a ratio are wrong", function()
  local machine = model.new("sapphire-rapids", { rates = { [0x300] = 0.01, [0x8000] = 0 } })
  local text = saved_on(machine, { { EventName = "INST_RETIRED.ANY_P", EventCode = "0xc4" } })
  t.contains(text, "wrong top-down shares", "wrong reference cycles", "wrong the tables' instr")
end)

t.test("on AMD, precision is found through IBS, or its remedy is given", function()
  local with_tables = saved_on(model.new "zen4", {
    { EventName = "ex_ret_instr", EventCode = "0xc0" },
    { MetricName = "retiring", MetricExpr = "ex_ret_instr / cycles", MetricGroup = "PipelineL1" },
  })
  t.contains(with_tables, "yes samples of loads: cycles, at precision 2", "ok reference cycles")
  t.contains(with_tables, "yes the vendors' tables: tiny", "ok the tables' instructions")
  t.contains(with_tables, "yes top-down analysis: from the vendors' tables")
  local text = saved_on(model.new("zen4", { unprivileged = true }))
  t.contains(text, "no precise samples: it opens without", "skipped % sampled, with precision")
end)
