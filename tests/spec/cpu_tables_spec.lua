-- Events and metrics from the vendors' tables, on small tables in the same layout.

local cpu_tables = require "harness.cpu_tables"
local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"
local tables = require "pcrun.base.tables"

local function event(name, code, mask, more)
  return tables.merge({ EventName = name, EventCode = code, UMask = mask }, more)
end

local function metric(name, formula, more)
  return tables.merge({ MetricName = name, MetricExpr = formula }, more)
end

local function machine(fixture, rows, ...)
  local id = cpu_tables.cpuinfo "GenuineIntel-6-8F-8"
  return sysfs.machine(fixture, id, { [cpu_tables.FOLDER] = cpu_tables.layout(rows) }, ...)
end

local function encoded(root, text)
  local found = pc.events(text, { root = root }).events[1]
  local words = tables.map(found.encodings, function(each)
    return ("%s %x %x"):format(each.pmu, each.attr.config, each.attr.config1 or 0)
  end)
  return found.unsupported and found.unsupported.reason or table.concat(words, ", ")
end

-- The entry of the set's last metric, given each event's count.
local function evaluated(root, text, counts)
  local set = pc.events(text, { root = root })
  t.equal(tables.keys(tables.positions(tables.column(set.events, "name"))), tables.keys(counts))
  return set.metrics[#set.metrics]:evaluate(function(input)
    return { status = "exact", value = counts[input.name] }
  end)
end

local function names(root, text)
  return table.concat(tables.column(pc.events(text, { root = root }).metrics, "name"), " ")
end

local A, B = event("A.ONE", "0x11", "0x1"), event("B.TWO", "0x22", "0x2")

t.test("the first row of the map that matches the whole id chooses the tables", function()
  local map = [==[
Family-model,Version,Filename,EventType
GenuineIntel-6-55-[01234],v1,early,core
GenuineIntel-6-55-[56789ABCDEF],v2,late,core
GenuineIntel-6-(4E|5),v3,either,core
AuthenticAMD-25-([245][[:xdigit:]]|[[:xdigit:]]),v4,older,core
AuthenticAMD-25-[[:xdigit:]]+,v5,newer,core
AuthenticAMD-23-[0-9A-F],v6,ranged,core]==]
  local function chosen(id)
    local tree = { [cpu_tables.FOLDER] = { ["arch/x86/mapfile.csv"] = map } }
    return pc.tables { root = sysfs.tree(cpu_tables.cpuinfo(id), tree) }
  end
  for id, name in pairs {
    ["GenuineIntel-6-55-4"] = "early",
    ["GenuineIntel-6-55-B"] = "late",
    ["GenuineIntel-6-4E-3"] = "either",
    ["AuthenticAMD-25-21-0"] = "older",
    ["AuthenticAMD-25-61-2"] = "newer",
    ["AuthenticAMD-23-8-2"] = "ranged",
  } do
    t.equal({ chosen(id).id, chosen(id).name }, { id, name })
  end
  t.contains(chosen("GenuineIntel-6-5E-3").problem, "nothing for this CPU, GenuineIntel-6-5E-3")
  t.contains(pc.tables({ root = sysfs.machine "neoverse" }).problem, "only for x86")
end)

t.test("a row's fields go where the kernel's formats put them", function()
  local root = machine("sapphire-rapids", {
    event("ALL.BITS", "0xa3", "0x4", { CounterMask = "12", Invert = "1", EdgeDetect = "1" }),
    event("OCR.ANY", "0x2A,0x2B", "0x1", { MSRIndex = "0x1a6,0x1a7", MSRValue = "0x3F803C0004" }),
    event("INST_RETIRED.ANY", nil, "0x1"),
    event("REF.FIXED", nil, "0x3"),
    event("UNC_C", "0x35", "0xc816fe01", { Unit = "CHA", Filter = "config1=0x40" }),
    event("UNC_F", "0xff", "0x10", { Unit = "imc_free_running_0", ScaleUnit = "64Bytes" }),
    event("UNC_U", "0x1", "0x1", { Unit = "UPI LL" }),
    event("WHOLE.CORE", "0x3c", "0", { AnyThread = "1" }),
    event("NEW.MSR", "0x1", "0", { MSRIndex = "0x3E0", MSRValue = "0x5" }),
    event("BAD.CODE", "soon", "0"),
    event("MEM-LOADS", "0x99", "0"),
  })
  for text, expected in pairs {
    ["all.bits"] = "cpu c8404a3 0",
    ["ALL.BITS/cmask=1/"] = "cpu 18404a3 0",
    ["cpu/all.bits,umask=0x80/u"] = "cpu c8480a3 0",
    ["ocr.any:u"] = "cpu 12a 3f803c0004",
    ["inst_retired.any"] = "cpu c0 0",
    ["ref.fixed"] = "cpu 300 0",
    unc_c = "uncore_cha_0 c816fe00000135 40, uncore_cha_1 c816fe00000135 40",
    unc_f = "uncore_imc_free_running_0 10ff 0",
    unc_u = "this machine has no PMU 'uncore_upi'",
    ["whole.core"] = "the kernel's PMU 'cpu' has no field 'any'",
    ["new.msr"] = "the kernel's PMU 'cpu' has no field 'MSR 0x3E0'",
    ["bad.code"] = "its table gives 'soon' for the field 'event'",
    ["mem-loads"] = "cpu 1cd 3",
  } do
    t.equal(encoded(root, text), expected, text)
  end
  local scaled = pc.events("unc_f", { root = root }).events[1]
  t.equal({ scaled.scale, scaled.unit }, { 64, "B" })
  t.raises(function()
    pc.events("all.bitz", { root = root })
  end, "did you mean 'all.bits'?")
  t.equal(encoded(machine("no-pmu", { A }), "a.one"), "this machine has no hardware PMU")
end)

t.test("each kind of core has its own codes and formulas", function()
  local root = machine("alder-lake", {
    event("BOTH", "0x11", "0x1", { Unit = "cpu_core" }),
    event("BOTH", "0x22", "0x2", { Unit = "cpu_atom" }),
    event("SMALL", "0x33", "0x3", { Unit = "cpu_atom" }),
    metric("inner", "2 * BOTH", { Unit = "cpu_core" }),
    metric("inner", "3 * BOTH", { Unit = "cpu_atom" }),
    metric("outer", "inner / cycles", { Unit = "cpu_atom" }),
  })
  t.equal(encoded(root, "both"), "cpu_core 111 0, cpu_atom 222 0")
  t.equal(encoded(root, "cpu_atom/small/"), "cpu_atom 333 0")
  t.contains(encoded(root, "small"), "write cpu_atom/small/")
  t.equal(names(root, "inner:u"), "cpu_core/inner/u cpu_atom/inner/u")
  local counts = { ["cpu_atom/BOTH/"] = 10, ["cpu_atom/cycles/"] = 5 }
  t.equal(evaluated(root, "outer", counts).value, 6)
  t.raises(function()
    pc.events("x = inner", { root = root })
  end, "stands for 2, such as 'cpu_core/inner/'")
end)

t.test("a metric has the vendor's meaning, whatever else has its names", function()
  local root = machine("sapphire-rapids", {
    A,
    B,
    event("UNC_F", "0xff", "0x10", { Unit = "imc_free_running", ScaleUnit = "64Bytes" }),
    metric("retiring", "A.ONE / B.TWO", { ScaleUnit = "100%slots" }),
    metric("rest", "1-retiring", { ScaleUnit = "100%" }),
    metric("rate", "UNC_F * 6.4e-5 / duration_time", { ScaleUnit = "1MB/s" }),
    metric("size", "cpu@A.ONE\\,cmask\\=2@", { ScaleUnit = "2e-1MiB" }),
    metric("hertz", "TSC / duration_time"),
  }, {
    ["sys/bus/event_source/devices/msr"] = {
      type = 13,
      format = { event = "config:0-63" },
      events = { tsc = "event=0" },
    },
  })
  local counts = { ["A.ONE"] = 1, ["B.TWO"] = 4 }
  local entry = evaluated(root, "retiring = 7, rest", counts)
  t.equal({ entry.value, entry.unit }, { 75, "%" })
  t.equal(evaluated(root, "cpu/retiring/", counts).value, 25)
  t.equal(evaluated(root, "twice = 2 * rest", counts).value, 150)
  t.equal(pc.events("retiring", { root = root }).metrics[1].is_builtin, true)
  t.equal(evaluated(root, "rest:u", { ["A.ONE:u"] = 1, ["B.TWO:u"] = 2 }).value, 50)
  t.between(evaluated(root, "rate", { UNC_F = 64e6, duration_time = 2e9 }).value, 31.99, 32.01)
  entry = evaluated(root, "size", { ["cpu/A.ONE,cmask=2/"] = 5 })
  t.equal({ entry.value, entry.unit }, { 1 << 20, "B" })
  t.equal(evaluated(root, "hertz:u", { TSC = 8e9, ["task-clock"] = 4e9 }).value, 2e9)
end)

t.test("questions about the machine are answered, and the other branch is not counted", function()
  local topology = {}
  for cpu = 0, 3 do
    topology[("cpu%d/topology"):format(cpu)] =
      { core_cpus_list = cpu % 3, package_cpus_list = cpu // 2 }
  end
  local function with_smt(active)
    return machine("sapphire-rapids", {
      A,
      B,
      event("UNC_M", "0x1", "0", { Unit = "iMC" }),
      metric("slots_used", "A.ONE if #SMT_on else B.TWO"),
      metric("guarded", "tx\\-start if has_event(tx\\-start) else A.ONE"),
    }, {
      ["sys/devices/system/cpu"] = tables.merge({ online = "0-3", present = "0-5" }, topology),
      ["sys/devices/system/cpu/smt/active"] = active,
    })
  end
  local root = with_smt(1)
  t.equal(evaluated(root, "slots_used", { ["A.ONE"] = 3 }).value, 3)
  t.equal(evaluated(with_smt(0), "slots_used", { ["B.TWO"] = 4 }).value, 4)
  t.equal(evaluated(root, "guarded", { ["A.ONE"] = 5 }).value, 5)
  for formula, expected in pairs {
    ["#num_cpus"] = 6,
    ["#num_cpus_online"] = 4,
    ["#num_cores"] = 3,
    ["#num_packages"] = 2,
    ["#num_dies"] = 2,
    ["#core_wide"] = 0,
    ["#has_pmem"] = 0,
    ["source_count(unc_m)"] = 12,
    ["has_event(a.one) + has_event('amd_l3/event=1/')"] = 1,
  } do
    t.equal(evaluated(root, "x = " .. formula, {}).value, expected, formula)
  end
end)

t.test(
  "a metric that cannot be worked out is refused with its reason, and counts nothing",
  function()
    local root = machine("sapphire-rapids", {
      A,
      metric("lacking", "A.ONE / NO.SUCH"),
      metric("elsewhere", "A.ONE / cstate_core@c6\\-residency@"),
      metric("newer", "A.ONE * #planets"),
      metric("latency", "cpu@A.ONE@R"),
      metric("circle", "round + 1"),
      metric("round", "circle + 1"),
      metric("kernel", "A.ONE:k / A.ONE"),
    })
    for text, reason in pairs {
      lacking = "it needs NO.SUCH, which this machine lacks",
      ["x = lacking + 1"] = "it needs NO.SUCH",
      elsewhere = "no PMU 'cstate_core'",
      newer = "unknown constant '#planets'",
      latency = "retire latency",
      circle = "needs itself",
      ["kernel:u"] = "it chooses its own levels",
    } do
      local entry = evaluated(root, text, {})
      t.equal({ entry.status, entry.value }, { "unsupported" }, text)
      t.contains(entry.reason, reason)
      local set = pc.events(text, { root = root })
      t.equal(set.metrics[1]:compute(error), nil)
      t.contains(select(2, pc.available(set)), reason)
    end
    local set = pc.events("x = 2 * kernel", { root = root })
    local confined = require "pcrun.event.levels"(set, "user")
    t.contains(confined.metrics[1]:evaluate(error).reason, "it chooses its own levels")
    t.equal(set.metrics[1]:refused(), nil)
  end
)

t.test("a group is a set, and takes no name from an event or a built-in set", function()
  local root = machine("sapphire-rapids", {
    A,
    metric(
      "first",
      "A.ONE",
      { MetricGroup = "Pair;Branches;Cache", BriefDescription = "Foremost" }
    ),
    metric("second", "2 * A.ONE", { MetricGroup = "Pair" }),
  })
  t.equal(names(root, "@pair"), "first second")
  t.equal(names(root, "Pair:u"), "first:u second:u")
  t.equal(names(root, "Branches"), "")
  t.equal(names(root, "@Branches"), "first")
  t.equal(names(root, "@Cache"), "l1d-miss-rate llc-miss-rate")
  t.raises(function()
    pc.events("@pairs", { root = root })
  end, "did you mean '@Pair'?")
  t.raises(function()
    pc.events("{cycles,first}", { root = root })
  end, "cannot stand in a group")
  for pattern, expected in pairs {
    foremost = { "first", "metric", "A.ONE" },
    ["@pair"] = { "@Pair", "set", "first, second" },
    ["a.on?"] = { "a.one", "vendor" },
  } do
    local rows = pc.catalogue(pattern, { root = root })
    t.equal(
      { #rows, rows[1].name, rows[1].kind, rows[1].definition },
      { 1, table.unpack(expected) }
    )
  end
end)

t.test("broken tables are named, but not read for names that the kernel gives", function()
  for text, problem in pairs { ["[{"] = "", ["[1]"] = "item 1 is not an event or a metric" } do
    local broken = { [cpu_tables.FOLDER] = { ["arch/x86/tiny/all.json"] = text } }
    local root = machine("sapphire-rapids", {}, broken)
    local usual = "@default, @topdown, r1a8, mem-loads, cpu/event=1/, cpu/slots/, cpu/edge/, x = cs"
    t.equal(pc.events(usual, { root = root }).is_event_set, true)
    t.raises(function()
      pc.events("a.one", { root = root })
    end, "cannot read the table", "tiny/all.json", problem)
    t.contains(pc.tables({ root = root }).problem, "tiny/all.json")
  end
end)

t.test("a threshold is decided where a missing value would not change it", function()
  local level1 = { MetricGroup = "TopdownL1", ScaleUnit = "100%" }
  local root = machine("sapphire-rapids", {
    A,
    metric("tma_x", "A.ONE", tables.merge({ MetricThreshold = "tma_x > 0.7 | y > 0.1" }, level1)),
    metric(
      "y",
      "A.ONE",
      { MetricGroup = "tma_x_group", MetricThreshold = "y > 0.1 & tma_x > 0.2" }
    ),
  })
  local x = pc.topdown({ root = root })[1]
  local y = x.children[1]
  t.equal({ x.name, x.needs, y.needs }, { "x", { "tma_x", "y" }, { "y", "tma_x" } })
  t.equal(x.is_over { tma_x = 71 }, true)
  t.equal(x.is_over { tma_x = 69 }, nil)
  t.equal(x.is_over { tma_x = 69, y = 0.09 }, false)
  t.equal(x.is_over { tma_x = 69, y = 0.11 }, true)
  t.equal(y.is_over { y = 0.09 }, false)
  t.equal(y.is_over { y = 0.11 }, nil)
  t.equal(y.is_over { y = 0.11, tma_x = 21 }, true)
end)

t.test("a profile's columns give a metric the same value with no tables and no machine", function()
  local columns = require "pcrun.profile.columns"
  local root = machine("sapphire-rapids", {
    A,
    B,
    metric("inner", "A.ONE - B.TWO"),
    metric("outer", "100 - inner / -(inner * 2) - (1 - 3) * max(inner, 1e-7)", { ScaleUnit = "2" }),
    metric("chosen", "(1 if A.ONE < 3 else 2) + (inner if (0 if B.TWO else 1) else 40)"),
    metric("lacking", "NO.SUCH"),
  })
  local set =
    pc.events("outer:u, chosen, x = 7 * outer if #num_cpus_online else 0, lacking", { root = root })
  local list, place = {}, {}
  for index, input in ipairs(set.events) do
    list[index], place[input] = { name = input.name }, index
  end
  columns.add_metrics(list, set.metrics, place)
  local entries = tables.map(columns.calculator(list).metrics, function(each)
    return each:evaluate(function(input)
      return { status = "exact", value = input.name:find "^A" and 5 or 2 }
    end)
  end)
  t.equal(tables.column(entries, "value"), { 213, 42, 7 * 213 })
  t.contains(entries[4].reason, "it needs NO.SUCH")
end)

t.test("an unknown name that is spelt like a vendor's gets the cause and its remedy", function()
  local intel, amd =
    cpu_tables.cpuinfo "GenuineIntel-6-8F-8", cpu_tables.cpuinfo "AuthenticAMD-25-1-1"
  local no_pmu, no_tables = sysfs.machine("no-pmu", intel), sysfs.machine("sapphire-rapids", intel)
  local function problem(root, name)
    return select(2, pcall(pc.events, name, { root = root }))
  end
  for _, name in ipairs { "tma_dram_bound", "tma_retiring", "MemoryBW", "dram_bw_use" } do
    t.contains(
      problem(no_pmu, name),
      "need a hardware PMU, and this machine has none",
      "--simulate"
    )
    t.contains(problem(no_tables, name), "tables are not installed", "pcrun tables")
  end
  t.contains(problem(no_pmu, "tma_retiring"), "did you mean 'retiring'?")
  t.contains(problem(sysfs.machine("zen", amd), "tma_dram_bound"), "only for Intel's CPUs")
  t.equal(problem(machine("sapphire-rapids", { A }), "tma_dram_bound"):match "PMU", nil)
  t.equal(problem(no_pmu, "page_faults"):match "PMU", nil)
end)
