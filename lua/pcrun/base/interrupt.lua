-- Ctrl-C, SIGTERM and SIGHUP inside a verb: it returns what it has, and no further verb starts.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"

local interrupt = {}

---The name of the signal that was caught, such as "SIGINT".
---@return string?
function interrupt.caught()
  local number = core.interrupted()
  return number and core.signal_name(number)
end

---Ends the run if a signal was caught.
function interrupt.check()
  local number = core.interrupted()
  if number then
    errors.exit(128 + number, "interrupted by " .. core.signal_name(number))
  end
end

---Catches signals until the value returned is closed. The outermost section raises if one has
---been caught already; inside a section, it is for its owner to look.
---@return any section
function interrupt.catch()
  if not core.is_catching() then
    interrupt.check()
  end
  return core.catch_signals()
end

return interrupt
