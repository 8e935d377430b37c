-- pcrun and perf on the same model: the attrs that they open, and the manual's commands.
local model = require "harness.model"
local t = require "harness"
local tables = require "pcrun.base.tables"

local COMMON = {
  "cycles,instructions:u,branches:H,branch-misses:G,cache-references:uk,cache-misses",
  "L1-dcache-loads,dTLB-load-misses:u,iTLB-load-misses,r1c2:u",
}
local INTEL = "ref-cycles,LLC-loads,LLC-load-misses,mem-stores"
local SHARES = "{slots,topdown-retiring,topdown-be-bound}"
local COUNTED = {
  skylake = { INTEL, "topdown-recovery-bubbles,cpu/event=0xa3,umask=4,cmask=4,inv,edge/" },
  ["sapphire-rapids"] = { INTEL, SHARES, "cpu/event=0x2a,umask=1,offcore_rsp=0x10001/" },
  ["alder-lake"] = { "ref-cycles,LLC-loads,cpu_atom/mem-stores/,cpu_core/event=0xc4/u" },
  zen3 = { "stalled-cycles-frontend,cpu/event=0x1d0,umask=2/" },
  zen4 = { "ref-cycles,cpu/event=0x1a0,umask=0x1e/" },
}

-- stylua: ignore
local FIELDS = {
  "pmu", "type", "config", "config1", "precise_ip", "exclude_user", "exclude_kernel", "exclude_hv",
  "exclude_guest", "exclude_host",
}

local function attrs(run, is_wanted)
  t.equal(run.status, 0, run.err)
  local found = {}
  for _, call in ipairs(tables.filter(run.opened, is_wanted)) do
    local words = tables.map(FIELDS, function(field)
      return ("%s=%x"):format(field, call[field])
    end)
    found[table.concat(words, " ")] = true
  end
  return found
end

local function need_perf()
  t.need_program "perf"
  t.need_machine(model.answers_cpuid(), "a cpuid that can fault")
end

-- An older perf opens `cycles` once, whatever the kinds of core.
local function machine_for_perf(name)
  need_perf()
  local machine = model.new(name)
  if name == "alder-lake" then
    local run = machine:exec { "perf", "stat", "-e", "cycles", "true" }
    if run.status == 0 and not run.err:find "cpu_atom" then
      t.skip "this perf does not know hybrid CPUs"
    end
  end
  return machine
end

-- Both programs try other events first. Those of the count itself are inherited.
local function is_inherited(call)
  return call.inherit == 1
end

for name, lists in pairs(COUNTED) do
  t.test(name .. ": counters open with perf's attrs", function()
    local machine = machine_for_perf(name)
    local events = table.concat(tables.append({}, COMMON, lists), ",")
    -- A newer perf opens a bare raw code on the first kind of core alone.
    local spelt = name == "alder-lake" and events:gsub("r1c2:u", "cpu_core/r1c2/u,cpu_atom/r1c2/u")
      or events
    local perfs = attrs(machine:exec { "perf", "stat", "-e", spelt, "true" }, is_inherited)
    assert(#tables.keys(perfs) >= 12)
    t.equal(attrs(machine:run { "stat", "-e", events, "true" }, is_inherited), perfs)
  end)

  t.test(name .. ": precise samplers open with perf's attrs", function()
    local machine, data = machine_for_perf(name), t.folder() .. "/perf.data"
    local function samples(call)
      return call.period > 0 and is_inherited(call)
    end
    local perf =
      { "perf", "record", "-BN", "--no-bpf-event", "-m8", "-o", data, "-e", "cycles:pp", "true" }
    local perfs = attrs(machine:exec(perf), samples)
    assert(next(perfs))
    t.equal(attrs(machine:run { "record", "-e", "cycles:pp", "true" }, samples), perfs)
  end)
end
