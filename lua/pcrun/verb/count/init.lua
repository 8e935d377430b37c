-- pc.count: totals over the iterations of each workload.

local cases = require "pcrun.run.call"
local errors = require "pcrun.base.errors"
local event_set = require "pcrun.event.set"
local interrupt = require "pcrun.base.interrupt"
local planner = require "pcrun.measure.counters.planner"
local provider = require "pcrun.measure.provider"
local result = require "pcrun.result"
local scope = require "pcrun.run.scope"
local tables = require "pcrun.base.tables"
local watching = require "pcrun.verb.count.options"

local count = {}

local OPTIONS = { iterations = "number", passes = "boolean", duration = "string|number" }

---@class pcrun.Count
---@field call pcrun.Call
---@field set pcrun.EventSet
---@field iterations integer
---@field plan fun(may_rerun: boolean?): pcrun.Plan

---@param call pcrun.Call
---@return pcrun.Count
local function new_count(call)
  local options = call.options
  ---@type table<string, pcrun.Plan>
  local plans = {}
  local set = event_set.new(options.events or provider.count_events)
  if not set.items[1] then
    errors.raise "'events' is empty; leave it out to count the default set"
  end
  return {
    call = call,
    set = set,
    iterations = errors.check_integer("iterations", options.iterations or 1, 1),
    plan = function(may_rerun)
      local passes = options.passes == true or options.passes == nil and may_rerun == true
      local key = passes and "passes" or "one"
      plans[key] = plans[key] or planner.plan(set, { passes = passes })
      return plans[key]
    end,
  }
end

---@param counting pcrun.Count
---@param subject pcrun.Subject
---@return table case
local function count_subject(counting, subject)
  if subject:workload().kind.name == "command" then
    return require("pcrun.verb.count.command").case(counting, subject)
  end
  for _, name in ipairs(tables.keys(watching.KINDS)) do
    if counting.call.options[name] ~= nil then
      errors.raise("'%s' is for a command, or for a scope with no workload", name)
    end
  end
  return require("pcrun.verb.count.job").case(counting, subject)
end

---@param spec table|function a workload, or workloads and options by name
---@return pcrun.Result
function count.count(spec)
  interrupt.check()
  local call = cases.read("pc.count", spec, OPTIONS, scope.OPTIONS, watching.KINDS)
  local counting, found = new_count(call), {}
  local _ <close> = call.options.pin and require("pcrun.run.placement").pin(call.options.pin)
  if not call.points[1][1] then
    found[1] = require("pcrun.verb.count.watch").case(counting)
  end
  for _, subjects in ipairs(call.points) do
    for _, subject in ipairs(subjects) do
      found[#found + 1] = not interrupt.caught() and count_subject(counting, subject) or nil
    end
  end
  provider.finish(found)
  call:check_parameters()
  return result.new { kind = "count", seed = call.seed, cases = found, notes = call.notes }
end

return count
