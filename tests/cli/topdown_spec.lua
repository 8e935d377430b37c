-- pcrun topdown on the model of the x86 drivers, where each event's rate is known.

local cpu_tables = require "harness.cpu_tables"
local model = require "harness.model"
local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"
local tables = require "pcrun.base.tables"

-- Each node is one event over cycles: its name, group, code, threshold and advice.
local NODES = {
  { "frontend_bound", "TopdownL1", 0x151, "> 0.15" },
  { "backend_bound", "TopdownL1", 0x152, "> 0.2" },
  { "retiring", "TopdownL1", 0x153, "> 0.7" },
  { "fetch_latency", "tma_frontend_bound_group", 0x154, "> 0.1" },
  { "core_bound", "tma_backend_bound_group", 0x155, "> 0.1" },
  { "memory_bound", "tma_backend_bound_group", 0x156, "> 0.2 & tma_backend_bound > 0.2" },
  { "dram_bound", "tma_memory_bound_group", 0x157, "> 0.1", "NO.SUCH;E.DRAM_BOUND_PS" },
  { "divider", "tma_core_bound_group", 0x158, "> 0.2" },
}

local MEMORY_BOUND =
  { [0x151] = 0.1, [0x152] = 0.6, [0x153] = 0.3, [0x155] = 0.05, [0x156] = 0.55, [0x157] = 0.4 }

local function rows_for(unit, scale)
  local rows = {}
  for _, node in ipairs(NODES) do
    local name, group, code, threshold, advice = table.unpack(node)
    local event = "E." .. name:upper()
    table.insert(rows, { EventName = event, EventCode = code & 0xff, UMask = 1, Unit = unit })
    table.insert(rows, {
      MetricName = "tma_" .. name,
      MetricExpr = ("%s * %s / cycles"):format(scale or 1, event),
      MetricGroup = group,
      MetricThreshold = ("tma_%s %s"):format(name, threshold),
      PublicDescription = advice and ("Stalls. Sample with: %s. Related: none"):format(advice),
      ScaleUnit = "100%",
      Unit = unit,
    })
  end
  return rows
end

local function topdown(cpu, rates, rows, spec)
  local machine = model.new(cpu, { rates = rates, steady = true, smt = false })
  spec.env = { PCRUN_TABLES = sysfs.tree(rows and cpu_tables.layout(rows) or {}) }
  table.insert(spec, 1, "topdown")
  local run = machine:run(spec)
  run.text, run.machine = run.err:gsub("%s+", " "), machine
  run.configs = tables.positions(tables.column(run.opened, "config"))
  return run, spec.env
end

t.test("it follows only what is over its threshold, and its record command runs", function()
  local saved = t.folder() .. "/run.json"
  local run, env = topdown("skylake", MEMORY_BOUND, rows_for(), { "--save", saved, "true", "a b" })
  t.contains(
    run.text,
    "frontend_bound 10.0% backend_bound 60.0% over its threshold core_bound 5.0% "
      .. "memory_bound 55.0% over its threshold dram_bound 40.0% <- the bottleneck retiring 30.0%",
    "loads wait for main memory",
    "pcrun record -e e.dram_bound:pp -- true 'a b'"
  )
  t.equal({ run.configs[0x154], run.configs[0x158] }, {})
  local result = pc.read(saved)[1]
  t.between(result:get "tma_dram_bound", 39.9, 40.1)
  for _, entry in ipairs(result.cases[1].values) do
    t.equal(entry.status, "exact", entry.name)
  end
  local recorded = run.machine:run { env = env, "record", "-e", "e.dram_bound:pp", "--", "true" }
  t.equal(tables.positions(tables.column(recorded.opened, "config"))[0x157] ~= nil, true)
end)

t.test("its page has the tree, the bottleneck and the advice", function()
  local page = topdown("skylake", MEMORY_BOUND, rows_for(), { "--format=html", "true" }).err
  t.contains(
    page,
    "<h1>Top-down analysis</h1>",
    "<strong>true</strong>",
    ">    dram_bound<",
    "40.0%"
  )
  t.contains(page, "&lt;- the bottleneck", "pcrun record -e e.dram_bound:pp")
end)

t.test("--level stops it, and so does a command that fails", function()
  local run = topdown("zen4", MEMORY_BOUND, rows_for(), { "--level", "2", "true" })
  t.contains(run.text, "memory_bound 55.0% <- the bottleneck", "record -e cache-misses -- true")
  t.equal(run.configs[0x157], nil)
  run = topdown("zen4", MEMORY_BOUND, rows_for(), { status = 7, "sh", "-c", "exit 7" })
  t.contains(run.text, "The run failed")
  t.lacks(run.text, "record")
  t.equal(run.configs[0x156], nil)
end)

t.test("levels that ran different work are pointed out", function()
  local once = '[ -e "$0" ] || { touch "$0"; i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; }'
  local words = { "sh", "-c", once, t.folder() .. "/done" }
  local machine = model.new("zen4", { rates = MEMORY_BOUND })
  local env = { PCRUN_TABLES = sysfs.tree(cpu_tables.layout(rows_for())) }
  local run = machine:run(tables.append({ env = env, "topdown" }, words))
  t.contains(run.err, "The levels ran different work")
  t.lacks(topdown("zen4", MEMORY_BOUND, rows_for(), { "true" }).text, "different work")
end)

t.test("a loss comes before useful work, and a missing node is shown with its reason", function()
  local rows = rows_for()
  rows[8].MetricExpr = "NO.SUCH"
  local run = topdown("skylake", { [0x151] = 0.2, [0x153] = 0.75 }, rows, { "true" })
  t.contains(
    run.text,
    "frontend_bound 20.0% <- the bottleneck fetch_latency missing",
    "retiring 75.0% over its threshold",
    "Of what could be measured, the bottleneck is frontend_bound",
    "Missing: it needs NO.SUCH"
  )
  t.contains(topdown("skylake", {}, rows, { "true" }).text, "Nothing that was measured is over")
end)

t.test("on a hybrid CPU it stays on one kind of core, and takes that kind's tree", function()
  local rows = tables.append(rows_for "cpu_core", rows_for("cpu_atom", 0.5))
  local show = { "sh", "-c", "grep Cpus_allowed_list /proc/self/status" }
  local run = topdown("alder-lake", MEMORY_BOUND, rows, tables.append({}, show))
  t.contains(run.text, "on cpu_core", "backend_bound 60.0%", "-e cpu_core/e.dram_bound/pp")
  t.contains(run.out, ("\t%d\n"):format(run.machine.cpus[1]))
  t.lacks(run.text, "one kind of core")
  run = topdown("alder-lake", MEMORY_BOUND, rows, tables.append({ "--pmu", "cpu_atom" }, show))
  t.contains(run.text, "backend_bound 30.0%", ("taskset -c %d pcrun"):format(run.machine.cpus[2]))
  t.contains(run.out, ("\t%d\n"):format(run.machine.cpus[2]))
end)

t.test("each workload of a file gets a tree", function()
  local file = t.file(
    "two.c",
    [[#include <pcrun/workload.h>
PCRUN_WORKLOAD(one, ctx, n) { for (uint64_t i = 0; i < n; i++) PCRUN_KEEP(i); }
PCRUN_WORKLOAD(two, ctx, n) { for (uint64_t i = 0; i < n; i++) PCRUN_KEEP(i); }
]]
  )
  local run = topdown("skylake", MEMORY_BOUND, rows_for(), { file })
  t.contains(run.text, file .. " --filter one two ", file .. " --filter two")
  t.equal(select(2, run.text:gsub("dram_bound [%d.]+%% <%- the bottleneck", "")), 2)
end)

t.test("with no PMU it says what can be had instead", function()
  t.need_machine((select(2, pc.available "cycles") or ""):find "no hardware PMU", "no PMU")
  t.contains(t.run({ status = 1, "topdown", "true" }).err, "no hardware PMU; pcrun --simulate stat")
end)

t.test("without tables it gives the kernel's first level, or says what is lacking", function()
  local run = topdown("sapphire-rapids", {}, nil, { "true" })
  t.contains(run.text, "frontend_bound", "Only the first level", "pcrun tables --help")
  t.lacks(run.text, "missing")
  local witness = t.folder() .. "/ran"
  run = topdown("zen4", {}, nil, { status = 1, "touch", witness })
  t.contains(run.text, "cannot count the first level", "pcrun tables --help")
  t.equal(io.open(witness), nil)
  t.contains(t.run({ status = 2, "topdown" }).err, "needs a command")
end)
