-- Samples the heap's events. It stands in for a session of the kernel's sampler.

local columns = require "pcrun.profile.columns"
local counters = require "pcrun.measure.counters"
local errors = require "pcrun.base.errors"
local event_set = require "pcrun.event.set"
local ledgers = require "pcrun.measure.ledger"
local numbers = require "pcrun.base.numbers"
local planner = require "pcrun.measure.counters.planner"
local profile = require "pcrun.profile"
local profile_notes = require "pcrun.profile.notes"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

---@class pcrun.HeapSession
---@field meter any
---@field scope pcrun.Scope
---@field package request pcrun.Request
---@field package events pcrun.Event[] each is a trigger
---@field package periods table<string, integer>
---@field package counters pcrun.Counters
---@field package ledger pcrun.Ledger
---@field package owns_ledger boolean
local Session = {}
Session.__index = Session

local sampler = {}

local NUMBER_OF = tables.positions(ledgers.EVENTS)

local OF_THE_KERNEL = {
  "frequency",
  "stack_bytes",
  "addresses",
  "regions",
  "layouts",
  "registers",
  "branches",
  "pages",
  "filter",
  "fallback",
}

---The triggers, and the events that are read beside them, which here are triggers too.
---@param request pcrun.Request
---@return pcrun.Event[]
local function events_of(request)
  local events, seen = {}, {}
  for _, event in ipairs(tables.append({}, request.triggers, request.events)) do
    if event.source ~= "heap" then
      local text =
        "%s cannot be sampled beside the heap, which would disturb it; sample it by itself"
      errors.raise(text, event.name)
    elseif not seen[event.generic] then
      table.insert(events, event)
    end
    seen[event.generic] = true
  end
  return events
end

---@param event pcrun.Event
---@param given (number|string)?
---@return integer
local function period_of(event, given)
  if type(given) == "string" and not (event.unit == "B" and units.parse_size(given)) then
    local amount = event.unit == "B" and "bytes" or "events"
    errors.raise("a period of %s is a number of %s, not '%s'", event.name, amount, given)
  end
  return errors.check_integer(
    "period",
    type(given) == "string" and units.parse_size(given) or given or 1,
    1
  )
end

---What a ledger must be opened with. Raises for options that mean nothing on the heap.
---@param request pcrun.Request
---@return pcrun.HeapRequest
function sampler.heap_request(request)
  local options, periods = request.options, {}
  for _, name in ipairs(OF_THE_KERNEL) do
    if options[name] then
      local advice = name == "frequency" and "; give a period (-c)" or ""
      errors.raise("%s does not apply to the heap%s", errors.option(name), advice)
    end
  end
  for _, event in ipairs(events_of(request)) do
    periods[event.generic] = period_of(event, options.period)
  end
  local memory = request.memory_left or request.memory
  return { finds_peak = periods["peak-heap"] ~= nil, periods = periods, memory = memory }
end

---@param request pcrun.Request
---@param scope pcrun.Scope
---@return pcrun.HeapSession? opened
---@return string? message
---@return string? code
function sampler.open(request, scope)
  local wanted, events = sampler.heap_request(request), events_of(request)
  local self =
    setmetatable({ request = request, events = events, periods = wanted.periods }, Session)
  self.owns_ledger, self.ledger =
    not scope.ledger, scope.ledger or ledgers.open(wanted, scope.inherit)
  self.scope = tables.merge({ ledger = self.ledger }, scope)
  self.counters = counters.open(planner.plan(event_set.new(events)).passes[1], self.scope)
  self.meter = self.counters.meter
  self.ledger.core:forget_starts() -- those that calibrated the counters
  local event, refusal = self.counters:refusal()
  if event and refusal then
    self:close()
    return nil, ("cannot sample on %s: %s"):format(event.name, refusal.reason), "EOPNOTSUPP"
  end
  return self
end

---@param found table
---@param request pcrun.Request
---@return string[]
local function notes_of(found, request)
  local notes = profile_notes.on_names(found.notes)
  if found.cut > 0 then
    local text = "%s reached code with no unwind tables, or the limit of %d frames, so outer"
      .. " callers' totals are too low"
    table.insert(notes, text:format(numbers.counted(found.cut, "stack"), found.most_frames))
  end
  if found.timed_until < found.time and request.memory > 0 then
    local text = "the samples filled the %s that 'memory' allows, and the timeline ends there; the"
      .. " tables include the rest"
    table.insert(notes, text:format(numbers.quantity(request.memory, "B")))
  end
  if found.slice_length > (request.interval or math.huge) then
    table.insert(notes, "the run is too long for that 'interval', so the timeline's is longer")
  end
  return notes
end

---@package
---@return pcrun.Trigger[]
---@return pcrun.Column[]
function Session:triggers_and_columns()
  local triggers, list, place_of = {}, {}, {}
  for index, event in ipairs(self.events) do
    local period = self.periods[event.generic]
    triggers[index] = { name = event.name, unit = event.unit, period = period, carries = { index } }
    list[index] = { name = event.name, unit = event.unit, trigger = index }
    for _, input in ipairs(self.request.events) do
      place_of[input] = input.generic == event.generic and index or place_of[input]
    end
  end
  columns.add_metrics(list, self.request.metrics, place_of)
  return triggers, list
end

---The meter must be stopped. Raises if part of the heap was not seen.
---@param outcome pcrun.Outcome? a command's
---@return pcrun.SampledRun
function Session:take(outcome)
  local request, values = self.request, self.counters:values { usage = outcome }
  if values[1].status == "unsupported" then
    errors.raise("cannot sample on %s", values[1].reason)
  end
  local options = tables.map(self.events, function(event)
    return NUMBER_OF[event.generic]
  end)
  local found = self.ledger.core:recording(tables.merge(options, {
    slice_length = request.slice_length,
    most_slices = request.most_slices,
    debuginfod = request.options.debuginfod,
    symbols = request.symbols,
  }))
  local triggers, list = self:triggers_and_columns()
  return {
    case = 1,
    triggers = triggers,
    columns = list,
    call_graph = "dwarf",
    tables = found.tables,
    sample_bytes = found.sample_bytes,
    slices = profile.slices_of(found, found.timed_until),
    values = values,
    time = found.time,
    notes = notes_of(found, request),
  }
end

---@return integer nanoseconds it has no threads of its own
function Session.own_time()
  return 0
end

---No sample waits in a ring.
function Session.catch_up() end

function Session:close()
  local _ <close> = self.owns_ledger and self.ledger or nil
  self.counters:close()
end

Session.__close = Session.close

return sampler
