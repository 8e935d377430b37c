-- How each kind of parameter reads one value, typed on a command line or passed from Lua.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

---Each gives the value, or nil and what is wrong.
---@type table<string, fun(value: any, param: pcrun.Param): any, string?>
local kinds = {}

kinds.size = units.parse_size

---@param value any
---@return number?
local function finite(value)
  -- tonumber would follow a locale in which "1,000" is one.
  local number = type(value) == "string" and not value:find "," and tonumber(value) or value
  return type(number) == "number" and number - number == 0 and number or nil
end

function kinds.number(value)
  local number = finite(value)
  return number, not number and errors.describe(value) .. " is not a number" or nil
end

function kinds.integer(value)
  local whole = finite(value) and math.tointeger(finite(value))
  local hint = tostring(value):find "^%d+[,_ ]%d" and "; write it with no separators" or ""
  return whole, not whole and errors.describe(value) .. " is not a whole number" .. hint or nil
end

---A duration stays text, which is how the verbs take it.
function kinds.duration(value, param)
  local text = tostring(value) .. (param.unit and finite(value) and param.unit or "")
  local nanoseconds, problem = units.parse_duration(text)
  return nanoseconds and text, problem
end

function kinds.string(value)
  if type(value) == "string" or type(value) == "number" then
    return tostring(value)
  end
  return nil, errors.describe(value) .. " is not a string"
end

function kinds.choice(value, param)
  local names = tables.map(param.choices, tostring)
  local index = tables.positions(names)[tostring(value)]
  if index then
    return param.choices[index]
  end
  return nil, ("%s is not a choice%s"):format(errors.describe(value), errors.hint(value, names))
end

function kinds.flag(value, param)
  if param.many and math.type(value) == "integer" then
    return value
  elseif type(value) ~= "boolean" then
    return nil, errors.describe(value) .. " is neither true nor false"
  end
  return param.many and (value and 1 or 0) or value
end

---The verbs check events, and know more about them.
function kinds.events(value)
  return value
end

kinds.command = kinds.string

return kinds
