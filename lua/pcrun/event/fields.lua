-- The fields of a tracepoint's format as the values that a sample keeps.

local core = require "pcrun.core"
local tables = require "pcrun.base.tables"

local fields = {}

local IS_NUMBER_SIZE = tables.positions { 1, 2, 4, 8 }
local LONGEST_LIST = 16

---A short array of numbers has a place for each. Any other is text, or bytes in hexadecimal.
---@param field table
---@return table[] places
---@return boolean? is_list
local function places_of(field)
  local length = field.length or 1
  local each = length > 0 and (field.size or 0) // length
  -- libtraceevent takes an array of any bytes for text, such as an IP address.
  local is_text = field.form == "text" and field.type:find "%f[%w]char%f[%W]"
  if is_text or field.form == "register" then
    return { field }
  elseif field.reach or length > LONGEST_LIST or not IS_NUMBER_SIZE[each] then
    return { tables.merge({}, field, { form = "bytes" }) }
  end
  local places = {}
  for index = 1, length do
    local form = field.form == "signed" and "signed" or "unsigned"
    places[index] = { form = form, offset = field.offset + (index - 1) * each, size = each }
  end
  return places, field.length ~= nil
end

---@param list table[] as core.tracepoint_fields gives them
---@return pcrun.FieldName[]
---@return table[] places of their values, for the collector
function fields.layout(list)
  local names, all = {}, {}
  for _, field in ipairs(list) do
    local places, is_list = places_of(field)
    if #all + #places <= core.sampler.MOST_VALUES then
      table.insert(names, { name = field.name, length = is_list and #places or nil })
      tables.append(all, places)
    end
  end
  return names, all
end

return fields
