-- pc.available: whether events open here.

local counters = require "pcrun.measure.counters"
local event_set = require "pcrun.event.set"

local availability = {}

---Whether all of these events can be counted here, though perhaps not at once.
---@param events string|table
---@return boolean
---@return string? reason
function availability.check(events)
  local set = event_set.new(events)
  for _, event in ipairs(set.events) do
    local refusal = counters.refusal_of(event)
    if refusal then
      return false, event.name .. ": " .. refusal.reason
    end
  end
  for _, metric in ipairs(set.metrics) do
    local refused = metric:refused()
    if refused then
      return false, refused.name .. ": " .. refused.refusal
    end
  end
  return true
end

return availability
