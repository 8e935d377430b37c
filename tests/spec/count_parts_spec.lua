-- Dividing counts by place, thread and PMU, and confining them to one level.

local by_pmu = require "pcrun.measure.counters.by-pmu"
local model = require "harness.model"
local parts = require "pcrun.verb.count.parts"
local pc = require "pcrun"
local results = require "harness.results"
local stat = require "harness.stat"
local sysfs = require "harness.sysfs"
local t = require "harness"
local tables = require "pcrun.base.tables"
local topology = require "pcrun.base.topology"
local values = require "pcrun.verb.count.values"

local function steps(text)
  return pc.command(stat.words("steps", text))
end

local function names(list)
  return tables.column(list, "name")
end

-- Two sockets of two dies, with cores 2 and 10 on each; CPU n + 8 is the sibling of CPU n.
local function server()
  local cpus = { online = "0-15" }
  for cpu = 0, 15 do
    cpus["cpu" .. cpu] = {
      ["node" .. cpu % 8 // 2] = {},
      topology = {
        physical_package_id = cpu % 8 // 4,
        die_id = cpu % 4 // 2,
        core_id = cpu % 2 == 0 and 10 or 2,
      },
    }
  end
  return sysfs.tree { ["sys/devices/system/cpu"] = cpus }
end

local function listed(kind, cpus, root)
  return tables.map(topology.places(kind, cpus, root), function(place)
    return place.name .. "=" .. table.concat(place.cpus, ",")
  end)
end

t.test(
  "places join siblings, keep equal core ids apart, and are in the order of their ids",
  function()
    local root, cpus = server(), { 0, 1, 2, 4, 8 }
    t.equal(
      listed("core", cpus, root),
      { "S0-D0-C2=1", "S0-D0-C10=0,8", "S0-D1-C10=2", "S1-D0-C10=4" }
    )
    t.equal(listed("die", cpus, root), { "S0-D0=0,1,8", "S0-D1=2", "S1-D0=4" })
    t.equal(listed("socket", cpus, root), { "S0=0,1,2,8", "S1=4" })
    t.equal(listed("node", cpus, root), { "N0=0,1,8", "N1=2", "N2=4" })
  end
)

t.test("a machine may lack dies and nodes, but a socket is not guessed", function()
  local topologies = { physical_package_id = 36, core_id = 0, die_id = -1 }
  local root = sysfs.tree { ["sys/devices/system/cpu/cpu0/topology"] = topologies }
  t.equal(
    { listed("core", { 0 }, root), listed("node", { 0 }, root) },
    { { "S36-D0-C0=0" }, { "N0=0" } }
  )
  t.raises(function()
    topology.places("socket", { 1 }, root)
  end, "cannot tell the socket of CPU 1")
end)

-- Counters of one event, as if opened. A part is a target and its instances: PMU, count, running.
local function opened(event, described)
  local open, words = { event = event, id = 1, parts = {} }, {}
  for index, each in ipairs(described) do
    local part = { target = each.target, pmus = {} }
    for at, instance in ipairs(each) do
      part[at], part.pmus[at] = { group = #words + 1, value = #words + 4 }, instance[1]
      tables.append(words, { 0, 1000, instance[3] or 1000, instance[2] })
    end
    open.parts[index] = part
  end
  return open, words
end

local function event_on(machine, name)
  return pc.events(name, { root = sysfs.machine(machine) }).events[1]
end

t.test(
  "a socket has its uncore's count, even if that is read from a CPU outside the scope",
  function()
    local counter = require "pcrun.measure.counters.counter"
    local open, words = opened(event_on("sapphire-rapids", "uncore_cha/clockticks/"), {
      { target = { cpu = 0 }, { "uncore_cha_0", 1 } },
      { target = { cpu = 4 }, { "uncore_cha_0", 20 } },
      { target = { cpu = 0 }, { "uncore_cha_1", 300 } },
      { target = { cpu = 4 }, { "uncore_cha_1", 4000 } },
    })
    local found = parts.of({ targets = { { cpu = 5 }, { cpu = 6 } } }, "socket", server())
    t.equal(tables.column(found, "label"), { { name = "S1", socket = 1, cpus = { 5, 6 } } })
    t.equal(counter.entry(open, words, found[1].target).value, 4020)
    local boxes = tables.map(by_pmu.split(open), function(one)
      local entry = counter.entry(one, words, found[1].target)
      return entry.name .. " " .. entry.value
    end)
    t.equal(boxes, { "uncore_cha_0/clockticks/ 20", "uncore_cha_1/clockticks/ 4000" })
  end
)

t.test("each PMU's share has perf's name", function()
  local root = sysfs.machine "alder-lake"
  for name, expected in pairs {
    cycles = "cpu_core/cycles/",
    ["cpu_core/mem-loads/"] = "cpu_core/mem-loads/",
    data_read = "data_read [uncore_imc_free_running_0]",
    tsc = "tsc [msr]",
    ["msr/tsc,name=ticks/"] = "ticks",
  } do
    local event = pc.events(name, { root = root }).events[1]
    t.equal(by_pmu.name(event, event.encodings[1]), expected)
  end
  local cycles = event_on("skylake", "cycles")
  t.equal(by_pmu.name(cycles, cycles.encodings[1]), "cycles")
end)

t.test("a kind of core is not scaled up, and has no count if the sum missed time", function()
  local event, timing = event_on("alder-lake", "cycles"), { merge = false }
  local function shares(on_core, on_atom)
    local open, words =
      opened(event, { { target = {}, { "cpu_core", 90, on_core }, { "cpu_atom", 5, on_atom } } })
    local counters = {
      pass = { items = { event } },
      counter = function()
        return open
      end,
    }
    local counts = values.of(counters, { words = words, was_on = true }, timing)
    return tables.map(values.conclude(counts, timing).values, function(entry)
      return ("%s %s"):format(entry.value, entry.status)
    end)
  end
  t.equal(shares(900, 100), { "90 exact", "5 exact" })
  t.equal(shares(1000, 0), { "90 exact", "nil not-counted" })
  t.equal(shares(400, 100), { "nil not-counted", "nil not-counted" })
end)

t.test("merge = false divides real counters, over repeats, and metrics keep the sum", function()
  local root = sysfs.machine "alder-lake"
  local set = pc.events({ "cycles:u", pc.metric { "twice", "2 * cycles:u" } }, { root = root })
  -- Page faults stand in on one PMU, and an event that never happens on the other.
  for index, encoding in ipairs(set.events[1].encodings) do
    encoding.class, encoding.cpus = "other", nil
    encoding.attr.type, encoding.attr.config = 1, index == 1 and 2 or 9
  end
  local case = pc.count({ steps "touch 300", events = set, merge = false, repeats = 2 }).cases[1]
  t.equal(names(case.values), { "cycles:u [cpu_core]", "cycles:u [cpu_atom]", "twice" })
  local faults = case.values[1]
  t.between(faults.value, 300, 599)
  t.equal({ faults.pmu, faults.event, type(faults.spread) }, { "cpu_core", "cycles:u", "number" })
  t.equal({ case.values[2].value, case:get "twice" }, { 0, 2 * faults.value })
end)

t.test("on a model of a hybrid CPU, each core has the rows that perf gives it", function()
  stat.need_whole_machine()
  t.need_program "perf"
  t.need_machine(model.answers_cpuid(), "a CPUID that the model can answer")
  local machine, found = model.new "alder-lake", {}
  t.need_machine(machine.online == "0,1", "CPUs 0 and 1")
  local line = "stat -x, -a --per-core --no-merge -e cycles,instructions true"
  for index, tool in ipairs { t.pcrun, "perf" } do
    found[index] = tables.map(stat.rows(machine:exec(stat.words({ tool }, line)).err), function(row)
      return table.concat({ row[1], row[2], row[5], tonumber(row[3]) and "counted" or row[3] }, " ")
    end)
  end
  t.equal(#found[1], 4)
  if t.exec({ "perf", "--version" }).out:find "version 6%.1%." then
    t.equal(found[1], found[2])
  end
end)

t.test("places add up to the total, and are saved", function()
  stat.need_whole_machine()
  local result = pc.count { steps "touch 300", events = "page-faults", cpus = "all", per = "core" }
  local case, sum, cpus = pc.read(results.saved(result))[1].cases[1], 0, 0
  for _, part in ipairs(case.parts) do
    t.equal(part.name, ("S%d-D%d-C%d"):format(part.socket, part.die, part.core))
    sum, cpus = sum + part:get "page-faults", cpus + part:entry("page-faults").cpus
  end
  t.equal({ sum, cpus }, { case:get "page-faults", result.machine.cpus })
end)

t.test("the machine's threads are counted apart, and only those with a count are listed", function()
  stat.need_whole_machine()
  local result = pc.count {
    steps "touch 300",
    events = "page-faults",
    cpus = "all",
    per = "thread",
  }
  local case = result.cases[1]
  if case:entry("page-faults").status == "denied" then
    t.skip "some of this machine's threads may not be counted"
  end
  local sum, previous = 0, math.huge
  for _, row in ipairs(pc.format.counts(case)) do
    t.between(row.value, 1, previous)
    sum, previous = sum + row.value, row.value
  end
  t.equal({ sum, sum >= 300, case.scope }, { case:get "page-faults", true, "all threads" })
end)

t.test("a thread that ends between passes is not given another's values", function()
  stat.need_whole_machine()
  local ending <close> = stat.background { "sleep", "600" }
  local line = 'kill -9 "$0" 2>&-; while grep -qs "^State:.[^ZX]" /proc/$0/status; do :; done'
  local case = pc.count({
    pc.command { "sh", "-c", line, tostring(ending.pid) },
    events = "task-clock, allocations", -- the heap takes a pass of its own
    passes = true,
    cpus = "all",
    per = "thread",
  }).cases[1]
  if case:entry("task-clock").status == "denied" then
    t.skip "some of this machine's threads may not be counted"
  end
  local part = case.parts[tables.positions(tables.column(case.parts, "tid"))[ending.pid]]
  t.contains(part:entry("allocations").reason, "the thread ended before its pass")
end)

t.test("levels confines each event that did not choose, and leaves the given set alone", function()
  t.need_events "page-faults:k"
  t.need_exact_faults()
  local set, touch = pc.events "page-faults, minor-faults:u", pc.kernel.touch_pages { n = 200 }
  local function counted(levels)
    local result = pc.count { touch, events = set, levels = levels }
    local entry = result:entry "page-faults"
    return { entry.value, entry.levels, result:get "minor-faults:u" }
  end
  t.equal(counted "kernel", { 0, "kernel", 200 })
  t.equal(counted "user", { 200, "user", 200 })
  t.equal(counted(nil), { 200, "user+kernel", 200 })
  t.raises(function()
    counted "users"
  end, "did you mean 'user'?")
end)

local function socket(id, instructions, ipc)
  local function count(name, value)
    return { name = name, value = value, status = value and "exact" or "not-counted" }
  end
  local list =
    { count("task-clock", 500), count("cycles", 1000), count("instructions", instructions) }
  list[4] = { name = "ipc", metric = true, value = ipc, status = ipc and "scaled" or "not-counted" }
  list[5] = { name = "mine", metric = true, value = 7, status = "exact" }
  return { name = "S" .. id, socket = id, cpus = { id, id + 2 }, values = list }
end

t.test("metrics alone keep their columns when one is unknown", function()
  local split = { socket(0, 3000, 2.5), socket(1) }
  local case = { name = "x", start = 0, time = 1e9, values = split[1].values, parts = split }
  local result = require("pcrun.result").new { kind = "count", cases = { case } }
  local function rendered(name)
    return pc.format.render(result, function(_, out)
      pc.format.named(name)(result, out, ",", true)
    end)
  end
  t.equal(
    rendered "perf-csv",
    " time,socket,cpus,GHz,insn per cycle,mine,\n"
      .. "     1.000000000,S0,2,2.000,2.50,7.000,\n"
      .. "     1.000000000,S1,2,2.000,,7.000,\n"
  )
  t.contains(
    rendered "perf-json",
    '{"interval" : 1.000000000, "socket" : "S1", "aggregate-number" : 2, "GHz" : "2.000",'
      .. ' "insn per cycle" : "", "mine" : "7.000"}\n'
  )
  t.contains(rendered("metrics"):gsub(" +", " "), "S0 2.000 ~2.50 7\n 1.000 s S1 2.000 - 7")
end)

t.test("a formula with the machine's size has no value for a part of it", function()
  t.need_machine(pc.machine().cpus > 1, "two CPUs")
  local events = "share = 'cpu-clock' / #num_cpus_online, twice = 2 * share"
  local spec = { cpus = "all", per = "cpu", events = events, duration = "1ms" }
  local case = pc.count(spec).cases[1]
  t.need_privilege(case:get "share", "counting CPUs")
  t.contains(case.parts[1]:entry("share").reason, "#num_cpus_online, which is of the whole machine")
  t.equal(case.parts[1]:get "twice", nil)
end)
