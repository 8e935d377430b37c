-- Spellings that are valid but mislead, and spellings of one event that must count alike.
local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"

local function notes_on(events, options)
  return table.concat(pc.events(events, options).notes, "\n")
end

t.test("^ stays exclusive or, with a warning where it looks like a power", function()
  for formula in
    ([[
    time / 2^20; time ^ 2; 2^time; time > 2^20; time / 2^20 > 5; 2^20 * time; time * 10^-3
    time^0.5; time^(1/2); (time - cs)^2 / cs; max(time, 2^10); 1 if time > 2^10 else 0
  ]]):gmatch "[^;%s][^;\n]*"
  do
    t.contains(notes_on("x = " .. formula), "x: '^' in '" .. formula .. "' is exclusive or")
  end
  for formula in ("time > 5 ^ cs > 2; time ^ cs; (time > 9) ^ 1; time / 1024"):gmatch "[^;]+" do
    t.equal(notes_on("x = " .. formula), "", formula)
  end
  t.equal(pc.count({ os.clock, events = "x = time / 2^20" }):get "x", 0)
end)

t.test("a word that is taken for a raw event gets a warning", function()
  local skylake = { root = sysfs.machine "skylake" }
  for _, events in ipairs { "read", "read:u", "{cycles,read}", "x = read / time", "cpu/read/u" } do
    t.equal(
      notes_on(events, skylake),
      "'read' is taken for the raw event 0xead; if that is meant, write r0ead"
    )
    t.equal(notes_on(events:gsub("read", "r0ead"), skylake), "")
  end
  t.equal(notes_on("@default,@cache,@topdown,r00c0", skylake), "")
end)

t.test("the warnings reach the notes of every verb, once", function()
  local events, work = "page-faults, read, x = page-faults / 2^10", pc.kernel.touch_pages { n = 9 }
  local group <close> = assert(pc.group { events, partial = true })
  group:measure(work)
  local sampler <close> = assert(pc.sampler { on = "page-faults", events = events })
  for verb, result in pairs {
    count = pc.count { work, work, events = events },
    command = pc.count { pc.command { "true" }, events = pc.events(events) },
    bench = pc.bench { work, events = events, rounds = 2, iterations = 1 },
    sample = pc.sample { work, on = "page-faults", events = events },
    group = group:read(),
    sampler = sampler:profile(),
  } do
    local notes = table.concat(result.notes, "\n")
    t.equal(select(2, notes:gsub("is exclusive or", "")), 1, verb)
    t.equal(select(2, notes:gsub("is taken for the raw event", "")), 1, verb)
  end
  t.contains(t.run({ "stat", "-e", "mib = max-rss / 2^20", "true" }).err, "is exclusive or")
  t.contains(t.run({ "stat", "-x,", "-e", "read", "true" }).err, "is taken for the raw event")
end)

t.test("instructions and branches are known however they are spelt", function()
  local function alias(pmu, name, code)
    return { [("sys/bus/event_source/devices/%s/events/%s"):format(pmu, name)] = "event=" .. code }
  end
  local arm = "armv8_pmuv3_0"
  for root, spellings in pairs {
    [sysfs.machine("zen", alias("cpu", "branch-instructions", "0xc2"))] = {
      instructions = "r00c0 rc0:u r5300c0 4:0xc0 cpu/event=0xc0/u cpu/instructions/",
      branches = "r00c2 cpu/event=0xc2/",
      other = "r00c4 r01c2 r0076 cpu/event=0xc0,cmask=2/ cpu/event=0xc0,config1=0x40/",
    },
    [sysfs.machine "alder-lake"] = {
      instructions = "r00c0 r0100 cpu_core/instructions/ cpu_atom/event=0xc0/",
      branches = "cpu_core/branches/",
      other = "cpu_core/cycles/ cpu_core/L1-dcache-loads/",
    },
    [sysfs.machine("neoverse", alias(arm, "br_retired", "0x21"))] = {
      instructions = ("r08 inst_retired %s/event=0x8/u"):format(arm),
      branches = "r21 br_retired",
      other = "r11 r00c0 r0100",
    },
  } do
    for name, list in pairs(spellings) do
      for spelling in list:gmatch "%S+" do
        local event = pc.events(spelling, { root = root }).events[1]
        t.equal(event.synonym_of or "other", name, spelling)
      end
    end
  end
end)

t.test("and by a vendor's name", function()
  t.need_machine(pc.machine().arch == "x86_64", "an x86-64 CPU, for libpfm4's x86 tables")
  local root = sysfs.machine("skylake", {
    ["sys/bus/event_source/devices/cpu/events"] = {
      instructions = "event=0xc0",
      ["branch-instructions"] = "event=0xc4",
    },
  })
  local run = t.run {
    "-",
    root,
    env = { LIBPFM_FORCE_PMU = "skl" },
    stdin = [[
      local names = "inst_retired.any, br_inst_retired.all_branches, br_inst_retired.near_call"
      for _, event in ipairs(require("pcrun").events(names, { root = ... }).events) do
        print(event.synonym_of)
      end]],
  }
  t.equal(run.out, "instructions\nbranches\nnil\n")
end)
