-- Samples one case: a command, or a workload that runs in this process.

local core = require "pcrun.core"
local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local json = require "pcrun.base.json"
local runner = require "pcrun.run.runner"
local tables = require "pcrun.base.tables"

local case = {}

---@class pcrun.SampledCase
---@field runs pcrun.SampledRun[]
---@field info pcrun.JobInfo?
---@field fields table for the case
---@field tables string? its one run's, on their way from another process

-- Long enough that the pauses between batches cost nothing, and short enough to hear Ctrl-C.
local BATCH_TIME = 50000000
local LEAST_WORK_OF_OTHERS = 1000000

---Runs batches that double until they take long enough, and shrink to end on time.
---@param duration integer
---@param run fun(iterations: integer)
---@return integer iterations
local function run_for(duration, run)
  local _ <close> = interrupt.catch() --[[@as any]]
  local done, batch, began = 0, 1, core.now()
  repeat
    run(batch)
    done = done + batch
    local spent = core.now() - began
    local affordable = math.min(BATCH_TIME, duration - spent) / math.max(spent, 1) * done
    batch = math.max(1, math.floor(math.min(2.0 * batch, affordable, 2.0 ^ 40)))
  until spent >= duration or interrupt.caught()
  return done
end

---@param warmup { iterations: integer?, duration: integer? }
---@param run fun(iterations: integer)
local function warm_up(warmup, run)
  if (warmup.duration or 0) > 0 then
    run_for(warmup.duration, run)
  elseif (warmup.iterations or 0) > 0 then
    run(warmup.iterations)
  end
end

---@param sampling pcrun.Sampling
---@param subject pcrun.Subject
---@return pcrun.SampledCase
local function sample_job(sampling, subject)
  local running <close> = runner.new(sampling.call, sampling)
  local job, instruments = running:set_up(subject)
  local session, iterations = instruments[1], sampling.iterations
  warm_up(sampling.warmup, function(count)
    job:run(count)
  end)
  local others_before = core.time_of_others() - session:own_time()
  if sampling.duration then
    iterations = run_for(sampling.duration, function(count)
      session.meter:measure(job, count)
    end)
  else
    session.meter:measure(job, iterations)
    -- A signal ends a sleep or a wait early, so these would not be whole iterations.
    interrupt.check()
  end
  if core.time_of_others() - session:own_time() - others_before > LEAST_WORK_OF_OTHERS then
    running:note_others(session, subject.name)
  end
  local runs, info = { session:take() }, job:info()
  iterations = require("pcrun.run.call").unbatched(iterations --[[@as integer]], info.batch)
  return { runs = runs, info = info, fields = { iterations = iterations } }
end

---The cap on samples is for all the runs together.
---@param request pcrun.Request
---@param run pcrun.SampledRun
local function spend_memory(request, run)
  request.memory_left =
    math.max(0, (request.memory_left or request.memory) - (run.sample_bytes or 0))
end

---A run of the warm-up. It leaves pcrun's input and output to the runs that are sampled.
---@param job pcrun.CommandJob
---@param name string
---@param timeout integer?
local function run_unseen(job, name, timeout)
  local child <close> = job:launch({ stdin = "/dev/null", stdout = "/dev/null" }, timeout)
  child:release()
  local outcome = assert(child:wait())
  interrupt.check()
  if not ending.is_success(outcome) then
    errors.raise("%s failed in its warm-up: %s", name, ending.as_failure(outcome).error)
  end
end

---@param sampling pcrun.Sampling
---@param subject pcrun.Subject
---@return pcrun.SampledCase
local function sample_command(sampling, subject)
  local _ <close> = interrupt.catch() --[[@as any]]
  local job <close> = sampling.call:prepare(subject)
  warm_up(sampling.warmup, function(count)
    for _ = 1, count do
      run_unseen(job, subject:label(), sampling.call.timeout)
    end
  end)
  local runs, began = {}, core.now()
  while true do
    local running <close> = runner.new(sampling.call, sampling)
    local run <close> = running:launch(job, subject:label())
    local outcome = assert(run:finish())
    table.insert(runs, run.instrument:take(outcome))
    spend_memory(sampling.request, runs[#runs])
    local is_done = sampling.duration and core.now() - began >= sampling.duration
      or #runs == sampling.iterations
    if is_done or not ending.is_success(outcome) or interrupt.caught() then
      local text = "peak-heap is the sum of the peaks of %d runs"
      sampling.call:note(
        runs[2] and outcome.peak_heap and outcome.peak_heap > 0 and text:format(#runs) or nil
      )
      local fields = tables.merge(ending.of_command(outcome), { iterations = #runs })
      return { runs = runs, info = job:info(), fields = fields }
    end
  end
end

---The same for a process other than the script's, from which the tables come as text.
---@param sampling pcrun.Sampling
---@param subject pcrun.Subject
---@return pcrun.SampledCase
function case.sample_apart(sampling, subject)
  local found = sample_job(sampling, subject)
  found.tables, found.runs[1].tables = json.encode { [json.PACKED] = found.runs[1].tables }, nil
  return found
end

---@param sampling pcrun.Sampling
---@param subject pcrun.Subject
---@param module string whose `work` samples a case in a worker
---@return pcrun.SampledCase
function case.sample(sampling, subject, module)
  local call = sampling.call
  if subject:is_command() then
    return sample_command(sampling, subject)
  end
  local sampled, failure = call:isolated(function()
    local found = subject:is_of_a_file()
        and require("pcrun.run.builds").measure(
          call,
          subject,
          module,
          {},
          sampling.request.memory_left
        )
      or (call.isolate and case.sample_apart or sample_job)(sampling, subject)
    if found.info.returned then
      require("pcrun.workload.check").enforce(subject:workload(), found.info.returned)
    end
    return found
  end)
  if sampled and sampled.tables then
    sampled.runs[1].tables = json.decode(sampled.tables, 1)[json.PACKED]
  end
  if sampled then
    spend_memory(sampling.request, sampled.runs[1])
  end
  return sampled or { runs = {}, fields = failure }
end

return case
