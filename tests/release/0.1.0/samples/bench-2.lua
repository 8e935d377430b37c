local pc = require "pcrun"

pc.report(pc.bench {
  pc.kernel.reads, pc.kernel.writes,
  sweep = { bytes = pc.doubling("16K", "64K") },       -- or pc.range(0, 100, 25), or any list
  answers = false, duration = "30ms",
})

local source = [[
#include <pcrun/workload.h>
uint64_t probes;
PCRUN_WORKLOAD(sum, ctx, n) { while (n--) for (int i = 0; i < 100; i++) { probes++; PCRUN_KEEP(i); } }
]]
local built = pc.workload { make = function(p) return pc.compile({ source = source, flags = p.flags }).sum end }
pc.report(pc.bench { built, sweep = { flags = { "-O0", "-O2" } }, compare = "flags", duration = "30ms" })

local lib = pc.compile { source = source }             -- an exported uint64_t is an event too
assert(pc.bench({ lib.sum, events = { lib:counter "probes" }, duration = "30ms" }):get "probes" == 100)
