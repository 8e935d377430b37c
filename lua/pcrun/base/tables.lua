-- What Lua's own table library lacks.

local tables = {}

---The string keys of a table, sorted.
---@param map table
---@return string[]
function tables.keys(map)
  local keys = {}
  for key in pairs(map) do
    if type(key) == "string" then
      table.insert(keys, key)
    end
  end
  table.sort(keys)
  return keys
end

---Sets in `target` the fields of each further table in turn. `merge({}, map)` is a copy.
---@param target table
---@param ... table?
---@return any target
function tables.merge(target, ...)
  for index = 1, select("#", ...) do
    for key, value in pairs(select(index, ...) or {}) do
      target[key] = value
    end
  end
  return target
end

---Adds to `target` the items of each further list in turn. `append({}, list)` is a copy.
---@generic T
---@param target T[]
---@param ... T[]?
---@return T[] target
function tables.append(target, ...)
  for index = 1, select("#", ...) do
    local list = select(index, ...) or {}
    table.move(list, 1, #list, #target + 1, target)
  end
  return target
end

---A list as it is, one value as a list of it, and nil as an empty list.
---@param value any
---@return any[]
function tables.listed(value)
  return type(value) == "table" and value or { value }
end

---What `change` makes of each item, less any nil.
---@generic T, U
---@param list T[]
---@param change fun(item: T): U?
---@return U[]
function tables.map(list, change)
  local changed = {}
  for _, item in ipairs(list) do
    changed[#changed + 1] = change(item)
  end
  return changed
end

---One field of each item that has it.
---@param list table[]
---@param field string|integer
---@return any[]
function tables.column(list, field)
  return tables.map(list, function(item)
    return item[field]
  end)
end

---@generic T
---@param list T[]
---@param is_wanted fun(item: T): any
---@return T[]
function tables.filter(list, is_wanted)
  local kept = {}
  for _, item in ipairs(list) do
    if is_wanted(item) then
      table.insert(kept, item)
    end
  end
  return kept
end

---The items in order, each once.
---@generic T
---@param list T[]
---@return T[]
function tables.distinct(list)
  local seen = {}
  return tables.filter(list, function(item)
    local is_new = not seen[item]
    seen[item] = true
    return is_new
  end)
end

---Where each item first stands, which also serves as a set of them.
---@param list any[]
---@return table<any, integer>
function tables.positions(list)
  local positions = {}
  for index = #list, 1, -1 do
    positions[list[index]] = index
  end
  return positions
end

return tables
