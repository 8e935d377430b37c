-- Counts something other than pcrun: while it waits, it keeps the delay, the control channel and
-- the intervals.

local core = require "pcrun.core"
local options = require "pcrun.verb.count.options"
local reading = require "pcrun.run.reading"
local scope = require "pcrun.run.scope"
local tables = require "pcrun.base.tables"
local values = require "pcrun.verb.count.values"

---@class pcrun.CountSession
---@field timing pcrun.Timing
---@field total pcrun.Reading of the latest run
---@field attend pcrun.Attend for the runner
---@field package call pcrun.Call
---@field label table the fields of the case that say what is counted
---@field package control pcrun.Control?
---@field package intervals pcrun.Intervals?
---@field package counters pcrun.Counters
---@field package on_since integer?
---@field package time_on integer
local Session = {}
Session.__index = Session

local session = {}

---@package
---@param is_on boolean
function Session:switch(is_on)
  if is_on and not self.on_since then
    self.on_since = core.now()
    self.counters.meter:start()
  elseif self.on_since and not is_on then
    self.counters.meter:stop()
    self.time_on, self.on_since = self.time_on + core.now() - self.on_since, nil
  end
end

---@package
---@return pcrun.Reading
function Session:read()
  local words = self.counters:words()
  local time = self.time_on + (self.on_since and core.now() - self.on_since or 0)
  return { words = words, usage = { time = time }, was_on = time > 0 }
end

---@package
---@param wait pcrun.Wait
---@param switch_on_at integer?
---@return any outcome nil if the interval callback asked to stop
function Session:serve(wait, switch_on_at)
  local control, intervals = self.control, self.intervals
  while true do
    local deadline = intervals and math.min(intervals.due, switch_on_at or intervals.due)
    local outcome, woken_by = wait(deadline or switch_on_at, control and control.descriptor)
    if outcome then
      return outcome
    elseif control and woken_by == control.descriptor then
      control:serve(function(is_on)
        self:switch(is_on)
      end)
    end
    if switch_on_at and core.now() >= switch_on_at then
      switch_on_at = nil
      self:switch(true)
    end
    if intervals and core.now() >= intervals.due and not intervals:pass(self:read()) then
      return nil
    end
  end
end

---@package
---@param counters pcrun.Counters
---@param release function
---@param wait pcrun.Wait
---@return any outcome
function Session:run(counters, release, wait)
  local intervals, delay = self.intervals, self.timing.delay
  self.counters, self.time_on = counters, 0
  counters.meter:reset()
  local blank = self:read()
  self.call:note(counters.notes)

  self:switch(not (self.timing.paused or delay))
  local began = core.now()
  if intervals then
    intervals:begin(counters, blank, began)
  end
  release()
  local outcome = self:serve(wait, delay and began + delay)
  self:switch(false)

  -- What was counted while a last callback ran belongs to no interval, so not to the total either.
  self.total = intervals and not outcome and reading.since(intervals.last, blank) or self:read()
  if intervals and outcome then
    intervals:pass(self.total)
  end
  return outcome
end

---Makes the case.
---@param counts pcrun.Counts
---@param time number
---@return table case
function Session:conclude(counts, time)
  local case = tables.merge({ time = time }, values.conclude(counts, self.timing), self.label)
  if self.intervals then
    self.intervals:conclude(case)
  end
  if self.control and self.control.ignored then
    local text = "control: '%s' was ignored; the words known are enable, disable and ping"
    self.call:note(text:format(self.control.ignored))
  end
  return case
end

---@package
function Session:__close()
  if self.control then
    self.control:close()
  end
end

---@param call pcrun.Call
---@param label table a case's name and parameters
---@return pcrun.CountSession
function session.open(call, label)
  local timing = options.read(call.options)
  label.scope, label.cgroup = scope.name(call.options), call.options.cgroup
  label.levels = call.options.levels
  if timing.all_threads and call.options.inherit ~= false then
    call:note "new threads and processes count under their parent, and a command under its launcher"
  end
  local self = setmetatable({ call = call, timing = timing, label = label }, Session)
  self.intervals = timing.interval
    and require("pcrun.verb.count.intervals").new(call, timing, label)
  self.control = timing.control and require("pcrun.verb.count.control").open(timing.control)
  function self.attend(...)
    return self:run(...)
  end
  return self
end

return session
