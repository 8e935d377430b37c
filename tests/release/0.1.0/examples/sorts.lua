-- Which sort is fastest, and from what size on?

local pc = require "pcrun"

local result = pc.bench {
  pc.kernel.sort,
  sweep = {
    algorithm = { "libc", "inline", "radix" },
    n = pc.doubling(16, arg[1] or 65536),
  },
  compare = "algorithm", -- at each size, these run side by side
  duration = "150ms",
}
pc.report(result, "plot")
