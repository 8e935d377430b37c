-- --simulate beside bare Callgrind with the same options, on one C function. Start-up is taken out
-- by timing each with the work and without it.

local callgrind = require "pcrun.measure.simulate.callgrind"
local median = require("pcrun.statistics.series").median
local pc = require "pcrun"
local t = require "harness"

local ROUNDS, STEPS, TARGET = 21, 8000000, 1.2

local source = t.file(
  "work.c",
  [[
#include <stdlib.h>
static unsigned table[1 << 20];
void work(long steps) {
    for (unsigned x = 1; steps--; x = x * 1664525 + 1013904223)
        if (x >> 31) table[x >> 11 & 0xfffff]++;
}
int main(int argc, char **argv) { work(atol(argv[argc - 1])); return 0; }
]]
)
local program, library = source:gsub("%.c$", ""), source:gsub("%.c$", ".so")
assert(t.exec({ "cc", "-O2", "-o", program, source }).status == 0)
assert(t.exec({ "cc", "-O2", "-shared", "-fPIC", "-o", library, source }).status == 0)

local script = t.file(
  "verb.lua",
  [[
local pc = require "pcrun"
return pc[arg[1] ] { pc.load(arg[2]):bind("work", math.tointeger(arg[3])) }
]]
)

local caches = require("pcrun.measure.simulate.geometry").choose({}, pc.machine().caches)
local bare = callgrind.arguments("valgrind", caches, t.folder())
bare[#bare + 1] = program

local CONTENDERS = {
  { name = "Callgrind", table.unpack(bare) },
  { name = "pc.count", t.pcrun, "--simulate", script, "count", library },
  { name = "pc.sample", t.pcrun, "--simulate", script, "sample", library },
  { name = "stat", t.pcrun, "--simulate", "stat", program },
}

local function seconds(contender, steps)
  local spec = { stdout = "/dev/null", stderr = "/dev/null", table.unpack(contender) }
  spec[#spec + 1] = tostring(steps)
  local result = pc.count { pc.command(spec), events = "time" }
  assert(result.cases[1].exit == 0, contender.name .. " failed")
  return result:get "time" / 1e9
end

-- A shared machine changes speed every few seconds, so each ratio comes from one short round.
for round = 1, ROUNDS do
  for _, each in ipairs(CONTENDERS) do
    each.idle, each.work, each.ratio = each.idle or {}, each.work or {}, each.ratio or {}
    each.idle[round] = seconds(each, 0)
    each.work[round] = seconds(each, STEPS) - each.idle[round]
    each.ratio[round] = each.work[round] / CONTENDERS[1].work[round]
  end
end

for _, each in ipairs(CONTENDERS) do
  print(
    ("simulate %-9s  start-up %.2f s  work %.2f s  ratio %.2f  (target: at most %.2f)"):format(
      each.name,
      median(each.idle),
      median(each.work),
      median(each.ratio),
      TARGET
    )
  )
end
