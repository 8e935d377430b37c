-- Counts a command, or a scope while the command runs: for each pass, repeat and iteration.

local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local labels = require "pcrun.result.labels"
local reading = require "pcrun.run.reading"
local runner = require "pcrun.run.runner"
local session = require "pcrun.verb.count.session"
local tables = require "pcrun.base.tables"
local values = require "pcrun.verb.count.values"

---The runs of a command under one pass of counters.
---@class pcrun.Runs
---@field counts pcrun.Counts
---@field time number
---@field count integer how many repeats the values cover
---@field iterations integer in each of those
---@field failures integer how many runs of all those failed
---@field ending pcrun.Ending the first failure, or else the last success
---@field totals table[] one run's, for comparing passes
---@field package call pcrun.Call
---@field package name string
---@field package job pcrun.CommandJob
---@field package session pcrun.CountSession
---@field package timing pcrun.Timing
---@field package runner pcrun.Runner
---@field package counters pcrun.Counters the latest run's
---@field package is_cut_short boolean? the last run was not whole
---@field package is_over boolean? no further run is to start
local Runs = {}
Runs.__index = Runs

local command = {}

---What wait4 says covers the whole run and the whole tree, whatever was counted.
---@param usage table
---@param outcome pcrun.Outcome
---@param counters pcrun.Counters
---@param is_gated boolean whether counting was off for part of the run
---@return string? note
local function add_usage(usage, outcome, counters, is_gated)
  usage.user_time, usage.system_time = outcome.user_time, outcome.system_time
  usage.max_rss = outcome.max_rss
  if not is_gated then
    usage.time, usage.exit = outcome.time, outcome.exit
    usage.context_switches = counters.scope.inherit and outcome.context_switches or nil
  elseif tables.positions(tables.column(counters.pass.set.events, "source")).rusage then
    return "user time, system time and peak memory cover the whole run"
  end
end

---@package
---@return pcrun.Reading? nothing if Ctrl-C came before the command started
function Runs:run_once()
  local run <close> = self.runner:launch(self.job, self.name)
  if interrupt.caught() then
    self.is_cut_short, self.is_over = true, true
    return nil
  end
  local outcome = run:finish(self.session.attend)
  local read = self.session.total
  local has_failed = outcome and not ending.is_success(outcome) and not interrupt.caught()
  read.usage.runs, read.usage.failures = 1, has_failed and 1 or 0
  self.counters = run.instrument
  self.totals = self.totals or self.counters:totals()
  if outcome and self.counters.scope.kind == "command" then
    if not self.timing.is_gated then
      read.usage.bytes, read.usage.items = self.job.bytes, self.job.items
    end
    tables.merge(read.usage, { peak_heap = read.was_on and outcome.peak_heap or nil })
    self.call:note(add_usage(read.usage, outcome, self.counters, self.timing.is_gated))
  end

  local is_closed, step_failure = pcall(run.close, run)
  if not is_closed and not errors.value_of(step_failure) then
    error(step_failure, 0)
  end
  local was_killed = outcome and outcome.signal and not outcome.timed_out
  self.is_cut_short = was_killed or interrupt.caught() ~= nil
  self.is_over = self.is_cut_short or not is_closed
  if self.is_over or ending.is_success(self.ending) then
    self.ending = outcome and ending.of_command(outcome) or {}
    self.ending.error = self.ending.error or step_failure
  end
  return read
end

---@package
---@param iterations integer
---@return pcrun.Reading?
---@return integer done
function Runs:run_iterations(iterations)
  local sum, done = nil, 0
  while done < iterations and not self.is_over do
    local read = self:run_once()
    if read then
      sum, done = reading.add(sum, read), done + 1
    end
  end
  self.is_cut_short = self.is_cut_short or done < iterations
  return sum, done
end

-- A little of exec and of exit always falls outside the counters.
local UNSEEN_ALLOWANCE = 2000000

---The kernel gives no sign when it takes a process's counters away, but wait4 still sees the work.
---@package
---@param usage table the sums over all runs
function Runs:check_coverage(usage)
  if not usage.user_time or self.timing.is_gated or not self.counters.scope.inherit then
    return
  end
  local enabled
  for _, entry in ipairs(self.counts.values) do
    if entry.value and entry.enabled then
      enabled = math.max(enabled or 0, entry.enabled)
    elseif entry.name == "wall-clock" then
      local wall_clock = require "pcrun.measure.sampler.wall-clock"
      self.call:note(wall_clock.check_coverage(entry.value, self.time))
    end
  end
  local used = (usage.user_time + usage.system_time) / self.count
  if enabled and used > 2 * enabled + UNSEEN_ALLOWANCE * self.iterations then
    local text = "%s: the counters saw only %.0f%% of its CPU time; the kernel stops counting"
      .. " as a process begins to exit, or runs a set-user-ID, set-group-ID or unreadable program"
    self.call:note(text:format(self.name, 100 * enabled / used))
  end
end

---@package
---@param iterations integer
---@return pcrun.Runs? nothing if Ctrl-C came first
function Runs:run_repeats(iterations)
  local repeats, total = self.timing.repeats, nil
  local spread = repeats > 1 and require("pcrun.verb.count.spread").new()
  while self.count < repeats and not self.is_over do
    local read, done = self:run_iterations(iterations)
    if read and total and self.is_cut_short then
      self.call:note(("run %d did not finish, and is left out of the means"):format(self.count + 1))
    elseif read then
      total, self.count, self.iterations = reading.add(total, read, true), self.count + 1, done
      if spread then
        spread:add(values.of(self.counters, read, self.timing))
      end
    end
  end
  if not total then
    return nil
  end

  local divisor = self.count > 1 and self.count or nil
  self.counts = values.of(self.counters, total, self.timing, divisor)
  self.time = divisor and total.usage.time / divisor or total.usage.time
  self.failures = total.usage.failures
  self:check_coverage(total.usage)
  if spread then
    spread:mark(self.counts)
  end
  return self
end

---@param counting pcrun.Count
---@param subject pcrun.Subject
---@return table case
function command.case(counting, subject)
  local call, by_pass = counting.call, {}
  if call.options.duration then
    errors.raise "a command runs to its end, or to its 'timeout'; 'duration' is for a scope alone"
  end
  local _ <close> = interrupt.catch()
  -- Prepared first, so that the launcher starts up while the counters are planned.
  local job <close> = call:prepare(subject)
  local waiting <close> = session.open(call, call:conclude(subject, job:info()))
  -- A command that is to be repeated anyway, and not for ever, may be run again for its heap.
  local repeats = waiting.timing.repeats
  local is_repeated = (repeats > 1 or counting.iterations > 1) and repeats < math.maxinteger
  local plan = counting.plan(false, is_repeated and not waiting.label.scope)
  for index, pass in ipairs(plan.passes) do
    if not interrupt.caught() then
      local running <close> = runner.new(call, counting.measuring(pass))
      local runs = { call = call, name = subject:label(), job = job, ending = {}, count = 0 }
      runs.session, runs.timing, runs.runner = waiting, waiting.timing, running
      by_pass[index] = setmetatable(runs, Runs):run_repeats(counting.iterations)
    end
  end
  local first = by_pass[1]
  if not first then
    interrupt.check()
  end

  local case = waiting:conclude(counting.join(plan, by_pass, subject.name), first.time)
  if plan.passes[1].heap and first.counters.scope.ledger then
    case.time = nil
  end
  case.iterations, case.passes = first.iterations, plan.passes[2] and #plan.passes
  case.runs = waiting.timing.repeats > 1 and first.count or nil
  local last, failures, all = first.ending, 0, 0
  for _, runs in ipairs(by_pass) do
    failures, all = failures + runs.failures, all + runs.count * runs.iterations
    last = ending.is_success(last) and runs.ending or last
  end
  if failures > 0 and all > 1 then
    case.failed_runs = failures
    call:note(ending.failed_runs(labels.filled(case), failures, all))
  end
  return tables.merge(case, last)
end

return command
