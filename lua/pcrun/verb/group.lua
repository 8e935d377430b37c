-- pc.group and pc.counter: counters to start, stop and read by hand.

local counters = require "pcrun.measure.counters"
local errors = require "pcrun.base.errors"
local event_set = require "pcrun.event.set"
local planner = require "pcrun.measure.counters.planner"
local reading = require "pcrun.verb.group-reading"

local group = {}

---@class pcrun.Group
---@field start fun(self: pcrun.Group)
---@field stop fun(self: pcrun.Group)
---@field reset fun(self: pcrun.Group) counts add up until this is called
---@field measure fun(self: pcrun.Group, job: pcrun.Job|pcrun.Workload|function, n: integer?)
---@field read fun(self: pcrun.Group): pcrun.Case
---@field close fun(self: pcrun.Group)

---@class pcrun.Counter: pcrun.Group
---@field read fun(self: pcrun.Counter): number?
---@field entry fun(self: pcrun.Counter): pcrun.Entry

---@param owner string
---@param spec any
---@return pcrun.EventSet
---@return table options
local function read_spec(owner, spec)
  local is_events = type(spec) ~= "table" or spec.is_event_set or spec.is_event or spec.is_metric
  local options, list = is_events and {} or spec, is_events and { spec } or { table.unpack(spec) }
  local allowed = { events = "string|table", partial = "boolean", filter = "string" }
  for name, kind in pairs(require("pcrun.run.scope").OPTIONS) do
    allowed[name] = kind
  end
  errors.check_options(owner, options, allowed)
  list[#list + 1] = options.events
  local set = event_set.filtered(list, options.filter)
  if not set.items[1] then
    errors.raise("%s needs something to count, as in %s 'task-clock'", owner, owner)
  end
  return set, options
end

---What the C method leaves to Lua: work that is not yet a job, and commands.
---@param opened pcrun.Counters
---@return function
local function measure_other(opened)
  return function(meter, work, n)
    if type(work) ~= "table" or not work.launch then
      local job <close> = require("pcrun.workload.lua").from(work):prepare()
      return meter:measure(job, n)
    elseif opened.scope.kind == "own" then
      errors.raise "this group counts the calling thread, not a command; use pc.count for that"
    end
    meter:start()
    local finished, problem = pcall(work.run, work, n)
    meter:stop()
    return finished or error(problem, 0)
  end
end

---@param set pcrun.EventSet
---@param options table
---@param is_counter boolean?
---@return pcrun.Counters? opened
---@return string? message
---@return string? code
local function open(set, options, is_counter)
  local scope = require("pcrun.run.scope").resolve(options)
  local plan = planner.plan(set, { whole = not options.partial })
  local opened = counters.open(plan.passes[1], scope, is_counter)
  local event, refusal = opened:refusal(true)
  if event and refusal and not options.partial then
    opened:close()
    return nil, ("%s: %s"):format(event.name, refusal.reason), refusal.code
  end
  table.move(plan.notes, 1, #plan.notes, #opened.notes + 1, opened.notes)
  opened.delegates.measure = measure_other(opened)
  return opened
end

---All of the events or none, unless `partial` is set.
---@param spec string|table events, and options by name
---@return pcrun.Group? group
---@return string? message
---@return string? code such as "EACCES"
function group.group(spec)
  local opened, message, code = open(read_spec("pc.group", spec))
  if not opened then
    return nil, message, code
  end
  local meter, new_reading = opened.meter, reading.maker(opened)
  function opened.delegates.read(words, unstarted)
    if unstarted then
      return reading.case(opened:values { words = words, unstarted = true }, opened.notes)
    end
    return new_reading(words)
  end
  -- Readings hold `opened`, and must not keep a group that was dropped from being closed.
  opened.meter = nil
  return meter
end

---One event, or one metric.
---@param spec string|table
---@return pcrun.Counter? counter
---@return string? message
---@return string? code
function group.counter(spec)
  local set, options = read_spec("pc.counter", spec)
  local position
  for index, item in ipairs(set.items) do
    if not set.implied[item] or #set.items == 1 then
      position = position and 0 or index
    end
  end
  if (position or 0) == 0 then
    errors.raise "pc.counter takes one event or metric; for several, use pc.group"
  end

  local opened, message, code = open(set, options, true)
  if not opened then
    return nil, message, code
  end
  local function entry(words, unstarted)
    return opened:values({ words = words, unstarted = unstarted })[position]
  end
  local item = set.items[position]
  local read = item.is_event and opened:reader(item --[[@as pcrun.Event]])
  opened.delegates.entry = entry
  function opened.delegates.read(words, unstarted)
    if read and not unstarted then
      return read(words)
    end
    return entry(words, unstarted).value
  end
  return opened.meter
end

return group
