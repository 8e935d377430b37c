-- A command as the rounds see it. Each run gets counters of its own.

local core = require "pcrun.core"
local counter = require "pcrun.measure.counters.counter"
local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local interrupt = require "pcrun.base.interrupt"
local reading = require "pcrun.run.reading"
local text = require "pcrun.base.text"

---Its `counters` are each pass's latest, which can read any of its runs.
---@class pcrun.CommandCase: pcrun.BenchCase
---@field runner pcrun.Runner
---@field ignores_failure boolean?
---@field package epochs pcrun.Reading[][] for each pass and round
---@field package exit integer? the first that was not 0, or else 0
local Case = { is_command = true }
Case.__index = Case

local command_case = {}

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

---@package
---@param pass integer
---@return pcrun.Reading? nil after a signal
function Case:run_once(pass)
  -- Most commands that fail do so at once, and then what they said is worth showing.
  local file, path = nil, "/dev/null"
  if not self.exit then
    file, path = files.in_memory()
  end
  local messages <close> = file
  local streams = { stdin = "/dev/null", stdout = "/dev/null", stderr = path }
  local run <close> = self.runner:launch(self.job, self.name, pass, streams)
  local outcome = assert(run:finish())
  if interrupt.caught() then
    return nil
  elseif outcome.error or outcome.exit ~= 0 and not self.ignores_failure then
    local failure = ending.as_failure(outcome)
    failure.error = failure.error .. last_words(messages)
    local message = errors.locate("%s: %s", self.name, failure.error)
    errors.throw { status = 1, message = message, ending = failure }
  end
  self.exit = (self.exit or 0) == 0 and outcome.exit or self.exit
  self.counters[pass] = run.instrument
  return { words = run.instrument:words(), usage = outcome, was_on = true }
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
  if self.running then
    self.running:show(self.number, false)
  end
  repeat
    local began = core.now()
    if not self:run_epoch(1, n) then
      break
    end
    table.insert(spans, core.now() - began)
  until #spans == most or core.now() >= deadline
  return spans, spans
end

---@package
---@param input pcrun.Input
---@param read pcrun.Reading
---@return pcrun.Entry
function Case:entry(input, read)
  local chosen = self.counters[input.pass]:counter(input.event, input.item)
  return counter.entry(chosen, read.words, nil, read.usage)
end

---@param record pcrun.Record
---@param input pcrun.Input
---@return pcrun.Entry
function Case:total(record, input)
  local sum
  for round = 1, record.count do
    sum = reading.add(sum, self.epochs[input.pass][round], true)
  end
  return self:entry(input, sum)
end

---@param record pcrun.Record
---@param input pcrun.Input
---@return (number|false)[]
function Case:column(record, input)
  local costs = {}
  for round = 1, record.count do
    costs[round] = self:entry(input, self.epochs[input.pass][round]).value or false
  end
  return costs
end

---@return table
function Case:facts()
  return { exit = self.exit }
end

---@param fields table those of a pcrun.CommandCase
---@return pcrun.CommandCase
function command_case.new(fields)
  fields.epochs = {}
  return setmetatable(fields, Case)
end

return command_case
