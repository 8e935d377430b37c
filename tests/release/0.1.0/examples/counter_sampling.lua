-- Random access over 512 MiB, sampled every 1,000,000 cycles. Each sample carries the time and the
-- L1d counters, so each interval has a miss ratio of its own.
--
--   pcrun examples/counter_sampling.lua [BYTES]

local pc = require "pcrun"

local INTERVALS = 40
local COLUMNS = { "L1-dcache-loads", "L1-dcache-load-misses", "l1d-miss-rate", "page-faults" }

local profile = pc.sample {
  pc.kernel.random_access { bytes = arg[1] or "512M" },
  on = "cycles",
  fallback = "cpu-clock",
  period = 1000000,
  events = COLUMNS,
}

-- What this machine cannot count is nil in every sample, and the notes say why.
local function cell(name, value)
  local whole = profile:entry(name)
  return value and pc.format.quantity(value, whole.unit) or whole.value and "-" or whole.status
end

local rows = { { "time", profile.on, table.unpack(COLUMNS) } }
for sample in profile:samples() do
  local row = { pc.format.quantity(sample.time, "ns") }
  for column = 2, #rows[1] do
    row[column] = cell(rows[1][column], sample.delta[rows[1][column]])
  end
  rows[#rows + 1] = row
  if #rows > INTERVALS then
    break
  end
end

pc.report(profile, function(result, out)
  out:write(("The first %d intervals of %s\n\n"):format(#rows - 1, pc.format.number(result.count)))
  pc.format.columns(out, rows, { align = "n", header = true, indent = 2, keys = 1 })
  pc.format.named "profile"(result, out:write "\n")
end)
