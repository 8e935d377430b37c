-- The manual's commands and events for x86, on each model. Nothing in them may be refused.
local model = require "harness.model"
local pc = require "pcrun"
local t = require "harness"
local tables = require "pcrun.base.tables"

local ANY = {
  "stat -e @default,@branch,dtlb-miss-rate,r04A1,4:0x3c,cycles:u",
  "record -e cycles,instructions,cache-misses -M ipc",
  "record -g -e cycles:pp",
  "record -d",
}
local LOADS, RAW = "record -d -e mem-loads", "stat -e cpu/event=0x3c,cmask=1/u,msr/tsc/"
local VENDOR =
  "stat -e @cache,mem_load_retired.l3_miss,UOPS_ISSUED:ANY:c=1:i,cpu/mem-loads,ldlat=4/"
local TOPDOWN = { "stat -e @topdown", "record -i -M @topdown" }

local COMMANDS = {
  skylake = { LOADS, RAW, VENDOR, "stat -e @tlb,@topdown" },
  ["sapphire-rapids"] = { LOADS, RAW, VENDOR, table.unpack(TOPDOWN) },
  ["alder-lake"] = { LOADS, "stat -e cpu_core/L1-dcache-load-misses/", table.unpack(TOPDOWN) },
  zen3 = { RAW, "stat -e @tlb,l1d-miss-rate" },
  zen4 = { RAW, "stat -e @tlb,l1d-miss-rate,ref-cycles" },
  zen5 = { RAW },
}

local IS_REFUSAL = { unsupported = true, denied = true, ["not-counted"] = true }

local function check(machine, line)
  local words, path = { on = machine.cpus[1] }, t.folder() .. "/run.json"
  for word in line:gmatch "%S+" do
    table.insert(words, word)
  end
  machine:run(tables.append(words, { "--save", path, "true" }))
  for _, entry in ipairs(pc.read(path)[1].cases[1].values) do
    -- That one is the real kernel's, which refuses it to ordinary users.
    local is_refused = IS_REFUSAL[entry.status] and entry.name ~= "cpu-migrations"
    assert(not is_refused, ("%s: %s: %s"):format(line, entry.name, entry.reason))
  end
end

for _, name in ipairs(model.CPUS) do
  t.test("the manual's commands run on " .. name, function()
    local is_known = t.read("/usr/include/perfmon/pfmlib.h"):find "PFM_PMU_INTEL_SPR"
    t.need_machine(is_known or name ~= "sapphire-rapids", "a libpfm4 that knows this CPU")
    local machine = model.new(name, { smt = false, steady = true })
    for _, line in ipairs(tables.append({}, ANY, COMMANDS[name])) do
      check(machine, line)
    end
  end)
end

t.test("uncore and energy events open on their own CPUs", function()
  local whole <close> = pc.group { "cpu-clock", cpus = "all" }
  t.need_privilege(whole, "counting whole CPUs")
  check(model.new "sapphire-rapids", "stat -e uncore_imc/cas_count_read/,power/energy-ram/")
  check(model.new "zen4", "stat -e power/energy-pkg/")
end)
