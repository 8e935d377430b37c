-- Sweeps: every combination of the values of some parameters.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local sweep = {}

local MOST_POINTS = 100000

---@param count number
local function check_size(count)
  if count > MOST_POINTS then
    errors.raise("a sweep can have at most %d points, and this one has %.0f", MOST_POINTS, count)
  end
end

---`first`, twice that, and so on, up to `last`. Another factor gives the nearest whole numbers.
---@param first integer|string
---@param last integer|string
---@param factor number? by default 2
---@return integer[]
function sweep.doubling(first, last, factor)
  local value, limit = units.check_size("pc.doubling", first), units.check_size("pc.doubling", last)
  factor = factor or 2
  if value < 1 or value > limit then
    errors.raise("pc.doubling goes up from 1 or more, so it cannot go from %s to %s", first, last)
  elseif type(factor) ~= "number" or factor ~= factor or factor <= 1 then
    errors.raise("a sweep's multiplier must be more than 1, not %s", errors.describe(factor))
  end
  check_size(math.log(limit / value, factor))
  local values, whole = { value }, math.tointeger(factor)
  if whole then
    while values[#values] <= limit // whole do
      table.insert(values, values[#values] * whole)
    end
    return values
  end
  local exact = value * factor
  while exact + 0.5 < limit + 1 do
    table.insert(values, math.floor(exact + 0.5))
    exact = exact * factor
  end
  return tables.distinct(values)
end

---@param value any
---@return number
local function amount(value)
  local is_finite = type(value) == "number" and value - value == 0
  return is_finite and value or units.check_size("pc.range", value)
end

---From `first` to `last`, both included.
---@param first number|string
---@param last number|string
---@param step (number|string)? by default 1
---@return number[]
function sweep.range(first, last, step)
  local from, to, by = amount(first), amount(last), amount(step or 1)
  -- Ten steps of 0.1 fall just short of 1.
  local steps = by ~= 0 and (to - from) / by + 1e-9 or -1
  if steps < 0 then
    errors.raise("pc.range cannot get from %s to %s in steps of %s", first, last, step or 1)
  end
  check_size(steps // 1 + 1)
  local values = {}
  for index = 0, math.floor(steps) do
    local value = from + index * by
    values[index + 1] = math.type(value) == "float" and tonumber(("%.15g"):format(value)) or value
  end
  return values
end

---The product of the keys, in sorted order, the last key varying fastest.
---@param axes table<string, any[]>?
---@return table<string, any>[] points one empty point if there is no sweep
function sweep.points(axes)
  local keys, total = tables.keys(axes or {}), 1.0
  if axes and (axes[1] ~= nil or not keys[1]) then
    errors.raise "'sweep' needs named lists, as in sweep = { bytes = { '4K', '8K' } }"
  end
  for _, key in ipairs(keys) do
    local values = axes and axes[key]
    if key == "name" then
      errors.raise "'name' is not a parameter, so it cannot be swept"
    elseif type(values) ~= "table" or #values == 0 then
      errors.raise("sweep: '%s' needs a list of one or more values", key)
    end
    total = total * #values
  end
  check_size(total)

  local points = {}
  for number = 0, math.tointeger(total) - 1 do
    local point, rest = {}, number
    for position = #keys, 1, -1 do
      local values = assert(axes)[keys[position]]
      point[keys[position]], rest = values[rest % #values + 1], rest // #values
    end
    points[number + 1] = point
  end
  return points
end

return sweep
