-- Shares as people write them: "0.5%", or in Lua also 0.005.

local errors = require "pcrun.base.errors"

local share = {}

---@param text string
---@return number? fraction
function share.parse_percent(text)
  local digits = text:match "^%s*([-+]?[%d.]+[eE]?[-+]?%d*)%s*%%%s*$"
  local percent = tonumber(digits or "")
  return percent and percent - percent == 0 and percent / 100 or nil
end

---A share from 0 up to, but not including, 1.
---@param name string
---@param value string|number
---@return number
function share.check(name, value)
  local fraction = value
  if type(value) == "string" then
    fraction = tonumber(value) == 0 and 0 or share.parse_percent(value) or -1
  end
  if not (fraction >= 0 and fraction < 1) then
    local message = "%s must be a percentage under 100, written like '0.5%%', not %s"
    errors.raise(message, errors.option(name), errors.describe(value))
  end
  return fraction --[[@as number]]
end

return share
