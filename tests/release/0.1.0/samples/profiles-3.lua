local pc = require "pcrun"

local profile = pc.sample {
  pc.kernel.touch_pages { n = 1000 },
  on = "page-faults",
  period = 100,
  events = "task-clock, each = task-clock / page-faults",
}
for s in profile:samples() do
  print(s.time, s.symbol, s.delta["task-clock"], s.delta.each, s.total["page-faults"])
end
