-- A command as the rounds see it. Each run gets counters of its own.

local core = require "pcrun.core"
local counters = require "pcrun.measure.counters"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local interrupt = require "pcrun.base.interrupt"
local scope = require "pcrun.run.scope"
local counter = require "pcrun.measure.counters.counter"
local text = require "pcrun.base.text"

---@class pcrun.CommandEntrant: pcrun.Entrant
---@field package trial pcrun.Trial
---@field package name string
---@field package number integer
---@field package counters pcrun.Counters[] each pass's latest, which can read any of its runs
---@field package epochs pcrun.Run[][] for each pass and round
---@field package exit integer? the first that was not 0, or else 0
local Entrant = { is_command = true }
Entrant.__index = Entrant

local command_entrant = {}

---@class pcrun.Run
---@field words integer[]
---@field usage table<string, integer>

local USAGE = { "time", "user_time", "system_time", "context_switches" }
local MOST_QUOTED = 400

---@param sum pcrun.Run?
---@param run pcrun.Run
---@param join_peaks fun(a: integer, b: integer): integer
---@return pcrun.Run
local function add(sum, run, join_peaks)
  sum = sum or { words = {}, usage = { exit = 0 } }
  for index, word in ipairs(run.words) do
    sum.words[index] = (sum.words[index] or 0) + word
  end
  for _, name in ipairs(USAGE) do
    sum.usage[name] = (sum.usage[name] or 0) + run.usage[name]
  end
  sum.usage.max_rss = join_peaks(sum.usage.max_rss or 0, run.usage.max_rss)
  return sum
end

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
---@param outcome pcrun.Outcome
---@param messages file*?
function Entrant:check(outcome, messages)
  local call = self.trial.design.call
  if outcome.error or outcome.exit ~= 0 and not call.options.ignore_failure then
    local problem = outcome.error or ("exited with status %d"):format(outcome.exit)
    errors.raise("%s: %s%s", self.name, problem, last_words(messages))
  elseif outcome.left_running then
    call:note { self.name .. " left processes running; their later work is not counted" }
  end
  self.exit = (self.exit or 0) == 0 and outcome.exit or self.exit
end

---@package
---@param pass integer
---@return pcrun.Run? nil after a signal
function Entrant:run_once(pass)
  local design = self.trial.design
  -- Most commands that fail do so at once, and then what they said is worth showing.
  local file, path = nil, "/dev/null"
  if not self.exit then
    file, path = files.in_memory()
  end
  local messages <close> = file
  local held <close> = self.job:launch {
    stdin = "/dev/null",
    stdout = "/dev/null",
    stderr = path,
    timeout = design.call.timeout,
  }
  local where = scope.of_command(held.pid, design.call.options)
  local opened <close> = counters.open(design.plan.passes[pass], where)
  opened.meter:start()
  held:release()
  local outcome = held:wait()
  opened.meter:stop()
  if interrupt.caught() then
    return nil
  end
  self:check(outcome, messages)
  design.call:note(outcome.notes or {})
  self.counters[pass] = opened
  return { words = opened:words(), usage = outcome }
end

---@param pass integer
---@return table
function Entrant:slot(pass)
  self.epochs[pass] = {}
  local function run(round)
    local sum
    for _ = 1, self.iterations do
      local one = self:run_once(pass)
      if not one then
        return
      end
      sum = add(sum, one, math.max)
    end
    self.epochs[pass][round] = sum
  end
  return { number = self.number, run = run }
end

---@param n integer
---@param most integer
---@param deadline number
---@return number[] costs
---@return number[] spans
function Entrant:probe(n, most, deadline)
  local spans = {}
  self.trial:blame(self.number, false)
  for index = 1, most do
    local began = core.now()
    for _ = 1, n do
      if not self:run_once(1) then
        return spans, spans
      end
    end
    spans[index] = core.now() - began
    if core.now() >= deadline then
      break
    end
  end
  return spans, spans
end

---@return number
function Entrant.reading_cost()
  return 0
end

---@param a integer
---@param b integer
---@return integer
local function plus(a, b)
  return a + b
end

---@param record pcrun.Record
---@param input pcrun.Input
---@return pcrun.Entry
function Entrant:total(record, input)
  local sum
  for round = 1, record.count do
    sum = add(sum, self.epochs[input.pass][round], plus)
  end
  local chosen = self.counters[input.pass]:counter(input.event, input.item)
  return counter.entry(chosen, sum.words, nil, sum.usage)
end

---@param record pcrun.Record
---@param input pcrun.Input
---@return (number|false)[]
function Entrant:column(record, input)
  local chosen, costs = self.counters[input.pass]:counter(input.event, input.item), {}
  for round = 1, record.count do
    local run = self.epochs[input.pass][round]
    costs[round] = counter.entry(chosen, run.words, nil, run.usage).value or false
  end
  return costs
end

---@return table
function Entrant:facts()
  local call = self.trial.design.call
  for _, opened in ipairs(self.counters) do
    call:note(opened.notes)
  end
  call:note { self.exit ~= 0 and ("%s exited with status %d"):format(self.name, self.exit) or nil }
  return { exit = self.exit }
end

function Entrant:close()
  self.job:close()
end

---@param trial pcrun.Trial
---@param job pcrun.CommandJob now the entrant's to close
---@param name string
---@param number integer among the heat's subjects
---@return pcrun.Entrant
function command_entrant.new(trial, job, name, number)
  local self = { trial = trial, job = job, name = name, number = number, iterations = 1 }
  self.counters, self.epochs = {}, {}
  return setmetatable(self, Entrant)
end

return command_entrant
