-- Which of a profile's functions a name, as a person would type it, stands for.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

local symbol = {}

---@param what string
---@param wanted any
---@param names any[] those that it has
function symbol.refuse(what, wanted, names)
  local hint = errors.hint(wanted, tables.keys(tables.positions(tables.map(names, tostring))))
  errors.raise("this profile has no samples of the %s '%s'%s", what, wanted, hint)
end

-- What compilers add to the names of a function's parts and copies, as in "parse.isra.0.cold".
local IS_SUFFIX =
  tables.positions { "cold", "constprop", "isra", "llvm", "lto_priv", "part", "specialized" }

---@param name string
---@return string? original that this is a part or a copy of
local function original_of(name)
  local original, suffix = name:match "^(.+)%.([%a_]+)[.%d]*$"
  return IS_SUFFIX[suffix] and original or name:match "^(.+) %[clone %.[%w_.]+%]$"
end

---A function's name, less all that marks a part or a copy of it.
---@param name string
---@return string
function symbol.plain(name)
  return original_of(name) and symbol.plain(original_of(name) --[[@as string]]) or name
end

---@param name string
---@return string
local function without_parameters(name)
  return name:match "^(.+)%b()[%a &]*$" or name
end

---@param found pcrun.Function
---@return string
local function short_name(found)
  return without_parameters(found.name)
end

---@param whole string a function's name
---@param name string
---@return boolean
local function is_exactly(whole, name)
  if whole == name or without_parameters(whole) == name then
    return true
  end
  local original = original_of(whole)
  return original ~= nil and is_exactly(original, name)
end

---Whether it is the function's name, less templates, parameters and any outer scopes.
---@param whole string
---@param name string
---@return boolean
local function is_loosely(whole, name)
  local bare = whole:gsub("%b[]", ""):gsub("%b()[%a &]*$", ""):gsub("%b<>", "")
  local ending = (" " .. bare):sub(-#name - 1)
  return ending == " " .. name or ending == ":" .. name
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
  -- A name that some function has exactly is not also taken for the end of other names.
  local all, matches = {}, is_loosely
  for number = 1, model.core:count "functions" do
    all[number] = model.functions[number]
    matches = name and is_exactly(all[number].name, name) and is_exactly or matches
  end
  local chosen, has_name, has_object = {}, false, false
  for number, found in ipairs(all) do
    local is_named = not name or matches(found.name, name)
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
