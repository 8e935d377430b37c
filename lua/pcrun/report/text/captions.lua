-- What the rows of a profile's views are called in a table, and where each is.

local abridge = require "pcrun.report.text.abridge"
local tables = require "pcrun.base.tables"

local captions = {}

local MOST_CALLERS, LONGEST_CALLER = 4, 28

---A column of text.
---@class pcrun.Caption
---@field title string
---@field is_place boolean? it says where a row is, not what
---@field [integer] string one for each row

---@param path string?
---@return string
local function file_name(path)
  return path and path:match "^.*/(.+)" or path or ""
end

---@param row pcrun.Row
---@return string
local function line_of(row)
  return row.file and file_name(row.file) .. ":" .. row.line or row.name
end

---@param row pcrun.Row
---@return string
local function object_of(row)
  return file_name(row.object)
end

---@param row pcrun.Row
---@return string
local function name_of(row)
  return row.label or row.name
end

---@alias pcrun.Captioning { name: function?, title: string?, place: function?, beside: function? }
---`beside` names a row where other views leave no room for its place.

---@type pcrun.Captioning
local OF_LINE = {
  name = line_of,
  title = "function",
  place = function(row)
    return row.symbol or ""
  end,
}

---@type table<string, pcrun.Captioning>
local OF_VIEW = {
  line = OF_LINE,
  origin = {
    name = line_of,
    title = "function",
    place = OF_LINE.place,
    beside = function(row)
      return row.file and ("%s (%s)"):format(row.inlined or row.symbol, line_of(row)) or row.name
    end,
  },
  instruction = {
    title = "line",
    place = function(row)
      return row.file and line_of(row) or object_of(row)
    end,
  },
  thread = {
    title = "tid",
    place = function(row)
      return tostring(row.tid or "")
    end,
  },
  process = {
    title = "pid",
    place = function(row)
      return tostring(row.pid or "")
    end,
  },
  waker = {
    title = "stack",
    place = function(row)
      local names, first = tables.column(row.stack or {}, "name"), 1
      -- From the library function that the user's own code called.
      for depth = #names, 2, -1 do
        first = names[depth] == (row.inlined or row.symbol) and depth - 1 or first
      end
      names = table.move(names, first, first + MOST_CALLERS - 1, 1, {})
      return table.concat(abridge.names(names, LONGEST_CALLER), " < ")
    end,
  },
  object = {
    name = function(row)
      return file_name(row.name)
    end,
    title = "folder",
    place = function(row)
      return row.name:match "^(.*)/" or ""
    end,
  },
}

---Static functions of one name get their files, by as much of the path as tells them apart.
---@param names string[]
---@param rows pcrun.Row[]
local function tell_apart(names, rows)
  local counts = {}
  for index, row in ipairs(rows) do
    local key = names[index] .. "\0" .. tostring(row.object)
    counts[key] = counts[key] or {}
    counts[key][row.defined_in or ""] = true
  end
  for index, row in ipairs(rows) do
    local alike = tables.keys(counts[names[index] .. "\0" .. tostring(row.object)])
    if #alike > 1 and row.defined_in and not row.file then
      local is_short = #tables.distinct(tables.map(alike, file_name)) == #alike
      local file = is_short and file_name(row.defined_in) or row.defined_in
      names[index] = ("%s (%s)"):format(names[index], file)
    end
  end
end

---@param rows pcrun.Row[]
---@param view string
---@param room integer
---@param is_alone boolean
---@return pcrun.Caption[]
local function of_view(rows, view, room, is_alone)
  local how = OF_VIEW[view] or { title = "object", place = object_of }
  local names =
    abridge.names(tables.map(rows, not is_alone and how.beside or how.name or name_of), room)
  tell_apart(names, rows)
  local places = abridge.names(tables.map(rows, how.place), view == "waker" and room or room // 2)
  local is_told = table.concat(places) ~= "" and (is_alone or view == "thread" or view == "process")
  return {
    tables.merge(names, { title = view }),
    is_told and tables.merge(places, { title = how.title, is_place = true }) or nil,
  }
end

---@param rows pcrun.Row[]
---@param views string[] that made them
---@param room integer for the names
---@return pcrun.Caption[]
function captions.of(rows, views, room)
  local all = {}
  for index, view in ipairs(views) do
    local parts = tables.map(rows, function(row)
      return row.by and row.by[index] or row
    end)
    tables.append(all, of_view(parts, view, room // #views, #views == 1))
  end
  return all
end

---@param row pcrun.Row
---@return string
local function key_of_line(row)
  return table.concat({ row.name, row.symbol, row.object }, "\0")
end

---For lines in libraries and headers, the user's own line that most often led there.
---@param profile pcrun.Profile
---@param lines pcrun.Row[]
---@param filter pcrun.Filter?
---@return pcrun.Caption? origins nil if each is its own
function captions.origins(profile, lines, filter)
  local found = {}
  filter = tables.merge({ totals = false }, filter)
  for _, row in ipairs(profile:by({ "line", "origin" }, filter)) do
    local key, origin = key_of_line(row.by[1]), row.by[2]
    if row.weight > 0 and origin.file and key ~= key_of_line(origin) then
      found[key] = found[key] or {}
      table.insert(found[key], line_of(origin))
    end
  end
  local caption = tables.map(lines, function(row)
    local origins = tables.distinct(found[key_of_line(row)] or {})
    return (origins[1] or "") .. (origins[2] and (" +%d"):format(#origins - 1) or "")
  end)
  return table.concat(caption) ~= "" and tables.merge(caption, { title = "from" }) or nil
end

return captions
