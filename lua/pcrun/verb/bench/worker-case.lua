-- A case that runs in a worker, as the rounds see it. The worker holds its job and counters, and
-- sends each epoch's words.

local builds = require "pcrun.run.builds"
local counter = require "pcrun.measure.counters.counter"
local job_case = require "pcrun.verb.bench.job-case"
local runner = require "pcrun.run.runner"
local tables = require "pcrun.base.tables"
local worker = require "pcrun.run.worker"

local MODULE = "pcrun.verb.bench.worker-case"

---@class pcrun.WorkerCase: pcrun.JobCase
---@field package worker pcrun.Worker
---@field package ask fun(name: string, ...): any calls a function below, on the case there
---@field package remote { slot: integer, words: integer }[] for each pass
local Case = setmetatable({}, job_case.Case)
Case.__index = Case

local worker_case = {}

-- An epoch loses up to this many nanoseconds by starting in another process than the last. Making
-- epochs longer than that calls for costs resolution, since more of them meet an interrupt.
local CHANGE_OF_PROCESS = 150

-- Identical processes differ in their peaks, as the kernel maps a file's pages 64 KiB at a time.
local PEAK_ALLOWANCE = 128 << 10

---In the worker: the cases that are set up, by the number of their first slot.
---@type table<integer, pcrun.JobCase|{ [string]: any }>
local cases = {}

---In the worker: sets a case up.
---@param call pcrun.Call
---@param subject pcrun.Subject
---@param events string|table
---@param further string[]?
---@return table[] passes
function worker_case.work(call, subject, events, further)
  local counting = require("pcrun.verb.bench.counting").plan(
    require("pcrun.run.description").events(events),
    further
  )
  local running, passes = runner.new(call, counting.measuring), {}
  local is_set_up, job, counters = pcall(running.set_up, running, subject)
  if not is_set_up then
    running:close()
    error(job, 0)
  end
  cases[#worker.slots + 1] = job_case.new {
    job = job,
    counters = counters,
    runner = running,
    call = call,
    subject = subject,
    cost_event = counting.cost_event,
    seed = call.seed,
  }
  for pass, opened in ipairs(counters) do
    table.insert(worker.slots, { meter = opened.meter, job = job })
    passes[pass] = { slot = #worker.slots, words = #opened:words(), notes = opened.notes }
    passes[pass].scope = { kind = opened.scope.kind, inherit = opened.scope.inherit }
  end
  return passes
end

---In the worker: a counter as plain data.
---@param id integer
---@param pass integer
---@param event integer its place among the set's events
---@param item integer? and among its items
---@return table
function worker_case.counter(id, pass, event, item)
  local opened = cases[id].counters[pass]
  local found = opened:counter(opened.pass.set.events[event], opened.pass.set.items[item])
  return tables.merge(
    {},
    found,
    { event = false, never_ran = found.never_ran and found.never_ran() }
  )
end

---In the worker.
---@param id integer
---@return number
function worker_case.reading_cost(id)
  return cases[id]:reading_cost()
end

---In the worker.
---@param _ integer
---@param bound "least"|"most"
---@return integer
function worker_case.time_of_others(_, bound)
  return (select(bound == "least" and 1 or 2, require("pcrun.core").time_of_others()))
end

---In the worker: calls a method of the job.
---@param id integer
---@param name string
---@param ... any
---@return any
function worker_case.job(id, name, ...)
  local job = cases[id].job
  if name == "close" then
    local _ <close> = cases[id].runner
    cases[id] = nil
    return job:close()
  end
  return job[name](job, ...)
end

---In the worker: opens a sampler on the job, or calls one of its methods.
---@param id integer
---@param name string
---@param argument any
---@return any
function worker_case.sampling(id, name, argument)
  local case = cases[id]
  if name == "open" then
    local of_job = require("pcrun.verb.bench.explain.sampling").of_job
    case.sampling = of_job(case.call, case.subject, case.job, argument)
    return nil
  end
  return case.sampling[name](case.sampling, argument)
end

---@param how table as sampling.of_job takes it
---@return pcrun.CaseSampling
function Case:sampling(how)
  self.ask("sampling", "open", how)
  local remote = {}
  for _, name in ipairs { "run", "take", "close" } do
    remote[name] = function(_, argument)
      return self.ask("sampling", name, argument)
    end
  end
  return remote
end

---@param pass integer
---@return table
function Case:slot(pass)
  local slot = { number = self.number, worker = self.worker.process, iterations = self.iterations }
  function slot.fail()
    self.job:run() -- which raises why it failed
  end
  return tables.merge(slot, self.remote[pass])
end

---@return number
function Case:reading_cost()
  return self.ask "reading_cost" + CHANGE_OF_PROCESS
end

---@param bound string
---@return integer
function Case:time_of_others(bound)
  return self.ask("time_of_others", bound)
end

---What the rounds need of the counters of one pass.
---@param ask function
---@param set pcrun.EventSet
---@param pass integer
---@param remote table
---@return pcrun.Counters
local function counters_of(ask, set, pass, remote)
  local events, items, known = tables.positions(set.events), tables.positions(set.items), {}
  local opened = { scope = remote.scope, notes = remote.notes }
  function opened.counter(_, event, item)
    local key = ("%d %s"):format(events[event], items[item])
    if not known[key] then
      local found = ask("counter", pass, events[event], items[item])
      local cause = found.never_ran
      function found.never_ran()
        return cause
      end
      known[key], found.event = found, event
    end
    return known[key]
  end
  function opened.reader(_, event, item)
    return counter.reader(opened:counter(event, item))
  end
  return opened
end

---@param fields table those of a pcrun.JobCase, less its job and counters
---@param design pcrun.Design
---@param subject pcrun.Subject
---@param is_alone boolean? it needs a process to itself
---@return pcrun.WorkerCase
function worker_case.new(fields, design, subject, is_alone)
  local there = builds.worker(subject:workload(), is_alone)
  local events = require("pcrun.run.description").of_events(design.events)
  local is_set_up, remote =
    pcall(builds.work, there, design.call, subject, MODULE, events, design.evidence)
  if not is_set_up then
    there:close()
    error(remote, 0)
  end
  local function ask(name, ...)
    return there:call(subject.name, MODULE, name, remote[1].slot, ...)
  end
  fields.worker, fields.remote, fields.ask, fields.counters = there, remote, ask, {}
  fields.allowances = design.peak and { [design.peak] = PEAK_ALLOWANCE }
  for pass, each in ipairs(remote) do
    fields.counters[pass] = counters_of(ask, design.plan.set, pass, each)
  end

  local function close()
    local _ <close> = there
    return there:is_alive() and ask("job", "close")
  end
  fields.job = setmetatable({ close = close }, {
    __index = function(_, name)
      return function(_, ...)
        return ask("job", name, ...)
      end
    end,
  })
  return setmetatable(fields, Case)
end

return worker_case
