-- Which function of one build is which of another, whatever the compiler has called its copies.

local function_names = require "pcrun.base.function-names"
local pairing = require "pcrun.profile.pairing"
local symbol = require "pcrun.profile.symbol"
local tables = require "pcrun.base.tables"

local names = {}

names.NAMELESS = "[code without names]"

---A library's function as its caller knows it: not memcpy@plt, nor the variant for this CPU.
---@param found pcrun.Function
---@return string
function names.as_called(found)
  if found.object == "[kernel]" then
    return "the kernel"
  end
  local name = function_names.plain(found.name):gsub("@plt$", "")
  return name:match "^__(w?mem%l+)_%w" or name:match "^__(st[rp]%l+)_%w" or name
end

---A C++ function that is always inlined may have no parameters in its name.
---@param name string
---@return string
local function without_parameters(name)
  return (name:gsub("%(anonymous namespace%)::", ""):gsub("(.)%b()[%a &]*$", "%1"))
end

---@param model pcrun.Model
---@return pcrun.Function[]
local function functions_of(model)
  local all = {}
  for number = 1, model.core:count "functions" do
    all[number] = model.functions[number]
  end
  return all
end

---@param sides pcrun.Function[][]
---@return table<string, boolean> the names that need their parameters
local function overloaded(sides)
  local found = {}
  for _, all in ipairs(sides) do
    local seen = {}
    for _, each in ipairs(all) do
      local name = function_names.plain(each.name)
      local bare = without_parameters(name)
      seen[bare] = seen[bare] or bare ~= name and name or nil
      found[bare] = found[bare] or bare ~= name and seen[bare] ~= name
    end
  end
  return found
end

---@class pcrun.MatchedFunction
---@field key string the same in both builds
---@field name string
---@field symbol string as the build has it
---@field object string
---@field defined_in string?
---@field is_shared boolean both ran it from one file, such as the C library

---@param models pcrun.Model[] the old and the new
---@return pcrun.MatchedFunction[][] for each, by the function's number
function names.match(models)
  local sides, stand_ins, matched = tables.map(models, functions_of), {}, {}
  local needs_parameters = overloaded(sides)
  for side, all in ipairs(sides) do
    local in_other = tables.positions(tables.column(sides[3 - side], "object"))
    stand_ins[side], matched[side] = {}, {}
    for number, each in ipairs(all) do
      local name, is_shared = function_names.plain(each.name), in_other[each.object] ~= nil
      -- A rebuild moves every offset, which would make each nameless function both gone and new.
      name = not is_shared and symbol.is_offset(name) and names.NAMELESS or name
      local bare = without_parameters(name)
      stand_ins[side][number] = {
        name = needs_parameters[bare] and name or bare,
        object = is_shared and each.object or "",
        defined_in = each.defined_in,
      }
      matched[side][number] = {
        name = name,
        symbol = each.name,
        object = each.object,
        defined_in = each.defined_in,
        is_shared = is_shared,
      }
    end
  end
  local keys = pairing.keys(stand_ins, { "function" })
  for side, all in ipairs(matched) do
    for number, each in ipairs(all) do
      each.key = keys[stand_ins[side][number]]
    end
  end
  return matched
end

return names
