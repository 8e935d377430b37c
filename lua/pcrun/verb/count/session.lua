-- One spell of counting something other than pcrun: it waits, and meanwhile keeps the delay, the
-- control channel and the intervals.

local core = require "pcrun.core"
local reading = require "pcrun.verb.count.reading"

---Waits until the deadline, the descriptor is readable, or what is counted has ended.
---@alias pcrun.Wait fun(deadline: integer?, descriptor: integer?): any, any

---@class pcrun.Spell
---@field counters pcrun.Counters
---@field setting pcrun.Setting
---@field private on_since integer?
---@field private time_on integer
local Session = {}
Session.__index = Session

local session = {}

---@param a integer?
---@param b integer?
---@return integer?
local function sooner(a, b)
  return a and b and math.min(a, b) or a or b
end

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
---@param began integer
---@return any ending false if the interval callback asked to stop
function Session:attend(wait, began)
  local setting = self.setting
  local control, intervals, delay = setting.control, setting.intervals, setting.watching.delay
  local switch_on_at = delay and began + delay
  local ends_at = setting.watching.duration and (switch_on_at or began) + setting.watching.duration
  while true do
    local deadline = sooner(switch_on_at or ends_at, intervals and intervals.due)
    local ending, woken_by = wait(deadline, control and control.descriptor)
    if ending or ends_at and core.now() >= ends_at then
      return ending or true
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
      return false
    end
  end
end

---Counts until `wait` gives an ending, or the duration is over.
---@param setting pcrun.Setting
---@param counters pcrun.Counters
---@param wait pcrun.Wait
---@param held pcrun.Child? released once the counters are ready
---@return pcrun.Reading
---@return any ending false if the interval callback asked to stop
function session.run(setting, counters, wait, held)
  local self = setmetatable({ setting = setting, counters = counters, time_on = 0 }, Session)
  local intervals, watching = setting.intervals, setting.watching
  counters.meter:reset()
  local blank = self:read()
  setting.call:note(counters.notes)

  self:switch(not (watching.paused or watching.delay))
  local began = core.now()
  if intervals then
    intervals:begin(counters, blank, began)
  end
  if held then
    held:release()
  end
  local ending = self:attend(wait, began)
  self:switch(false)

  if intervals and not ending then
    -- What was counted while the callback ran belongs to no interval, so not to the total either.
    return reading.since(intervals.last, blank), ending
  end
  local total = self:read()
  if intervals then
    intervals:pass(total)
  end
  return total, ending
end

return session
