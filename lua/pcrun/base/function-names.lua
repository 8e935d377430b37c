-- Which functions a name, as a person would type it, stands for.

local tables = require "pcrun.base.tables"

local function_names = {}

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
function function_names.plain(name)
  return original_of(name) and function_names.plain(original_of(name) --[[@as string]]) or name
end

---@param name string
---@return string
function function_names.without_parameters(name)
  return name:match "^(.+)%b()[%a &]*$" or name
end

---@param whole string a function's name
---@param name string
---@return boolean
local function is_exactly(whole, name)
  if whole == name or function_names.without_parameters(whole) == name then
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

---A name that some function has exactly is not also taken for the end of other names.
---@param functions { name: string }[]
---@param name string
---@return fun(whole: string): boolean
function function_names.matcher(functions, name)
  local matches = is_loosely
  for _, each in ipairs(functions) do
    matches = is_exactly(each.name, name) and is_exactly or matches
  end
  return function(whole)
    return matches(whole, name)
  end
end

return function_names
