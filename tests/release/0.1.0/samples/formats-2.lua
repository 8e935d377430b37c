local pc = require "pcrun"
local r = pc.count { pc.kernel.touch_pages, events = "time,page-faults", sweep = { n = { 100, 200 } } }

pc.report(r, pc.format.table {
  columns = { "name", "n", { "page-faults", title = "faults", format = "%d" }, "time.per_item" },
})
pc.report(r, pc.format.template "{name}\t{n}\t{time:%.1f}\t{time.status}\n")
