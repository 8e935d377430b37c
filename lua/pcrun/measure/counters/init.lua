-- The open counters of one pass on one scope: a meter, and the way from its words to values.

local meter_builder = require "pcrun.measure.counters.builder"
local core = require "pcrun.core"
local provider = require "pcrun.measure.provider"
local sources = require "pcrun.measure.counters.sources"
local counter = require "pcrun.measure.counters.counter"
local tables = require "pcrun.base.tables"

---@class pcrun.Counters
---@field meter any start, stop, reset and measure
---@field pass pcrun.Pass
---@field scope pcrun.Scope
---@field notes string[]
---@field delegates table<string, function> behind the meter's read, entry and measure
---@field list pcrun.OpenCounter[] one for each event in each group
---@field private first table<pcrun.Event, pcrun.OpenCounter>
---@field package in_group table<pcrun.Event[], table<pcrun.Event, pcrun.OpenCounter>>
local Counters = {}
Counters.__index = Counters

local counters = {}

---The scope of the calling thread.
---@type pcrun.Scope
counters.OWN = { kind = "own", targets = { { tid = 0, cpu = -1 } } }

---@package
---@param by_event table<pcrun.Event, pcrun.OpenCounter>
---@param events pcrun.Event[]
function Counters:keep(by_event, events)
  for _, event in ipairs(events) do
    self.list[#self.list + 1] = by_event[event]
    self.first[event] = self.first[event] or by_event[event]
  end
end

---@package
function Counters:calibrate()
  local cost = require "pcrun.measure.counters.cost"
  if self.scope.kind == "own" then
    cost.calibrate(self.meter, self.list)
  elseif self.scope.kind == "team" then
    -- A team's threads can run only their job, so the same counters are tried on this one.
    local here <close> =
      counters.open(self.pass, tables.merge({ library = self.scope.library }, counters.OWN))
    for index, each in ipairs(self.list) do
      each.cost = here.list[index].cost
    end
  end
end

---What does not open is marked, not raised; see `refusal`.
---@param pass pcrun.Pass|pcrun.EventSet a set is counted in one pass, multiplexed if need be
---@param scope pcrun.Scope?
---@param is_counter boolean? the meter is to be a pc.counter
---@return pcrun.Counters
function counters.open(pass, scope, is_counter)
  local notes = {}
  if pass.is_event_set then
    local plan = require("pcrun.measure.counters.planner").plan(pass --[[@as pcrun.EventSet]])
    pass, notes = plan.passes[1], plan.notes
  end
  ---@cast pass pcrun.Pass
  scope = scope or counters.OWN
  local builder <close> = meter_builder.new(scope, pass)
  local ungrouped, grouped = (provider.sources or sources).open(builder)

  local self = setmetatable({
    pass = pass,
    scope = scope,
    notes = tables.append(notes, builder.notes),
    delegates = {},
    list = {},
    first = {},
    in_group = {},
  }, Counters)
  self:keep(ungrouped, pass.set.events)
  for index, events in ipairs(pass.groups) do
    self.in_group[events] = grouped[index]
    self:keep(grouped[index], events)
  end
  self.meter = builder:finish(self.delegates, is_counter)
  self:calibrate()
  return self
end

---Why one event does not open on this thread. It costs much less than `open`, which calibrates.
---@param event pcrun.Event
---@return pcrun.Refusal?
function counters.refusal_of(event)
  local events = event.leader and { event.leader, event } or { event }
  local alone = { is_event_set = true, events = events, items = events, metrics = {} }
  alone.groups = { event.leader and { events = events } }
  local pass = require("pcrun.measure.counters.planner").plan(alone).passes[1]
  local scope = tables.merge({ runs_no_workload = true }, counters.OWN)
  local builder <close> = meter_builder.new(scope, pass)
  local ungrouped, grouped = (provider.sources or sources).open(builder)
  return (ungrouped[event] or grouped[1][event]).refusal
end

function Counters:close()
  self.meter:close()
end

Counters.__close = Counters.close

---The first event that did not open, and why.
---@param is_lenient boolean? pass over refusals that do not fail a group
---@return pcrun.Event?
---@return pcrun.Refusal?
function Counters:refusal(is_lenient)
  for _, each in ipairs(self.list) do
    if each.refusal and not (is_lenient and each.refusal.is_tolerated) then
      return each.event, each.refusal
    end
  end
end

---A copy of the totals so far, also while it is started. Sums and differences of copies are valid.
---@return integer[]
function Counters:words()
  return core.words(self.meter)
end

---The counter of `event` that `item` uses: a metric's inputs come from one group.
---@param event pcrun.Event
---@param item (pcrun.Event|pcrun.Metric)?
---@return pcrun.OpenCounter
function Counters:counter(event, item)
  local group = self.in_group[self.pass.group_of[item or event]]
  return group and group[event] or self.first[event]
end

---The quick form: a function from words to the event's value, or nil.
---@param event pcrun.Event
---@param item pcrun.Metric? the metric that it is an input of
---@return fun(words: integer[]): number?
function Counters:reader(event, item)
  return counter.reader(self:counter(event, item))
end

---@class pcrun.ValuesOptions
---@field words integer[]? by default, the totals so far
---@field target pcrun.Target? one of the scope's, in place of their total
---@field usage table<string, integer>? a command's outcome, which overrides time and resource usage
---@field unstarted boolean? there is nothing to read yet

---An entry for each of the pass's items.
---@param options pcrun.ValuesOptions?
---@return pcrun.Entry[]
function Counters:values(options)
  options = options or {}
  local words = options.words or self:words()
  local target, usage, unstarted = options.target, options.usage, options.unstarted
  local function entry(event, item)
    local chosen = self:counter(event, item)
    if unstarted and not chosen.refusal then
      return counter.missing(chosen, "not-counted", "it was never started")
    end
    return counter.entry(chosen, words, target, usage)
  end

  local values = {}
  for index, item in ipairs(self.pass.items) do
    values[index] = item.is_event and entry(item)
      or item:evaluate(function(event)
        return entry(event, item)
      end)
  end
  return values
end

---Every event's total, for comparing passes.
---@return { event: pcrun.Event, value: number?, levels: string? }[]
function Counters:totals()
  local words, totals = self:words(), {}
  for index, each in ipairs(self.list) do
    local value = counter.reader(each)(words)
    totals[index] = { event = each.event, value = value, levels = each.levels }
  end
  return totals
end

return counters
