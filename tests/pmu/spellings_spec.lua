-- The runner's own cost is taken off an event however it is spelt.
local core = require "pcrun.core"
local pc = require "pcrun"
local pmus = require "pcrun.event.pmus"
local t = require "harness"

t.test("instructions by their raw code or alias read as by their name", function()
  t.need_events "instructions:u"
  local pmu = pmus.at():cores()[1].name
  local spellings = core.identity().arch == "aarch64"
      and { "r08:u", "inst_retired:u", pmu .. "/event=0x8/u" }
    or { "r00c0:u", "r5300c0:u" }
  local function count(events)
    local group <close> = assert(pc.group(events))
    local job <close> = pc.kernel.spin({ n = 1000 }):prepare()
    for _ = 1, 100 do
      group:measure(job)
    end
    return group:read().values[1].value
  end
  local expected = count "instructions:u"
  for _, spelling in ipairs(spellings) do
    -- The cost of 100 measurements is thousands; a real CPU adds one or so for each interrupt.
    t.between(count(spelling), expected - 50, expected + 50, spelling)
  end
end)
