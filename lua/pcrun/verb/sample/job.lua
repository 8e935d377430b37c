-- Samples a workload that runs in this process, or a scope with no workload at all.

local core = require "pcrun.core"
local interrupt = require "pcrun.base.interrupt"
local scope = require "pcrun.run.scope"

local job_sample = {}

-- Long enough that the pauses between batches cost nothing, and short enough to hear Ctrl-C.
local BATCH_TIME = 50000000
local LEAST_WORK_OF_OTHERS = 1000000
local LIFE_CHECK_TIME = 50000000

---Runs batches that double until they take long enough, and shrink to end on time.
---@param sampler pcrun.Sampler
---@param job pcrun.Job
---@param duration integer
---@return integer iterations
local function run_for(sampler, job, duration)
  local _ <close> = interrupt.catch() --[[@as any]]
  local done, batch, began = 0, 1, core.now()
  repeat
    sampler:measure(job, batch)
    done = done + batch
    local spent = core.now() - began
    local affordable = math.min(BATCH_TIME, duration - spent) / math.max(spent, 1) * done
    batch = math.max(1, math.floor(math.min(2.0 * batch, affordable, 2.0 ^ 40)))
  until spent >= duration or interrupt.caught()
  return done
end

---@param session pcrun.Session
---@return integer nanoseconds used by threads and children that are not the sampler's
local function work_of_others(session)
  return core.time_of_others() - session:own_time()
end

---@param sampling pcrun.Sampling
---@param session pcrun.Session
---@param job pcrun.Job
---@param name string
---@return pcrun.SampledCase
local function measure(sampling, session, job, name)
  local sampler, iterations = session.sampler, sampling.iterations
  local before = work_of_others(session)
  if sampling.duration then
    iterations = run_for(sampler, job, sampling.duration)
  else
    sampler:measure(job, iterations)
  end
  local others = work_of_others(session) - before
  if
    session.scope.kind == "own"
    and not session.scope.inherit
    and others > LEAST_WORK_OF_OTHERS
  then
    local text = "%s: other threads or processes ran too, and were not sampled; see inherit = true"
    table.insert(session.notes, text:format(name))
  end
  return {
    runs = { session:take() },
    info = job:info(),
    fields = { iterations = iterations },
  }
end

---@param sampling pcrun.Sampling
---@param subject pcrun.Subject
---@return pcrun.SampledCase
local function sample_here(sampling, subject)
  local call = sampling.call
  local where = scope.resolve(call.options)
  if
    where.kind == "own"
    and where.inherit
    and not (subject.point.threads or call.options.threads)
  then
    -- Only threads younger than an event inherit it, and set-up may start some.
    local session <close> = sampling.open(where)
    local job <close> = call:prepare(subject)
    return measure(sampling, session, job, subject.name)
  end
  local job <close> = call:prepare(subject)
  local threads = where.kind == "own" and job:info().threads
  if threads then
    local inherit = where.inherit
    where = require("pcrun.measure.counters").team(threads)
    where.inherit = inherit
  end
  local session <close> = sampling.open(where)
  return measure(sampling, session, job, subject.name)
end

---@param sampling pcrun.Sampling
---@param subject pcrun.Subject
---@return pcrun.SampledCase
function job_sample.case(sampling, subject)
  local call = sampling.call
  if not call.isolate then
    return sample_here(sampling, subject)
  end
  local sampled, failure = require("pcrun.run.isolate").call(function()
    local found = sample_here(sampling, subject)
    local run = found.runs[1]
    run.raw, run.dropped = nil, 0
    for _, stack in ipairs(run.stacks) do
      run.dropped = run.dropped + stack.samples
    end
    table.move(call.notes, 1, #call.notes, #run.notes + 1, run.notes)
    return found
  end, call.timeout)
  return sampled or { runs = {}, fields = failure }
end

---@param where pcrun.Scope
---@param options table
---@return boolean
local function is_alive(where, options)
  if where.kind ~= "threads" then
    return true
  end
  local tids = type(options.tid) == "table" and { table.unpack(options.tid) } or { options.tid }
  for _, pid in ipairs(type(options.pid) == "table" and options.pid or { options.pid }) do
    local threads = scope.threads_of(pid)
    table.move(threads, 1, #threads, #tids + 1, tids)
  end
  for _, tid in ipairs(tids) do
    if scope.living_name(tid) then
      return true
    end
  end
  return false
end

---Samples until the duration is up, the processes have ended, or Ctrl-C.
---@param sampling pcrun.Sampling
---@param where pcrun.Scope
---@return pcrun.SampledRun
function job_sample.watch(sampling, where)
  local _ <close> = interrupt.catch() --[[@as any]]
  local session <close> = sampling.open(where)
  session.sampler:start()
  local deadline = core.now() + (sampling.duration or math.maxinteger // 2)
  repeat
    local woken_by = core.wait(math.min(deadline, core.now() + LIFE_CHECK_TIME))
  until woken_by == "interrupted"
    or core.now() >= deadline
    or not is_alive(where, sampling.call.options)
  session.sampler:stop()
  return session:take()
end

return job_sample
