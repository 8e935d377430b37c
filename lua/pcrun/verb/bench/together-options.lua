-- What `together` makes of a comparison's other options.

local errors = require "pcrun.base.errors"
local event_set = require "pcrun.event.set"
local notes = require "pcrun.verb.bench.together-notes"
local rates = require "pcrun.verb.rates"
local tables = require "pcrun.base.tables"

local options = {}

-- As many as core.wait can wait for.
local MOST_COMMANDS = 64

---The events, with CPU time among them, and first unless they place it.
---@param given (string|table)?
---@return string|table
function options.events(given)
  if not given then
    return "task-clock, user_time, system_time, max-rss"
  end
  for _, event in ipairs(event_set.new(given).events) do
    if event.generic == "task-clock" then
      return given
    end
  end
  return { "task-clock", given }
end

---@param gates pcrun.Gate[]
---@param reported (pcrun.Event|pcrun.Metric)[] among which a formula may have a rate's name
function options.check_gates(gates, reported)
  local is_reported = tables.positions(tables.column(reported, "name"))
  for _, gate in ipairs(gates) do
    if gate.name:lower() == "time" or rates.is_one(gate.name) and not is_reported[gate.name] then
      errors.raise("in the gate '%s': %s", gate.text, notes.NO_WALL_TIME)
    end
  end
end

---Raises unless these can run together.
---@param subjects pcrun.Subject[] one comparison's
---@param given table pc.bench's
function options.check(subjects, given)
  local option = errors.option "together"
  for _, subject in ipairs(subjects) do
    if not subject:is_command() then
      local text = "%s is for commands, and %s is not one; other workloads take turns "
        .. "finely enough without it"
      errors.raise(text, option, subject.name)
    end
  end
  if #subjects == 1 then
    errors.raise("%s needs two commands or more; add one, or a control, or compare a key", option)
  elseif #subjects > MOST_COMMANDS then
    errors.raise("at most %d commands can run together, and here are %d", MOST_COMMANDS, #subjects)
  elseif #tables.listed(given.pin) > 1 then
    errors.raise("%s uses one CPU, so give %s only one", option, errors.option "pin")
  end
end

return options
