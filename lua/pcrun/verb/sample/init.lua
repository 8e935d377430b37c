-- pc.sample: where each workload's events happen.

local calls = require "pcrun.run.call"
local errors = require "pcrun.base.errors"
local finish = require "pcrun.measure.sampler.finish"
local request = require "pcrun.measure.sampler.request"
local scope = require "pcrun.run.scope"
local session = require "pcrun.measure.sampler"
local stopped = require "pcrun.run.stopped"
local tables = require "pcrun.base.tables"

local sample = {}

local OPTIONS = { iterations = "number", duration = "string|number", warmup = "string|number" }

---One call of pc.sample.
---@class pcrun.Sampling: pcrun.Measuring
---@field call pcrun.Call
---@field request pcrun.Request
---@field iterations integer? unless there is a duration
---@field duration integer?
---@field warmup { iterations: integer?, duration: integer? }

---@param given string|number?
---@return { iterations: integer?, duration: integer? }
local function warmup_of(given)
  if type(given) == "string" then
    return { duration = require("pcrun.base.units").check_duration("warmup", given) }
  end
  return { iterations = errors.check_integer("warmup", given or 0, 0) }
end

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
    warmup = warmup_of(options.warmup),
    word = "sampled",
    heap = function()
      return request.of_heap(wanted)
    end,
    open = function(where)
      local opened, message, code = session.open(wanted, where)
      local advice = code == "ENOENT" and not wanted.fallback and "; cpu-clock works anywhere" or ""
      return opened or errors.raise("%s%s", message, advice)
    end,
  }
end

---@param sampling pcrun.Sampling
---@param cases table[]
---@param runs pcrun.SampledRun[]
---@return pcrun.Profile
local function conclude(sampling, cases, runs)
  local call = sampling.call
  return finish(sampling.request, { cases = cases, notes = call.notes, seed = call.seed }, runs)
end

---@param sampling pcrun.Sampling
---@return table[] cases
---@return pcrun.SampledRun[]
local function sample_scope(sampling)
  local call, name = sampling.call, scope.name(sampling.call.options)
  if not name then
    errors.raise "pc.sample needs a workload, or else a scope such as pid or cpus"
  end
  local running <close> = require("pcrun.run.runner").new(call, sampling)
  local problem = "'%s' needs a workload; a scope by itself takes a 'duration'"
  call:refuse({ "iterations", "warmup", "sweep", "threads", "cold", "isolate", "timeout" }, problem)
  return { { name = name, params = {} } }, { running:watch(sampling.duration):take() }
end

---@param sampling pcrun.Sampling
---@return table[] cases
---@return pcrun.SampledRun[]
local function sample_workloads(sampling)
  local call, cases, runs = sampling.call, {}, {}
  local _ <close> = stopped.catch_signals(call.points)
  for subject in call:subjects() do
    local _ <close> = stopped.guard({ subject }, cases, function()
      return conclude(sampling, cases, runs)
    end)
    local sampled = require("pcrun.verb.sample.case").sample(sampling, subject, "pcrun.verb.sample")
    table.insert(cases, tables.merge(call:conclude(subject, sampled.info), sampled.fields))
    for _, run in ipairs(sampled.runs) do
      run.case = #cases
      table.insert(runs, run)
    end
  end
  if #cases == #call.points * #call.points[1] then
    call:check_parameters()
  end
  local watched = scope.name(call.options)
  call:note(watched and ("the samples are of %s, for as long as the workload ran"):format(watched))
  return cases, runs
end

---In a worker: samples the one case that it is given.
---@param call pcrun.Call
---@param subject pcrun.Subject
---@param memory_left integer?
---@return pcrun.SampledCase
function sample.work(call, subject, memory_left)
  local sampling = new_sampling(call)
  sampling.request.memory_left = memory_left
  return require("pcrun.verb.sample.case").sample_apart(sampling, subject)
end

---@param spec table|function a workload, or workloads and options by name
---@return pcrun.Profile
function sample.sample(spec)
  local call = calls.read("pc.sample", spec, OPTIONS, request.OPTIONS, scope.OPTIONS)
  local sampling = new_sampling(call)
  local _ <close> = call:pin()
  local cases, runs = (call.points[1][1] and sample_workloads or sample_scope)(sampling)
  return conclude(sampling, cases, runs)
end

return sample
