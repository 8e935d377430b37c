-- Vendor names, with libpfm4 told which CPU to take this for. The codes are the vendors' manuals'.

local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"

local SCRIPT = [[
local pc = require "pcrun"
for index = 2, #arg do
  local ok, set = pcall(pc.events, arg[index], { root = arg[1] })
  local parts = { not ok and set or (set.events[1].unsupported or {}).reason }
  for at, encoding in ipairs(ok and set.events[1].encodings or {}) do
    local attr = encoding.attr
    parts[at] = ("%s %d %x"):format(encoding.pmu, attr.type, attr.config)
      .. (attr.config1 and (" %x"):format(attr.config1) or "")
      .. (attr.exclude_kernel and " user" or "")
  end
  print(table.concat(parts, ", "))
end
assert(not os.getenv "LIBPFM_ENCODE_INACTIVE" and not os.getenv "LIBPFM_DISABLED_PMUS")
]]

-- Each name's encodings, or else its reason or error.
local function lines(model, machine, expected)
  t.need_machine(pc.machine().arch == "x86_64", "an x86-64 CPU, for libpfm4's x86 tables")
  local names = require("pcrun.base.tables").keys(expected)
  local env = { LIBPFM_FORCE_PMU = model }
  local run =
    t.run { env = env, t.file("encode.lua", SCRIPT), sysfs.machine(machine), table.unpack(names) }
  local found, next_line = {}, run.out:gmatch "(.-)\n"
  for _, name in ipairs(names) do
    found[name] = next_line()
  end
  return found
end

local function need_table(model)
  t.need_machine(pc.machine().arch == "x86_64", "an x86-64 CPU, for libpfm4's x86 tables")
  local run = t.run {
    env = { LIBPFM_FORCE_PMU = model },
    t.file("has.lua", 'print(#require("pcrun.event.vendor").events() > 0)'),
  }
  if run.out == "false\n" then
    t.skip("this libpfm4 has no table for " .. model)
  end
end

local function check_codes(model, machine, expected)
  t.equal(lines(model, machine, expected), expected)
end

local function check_messages(model, machine, expected)
  for name, line in pairs(lines(model, machine, expected)) do
    t.contains(line, expected[name])
  end
end

t.test("Skylake's names, in libpfm4's spelling and in perf's", function()
  check_codes("skl", "skylake", {
    ["MEM_LOAD_RETIRED:L3_MISS"] = "cpu 4 20d1",
    ["mem_load_retired.l3_miss:u"] = "cpu 4 20d1 user",
    ["skl::MEM_LOAD_RETIRED:L3_MISS:u"] = "cpu 4 20d1 user",
    ["cpu/mem_load_retired.l3_miss,cmask=2/"] = "cpu 4 20020d1",
    ["mem_load_retired.l3_miss/period=9/u"] = "cpu 4 20d1 user",
    ["UOPS_ISSUED:ANY:c=1:i"] = "cpu 4 180010e",
    ["cycle_activity.stalls_total"] = "cpu 4 40004a3",
    ["frontend_retired.dsb_miss"] = "cpu 4 1c6 11",
    ["x = uops_issued.any / 2"] = "cpu 4 10e",
  })
end)

for model, machine in pairs { skl = "skylake", spr = "sapphire-rapids" } do
  t.test(machine .. ": fixed-counter names give the codes that every kernel counts", function()
    need_table(model)
    check_codes(model, machine, {
      ["inst_retired.any"] = "cpu 4 c0",
      ["CPU_CLK_UNHALTED:THREAD"] = "cpu 4 3c",
      ["cpu_clk_unhalted.ref_tsc"] = "cpu 4 300",
    })
  end)
end

t.test("Zen's names, with codes past eight bits", function()
  check_codes("amd64_fam19h_zen3", "zen", {
    RETIRED_INSTRUCTIONS = "cpu 4 c0",
    ["retired_branch_instructions_mispredicted:u"] = "cpu 4 c3 user",
    ["ls_dispatch.ld_dispatch"] = "cpu 4 129",
    RETIRED_FUSED_INSTRUCTIONS = "cpu 4 1000000d0",
  })
end)

t.test("on a hybrid CPU, one core's table is not used for the other", function()
  check_codes("skl", "alder-lake", { ["mem_load_retired.l3_miss"] = "cpu_core 4 20d1" })
end)

t.test("mistakes in vendor names are named", function()
  check_messages("skl", "skylake", {
    ["mem_load_retired.l3_mis"] = "unknown mask 'l3_mis'; did you mean 'l3_miss'?",
    ["MEM_LOAD_RETIRD:L3_MISS"] = "did you mean 'mem_load_retired.l3_miss'?",
    mem_load_retired = "missing unit mask",
    ["UOPS_ISSUED:ANY:c=999"] = "invalid event attribute value",
    ["UOPS_ISSUED:u:ANY"] = "write 'u' as a modifier, at the end",
    ["UOPS_ISSUED:ANY:c=1:e"] = "is ambiguous",
  })
  check_messages("hsw", "skylake", { ["L2_LINES_IN:S"] = "write L2_LINES_IN.S for the attribute" })
end)

t.test("another CPU's event is unsupported, and never encoded for this one", function()
  check_messages("spr", "sapphire-rapids", {
    ["ls_dispatch.ld_dispatch"] = "not an event of this CPU; AMD",
    ["skl::uops_issued:any"] = "not an event of this CPU; Intel Skylake",
  })
end)

-- libpfm4 reads the type of an uncore PMU from the real /sys.
t.test("an uncore name is counted on its box's PMU", function()
  t.need_machine(pc.machine().arch == "x86_64", "an x86-64 CPU")
  t.need_privilege(t.exec({ "unshare", "-m", "true" }).status == 0, "mount namespaces")
  local devices = "/sys/bus/event_source/devices"
  local run = t.exec {
    env = { LIBPFM_FORCE_PMU = "snbep_unc_imc1" },
    "unshare",
    "-m",
    "sh",
    "-c",
    'mount --bind "$1" "$2" && exec "$3" "$4" "" unc_m_cas_count.rd',
    "sh",
    sysfs.machine "sapphire-rapids" .. devices,
    devices,
    t.pcrun,
    t.file("encode.lua", SCRIPT),
  }
  t.equal(run.out .. run.err, "uncore_imc_1 21 304\n")
end)
