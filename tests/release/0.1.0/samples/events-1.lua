local pc = require "pcrun"

local events = pc.events {
  "{L1-dcache-loads,L1-dcache-load-misses}:u",      -- a group, in user mode
  "r04A1", "page-faults", "time",
  "miss = L1-dcache-load-misses / L1-dcache-loads", -- a metric
  "ipc", "@branch",                                 -- a built-in metric and a built-in set
  pc.metric { "stalls", "100 * stalled-cycles-backend / cycles", unit = "%", better = "lower" },
}
print(pc.count { pc.kernel.sort { n = 1000 }, events = events })
print(pc.available "cycles")                        --> true, or false and the reason
