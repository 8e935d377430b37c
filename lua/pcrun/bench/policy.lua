-- What a comparison does unless told otherwise. Times are nanoseconds.

local settings = require "pcrun.settings"

local policy = {
  ALPHA = 0.01,
  THRESHOLD = 0.001,
  DURATION = 1000000000,
  -- The most that a run aiming at a precision takes.
  PRECISION_DURATION = 10000000000,
  -- With fewer rounds, ties alone could make a verdict.
  FEWEST_ROUNDS = 5,
  DEFAULT_FEWEST_ROUNDS = 10,
  MOST_ROUNDS = 10000000,
}

---@class pcrun.Regime
---@field yardstick string the event that sizes epochs; it is counted even if it is not reported
---@field events string the default
---@field command_events string the default where a case is a command
---@field repeats_exactly boolean? then nothing may depend on the clock, and a few rounds are enough

---@type pcrun.Regime
local MEASURED = {
  yardstick = "time",
  events = "time",
  command_events = "time, user_time, system_time, max-rss",
}

---@type pcrun.Regime
local SIMULATED = {
  yardstick = "instructions",
  events = "instructions",
  command_events = "instructions",
  repeats_exactly = true,
}

---The one place where a comparison asks what kind of counts it is getting.
---@return pcrun.Regime
function policy.regime()
  return settings.get().simulate and SIMULATED or MEASURED
end

return policy
