-- Cuts a time of counting into intervals, which go to the script's callback or into the case.

local core = require "pcrun.core"
local machine = require "pcrun.base.machine"
local measuring = require "pcrun.base.measuring"
local reading = require "pcrun.run.reading"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"
local values = require "pcrun.verb.count.values"

---@class pcrun.Intervals
---@field due integer when the current one ends
---@field last pcrun.Reading the totals at the end of the previous one
---@field package call pcrun.Call
---@field package timing pcrun.Timing
---@field package label table the fields of the case that say what is counted
---@field package machine pcrun.Machine? described once, before the counting
---@field package counters pcrun.Counters
---@field package began integer
---@field package reached integer
---@field package count integer
---@field package parts table[]
---@field package size integer how many values all intervals have had
local Intervals = {}
Intervals.__index = Intervals

local intervals = {}

local MOST_VALUES_KEPT = 250000

---@param call pcrun.Call
---@param timing pcrun.Timing
---@param label table
---@return pcrun.Intervals
function intervals.new(call, timing, label)
  local fields = { call = call, timing = timing, label = label, count = 0, size = 0, parts = {} }
  fields.machine = timing.on_interval and machine.describe()
  return setmetatable(fields, Intervals)
end

---@param counters pcrun.Counters
---@param blank pcrun.Reading
---@param now integer
function Intervals:begin(counters, blank, now)
  self.counters, self.last = counters, blank
  self.began, self.reached, self.due = now, 0, now + self.timing.interval
end

---@package
---@param counts table
function Intervals:keep(counts)
  self.size = self.size + #counts.values * (1 + #(counts.parts or {}))
  if self.size <= MOST_VALUES_KEPT then
    self.parts[self.count] = counts
  else
    local text =
      "only the first %d intervals were kept, though the totals cover all; use on_interval"
    self.call:note(text:format(#self.parts))
  end
end

---Ends the current interval.
---@param totals pcrun.Reading
---@return boolean whether to go on
function Intervals:pass(totals)
  local elapsed, timing = core.now() - self.began, self.timing
  ---@type table
  local counts = values.of(self.counters, reading.since(totals, self.last), timing)
  values.conclude(counts, timing)
  counts.start, counts.time = self.reached, elapsed - self.reached
  self.last, self.reached, self.count = totals, elapsed, self.count + 1

  ---@type boolean?
  local goes_on = true
  if timing.on_interval then
    local _ <close> = measuring.goes_on()
    goes_on = timing.on_interval(result.new {
      seed = self.call.seed,
      machine = tables.merge({}, self.machine),
      same_machine = self.count > 1 or nil,
      cases = { tables.merge(counts, self.label) },
      notes = tables.append({}, self.call.notes),
    })
  else
    self:keep(counts)
  end
  -- On the original grid, so that neither a slow callback nor a late wake-up causes drift.
  self.due = self.began + ((core.now() - self.began) // timing.interval + 1) * timing.interval
  return goes_on ~= false
end

---Adds what was kept to the case of the totals, after any parts for CPUs or threads.
---@param case table
function Intervals:conclude(case)
  measuring.finish()
  case.intervals = self.count
  if self.parts[1] then
    case.parts = tables.append(case.parts or {}, self.parts)
  end
end

return intervals
