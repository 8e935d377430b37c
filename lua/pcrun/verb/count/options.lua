-- The options of pc.count that apply only to a command, or to a scope with no workload.

local errors = require "pcrun.base.errors"
local units = require "pcrun.base.units"

---Durations are in nanoseconds.
---@class pcrun.Timing
---@field interval integer?
---@field on_interval (fun(result: pcrun.Result): boolean?)?
---@field delay integer?
---@field duration integer?
---@field control string?
---@field paused boolean?
---@field is_gated boolean whether counting may be off for part of the time
---@field per "cpu"|"thread"|nil
---@field repeats integer

local options = {}

options.KINDS = {
  interval = "string|number",
  on_interval = "function",
  delay = "string|number",
  control = "string",
  paused = "boolean",
  per = "string",
  repeats = "number",
}

local SHORTEST_INTERVAL = 1000000

---@param given table
local function check_parts(given)
  if given.per and given.cpus and (given.pid or given.tid) then
    errors.raise "'per' needs either threads or CPUs, and not both"
  elseif given.per == "cpu" and not (given.cpus or given.cgroup) then
    errors.raise "per = 'cpu' needs 'cpus' or 'cgroup'"
  elseif given.per == "thread" and not (given.pid or given.tid) then
    errors.raise "per = 'thread' needs 'pid' or 'tid'"
  elseif given.per and given.per ~= "cpu" and given.per ~= "thread" then
    errors.unknown("kind of part", given.per, { "cpu", "thread" })
  end
end

---@param given table pc.count's
---@return pcrun.Timing
function options.read(given)
  local function duration(name)
    return given[name] and units.check_duration(name, given[name])
  end
  local timing = {
    interval = duration "interval",
    on_interval = given.on_interval,
    delay = duration "delay" ~= 0 and duration "delay" or nil,
    duration = duration "duration",
    control = given.control,
    paused = given.paused,
    per = given.per,
    repeats = errors.check_integer("repeats", given.repeats or 1, 1),
  }
  timing.is_gated = (timing.delay or timing.control) ~= nil

  check_parts(given)
  if given.on_interval and not given.interval then
    errors.raise "'on_interval' needs an 'interval'"
  elseif (timing.interval or SHORTEST_INTERVAL) < SHORTEST_INTERVAL then
    errors.raise("%s must be at least 1ms", errors.option "interval")
  elseif given.interval and (timing.repeats > 1 or (given.iterations or 1) > 1 or given.passes) then
    errors.raise "'interval' needs a single run, with no 'repeats', 'iterations' or 'passes'"
  elseif given.paused and not given.control then
    errors.raise "'paused' needs 'control', or nothing would be counted"
  elseif timing.duration == 0 then
    errors.raise "'duration' must be more than zero"
  end
  return timing
end

return options
