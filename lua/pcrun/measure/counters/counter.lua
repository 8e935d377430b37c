-- One event's open counter: turns a meter's words into its value and status.

local core = require "pcrun.core"
local tables = require "pcrun.base.tables"

local counter = {}

---Where one count lies among the words.
---@class pcrun.Instance
---@field value integer
---@field group integer? the first of its group's words: failure, enabled, running

---One thread's or CPU's part of a count. Its instances take turns, as the two kinds of core do, so
---they are added, and then scaled as one.
---@class pcrun.CounterPart
---@field [integer] pcrun.Instance
---@field target pcrun.Target?
---@field pmus string[]? each instance's
---@field meter integer? the first of its meter's own words: measures, starts by hand, suspensions
---@field owner any keeps alive what its sources read
---@field confined boolean? it counts on some CPUs only, so time spent elsewhere is not time missed

---Stands for every target on these CPUs.
---@class pcrun.CpuSet
---@field cpus integer[]

---@class pcrun.OpenCounter
---@field event pcrun.Event
---@field parts pcrun.CounterPart[]
---@field parts_by_target table<any, pcrun.CounterPart[]>? made on first use
---@field pmu string? if it is one PMU's share of an event
---@field total pcrun.CounterPart[]? if the total is not the sum of the parts
---@field refusal pcrun.Refusal?
---@field if_empty pcrun.Refusal? applies if no instance opened
---@field if_zero string? why a count of 0 is no value
---@field if_divided string? why a CPU or thread has no share of the total
---@field id integer?
---@field levels string?
---@field status pcrun.Status? in place of "exact"
---@field usage string? the field of a command's outcome that has its value
---@field needs_usage boolean? its words do not have that value
---@field is_level boolean? it is not a sum
---@field is_steady boolean? the runner adds the same to it every time
---@field failure string? what a failed read means
---@field failure_status pcrun.Status? in place of "not-counted"
---@field explain_failure (fun(): string?)? says more, if it can
---@field is_pinned boolean?
---@field multiplexed boolean?
---@field on_exec boolean?
---@field never_ran (fun(): string)? the likely cause
---@field cost integer[]? the runner's own, for each of the meter's own words

local FAILED = "it could not be read, as when a workload closes descriptors that are not its own"
local EVICTED = "its pinned group lost the counters to another, or could not be read"
local NEVER_ENABLED = "the kernel dropped the counter at exec, as it does for a setuid program"
local ELSEWHERE = "the thread never ran on the CPUs that count it"
local AMBIGUOUS =
  "it counts on some CPUs only and had to share the counters, so it cannot be scaled"

---The groups of a part are read one after another, so their times differ a little.
local NEARLY_ALL = 0.999

---@param part pcrun.CounterPart
---@param words integer[]
---@return integer? count nothing if a read failed
---@return integer enabled
---@return integer running
local function add_up(part, words)
  local count, enabled, least_enabled, running = 0, 0, math.maxinteger, 0
  for index = 1, #part do
    local instance = part[index]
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
  if running > enabled or part[2] and running >= least_enabled * NEARLY_ALL then
    running = enabled
  end
  return count, enabled, running
end

---The parts that belong to a target. They are indexed, since a machine has thousands of threads.
---@param self pcrun.OpenCounter
---@param target pcrun.Target|pcrun.CpuSet
---@return pcrun.CounterPart[]
function counter.parts_on(self, target)
  if not (self.parts[1] and self.parts[1].target) then
    return self.parts -- what all targets share, such as the clock
  end
  local index = self.parts_by_target
  if not index then
    index = {}
    for _, part in ipairs(self.parts) do
      for _, key in ipairs { part.target, part.target.cpu } do
        index[key] = index[key] or {}
        table.insert(index[key], part)
      end
    end
    self.parts_by_target = index
  end
  local found = {}
  for _, key in ipairs(target.cpus or { target }) do
    tables.append(found, index[key])
  end
  return found
end

---@param self pcrun.OpenCounter
---@param words integer[]
---@param target (pcrun.Target|pcrun.CpuSet)? one target's share, in place of the total
---@return number? value
---@return string status or, with no value, the reason
---@return integer? raw
---@return integer? enabled
---@return integer? running
function counter.read(self, words, target)
  local parts = target and counter.parts_on(self, target) or self.total or self.parts
  local cost = self.cost
  local raw, value, enabled, running, unseen = 0, 0, 0, 0, 0
  local status, is_confined = self.status or "exact", false
  for index = 1, #parts do
    local part = parts[index]
    local count, part_enabled, part_running = add_up(part, words)
    if not count then
      return nil, self.failure or self.is_pinned and EVICTED or FAILED
    end
    is_confined = part.confined
    raw, enabled, running = raw + count, enabled + part_enabled, running + part_running
    if part_running < part_enabled then
      if is_confined and self.multiplexed then
        return nil, AMBIGUOUS, raw, enabled, running
      elseif not is_confined then
        status, unseen = "scaled", unseen + (part_running <= 0 and part_enabled or 0)
        count = part_running > 0 and core.scale(count, part_enabled, part_running) or 0
      end
    end
    if cost then
      local at = part.meter
      count = count - cost[1] * words[at] - cost[2] * words[at + 1] - cost[3] * words[at + 2]
      count = count > 0 and count or 0
    end
    value = value + count
  end

  if not parts[1] then
    return nil, self.if_divided or "it is not counted on this CPU or thread"
  elseif running <= 0 and enabled > 0 then
    return nil, is_confined and ELSEWHERE or self.never_ran(), raw, enabled, running
  elseif self.if_zero and value == 0 then
    return nil, self.if_zero
  elseif unseen > 0 then
    value = core.scale(value, enabled, enabled - unseen)
  end
  local scale = self.event.scale
  return scale and value * scale or value, status, raw, enabled, running
end

---@param self pcrun.OpenCounter
---@param status pcrun.Status
---@param reason string
---@return pcrun.Entry
function counter.missing(self, status, reason)
  local event = self.event
  return {
    name = event.name,
    unit = event.unit,
    status = status,
    reason = event.name .. ": " .. reason,
  }
end

---A function from words to the value alone, quick for a lone instance that ran all the time.
---@param self pcrun.OpenCounter
---@return fun(words: integer[]): number?
function counter.reader(self)
  local parts = self.total or self.parts
  local is_raw = not (self.refusal or self.cost or self.event.scale or self.if_zero)
  local only = is_raw and #parts == 1 and #parts[1] == 1 and parts[1][1] or {}
  local place, group = only.value, only.group
  return function(words)
    if place and (not group or words[group] == 0 and words[group + 1] == words[group + 2]) then
      return words[place]
    end
    return not self.refusal and counter.read(self, words) or nil
  end
end

---@param self pcrun.OpenCounter
---@param words integer[]
---@param target (pcrun.Target|pcrun.CpuSet)?
---@param usage table<string, integer>? a command's outcome
---@return pcrun.Entry
function counter.entry(self, words, target, usage)
  local event, given = self.event, usage and usage[self.usage]
  local entry = { name = event.name, unit = event.unit, snapshot = self.is_level }
  if given then
    entry.value, entry.status = given, "exact"
    return entry
  elseif self.refusal then
    return counter.missing(self, self.refusal.status, self.refusal.reason)
  end

  local value, status, raw, enabled, running = counter.read(self, words, target)
  if usage and self.on_exec and enabled == 0 and (usage.exit or usage.signal) then
    return counter.missing(self, "not-counted", NEVER_ENABLED)
  elseif self.failure_status and status == self.failure then
    local reason = self.explain_failure and self.explain_failure()
    return counter.missing(self, self.failure_status, reason or status)
  elseif self.needs_usage then
    return counter.missing(self, "not-counted", "it is known only for a whole run")
  elseif not value then
    entry = counter.missing(self, "not-counted", status)
  else
    entry.value, entry.status = value, status
  end
  entry.levels, entry.raw = self.levels, self.levels and raw
  if self.id or not value then
    entry.id, entry.raw, entry.enabled, entry.running = self.id, raw, enabled, running
    entry.coverage = enabled and (enabled > 0 and running / enabled or 1.0)
  end
  return entry
end

return counter
