local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local PERIOD = 1000000

-- The emulator runs two cycles to an instruction, and its interrupts are never late.
local function need_emulator()
  t.need_events "cycles:u,instructions:u"
  local case = pc.count { pc.kernel.spin { n = PERIOD }, events = "cycles:u,instructions:u" }
  if math.abs(case:get "cycles:u" - 2 * case:get "instructions:u") > 1000 then
    t.skip "only the emulated PMU is exact to the cycle"
  end
end

local function notes(profile)
  return table.concat(profile.notes, "\n")
end

t.test("sampling on cycles gives the exact number of samples and exact deltas", function()
  need_emulator()
  local profile = pc.sample {
    pc.kernel.spin { n = 50100000 },
    on = "cycles:u",
    period = PERIOD,
    events = "instructions:u, cpi = 'cycles:u' / 'instructions:u'",
  }
  t.equal({ profile.count, profile.lost, profile.throttled }, { 100, 0, 0 })
  local seen = 0
  for sample in profile:samples() do
    seen = seen + 1
    t.equal(sample.delta["cycles:u"], PERIOD)
    t.equal(sample.delta["instructions:u"], PERIOD // 2)
    t.equal(sample.delta.cpi, 2)
    t.equal(sample.total["cycles:u"], seen * PERIOD)
  end
  t.equal(seen, 100)
  t.equal(profile.functions[1]:get "instructions:u", 50000000)
end)

t.test("cycles fall in the functions that spent them, and none in a suspended block", function()
  t.need_events "cycles:u"
  local phases = native.load("phases").phases
  local profile =
    pc.sample { phases, on = "cycles:u", period = 100003, iterations = 4, stacks = "dwarf" }
  t.equal({ profile.functions[1].name, profile.functions[2].name }, { "longer", "shorter" })
  t.between(profile.functions[1].share, 0.7, 0.8)
  t.equal(profile:by("caller", { symbol = "longer" })[1].name, "pcrun_run_phases")
  t.lacks(pc.format.render(profile, "folded"), "hidden")
end)

t.test("a frequency's changing periods add up to the count", function()
  t.need_events "cycles:u"
  local profile = pc.sample { pc.kernel.spin { n = 100000000 }, on = "cycles:u", frequency = 1000 }
  t.between(profile.triggers[1].weight / profile:get "cycles:u", 0.9, 1.01)
end)

local SPIN = 'require("pcrun").kernel.spin({ n = 20000000 }):prepare():run(1)'

t.test(
  "where inherited samples cannot carry counters, they are kept and the values marked",
  function()
    t.need_events "cycles:u,instructions:u"
    local function record(...)
      local saved = t.folder() .. "/profile.json"
      local words =
        { "record", "--save", saved, "-e", "cycles:u", "-M", "instructions:u", "-c", PERIOD }
      table.move({ ... }, 1, select("#", ...), #words + 1, words)
      t.run(words)
      return pc.read(saved)[1]
    end
    local script = t.file("spin.lua", SPIN)
    local alone = record("-i", t.pcrun, script)
    t.between(alone.functions[1]:get "instructions:u", 18000000, 22000000)

    local profile = record(t.pcrun, script)
    local major, minor = profile.machine.kernel:match "^(%d+)%.(%d+)"
    if major * 100 + minor >= 612 then
      return t.between(profile.functions[1]:get "instructions:u", 18000000, 22000000)
    end
    local entry = profile.functions[1]:entry "instructions:u"
    t.equal({ entry.status, entry.value }, { "unsupported" })
    t.contains(entry.reason, "inherited threads")
    t.equal(profile.functions[1].name, alone.functions[1].name)
    t.between(profile:get "instructions:u", 20000000, math.huge)
    t.contains(notes(profile), "inherited threads")
  end
)

t.test("two triggers give a command's functions a metric on any kernel", function()
  need_emulator()
  local command = pc.command { t.pcrun, t.file("spin.lua", SPIN) }
  local profile = pc.sample {
    command,
    on = "cycles:u,r11:u", -- both count cycles
    period = PERIOD,
    events = "alike = 'cycles:u' / 'r11:u'",
  }
  t.between(profile.functions[1]:get "alike", 0.95, 1.05)
end)

t.test("an event that does not fit the group is marked, and the rest are read", function()
  need_emulator()
  local events = { "r08:u", "r12:u", "r13:u", "r14:u", "r15:u", "r16:u", "r17:u" }
  local profile =
    pc.sample { pc.kernel.spin { n = 5100000 }, on = "cycles:u", period = PERIOD, events = events }
  t.equal({ profile.count, profile.functions[1]:get "r08:u" }, { 10, 5000000 })
  local entry = profile.functions[1]:entry "r17:u"
  t.equal(entry.status, "not-counted")
  t.contains(entry.reason, "does not fit")
end)

t.test("throttling is reported", function()
  need_emulator()
  local profile = pc.sample { pc.kernel.spin { n = 5000000 }, on = "cycles:u", period = 2000 }
  t.between(profile.throttled, 1, math.huge)
  t.contains(notes(profile), "paused sampling")
end)

t.test("a precision that is refused is lowered, with a note", function()
  t.need_events "cycles:u"
  local profile = pc.sample { pc.kernel.spin { n = 5100000 }, on = "cycles:uppp", period = 100003 }
  t.between(profile.count, 1, math.huge)
  t.equal(notes(profile):find "precision 3 was refused" == nil, profile.triggers[1].precision == 3)
end)

t.test("the example samples cycles", function()
  t.need_events "cycles"
  local run = t.run { "examples/counter_sampling.lua", "64M" }
  t.contains(run.out, "samples of cycles")
end)
