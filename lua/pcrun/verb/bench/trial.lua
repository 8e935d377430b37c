-- One heat in one process: set-up, calibration, the rounds, and what they come to.

local budget = require "pcrun.verb.bench.budget"
local calibration = require "pcrun.verb.bench.calibration"
local core = require "pcrun.core"
local counters = require "pcrun.measure.counters"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local judge = require "pcrun.verb.bench.judge"
local reduce = require "pcrun.verb.bench.reduce"
local scope = require "pcrun.run.scope"
local stopping = require "pcrun.statistics.stopping"

---@class pcrun.Order
---@field subjects pcrun.Subject[]
---@field numbers integer[] each one's place in its heat
---@field baseline integer? a place among `subjects`
---@field process integer from 1
---@field progress pcrun.Progress
---@field beacon string? the file through which to say which case is running

---Plain data, so that it can come from another process.
---@class pcrun.Finding
---@field info pcrun.JobInfo
---@field facts table<string, any> further fields of the case
---@field answer integer? after the same work as the others
---@field rounds integer
---@field epoch integer iterations in one
---@field values pcrun.Entry[]

---@class pcrun.Trial
---@field design pcrun.Design
---@field entrants pcrun.Entrant[]
---@field baseline integer?
---@field beacon any?
---@field package order pcrun.Order
---@field package shared pcrun.Counters[]
---@field package opened integer[] places, in the order of set-up
local Trial = {}
Trial.__index = Trial

local trial = {}

local SLICE = 100000000
-- A run that aims at a precision lasts at least this long, so that rare costs get their turn.
local SHORTEST_PRECISE_RUN = 250000000

---Says who is at fault if the process now dies.
---@param number integer a subject's, or 0 for none
---@param is_timed boolean
function Trial:blame(number, is_timed)
  if self.beacon then
    self.beacon:show(number, is_timed)
  end
end

---All the cases on this thread are read by the same counters, so none has a cheaper reading.
---@return pcrun.Counters[] for each pass
function Trial:shared_counters()
  local design = self.design
  for index = #self.shared + 1, #design.plan.passes do
    local where = scope.resolve { inherit = design.call.options.inherit }
    self.shared[index] = counters.open(design.plan.passes[index], where)
  end
  return self.shared
end

---@package
function Trial:set_up()
  local order, call = self.order, self.design.call
  if order.beacon then
    local beacon, problem = core.beacon(order.beacon, call.timeout)
    self.beacon = beacon or errors.raise("cannot watch an isolated comparison: %s", problem)
  end
  -- Only threads younger than a counter inherit it, and set-up may start some.
  if call.options.inherit then
    self:shared_counters()
  end
  for turn = 1, #order.subjects do
    -- Who is set up first gets different memory, so processes take turns.
    local place = (turn + order.process - 2) % #order.subjects + 1
    local subject, number = order.subjects[place], order.numbers[place]
    local is_command = subject:workload().kind.name == "command"
    if interrupt.caught() then
      return
    end
    self:blame(number, true)
    local job = call:prepare(subject)
    self.entrants[place] = is_command
        and require("pcrun.verb.bench.command-entrant").new(self, job, subject.name, number)
      or require("pcrun.verb.bench.job-entrant").new(self, job, place, number)
    self.opened[turn] = place
  end
  self:blame(0, false)
end

---Every case is torn down even if one fails to be. The blame for an earlier failure stays put.
---@package
---@param problem any
function Trial:__close(problem)
  local first
  for turn = #self.opened, 1, -1 do
    local place = self.opened[turn]
    if not (problem or first) then
      self:blame(self.order.numbers[place], true)
    end
    local is_closed, why = pcall(self.entrants[place].close, self.entrants[place])
    first = first or not is_closed and why
  end
  for _, opened in ipairs(self.shared) do
    opened:close()
  end
  if not (problem or first) then
    self:blame(0, false)
  end
  if self.beacon then
    self.beacon:close()
  end
  if first and not problem then
    error(first, 0)
  end
end

---@package
---@param record pcrun.Record
---@return number? half the widest interval so far
function Trial:precision(record)
  local values = reduce.values(self, record)
  for place, entries in ipairs(values) do
    for position, entry in ipairs(entries) do
      local base = self.baseline and place ~= self.baseline and values[self.baseline][position]
      judge.entry(self.design, entry, base or nil, record.count)
    end
  end
  return judge.precision(values, self.baseline)
end

---Adds rounds until there are `most`, or the deadline has passed and there are `fewest`.
---@package
---@param record pcrun.Record
---@param limits { fewest: integer, most: integer, deadline: integer }
---@param share_done fun(): number
function Trial:advance(record, limits, share_done)
  local progress = self.order.progress
  while record.count < limits.most and not interrupt.caught() do
    local now = core.now()
    local is_overtime = now >= limits.deadline
    if is_overtime and record.count >= limits.fewest then
      return
    end
    local pause = progress:is_drawn() and now + SLICE or math.maxinteger
    local most = is_overtime and math.min(limits.fewest, limits.most) or limits.most
    pause = is_overtime and pause or math.min(pause, limits.deadline)
    record.count = record.rounds:run(most - record.count, pause, self.beacon)
    if not interrupt.caught() then
      progress:show(share_done())
    end
  end
end

---@package
---@param record pcrun.Record
---@param allowed pcrun.Budget
---@param began integer
function Trial:run_rounds(record, allowed, began)
  local deadline = allowed.duration and began + allowed.duration or math.maxinteger
  local warmed = core.now()
  local function share_done()
    local now, count = core.now(), record.count
    local round = (now - warmed) / math.max(1, count)
    local at_least = math.max(0, deadline - now, (allowed.fewest - count) * round)
    return (now - began) / (now - began + math.min(at_least, (allowed.most - count) * round))
  end
  local limits = { fewest = allowed.fewest, most = allowed.most, deadline = deadline }
  if not allowed.precision then
    return self:advance(record, limits, share_done)
  end

  limits.deadline = math.min(deadline, core.now() + SHORTEST_PRECISE_RUN)
  self:advance(record, limits, share_done)
  ---@type integer?
  local wanted = stopping.FIRST_LOOK
  while wanted do
    limits.most, limits.deadline = math.min(wanted, allowed.most), deadline
    self:advance(record, limits, share_done)
    local is_over = record.count >= allowed.most or core.now() >= deadline or interrupt.caught()
    wanted = not is_over
        and stopping.next_look(record.count, self:precision(record), allowed.precision)
      or nil
  end
end

---@package
---@return table<integer, integer>
function Trial:answers()
  local answers = {}
  for place, entrant in ipairs(self.entrants) do
    answers[place] = entrant.job:info().answer
  end
  return answers
end

---@package
---@return any rounds
function Trial:new_rounds()
  local slots, passes = {}, #self.design.plan.passes
  for pass = 1, passes do
    for _, entrant in ipairs(self.entrants) do
      slots[#slots + 1] = entrant:slot(pass)
    end
  end
  return core.rounds(slots, passes, self.design.call.seed + (self.order.process - 1 << 32))
end

---Whether threads or processes that are not counted could be doing a case's work.
---@package
---@return boolean
function Trial:could_miss_others()
  local design, counts_more = self.design, false
  for _, event in ipairs(design.plan.set.events) do
    counts_more = counts_more or event.source == "perf" or event.source == "rusage"
  end
  for _, entrant in ipairs(self.entrants) do
    counts_more = counts_more and not entrant.is_command and not entrant.job:info().threads
  end
  return counts_more and not design.call.options.inherit
end

---@param design pcrun.Design
---@param order pcrun.Order
---@return pcrun.Finding[] findings for each subject; none if a signal came before a whole round
function trial.run(design, order)
  local self <close> = setmetatable({
    design = design,
    order = order,
    baseline = order.baseline,
    entrants = {},
    shared = {},
    opened = {},
  }, Trial)
  self:set_up()
  if interrupt.caught() then
    return {}
  end

  local began, slots = core.now(), #self.entrants * #design.plan.passes
  local allowed = budget.share(design.request, order.process, slots)
  -- An answer may depend on all that ran before, so they are taken while that is still alike.
  local answers = calibration.first_iteration(self.entrants, allowed) and self:answers()
  design.call:note { calibration.run(self.entrants, allowed, began, design.yardstick.unit == "ns") }

  local rounds <close> = self:new_rounds()
  local record, _, others_before = { rounds = rounds, count = 0 }, core.time_of_others()
  self:run_rounds(record, allowed, began)
  if record.count == 0 then
    return {}
  elseif core.time_of_others() > others_before and self:could_miss_others() then
    design.call:note {
      "other threads or processes ran too, and were not counted; see inherit = true",
    }
  end

  local findings = {}
  answers = answers or self:answers()
  for place, values in ipairs(reduce.values(self, record)) do
    local entrant = self.entrants[place]
    findings[place] = {
      info = entrant.job:info(),
      facts = entrant:facts(record),
      answer = answers[place],
      rounds = record.count,
      epoch = entrant.iterations,
      values = values,
    }
  end
  return findings
end

return trial
