local pc = require "pcrun"

local r = pc.count { pc.kernel.touch_pages { n = 500 }, events = "page-faults,ipc", iterations = 4 }
print(r:get "page-faults")        --> 2000
print(r:entry("ipc").status)      --> exact, or unsupported
