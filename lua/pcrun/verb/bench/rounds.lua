-- One comparison in one process: set-up, calibration, the rounds, and what they come to.

local budget = require "pcrun.verb.bench.budget"
local builds = require "pcrun.run.builds"
local calibration = require "pcrun.verb.bench.calibration"
local calls = require "pcrun.run.call"
local check = require "pcrun.workload.check"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local judge = require "pcrun.verb.bench.judge"
local latency = require "pcrun.verb.bench.latency"
local provider = require "pcrun.measure.provider"
local reduce = require "pcrun.verb.bench.reduce"
local runner = require "pcrun.run.runner"
local stopping = require "pcrun.statistics.stopping"
local tables = require "pcrun.base.tables"

---What one process is to run.
---@class pcrun.Assignment
---@field subjects pcrun.Subject[]
---@field numbers integer[] each one's place in its comparison
---@field baseline integer? a place among `subjects`
---@field process integer from 1
---@field progress pcrun.Progress
---@field running_file string? through which to say which case is running

---What it found of one case. Plain data, so that it can come from another process.
---@class pcrun.Measured
---@field info pcrun.JobInfo
---@field facts table<string, any> further fields of the case
---@field answer integer? after the same work as the others
---@field rounds integer
---@field epoch integer iterations in one
---@field values pcrun.Entry[]
---@field timed_calls pcrun.TimedCalls? with `latency`
---@field sampled string? with `explain`: its sampled runs

---@class pcrun.Rounds: pcrun.Record
---@field package design pcrun.Design
---@field package progress pcrun.Progress
---@field package runner pcrun.Runner
---@field package running any?
---@field package lead_in any? rounds that are run just before those that count
---@field package in_worker table<pcrun.Workload, boolean>
---@field package has_peaks boolean
---@field package are_alone boolean whether each case that can is to have a process to itself
---@field package together pcrun.Together?
---@field package set_up pcrun.BenchCase[] in the order in which they were
local Rounds = {}
Rounds.__index = Rounds

local rounds = {}

local SLICE = 100000000
-- A run that aims at a precision lasts at least this long, so that rare costs get their turn.
local SHORTEST_PRECISE_RUN = 250000000

local SHARED_PEAK = {
  status = "not-counted",
  reason = "cases that share the script's process have no peaks of their own; use pc.count",
  code = "EOPNOTSUPP",
}

---A library that has run may hold variables that a new process would lack.
---@param workload any
---@return boolean?
local function is_of_unused_build(workload)
  local loaded = workload.loaded
  return loaded and loaded.file and not (loaded.has_run_here or loaded.worker)
end

---The cases of a suite share fixtures and statics, and expect to run one at a time.
---@param workloads pcrun.Workload[]
---@return boolean
local function share_a_suite(workloads)
  local suites = tables.map(workloads, function(workload)
    return workload.suite_case and workload.loaded
  end)
  return #tables.distinct(suites) < #suites
end

---Says who is at fault if the process now dies.
---@package
---@param number integer a subject's, or 0 for none
function Rounds:blame(number)
  if self.running then
    self.running:show(number, number > 0)
  end
end

---@package
---@param subject pcrun.Subject
---@param number integer
---@return pcrun.BenchCase
function Rounds:new_case(subject, number)
  local call = self.design.call
  self:blame(number)
  local case =
    { name = subject:label(), number = number, iterations = 1, slots = {}, running = self.running }
  case.cost_event, case.seed = self.design.cost_event, call.seed
  if self.in_worker[subject:workload()] then
    return require("pcrun.verb.bench.worker-case").new(case, self.design, subject, self.are_alone)
  end
  case.job, case.counters = self.runner:set_up(subject)
  if subject:is_command() then
    case.runner, case.subject = self.runner, subject
    case.ignores_failure = call.options.ignore_failure
    if self.together then
      return self.together:new_case(case)
    end
    return require("pcrun.verb.bench.command-case").new(case)
  end
  if self.has_peaks then
    for _, opened in ipairs(case.counters) do
      opened:counter(self.design.peak).refusal = SHARED_PEAK
    end
  end
  return require("pcrun.verb.bench.job-case").new(case)
end

---@package
---@param assignment pcrun.Assignment
function Rounds:set_up_cases(assignment)
  local subjects, jobs = assignment.subjects, {}
  for _, subject in ipairs(subjects) do
    if not subject:is_command() then
      table.insert(jobs, subject:workload())
    end
  end
  -- A peak is a whole process's, so each case then needs one to itself.
  self.has_peaks = self.design.peak ~= nil and #jobs > 1
  self.are_alone = self.has_peaks
    or share_a_suite(jobs)
    or provider.separates_heaps
      and #jobs > 1
      and #tables.filter(jobs, is_of_unused_build) == #jobs
  local wanted = { builds = true, cases = self.are_alone }
  self.in_worker = builds.choose(jobs, self.design.call.options, wanted)
  for turn = 1, #subjects do
    -- Who is set up first gets different memory, so processes take turns.
    local place = (turn + assignment.process - 2) % #subjects + 1
    if interrupt.caught() then
      return
    end
    self.cases[place] = self:new_case(subjects[place], assignment.numbers[place])
    self.set_up[turn] = self.cases[place]
  end
  self:blame(0)
end

---Every case is torn down even if one fails to be. The blame for an earlier failure stays put.
---@package
---@param problem any
function Rounds:__close(problem)
  local _ <close>, first = self.running, nil
  for turn = #self.set_up, 1, -1 do
    local case = self.set_up[turn]
    if not (problem or first) then
      self:blame(case.number)
    end
    local is_closed, why = pcall(case.job.close, case.job)
    first = first or not is_closed and why
  end
  if first and not problem then
    error(first, 0)
  elseif not problem then
    self:blame(0)
  end
end

---@package
---@return pcrun.Entry[][] values for each case
function Rounds:values()
  return reduce.values(self, self.design.plan, self.design.cost_event.unit == "ns")
end

---@package
---@return number? half the widest interval so far
function Rounds:precision()
  local values = self:values()
  for place, entries in ipairs(values) do
    for position, entry in ipairs(entries) do
      local base = self.baseline and place ~= self.baseline and values[self.baseline][position]
      judge.entry(self.design, entry, base or nil, self.count)
    end
  end
  return judge.precision(values, self.baseline)
end

---Adds rounds until there are `most`, or the deadline has passed and there are `fewest`.
---@package
---@param limits { fewest: integer, most: integer, deadline: integer }
---@param share_done fun(): number
function Rounds:advance(limits, share_done)
  local progress = self.progress
  while self.count < limits.most and not interrupt.caught() do
    local now = core.now()
    local is_overtime = now >= limits.deadline
    if is_overtime and self.count >= limits.fewest then
      return
    end
    local pause = progress:is_drawn() and not self.lead_in and now + SLICE or math.maxinteger
    local most = is_overtime and math.min(limits.fewest, limits.most) or limits.most
    pause = is_overtime and pause or math.min(pause, limits.deadline)
    if self.lead_in then
      -- Nothing may be allocated between this and the rounds, or among them.
      self.lead_in:run(provider.lead_in_rounds, math.maxinteger, self.running)
    end
    self.count = self.rounds:run(most - self.count, pause, self.running)
    if not interrupt.caught() then
      progress:show(share_done() * (self.design.explain and 0.5 or 1))
    end
  end
end

---@package
---@param allowed pcrun.Budget
---@param began integer
function Rounds:spend(allowed, began)
  local deadline = allowed.duration and began + allowed.duration or math.maxinteger
  local warmed = core.now()
  local function share_done()
    local now, count = core.now(), self.count
    local round = (now - warmed) / math.max(1, count)
    local at_least = math.max(0, deadline - now, (allowed.fewest - count) * round)
    return (now - began) / (now - began + math.min(at_least, (allowed.most - count) * round))
  end
  local limits = { fewest = allowed.fewest, most = allowed.most, deadline = deadline }
  if not allowed.precision then
    return self:advance(limits, share_done)
  end

  limits.deadline = math.min(deadline, core.now() + SHORTEST_PRECISE_RUN)
  self:advance(limits, share_done)
  ---@type integer?
  local wanted = stopping.FIRST_LOOK
  while wanted do
    limits.most, limits.deadline = math.min(wanted, allowed.most), deadline
    self:advance(limits, share_done)
    local is_over = self.count >= allowed.most or core.now() >= deadline or interrupt.caught()
    wanted = not is_over and stopping.next_look(self.count, self:precision(), allowed.precision)
      or nil
  end
end

---@package
---@return table<integer, integer>
function Rounds:answers()
  local answers = {}
  for place, case in ipairs(self.cases) do
    self:blame(case.number)
    answers[place] = case.job:info().answer
  end
  self:blame(0)
  return answers
end

---Spares the rounds if a call fails its check from the start. All results are checked at the end.
---@package
---@param subjects pcrun.Subject[]
function Rounds:check_first_results(subjects)
  for place, case in ipairs(self.cases) do
    self:blame(case.number)
    local info = case.job:info()
    check.enforce(subjects[place]:workload(), info.returned)
    if info.batch and self.design.call.options.latency then
      errors.raise("%s uses KeepRunningBatch, so 'latency' has no single calls to time", case.name)
    end
  end
  self:blame(0)
end

---@package
---@param seed integer
---@return any rounds the userdata
function Rounds:lay_out(seed)
  local slots, passes = {}, #self.design.plan.passes
  for pass = 1, passes do
    for _, case in ipairs(self.cases) do
      table.insert(slots, case:slot(pass))
      case.slots[pass] = #slots
    end
  end
  return core.rounds(slots, passes, seed)
end

---Commands have their own heaps, and with no warm-up nothing runs unreported.
---@package
---@param allowed pcrun.Budget
---@return boolean
function Rounds:needs_lead_in(allowed)
  local has_command = tables.column(self.cases, "is_command")[1]
  return provider.lead_in_rounds > 0 and allowed.warmup_iterations ~= 0 and not has_command
end

---@package
---@param bound "least"|"most"
---@return integer nanoseconds used by threads and processes that the cases started
function Rounds:time_of_others(bound)
  local time = select(bound == "least" and 1 or 2, core.time_of_others())
  for _, case in ipairs(self.cases) do
    time = time + (case.time_of_others and case:time_of_others(bound) or 0)
  end
  return time
end

---Time is the same whoever does the work, and commands and teams have other threads of right.
---@package
function Rounds:note_others()
  local sources = tables.positions(tables.column(self.design.plan.set.events, "source"))
  for _, case in ipairs(self.cases) do
    if case.counters[1].scope.kind ~= "own" or not (sources.perf or sources.rusage) then
      return
    end
  end
  self.runner:note_others(self.cases[1].counters[1])
end

---@package
---@param answers table<integer, integer>
---@return pcrun.Measured[]
function Rounds:conclude(answers)
  local call, measured, infos = self.design.call, {}, {}
  for place, case in ipairs(self.cases) do
    self:blame(case.number)
    infos[place] = case.job:info()
    self.batches[place] = infos[place].batch
  end
  self:blame(0)
  for place, values in ipairs(self:values()) do
    local case = self.cases[place]
    local facts = case:facts(self)
    for _, opened in ipairs(case.counters) do
      call:note(opened.notes)
    end
    if (facts.exit or 0) ~= 0 then
      call:note(("%s exited with status %d"):format(case.name, facts.exit))
    end
    measured[place] = {
      info = infos[place],
      facts = facts,
      answer = answers[place],
      rounds = self.count,
      epoch = calls.unbatched(case.iterations, self.batches[place]),
      values = values,
    }
    if call.options.latency then
      measured[place].timed_calls = latency.collect(case, self, self.design.cost_event)
    end
  end
  return measured
end

---@package
---@param assignment pcrun.Assignment
---@param seed integer
---@param time integer that the counted rounds took
---@param measured pcrun.Measured[]
function Rounds:sample(assignment, seed, time, measured)
  local taken = require("pcrun.verb.bench.explain.sampling").run {
    call = self.design.call,
    cases = self.cases,
    subjects = assignment.subjects,
    options = self.design.explain.options,
    seed = seed,
    rounds = self.count,
    time = time,
    is_by_rounds = self.count == self.design.effort.rounds,
    blame = function(number)
      self:blame(number)
    end,
    show = function(share)
      self.progress:show((1 + share) / 2)
    end,
  }
  for place, each in ipairs(measured) do
    each.sampled = taken[place]
  end
end

---@param design pcrun.Design
---@param assignment pcrun.Assignment
---@return pcrun.Measured[] measured for each subject; none if a signal came before a whole round
function rounds.run(design, assignment)
  local call, passes = design.call, design.plan.passes
  local running <close> = runner.new(call, design.measuring)
  local self <close> = setmetatable({ design = design, cases = {}, set_up = {}, count = 0 }, Rounds)
  self.batches = {}
  self.runner, self.baseline, self.progress = running, assignment.baseline, assignment.progress
  if assignment.running_file then
    local opened, problem = core.running_case(assignment.running_file, call.timeout)
    self.running = opened or errors.raise("cannot watch an isolated comparison: %s", problem)
  end
  self.together = call.options.together and require("pcrun.verb.bench.together").new(call) or nil
  self:set_up_cases(assignment)
  if interrupt.caught() then
    return {}
  end

  local began = core.now()
  local allowed = budget.share(design.effort, assignment.process, #self.cases * #passes)
  -- An answer may depend on all that ran before, so they are taken while that is still alike.
  local answers = calibration.first_iteration(self.cases, allowed) and self:answers()
  self:check_first_results(assignment.subjects)
  if answers and assignment.subjects[1]:workload().suite_case then
    -- A benchmark sets itself up as its loop is entered, which must not use up the duration.
    calibration.first_iteration(self.cases, allowed)
    began = core.now()
  end
  call:note(calibration.run(self.cases, allowed, began, design.cost_event.unit == "ns"))
  if call.options.latency then
    latency.begin(self.cases)
  end

  local seed = call.seed + (assignment.process - 1 << 32)
  local laid_out <close> = self:lay_out(seed)
  local lead_in <close> = self:needs_lead_in(allowed) and self:lay_out(~call.seed) or nil
  local others_before = self:time_of_others "most"
  self.rounds, self.lead_in = laid_out, lead_in
  local counting_began = core.now()
  self:spend(allowed, began)
  if self.count == 0 then
    return {}
  elseif self:time_of_others "least" > others_before then
    self:note_others()
  end
  local measured = self:conclude(answers or self:answers())
  if design.explain and self.baseline and self.cases[2] and not interrupt.caught() then
    self:sample(assignment, seed, core.now() - counting_began, measured)
  end
  return measured
end

return rounds
