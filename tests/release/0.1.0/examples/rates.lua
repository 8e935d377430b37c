-- A reusable profiler over any subset of eight hardware events, and the rates between them.
--
--   pcrun examples/rates.lua [EVENT...]   on a machine with no PMU, add --simulate
--
-- From another script: local Profiler = require "rates"

local pc = require "pcrun"

local EVENTS = {
  "instructions",
  "cycles",
  "L1-dcache-loads",
  "L1-dcache-load-misses",
  "L1-icache-loads",
  "L1-icache-load-misses",
  "branches",
  "branch-misses",
}

-- Each is one of pcrun's built-in metrics, followed by the events that it needs.
local RATES = {
  { "ipc", "instructions", "cycles" },
  { "cpi", "instructions", "cycles" },
  { "l1d-hit-rate", "L1-dcache-loads", "L1-dcache-load-misses" },
  { "l1d-miss-rate", "L1-dcache-loads", "L1-dcache-load-misses" },
  { "l1i-hit-rate", "L1-icache-loads", "L1-icache-load-misses" },
  { "l1i-miss-rate", "L1-icache-loads", "L1-icache-load-misses" },
  { "branch-hit-rate", "branches", "branch-misses" },
  { "branch-miss-rate", "branches", "branch-misses" },
}

local function rates_of(events)
  local is_chosen, rates = {}, {}
  for _, event in ipairs(events) do
    is_chosen[event] = true
  end
  for _, rate in ipairs(RATES) do
    rates[#rates + 1] = is_chosen[rate[2]] and is_chosen[rate[3]] and rate[1] or nil
  end
  return rates
end

local Profiler = {}

-- The rates that this machine can measure.
function Profiler.available()
  local rates = {}
  for _, rate in ipairs(rates_of(EVENTS)) do
    rates[#rates + 1] = pc.available(rate) and rate or nil
  end
  return rates
end

-- A group, with reset, start, stop, measure, read and close. What it reads has the events, the
-- rates between them, `time` on the wall and `task-clock`, the time spent running.
function Profiler.new(events)
  events = events or EVENTS
  return assert(pc.group { events, rates_of(events), "time, task-clock", partial = true })
end

if ... == "rates" then
  return Profiler
end

local profiler <close> = Profiler.new(arg[1] and { ... })
local job <close> = pc.kernel.sort({ n = 100001 }):prepare()

job:run(1) -- to warm up
profiler:reset()
profiler:start()
job:run(3)
profiler:stop()

local available = Profiler.available()
pc.report(profiler:read(), function(result, out)
  pc.format.named "table"(result, out)
  local list = available[1] and table.concat(available, ", ") or "none"
  pc.format.paragraph(out:write "\n", "Rates that this machine has: " .. list)
end)
