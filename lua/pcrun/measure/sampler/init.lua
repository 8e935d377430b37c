-- Opens a sampler: its threads, its events at every place of the scope, and its rings.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local groups = require "pcrun.measure.sampler.groups"
local processes = require "pcrun.measure.sampler.processes"
local profile = require "pcrun.profile"
local provider = require "pcrun.measure.provider"
local rate = require "pcrun.measure.sampler.rate"
local requests = require "pcrun.measure.sampler.request"
local rings = require "pcrun.measure.sampler.rings"
local slots = require "pcrun.measure.sampler.slots"
local tables = require "pcrun.base.tables"

---What a sampler's `profile` and `drain` call.
---@alias pcrun.Profiler fun(session: any, drains: boolean?, after: any): pcrun.Profile

---@class pcrun.Session
---@field meter pcrun.Sampler
---@field request pcrun.Request
---@field scope pcrun.Scope
---@field slots pcrun.Slot[] triggers first
---@field columns pcrun.Slot[]
---@field column_of table<pcrun.Event, integer>
---@field wall pcrun.Slot? wall-clock's
---@field follows_threads boolean?
---@field helpers pcrun.Helper[]
---@field drained pcrun.Readings? at the last drain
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

---How one member of a group takes samples, and where each column's delta comes from in them.
---@param self pcrun.Session
---@param group pcrun.SampleGroup|{}
---@param sampled pcrun.Slot
---@return table
local function stream_of(self, group, sampled)
  local position_of = {}
  for position, member in ipairs(group) do
    for _, slot in ipairs(member.slots) do
      position_of[slot] = position_of[slot] or position
    end
  end
  local stream = tables.merge({ trigger = sampled.trigger }, sampled.fields)
  stream.purpose, stream.is_machine_wide =
    sampled == self.wall and "running" or nil, sampled.is_machine_wide
  for index, slot in ipairs(self.columns) do
    local opened = slot.twin or slot
    -- A group's reading has neither waits, nor a probe's other functions.
    local is_in_reading = opened ~= self.wall
      and not (opened.event.probe and opened.event.encodings[2])
    stream[index] = group.reads and is_in_reading and position_of[opened]
      or opened == sampled and "period"
      or slot.event.source == "clock" and "clock"
    self.readable[sampled.trigger][index] = self.readable[sampled.trigger][index]
      or stream[index] and true
  end
  return stream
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
  for _, helper in ipairs(self.helpers) do
    if helper.stream then
      core.sampler.add_stream(sampler, helper.descriptor, helper.stream)
    end
    table.insert(redirections, { helper.descriptor, helper.place.ring })
  end
  for _, group in ipairs(self.groups) do
    if group.place.is_machine_wide then
      core.sampler.switch_at_start(sampler, group[1].descriptor)
    else
      core.sampler.switch_in(sampler, group[1].descriptor, group.place.target.thread or 0)
    end
    for _, member in ipairs(group) do
      if member.slot.trigger then
        core.sampler.add_stream(sampler, member.descriptor, stream_of(self, group, member.slot))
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
local function follow_threads(self)
  local wall = self.wall
  if wall then
    core.sampler.time_threads(self.meter, stream_of(self, {}, wall), rate.clock_period(wall.rate))
  end
  local unseen = require("pcrun.measure.sampler.followed").adopt(self, self.helpers[1] ~= nil)
  if unseen > 0 then
    local text =
      "the first wait of %s has no stack, since pcrun may not trace the process; run as root"
    table.insert(self.notes, text:format(require("pcrun.base.numbers").counted(unseen, "thread")))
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
  if self.follows_threads then
    follow_threads(self)
  end
  for name, layout in pairs(request.layouts) do
    for _, field in ipairs(layout.fields) do
      core.sampler.add_field(sampler, name, layout.bytes, field)
    end
  end
  for _, name in ipairs(tables.keys(request.regions)) do
    core.sampler.add_region(sampler, name, table.unpack(request.regions[name]))
  end
  for index, slot in ipairs(self.columns) do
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

---@param self pcrun.Session
local function add_fields(self)
  for _, slot in ipairs(self.request.is_for_total and {} or self.slots) do
    if slot.rate and not slot.refusal and (slot.event.tracepoint or slot.event.probe) then
      slot.fields, slot.lacks_fields = require("pcrun.measure.sampler.fields").add(self, slot.event)
    end
  end
end

local UNCARRIED = {
  status = "unsupported",
  reason = "a probe that follows new threads carries no other event; see -i, or inherit = false",
  code = "EINVAL",
}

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
  local refusal =
    rings.track(self, rings.places(self.scope, self.follows_threads or is_hybrid(self)))
  if not refusal then
    add_fields(self)
    local everywhere = self.follows_threads and rings.machine_wide(self) or {}
    for _, place in ipairs(tables.append({}, self.places, everywhere)) do
      local refused = groups.open(self, place)
      if refused or needs_first and first.refusal then
        return refused or first
      end
    end
  end
  for _, slot in ipairs(self.slots) do
    if slot.event.source == "perf" and not slot.opened and not slot.twin then
      slot.refusal = slot.refusal or refusal or first.is_machine_wide and UNCARRIED or NOWHERE
    elseif slot.rate and slot.opened then
      table.insert(self.triggers, slot)
      slot.trigger, self.readable[#self.triggers] = #self.triggers, {}
    end
  end
  if not self.triggers[1] then
    return first
  end
  self.wall = self.wall and self.wall.trigger and self.wall
  if self.wall and not self.request.is_for_total then
    refusal = require("pcrun.measure.sampler.wall-clock").open(self)
  end
  refusal = refusal or rings.map(self) or connect(self)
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
---@param profiler pcrun.Profiler?
local function start_threads(self, profiler)
  local request = self.request
  local longest_chain = request.call_graph and files.line "/proc/sys/kernel/perf_event_max_stack"
  local sampler, message, code = core.sampler.new({
    columns = #self.columns,
    follows_threads = self.follows_threads,
    inherit = self.scope.inherit,
    omits_callers = not request.call_graph,
    memory = request.memory_left or request.memory,
    most_stacks = profile.LIMITS.most_stacks,
    longest_chain = math.tointeger(tonumber(longest_chain or "")),
    slice_length = request.slice_length,
    most_slices = request.most_slices,
    unwind = request.call_graph == "dwarf",
    registers = request.options.registers,
    debuginfod = request.options.debuginfod,
    symbols = request.symbols,
  }, function(_, ...)
    return assert(profiler)(self, ...)
  end)
  self.meter = sampler
    or errors.raise("cannot start the sampler's threads: %s", SHORTAGES[code] or message)
end

---@param request pcrun.Request
---@param scope pcrun.Scope
---@param profiler pcrun.Profiler?
---@param replaced pcrun.Slot?
---@return pcrun.Session? opened
---@return pcrun.Slot? refused
local function attempt(request, scope, profiler, replaced)
  local self = setmetatable({}, Session)
  self.request, self.scope = request, scope
  self.slots, self.columns, self.column_of, self.triggers = {}, {}, {}, {}
  self.places, self.groups, self.helpers, self.readable, self.notes = {}, {}, {}, {}, {}
  self.features = { counts_lost = true, build_ids = true }
  slots.add(self, replaced)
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
---@param profiler pcrun.Profiler?
---@return pcrun.Session? opened
---@return string? message
---@return string? code such as "EACCES"
---@return pcrun.Refusal?
function session.open(request, scope, profiler)
  if provider.sampler then
    return provider.sampler.open(request, scope, profiler)
  elseif requests.of_heap(request) then
    return require("pcrun.measure.sampler.heap").open(request, scope) --[[@as any]]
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
  local message = ("cannot sample on %s: %s"):format(refused.event.name, refusal.reason)
  return nil, message, refusal.code, refusal
end

---The sampler must be stopped.
---@param outcome pcrun.Outcome? a command's
---@return pcrun.SampledRun
function Session:take(outcome)
  return require("pcrun.measure.sampler.recording").take(self, outcome)
end

---What was sampled since the last drain, which the sampler then forgets. It may be running.
---@return pcrun.SampledRun
function Session:drain()
  return require("pcrun.measure.sampler.recording").take(self, nil, true)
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
