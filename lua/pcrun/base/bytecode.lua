-- Reads Lua 5.4's compiled code, to learn what a script does without running it.

local bytecode = {}

local MOVE, LOADK, GETUPVAL, GETTABUP, GETTABLE, GETFIELD, SELF = 0, 3, 9, 11, 12, 14, 20
local CONCAT, CALL, TAILCALL, RETURN, RETURN1, CLOSURE, VARARG = 53, 68, 69, 70, 72, 79, 80
local STORES = { [10] = true, [15] = true, [16] = true, [17] = true, [18] = true }
local NUMBERS, STRINGS = { [3] = true, [19] = true }, { [4] = true, [20] = true }
local HEADER_BYTES = 32

---@param chunk function
---@return table main its code, constants, upvalues and inner functions
local function decode(chunk)
  local dump, at = string.dump(chunk, true), HEADER_BYTES + 1
  local function take(length)
    at = at + length
    return dump:sub(at - length, at - 1)
  end
  local function size(high)
    local byte = take(1):byte()
    local value = (high or 0) << 7 | byte & 0x7f
    return byte >= 0x80 and value or size(value)
  end
  local function list(read_item)
    local items = {}
    for index = 1, size() do
      items[index] = read_item()
    end
    return items
  end
  local function constant()
    local tag = take(1):byte()
    take(NUMBERS[tag] and 8 or 0)
    return STRINGS[tag] and take(size() - 1) or false
  end
  local function body()
    local _ = { size(), size(), size(), take(3) } -- source, first and last line, parameters
    local code, constants, upvalues = take(4 * size()), list(constant), take(3 * size())
    local inner = list(body)
    take(4) -- the four empty lists of debugging information
    return { code = code, constants = constants, upvalues = upvalues, inner = inner }
  end
  return body()
end

---What is known of the value in a register.
---@class pcrun.Origin
---@field text string? it is this string
---@field module string? it is this module, or came from one of its fields
---@field field string? it was read from a field of this name
---@field is_format boolean? it is a function, or came from pc.format
---@field global string? it was read from this global

---Follows values through a function's instructions in the order written, whatever its jumps.
---@param body table
---@param upvalues table<integer, pcrun.Origin>
---@return boolean uses_recipe
---@return table<string, true> returned the modules that its results come from
---@return boolean returns_format
local function follow(body, upvalues)
  local registers, returned, uses_recipe, returns_format = {}, {}, false, false
  for at = 1, #body.code, 4 do
    local word = string.unpack("I4", body.code, at)
    local op, a, b, c = word & 0x7f, word >> 7 & 0xff, word >> 16 & 0xff, word >> 24
    local first, second = registers[a] or {}, registers[b] or {}
    if op == MOVE or op == GETUPVAL then
      registers[a] = (op == MOVE and registers or upvalues)[b]
    elseif op == LOADK then
      registers[a] = { text = body.constants[(word >> 15) + 1] }
    elseif op == GETTABUP or op == GETFIELD or op == GETTABLE or op == SELF then
      local owner = op == GETTABUP and (upvalues[b] or {}) or second
      local key = op == GETTABLE and (registers[c] or {}).text
        or op ~= GETTABLE and body.constants[c + 1]
      registers[a] = owner.global == "_G" and { global = key }
        or { module = owner.module, field = op ~= SELF and key }
      registers[a].is_format = owner.is_format or owner.module == "pcrun" and key == "format"
      uses_recipe = uses_recipe or owner.module == "pcrun" and key == "recipe"
    elseif op == CALL or op == TAILCALL then
      uses_recipe = uses_recipe or first.field == "recipe"
      -- To call a module itself is to run its recipe, which gives results.
      local required = first.global == "require" and (registers[a + 1] or {}).text
      registers[a] = { module = required or first.field and first.module }
      registers[a].is_format = first.field and first.is_format
    elseif op == CLOSURE then
      local inner, captured = body.inner[(word >> 15) + 1], {}
      for index = 0, #inner.upvalues // 3 - 1 do
        local is_local, place = inner.upvalues:byte(3 * index + 1, 3 * index + 2)
        captured[index] = (is_local == 1 and registers or upvalues)[place]
      end
      uses_recipe, registers[a] = uses_recipe or follow(inner, captured), { is_format = true }
    elseif op == RETURN1 or op == RETURN and b ~= 1 then
      returns_format = returns_format or first.is_format == true
      if first.module then
        returned[first.module] = true
      end
    elseif op <= CONCAT and not STORES[op] or op == VARARG then
      registers[a] = nil
    end
  end
  return uses_recipe, returned, returns_format
end

---@param chunk function a whole file
---@return boolean uses_recipe whether it takes pc.recipe, or calls a field of that name
---@return table<string, true> returned the modules that its results come from
---@return boolean returns_format whether it returns a function, or what pc.format makes
function bytecode.examine(chunk)
  return follow(decode(chunk), { [0] = { global = "_G" } })
end

---@param chunk function
---@param name string
---@return boolean whether it has that field, global or string
function bytecode.has_name(chunk, name)
  local function search(body)
    for _, constant in ipairs(body.constants) do
      if constant == name then
        return true
      end
    end
    for _, inner in ipairs(body.inner) do
      if search(inner) then
        return true
      end
    end
    return false
  end
  return search(decode(chunk))
end

return bytecode
