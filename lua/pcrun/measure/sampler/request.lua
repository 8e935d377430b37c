-- Checks the options of pc.sample and pc.sampler.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local event_set = require "pcrun.event.set"
local LIMITS = require("pcrun.profile").LIMITS
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"
local warnings = require "pcrun.event.warnings"

local request = {}

request.OPTIONS = {
  on = "string|table",
  fallback = "string|table",
  events = "string|table",
  filter = "string",
  period = "number|string",
  frequency = "number|string",
  stacks = "boolean|string",
  stack_bytes = "number|string",
  addresses = "boolean",
  regions = "table",
  layouts = "table",
  registers = "boolean",
  branches = "boolean",
  pages = "number|string",
  memory = "number|string",
  interval = "string|number",
  debuginfod = "boolean",
}

---@class pcrun.Request
---@field options table as the script gave them
---@field triggers pcrun.Event[]
---@field is_for_total boolean? only its trigger's total is wanted
---@field fallback pcrun.Event? stands in for the first trigger
---@field fallback_is_implied boolean the script named no trigger at all
---@field events pcrun.Event[] read with each sample
---@field metrics pcrun.Metric[]
---@field notes string[] on the events
---@field call_graph "fp"|"dwarf"|nil
---@field stack_bytes integer?
---@field addresses boolean
---@field layouts table<string, pcrun.DataLayout>
---@field regions table<string, integer[]>
---@field pages integer?
---@field memory integer for the raw samples of all runs together
---@field memory_left integer? after the runs so far
---@field symbols any? what earlier samplers, now closed, have read
---@field interval integer?
---@field slice_length integer of the timeline, at first
---@field most_slices integer

local MOST_CHOSEN_SLICES = 10000
-- Keeping an allocation's sample, which only a view of time needs, costs more than taking it.
local DEFAULT_HEAP_MEMORY = 8 << 20
local DEFAULT_STACK_BYTES, MOST_STACK_BYTES = 8192, 65528
local MOST_PAGES = 1 << 16

---@param option string
---@param spec string|table
---@param filter string?
---@return pcrun.Event[] triggers
---@return pcrun.Event[] followers the other members of a group with the modifier S
local function read_triggers(option, spec, filter)
  local set, triggers, followers, follows = event_set.filtered(spec, filter), {}, {}, {}
  if set.metrics[1] then
    local text = "%s is a metric, so it cannot trigger samples; put it in 'events' (-M)"
    errors.raise(text, set.metrics[1].name)
  end
  for _, group in ipairs(set.groups) do
    for index = 2, #group.events do
      follows[group.events[index]] = group.events[1].leader_sampling
    end
  end
  local seen = {}
  for _, event in ipairs(set.events) do
    if event.source == "wall" then
      event = require("pcrun.measure.sampler.wall-clock").trigger(event, true)
    end
    if event.source ~= "perf" and event.source ~= "heap" then
      local advice = event.unit == "ns" and "; cpu-clock samples on time" or ""
      errors.raise("%s cannot trigger samples%s", event.name, advice)
    elseif not seen[event.name] then
      table.insert(follows[event] and followers or triggers, event)
    end
    seen[event.name] = true
  end
  if #triggers == 0 then
    errors.raise("%s needs an event", errors.option(option))
  end
  return triggers, followers
end

---A wait begins in the C library, which seldom has frame pointers, so wall-clock unwinds by DWARF.
---@param options table
---@param triggers pcrun.Event[]
---@return "fp"|"dwarf"|nil
---@return integer? stack_bytes
local function read_stacks(options, triggers)
  local method = options.stacks == true and "fp" or options.stacks or nil
  for _, event in ipairs(options.stacks == nil and triggers or {}) do
    method = method or event.is_wall and "dwarf"
  end
  if method and method ~= "fp" and method ~= "dwarf" then
    errors.raise("'stacks' is true, 'fp' or 'dwarf', not '%s'", method)
  elseif method ~= "dwarf" and options.stack_bytes then
    errors.raise "'stack_bytes' needs stacks = 'dwarf'"
  elseif method ~= "dwarf" then
    return method
  end
  local bytes = units.check_size("stack_bytes", options.stack_bytes or DEFAULT_STACK_BYTES)
  return method, (errors.check_integer("stack_bytes", bytes, 8, MOST_STACK_BYTES) + 7) // 8 * 8
end

---A ring's size is a power of two.
---@param pages number|string how many, or else a size such as "8M"
---@return integer
local function read_pages(pages)
  if type(pages) == "string" then
    local page = core.identity().page_size
    pages = tonumber(pages) or (units.check_size("pages", pages) + page - 1) // page
  end
  local wanted, power = errors.check_integer("pages", pages, 1, MOST_PAGES), 1
  while power < wanted do
    power = power * 2
  end
  return power
end

---@param options table
---@return pcrun.Request
function request.read(options)
  if options.period and options.frequency then
    errors.raise "give either 'period' or 'frequency', not both"
  end
  local is_timed = type(options.period) == "string"
  local on = options.on or is_timed and "cpu-clock" or "cycles"
  local triggers, events = read_triggers("on", on, options.filter)
  local set = event_set.new(options.events or {})
  tables.append(events, set.events)
  local fallback = options.fallback or not options.on and not is_timed and "cpu-clock"
  local fallbacks = fallback and read_triggers("fallback", fallback) or {}
  if fallbacks[2] then
    errors.raise "'fallback' takes one event, which stands in for the first of 'on'"
  end

  local interval = options.interval and units.check_duration("interval", options.interval)
  if interval == 0 then
    errors.raise "'interval' must be longer than nothing"
  end
  local memory = triggers[1].source == "heap" and DEFAULT_HEAP_MEMORY or LIMITS.memory
  local call_graph, stack_bytes = read_stacks(options, triggers)
  local data = (options.layouts or options.regions) and require "pcrun.measure.sampler.layouts"
  return {
    options = options,
    triggers = triggers,
    fallback = fallbacks[1],
    fallback_is_implied = not options.on,
    events = events,
    metrics = set.metrics,
    notes = warnings.of(tables.append({}, triggers, fallbacks, events), set.metrics),
    call_graph = call_graph,
    stack_bytes = stack_bytes,
    addresses = options.addresses or data ~= nil,
    layouts = data and data.read(options.layouts or {}) or {},
    regions = data and data.read_regions(options.regions or {}) or {},
    pages = options.pages and read_pages(options.pages),
    memory = units.check_size("memory", options.memory or memory),
    interval = interval,
    slice_length = interval or LIMITS.slice_length,
    most_slices = interval and MOST_CHOSEN_SLICES or LIMITS.most_slices,
  }
end

---For a counter that adds up every one of an event's samples, and keeps none.
---@param event pcrun.Event
---@return pcrun.Request
function request.for_total(event)
  local trigger = event.source == "wall"
      and require("pcrun.measure.sampler.wall-clock").trigger(event)
    or tables.merge({}, event)
  trigger.period, trigger.frequency = 1, nil
  return tables.merge(
    request.read { on = trigger, stacks = false, memory = 0 },
    { is_for_total = true }
  )
end

---What its ledger must be opened with, if it samples the heap.
---@param read pcrun.Request
---@return pcrun.HeapRequest?
function request.of_heap(read)
  local has_heap = tables.positions(tables.column(read.triggers, "source")).heap
  return has_heap and require("pcrun.measure.sampler.heap").heap_request(read) or nil
end

return request
