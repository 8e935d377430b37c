-- What a call of pc.bench asks for: which cases run side by side, and what is counted.

local budget = require "pcrun.verb.bench.budget"
local cases = require "pcrun.run.call"
local errors = require "pcrun.base.errors"
local event_set = require "pcrun.event.set"
local planner = require "pcrun.measure.counters.planner"
local policy = require "pcrun.verb.bench.policy"
local provider = require "pcrun.measure.provider"
local share = require "pcrun.verb.bench.share"
local stopping = require "pcrun.statistics.stopping"
local tables = require "pcrun.base.tables"

local design = {}

local OPTIONS = {
  baseline = "string|number|boolean",
  compare = "string",
  control = "boolean",
  threshold = "string|number",
  fail_if = "string|table",
  answers = "boolean",
  ignore_failure = "boolean",
  inherit = "boolean",
}

---Cases that are interleaved with one another.
---@class pcrun.Heat
---@field subjects pcrun.Subject[]
---@field baseline integer? its place among them
---@field control integer? likewise

---@class pcrun.Design
---@field call pcrun.Call
---@field request pcrun.Effort
---@field events string|table as given, or the default
---@field plan pcrun.Plan
---@field yardstick pcrun.Event
---@field yardstick_place integer? among the set's items
---@field reported integer how many of those items, from the first, were asked for
---@field heats pcrun.Heat[]
---@field threshold number
---@field alpha number for a value's interval
---@field change_alpha number for a ratio's, shared out among all the comparisons

---Joins the points that differ only in the key `compare`.
---@param call pcrun.Call
---@return pcrun.Subject[][]
local function groups_of(call)
  local key, axes = call.options.compare, call.options.sweep or {}
  if not key then
    return call.points
  elseif not axes[key] then
    errors.raise("compare: '%s' is not swept%s", key, errors.hint(key, tables.keys(axes)))
  end
  local groups, stride = {}, 1
  for _, other in ipairs(tables.keys(axes)) do
    stride = other > key and stride * #axes[other] or stride
  end
  for index, subjects in ipairs(call.points) do
    local number = (index - 1) // (stride * #axes[key]) * stride + (index - 1) % stride + 1
    local group = groups[number] or {}
    groups[number] = table.move(subjects, 1, #subjects, #group + 1, group)
  end
  return groups
end

---@param subjects pcrun.Subject[]
---@param wanted string|number|boolean?
---@return integer?
local function baseline_among(subjects, wanted)
  if type(wanted) == "number" then
    return errors.check_integer("baseline", wanted, 1, #subjects)
  elseif type(wanted) ~= "string" then
    return wanted ~= false and 1 or nil
  end
  local names = {}
  for index, subject in ipairs(subjects) do
    if subject.name == wanted or subject:workload().name == wanted then
      return index
    end
    names[index] = subject.name
  end
  errors.unknown("baseline", wanted, names)
end

---@param call pcrun.Call
---@return pcrun.Heat[] heats
---@return integer comparisons
local function heats_of(call)
  local heats, comparisons, options = {}, 0, call.options
  if options.control and options.baseline == false then
    errors.raise "'control' repeats the baseline, so it needs one"
  end
  for index, subjects in ipairs(groups_of(call)) do
    local heat = { subjects = subjects, baseline = baseline_among(subjects, options.baseline) }
    if options.control then
      heat.control = #subjects + 1
      subjects[heat.control] = subjects[heat.baseline]
    end
    heats[index], comparisons = heat, comparisons + (heat.baseline and #subjects - 1 or 0)
  end
  return heats, comparisons
end

---@param call pcrun.Call
---@return string
local function default_events(call)
  for _, subject in ipairs(call.points[1]) do
    if subject:workload().kind.name == "command" then
      return provider.bench_command_events
    end
  end
  return provider.bench_events
end

---@param self pcrun.Design
local function plan_events(self)
  local set = event_set.new(self.events)
  if not set.items[1] then
    errors.raise("'events' is empty; leave it out to compare %s", provider.bench_events)
  end
  self.reported = #set.items
  local key = event_set.new(provider.cost_event).events[1].key
  local function find_yardstick()
    for _, event in ipairs(set.events) do
      self.yardstick = self.yardstick or event.key == key and event or nil
    end
  end
  find_yardstick()
  if not self.yardstick then
    set = event_set.new { self.events, provider.cost_event }
    find_yardstick()
  end
  for place, item in ipairs(set.items) do
    self.yardstick_place = item == self.yardstick and place or self.yardstick_place
  end
  -- An epoch is far too short to be multiplexed, and the work is being repeated anyway.
  self.plan = planner.plan(set, { passes = true })
end

---@param spec any pc.bench's table
---@return pcrun.Design
function design.read(spec)
  local call = cases.read("pc.bench", spec, OPTIONS, budget.OPTIONS)
  local options = call.options
  if not call.points[1][1] then
    errors.raise "pc.bench needs a workload, as in pc.bench { old, new }"
  end
  local request = budget.read(options)
  local alpha = request.precision and stopping.alpha(policy.ALPHA) or policy.ALPHA
  local heats, comparisons = heats_of(call)
  local self = {
    call = call,
    request = request,
    events = options.events or default_events(call),
    heats = heats,
    threshold = share.check("threshold", options.threshold or policy.THRESHOLD),
    alpha = alpha,
    change_alpha = alpha / math.max(1, comparisons),
  }
  plan_events(self)
  call:note(self.plan.notes)
  return self
end

return design
