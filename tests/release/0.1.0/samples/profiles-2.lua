local pc = require "pcrun"

local profile = pc.sample { pc.kernel.touch_pages { n = 1000 }, on = "page-faults" }
local hottest = profile.functions[1].name
for _, row in ipairs(profile:by("line", { symbol = hottest })) do
  print(row.file, row.line, row.samples)
end

pc.report(profile, function(result, out) -- the usual table, of another view
  pc.format.named "profile"(result, out, { by = "object", top = 5 })
end)
