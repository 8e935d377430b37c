local pc = require "pcrun"

local old = pc.kernel.spin { n = 16000, name = "old" }
local new = pc.kernel.spin { n = 16080, name = "new" }
local b = pc.bench { old, new, duration = "200ms" }
print(b)
print(b:get("time", "new"), b:entry("time", "new").change.verdict)
