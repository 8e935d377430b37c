-- What today's x86 drivers demand, on the model of them.
local cpu_tables = require "harness.cpu_tables"
local model = require "harness.model"
local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"
local tables = require "pcrun.base.tables"

local SLOTS, MEM_LOADS, MEM_LOADS_AUX, IBS = 0x400, 0x1cd, 0x8203, 9
local SHARES = { "retiring", "bad-speculation", "frontend-bound", "backend-bound" }

-- Runs until it has had 30 ms of a CPU, which is 120 periods at the usual rate.
local BUSY = {
  t.pcrun,
  t.file(
    "busy.lua",
    "local stop = os.clock() + 0.03\nrepeat for _ = 1, 1e5 do end until os.clock() > stop"
  ),
}

local machines = setmetatable({}, {
  __index = function(all, name)
    all[name] = model.new(name, { steady = true })
    return all[name]
  end,
})

-- The saved result of a command on the first CPU, which on Alder Lake is a P-core.
local function measure(machine, verb, ...)
  local path = t.folder() .. "/run.json"
  local words = tables.append(
    { verb, "--save", path },
    { ... },
    verb == "stat" and { "true" } or BUSY
  )
  words.on = machine.cpus[1]
  local run = machine:run(words)
  return pc.read(path)[1], run
end

local function last_sampler(run)
  local samplers = tables.filter(run.opened, function(call)
    return call.period > 0
  end)
  return samplers[#samplers]
end

local function near(actual, expected, what)
  t.between(actual, expected * 0.99, expected * 1.01, what)
end

t.test("top-down shares are counted behind slots, and listed", function()
  for _, name in ipairs { "sapphire-rapids", "alder-lake" } do
    local result = measure(machines[name], "stat", "-e", "@topdown")
    for index, share in ipairs { 0.4, 0.1, 0.2, 0.3 } do
      near(result:get(SHARES[index]), share, name)
    end
    t.contains(machines[name]:run({ "list", "@topdown" }).out, "yes  @topdown")
  end
end)

t.test("a formula of a share and another event is read from the group of slots", function()
  local events = "@topdown, each = topdown-retiring / instructions"
  local result = measure(machines["sapphire-rapids"], "stat", "-e", events)
  near(result:get "each", 1.2)
  t.equal({ result:entry("each").status, result:entry("retiring").status }, { "exact", "exact" })
end)

t.test("two spellings of a share, or of slots, read one counter", function()
  for name, pmu in pairs { ["sapphire-rapids"] = "cpu", ["alder-lake"] = "cpu_core" } do
    for _, list in ipairs {
      "%s,topdown-retiring,@topdown,slots",
      "{%s,slots,topdown-retiring,topdown-be-bound}",
    } do
      local share, slots = pmu .. "/topdown-retiring/", pmu .. "/event=0,umask=4/"
      local result = measure(machines[name], "stat", "-e", list:format(share .. "," .. slots))
      for _, entry in ipairs(result.cases[1].values) do
        t.equal(entry.status, "exact", entry.name)
      end
      t.equal(result:get(share), result:get "topdown-retiring")
      t.equal(result:get(slots), result:get "slots")
      near(result:get(share) / result:get "slots", 0.4, name)
      near(result:get "topdown-be-bound" / result:get "slots", 0.3, name)
    end
  end
end)

-- What stat says on the first CPU, on one line, with these rows as the vendors' tables.
local function said(name, rows, ...)
  local env = { PCRUN_TABLES = sysfs.tree(cpu_tables.layout(rows)) }
  local run = machines[name]:run { env = env, on = machines[name].cpus[1], "stat", ... }
  return (run.err:gsub("%s+", " ")), run.err
end

local RETIRING =
  { MetricName = "retiring", MetricExpr = "instructions / cycles", ScaleUnit = "100%" }

t.test("a top-down refusal names what would work", function()
  t.contains(said("zen4", { RETIRING }, "-M", "retiring", "true"), "-M cpu/retiring/")
  t.lacks(said("zen3", {}, "-M", "retiring", "true"), "cpu/retiring/")
  for _, flag in ipairs { "--topdown", "--td-level" } do
    t.contains(t.run({ "stat", flag, "true", status = 2 }).err, "pcrun topdown")
  end
end)

local function need_whole_cpus()
  local whole <close> = pc.group { "cpu-clock", cpus = "all" }
  t.need_privilege(whole, "counting whole CPUs")
end

t.test("with SMT, Skylake's refusal for whole cores names the tables' shares", function()
  need_whole_cpus()
  local text = said("skylake", {}, "-a", "--per-core", "-e", "@topdown", "true")
  t.contains(text, "the built-in shares do not support", "@TopdownL1")
end)

t.test("a percentage has perf's two spaces before its name", function()
  local _, text = said("zen4", { RETIRING }, "-x,", "-M", "cpu/retiring/", "true")
  t.contains(text, ",%  cpu/retiring/")
end)

t.test("a metric of one kind of core says so once", function()
  local row = { MetricName = "big", MetricExpr = "instructions / cycles", Unit = "cpu_core" }
  local words = { "stat", "-M", "cpu_core/big/", "true" }
  words.env = { PCRUN_TABLES = sysfs.tree(cpu_tables.layout { row }) }
  local text = machines["alder-lake"]:run(words).err:gsub("%s+", " ")
  t.contains(text, "cpu_core/big/ has inputs that count only while")
  t.equal(select(2, text:gsub("one kind of core", "")), 1)
end)

t.test("on Zen, the share beside dTLB misses is said to be of the second level", function()
  local words = { "-e", "dTLB-loads,dTLB-load-misses", "true" }
  t.contains(said("zen4", {}, table.unpack(words)), "second-level")
  t.lacks(said("skylake", {}, table.unpack(words)), "second-level")
  local profile = measure(machines.zen4, "record", "-i", "-M", words[2])
  t.contains(table.concat(profile.notes), "second-level")
end)

t.test("Zen 4 and 5 have their own uncore", function()
  need_whole_cpus()
  local events = "amd_df/event=0x1f,umask=0x7fe/,amd_l3/event=0xac,enallcores=1/,"
    .. "amd_umc/event=0xa,rdwrmask=1/"
  for _, name in ipairs { "zen4", "zen5" } do
    local _, run = measure(machines[name], "stat", "-e", events)
    local configs = tables.positions(tables.column(run.opened, "config"))
    assert(configs[0x700fe1f] and configs[1 << 47 | 0xac] and configs[0x10a], name)
  end
end)

t.test("samples carry the shares, behind a slots that does not sample", function()
  for _, name in ipairs { "sapphire-rapids", "alder-lake" } do
    local profile, run = measure(machines[name], "record", "-i", "-M", "@topdown")
    t.equal({ run.opened[1].config, run.opened[1].period }, { SLOTS, 0 })
    t.between(profile:samples()().delta.retiring, 0, 1, name)
  end
end)

t.test("samples carry both spellings of a share on a hybrid CPU", function()
  local share = "cpu_core/topdown-retiring/"
  local profile = measure(machines["alder-lake"], "record", "-i", "-M", share .. ",retiring")
  assert(profile:get(share) > 0)
  t.equal(profile:get "topdown-retiring", profile:get(share))
  local delta = profile:samples()().delta
  t.equal(delta["topdown-retiring"], assert(delta[share]))
end)

t.test("a share cannot trigger samples, and says where it belongs", function()
  local _, run = measure(machines["sapphire-rapids"], "record", "-e", "cycles,topdown-retiring")
  t.contains((run.err:gsub("%s+", " ")), "topdown-retiring: the kernel counts it, but refuses")
end)

local function is_mapped(machine, events, on)
  local script = "local pc = require 'pcrun'; pc.count { pc.kernel.spin { n = 10 }, events = ... }"
  return machine:run({ on = on, t.file("count.lua", script), events }).mapped[1] ~= nil
end

t.test("shares are never read by rdpmc, which gives fractions", function()
  t.equal(is_mapped(machines["sapphire-rapids"], "instructions"), true)
  t.equal(is_mapped(machines["sapphire-rapids"], "@topdown"), false)
end)

t.test("a thread that can change its kind of core reads no raw code by rdpmc", function()
  local hybrid = machines["alder-lake"]
  t.equal(is_mapped(hybrid, "instructions"), true)
  t.equal(is_mapped(hybrid, "r2c2"), false)
  t.equal(is_mapped(hybrid, "r2c2", hybrid.cpus[2]), true)
end)

t.test("loads are sampled behind mem-loads-aux, where the core has that", function()
  for name, leader in pairs {
    skylake = MEM_LOADS,
    ["sapphire-rapids"] = MEM_LOADS_AUX,
    ["alder-lake"] = MEM_LOADS_AUX,
  } do
    local profile, run = measure(machines[name], "record", "-d", "-e", "mem-loads")
    assert(profile.count > 0 and profile.triggers[1].precision >= 2, name)
    for _, call in ipairs(run.opened) do
      t.equal(call.leader, call.pmu == 4 and leader or 0x5d0, name)
      t.equal(call.period == 0, call.config == MEM_LOADS_AUX, name)
    end
  end
end)

t.test("a refusal blames no modifier that was not given", function()
  -- Without the alias, pcrun cannot know what the kernel is asking for.
  local machine = model.new "sapphire-rapids"
  os.remove(machine.root .. "/sys/bus/event_source/devices/cpu/events/mem-loads-aux")
  local run = machine:run { "record", "-d", "-e", "mem-loads", "true", status = 1 }
  t.contains(run.err, "cannot sample on mem-loads")
  t.lacks(run.err, "modifier")
end)

t.test("on AMD, precision and data addresses reach IBS", function()
  for _, options in ipairs { { "-e", "cycles:pp" }, { "-d" }, { "-e", "instructions,cycles:P" } } do
    local profile, run = measure(machines.zen4, "record", "-i", table.unpack(options))
    t.equal(profile.triggers[#profile.triggers].precision, 2)
    t.equal(last_sampler(run).pmu, IBS)
  end
end)

t.test("on AMD, what IBS cannot take is sampled without precision, with a note", function()
  for event, machine in pairs {
    ["instructions:p"] = machines.zen3,
    ["cycles:up"] = machines.zen3,
    ["cycles:p"] = model.new("zen3", { unprivileged = true }),
  } do
    local profile = measure(machine, "record", "-e", event)
    assert(profile.count > 0 and not profile.triggers[1].precision, event)
    t.contains(table.concat(profile.notes), "precision 1 was refused", "on AMD only cycles")
  end
end)

t.test("reference cycles are not the crystal's, with libpfm4 choosing its own tables", function()
  t.need_machine(model.answers_cpuid(), "a cpuid that can fault")
  for _, name in ipairs { "cpu_clk_unhalted.ref_tsc", "unhalted_reference_cycles" } do
    near(measure(machines.skylake, "stat", "-e", "r = " .. name .. " / cycles"):get "r", 1, name)
  end
end)

t.test("a table for one kind of core is never used on the other", function()
  t.need_machine(model.answers_cpuid(), "a cpuid that can fault")
  -- Only the E-cores have the first name. Both have the second, under different codes.
  local ONE, BOTH = "topdown_fe_bound.all", "br_inst_retired.cond"
  local function opened(machine, name)
    local found = {}
    for _, call in ipairs(machine:exec({ t.pcrun, "stat", "-e", name, "true" }).opened) do
      found[("%d %x"):format(call.pmu, call.config)] = call.inherit == 1 or nil
    end
    return tables.keys(found)
  end
  local hybrid = model.new "alder-lake"
  local listed = hybrid:run({ "list", "vendor" }).out
  t.need_machine(listed:find(ONE, 1, true), "a libpfm4 that knows Alder Lake")
  t.equal({ opened(hybrid, ONE), opened(hybrid, BOTH) }, { { "10 71" }, { "10 7ec4", "4 11c4" } })
  local without_e_cores = model.new("sapphire-rapids", { id = { "GenuineIntel", 6, 0x97, 5 } })
  t.equal({ opened(without_e_cores, ONE), opened(without_e_cores, BOTH) }, { {}, { "4 11c4" } })
  t.lacks(without_e_cores:run({ "list", "vendor" }).out, ONE)
end)

t.test("events that are read with samples leave the watchdog its counter", function()
  local events = "r1,r2,r4,r5,r6"
  local profile = measure(machines.zen4, "record", "-i", "-M", events)
  assert(profile.count > 0 and profile:get "r5")
  t.contains(profile:entry("r6").reason, "does not fit", "NMI watchdog")
  profile = measure(model.new("zen4", { watchdog = false }), "record", "-i", "-M", events)
  assert(profile.count > 0 and profile:get "r6")
end)

t.test("triggers that would fill the counters take turns beside the watchdog", function()
  local profile = measure(machines.skylake, "record", "-i", "-e", "cycles,r1,r2,r4,r5")
  for _, trigger in ipairs(profile.triggers) do
    assert(trigger.samples > 0, trigger.name)
  end
end)

t.test("dtlb-miss-rate is of all accesses on Zen too", function()
  near(measure(machines.zen3, "stat", "-e", "dtlb-miss-rate"):get "dtlb-miss-rate", 0.002)
  near(measure(machines.skylake, "stat", "-e", "dtlb-miss-rate"):get "dtlb-miss-rate", 0.02)
end)
