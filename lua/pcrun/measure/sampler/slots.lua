-- The events of a sampler, each in a slot of its own, and which of them have columns.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local profile = require "pcrun.profile"
local rate = require "pcrun.measure.sampler.rate"
local tables = require "pcrun.base.tables"

local slots = {}

---@param event pcrun.Event
---@param scope pcrun.Scope
---@param is_trigger boolean?
---@return string? reason that no sample can carry it
local function why_unread(event, scope, is_trigger)
  local class = event.encodings[1] and event.encodings[1].class
  if event.probe and not is_trigger and (scope.inherit or event.encodings[2]) then
    return "another event's samples cannot carry this probe; sample on it"
  elseif event.source ~= "perf" and event.source ~= "clock" then
    return "a sample cannot carry it; use pc.count"
  elseif class == "uncore" or event.snapshot then
    return "it belongs to no thread, so a sample cannot carry it; use pc.count"
  end
end

---@param event pcrun.Event
---@param scope pcrun.Scope
---@param is_trigger boolean?
---@return pcrun.Refusal?
local function refusal_on_sight(event, scope, is_trigger)
  if event.unsupported then
    local code = event.unsupported.status == "denied" and "EACCES" or "ENOENT"
    return tables.merge({ code = code }, event.unsupported)
  elseif event.is_wall then
    return require("pcrun.measure.sampler.wall-clock").refusal(scope)
  end
  local reason = why_unread(event, scope, is_trigger)
  return reason and { status = "unsupported", reason = reason, code = "EINVAL" }
end

---Gives each name one slot.
---@param session pcrun.Session
---@param event pcrun.Event
---@param is_trigger boolean?
---@return pcrun.Slot
local function add_slot(session, event, is_trigger)
  local slot, twin
  for _, other in ipairs(session.slots) do
    slot = slot or other.event.name == event.name and other
    twin = twin or not is_trigger and other.event.key == event.key and other.column and other
  end
  if not slot then
    slot = { event = event, twin = twin or nil }
    slot.refusal = not twin and refusal_on_sight(event, session.scope, is_trigger) or nil
    table.insert(session.slots, slot)
  end
  if is_trigger and not slot.rate then
    slot.rate, slot.note = rate.of(event, session.request.options)
    -- A thread that inherited a probe could not fork: the kernel looks for its name in that thread.
    slot.is_machine_wide = event.probe and session.scope.inherit or nil
  end
  local is_one_of_many = is_trigger and #session.request.triggers > profile.MANY_TRIGGERS
  if not slot.column and not (is_one_of_many and not event.is_wall) then
    table.insert(session.columns, slot)
    slot.column = #session.columns
  end
  session.column_of[event] = slot.column
  return slot
end

---@param session pcrun.Session
---@param refused pcrun.Slot? the first trigger, if the fallback is to stand in for it
function slots.add(session, refused)
  local request = session.request
  if refused then
    add_slot(session, request.fallback, true)
  end
  for index, event in ipairs(request.triggers) do
    if not (refused and index == 1 and request.fallback_is_implied) then
      local slot = add_slot(session, event, true)
      slot.refusal = refused and index == 1 and refused.refusal or slot.refusal
    end
  end
  for _, event in ipairs(request.events) do
    add_slot(session, event)
  end
  if #session.columns > core.sampler.MOST_COLUMNS then
    local text = "a sample carries at most %d events, not %d"
    errors.raise(text, core.sampler.MOST_COLUMNS, #session.columns)
  end
  local openable = tables.filter(session.columns, function(slot)
    return slot.event.source == "perf" and not (slot.refusal or slot.twin or slot.is_machine_wide)
  end)
  session.reads = #openable > 1
  for _, slot in ipairs(session.slots) do
    session.wall = session.wall or slot.event.is_wall and not slot.refusal and slot or nil
    session.follows_threads = session.follows_threads or session.wall ~= nil or slot.is_machine_wide
  end
end

return slots
