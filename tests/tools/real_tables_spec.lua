-- The vendors' own tables, which `make deps-tables` installs, on sysfs trees of five CPUs.

local core = require "pcrun.core"
local cpu_tables = require "harness.cpu_tables"
local loaded = require "pcrun.event.cpu-tables"
local metric = require "pcrun.event.metric"
local metrics = require "pcrun.event.metric.vendor"
local model = require "harness.model"
local pc = require "pcrun"
local planner = require "pcrun.measure.counters.planner"
local pmus = require "pcrun.event.pmus"
local sysfs = require "harness.sysfs"
local t = require "harness"
local tables = require "pcrun.base.tables"

local REAL = os.getenv "REAL_TABLES" or ""

local function intel_core(has_shares)
  local format = { edge = "config:18", inv = "config:23", ldlat = "config1:0-15" }
  format.offcore_rsp, format.frontend = "config1:0-63", "config1:0-23"
  local events = has_shares
    and {
      ["topdown-heavy-ops"] = "event=0x00,umask=0x84",
      ["topdown-br-mispredict"] = "event=0x00,umask=0x85",
      ["topdown-fetch-lat"] = "event=0x00,umask=0x86",
      ["topdown-mem-bound"] = "event=0x00,umask=0x87",
    }
  return { format = format, events = events or {} }
end

local function box(type, format)
  format = tables.merge({ event = "config:0-7", umask = "config:8-15" }, format)
  return { type = type, cpumask = 0, format = format }
end

local MSR = { type = 113, format = { event = "config:0-63" }, events = { tsc = "event=0x00" } }
local CHA = { format = { thresh = "config:24-31" } }
local ZEN4_L3 = { enallcores = "config:47", enallslices = "config:46", sliceid = "config:48-50" }
ZEN4_L3.threadmask = "config:56-57"

-- The fixture, the CPU's id, its tables, and what the fixture lacks of its PMUs.
local CPUS = {
  skylake = { "skylake", "GenuineIntel-6-5E-3", { cpu = intel_core(), msr = MSR } },
  sapphirerapids = {
    "sapphire-rapids",
    "GenuineIntel-6-8F-8",
    { cpu = intel_core(true), msr = MSR, uncore_cha_0 = CHA, uncore_cha_1 = CHA },
  },
  alderlake = { "alder-lake", "GenuineIntel-6-97-2", { cpu_core = intel_core(true) } },
  amdzen3 = { "zen", "AuthenticAMD-25-21-0", {} },
  amdzen4 = {
    "zen",
    "AuthenticAMD-25-61-2",
    {
      amd_l3 = { format = ZEN4_L3 },
      amd_df = { format = { event = "config:0-7,32-37", umask = "config:8-15,24-27" } },
      amd_umc_0 = box(30, { rdwrmask = "config:8-9" }),
    },
  },
}

local function machine(name, smt)
  if not core.file_status(REAL) then
    t.skip "the vendors' tables are missing: run make deps-tables"
  end
  local fixture, id, more = table.unpack(CPUS[name])
  local topology = { core_cpus_list = 0, package_cpus_list = 0 }
  local root = sysfs.machine(fixture, cpu_tables.cpuinfo(id), {
    ["sys/bus/event_source/devices"] = more,
    ["sys/devices/system/cpu"] = { online = 0, ["smt/active"] = smt, ["cpu0/topology"] = topology },
    [cpu_tables.FOLDER] = {},
  })
  local link = ("%s/%s/arch"):format(root, cpu_tables.FOLDER)
  t.equal(t.exec({ "ln", "-s", REAL .. "/arch", link }).status, 0)
  t.equal(pc.tables({ root = root }).name, name)
  return root, loaded.of(pmus.at(root))
end

local FOUR_COUNTERS = {
  refusal = function() end,
  fits = function(groups)
    local used = 0
    for _, event in ipairs(tables.append({}, table.unpack(groups))) do
      -- Those with the code 0 are on fixed counters.
      used = used + (event.encodings[1].attr.config & 0xff == 0 and 0 or 1)
    end
    return used <= 4
  end,
}

-- Counts that differ, so that no difference of two is zero.
local function made_up(event)
  local value = 1000003
  for byte in event.key:gmatch "." do
    value = (value * 31 + byte:byte()) % 999983
  end
  return { status = "exact", value = 1e6 + value }
end

-- A refusal must come from the machine, and not from pcrun's reading of the table.
local function is_for_want_of_a_pmu(reason)
  return reason:find "this machine has no PMU '" or reason:find "unknown term '[as][pm][ei]"
end

for _, name in ipairs(tables.keys(CPUS)) do
  t.test(name .. ": every metric is planned and has a value, or lacks a PMU", function()
    for smt = 0, name == "skylake" and 1 or 0 do
      local root, all = machine(name, smt)
      local total, refused, undefined = 0, 0, 0
      for _, key in ipairs(tables.keys(all.metrics)) do
        for _, row in ipairs(all.metrics[key]) do
          local set = pc.events(metrics.spelling(row), { root = root })
          t.equal({ #set.metrics, set.metrics[1].is_vendors }, { 1, true }, key)
          local plan = planner.plan(set, { probe = FOUR_COUNTERS, passes = true })
          for _, event in ipairs(set.metrics[1].inputs) do
            local homes = tables.filter(plan.passes, function(pass)
              return tables.positions(pass.items)[event]
            end)
            t.equal(#homes, 1, key .. ": passes that report " .. event.name)
          end
          local entry = set.metrics[1]:evaluate(made_up)
          -- A profile keeps only the text.
          local kept = metric.parse(key, set.metrics[1].formula.text)
          local again = metric.bind({ name = key, formula = kept }, set.metrics[1].operands)
          t.equal(again:evaluate(made_up).value, entry.value, key)
          total = total + 1
          if entry.status == "unsupported" then
            refused = refused + 1
            t.equal(is_for_want_of_a_pmu(entry.reason) and true, true, key .. ": " .. entry.reason)
          elseif not entry.value then
            undefined = undefined + 1
            t.contains(entry.reason, "division by zero")
          end
        end
      end
      print(("%s: %d metrics, %d refused, %d undefined"):format(name, total, refused, undefined))
      t.between(total - refused - undefined, math.max(10, 0.75 * total), total, "with a value")
    end
  end)
end

local function words_of(attr)
  return ("%d %x %x"):format(attr.type, attr.config or 0, attr.config1 or 0)
end

-- The attr of each event of the tables that perf also knows. Its place in the list goes in config2,
-- which tells it from perf's further tries.
local function perfs_attrs(root, id, all)
  local env = { SYSFS_PATH = root .. "/sys", PERF_CPUID = id, PERF_CONFIG = "/dev/null" }
  local listed = t.exec({ env = env, "perf", "list", "--details", "pmu" }).out
  local texts, command, attrs = {}, { env = env, "perf", "stat", "-vv" }, {}
  for event, pmu in listed:gmatch "\n  ([%w_.]+) *\n +%b[]\n +([%w_]+)/" do
    if all.events[event] then
      table.insert(texts, ("%s/%s/"):format(pmu, event))
      table.insert(command, ("-e%s/%s,config2=%d/"):format(pmu, event, #texts))
    end
  end
  table.insert(command, "true")
  for block in t.exec(command).err:gmatch "perf_event_attr:\n(.-)\n%-%-%-" do
    local attr = {}
    for field, value in block:gmatch "([%w_]+)[ }]+(%d%w*)" do
      attr[field] = tonumber(value)
    end
    attrs[texts[attr.config2]] = attr
  end
  t.equal(tables.keys(attrs), tables.keys(tables.positions(texts)), "the events that perf tried")
  return attrs
end

-- Intel gave this one a counter mask after perf 6.1.
local CHANGED = { ["cpu/arith.idiv_active/"] = true, ["cpu_core/arith.idiv_active/"] = true }

for _, name in ipairs { "skylake", "sapphirerapids", "alderlake", "amdzen3" } do
  t.test(name .. ": events are encoded as perf encodes them", function()
    t.need_program "perf"
    if not t.exec({ "perf", "--version" }).out:find "version 6%.1%." then
      t.skip "the differences are those from perf 6.1"
    elseif not t.is_root then
      t.skip "perf stops at the first event that a user may not open"
    end
    local root, all = machine(name, 1)
    local attrs, same, different = perfs_attrs(root, CPUS[name][2], all), 0, {}
    for _, text in ipairs(tables.keys(attrs)) do
      local ours = words_of(pc.events(text, { root = root }).events[1].encodings[1].attr)
      if ours == words_of(attrs[text]) then
        same = same + 1
      elseif not CHANGED[text] then
        table.insert(different, ("%s: %s, not %s"):format(text, ours, words_of(attrs[text])))
      end
    end
    print(("%s: %d events are the same"):format(name, same))
    t.equal(different, {})
    t.between(same, 200, math.huge, "events compared")
  end)
end

t.test("each top-down tree has its levels, and thresholds that can be decided", function()
  for name, least in pairs { skylake = 5, sapphirerapids = 5, alderlake = 5, amdzen4 = 2 } do
    local root, deepest = machine(name, 1), 0
    local function visit(nodes, depth)
      for _, node in ipairs(nodes) do
        local values = {}
        for _, needed in ipairs(node.needs) do
          values[needed] = 0
        end
        t.equal(type(node.is_over(values)), "boolean", node.metric)
        t.equal(node.event and pc.events(node.event, { root = root }).events[1].unsupported, nil)
        deepest = math.max(deepest, depth)
        visit(node.children, depth + 1)
      end
    end
    visit(pc.topdown { root = root }, 1)
    t.between(deepest, least, 6, name)
  end
  t.contains(pc.topdown({ root = machine("amdzen3", 1) }).problem, "no top-down tree")
end)

for name, cpu in pairs {
  skylake = "skylake",
  sapphirerapids = "sapphire-rapids",
  alderlake = "alder-lake",
  amdzen3 = "zen3",
  amdzen4 = "zen4",
} do
  t.test(name .. ": on the model of the drivers, every metric is exact or has a reason", function()
    local _, all = machine(name, 1)
    local wanted = {}
    for _, key in ipairs(tables.keys(all.metrics)) do
      for _, row in ipairs(all.metrics[key]) do
        if metrics.kind_of(row) ~= "cpu_atom" then
          table.insert(wanted, metrics.spelling(row))
        end
      end
    end
    local drivers, saved = model.new(cpu, { steady = true }), t.folder() .. "/run.json"
    local env, on = { PCRUN_TABLES = REAL }, drivers.cpus[1]
    local list = table.concat(wanted, ",")
    drivers:run { env = env, on = on, "--save", saved, "stat", "--passes", "-M", list, "true" }
    local exact = 0
    for _, entry in ipairs(pc.read(saved)[1].cases[1].values) do
      if entry.metric and entry.status == "exact" then
        exact = exact + 1
      elseif entry.metric and entry.status == "undefined" then
        t.contains(entry.reason, "division by zero")
      elseif entry.metric then
        -- Intel's models have few PMUs besides the cores'.
        assert(not name:find "^amd", entry.name .. ": " .. entry.reason)
        local is_outside = is_for_want_of_a_pmu(entry.reason) or entry.reason:find "^UNC_"
        t.equal(is_outside and entry.status, "unsupported", entry.name .. ": " .. entry.reason)
      end
    end
    print(("%s: %d of %d metrics are exact"):format(name, exact, #wanted))
    t.between(exact, 0.6 * #wanted, #wanted, "exact metrics")
    if name ~= "amdzen3" then
      local tree = drivers:run({ env = env, "topdown", "true" }).err
      t.contains(tree, "frontend_bound", "bad_speculation", "backend_bound", "retiring")
      t.lacks(tree, "missing")
    end
  end)
end
