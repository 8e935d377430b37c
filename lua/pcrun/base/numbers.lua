-- Numbers for people and for programs. Neither follows the locale.

local errors = require "pcrun.base.errors"
local text = require "pcrun.base.text"

local numbers = {}

local DIGITS, MOST_FACTOR = 4, 10000

---Each unit's larger forms, as { factor, name }.
local LADDERS = {
  ns = { { 1, "ns" }, { 1e3, text.unicode and "µs" or "us" }, { 1e6, "ms" }, { 1e9, "s" } },
  B = { { 1, "B" }, { 2 ^ 10, "KiB" }, { 2 ^ 20, "MiB" }, { 2 ^ 30, "GiB" }, { 2 ^ 40, "TiB" } },
  ["B/s"] = { { 1, "B/s" }, { 1e3, "kB/s" }, { 1e6, "MB/s" }, { 1e9, "GB/s" }, { 1e12, "TB/s" } },
  ["/s"] = { { 1, "/s" }, { 1e3, "k/s" }, { 1e6, "M/s" }, { 1e9, "G/s" }, { 1e12, "T/s" } },
}

---@param value number
---@return boolean
function numbers.is_finite(value)
  return value - value == 0
end

---The usual mistake is a value that was not measured.
---@param helper string
---@param value any
local function check_number(helper, value)
  if type(value) ~= "number" then
    local advice = value == nil and "; pc.format.value(entry) also shows a missing value" or ""
    errors.raise("pc.format.%s takes a number, not %s%s", helper, errors.describe(value), advice)
  end
end

---string.format for one number, with a decimal point in any locale.
---@param pattern string
---@param value number
---@return string
function numbers.printf(pattern, value)
  local printed, point = pattern:format(value), ("%.1f"):format(0.5):sub(2, -2)
  if point == "." then
    return printed
  end
  return (printed:gsub("(%d)" .. point:gsub("%p", "%%%0") .. "(%d)", "%1.%2", 1))
end

---The shortest text that reads back as the same integer or the same float.
---@param value number
---@return string
function numbers.exact(value)
  if math.type(value) == "integer" then
    return ("%d"):format(value)
  end
  local printed
  for _, pattern in ipairs { "%.15g", "%.16g", "%.17g" } do
    printed = numbers.printf(pattern, value)
    if tonumber(printed) == value then
      break
    end
  end
  return printed:find "^[-%d]+$" and printed .. ".0" or printed
end

---@param printed string
---@return string
local function grouped(printed)
  local sign, whole, rest = printed:match "^(-?)(%d*)(.*)$"
  return sign .. whole:reverse():gsub("%d%d%d", "%0,"):gsub(",$", ""):reverse() .. rest
end

---With thousands separators. Whole numbers keep every digit, and others four significant ones.
---@param value number
---@param decimals integer? a fixed number of decimals instead
---@return string
function numbers.number(value, decimals)
  check_number("number", value)
  if math.type(value) == "integer" and not decimals then
    return grouped(("%d"):format(value))
  elseif not numbers.is_finite(value) then
    return "undefined"
  end
  if not decimals then
    -- Taken after rounding, so that 9.9999 gives 10.00.
    local exponent = tonumber(("%.3e"):format(value):match "e(.*)") --[[@as integer]]
    if exponent < -6 or exponent > 18 then
      return numbers.printf("%.3e", value)
    end
    decimals = value == 0 and 0 or math.max(0, DIGITS - 1 - exponent)
  end
  return grouped((numbers.printf("%." .. decimals .. "f", value):gsub("^-([0.]+)$", "%1")))
end

---How many of `unit` make the form that suits `value`, and that form's name.
---@param value number
---@param unit string?
---@return number factor
---@return string? name
function numbers.scale(value, unit)
  local factor, name = 1, unit
  for _, step in ipairs(LADDERS[unit] or {}) do
    if math.abs(value) >= step[1] * 0.99995 then
      factor, name = step[1], step[2]
    end
  end
  return factor, name
end

---A number with its unit: "412.5 ns", "16 KiB", "3.100%", "1,204".
---@param value number
---@param unit string?
---@return string
function numbers.quantity(value, unit)
  check_number("quantity", value)
  local factor, name = numbers.scale(value, unit)
  -- Sizes that are swept fall on whole and half units, and need no more digits than that.
  local is_half = unit == "B" and factor > 1 and value % factor == factor / 2
  if factor > 1 then
    value = unit == "B" and value % factor == 0 and math.tointeger(value // factor)
      or value / factor
  end
  local printed = numbers.number(value, is_half and 1 or nil)
  if not name or name == "" or not numbers.is_finite(value) then
    return printed
  end
  return printed .. (name == "%" and "" or " ") .. text.plain(name)
end

---Such as "1 sample" and "1,200 samples".
---@param count number
---@param noun string
---@return string
function numbers.counted(count, noun)
  local amount = numbers.number(math.tointeger(count) or count)
  return ("%s %s%s"):format(amount, noun, count == 1 and "" or "s")
end

---A share from 0 to 1 as a percentage. Only all is 100%, and only none is 0%.
---@param share number
---@param decimals integer? 1 by default
---@return string
function numbers.percent(share, decimals)
  check_number("percent", share)
  if not numbers.is_finite(share) then
    return "undefined"
  end
  decimals = decimals or 1
  local step = 10 ^ -decimals
  if share > 0 and share * 100 < step / 2 then
    return "<" .. numbers.number(step, decimals) .. "%"
  end
  return numbers.number(share < 1 and math.min(share * 100, 100 - step) or share * 100, decimals)
    .. "%"
end

---A ratio as a signed percentage: 1.031 is "+3.10%".
---@param ratio number
---@return string
function numbers.change(ratio)
  check_number("change", ratio)
  if not numbers.is_finite(ratio) then
    return "undefined"
  end
  local percent = (ratio - 1) * 100
  local size = math.abs(percent)
  local printed = numbers.number(percent, size < 10 and 2 or size < 100 and 1 or 0)
  return (printed:find "^%d" and "+" or "") .. printed .. "%"
end

---A percentage where that is easy to picture, and otherwise a factor.
---@param ratio number?
---@param like number the ratio that decides which, so that an interval's ends follow their middle
---@param unicode boolean?
---@return string
function numbers.difference(ratio, like, unicode)
  if not ratio then
    return "?"
  elseif like < 3 and like > 0.1 or like == 0 then
    return numbers.change(ratio)
  end
  local times = unicode and "×" or "x"
  if ratio > MOST_FACTOR or ratio > 0 and ratio < 1 / MOST_FACTOR then
    return (ratio > 1 and ">" .. numbers.number(MOST_FACTOR) or "<" .. 1 / MOST_FACTOR) .. times
  end
  local digits = ratio > 0 and math.max(0, 2 - math.floor(math.log(ratio, 10))) or 0
  return numbers.number(math.max(ratio, 0), digits) .. times
end

---An entry's value with its unit, or its status if it has no value.
---@param entry pcrun.Entry
---@return string
function numbers.value(entry)
  if type(entry) ~= "table" then
    local given = errors.describe(entry)
    errors.raise("pc.format.value takes an entry, as from result:entry 'time', not %s", given)
  end
  return entry.value and numbers.quantity(entry.value, entry.unit) or text.plain(entry.status)
end

return numbers
