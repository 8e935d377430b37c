-- How near an event's samples land to the instructions that caused them.

local tables = require "pcrun.base.tables"

local FAULTS = tables.positions { "page-faults", "faults", "minor-faults", "major-faults" }
local CLOCKS = tables.positions { "cpu-clock", "task-clock" }
local IN_KERNEL = tables.positions {
  "context-switches",
  "cs",
  "cpu-migrations",
  "migrations",
  "cgroup-switches",
  "alignment-faults",
  "emulation-faults",
}

local LATE = "a sample can land after its cause: "

---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@return string
return function(profile, trigger)
  local name, rest = trigger.name:match "^([^:]*):?(.*)$"
  local is_tracepoint = rest:find "^[%w_]+" and not rest:find "^[ukhpPGHISDWe]+$"
  name = name:lower():match "^[^/]*"
  if profile.simulation then
    return "the simulator counts each event at the instruction that caused it"
  elseif FAULTS[name] then
    return "each sample is at the instruction that faulted"
  elseif CLOCKS[name] then
    return LATE .. "the time of a slow instruction mostly shows on the next one"
  elseif name == "mem" then
    return LATE .. "on x86-64, a watchpoint stops at the instruction after the access"
  elseif IN_KERNEL[name] or is_tracepoint then
    return "each sample is where the kernel raised the event"
  elseif (trigger.precision or 0) >= 2 then
    return "these samples are precise: the CPU was asked for the very instruction"
  end
  return LATE
    .. "often by several instructions. Where the CPU allows, the modifier :pp asks for the very one"
end
