-- The vendors' tables of events and metrics, in the layout of perf's pmu-events folder.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local json = require "pcrun.base.json"
local machine = require "pcrun.base.machine"

local cpu_tables = {}

---An event or a metric as its file has it, with the vendor's own keys.
---@alias pcrun.TableRow table<string, string>

---Rows by their names in lower case. A name has a row for each kind of core or box.
---@class pcrun.CpuTables
---@field events table<string, pcrun.TableRow[]>
---@field metrics table<string, pcrun.TableRow[]>
---@field groups table<string, { name: string, [integer]: pcrun.TableRow }>

---@class pcrun.TablesPlace
---@field folder string? the data folder
---@field id string? the CPU's, as in GenuineIntel-6-8F-8
---@field name string? of its tables, as in sapphirerapids
---@field version string?
---@field problem string? why there are none

---@return string?
local function data_folder()
  local chosen, data = os.getenv "PCRUN_TABLES" or "", os.getenv "XDG_DATA_HOME" or ""
  local home = os.getenv "HOME" or ""
  if chosen ~= "" then
    return require("pcrun.base.folder").from_start(chosen)
  end
  local base = data:find "^/" and data or home ~= "" and home .. "/.local/share"
  return base and base .. "/pcrun/pmu-events" or nil
end

---A pattern names the stepping only where the tables differ by it.
---@param pattern string
---@param id string
---@param path string of the map
---@return boolean
local function is_named(pattern, id, path)
  local has_stepping = select(2, pattern:gsub("%b[]", ""):gsub("%-", "")) == 3
  local matches =
    core.matches(("^(%s)$"):format(pattern), has_stepping and id or id:match "^(.*)%-")
  if matches == nil then
    errors.raise("%s: '%s' is not a regular expression", path, pattern)
  end
  return matches == true
end

---Finds this CPU's tables without reading them.
---@param root string
---@return pcrun.TablesPlace
function cpu_tables.locate(root)
  local folder = data_folder()
  local place = { folder = folder and root .. folder, id = machine.cpu_id(root) }
  local path = folder and place.folder .. "/arch/x86/mapfile.csv"
  local map = path and files.read(path)
  if not place.id then
    place.problem = "the vendors' tables are read only for x86 CPUs"
  elseif not (path and map) then
    place.problem = "the vendors' tables are not installed; see 'pcrun tables --help'"
  else
    for pattern, version, name in map:gmatch "\n([^#,\n][^,\n]*),([^,\n]*),([^,\n]*),core" do
      if is_named(pattern, place.id, path) then
        place.name, place.version = name, version
        return place
      end
    end
    place.problem = ("the tables in %s have nothing for this CPU, %s"):format(folder, place.id)
  end
  return place
end

---@param path string
---@return table
local function read_rows(path)
  local text, problem = files.read(path)
  local rows, _
  if text then
    rows, _, problem = json.decode(text, 1)
  end
  if problem or type(rows) ~= "table" then
    errors.raise("cannot read the table %s: %s", path, problem or "it is not a list")
  end
  for index, row in ipairs(rows) do
    for key, value in pairs(type(row) == "table" and row or { row = {} }) do
      if type(value) == "table" then
        errors.raise("cannot read the table %s: item %d is not an event or a metric", path, index)
      end
      row[key] = tostring(value)
    end
  end
  return rows
end

---@param lists table<string, table>
---@param name string
---@param row pcrun.TableRow
local function file_under(lists, name, row)
  local key = name:lower()
  lists[key] = lists[key] or { name = name }
  table.insert(lists[key], row)
end

---@param folder string
---@return pcrun.CpuTables
local function read_folder(folder)
  local names, problem = core.list_folder(folder)
  if not names then
    errors.raise("cannot read the tables in %s: %s", folder, problem)
  end
  table.sort(names)
  local found = { events = {}, metrics = {}, groups = {} }
  for _, name in ipairs(names) do
    for _, row in ipairs(name:find "%.json$" and read_rows(folder .. "/" .. name) or {}) do
      if row.MetricName and row.MetricExpr then
        -- One of Intel's has a stray space, with which it could not be asked for.
        row.MetricName = row.MetricName:gsub("%s", "")
        file_under(found.metrics, row.MetricName, row)
        for group in (row.MetricGroup or ""):gmatch "[^;%s]+" do
          file_under(found.groups, group, row)
        end
      elseif row.EventName then
        file_under(found.events, row.EventName, row)
      end
    end
  end
  return found
end

---@param place pcrun.TablesPlace
---@return pcrun.CpuTables
function cpu_tables.read(place)
  return place.name and read_folder(place.folder .. "/arch/x86/" .. place.name)
    or { events = {}, metrics = {}, groups = {} }
end

---@type table<string, pcrun.CpuTables>
local by_root = {}

---This CPU's tables, which are empty if it has none. They are read once in a run.
---@param pmus pcrun.Pmus
---@return pcrun.CpuTables
function cpu_tables.of(pmus)
  by_root[pmus.root] = by_root[pmus.root] or cpu_tables.read(cpu_tables.locate(pmus.root))
  return by_root[pmus.root]
end

---@param row pcrun.TableRow
---@return number scale
---@return string? unit
function cpu_tables.scale_of(row)
  local text = row.ScaleUnit or ""
  local digits = text:match "^[%d.]+[eE][-+]?%d+" or text:match "^[%d.]*"
  local unit = text:sub(#digits + 1):match "^%s*(.-)%s*$"
  return tonumber(digits) or 1, unit ~= "" and unit or nil
end

return cpu_tables
