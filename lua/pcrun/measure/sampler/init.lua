-- Opens a sampler: its threads, its events at every place of the scope, and its rings.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local groups = require "pcrun.measure.sampler.groups"
local processes = require "pcrun.measure.sampler.processes"
local provider = require "pcrun.measure.provider"
local rate = require "pcrun.measure.sampler.rate"
local rings = require "pcrun.measure.sampler.rings"
local tables = require "pcrun.base.tables"

---@class pcrun.Session
---@field meter pcrun.Sampler
---@field request pcrun.Request
---@field scope pcrun.Scope
---@field slots pcrun.Slot[] triggers first
---@field slot_of table<pcrun.Event, integer>
---@field triggers pcrun.Slot[] those that opened
---@field places pcrun.Place[]
---@field groups pcrun.SampleGroup[]
---@field readable table<integer, true>[] by trigger, the columns that its samples carry
---@field reads boolean whether there is more to read than a trigger's own period
---@field unread string? why samples cannot carry values after all
---@field features { counts_lost: boolean, build_ids: boolean }
---@field ring_count integer?
---@field pages integer?
---@field notes string[]
local Session = {}
Session.__index = Session

local session = {}

session.MOST_STACKS = 4000000

-- Slices double in length as a run goes on. From this start, they come to a whole millisecond.
local FIRST_SLICE, MOST_SLICES, MOST_CHOSEN_SLICES = 15625, 64, 10000

---@param event pcrun.Event
---@return pcrun.Refusal?
local function refusal_on_sight(event)
  local class = event.encodings[1] and event.encodings[1].class
  local reason = event.source ~= "perf" and event.source ~= "clock" and "a sample cannot carry it"
    or (class == "uncore" or event.snapshot)
      and "it belongs to no thread, so a sample cannot carry it"
  if event.unsupported then
    local status = event.unsupported.status
    return {
      status = status,
      reason = event.unsupported.reason,
      code = status == "denied" and "EACCES" or "ENOENT",
    }
  end
  return reason and { status = "unsupported", reason = reason .. "; use pc.count", code = "EINVAL" }
    or nil
end

---Gives each name one slot.
---@param self pcrun.Session
---@param event pcrun.Event
---@param is_trigger boolean?
local function add_slot(self, event, is_trigger)
  local slot = { event = event, refusal = refusal_on_sight(event) }
  for index, other in ipairs(self.slots) do
    if other.event.name == event.name then
      self.slot_of[event] = index
      return
    elseif other.event.key == event.key and not is_trigger then
      slot.twin = slot.twin or other
    end
  end
  if is_trigger then
    slot.rate, slot.note = rate.of(event, self.request.options)
  end
  self.slots[#self.slots + 1] = slot
  self.slot_of[event] = #self.slots
end

---@param self pcrun.Session
---@param refused pcrun.Slot? the first trigger, if the fallback is to stand in for it
local function add_slots(self, refused)
  local request = self.request
  if refused then
    add_slot(self, request.fallback, true)
  end
  for index, event in ipairs(request.triggers) do
    if not (refused and index == 1 and request.fallback_is_implied) then
      add_slot(self, event, true)
    end
    if refused and index == 1 and self.slot_of[event] then
      self.slots[self.slot_of[event]].refusal = refused.refusal
    end
  end
  for _, event in ipairs(request.events) do
    add_slot(self, event)
  end
  if #self.slots > core.sampler.MOST_COLUMNS then
    errors.raise(
      "a sample carries at most %d events, not %d",
      core.sampler.MOST_COLUMNS,
      #self.slots
    )
  end

  local openable = tables.filter(self.slots, function(slot)
    return slot.event.source == "perf" and not slot.refusal and not slot.twin
  end)
  self.reads = #openable > 1
end

---Where each column's delta comes from in the samples of one member of a group.
---@param self pcrun.Session
---@param group pcrun.SampleGroup
---@param sampled pcrun.Slot
---@return (integer|string|false)[]
local function origins_in(self, group, sampled)
  local position_of, origins = tables.positions(tables.column(group, "slot")), {}
  for index, slot in ipairs(self.slots) do
    local opened = slot.twin or slot
    origins[index] = group.reads and position_of[opened]
      or opened == sampled and "period"
      or slot.event.source == "clock" and "clock"
    self.readable[sampled.trigger][index] = self.readable[sampled.trigger][index]
      or origins[index] and true
  end
  return origins
end

---@param self pcrun.Session
---@return pcrun.Refusal?
local function connect(self)
  local sampler, redirections = self.meter, {}
  for _, place in ipairs(self.places) do
    if place.tracker ~= place.ring then
      table.insert(redirections, { place.tracker, place.ring })
    end
  end
  for _, group in ipairs(self.groups) do
    core.sampler.switch_in(sampler, group[1].descriptor, group.place.target.thread or 0)
    for _, member in ipairs(group) do
      if member.slot.trigger then
        local origins = origins_in(self, group, member.slot)
        core.sampler.add_stream(sampler, member.descriptor, member.slot.trigger, origins)
        redirections[#redirections + 1] = { member.descriptor, group.place.ring }
      end
    end
  end
  for _, pair in ipairs(redirections) do
    local is_done, message, code = core.sampler.redirect(sampler, pair[1], pair[2])
    if not is_done then
      return {
        status = "unsupported",
        reason = "its events cannot share a ring: " .. message,
        code = code,
      }
    end
  end
end

---@param self pcrun.Session
local function begin(self)
  local sampler, request, owners = self.meter, self.request, {}
  local hidden = processes.adopt(sampler, self.scope, request.addresses)
  if hidden > 0 then
    local text = "cannot read the maps of %d running process%s, so the code there is [unknown]"
    table.insert(self.notes, text:format(hidden, hidden > 1 and "es" or ""))
  end
  for name, layout in pairs(request.layouts) do
    for _, field in ipairs(layout.fields) do
      core.sampler.add_field(sampler, name, layout.bytes, field)
    end
  end
  for _, name in ipairs(tables.keys(request.regions)) do
    core.sampler.add_region(sampler, name, table.unpack(request.regions[name]))
  end
  for index, slot in ipairs(self.slots) do
    owners[index] = (slot.twin or slot).trigger or 1
  end
  local threads = self.scope.kind == "team" and #self.scope.targets or 0
  assert(core.sampler.begin(sampler, threads, request.addresses, owners))
end

---@param self pcrun.Session
---@return boolean
local function is_hybrid(self)
  for _, slot in ipairs(self.slots) do
    local encoding = slot.event.encodings[1]
    if encoding and encoding.class == "core" and encoding.cpus then
      return true
    end
  end
  return false
end

local NOWHERE = {
  status = "not-counted",
  reason = "no CPU or living thread in this scope counts it",
  code = "ESRCH",
}

---@param self pcrun.Session
---@param needs_first boolean whether it is of no use without its first trigger
---@return pcrun.Slot? refused
local function wire(self, needs_first)
  local first = self.slots[1]
  local refusal = rings.track(self, rings.places(self.scope, is_hybrid(self)))
  if not refusal then
    for _, place in ipairs(self.places) do
      local refused = groups.open(self, place)
      if refused or needs_first and first.refusal then
        return refused or first
      end
    end
  end
  for _, slot in ipairs(self.slots) do
    if slot.event.source == "perf" and not slot.opened and not slot.twin then
      slot.refusal = refusal or slot.refusal or NOWHERE
    elseif slot.rate and slot.opened then
      table.insert(self.triggers, slot)
      slot.trigger, self.readable[#self.triggers] = #self.triggers, {}
    end
  end
  if not self.triggers[1] then
    return first
  end
  refusal = rings.map(self) or connect(self)
  if refusal then
    return { event = self.triggers[1].event, refusal = refusal }
  end
  begin(self)
end

local SHORTAGES = {
  EAGAIN = "out of memory or of processes (ulimit -v, ulimit -u)",
  ENOMEM = "out of memory (ulimit -v)",
  EMFILE = "out of descriptors (ulimit -n)",
}

---@param self pcrun.Session
---@param profiler (fun(session: pcrun.Session): pcrun.Profile)?
local function start_threads(self, profiler)
  local request = self.request
  local longest_chain = request.call_graph and files.line "/proc/sys/kernel/perf_event_max_stack"
  local sampler, message, code = core.sampler.new({
    columns = #self.slots,
    memory = request.memory_left or request.memory,
    most_stacks = session.MOST_STACKS,
    longest_chain = math.tointeger(tonumber(longest_chain or "")),
    slice_length = request.interval or FIRST_SLICE,
    most_slices = request.interval and MOST_CHOSEN_SLICES or MOST_SLICES,
    unwind = request.call_graph == "dwarf",
    registers = request.options.registers,
    debuginfod = request.options.debuginfod,
    symbols = request.symbols,
  }, function()
    return assert(profiler)(self)
  end)
  self.meter = sampler
    or errors.raise("cannot start the sampler's threads: %s", SHORTAGES[code] or message)
end

---@param request pcrun.Request
---@param scope pcrun.Scope
---@param profiler (fun(session: pcrun.Session): pcrun.Profile)?
---@param replaced pcrun.Slot?
---@return pcrun.Session? opened
---@return pcrun.Slot? refused
local function attempt(request, scope, profiler, replaced)
  local self = setmetatable({}, Session)
  self.request, self.scope = request, scope
  self.slots, self.slot_of, self.triggers, self.readable = {}, {}, {}, {}
  self.places, self.groups, self.notes = {}, {}, {}
  self.features = { counts_lost = true, build_ids = true }
  add_slots(self, replaced)
  start_threads(self, profiler)
  local refused = wire(self, request.fallback ~= nil and not replaced)
  if refused then
    self:close()
    return nil, refused
  end
  return self
end

---A missing value is shown with its reason, which the note then need not repeat.
---@param self pcrun.Session
---@param replaced pcrun.Slot
---@return string
local function note_on_fallback(self, replaced)
  local text = ("sampled on %s, not on %s"):format(self.request.fallback.name, replaced.event.name)
  for _, slot in ipairs(self.slots) do
    local reason = slot.event.name == replaced.event.name and slot.refusal and slot.refusal.reason
    if reason == replaced.refusal.reason then
      return text
    end
  end
  return text .. ": " .. replaced.refusal.reason
end

---@param request pcrun.Request
---@param scope pcrun.Scope
---@param profiler (fun(session: pcrun.Session): pcrun.Profile)? what the sampler's `profile` calls
---@return pcrun.Session? opened
---@return string? message
---@return string? code such as "EACCES"
function session.open(request, scope, profiler)
  if provider.sampler then
    return provider.sampler.open(request, scope, profiler)
  end
  local opened, refused = attempt(request, scope, profiler)
  if refused and request.fallback and refused.event == request.triggers[1] then
    local replaced = refused
    opened, refused = attempt(request, scope, profiler, replaced)
    if opened and opened.slots[1].trigger then
      table.insert(opened.notes, 1, note_on_fallback(opened, replaced))
    end
  end
  if not refused then
    return opened
  end
  local refusal = refused.refusal --[[@as pcrun.Refusal]]
  return nil, ("cannot sample on %s: %s"):format(refused.event.name, refusal.reason), refusal.code
end

---The sampler must be stopped.
---@param outcome pcrun.Outcome? a command's
---@return pcrun.SampledRun
function Session:take(outcome)
  return require("pcrun.measure.sampler.recording").take(self, outcome)
end

---@return integer nanoseconds that the sampler's threads have used
function Session:own_time()
  return core.sampler.own_time(self.meter)
end

---Waits until the rings are empty.
function Session:catch_up()
  core.sampler.catch_up(self.meter)
end

function Session:close()
  self.meter:close()
end

Session.__close = Session.close

return session
