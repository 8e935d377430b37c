-- A recipe built from another: what do huge pages save? It runs `pcrun memory` twice.
--
--   pcrun examples/huge_pages.lua --max 1G

local memory = require "memory"
local pc = require "pcrun"

return pc.recipe {
  summary = "The latency of a load with normal pages and with huge ones",
  params = {
    pc.param.size("min", "256K", "smallest working set"),
    pc.param.size("max", "64M", "largest working set"),
    pc.param.duration("duration", "100ms", "time for each point"),
  },
  run = function(p)
    local results = {}
    for index, pages in ipairs { "normal", "huge" } do
      results[index] =
        memory { min = p.min, max = p.max, duration = p.duration, pages = pages, op = {} }
    end
    return results
  end,
  format = "plot",
}
