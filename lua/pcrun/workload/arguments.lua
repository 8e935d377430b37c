-- What can be passed to a C function: integers, strings, buffers, doubles and floats.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local units = require "pcrun.base.units"

local arguments = {}

local MOST_INTEGERS, MOST_FLOATS = 6, 8
local LOWEST_ADDRESS = 1 << 16

---@class pcrun.Buffer
---@field address fun(self: pcrun.Buffer): integer
---@field read fun(self: pcrun.Buffer, offset: integer?, length: integer?): string
---@field write fun(self: pcrun.Buffer, text: string, offset: integer?): pcrun.Buffer
---@operator len: integer

---@class pcrun.Float
---@field value number
---@field single boolean
local Float = { __name = "pcrun.float" }

local buffers_made = 0

---Zeroed memory whose pages are already touched.
---@param size integer|string
---@param name string? what profiles call it
---@return pcrun.Buffer
function arguments.buffer(size, name)
  local bytes = units.check_size("pc.buffer", size)
  errors.check_options("pc.buffer", { name = name }, { name = "string" })
  local figures = bytes > 1 << 20 and files.read "/proc/meminfo" or ""
  local free = math.tointeger(tonumber(figures:match "MemAvailable:%s*(%d+)" or ""))
  if free and bytes // 1024 > free then
    errors.raise("pc.buffer: %d MiB is more than the %d MiB available", bytes >> 20, free >> 10)
  end
  buffers_made = buffers_made + 1
  local is_made, buffer = pcall(core.buffer, bytes, name or ("buffer %d"):format(buffers_made))
  if not is_made then
    errors.raise("pc.buffer: cannot allocate %d bytes: %s", bytes, buffer)
  end
  return buffer
end

---@param owner string
---@param single boolean
---@return fun(value: number): pcrun.Float
local function floating(owner, single)
  return function(value)
    if type(value) ~= "number" then
      errors.raise("%s takes a number, not %s", owner, errors.describe(value))
    end
    return setmetatable({ value = value, single = single }, Float)
  end
end

arguments.double = floating("pc.double", false)
arguments.float = floating("pc.float", true)

---@param value any
---@return boolean
function arguments.is_buffer(value)
  return type(value) == "userdata" and (getmetatable(value) or {}).__name == "pcrun.buffer"
end

---Whether a value is a number that may point into this process's memory.
---@param value any
---@return boolean
function arguments.is_address(value)
  local number = type(value) ~= "userdata" and math.tointeger(tonumber(value)) or 0
  local maps = number >= LOWEST_ADDRESS and files.read "/proc/self/maps" or ""
  for first, last in maps:gmatch "%f[^%z\n](%x+)%-(%x+)" do
    if number >= tonumber(first, 16) and number < tonumber(last, 16) then
      return true
    end
  end
  return false
end

---@param owner string
---@param position integer
---@param value any
local function refuse(owner, position, value)
  local advice = "pass an integer, a string, a pc.buffer, pc.double or pc.float"
  if math.type(value) == "float" then
    local integer = math.tointeger(value)
    advice = ("write %spc.double(%s) or pc.float(%s)"):format(
      integer and integer .. " for an integer, or " or "",
      value,
      value
    )
  elseif value == nil then
    advice = "a null pointer is 0"
  end
  local kind = math.type(value) == "float" and "the float " or ""
  errors.raise("%s: argument %d is %s%s; %s", owner, position, kind, errors.describe(value), advice)
end

---Sorts arguments into the two rows of registers.
---@param owner string
---@param given table as from table.pack
---@return (integer|string|pcrun.Buffer)[] integers
---@return pcrun.Float[] floats
function arguments.sort(owner, given)
  local integers, floats = {}, {}
  for position = 1, given.n do
    local value = given[position]
    if getmetatable(value) == Float then
      floats[#floats + 1] = value
    elseif type(value) == "boolean" then
      integers[#integers + 1] = value and 1 or 0
    elseif
      math.type(value) == "integer"
      or type(value) == "string"
      or arguments.is_buffer(value)
    then
      integers[#integers + 1] = value
    else
      refuse(owner, position, value)
    end
  end
  if #integers > MOST_INTEGERS then
    errors.raise("%s: at most %d integers, strings and buffers can be passed", owner, MOST_INTEGERS)
  elseif #floats > MOST_FLOATS then
    errors.raise("%s: at most %d doubles and floats can be passed", owner, MOST_FLOATS)
  end
  return integers, floats
end

---The values for the integer registers. A string is copied, since C may write to it.
---@param integers (integer|string|pcrun.Buffer)[]
---@param kept table receives the memory behind them, which must outlive its use
---@return integer[]
function arguments.registers(integers, kept)
  local registers = {}
  for index, value in ipairs(integers) do
    if math.type(value) == "integer" then
      registers[index] = value
    else
      local key = type(value) == "string" and index .. value or value
      kept[key] = kept[key] or type(value) == "string" and core.buffer(#value) or value
      if type(value) == "string" then
        kept[key]:write(value)
      end
      registers[index] = kept[key]:address()
    end
  end
  return registers
end

return arguments
