-- Events on machines that the tests seldom run on, from their sysfs.

local pc = require "pcrun"
local pmus = require "pcrun.event.pmus"
local sysfs = require "harness.sysfs"
local t = require "harness"

local DEVICES = "sys/bus/event_source/devices/"

local roots = setmetatable({}, {
  __index = function(roots, name)
    roots[name] = sysfs.machine(name)
    return roots[name]
  end,
})

local function events(machine, spec)
  return pc.events(spec, { root = machine:find "^/" and machine or roots[machine] })
end

local function event(machine, text)
  return events(machine, text).events[1]
end

-- "pmu type config[ config1]" for each encoding.
local function codes(machine, text)
  local parts = {}
  for index, encoding in ipairs(event(machine, text).encodings) do
    local attr = encoding.attr
    parts[index] = ("%s %d %x"):format(encoding.pmu, attr.type, attr.config)
      .. (attr.config1 and (" %x"):format(attr.config1) or "")
  end
  return table.concat(parts, ", ")
end

local function names(items)
  local list = {}
  for index, item in ipairs(items) do
    list[index] = item.name
  end
  return table.concat(list, " ")
end

local function refused(machine, text, ...)
  t.raises(function()
    events(machine, text)
  end, ...)
end

local function shares(set, counts)
  local values = {}
  for index, metric in ipairs(set.metrics) do
    values[index] = metric:compute(function(input)
      return counts[input.name] * (input.scale or 1)
    end)
  end
  return values
end

t.test("core PMUs are told from the others", function()
  for machine, expected in pairs {
    ["alder-lake"] = "cpu_core cpu_atom",
    ["sapphire-rapids"] = "cpu",
    neoverse = "armv8_pmuv3_0",
    ["no-pmu"] = "",
  } do
    t.equal(names(pmus.at(roots[machine]):cores()), expected)
  end
  for text, class in pairs {
    ["cpu/event=1/"] = "core",
    ["amd_l3/event=1/"] = "uncore",
    ["ibs_op//"] = "other",
  } do
    t.equal(event("zen", text).encodings[1].class, class)
  end
end)

t.test("a hybrid CPU counts on each kind of core", function()
  t.equal(codes("alder-lake", "instructions"), "cpu_core 0 400000001, cpu_atom 0 a00000001")
  t.equal(codes("alder-lake", "LLC-load-misses"), "cpu_core 3 400010002, cpu_atom 3 a00010002")
  t.equal(codes("alder-lake", "r1a8"), "cpu_core 4 1a8, cpu_atom 10 1a8")
  t.equal(codes("alder-lake", "mem-loads"), "cpu_core 4 1cd 3, cpu_atom 10 5d0 3")
  t.equal(codes("alder-lake", "faults"), "software 1 2")
  local cycles = event("alder-lake", "cycles:u")
  t.equal({ cycles.generic, #cycles.encodings[1].cpus }, { "cycles", 16 })
  t.equal(cycles.encodings[2].cpus, { 16, 17, 18, 19, 20, 21, 22, 23 })
  t.equal(cycles.encodings[2].attr.exclude_kernel, true)
end)

t.test("one kind of core can be named, and is not taken for the total", function()
  t.equal(codes("alder-lake", "cpu_atom/cycles/"), "cpu_atom 0 a00000000")
  t.equal(codes("alder-lake", "cpu_core/L1-dcache-loads/"), "cpu_core 3 400000000")
  t.equal(codes("alder-lake", "cpu_atom/r0x1a8/"), "cpu_atom 10 1a8")
  t.equal(codes("alder-lake", "0:0xa00000001"), "cpu_atom 0 a00000001")
  t.equal(event("alder-lake", "cpu_atom/cycles/").generic, nil)
  t.contains(event("alder-lake", "cpu/event=0x3c/").unsupported.reason, "cpu_core and cpu_atom")
end)

t.test("a kind of core that is offline is left out", function()
  local root = sysfs.machine("alder-lake", { [DEVICES .. "cpu_core/cpus"] = "" })
  t.equal(codes(root, "cycles"), "cpu_atom 0 a00000000")
  t.contains(event(root, "cpu_core/slots/").unsupported.reason, "offline")
end)

t.test("a lone core PMU takes generic events as they are, whatever its name", function()
  t.equal(event("neoverse", "cycles").encodings, {
    { pmu = "armv8_pmuv3_0", class = "core", attr = { type = 0, config = 0 } },
  })
  t.equal(codes("neoverse", "r08"), "armv8_pmuv3_0 4 8")
  t.equal(codes("neoverse", "armv8_pmuv3/INST_RETIRED,rdpmc/"), "armv8_pmuv3_0 8 8 2")
  t.equal(event("neoverse", "l1d_cache").encodings[1].class, "core")
end)

t.test("values fill split fields from their low bits, and must fit", function()
  t.equal(codes("zen", "cpu/event=0x28f,umask=3,inv,cmask=1/"), "cpu 4 20180038f")
  t.equal(codes("zen", "amd_df/event=0x3fff/"), "amd_df 11 1800000f000000ff")
  t.equal(
    event("neoverse", "arm_spe/inv_event_filter=0xffffffffffffffff/").encodings[1].attr.config3,
    -1
  )
  refused("zen", "cpu/event=0x1000/", "'event' is at most 0xfff, not 0x1000")
  refused("zen", "cpu/cycles,cmask=1/", "the generic event 'cycles' has no field 'cmask'")
end)

t.test("Intel's memory events are unsupported elsewhere, and not misspelt", function()
  local reasons = {
    zen = "the kernel does not offer this event on this CPU",
    ["no-pmu"] = "this machine has no hardware PMU",
  }
  for machine, reason in pairs(reasons) do
    for _, text in ipairs { "mem-loads", "mem-stores:pp", "mem-loads/ldlat=4/" } do
      t.equal(event(machine, text).unsupported, { status = "unsupported", reason = reason })
    end
    refused(machine, "mem-lods", "unknown event")
  end
end)

t.test("a field replaces the bits of an alias or a config", function()
  t.equal(codes("sapphire-rapids", "cpu/mem-loads,ldlat=30/"), "cpu 4 1cd 1e")
  t.equal(codes("sapphire-rapids", "mem-loads/ldlat=4/"), "cpu 4 1cd 4")
  t.equal(codes("sapphire-rapids", "cpu/umask=2,config=0x1ff/"), "cpu 4 2ff")
end)

t.test("an alias's parameter must be given", function()
  refused("neoverse", "arm_cmn/watchpoint_up/", "needs a value for 'wp_val'")
  t.equal(codes("neoverse", "arm_cmn/watchpoint_up,wp_val=7/"), "arm_cmn_0 10 7770 7")
end)

t.test("an uncore event is counted in every box, on one CPU a socket, in bytes", function()
  for _, text in ipairs {
    "uncore_imc/cas_count_read/",
    "imc/cas_count_read/",
    "uncore_imc*/cas_count_read/",
    "cas_count_read",
  } do
    local reads = event("sapphire-rapids", text)
    t.equal({ #reads.encodings, reads.unit, reads.scale }, { 12, "B", 64 }, text)
    t.equal(reads.encodings[11], {
      pmu = "uncore_imc_10",
      class = "uncore",
      cpus = { 0, 56 },
      attr = { type = 30, config = 0xcf05 },
    })
  end
  t.equal(#event("sapphire-rapids", "uncore_imc/event=1/").encodings, 12)
  t.equal(codes("sapphire-rapids", "uncore_imc_1/event=1/"), "uncore_imc_1 21 1")
  t.equal(#event("alder-lake", "data_read").encodings, 2)
end)

t.test("counts of different things are never added", function()
  refused(
    "sapphire-rapids",
    "clockticks",
    "ambiguous",
    "uncore_imc/clockticks/ or uncore_cha/clockticks/"
  )
  refused("zen", "*/event=1/", "cannot be added")
end)

t.test("energy has its scale and unit, and an alias its flags", function()
  local energy = event("zen", "power/energy-pkg/")
  t.equal({ energy.unit, energy.scale, energy.encodings[1].cpus }, { "Joules", 2.0 ^ -32, { 0 } })
  local flags = { ["energy-pkg.per-pkg"] = 1, ["energy-pkg.snapshot"] = 1 }
  energy = event(sysfs.machine("zen", { [DEVICES .. "power/events"] = flags }), "energy-pkg")
  t.equal(energy.snapshot, true)
end)

t.test("another machine's PMU is unsupported, not a mistake", function()
  for text, reason in pairs {
    ["cpu/event=0x3c/u"] = "this machine has no hardware PMU",
    ["topdown-retiring"] = "this machine has no hardware PMU",
    ["power/energy-pkg/"] = "this machine has no PMU 'power'",
    ["uncore_imc/cas_count_read/"] = "this machine has no PMU 'uncore_imc'",
    ["77:1"] = "this machine has no PMU of type 77",
  } do
    t.equal(event("no-pmu", text).unsupported, { status = "unsupported", reason = reason })
  end
end)

local SHARES = "topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound"

t.test("the top-down shares are grouped under slots, and add up to 1", function()
  local set = events("sapphire-rapids", "@topdown")
  t.equal({ #set.groups, names(set.groups[1].events) }, { 1, "slots " .. SHARES })
  t.equal(names(set.events), "slots " .. SHARES)
  t.equal(names(set.metrics), "retiring bad-speculation frontend-bound backend-bound")
  local counts = {
    ["topdown-retiring"] = 40,
    ["topdown-bad-spec"] = 10,
    ["topdown-fe-bound"] = 5,
    ["topdown-be-bound"] = 25,
  }
  t.equal(shares(set, counts), { 0.5, 0.125, 0.0625, 0.3125 })
  t.equal(names(events("sapphire-rapids", { set, "cs" }).groups[1].events), "slots " .. SHARES)
end)

t.test("slots leads however a share was asked for", function()
  for text, expected in pairs {
    ["topdown-mem-bound:u"] = "slots:u topdown-mem-bound:u",
    ["cpu/event=0,umask=0x81/,slots"] = "slots cpu/event=0,umask=0x81/",
    ["{cycles,topdown-retiring,slots}"] = "slots cycles topdown-retiring",
    ["{cycles,topdown-retiring}:D"] = "slots cycles topdown-retiring",
  } do
    local set = events("sapphire-rapids", text)
    t.equal({ #set.groups, names(set.groups[1].events) }, { 1, expected })
    t.equal({ #set.events, set.groups[1].events[1].leads }, { #set.groups[1].events, true })
    t.equal(
      { set.groups[1].events[1].pinned, set.groups[1].events[2].pinned },
      { text:find ":D" and true }
    )
  end
  t.equal(events("sapphire-rapids", "slots,cpu/event=1/").groups, {})
end)

t.test("top-down on a hybrid CPU takes each kind of core's own events", function()
  local group = events("alder-lake", "@topdown").groups[1].events
  t.equal({ #group[1].encodings, #group[2].encodings }, { 1, 2 })
  t.equal(codes("alder-lake", "cpu_atom/topdown-bad-spec/"), "cpu_atom 10 73")
  t.equal(events("alder-lake", "cpu_atom/topdown-bad-spec/").groups, {})
end)

t.test("the older top-down events give the same four shares", function()
  local counts = {
    ["topdown-total-slots"] = 200,
    ["topdown-slots-retired"] = 400,
    ["topdown-slots-issued"] = 460,
    ["topdown-recovery-bubbles"] = 10,
    ["topdown-fetch-bubbles"] = 50,
  }
  t.equal(shares(events("skylake", "@topdown"), counts), { 0.5, 0.125, 0.0625, 0.3125 })
end)

t.test("top-down is unsupported, with the reason, where it would be wrong or is absent", function()
  local smt =
    sysfs.machine("skylake", { [DEVICES .. "cpu/events/topdown-total-slots"] = "event=0x3c,any=1" })
  t.contains(event(smt, "@topdown").unsupported.reason, "turn SMT off")
  t.contains(event("zen", "@topdown").unsupported.reason, "does not offer")
  t.contains(event("neoverse", "backend-bound").unsupported.reason, "does not offer")
end)

t.test("the iTLB's miss rate allows for x86 counting only hits as loads", function()
  local counts = { ["iTLB-loads"] = 100, ["iTLB-load-misses"] = 25 }
  t.equal(shares(events("zen", "itlb-miss-rate"), counts), { 0.2 })
  t.equal(shares(events("neoverse", "itlb-miss-rate"), counts), { 0.25 })
end)
