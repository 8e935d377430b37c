-- A sampler's stand-in under the simulator. It takes no samples: each stack has its whole counts.

local callgrind = require "pcrun.measure.simulate.callgrind"
local columns = require "pcrun.profile.columns"
local contexts = require "pcrun.measure.simulate.contexts"
local core = require "pcrun.core"
local counters = require "pcrun.measure.counters"
local dump = require "pcrun.measure.simulate.dump"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local frames = require "pcrun.measure.simulate.frames"
local scratch = require "pcrun.measure.simulate.scratch"
local settings = require "pcrun.base.settings"
local sources = require "pcrun.measure.simulate.sources"
local stacks = require "pcrun.measure.simulate.stacks"
local tables = require "pcrun.base.tables"

---@class pcrun.SimulatedSession
---@field meter table
---@field meter_for_rounds any the userdata behind that
---@field request pcrun.Request
---@field scope pcrun.Scope
---@field notes string[]
---@field package is_by_hand boolean it may be started again after a profile is taken
---@field package has_stacks boolean
---@field package began integer by the clock of file times
---@field package events pcrun.Event[] the triggers first
---@field package triggers pcrun.Trigger[] without their sums
---@field package counters pcrun.Counters
---@field package folder pcrun.Scratch
---@field package dumps { pid: integer, tid: integer, name: string, text: string }[] a command's
local Session = {}
Session.__index = Session

local profile = {}

---@param event pcrun.Event
---@return integer[]? positions in callgrind.COUNTS, if the simulator can say where it was counted
local function terms_of(event)
  return not sources.why_not(event) and callgrind.terms(event) or nil
end

---@param request pcrun.Request
---@param notes string[]
---@return pcrun.Event[]
local function triggers_of(request, notes)
  local triggers, refused = {}, {}
  for _, event in ipairs(request.triggers) do
    table.insert(sources.why_not(event) and refused or triggers, event)
  end
  triggers[1] = triggers[1] or require("pcrun.event.set").new("instructions").events[1]
  if not request.fallback_is_implied then
    for _, event in ipairs(refused) do
      local text = "shares are of %s, not of %s, which cannot be simulated"
      table.insert(notes, text:format(triggers[1].name, event.name))
    end
  end
  return triggers
end

---Every event that is simulated can rank the profile, and so is a trigger.
---@param request pcrun.Request
---@param notes string[]
---@return pcrun.Event[] events the triggers first
---@return table[] triggers
local function events_of(request, notes)
  local asked, events, others, triggers, seen = triggers_of(request, notes), {}, {}, {}, {}
  for index, event in ipairs(tables.append({}, asked, request.events)) do
    if not seen[event.name] and terms_of(event) then
      table.insert(events, event)
      table.insert(
        triggers,
        { name = event.name, levels = "user", is_implied = index > #asked or nil }
      )
    elseif not seen[event.name] then
      table.insert(others, event)
    end
    seen[event.name] = true
  end
  return tables.append(events, others), triggers
end

---@param request pcrun.Request
---@param scope pcrun.Scope
---@param notes string[]
---@return boolean
local function has_stacks(request, scope, notes)
  if request.call_graph and scope.kind ~= "command" and not settings.get().simulate.has_stacks then
    local text = "no stacks: the simulator starts before the script, and keeps them for workloads"
      .. " only if the main script itself sets 'stacks'"
    table.insert(notes, text)
    return false
  end
  return request.call_graph ~= nil
end

---@package
---@return { pid: integer, tid: integer, name: string, text: string }[]
function Session:read_dumps()
  local found, pid = tables.append({}, self.dumps), core.identity().pid
  for index, target in ipairs(self.scope.targets) do
    for _, file in ipairs(callgrind.files(self.folder.path, index .. ".")) do
      local tid = target.tid > 0 and target.tid or pid
      found[#found + 1] =
        { pid = pid, tid = tid, name = "pcrun", text = files.read(file.path) or "" }
    end
  end
  return found
end

---@package
---@param run table
function Session:add_stacks(run)
  local terms, is_here = {}, self.scope.kind ~= "command"
  for index, event in ipairs(self.events) do
    terms[index] = terms_of(event) or {}
  end
  local namer <close> =
    frames.namer(self.began, is_here, run.notes, self.request.options.debuginfod)
  local found = stacks.new(namer, self.has_stacks, is_here)
  for thread, each in ipairs(self:read_dumps()) do
    run.threads[thread] = { pid = each.pid, tid = each.tid, name = each.name, program = each.name }
    found:add(thread, contexts.read(each.text, terms))
  end
  run.frames, run.call_graph = found.frames, self.has_stacks and "simulated" or nil
  run.stacks = found.list -- each stands for one of every trigger
  tables.append(run.notes, found:notes())
end

---@return pcrun.SampledRun
function Session:take()
  local notes = tables.append({}, self.notes, self.counters.notes)
  local run = { case = 1, time = 0, notes = notes, values = self.counters:values() }
  if not run.values[1].value then
    errors.raise("%s", run.values[1].reason) -- or what dumps there are would pass for all of them
  end
  run.triggers, run.columns, run.threads = {}, {}, {}
  local place = {}
  for index, event in ipairs(self.events) do
    run.columns[index], place[event] = { name = event.name, unit = event.unit }, index
    run.triggers[index] = self.triggers[index] and tables.merge({}, self.triggers[index])
    if event.source == "variable" then
      run.values[index].unread = event.name .. ": the simulator cannot say where it was counted"
    end
  end
  local named = tables.positions(tables.column(self.events, "name"))
  for _, event in ipairs(self.request.events) do
    place[event] = named[event.name]
  end
  columns.add_metrics(run.columns, self.request.metrics, place)
  core.callgrind_rest() -- reading dumps and symbols is slow enough as it is
  self:add_stacks(run)
  if self.is_by_hand then
    core.callgrind_wake() -- for the script's next warm-up
  end
  return run --[[@as pcrun.SampledRun]]
end

---@return integer
function Session.own_time()
  return 0
end

function Session:close()
  self.counters:close()
  self.folder:close()
end

Session.__close = Session.close

---@param self pcrun.SimulatedSession
---@param profiler function?
---@return table
local function new_sampler(self, profiler)
  local meter, sampler = self.counters.meter, {}
  for _, name in ipairs { "start", "stop", "measure" } do
    sampler[name] = function(_, ...)
      return meter[name](meter, ...)
    end
  end
  function sampler.profile()
    return assert(profiler)(self)
  end
  function sampler.drain()
    errors.raise "the simulator takes no samples, so there are none to drain; use stop and profile"
  end
  function sampler.close()
    self:close()
  end
  return setmetatable(sampler, { __close = sampler.close })
end

---@param request pcrun.Request
---@param scope pcrun.Scope
---@param profiler (fun(session: pcrun.SimulatedSession): pcrun.Profile)?
---@return pcrun.SimulatedSession
function profile.open(request, scope, profiler)
  local self = setmetatable({ request = request, scope = scope, notes = {}, dumps = {} }, Session)
  self.events, self.triggers = events_of(request, self.notes)
  self.folder = scratch.new()
  self.has_stacks = has_stacks(request, scope, self.notes)
  self.began = core.file_status(self.folder.path).changed
  if request.addresses then
    table.insert(self.notes, "the simulator gives no data addresses")
  end

  local set =
    { is_event_set = true, events = self.events, items = self.events, metrics = {}, groups = {} }
  self.counters = counters.open(set, setmetatable({ keep = self.folder.path }, { __index = scope }))
  self.folder:clear() -- of calibration's dumps
  if scope.kind == "command" then
    require("pcrun.measure.simulate.command").runs[scope.targets[1].tid].on_dump = function(
      pid,
      text
    )
      local name = (dump.command(text) or ""):match "([^/ ]*)%f[ %z]" or ""
      table.insert(self.dumps, { pid = pid, tid = pid, name = name, text = text })
    end
  end
  self.meter_for_rounds = self.counters.meter
  self.meter, self.is_by_hand = new_sampler(self, profiler), profiler ~= nil
  return self
end

return profile
