-- Finds cases by name and parameters without looking at them all. Scripts may change a result, so
-- an index is only a hint: what it points to is checked, and if that is wrong it is made again.
-- So a case that is edited to fit an earlier choice too does not make that choice ambiguous.

local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local index = {}

local FEWEST_INDEXED = 64

---A level for each key, from value to the next level. The last holds the positions of cases.
---@alias pcrun.Index table

---By list of cases, and then by the keys that are asked for.
---@type table<pcrun.Case[], table<string, { count: integer, root: pcrun.Index }>>
local indexes = setmetatable({}, { __mode = "k" })

local ABSENT = {}

---One value for every spelling of a number, and one that can be a table's key.
---@param value any
---@return any
local function canonical(value)
  if value == nil or value ~= value then
    return ABSENT
  end
  return units.amount(value) or value
end

---@param case pcrun.Case
---@param key string
---@return any
local function value_of(case, key)
  if key == "name" then
    return canonical(case.name)
  end
  return canonical((case.params or {})[key])
end

---@param cases pcrun.Case[]
---@param keys string[]
---@return pcrun.Index
local function build(cases, keys)
  local root = {}
  for position, case in ipairs(cases) do
    local level = root
    for _, key in ipairs(keys) do
      local value = value_of(case, key)
      level[value] = level[value] or {}
      level = level[value]
    end
    table.insert(level, position)
  end
  return root
end

---@param level pcrun.Index
---@param cases pcrun.Case[]
---@param keys string[]
---@param wanted table<string, any>
---@return pcrun.Case[]? nil unless there are some, and they all still match
local function look_up(level, cases, keys, wanted)
  for _, key in ipairs(keys) do
    level = level[canonical(wanted[key])] or {}
  end
  local found = {}
  for _, position in ipairs(level) do
    for _, key in ipairs(keys) do
      if value_of(cases[position], key) ~= canonical(wanted[key]) then
        return nil
      end
    end
    table.insert(found, cases[position])
  end
  return found[1] and found
end

---The cases that are worth comparing with what is wanted: all of them, if none seems to match.
---@param cases pcrun.Case[]
---@param wanted table<string, any> a name and parameters
---@return pcrun.Case[]
function index.candidates(cases, wanted)
  if #cases < FEWEST_INDEXED then
    return cases
  end
  local keys, by_keys = tables.keys(wanted), indexes[cases] or {}
  local id = table.concat(keys, "\0")
  local known = by_keys[id]
  local found = known and known.count == #cases and look_up(known.root, cases, keys, wanted)
  if not found then
    indexes[cases], by_keys[id] = by_keys, { count = #cases, root = build(cases, keys) }
    found = look_up(by_keys[id].root, cases, keys, wanted)
  end
  return found or cases
end

return index
