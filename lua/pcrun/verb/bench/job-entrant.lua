-- A case that runs in this process, as the rounds see it.

local core = require "pcrun.core"
local counters = require "pcrun.measure.counters"
local stalls = require "pcrun.statistics.stalls"
local counter = require "pcrun.measure.counters.counter"

---Where one event is read. A metric's inputs come from the group that holds them all.
---@class pcrun.Input
---@field pass integer
---@field event pcrun.Event
---@field item pcrun.Metric?

---What both kinds of case can do. Totals and columns are of the rounds that finished.
---@class pcrun.Entrant
---@field iterations integer in an epoch
---@field is_command boolean?
---@field job any
---@field slot fun(self, pass: integer): table for core.rounds
---@field probe fun(self, n: integer, most: integer, deadline: number): number[], number[]
---@field reading_cost fun(self): number
---@field total fun(self, record: pcrun.Record, input: pcrun.Input): pcrun.Entry
---@field column fun(self, record: pcrun.Record, input: pcrun.Input): (number|false)[]
---@field facts fun(self, record: pcrun.Record): table fields of the case
---@field close fun(self)

---@class pcrun.JobEntrant: pcrun.Entrant
---@field package trial pcrun.Trial
---@field package place integer
---@field package number integer
---@field package counters pcrun.Counters[] for each pass
---@field package owned pcrun.Counters[]
local Entrant = {}
Entrant.__index = Entrant

local job_entrant = {}

local TRIES = 9

---@param _ integer[]
---@param span integer
---@return integer
local function span_of(_, span)
  return span
end

---@param pass integer
---@return table
function Entrant:slot(pass)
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
---@param entrants pcrun.JobEntrant[]
---@param counts integer[] the iterations in each one's epochs
---@param most integer rounds
---@param deadline number
---@return number[][] costs each one's epochs, by the yardstick
---@return number[][] spans their wall times, with suspended blocks
function job_entrant.rehearse(entrants, counts, most, deadline)
  local trial, slots, costs, spans = entrants[1].trial, {}, {}, {}
  for index, entrant in ipairs(entrants) do
    slots[index] = entrant:slot(1)
    slots[index].iterations = counts[index]
  end
  local rounds <close> = core.rounds(slots, 1, ~trial.design.call.seed)
  rounds:run(most, math.floor(deadline), trial.beacon)
  for index, entrant in ipairs(entrants) do
    local read = entrant.counters[1]:reader(trial.design.yardstick)
    costs[index] = costs_of(rounds, index, trial.design.yardstick, function(words, span)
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
function Entrant:probe(n, most, deadline)
  local costs, spans = job_entrant.rehearse({ self }, { n }, most, deadline)
  return costs[1], spans[1]
end

---The wall time of an epoch in which nothing is done.
---@return number
function Entrant:reading_cost()
  -- A team's threads can run only their own job, so waking them is timed with the least of it.
  if self.owned[1] then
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

---@package
---@param pass integer
---@return integer
function Entrant:slot_number(pass)
  return (pass - 1) * #self.trial.entrants + self.place
end

---@param record pcrun.Record
---@param input pcrun.Input
---@return pcrun.Entry
function Entrant:total(record, input)
  local chosen = self.counters[input.pass]:counter(input.event, input.item)
  local entry = counter.entry(chosen, (record.rounds:totals(self:slot_number(input.pass))))
  -- A breakpoint holds its slot while it is open, and here all the passes are open together.
  entry.reason = entry.reason and entry.reason:gsub(", or use passes = true$", "")
  return entry
end

---@param record pcrun.Record
---@param input pcrun.Input
---@return (number|false)[] costs each epoch's
function Entrant:column(record, input)
  local read = self.counters[input.pass]:reader(input.event, input.item)
  return costs_of(record.rounds, self:slot_number(input.pass), input.event, read)
end

---@param record pcrun.Record
---@return table
function Entrant:facts(record)
  local disturbed = { switched = 0, migrated = 0, stolen = 0 }
  for pass, opened in ipairs(self.counters) do
    self.trial.design.call:note(opened.notes)
    local _, counts = record.rounds:totals(self:slot_number(pass))
    for kind, count in pairs(counts) do
      disturbed[kind] = disturbed[kind] + count
    end
  end
  return {
    disturbed = not self.owned[1] and disturbed or nil,
  }
end

function Entrant:close()
  for _, opened in ipairs(self.owned) do
    opened:close()
  end
  self.job:close()
end

---@param trial pcrun.Trial
---@param job any now the entrant's to close
---@param place integer among the trial's entrants
---@param number integer among the heat's subjects
---@return pcrun.Entrant
function job_entrant.new(trial, job, place, number)
  local self =
    { trial = trial, job = job, place = place, number = number, iterations = 1, owned = {} }
  local threads = job:info().threads
  for index, pass in ipairs(threads and trial.design.plan.passes or {}) do
    self.owned[index] = counters.open(pass, counters.team(threads))
  end
  self.counters = threads and self.owned or trial:shared_counters()
  return setmetatable(self, Entrant)
end

return job_entrant
