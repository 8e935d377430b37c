-- Two threads add to counters of their own. How far apart must the counters be?

local pc = require "pcrun"

return pc.bench {
  pc.kernel.false_sharing,
  threads = 2,
  sweep = { distance = { 8, 32, 64, 128, 4096 } },
  compare = "distance",
}
