local pc = require "pcrun"

print(pc.format.svg {
  kind = "line",                                   -- or "bars", with one point in each series
  title = "latency", unit = "ns", log = true,
  x = { name = "working set", unit = "B" },
  series = { { name = "walk", points = { { x = 4096, y = 1.2, low = 1.1, high = 1.3 }, { x = 1e6, y = 14 } } } },
  marks = { { x = 32768, label = "L1" } },
})
