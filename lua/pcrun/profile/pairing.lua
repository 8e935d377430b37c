-- Which row of one profile is which row of another. Two builds seldom have one path, and two runs
-- never have one pid, so a row goes by its name, and by more only where names repeat.

local tables = require "pcrun.base.tables"

local pairing = {}

---@param path string?
---@return string
local function file_name(path)
  return path and (path:match "^.*/(.*)" or path) or ""
end

---@param view string
---@param row pcrun.Row
---@return string
local function name_of(view, row)
  if view == "object" then
    return file_name(row.name)
  elseif (view == "line" or view == "origin") and row.file then
    return ("%s:%d\0%s"):format(file_name(row.file), row.line, row.symbol)
  end
  return row.name
end

---@param path string?
---@param count integer
---@return string
local function last_parts(path, count)
  return path and (path:match(("/[^/]*"):rep(count) .. "$") or path) or ""
end

---Each is added to the keys that still stand for several rows of one profile.
---@type (fun(row: pcrun.Row): string)[]
local DISTINCTIONS = {
  function(row)
    return file_name(row.object)
  end,
  function(row)
    return file_name(row.defined_in)
  end,
  function(row)
    return last_parts(row.defined_in, 2)
  end,
  function(row)
    return last_parts(row.defined_in, 4)
  end,
}

---@param sides pcrun.Row[][] the rows of one view
---@param view string
---@return table<pcrun.Row, string>
local function keys_in_view(sides, view)
  local keys = {}
  for _, rows in ipairs(sides) do
    for _, row in ipairs(rows) do
      keys[row] = name_of(view, row)
    end
  end
  for _, distinction in ipairs(DISTINCTIONS) do
    local is_shared = {}
    for _, rows in ipairs(sides) do
      local seen = {}
      for _, row in ipairs(rows) do
        local key, mark = keys[row], distinction(row)
        seen[key] = seen[key] or mark
        is_shared[key] = is_shared[key] or seen[key] ~= mark
      end
    end
    for row, key in pairs(keys) do
      keys[row] = is_shared[key] and key .. "\0" .. distinction(row) or key
    end
  end
  return keys
end

---Rows with one key are the same thing. Threads of one name have one key.
---@param sides pcrun.Row[][] the rows of each profile
---@param views string[]
---@return table<pcrun.Row, string>
function pairing.keys(sides, views)
  local keys = {}
  for index, view in ipairs(views) do
    local parts = {}
    for side, rows in ipairs(sides) do
      parts[side] = {}
      for at, row in ipairs(rows) do
        parts[side][at] = row.by and row.by[index] or row
      end
    end
    local of_part = keys_in_view(parts, view)
    for side, rows in ipairs(sides) do
      for at, row in ipairs(rows) do
        keys[row] = (keys[row] or "") .. "\1" .. of_part[parts[side][at]]
      end
    end
  end
  return keys
end

local NAMING =
  { "name", "label", "object", "defined_in", "symbol", "inlined", "file", "line", "start" }

---What names a row in either profile.
---@param row pcrun.Row
---@return table
function pairing.names(row)
  local names = { by = row.by and tables.map(row.by, pairing.names) }
  for _, field in ipairs(NAMING) do
    names[field] = row[field]
  end
  return names
end

return pairing
