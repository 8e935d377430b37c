local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"

local function by_name(rows)
  local named = {}
  for _, row in ipairs(rows) do
    named[row.name] = row
  end
  return named
end

local function names(pattern, root)
  local list = {}
  for index, row in ipairs(pc.catalogue(pattern, { root = root })) do
    list[index] = row.name
  end
  return table.concat(list, " ")
end

t.test("every row says what pc.available says of its name", function()
  local rows = pc.catalogue()
  t.between(#rows, 80, math.huge)
  for _, row in ipairs(rows) do
    t.equal(row.available, not row.reason, row.name)
    if row.kind == "software" or row.kind == "hardware" then
      t.equal(row.available, (pc.available(row.name)), row.name)
    end
  end
  t.equal(by_name(rows).time.available, true)
end)

t.test("a pattern is a kind, a glob of names, or text in names and descriptions", function()
  local root = sysfs.machine "no-pmu"
  t.equal(names("Sets", root), "@default @cache @branch @tlb @os @topdown")
  t.equal(names("pmu", root), "msr/smi/ msr/tsc/")
  t.equal(names("l1?-hit-*", root), "l1d-hit-rate l1i-hit-rate")
  t.equal(names("sched:*", root), "sched:sched_switch sched:sched_wakeup")
  t.equal(names("peak resident", root), "max-rss")
  t.equal(names("duration_time", root), "time")
  t.equal(names("%[(", root), "")
end)

t.test("a family of PMUs is listed once, and a missing parameter is the reason", function()
  t.equal(names("*/cas_*", sysfs.machine "sapphire-rapids"), "uncore_imc/cas_count_read/")
  local row = pc.catalogue("*/watchpoint*", { root = sysfs.machine "neoverse" })[1]
  t.equal(row.available, false)
  t.equal(row.reason:match "^(.-),", "arm_cmn/watchpoint_up/ needs a value for 'wp_val'")
end)

t.test("without tracefs, a search for tracepoints gives the reason", function()
  local rows = pc.catalogue("sched:*", { root = sysfs.tree {} })
  t.equal({ #rows, rows[1].available }, { 1, false })
  t.contains(rows[1].reason, "tracefs is not mounted")
end)

t.test("pcrun list shows each kind under its title, within the width", function()
  local out = t.run({ "list", env = { COLUMNS = "80" } }).out
  t.contains(out, "Sets\n", "Metrics\n", "Hardware events\n", "Instructions per cycle")
  t.equal(out:match "(%a+) +time +Wall", "yes")
  for line in out:gmatch "[^\n]+" do
    t.between(utf8.len(line), 1, 80, line)
  end
end)

t.test("a few rows are shown in full", function()
  t.contains(t.run({ "list", "@branch" }).out, "= instructions, branches,", "A miss costs")
  t.contains(t.run({ "list", "cpus-utilized" }).out, "= task-clock / time")
end)

t.test("--names prints what pc.events reads, for vendor events too", function()
  local out = t.run({ "list", "--names", "--available", "software" }).out
  t.contains(out, "time\nuser_time\n")
  t.equal(pc.available(out:match "[^\n]+\n$"), true)
  if pc.machine().arch == "x86_64" then
    out =
      t.run({ "list", "--names", "mem_load_retired.l3*", env = { LIBPFM_FORCE_PMU = "skl" } }).out
    t.equal(out, "mem_load_retired.l3_hit\nmem_load_retired.l3_miss\n")
  end
end)

t.test("a pattern that matches nothing is an error", function()
  t.contains(t.run({ "list", "no-such-thing", status = 1 }).err, "nothing matches 'no-such-thing'")
end)
