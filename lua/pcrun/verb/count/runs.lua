-- Runs a command for one pass of counters: once, or for each of its iterations and repeats.

local counters = require "pcrun.measure.counters"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local reading = require "pcrun.verb.count.reading"
local scope = require "pcrun.run.scope"
local session = require "pcrun.verb.count.session"

---How a run ended: the fields of a case.
---@class pcrun.Ending
---@field exit integer?
---@field signal string?
---@field signal_number integer?
---@field error string?

---@class pcrun.Runs
---@field span { values: pcrun.Entry[], parts: table[]? }
---@field time number
---@field count integer how many repeats the values cover
---@field iterations integer in each of those
---@field ending pcrun.Ending the first failure, or else the last success
---@field totals table[] one run's, for comparing passes
---@field package job pcrun.CommandJob
---@field package setting pcrun.Setting
---@field package pass pcrun.Pass
---@field package shared pcrun.Counters? those of a scope, which stay open between runs
---@field package counters pcrun.Counters
---@field package is_cut_short boolean? the last run was not whole
---@field package is_over boolean? no further run is to start
local Runs = {}
Runs.__index = Runs

local runs = {}

---What wait4 says covers the whole run and the whole tree, whatever was counted.
---@package
---@param usage table
---@param outcome pcrun.Outcome
function Runs:add_usage(usage, outcome)
  local call, is_gated = self.setting.call, self.setting.watching.is_gated
  usage.user_time, usage.system_time = outcome.user_time, outcome.system_time
  usage.max_rss = outcome.max_rss
  if not is_gated then
    usage.time, usage.exit = outcome.time, outcome.exit
    usage.context_switches = call.options.inherit ~= false and outcome.context_switches or nil
  end
  for _, event in ipairs(is_gated and self.pass.set.events or {}) do
    if event.source == "rusage" then
      call:note { "user time, system time and peak memory cover the whole run" }
    end
  end
  call:note(outcome.notes or {})
  if outcome.left_running and not interrupt.caught() then
    call:note {
      self.setting.label.name .. " left processes running; their later work is not counted",
    }
  end
end

---@package
---@param outcome pcrun.Outcome|false false if the interval callback stopped it
---@param step_failure string?
function Runs:record(outcome, step_failure)
  local ending = outcome or {}
  self.is_cut_short = ending.signal and not ending.timed_out or interrupt.caught() ~= nil
  self.is_over = self.is_cut_short or step_failure ~= nil
  if self.is_over or not (self.ending.error or (self.ending.exit or 0) ~= 0) then
    self.ending = {
      exit = ending.exit,
      signal = ending.signal,
      signal_number = ending.signal_number,
      error = ending.error or step_failure,
    }
  end
end

---@package
---@return pcrun.Reading? nothing if Ctrl-C came before the command started
function Runs:run_once()
  local call = self.setting.call
  local child <close> = self.job:launch { timeout = call.timeout }
  if interrupt.caught() then
    self.is_cut_short, self.is_over = true, true
    return nil
  end
  local own <close> = not self.shared
    and counters.open(self.pass, scope.of_command(child.pid, call.options))
  self.counters = self.shared or own --[[@as pcrun.Counters]]

  local read, outcome = session.run(self.setting, self.counters, function(deadline, descriptor)
    return child:wait(deadline, descriptor)
  end, child)
  self.totals = self.totals or self.counters:totals()
  if not outcome then
    child:stop()
    child:wait()
  elseif own then
    self:add_usage(read.usage, outcome)
  end

  local is_closed, problem = pcall(child.close, child)
  if not is_closed and not errors.value_of(problem) then
    error(problem, 0)
  end
  self:record(outcome, problem)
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
      sum, done = reading.add(sum, read, math.max), done + 1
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
  local call, enabled = self.setting.call, nil
  if not usage.user_time or self.setting.watching.is_gated or call.options.inherit == false then
    return
  end
  for _, entry in ipairs(self.span.values) do
    if entry.value and entry.enabled then
      enabled = math.max(enabled or 0, entry.enabled)
    end
  end
  local used = (usage.user_time + usage.system_time) / self.count
  if enabled and used > 2 * enabled + UNSEEN_ALLOWANCE * self.iterations then
    local text = "%s: the counters saw only %.0f%% of its CPU time; the kernel stops counting"
      .. " as a process begins to exit, or runs a set-user-ID, set-group-ID or unreadable program"
    call:note { text:format(self.setting.label.name, 100 * enabled / used) }
  end
end

---@param a integer
---@param b integer
---@return integer
local function plus(a, b)
  return a + b
end

---@param job pcrun.CommandJob
---@param setting pcrun.Setting
---@param pass pcrun.Pass
---@param iterations integer
---@return pcrun.Runs? nothing if Ctrl-C came first
function runs.run(job, setting, pass, iterations)
  local call, watching = setting.call, setting.watching
  local shared <close> = setting.label.scope and counters.open(pass, scope.resolve(call.options))
  local self = setmetatable(
    { job = job, setting = setting, pass = pass, shared = shared, ending = {}, count = 0 },
    Runs
  )
  local spread, total, last =
    watching.repeats > 1 and require("pcrun.verb.count.spread").new(), nil, nil
  while self.count < watching.repeats and not self.is_over do
    local read, done = self:run_iterations(iterations)
    if read and total and self.is_cut_short then
      call:note { ("run %d did not finish, and is left out of the means"):format(self.count + 1) }
    elseif read then
      total, last = reading.add(total, read, plus), self.counters
      self.count, self.iterations = self.count + 1, done
      if spread then
        spread:add(reading.values(last, read, watching.per))
      end
    end
  end
  if not (total and last) then
    return nil
  end

  local divisor = self.count > 1 and self.count or nil
  self.span = reading.values(last, total, watching.per, divisor)
  self.time = divisor and total.usage.time / divisor or total.usage.time
  self:check_coverage(total.usage)
  if spread then
    spread:mark(self.span)
  end
  return self
end

return runs
