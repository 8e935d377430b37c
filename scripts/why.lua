-- pcrun why: pcrun bench, with the functions and lines that made the difference.

local pc = require "pcrun"

-- Not by require, which would first find a bench.lua of the user's.
local bench = assert(load(pc.source "bench", "=scripts/bench.lua"))()

return pc.recipe {
  summary = "Compare two builds, and name the lines that made the difference",
  description = [[
It takes what pcrun bench takes. Half of the time gives the verdict, and the other
half is sampled to divide the difference; in all, 10s by default.

Examples:
  pcrun why --rev main --build make './app input'
  pcrun why old.so new.so
  pcrun why --rev v1.2 --rev v1.3 bench.c --filter parse
  pcrun why --rev main bench.c --format markdown --fail-if 'time > 2%'
  pcrun --simulate why --rev main bench.c]],
  params = bench.params,
  kind = "bench",
  explains = true,
  run = function(p)
    return bench.run(p, { explain = true })
  end,
}
