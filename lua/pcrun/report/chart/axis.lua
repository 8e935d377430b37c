-- An axis: its range, whether it is logarithmic, and round numbers to label it with.

local apart = require "pcrun.base.apart"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

---@class pcrun.Axis
---@field low number
---@field high number
---@field log boolean
---@field unit string?
---@field binary boolean labelled with powers of two
---@field whole boolean? labelled only with whole numbers
---@field labels string[]? for the places 1, 2 and so on, where those are not quantities
local Axis = {}
Axis.__index = Axis

local axis = {}

---Data that spans this factor gets a logarithmic axis.
local WIDE = 20

local LONGEST_LABEL = 20

---From 0 at the low end to 1 at the high end.
---@param value number
---@return number
function Axis:place(value)
  value = math.min(math.max(value, self.low), self.high)
  if self.log then
    return (math.log(value) - math.log(self.low)) / (math.log(self.high) - math.log(self.low))
  end
  return (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
end

---A round number without the zeros that a measurement would keep.
---@param value number
---@return string
function Axis:label(value)
  if self.labels then
    return self.labels[value] or ""
  elseif value == 0 then
    return "0"
  end
  local printed = numbers.quantity(math.tointeger(value) or value, self.unit)
  printed = printed:gsub("^([-%d,]+%.%d-)0+%f[%D]", "%1"):gsub("^([-%d,]+)%.%f[^.%d]", "%1")
  return text.shorten(printed, LONGEST_LABEL)
end

---@param self pcrun.Axis
---@param most integer
---@return number[]
local function linear_ticks(self, most)
  local least_step, ticks = (self.high / most - self.low / most), {}
  local step = 2 ^ math.ceil(math.log(least_step, 2))
  if self.unit ~= "B" then
    local decade = 10 ^ math.floor(math.log(least_step, 10))
    local ratio = least_step / decade
    step = decade * (ratio <= 1 and 1 or ratio <= 2 and 2 or ratio <= 5 and 5 or 10)
  end
  step = self.whole and math.max(step, 1) or step
  local first = math.ceil(self.low / step - 1e-9)
  for index = 0, most do
    local tick = (first + index) * step
    if tick <= self.high + step * 1e-9 then
      table.insert(ticks, tick)
    end
  end
  return ticks
end

---@param self pcrun.Axis
---@param base number
---@param multiples number[]
---@param stride integer
---@return number[]
local function powers(self, base, multiples, stride)
  local ticks = {}
  local first = math.floor(math.log(self.low, base)) // stride * stride
  for exponent = first, math.ceil(math.log(self.high, base)), stride do
    for _, multiple in ipairs(multiples) do
      local tick = multiple * base ^ exponent
      if
        tick >= math.max(self.low, self.whole and 1 or 0) * 0.999999
        and tick <= self.high * 1.000001
      then
        table.insert(ticks, tick)
      end
    end
  end
  return ticks
end

---At most about `most` round numbers in the range.
---@param most integer
---@return number[]
function Axis:ticks(most)
  most = math.max(most, 2)
  if self.labels then
    local ticks = {}
    for place = 1, #self.labels, math.max(math.ceil(#self.labels / most), 1) do
      table.insert(ticks, place)
    end
    return ticks
  elseif not self.log then
    return linear_ticks(self, most)
  end
  local ticks = not self.binary and powers(self, 10, { 1, 2, 5 }, 1)
  local stride = 1
  while not ticks or #ticks > most do
    ticks, stride = powers(self, self.binary and 2 or 10, { 1 }, stride), stride + 1
  end
  return #ticks >= 2 and ticks or linear_ticks(self, most)
end

---@param values number[]
---@param unit string?
---@param log boolean? nil to choose
---@return pcrun.Axis
local function spanning(values, unit, log)
  local low, high, binary = values[1] or 0, values[1] or 1, true
  for _, value in ipairs(values) do
    low, high = math.min(low, value), math.max(high, value)
    binary = binary and value > 0 and math.log(value, 2) % 1 == 0
  end
  log = low > 0 and high > low and (log or log == nil and high / low >= WIDE)
  local range = { low = low + 0.0, high = high + 0.0, log = log, unit = unit }
  range.binary = binary or unit == "B"
  return setmetatable(range, Axis)
end

---@param value any
---@return boolean
function axis.is_drawable(value)
  return type(value) == "number" and numbers.is_finite(value)
end

---@param chart pcrun.Chart
---@param keys string[]
---@return number[]
local function collect(chart, keys)
  local values = {}
  for _, series in ipairs(chart.series) do
    for _, point in ipairs(series.points) do
      for _, key in ipairs(keys) do
        if axis.is_drawable(point[key]) then
          table.insert(values, point[key])
        end
      end
    end
  end
  return values
end

---@param chart pcrun.Chart
---@param values number[]
---@param unit string?
---@return boolean
local function counts_whole(chart, values, unit)
  local fractions = tables.filter(values, function(value)
    return value % 1 ~= 0
  end)
  return chart.whole == true and unit ~= "ns" and not fractions[1]
end

---The axis along the bottom of a line chart.
---@param chart pcrun.Chart
---@return pcrun.Axis
function axis.of_positions(chart)
  local x = chart.x or {}
  local places = collect(chart, { "x" })
  local self = spanning(places, x.unit, x.log)
  self.labels = x.labels and apart.shorten(tables.map(x.labels, text.plain), LONGEST_LABEL)
  self.whole = counts_whole(chart, places, x.unit)
  if x.log == nil and self.binary and self.low > 0 and self.high > 2 * self.low then
    self.log = self.log or x.unit ~= "B"
  end
  if self.high == self.low then
    local margin = math.max(1, math.abs(self.low) / 2)
    self.low, self.high = self.low - margin, self.high + margin
  end
  return self
end

---The axis of the measured values. A linear one starts at zero, so that lengths tell the truth.
---@param chart pcrun.Chart
---@return pcrun.Axis
function axis.of_values(chart)
  local values = collect(chart, { "y" })
  local log = chart.log
  if chart.kind == "bars" or chart.x and chart.x.log == false and log == nil then
    log = false
  end
  local self = spanning(values, chart.unit, log)
  self.binary, self.whole = chart.unit == "B", counts_whole(chart, values, chart.unit)
  -- One wild interval may not flatten everything else.
  local floor, ceiling = self.log and self.low / 2 or -math.huge, 2 * math.abs(self.high)
  for _, bound in ipairs(collect(chart, { "low", "high" })) do
    self.low = math.min(self.low, math.max(bound, floor))
    self.high = math.max(self.high, math.min(bound, ceiling))
  end
  if self.log then
    self.low, self.high = self.low / 1.15, self.high * 1.15
  elseif chart.zero == false and chart.kind == "line" and self.low > 0 then
    -- Any narrower, and the labels would all read the same.
    local margin = math.max((self.high - self.low) / 20, self.high / 200)
    self.low, self.high = math.max(self.low - margin, 0), self.high + margin
  else
    self.low, self.high = math.min(self.low, 0), math.max(self.high, 0)
    self.high = self.high == self.low and 1 or self.high
  end
  return self
end

---The names of a chart's series, shortened so that they still differ.
---@param chart pcrun.Chart
---@param width number
---@return string[]
function axis.names(chart, width)
  local names = tables.map(chart.series, function(series)
    return text.plain(series.name or "")
  end)
  return apart.shorten(names, math.floor(width))
end

return axis
