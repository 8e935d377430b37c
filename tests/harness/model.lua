-- Runs programs on the model of the x86 PMU drivers in tests/model/.

local core = require "pcrun.core"
local cpus = require "model.cpus"
local sysfs = require "harness.sysfs"
local t = require "harness"
local tables = require "pcrun.base.tables"

local model = { CPUS = tables.keys(cpus) }

local Machine = {}
Machine.__index = Machine

local KINDS = { intel = 0, amd = 1, ibs = 2, uncore = 3, free_running = 4 }
local CORE_TYPES = { cpu = 4, cpu_core = 4, cpu_atom = 10 }
local ANY_CORE = 1
local USUAL_RATES = {
  cycles = 1,
  ["ref-cycles"] = 1,
  instructions = 2,
  branches = 0.4,
  ["L1-dcache-loads"] = 0.5,
}
-- stylua: ignore
local HARDWARE = tables.positions {
  "cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
  "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
}
local CACHES = tables.positions { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch" }
local ACCESSES =
  { loads = 0, stores = 0x100, ["load-misses"] = 0x10000, ["store-misses"] = 0x10100 }
local ALIASES = { cycles = "cpu-cycles", branches = "branch-instructions" }

local library

local function build()
  if not library then
    t.need_program "cc"
    local path = t.folder() .. "/model.so"
    local line = 'cc -O1 -D_GNU_SOURCE -shared -fPIC -Wl,-z,now -o "$0" tests/model/*.c -ldl'
    local run = t.exec { "sh", "-c", line, path }
    assert(run.status == 0, run.err)
    library = path
  end
  return library
end

-- Whether libpfm4 and perf see the model's CPU, and not this machine's.
function model.answers_cpuid()
  return t.read("/proc/cpuinfo"):find " cpuid_fault" ~= nil
end

local function generic_attr(name)
  if HARDWARE[name] then
    return 0, HARDWARE[name] - 1
  end
  local cache, access = name:match "^(.*)%-(%a+%-misses)$"
  if not cache then
    cache, access = name:match "^(.*)%-(%a+)$"
  end
  return 3, CACHES[cache] - 1 | ACCESSES[access]
end

local function add_rates(rows, pmu, rates)
  for key, rate in pairs(rates or {}) do
    local code = type(key) == "table" and key or { key, 0 }
    table.insert(rows.rates, { pmu, code[1], code[2], math.floor(rate * 1000 + 0.5) })
  end
end

-- Adds a kind of core to the description, and gives its folder in sysfs.
local function add_core(rows, name, driver, cpu)
  local number, events = CORE_TYPES[name], driver.events
  local shares, aux = driver.has_shares and 1 or 0, driver.needs_aux and 1 or 0
  table.insert(rows.pmus, { number, KINDS[driver.kind], driver.counters, shares, aux, cpu or -1 })
  add_rates(rows, number, driver.rates)
  for event, code in pairs(driver.generic) do
    local kind, config = generic_attr(event)
    code = type(code) == "table" and code or { code, 0 }
    table.insert(rows.generics, { number, kind, config, code[1], code[2] })
    add_rates(rows, number, { [code] = USUAL_RATES[event] })
    if kind == 0 then
      local select, umask = code[1] & 0xff | code[1] >> 32 << 8, code[1] >> 8 & 0xff
      events[ALIASES[event] or event] = ("event=%#x,umask=%#x"):format(select, umask)
    end
  end
  for _, list in ipairs { "constraints", "registers" } do
    for _, row in ipairs(driver[list] or {}) do
      table.insert(rows[list], { number, table.unpack(row) })
    end
  end
  local caps = { max_precise = driver.kind == "intel" and 3 or 0 }
  return {
    type = number,
    cpus = cpu,
    format = driver.format,
    events = events,
    caps = caps,
    rdpmc = 1,
  }
end

local function add_devices(rows, folders, modelled, cpu)
  local msr = { type = 13, format = { event = "config:0-63" }, events = { tsc = "event=0x00" } }
  local listed = require("fixtures.machines." .. modelled.devices).pmus
  for name, pmu in pairs(tables.merge({ msr = msr }, listed, modelled.own_devices or {})) do
    if not CORE_TYPES[name] then
      local kind = pmu.cpumask and "uncore" or name == "msr" and "free_running" or "ibs"
      table.insert(rows.pmus, { pmu.type, KINDS[kind], kind == "ibs" and 1 or 0xf, 0, 0, -1 })
      folders[name] = tables.merge({}, pmu, { cpumask = pmu.cpumask and cpu })
    end
  end
  add_rates(rows, msr.type, { [0] = 1 })
end

local function describe(rows)
  local lines = {}
  for _, list in ipairs { "is", "pmus", "generics", "constraints", "registers", "rates" } do
    table.insert(lines, ("%x"):format(#rows[list]))
    for _, row in ipairs(rows[list]) do
      table.insert(lines, ("%x "):rep(#row):format(table.unpack(row)))
    end
  end
  return table.concat(lines, "\n")
end

local function signature(_, family, number, stepping)
  local base = math.min(family, 15)
  return family - base << 20 | number >> 4 << 16 | base << 8 | (number & 15) << 4 | stepping
end

local CPUINFO = "processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nstepping\t: %d\n"

-- The options are in docs/testing.md.
function model.new(name, options)
  options = options or {}
  local cpu, own = cpus[name] or error("no model of " .. name), core.get_affinity()
  local id = options.id or cpu.id
  t.need_machine(core.identity().arch == "x86_64", "an x86-64 CPU")
  t.need_events "cpu-clock:u"
  local smt, watchdog = options.smt ~= false, options.watchdog == false and 0 or 1
  local cores, folders = cpu.cores(smt), {}
  t.need_machine(own[2] or not cores.cpu_atom, "two CPUs")
  local is_amd = id[1] == "AuthenticAMD" and 1 or 0
  local unprivileged, steady = options.unprivileged and 1 or 0, options.steady and 1 or 0
  local rows = { pmus = {}, generics = {}, constraints = {}, registers = {}, rates = {} }
  rows.is = { { is_amd, signature(table.unpack(id)), watchdog, unprivileged, steady } }
  add_rates(rows, ANY_CORE, options.rates)
  for pmu, driver in pairs(cores) do
    folders[pmu] = add_core(rows, pmu, driver, ({ cpu_core = own[1], cpu_atom = own[2] })[pmu])
  end
  local old_places = tables.merge({}, folders)
  add_devices(rows, folders, cpu, own[1])
  tables.merge(
    folders,
    { software = { type = 1 }, tracepoint = { type = 2 }, breakpoint = { type = 5 } }
  )
  local online = table.concat(own, ",", 1, math.min(#own, 2))
  local root = sysfs.tree({
    description = describe(rows),
    ["sys/bus/event_source/devices"] = folders,
    ["sys/devices"] = old_places,
    ["sys/devices/system/cpu"] = { online = online, ["smt/active"] = smt and 1 or 0 },
    ["proc/sys/kernel/nmi_watchdog"] = watchdog,
    ["proc/cpuinfo"] = CPUINFO:format(table.unpack(id)) .. "model name\t: a model of " .. name,
  }, sysfs.marks_of(folders), options.files or {})
  local env = {
    PMU_MODEL = root,
    LD_PRELOAD = build(),
    ASAN_OPTIONS = (os.getenv "ASAN_OPTIONS" or "") .. ":verify_asan_link_order=0",
    LIBPFM_FORCE_PMU = not model.answers_cpuid() and cpu.libpfm,
  }
  return setmetatable({ root = root, env = env, cpus = own, online = online }, Machine)
end

-- As t.exec. `on` is the CPUs to run on. The result also has the calls on hardware events: those
-- that `opened`, were `refused`, and were `mapped`.
function Machine:exec(spec)
  local log = t.file(self.root .. "/log", "")
  local words = { "taskset", "-c", spec.on or self.online, table.unpack(spec) }
  words.env, words.cwd, words.stdin =
    tables.merge({}, self.env, spec.env or {}), spec.cwd, spec.stdin
  local run = tables.merge(t.exec(words), { opened = {}, refused = {}, mapped = {} })
  for line in io.lines(log) do
    local call = {}
    for key, value in line:gmatch "(%S+)=(%S+)" do
      call[key] = tonumber(value)
    end
    table.insert(
      line:find "^map" and run.mapped or call.error == 0 and run.opened or run.refused,
      call
    )
  end
  return run
end

-- As t.run.
function Machine:run(spec)
  local run = self:exec(tables.merge({}, spec, { t.pcrun, table.unpack(spec) }))
  t.equal(run.status, spec.status or 0, "the status, after\n" .. run.out .. run.err)
  return run
end

return model
