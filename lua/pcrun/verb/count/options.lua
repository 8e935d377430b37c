-- The options of pc.count that apply only to a command, or to a scope with no workload.

local errors = require "pcrun.base.errors"
local scope = require "pcrun.run.scope"
local tables = require "pcrun.base.tables"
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
---@field per "cpu"|"thread"|pcrun.PlaceKind|nil
---@field all_threads boolean whether the parts are all the machine's threads
---@field merge boolean whether an event's PMUs are added up
---@field repeats integer

local options = {}

options.KINDS = {
  interval = "string|number",
  on_interval = "function",
  delay = "string|number",
  control = "string",
  paused = "boolean",
  per = "string",
  merge = "boolean",
  repeats = "number",
}

local SHORTEST_INTERVAL = 1000000
local PARTS = { "cpu", "core", "die", "socket", "node", "thread" }

---@param given table
local function check_parts(given)
  local per, has_threads = given.per, given.pid or given.tid
  if not per then
    return
  elseif not tables.positions(PARTS)[per] then
    errors.unknown("kind of part", per, PARTS)
  elseif given.cpus and has_threads then
    errors.raise "'per' needs either threads or CPUs, and not both"
  elseif per ~= "thread" and not (given.cpus or given.cgroup) then
    errors.raise("per = '%s' needs 'cpus' or 'cgroup'", per)
  elseif per == "thread" and not (has_threads or scope.is_all_threads(given)) then
    errors.raise "per = 'thread' needs 'pid' or 'tid', or else cpus = 'all' and no 'cgroup'"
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
    all_threads = scope.is_all_threads(given),
    merge = given.merge ~= false,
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
