local pc = require "pcrun"

pc.count {
  pc.command { "sleep", "0.1" }, -- or pid = 1234
  events = "task-clock, page-faults",
  interval = "40ms",
  on_interval = function(r)
    print(r.cases[1].start / 1e9, r:get "page-faults")
  end,
}
