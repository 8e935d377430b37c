-- pc.sample: where each workload's events happen.

local cases = require "pcrun.run.call"
local errors = require "pcrun.base.errors"
local finish = require "pcrun.verb.sample.finish"
local interrupt = require "pcrun.base.interrupt"
local request = require "pcrun.measure.sampler.request"
local scope = require "pcrun.run.scope"
local session = require "pcrun.measure.sampler"

local sample = {}

local OPTIONS = { iterations = "number", duration = "string|number" }

---One call of pc.sample.
---@class pcrun.Sampling
---@field call pcrun.Call
---@field request pcrun.Request
---@field iterations integer? unless there is a duration
---@field duration integer?
---@field open fun(where: pcrun.Scope): pcrun.Session

---@class pcrun.SampledCase
---@field runs pcrun.SampledRun[]
---@field info pcrun.JobInfo?
---@field fields table for the case

---@param call pcrun.Call
---@return pcrun.Sampling
local function new_sampling(call)
  local options = call.options
  local duration = options.duration
    and require("pcrun.base.units").check_duration("duration", options.duration)
  if duration and options.iterations then
    errors.raise "give either 'iterations' or 'duration', not both"
  elseif duration == 0 then
    errors.raise "'duration' must be longer than nothing"
  end
  local wanted = request.read(options)
  return {
    call = call,
    request = wanted,
    duration = duration,
    iterations = not duration and errors.check_integer("iterations", options.iterations or 1, 1)
      or nil,
    open = function(where)
      local opened, message, code = session.open(wanted, where)
      local advice = code == "ENOENT" and not wanted.fallback and "; cpu-clock works anywhere" or ""
      return opened or errors.raise("%s%s", message, advice)
    end,
  }
end

---@param options table
---@return string? name unless the scope is the workload itself
local function scope_name(options)
  local function listed(value)
    return type(value) == "table" and table.concat(value, ",") or value
  end
  return options.pid and "process " .. listed(options.pid)
    or options.tid and "thread " .. listed(options.tid)
    or options.cgroup and "cgroup " .. options.cgroup
    or options.cpus == "all" and "all CPUs"
    or options.cpus and "CPU " .. listed(options.cpus)
end

---@param sampling pcrun.Sampling
---@return table[] cases
---@return pcrun.SampledRun[]
local function sample_scope(sampling)
  local options = sampling.call.options
  local where = scope.resolve(options)
  if where.kind == "own" then
    errors.raise "pc.sample needs a workload, or else a scope such as pid or cpus"
  end
  for _, name in ipairs { "iterations", "sweep", "threads", "cold", "isolate", "timeout" } do
    if options[name] then
      errors.raise("'%s' needs a workload; a scope by itself takes a 'duration'", name)
    end
  end
  return { { name = scope_name(options), params = {} } }, {
    require("pcrun.verb.sample.job").watch(sampling, where),
  }
end

---@param sampling pcrun.Sampling
---@return table[] cases
---@return pcrun.SampledRun[]
local function sample_workloads(sampling)
  local call, found, runs = sampling.call, {}, {}
  for _, subjects in ipairs(call.points) do
    for _, subject in ipairs(subjects) do
      if interrupt.caught() then
        return found, runs
      end
      local is_command = subject:workload().kind.name == "command"
      local sampled =
        require(is_command and "pcrun.verb.sample.command" or "pcrun.verb.sample.job").case(
          sampling,
          subject
        )
      found[#found + 1] = call:conclude(subject, sampled.info)
      for key, value in pairs(sampled.fields) do
        found[#found][key] = value
      end
      for _, run in ipairs(sampled.runs) do
        run.case, runs[#runs + 1] = #found, run
      end
    end
  end
  call:check_parameters()
  local watched = scope_name(call.options)
  local text = "the samples are of %s, for as long as the workload ran"
  call:note { watched and text:format(watched) }
  return found, runs
end

---@param spec table|function a workload, or workloads and options by name
---@return pcrun.Profile
function sample.sample(spec)
  interrupt.check()
  local call = cases.read("pc.sample", spec, OPTIONS, request.OPTIONS, scope.OPTIONS)
  local sampling = new_sampling(call)
  local _ <close> = call.options.pin and require("pcrun.run.placement").pin(call.options.pin)
  local found, runs = (call.points[1][1] and sample_workloads or sample_scope)(sampling)
  return finish(sampling.request, { cases = found, notes = call.notes, seed = call.seed }, runs)
end

return sample
