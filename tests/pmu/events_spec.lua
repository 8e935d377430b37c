-- Each way of naming an event reaches the same counter of a real PMU.

local pc = require "pcrun"
local pmus = require "pcrun.event.pmus"
local t = require "harness"

local LOOP = 1000000

t.test("a machine that counts instructions has a core PMU, and they are counted on it", function()
  t.need_events "instructions:u"
  local encoding = pc.events("instructions").events[1].encodings[1]
  t.equal({ encoding.pmu, encoding.class }, { pmus.at():cores()[1].name, "core" })
end)

t.test("a generic name, an alias, a field and a raw code count alike", function()
  t.need_events "instructions:u"
  local is_arm = pc.machine().arch == "aarch64"
  local code, alias = is_arm and "8" or "c0", is_arm and "inst_retired" or "instructions"
  local core = pmus.at():cores()[1]
  for _, text in ipairs {
    "instructions:u",
    ("r%s:u"):format(code),
    ("%s/%s/u"):format(core.name, alias),
    ("%s/event=0x%s/u"):format(core.name, code),
  } do
    local pin = core.cpus and core.cpus[1]
    local result = pc.count {
      pc.kernel.spin { n = LOOP },
      events = { text, ("half = '%s' / 2"):format(text) },
      pin = pin,
    }
    t.between(result:get(text), LOOP - 1000, LOOP + 1000, text)
    t.equal(result:get "half", result:get(text) / 2)
  end
end)
