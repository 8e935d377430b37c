-- A case that runs in this process, as the rounds see it.

local core = require "pcrun.core"
local counter = require "pcrun.measure.counters.counter"
local stalls = require "pcrun.statistics.stalls"

---Where one event is read. A metric's inputs come from the group that holds them all.
---@class pcrun.Input
---@field pass integer
---@field event pcrun.Event
---@field item pcrun.Metric?

---What both kinds of case can do. Totals and columns are of the rounds that finished.
---@class pcrun.BenchCase
---@field job any
---@field name string
---@field number integer among the comparison's subjects
---@field iterations integer in an epoch
---@field counters pcrun.Counters[] for each pass
---@field slots integer[] its place in the rounds, for each pass
---@field running any? says which case is running, if the process is watched
---@field is_command boolean?
---@field allowances table<pcrun.Event, number>? how far a value may differ in another process
---@field time_of_others (fun(self, bound: string): integer)? in its own process, if it has one
---@field slot fun(self, pass: integer): table for core.rounds
---@field probe fun(self, n: integer, most: integer, deadline: number): number[], number[]
---@field reading_cost (fun(self): number)? of a case that is not a command
---@field total fun(self, record: pcrun.Record, input: pcrun.Input): pcrun.Entry
---@field column fun(self, record: pcrun.Record, input: pcrun.Input): (number|false)[]
---@field facts fun(self, record: pcrun.Record): table fields of the result's case

---@class pcrun.JobCase: pcrun.BenchCase
---@field cost_event pcrun.Event
---@field seed integer
local Case = {}
Case.__index = Case

local job_case = { Case = Case }

local TRIES = 9

---@param _ integer[]
---@param span integer
---@return integer
local function span_of(_, span)
  return span
end

---@param pass integer
---@return table
function Case:slot(pass)
  local meter = self.counters[pass].meter
  return { number = self.number, meter = meter, job = self.job, iterations = self.iterations }
end

---What each epoch of a slot cost. Wall time is less what went to others.
---@param rounds any
---@param slot integer
---@param event pcrun.Event
---@param read fun(words: integer[], span: integer): number?
---@param is_rehearsal boolean? then a lone epoch is not taken to be the typical one
---@return (number|false)[]
local function costs_of(rounds, slot, event, read, is_rehearsal)
  local is_wall_time, round, losses = event.source == "clock", 0, {}
  local costs = rounds:column(slot, function(words, span, lost)
    round = round + 1
    if is_wall_time and lost > 0 then
      losses[round] = lost
    end
    return read(words, span) or false
  end)
  if next(losses) then
    local floor = is_rehearsal and #costs == 1 and 0 or nil
    stalls.discount(costs, rounds:column(slot, span_of), losses, floor)
  end
  return costs
end

---Runs rounds that are not reported: at least one, unless a signal comes.
---@param cases pcrun.JobCase[]
---@param counts integer[] the iterations in each one's epochs
---@param most integer rounds
---@param deadline number
---@return number[][] costs each one's epochs, by the cost event
---@return number[][] spans their wall times, with suspended blocks
function job_case.rehearse(cases, counts, most, deadline)
  local slots, costs, spans = {}, {}, {}
  for index, case in ipairs(cases) do
    slots[index] = case:slot(1)
    slots[index].iterations = counts[index]
  end
  local rounds <close> = core.rounds(slots, 1, ~cases[1].seed)
  rounds:run(most, math.floor(deadline), cases[1].running)
  for index, case in ipairs(cases) do
    local read = case.counters[1]:reader(case.cost_event)
    costs[index] = costs_of(rounds, index, case.cost_event, function(words, span)
      return read(words) or span
    end, true)
    spans[index] = rounds:column(index, span_of)
  end
  return costs, spans
end

---The same for one case alone.
---@param n integer
---@param most integer
---@param deadline number
---@return number[] costs
---@return number[] spans
function Case:probe(n, most, deadline)
  local costs, spans = job_case.rehearse({ self }, { n }, most, deadline)
  return costs[1], spans[1]
end

---@return boolean
function Case:is_team()
  return self.counters[1].scope.kind == "team"
end

---The wall time of an epoch in which nothing is done.
---@return number
function Case:reading_cost()
  -- A team's threads can run only their own job, so waking them is timed with the least of it.
  if self:is_team() then
    local costs, spans = self:probe(1, TRIES, core.now() + 1000000)
    local least = math.huge
    for index, span in ipairs(spans) do
      least = math.min(least, span - costs[index])
    end
    return spans[1] and math.min(least, 5000) or 0
  end
  local empty <close> = core.native_job({ name = "empty", parameters = {} }, core.empty_workload)
  local rounds <close> = core.rounds({ { meter = self.counters[1].meter, job = empty } }, 1, 0)
  rounds:run(TRIES, math.maxinteger)
  local spans = rounds:column(1, span_of)
  return spans[1] and math.min(table.unpack(spans)) or 0
end

---@param record pcrun.Record
---@param input pcrun.Input
---@return pcrun.Entry
function Case:total(record, input)
  local chosen = self.counters[input.pass]:counter(input.event, input.item)
  local entry = counter.entry(chosen, (record.rounds:totals(self.slots[input.pass])))
  -- A breakpoint holds its slot while it is open, and here all the passes are open together.
  entry.reason = entry.reason and entry.reason:gsub(", or use passes = true$", "")
  return entry
end

---@param record pcrun.Record
---@param input pcrun.Input
---@return (number|false)[] costs each epoch's
function Case:column(record, input)
  local read = self.counters[input.pass]:reader(input.event, input.item)
  return costs_of(record.rounds, self.slots[input.pass], input.event, read)
end

---@param record pcrun.Record
---@return table
function Case:facts(record)
  local disturbed = {}
  for _, slot in ipairs(self.slots) do
    for kind, count in pairs(select(2, record.rounds:totals(slot))) do
      disturbed[kind] = (disturbed[kind] or 0) + count
    end
  end
  return { disturbed = not self:is_team() and disturbed or nil }
end

---@param fields table those of a pcrun.JobCase
---@return pcrun.JobCase
function job_case.new(fields)
  return setmetatable(fields, Case)
end

return job_case
