-- Which of a profile's functions a name, as a person would type it, stands for.

local errors = require "pcrun.base.errors"
local function_names = require "pcrun.base.function-names"
local tables = require "pcrun.base.tables"

local symbol = {}

---@param what string
---@param wanted any
---@param names any[] those that it has
function symbol.refuse(what, wanted, names)
  local hint = errors.hint(wanted, tables.keys(tables.positions(tables.map(names, tostring))))
  errors.raise("this profile has no samples of the %s '%s'%s", what, wanted, hint)
end

---@param found pcrun.Function
---@return string
local function short_name(found)
  return function_names.without_parameters(found.name)
end

---@param found pcrun.Function
---@return string
local function short_object(found)
  return found.object:match "[^/]*$"
end

---@param model pcrun.Model
---@param name string?
---@param object string?
---@return integer[]? numbers of the functions, if either was named
function symbol.functions(model, name, object)
  if not name and not object then
    return nil
  end
  local all = {}
  for number = 1, model.core:count "functions" do
    all[number] = model.functions[number]
  end
  local matches = name and function_names.matcher(all, name)
  local chosen, has_name, has_object = {}, false, false
  for number, found in ipairs(all) do
    local is_named = not matches or matches(found.name)
    local is_in_object = not object or found.object == object or short_object(found) == object
    if is_named and is_in_object then
      table.insert(chosen, number)
    end
    has_name, has_object = has_name or is_named, has_object or is_in_object
  end
  if name and not has_name then
    symbol.refuse("symbol", name, tables.map(all, short_name))
  elseif object and not has_object then
    symbol.refuse("object", object, tables.map(all, short_object))
  end
  return chosen
end

---@param name string
---@return boolean is_offset such as app+0x1190, which may be another function in another build
function symbol.is_offset(name)
  return name:find "%+0x%x+$" ~= nil
end

return symbol
