local pc = require "pcrun"

local sort = pc.command { "sort", "/etc/passwd", env = { LC_ALL = "C" }, stdout = false }
local pipe = pc.shell { "sort /etc/passwd | head -n {lines}", stdout = false, timeout = "5s" }

local r = pc.count { sort, pipe { lines = 3 }, events = "page-faults, time, max-rss" }
print(r:get("max-rss", 1), r.cases[2].exit)
