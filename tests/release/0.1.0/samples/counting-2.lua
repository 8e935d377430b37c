local pc = require "pcrun"

local group <close> = assert(pc.group { "task-clock", "page-faults" })
local job <close> = pc.kernel.touch_pages({ n = 100 }):prepare()

group:measure(job, 10)                         -- start, loop and stop, all in C
group:start(); job:run(10); group:stop()       -- or around any code; counts add up
local case = group:read()
print(case:get "page-faults", case.enabled, case.running)
group:reset()

local faults <close> = assert(pc.counter "page-faults")
faults:measure(job, 1)
print(faults:read(), faults:entry().status)    -- one event or metric
