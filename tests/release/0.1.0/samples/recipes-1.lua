local pc = require "pcrun"

return pc.recipe {
  summary = "Page faults as a buffer grows",
  params = {
    pc.param.size("max", "1M", "largest buffer", { short = "m" }),
    pc.param.events("events", "time,page-faults", "what to count", { short = "e" }),
  },
  run = function(p)
    return pc.count {
      pc.kernel.touch_pages,
      events = p.events,
      sweep = { bytes = pc.doubling("256K", p.max) },
    }
  end,
}
