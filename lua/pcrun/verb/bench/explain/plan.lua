-- What `explain` samples on, and what else it counts to tell what kind of change there was.

local availability = require "pcrun.measure.availability"
local errors = require "pcrun.base.errors"
local provider = require "pcrun.measure.provider"
local request = require "pcrun.measure.sampler.request"
local scope = require "pcrun.run.scope"
local session = require "pcrun.measure.sampler"
local tables = require "pcrun.base.tables"

local plan = {}

---@class pcrun.ExplainPlan
---@field value integer the place of the value that is divided
---@field options table pc.sample's

-- Enough for the way from the C library back to its caller, and cheap to copy this often.
local STACK_BYTES, CLOCK_PERIOD, FREQUENCY = 4096, 89000, 11000

local CLOCK_FOR = {
  time = "cpu-clock",
  duration_time = "cpu-clock",
  ["task-clock"] = "cpu-clock",
  ["cpu-clock"] = "cpu-clock",
  ["wall-clock"] = "wall-clock",
  user_time = "cpu-clock:u",
  system_time = "cpu-clock:k",
}

---The further events to count, of those that this machine has.
---@return string[]
function plan.evidence()
  return tables.filter(provider.evidence_events, availability.check)
end

---@param item pcrun.Event|pcrun.Metric
---@return table? options
local function options_for(item)
  local clock = item.source == "clock" and "cpu-clock" or CLOCK_FOR[item.generic]
  if item.source == "heap" then
    return { on = item.name, memory = 0 } -- its sums are exact, so no times are needed
  elseif item.is_metric or not (clock or item.source == "perf") then
    return nil
  end
  local options = { on = clock or item.name, stacks = "dwarf", stack_bytes = STACK_BYTES }
  local class = item.encodings[1] and item.encodings[1].class
  options.period = clock and CLOCK_PERIOD
  options.frequency = class == "core" and FREQUENCY or nil
  return options
end

---@param item pcrun.Event|pcrun.Metric
---@param options table?
---@return string? problem
local function problem_with(item, options)
  if not options then
    return ("%s is not counted at any one place in the code"):format(item.name)
  elseif not provider.takes_samples or item.source == "heap" then
    local is_there, reason = availability.check(item.name)
    return not is_there and reason or nil
  end
  local opened <close>, message, code = session.open(request.read(options), scope.resolve {})
  local is_forbidden = code == "EACCES" or code == "EPERM" or code == "ENOSYS"
  return not opened and message .. (is_forbidden and "; " .. provider.WITHOUT_SAMPLING or "") or nil
end

---Chooses the first value that can be sampled, so that a refusal costs no run.
---@param call pcrun.Call
---@param reported (pcrun.Event|pcrun.Metric)[]
---@return pcrun.ExplainPlan
function plan.choose(call, reported)
  local first_problem
  for place, item in ipairs(reported) do
    local options = options_for(item)
    local problem = problem_with(item, options)
    if not problem then
      call:note(first_problem and ("the causes are of %s: %s"):format(item.name, first_problem))
      return { value = place, options = options }
    end
    first_problem = first_problem or problem
  end
  return errors.raise("cannot explain a change: %s", first_problem) ---@diagnostic disable-line
end

return plan
