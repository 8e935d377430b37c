-- mem:ADDRESS[/LENGTH][:ACCESS]

local errors = require "pcrun.base.errors"
local generic = require "pcrun.event.generic"
local units = require "pcrun.base.units"

local breakpoint = {}

local ACCESS = { r = 1, w = 2, rw = 3, wr = 3, x = 4 }
local LONGEST = 8

---@param pmus pcrun.Pmus
---@param place string the address, with any length
---@param access string?
---@param owner string
---@return table fields of an event
function breakpoint.encode(pmus, place, access, owner)
  local address_text, length_text = place:match "^([^/]*)/?(.*)"
  local address, kind = units.parse_unsigned(address_text), ACCESS[access or "rw"]
  if not address then
    errors.raise("%s: '%s' is not an address; write it like 0x7ffc1000", owner, address_text)
  elseif not kind then
    errors.raise("%s: the access is r, w, rw or x, not '%s'", owner, access)
  end
  local length = units.parse_unsigned(length_text)
  if length_text == "" then
    local is_long = kind == ACCESS.x and require("pcrun.core").identity().arch ~= "aarch64"
    length = is_long and LONGEST or 4
  elseif not length or length < 1 then
    errors.raise("%s: '%s' is not a length; write 1, 2, 4 or 8", owner, length_text)
  end
  local encodings = pmus:encode(generic.BREAKPOINT, 0)
  local attr = encodings[1].attr
  attr.bp_type, attr.config1, attr.config2 = kind, address, length
  return { encodings = encodings }
end

return breakpoint
