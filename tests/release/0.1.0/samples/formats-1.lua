local pc = require "pcrun"

local r = pc.count {
  pc.kernel.touch_pages,
  events = "time,page-faults,cycles",
  sweep = { n = { 100, 200 } },
}
print(r:get("page-faults", { n = 200 }))       -- a number, or nil if it was not measured
print(r:entry("cycles", 1).status)             -- the whole record
pc.report(r, "markdown")                       -- or print(r), or return r
