-- Fails a build, with status 3, when the new code is shown to be over 2% slower than the old.
--
--   pcrun examples/ci_gate.lua            passes
--   pcrun examples/ci_gate.lua 15000      fails

local pc = require "pcrun"

-- In a real project: pc.load("old/libmine.so"):bind("f"), and the same for the new build.
local old = pc.kernel.spin { name = "old", n = 10000 }
local new = pc.kernel.spin { name = "new", n = arg[1] or 10000 }

local result = pc.bench { old, new, events = "time", duration = "500ms" }
pc.report(result)
result:fail_if "time > 2%"
