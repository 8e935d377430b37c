-- A command as the rounds see it. Each run gets counters of its own.

local core = require "pcrun.core"
local counter = require "pcrun.measure.counters.counter"
local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local interrupt = require "pcrun.base.interrupt"
local reading = require "pcrun.run.reading"
local stopped = require "pcrun.run.stopped"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

---Its `counters` are each pass's latest, which can read any of its runs.
---@class pcrun.CommandCase: pcrun.BenchCase
---@field runner pcrun.Runner
---@field subject pcrun.Subject
---@field ignores_failure boolean?
---@field most_cpus number? the most CPU time for its wall time, in a run of its own
---@field epochs pcrun.Reading[][] for each pass and round
---@field package exit integer? the first that was not 0, or else 0
local Case = { is_command = true }
Case.__index = Case

local command_case = { Case = Case }

local MOST_QUOTED = 400

---@param file file*?
---@return string
local function last_words(file)
  if not file then
    return ""
  end
  file:seek("set", math.max(0, file:seek "end" - MOST_QUOTED))
  local line = file:read("a"):match "([^\n]*%S)%s*$"
  return line and "; it said: " .. text.plain(line) or ""
end

---Says that this case is at fault if the process now fails.
function Case:blame()
  if self.running then
    self.running:show(self.number, false)
  end
end

---@param pass integer
---@param sharers integer? how many commands share its CPU
---@return pcrun.Run
function Case:launch(pass, sharers)
  self:blame()
  -- Most commands that fail do so at once, and then what they said is worth showing.
  local messages, path = nil, "/dev/null"
  if not self.exit then
    messages, path = files.in_memory()
  end
  local runner, streams = self.runner, { stdin = "/dev/null", stdout = "/dev/null", stderr = path }
  local is_held, run = pcall(runner.launch, runner, self.job, self.name, pass, streams, sharers)
  if not is_held then
    local _ <close> = messages
    error(run, 0)
  end
  run.messages = messages
  return run
end

---What a run that has ended came to. Raises if it failed.
---@param pass integer
---@param run pcrun.Run
---@param outcome pcrun.Outcome
---@return pcrun.Reading? nil after a signal
function Case:read(pass, run, outcome)
  if interrupt.caught() then
    return nil
  elseif outcome.error or outcome.exit ~= 0 and not self.ignores_failure then
    local failure = ending.as_failure(outcome)
    failure.error = failure.error .. last_words(run.messages)
    local message = errors.locate("%s: %s", self.name, failure.error)
    stopped.blame(self.subject)
    errors.throw { status = 1, message = message, ending = failure }
  end
  self.exit = (self.exit or 0) == 0 and outcome.exit or self.exit
  self.counters[pass] = run.instrument
  local usage = tables.merge({ runs = 1, failures = outcome.exit ~= 0 and 1 or 0 }, outcome)
  usage.bytes, usage.items = self.job.bytes, self.job.items
  return { words = run.instrument:words(), usage = usage, was_on = true }
end

---@package
---@param pass integer
---@return pcrun.Reading? nil after a signal
function Case:run_once(pass)
  local run <close> = self:launch(pass)
  local outcome = assert(run:finish())
  local cpus = (outcome.user_time + outcome.system_time) / math.max(1, outcome.time)
  self.most_cpus = math.max(self.most_cpus or 0, cpus)
  return self:read(pass, run, outcome)
end

---@package
---@param pass integer
---@param n integer
---@return pcrun.Reading? nil after a signal
function Case:run_epoch(pass, n)
  local sum
  for _ = 1, n do
    local one = self:run_once(pass)
    if not one then
      return nil
    end
    sum = reading.add(sum, one)
  end
  return sum
end

---@param pass integer
---@return table
function Case:slot(pass)
  self.epochs[pass] = {}
  local function run(round)
    self.epochs[pass][round] = self:run_epoch(pass, self.iterations)
  end
  return { number = self.number, run = run }
end

---@param n integer
---@param most integer
---@param deadline number
---@return number[] costs
---@return number[] spans
function Case:probe(n, most, deadline)
  local spans = {}
  repeat
    local began = core.now()
    if not self:run_epoch(1, n) then
      break
    end
    table.insert(spans, core.now() - began)
  until #spans == most or core.now() >= deadline
  return spans, spans
end

---@param input pcrun.Input
---@param read pcrun.Reading
---@return pcrun.Entry
function Case:entry(input, read)
  local chosen = self.counters[input.pass]:counter(input.event, input.item)
  return counter.entry(chosen, read.words, nil, read.usage)
end

---The same for so many runs, since under `together` an epoch may have more than its iterations.
---@package
---@param input pcrun.Input
---@param read pcrun.Reading
---@param runs integer
---@return pcrun.Entry
function Case:entry_for(input, read, runs)
  local entry = self:entry(input, read)
  if runs ~= read.usage.runs and not entry.snapshot then
    entry.value = entry.value and entry.value * runs / read.usage.runs
    entry.raw = entry.raw and entry.raw * runs / read.usage.runs
  end
  return entry
end

---@param record pcrun.Record
---@param input pcrun.Input
---@return pcrun.Entry
function Case:total(record, input)
  local sum
  for round = 1, record.count do
    sum = reading.add(sum, self.epochs[input.pass][round], true)
  end
  return self:entry_for(input, sum, record.count * self.iterations)
end

---@param record pcrun.Record
---@param input pcrun.Input
---@return (number|false)[]
function Case:column(record, input)
  local costs = {}
  for round = 1, record.count do
    local epoch = self.epochs[input.pass][round]
    costs[round] = self:entry_for(input, epoch, self.iterations).value or false
  end
  return costs
end

---@param record pcrun.Record
---@return table
function Case:facts(record)
  local runs, failures = 0, 0
  for _, epochs in ipairs(self.epochs) do
    for round = 1, record.count do
      runs, failures = runs + epochs[round].usage.runs, failures + epochs[round].usage.failures
    end
  end
  return { exit = self.exit, runs = runs, failures = failures, most_cpus = self.most_cpus }
end

---@param fields table those of a pcrun.CommandCase
---@return pcrun.CommandCase
function command_case.new(fields)
  fields.epochs = {}
  return setmetatable(fields, Case)
end

return command_case
