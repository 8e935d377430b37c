-- Event strings give the attributes that `perf stat -vv` shows, but for the differences that
-- docs/perf.md lists. Both read the same stand-in for sysfs, so no PMU is needed.

local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"
local tables = require "pcrun.base.tables"

local FIELDS = [[type config config1 config2 bp_type precise_ip pinned exclusive
  exclude_user exclude_kernel exclude_hv exclude_idle exclude_host exclude_guest]]

local function need_perf()
  t.need_program "perf"
  if not t.exec({ "perf", "--version" }).out:find "version 6%.1%." then
    t.skip "the differences are those from perf 6.1"
  elseif not t.is_root then
    t.skip "perf stops at the first event that a user may not open"
  end
end

local function summary(attr)
  local parts = {}
  for field in FIELDS:gmatch "%S+" do
    local value = attr[field] == true and 1 or attr[field] or 0
    parts[#parts + 1] = value ~= 0 and ("%s=%x"):format(field, value) or nil
  end
  return table.concat(parts, " ")
end

-- perf's first try at each type and config: later ones are its fallbacks.
local function perfs(root, text)
  local env = { SYSFS_PATH = root .. "/sys", PERF_CONFIG = "/dev/null" }
  local run = t.exec { env = env, "perf", "stat", "-vv", "-e", text, "true" }
  local found, is_seen = {}, {}
  for block in run.err:gmatch "perf_event_attr:\n(.-)\n%-%-%-" do
    local attr = {}
    for field, value in block:gmatch "([%w_]+)[ }]+(%d%w*)" do
      attr[field] = tonumber(value)
    end
    local identity = ("%s %s"):format(attr.type, attr.config)
    found[summary(attr)] = found[summary(attr)] or not is_seen[identity] or nil
    is_seen[identity] = true
  end
  return table.concat(tables.keys(found), "; ")
end

-- Unless G or H is given, the counting layer leaves out guests.
local function ours(root, text)
  local found = {}
  for _, event in ipairs(pc.events(text, { root = root }).events) do
    for _, encoding in ipairs(event.encodings) do
      local attr = { pinned = event.pinned, exclusive = event.exclusive }
      attr.exclude_guest = not event.chose_guest or nil
      found[summary(setmetatable(attr, { __index = encoding.attr }))] = true
    end
  end
  return table.concat(tables.keys(found), "; ")
end

local function check_same(machine, texts)
  need_perf()
  local root = sysfs.machine(machine)
  for text in texts:gmatch "%S+" do
    t.equal(ours(root, text), perfs(root, text), text)
  end
end

t.test("generic, cache, raw and numeric events are perf's", function()
  check_same(
    "zen",
    [[
    cycles cpu-cycles instructions cache-references cache-misses branches branch-instructions
    branch-misses bus-cycles stalled-cycles-frontend idle-cycles-backend ref-cycles
    cpu-clock task-clock faults cs migrations minor-faults major-faults alignment-faults
    emulation-faults dummy bpf-output cgroup-switches
    L1-dcache-loads L1-dcache-store-misses l1i-prefetches L1-icache-load-misses LLC L2-miss
    Data-TLB-misses-write iTLB-loads branch-miss bpu-read-refs node-speculative-load-misses
    r04A1 r1000000d0 1:2 4:0x3c 1:010
  ]]
  )
end)

t.test("modifiers, groups and breakpoints are perf's", function()
  check_same(
    "no-pmu",
    [[
    cycles:u cycles:uk cycles:G cycles:H cycles:GH cycles:uG cycles:kH cycles:hH cycles:IH cycles:p
    cycles:kppp cycles:uD cycles:ue faults/period=100/u {faults:k,cs}:u {faults:up,cs}:pp
    {faults,cs}:uD {faults,cs:G}:uH
    mem:0x1000 mem:4096:x mem:0x1000/8:w:u mem:0x1000/2:rw mem:0x1000:u
    msr/smi/ msr/TSC/ smi software/config=2/ msr/r04/
  ]]
  )
end)

t.test("terms, aliases and families of PMUs are perf's", function()
  check_same(
    "zen",
    [[
    cpu/event=0x28f,umask=3,inv,cmask=1/u cpu/instructions/ cpu/config=0x76,config1=5,config2=6/
    cpu/r0x1a8/ amd_df/event=0x3fff/ power/energy-pkg/
  ]]
  )
  check_same(
    "sapphire-rapids",
    [[
    cpu/mem-loads/ cpu/event=0x2a,umask=1,offcore_rsp=0x3FBFC00001/ uncore_imc/cas_count_read/
    uncore_cha/event=0x35,umask=0xc816fe01/ cha_1/event=1/ cas_count_read
  ]]
  )
  check_same("neoverse", "armv8_pmuv3_0/inst_retired/ arm_cmn_0/watchpoint_up,wp_val=7/")
end)

t.test("a hybrid CPU's events are perf's", function()
  check_same("alder-lake", "instructions cycles:u r1a8 cpu_atom/cycles/ cpu_atom/r1a8/")
end)

t.test("the listed differences are real", function()
  need_perf()
  local root = sysfs.machine "sapphire-rapids"
  local kernel_only = "type=1 config=3 exclude_user=1 exclude_hv=1"
  for text, pair in pairs {
    ["cs:k"] = { kernel_only, kernel_only .. " exclude_guest=1" },
    ["cpu/mem-loads,ldlat=4/GH"] = { "type=4 config=1cd config1=7", "type=4 config=1cd config1=4" },
    ["Faults:GH"] = { "", "type=1 config=2" },
  } do
    t.equal({ perfs(root, text), ours(root, text) }, pair, text)
  end
end)
