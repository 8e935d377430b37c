-- Turns a meter's words into one event's value and status.

local core = require "pcrun.core"

local tally = {}

---Where one count lies among the words.
---@class pcrun.Instance
---@field value integer
---@field group integer? the first of its group's words: failure, enabled, running

---Instances that take turns to count one thread, as the two kinds of core do. They are added, and
---then scaled as one.
---@class pcrun.Span
---@field [integer] pcrun.Instance
---@field target pcrun.Target?
---@field meter integer? the first of its meter's own words: measures, starts by hand, suspensions
---@field owner any keeps alive what its sources read
---@field confined boolean? it counts on some CPUs only, so time spent elsewhere is not time missed

---@class pcrun.Tally
---@field event pcrun.Event
---@field spans pcrun.Span[]
---@field total pcrun.Span[]? if the total is not the sum of the spans
---@field refusal pcrun.Refusal?
---@field if_empty pcrun.Refusal? applies if no instance opened
---@field id integer?
---@field levels string?
---@field status pcrun.Status? in place of "exact"
---@field usage string? the field of a command's outcome that has its value
---@field is_level boolean? it is not a sum
---@field is_steady boolean? the runner adds the same to it every time
---@field failure string? what a failed read means
---@field multiplexed boolean?
---@field on_exec boolean?
---@field never_ran (fun(): string)? the likely cause
---@field cost integer[]? the runner's own, for each of the meter's own words

local FAILED = "its pinned group lost the counters to another, or could not be read"
local NEVER_ENABLED = "the kernel dropped the counter at exec, as it does for a setuid program"
local ELSEWHERE = "the thread never ran on the CPUs that count it"
local AMBIGUOUS =
  "it counts on some CPUs only and had to share the counters, so it cannot be scaled"

---The groups of a span are read one after another, so their times differ a little.
local NEARLY_ALL = 0.999

---@param span pcrun.Span
---@param words integer[]
---@return integer? count nothing if a read failed
---@return integer enabled
---@return integer running
local function add_up(span, words)
  local count, enabled, least_enabled, running = 0, 0, math.maxinteger, 0
  for index = 1, #span do
    local instance = span[index]
    local at = instance.group
    count = count + words[instance.value]
    if at then
      if words[at] ~= 0 then
        return nil, 0, 0
      end
      local own = words[at + 1]
      enabled, running = own > enabled and own or enabled, running + words[at + 2]
      least_enabled = own < least_enabled and own or least_enabled
    end
  end
  if running > enabled or span[2] and running >= least_enabled * NEARLY_ALL then
    running = enabled
  end
  return count, enabled, running
end

---@param self pcrun.Tally
---@param words integer[]
---@param target pcrun.Target? one target's share, in place of the total
---@return number? value
---@return string status or, with no value, the reason
---@return integer? raw
---@return integer? enabled
---@return integer? running
function tally.read(self, words, target)
  local spans, cost = not target and self.total or self.spans, self.cost
  local raw, value, enabled, running, unseen = 0, 0, 0, 0, 0
  local status, has_span, is_confined = self.status or "exact", false, false
  for index = 1, #spans do
    local span = spans[index]
    if not target or span.target == target or span.target == nil then
      local count, span_enabled, span_running = add_up(span, words)
      if not count then
        return nil, self.failure or FAILED
      end
      has_span, is_confined = true, span.confined
      raw, enabled, running = raw + count, enabled + span_enabled, running + span_running
      if span_running < span_enabled then
        if is_confined and self.multiplexed then
          return nil, AMBIGUOUS, raw, enabled, running
        elseif not is_confined then
          status, unseen = "scaled", unseen + (span_running <= 0 and span_enabled or 0)
          count = span_running > 0 and core.scale(count, span_enabled, span_running) or 0
        end
      end
      if cost then
        local at = span.meter
        count = count - cost[1] * words[at] - cost[2] * words[at + 1] - cost[3] * words[at + 2]
        count = count > 0 and count or 0
      end
      value = value + count
    end
  end

  if not has_span then
    return nil, "it is not counted on this CPU or thread"
  elseif running <= 0 and enabled > 0 then
    return nil, is_confined and ELSEWHERE or self.never_ran(), raw, enabled, running
  elseif unseen > 0 then
    value = core.scale(value, enabled, enabled - unseen)
  end
  local scale = self.event.scale
  return scale and value * scale or value, status, raw, enabled, running
end

---@param self pcrun.Tally
---@param status pcrun.Status
---@param reason string
---@return pcrun.Entry
function tally.missing(self, status, reason)
  local event = self.event
  return {
    name = event.name,
    unit = event.unit,
    status = status,
    reason = event.name .. ": " .. reason,
  }
end

---@param self pcrun.Tally
---@param words integer[]
---@param target pcrun.Target?
---@param usage table<string, integer>? a command's outcome
---@return pcrun.Entry
function tally.entry(self, words, target, usage)
  local event, given = self.event, usage and usage[self.usage]
  if given then
    return {
      name = event.name,
      value = given,
      unit = event.unit,
      status = "exact",
      snapshot = self.is_level,
    }
  elseif self.refusal then
    return tally.missing(self, self.refusal.status, self.refusal.reason)
  end

  local value, status, raw, enabled, running = tally.read(self, words, target)
  if usage and self.on_exec and enabled == 0 and (usage.exit or usage.signal) then
    return tally.missing(self, "not-counted", NEVER_ENABLED)
  elseif value and not self.id then
    return {
      name = event.name,
      value = value,
      unit = event.unit,
      status = status,
      snapshot = self.is_level,
      raw = self.levels and raw,
      levels = self.levels,
    }
  end
  local entry = {
    name = event.name,
    value = value,
    unit = event.unit,
    status = status,
    raw = raw,
    id = self.id,
    enabled = enabled,
    running = running,
    coverage = enabled and (enabled > 0 and running / enabled or 1.0),
    levels = self.levels,
  }
  if not value then
    entry.status, entry.reason = "not-counted", event.name .. ": " .. status
  end
  return entry
end

---`tally.entry` for the whole scope, with a short cut for one counter that ran all the time.
---@param self pcrun.Tally
---@return fun(words: integer[]): pcrun.Entry
function tally.entry_maker(self)
  local spans, event = self.total or self.spans, self.event
  local only = #spans == 1 and #spans[1] == 1 and spans[1][1]
  if not (only and only.group and self.id) or self.refusal or self.cost or event.scale then
    return function(words)
      return tally.entry(self, words)
    end
  end
  local group, place, status = only.group, only.value, self.status or "exact"
  local name, unit, id, levels = event.name, event.unit, self.id, self.levels
  return function(words)
    local count, enabled = words[place], words[group + 1]
    if words[group] ~= 0 or words[group + 2] ~= enabled then
      return tally.entry(self, words)
    end
    return {
      name = name,
      value = count,
      unit = unit,
      status = status,
      raw = count,
      id = id,
      enabled = enabled,
      running = enabled,
      coverage = 1.0,
      levels = levels,
    }
  end
end

return tally
