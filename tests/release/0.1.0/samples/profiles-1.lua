local pc = require "pcrun"

local profile = pc.sample {
  pc.kernel.sort { n = 100000 },
  on = "cycles",
  fallback = "cpu-clock",
  events = "ipc, page-faults",
  stacks = "dwarf",
  duration = "100ms",
}
print(profile.on, profile.count, profile.lost, profile.throttled)
for _, row in ipairs(profile.functions) do
  print(row.name, row.share, row.total.share, row:get "ipc") -- nil if it was not measured
end
