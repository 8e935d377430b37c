-- Sizes, durations and addresses as people write them.

local errors = require "pcrun.base.errors"

local units = {}

local SIZE_SHIFTS = { [""] = 0, k = 10, m = 20, g = 30, t = 40 }

local NANOSECONDS = {
  ns = 1,
  us = 1000,
  ["µs"] = 1000,
  ["μs"] = 1000,
  ms = 1000000,
  s = 1000000000,
  sec = 1000000000,
  m = 60000000000,
  min = 60000000000,
  h = 3600000000000,
}

---@param text string
---@return number? amount
---@return string unit in lower case
local function split(text)
  local digits, unit = text:match "^%s*(0[xX]%x+)%s*(.-)%s*$"
  if not digits then
    digits, unit = text:match "^%s*([%d.]+[eE][-+]?%d+)%s*(.-)%s*$"
  end
  if not digits then
    digits, unit = text:match "^%s*([%d.]*)%s*(.-)%s*$"
  end
  return tonumber(digits), unit:lower()
end

---@param amount number
---@param factor integer
---@return integer?
local function scaled(amount, factor)
  if amount < 0 or amount >= math.maxinteger // factor then
    return nil
  end
  return math.tointeger(math.floor(amount * factor + (math.type(amount) == "float" and 0.5 or 0)))
end

---Bytes from 4096, "4K", "4kb" or "4 KiB". All prefixes are binary.
---@param value any
---@return integer? bytes
---@return string? problem
function units.parse_size(value)
  local amount, unit = value, ""
  if type(value) == "string" then
    amount, unit = split(value)
  end
  local shift = SIZE_SHIFTS[unit:match "^([kmgt])i?b?$" or unit:gsub("^b$", "")]
  local is_size = type(amount) == "number" and shift and (shift > 0 or amount % 1 == 0)
  local bytes = is_size and scaled(amount, 1 << shift) or nil
  if not bytes then
    return nil, errors.describe(value) .. " is not a size; write it like 4096, 64K or 1.5G"
  end
  return bytes
end

---The number that a parameter stands for, however it is spelt: 3, "3.0", "0x10", "1e3" or "4K".
---@param value any
---@return number?
function units.amount(value)
  if type(value) == "string" then
    -- tonumber would follow a locale in which "1,000" is one.
    value = units.parse_size(value) or not value:find "," and tonumber(value)
  end
  return type(value) == "number" and value - value == 0 and value or nil
end

---Nanoseconds from "250ms" or "1.5 s". A bare number is refused, because its unit would be a guess.
---@param value any
---@return integer? nanoseconds
---@return string? problem
function units.parse_duration(value)
  local amount, unit = split(tostring(value))
  if amount and unit == "" then
    return nil, ("the duration %s needs a unit, as in '%sms' or '%ss'"):format(value, value, value)
  end
  local nanoseconds = amount and NANOSECONDS[unit] and scaled(amount, NANOSECONDS[unit])
  if not nanoseconds then
    return nil, errors.describe(value) .. " is not a duration; write it like 250ms, 1.5s or 2min"
  end
  return nanoseconds
end

local RATE_POWERS = { [""] = 0, k = 1, m = 2, g = 3, t = 4 }

---An amount a second from "500MB/s", "2M/s" or 1e6. Prefixes are decimal, as rates are shown,
---unless they are written like "MiB/s".
---@param value any
---@return number? amount
---@return string? problem
function units.parse_rate(value)
  local amount, unit = split(tostring(value))
  local prefix, binary = unit:gsub("%s*/s$", ""):match "^([kmgt]?)(i?)b?$"
  if not (amount and prefix) then
    return nil, errors.describe(value) .. " is not a rate; write it like 500MB/s, 1GiB/s or 2M/s"
  end
  return amount * (binary == "" and 1000 or 1024) ^ RATE_POWERS[prefix]
end

---A decimal or 0x number of up to 64 bits; the top bit is Lua's sign.
---@param text string
---@return integer?
function units.parse_unsigned(text)
  local hex = text:match "^0[xX]0*(%x+)$"
  if hex then
    return #hex <= 16 and tonumber(hex, 16) or nil
  end
  local digits = text:match "^0*(%d+)$"
  local fits = digits and (#digits < 20 or #digits == 20 and digits <= "18446744073709551615")
  return fits and tonumber(digits, 10) or nil
end

---@param parse fun(value: any): integer?, string?
---@return fun(name: string, value: any): integer
local function checked(parse)
  return function(name, value)
    local parsed, problem = parse(value)
    if not parsed then
      errors.raise("%s: %s", errors.flags[name] or name, problem)
    end
    return parsed --[[@as integer]]
  end
end

units.check_size = checked(units.parse_size)
units.check_duration = checked(units.parse_duration)

return units
