-- What a comparison counts: the events that were asked for, and the one that sizes its epochs.

local counters = require "pcrun.measure.counters"
local errors = require "pcrun.base.errors"
local event_set = require "pcrun.event.set"
local planner = require "pcrun.measure.counters.planner"
local provider = require "pcrun.measure.provider"
local tables = require "pcrun.base.tables"

local counting = {}

---@class pcrun.BenchCounting
---@field plan pcrun.Plan
---@field cost_event pcrun.Event it sizes the epochs
---@field cost_place integer? among the set's items
---@field reported (pcrun.Event|pcrun.Metric)[] the first of those items, which were asked for
---@field peak pcrun.Event? max-rss, if it is counted
---@field measuring pcrun.Measuring

---@param set pcrun.EventSet
---@param field string
---@param value any
---@return pcrun.Event?
local function find(set, field, value)
  return tables.filter(set.events, function(event)
    return event[field] == value
  end)[1]
end

---@param events string|table
---@param further string[]? events to count without reporting them
---@return pcrun.BenchCounting
function counting.plan(events, further)
  local set, key = event_set.new(events), event_set.new(provider.cost_event).events[1].key
  local count = #set.items
  if count == 0 then
    errors.raise("'events' is empty; leave it out to compare %s", provider.bench_events)
  end
  local all = { events }
  for _, name in ipairs(tables.append({ provider.cost_event }, further)) do
    if not find(set, "key", event_set.new(name).events[1].key) then
      table.insert(all, name)
      set = event_set.new(all)
    end
  end
  -- An epoch is far too short to be multiplexed, and the work is being repeated anyway.
  local plan, cost_event = planner.plan(set, { passes = true }), assert(find(set, "key", key))
  local function open(where, pass)
    return counters.open(plan.passes[pass], where)
  end
  local function heap(pass)
    return plan.passes[pass].heap
  end
  local reads_variables = find(set, "source", "variable") ~= nil
  return {
    plan = plan,
    cost_event = cost_event,
    cost_place = tables.positions(set.items)[cost_event],
    reported = table.move(set.items, 1, count, 1, {}),
    peak = find(set, "generic", "max-rss"),
    measuring = {
      open = open,
      heap = heap,
      passes = #plan.passes,
      reads_variables = reads_variables,
    },
  }
end

return counting
