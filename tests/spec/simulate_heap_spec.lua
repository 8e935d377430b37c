-- What pcrun itself allocates and frees is not in the simulated cost of a workload's malloc.

local simulated = require "harness.simulated"
local t = require "harness"

local SOURCE = [[
#include <pcrun/workload.h>
#include <stdlib.h>
static void churn(int count, int least, int stride)
{
    void *blocks[256];
    for (int i = 0; i < count; i++) {
        blocks[i] = malloc(least + i * 53 % 500);
        PCRUN_KEEP(blocks[i]);
    }
    for (int i = 0; i < count; i++)
        free(blocks[i * stride % count]);
}
PCRUN_WORKLOAD(orderly, ctx, n)
{
    while (n--) {
        churn(8, 1500, 1);
        __asm__ volatile(".rept " EXTRA "\nnop\n.endr");
    }
}
PCRUN_WORKLOAD(scattered, ctx, n) { while (n--) churn(256, 10, 11); }
]]

local function run(script, ...)
  t.need_program "cc"
  local prelude = [[
    local pc = require "pcrun"
    local function build(extra)
      return pc.compile { arg[1], flags = { ('-DEXTRA="%d"'):format(extra) } }
    end
  ]]
  return t.run({ "--simulate", t.file("main.lua", prelude .. script), ... }).out
end

simulated.test("a few more instructions beside malloc are found exactly", function()
  local out = run(
    [[local b = pc.bench { build(0).orderly, build(6).orderly }
    local change = b:entry("instructions", 2).change
    local more = b:get("instructions", 2) - b:get("instructions", 1)
    print(("%.3f %s %s"):format(more, change.verdict, change.high - change.low < 1e-9))]],
    t.file("w.c", SOURCE)
  )
  t.equal(out, "6.000 higher true\n")
end)

simulated.test("a count does not depend on the script's garbage, or on paths", function()
  local script = [[
    local kept = {}
    for i = 1, tonumber(arg[2]) do kept[i % 97] = ("x"):rep(i % 700) end
    local w = build(0).scattered
    print(pc.count({ w, iterations = 3 }):get "instructions", pc.bench({ w }):get "instructions")]]
  local clean = run(script, t.file("w.c", SOURCE), "0")
  t.equal(run(script, t.file(("long"):rep(30) .. ".c", SOURCE), "50000"), clean)
end)

simulated.test("a profile's warm-up is one iteration in place of a time", function()
  local script = [[
    local calls = 0
    pc.sample { function() calls = calls + 1 end, warmup = "10s" }
    print(calls)]]
  t.equal(run(script), "2\n")
end)
