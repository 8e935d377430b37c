-- JSON through yajl, with a fixed order of keys, every digit kept, and no regard for the locale.

local core = require "pcrun.core"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

local json = {}

---Below this key a list of integers is read as a packed one, which takes a tenth of the memory.
json.PACKED = "profile_tables"

local RULES = {
  ---These keys come first, in this order, and the others follow in alphabetical order.
  ranks = {},
  ---Lua cannot tell an empty object from an empty list.
  are_objects = { machine = true, meta = true, params = true },
}
local LEADING = [[format kind version date command seed machine meta notes name params iterations
  items value unit status reason ratio low high]]
for position, key in LEADING:gmatch "()(%S+)" do
  RULES.ranks[key] = position
end

---@param value any
---@return string
function RULES.text(value)
  return text.valid(tostring(value))
end

---@param value table one with `__pairs`
---@return table
function RULES.copy(value)
  return tables.merge({}, value)
end

---@param value number
---@return string
function RULES.float(value)
  return numbers.is_finite(value) and numbers.exact(value) or "null"
end

---JSON lets these stand, but a terminal would obey them: controls, and marks of direction.
local UNSAFE =
  { "\127", "\194[\128-\159\173]", "\226\128[\140-\143\168-\175]", "\226\129[\160-\175]" }

---@param character string
---@return string
local function escaped(character)
  return ("\\u%04x"):format(utf8.codepoint(character))
end

---Any plain data as one line of JSON. A table with `__saved` is written as what that gives.
---@param value any
---@return string
function json.encode(value)
  local line, is_ascii = core.json_encode(value, RULES)
  for _, pattern in ipairs(is_ascii and {} or UNSAFE) do
    line = line:find(pattern:sub(1, 1), 1, true) and line:gsub(pattern, escaped) or line
  end
  return line
end

local OBJECT = { __jsontype = "object" }

---The value that starts at `position`, and the position after it or after what is wrong.
---@param source string
---@param position integer
---@param more (fun(): string?)? gives the next piece of the source; `next` is then in the last
---@return any value
---@return integer next
---@return string? problem
function json.decode(source, position, more)
  local value, after, problem = core.json_decode(source, position, OBJECT, json.PACKED, more)
  return value, after, problem and problem:gsub("^%a+ error: ", ""):gsub("%.?%s*$", "", 1)
end

return json
