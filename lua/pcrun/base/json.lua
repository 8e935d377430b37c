-- JSON through dkjson, with a fixed order of keys, every digit kept, and no regard for the locale.

local dkjson = require "dkjson"
local errors = require "pcrun.base.errors"
local numbers = require "pcrun.base.numbers"
local text = require "pcrun.base.text"

local json = {}

local DEEPEST = 100

---These keys come first, in this order, and the others follow in alphabetical order.
local RANKS = {}
local LEADING = [[format kind version date command seed machine meta notes name params iterations
  items value unit status reason ratio low high]]
for position, key in LEADING:gmatch "()(%S+)" do
  RANKS[key] = position
end

---Lua cannot tell an empty object from an empty list.
local OBJECTS = { machine = true, meta = true, params = true }

local Number = {
  __tojson = function(number)
    return numbers.exact(number[1])
  end,
}

---@param a string
---@param b string
---@return boolean
local function precedes(a, b)
  local rank_a, rank_b = RANKS[a] or math.huge, RANKS[b] or math.huge
  return rank_a < rank_b or rank_a == rank_b and text.precedes(a, b)
end

---@param value table
---@param key any
---@return boolean
local function is_list(value, key)
  local count, marks = 0, getmetatable(value)
  for _ in pairs(value) do
    count = count + 1
    if rawget(value, count) == nil then
      return false
    end
  end
  return count > 0 or not (OBJECTS[key] or marks and marks.__jsontype == "object")
end

---A copy that dkjson writes as wanted.
---@param value any
---@param key any
---@param depth integer
---@return any
local function prepare(value, key, depth)
  local kind = math.type(value) or type(value)
  if kind == "float" and not numbers.is_finite(value) then
    return dkjson.null
  elseif kind == "float" or kind == "integer" and key == "n" then
    -- dkjson takes { n = 5 } for a list of five nulls.
    return setmetatable({ value }, Number)
  elseif kind == "integer" or kind == "boolean" or kind == "nil" then
    return value
  elseif kind ~= "table" then
    return text.valid(tostring(value))
  elseif depth > DEEPEST then
    errors.raise("cannot write '%s' as JSON: it holds itself, or nests over %d deep", key, DEEPEST)
  end

  local copy = {}
  if is_list(value, key) then
    for index, item in ipairs(value) do
      copy[index] = prepare(item, index, depth + 1)
    end
    return copy
  end
  local order = {}
  for field, item in pairs(value) do
    local name = text.valid(tostring(field))
    if copy[name] == nil then
      table.insert(order, name)
    end
    copy[name] = prepare(item, name, depth + 1)
  end
  table.sort(order, precedes)
  return setmetatable(copy, { __jsontype = "object", __jsonorder = order })
end

---Any plain data as one line of JSON.
---@param value any
---@return string
function json.encode(value)
  return dkjson.encode(prepare(value, nil, 1)) --[[@as string]]
end

local OBJECT = { __jsontype = "object" }

---The value that starts at `position`, and the position after it.
---@param source string
---@param position integer
---@return any value
---@return integer next
---@return string? problem
function json.decode(source, position)
  local finished, value, after, problem = pcall(dkjson.decode, source, position, nil, OBJECT, nil)
  if not finished then
    return nil, position, "it nests too deeply"
  end
  return value, after, problem
end

return json
