-- Opens the sources of a pass, and gives each of its events a tally.

local perf = require "pcrun.measure.counters.perf-sources"
local plain = require "pcrun.measure.counters.plain-sources"

local sources = {}

---@param event pcrun.Event
---@param refusal table its status, its reason and perhaps its code
---@return pcrun.Tally
function sources.refused(event, refusal)
  local code = refusal.code or refusal.status == "denied" and "EACCES" or "ENOENT"
  refusal = { status = refusal.status, reason = refusal.reason, code = code }
  return { event = event, spans = {}, refusal = refusal }
end

local SNAPSHOT = { status = "unsupported", reason = "it is a level, which cannot be counted" }

---Without the kernel's side, getrusage is the only one that sees a context switch.
---@param building pcrun.Assembly
---@param tally pcrun.Tally
---@return pcrun.Tally
local function or_from_usage(building, tally)
  local kind, event = building.scope.kind, tally.event
  local is_denied = tally.refusal and tally.refusal.status == "denied"
  if
    not is_denied
    or event.generic ~= "context-switches"
    or kind == "threads"
    or kind == "cpus"
  then
    return tally
  end
  building:note(event.name .. " comes from getrusage, as its counter was refused")
  return plain.rusage(building, event)
end

---@param building pcrun.Assembly
---@return table<pcrun.Event, pcrun.Tally> unlimited and those that are known not to open
---@return table<pcrun.Event, pcrun.Tally>[] grouped for each of the pass's groups
function sources.open(building)
  local pass, grouped = building.pass, {}
  local tallies = perf.open(building, pass.unlimited)
  for _, event in ipairs(pass.unlimited) do
    if event.unsupported then
      tallies[event] = sources.refused(event, event.unsupported)
    elseif event.source == "perf" then
      tallies[event] = or_from_usage(building, tallies[event])
    else
      tallies[event] = plain[event.source](building, event)
    end
  end
  for event, refusal in pairs(pass.refusals) do
    tallies[event] = sources.refused(event, refusal)
  end
  for index, events in ipairs(pass.groups) do
    grouped[index] = perf.open(building, events)
    for _, event in ipairs(events) do
      grouped[index][event] = event.snapshot and sources.refused(event, SNAPSHOT)
        or grouped[index][event]
    end
  end
  return tallies, grouped
end

return sources
