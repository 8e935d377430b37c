-- Counters that add up a sampler's samples, for what the kernel's own cannot follow into new
-- threads: wall-clock, and probes.

local core = require "pcrun.core"
local request = require "pcrun.measure.sampler.request"
local session = require "pcrun.measure.sampler"

local VALUE_WORD = 3

local OF_TEAMS = "it cannot follow the threads that a team starts; leave out 'inherit'"
local UNDIVIDED = "it is known only for all threads together"
local LOST = "it came faster than pcrun could follow, in this program or in others; without new"
  .. " threads and children (-i, or inherit = false) the kernel counts it"

---@param builder pcrun.MeterBuilder
---@param event pcrun.Event
---@return pcrun.OpenCounter
return function(builder, event)
  local counter = { event = event, parts = {}, failure = LOST, if_divided = UNDIVIDED }
  if builder.scope.kind == "team" then
    counter.refusal = { status = "unsupported", reason = OF_TEAMS, code = "EOPNOTSUPP" }
    return counter
  end
  local opened, _, _, refusal = session.open(request.for_total(event), builder.scope)
  if opened then
    local source = core.sampler.as_source(opened.meter)
    counter.total = { builder:place({}, builder:add(source), VALUE_WORD, true) }
    counter.levels = event.probe and "user+kernel"
  end
  counter.refusal = refusal
  return counter
end
