-- Cuts a spell of counting into intervals, which go to the script's callback or into the case.

local core = require "pcrun.core"
local reading = require "pcrun.verb.count.reading"
local result = require "pcrun.result"

---@class pcrun.Intervals
---@field due integer when the current one ends
---@field last pcrun.Reading the totals at the end of the previous one
---@field package call pcrun.Call
---@field package watching pcrun.Watching
---@field package label table the fields of the case that say what is counted
---@field package counters pcrun.Counters
---@field package began integer
---@field package reached integer
---@field package count integer
---@field package parts table[]
local Intervals = {}
Intervals.__index = Intervals

local intervals = {}

local MOST_VALUES_KEPT = 250000

---@param call pcrun.Call
---@param watching pcrun.Watching
---@param label table
---@return pcrun.Intervals
function intervals.new(call, watching, label)
  local fields = { call = call, watching = watching, label = label, count = 0, parts = {} }
  return setmetatable(fields, Intervals)
end

---@param counters pcrun.Counters
---@param blank pcrun.Reading
---@param now integer
function Intervals:begin(counters, blank, now)
  self.counters, self.last = counters, blank
  self.began, self.reached, self.due = now, 0, now + self.watching.interval
end

---@package
---@param span table
function Intervals:keep(span)
  if self.count * #span.values * (1 + #(span.parts or {})) <= MOST_VALUES_KEPT then
    self.parts[self.count] = span
  else
    local text =
      "only the first %d intervals were kept, though the totals cover all; use on_interval"
    self.call:note { text:format(#self.parts) }
  end
end

---Ends the current interval.
---@param totals pcrun.Reading
---@return boolean whether to go on
function Intervals:pass(totals)
  local elapsed, watching = core.now() - self.began, self.watching
  ---@type table
  local span = reading.values(self.counters, reading.since(totals, self.last), watching.per)
  span.start, span.time = self.reached, elapsed - self.reached
  self.last, self.reached, self.count = totals, elapsed, self.count + 1

  ---@type boolean?
  local goes_on = true
  if watching.on_interval then
    for key, value in pairs(self.label) do
      span[key] = value
    end
    local notes = table.move(self.call.notes, 1, #self.call.notes, 1, {})
    goes_on =
      watching.on_interval(result.new { seed = self.call.seed, cases = { span }, notes = notes })
  else
    self:keep(span)
  end
  -- On the original grid, so that neither a slow callback nor a late wake-up causes drift.
  self.due = self.began + ((core.now() - self.began) // watching.interval + 1) * watching.interval
  return goes_on ~= false
end

---Adds what was kept to the case of the totals, after any parts for CPUs or threads.
---@param case table
function Intervals:conclude(case)
  case.intervals = self.count
  if self.parts[1] then
    case.parts = table.move(self.parts, 1, #self.parts, #(case.parts or {}) + 1, case.parts or {})
  end
end

return intervals
