local pc = require "pcrun"

local touch = pc.kernel.touch_pages
local b = pc.bench { touch { n = 20 }, touch { n = 10 }, events = "page-faults", rounds = 10, iterations = 1 }
b:fail_if { "page-faults > 0%", "page-faults > 100" }  -- or fail_if = ... among the options
