local pc = require "pcrun"

local lib = pc.compile "examples/matrix.c"
return pc.bench {
  lib.by_rows, lib.by_columns,
  sweep = { side = pc.doubling(16, 1024) },
  duration = "100ms",
}
