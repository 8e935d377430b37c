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
void touch(void) {}
#define NOPS __asm__ volatile(".rept " EXTRA "\nnop\n.endr")
PCRUN_WORKLOAD(orderly, ctx, n) { while (n--) { churn(8, 1500, 1); NOPS; } }
PCRUN_WORKLOAD(scattered, ctx, n) { while (n--) { churn(256, 10, 11); NOPS; } }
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

simulated.test("0.3% more beside malloc fails a gate of 0.1%, and a control is the same", function()
  local script = [[
    local b = pc.bench { build(0).scattered, build(200).scattered, control = true }
    for case = 2, 3 do
      local more = b:get("instructions", case) - b:get("instructions", 1)
      print(("%.3f %s"):format(more, b:entry("instructions", case).change.verdict))
    end
    print((pcall(b.fail_if, b, "instructions > 0.1%")))]]
  t.contains(run(script, t.file("w.c", SOURCE)), "200.000 higher\n0.000 same\nfalse\n")
end)

simulated.test(
  "cases that must share the script's process are exact from the first round",
  function()
    local script = [[
    local old, new = build(0), build(6)
    old:call "touch"
    new:call "touch"
    local b = pc.bench { old.orderly, new.orderly }
    print(b:entry("instructions", 2).max - b:entry("instructions", 1).min)
    print(b:entry("instructions", 2).min - b:entry("instructions", 1).max)]]
    t.equal(run(script, t.file("w.c", SOURCE)), "6.0\n6.0\n")
  end
)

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

simulated.test("cases on either side of a step in the size of an epoch share one size", function()
  local source = [[
#include <pcrun/workload.h>
PCRUN_WORKLOAD(w, ctx, n)
{
    __asm__ volatile(".rept 90000\nnop\n.endr");
    while (n--) __asm__ volatile(".rept " EXTRA "\nnop\n.endr");
}]]
  local script = [[
    local b = pc.bench { build(550).w, build(700).w }
    print(("%.3f"):format(b:get("instructions", 2) - b:get("instructions", 1)))]]
  t.equal(run(script, t.file("w.c", source)), "150.000\n")
end)
