-- The files that a library brings with it, and their symbols, found without running their code.

local core = require "pcrun.core"
local escape = require "pcrun.base.escape"
local tables = require "pcrun.base.tables"

local linking = {}

---@class pcrun.Object
---@field name string by which it is asked for
---@field path string
---@field is_borrowed boolean? the loader cannot find it, but the script has loaded it

---@class pcrun.Symbol
---@field kind "function"|"variable"|"thread-local variable"|"import"
---@field size integer
---@field offset integer in the file
---@field is_weak boolean?
---@field is_unique boolean? one copy serves a whole process, as for the statics of C++ templates

---Text that changes when the file is rebuilt.
---@param path string
---@return string
function linking.version(path)
  local status = core.file_status(path)
  return status and ("%d %d"):format(status.inode, status.modified) or ""
end

---@type table<string, table<string, pcrun.Symbol>>
local symbols_of = {}

---@param path string
---@return table<string, pcrun.Symbol>
function linking.symbols(path)
  local key = path .. linking.version(path)
  symbols_of[key] = symbols_of[key] or core.dynamic_symbols(path)
  return symbols_of[key]
end

---Whether every process of pcrun's has it from the start.
---@param object pcrun.Object
---@return boolean
function linking.is_c_library(object)
  local name = object.name:match "[^/]*$"
  return (name:find "^lib[cm]%.so" or name:find "^ld[-.]") ~= nil
end

---The path and build id of each, as a case has them.
---@param objects { path: string }[]
---@return { path: string, build_id: string? }[]
function linking.identify(objects)
  return tables.map(objects, function(object)
    local bytes = core.build_id(object.path) or ""
    local build_id = bytes ~= "" and ("%02x"):rep(#bytes):format(bytes:byte(1, -1)) or nil
    return { path = object.path, build_id = build_id }
  end)
end

---Asks the dynamic loader, as ldd does.
---@param ... string its arguments
---@return pcrun.Object[]? objects with no path for one that is not found
local function list(...)
  local line = escape.shell { core.loader_file() or "ld.so", ... }
  local output =
    io.popen("export LD_TRACE_LOADED_OBJECTS=1; exec " .. line .. " 2>/dev/null </dev/null")
  local text, objects = output and output:read "a" or "", {}
  if not (output and output:close()) then
    return nil
  end
  for each in text:gmatch "\t([^\n]+)" do
    local found, missing = each:match "^(.+) %(0x%x+%)$" or "", each:match "^(.+) => not found$"
    local name, path = found:match "^(.-) => (.+)$"
    path = core.real_path(path or found:match ".*/.*" or "")
    if path or missing then
      table.insert(objects, { name = missing or name or found, path = path })
    end
  end
  return objects
end

---Where the loader would find a library that is named without a folder.
---@param name string
---@return string?
function linking.search(name)
  local loaded, file = core.open_library(name, "if loaded")
  if loaded then
    return file
  end
  local objects = list("--preload", name, core.real_path "/proc/self/exe") or {}
  local found = objects[tables.positions(tables.column(objects, "name"))[name]]
  return found and found.path
end

---A library or program and all that it needs, in the order in which symbols are looked for.
---@param path string
---@param lenders table<string, pcrun.Object[]>? by soname, libraries for what is not found
---@return pcrun.Object[]? objects nothing if it cannot be loaded
---@return string? missing the name of a library that it needs
function linking.objects(path, lenders)
  local needed, objects = list(path), { { name = path, path = path } }
  for _, object in ipairs(needed or {}) do
    local lent = lenders and lenders[object.name]
    if object.path then
      table.insert(objects, object)
    elseif lent then
      table.insert(objects, { name = object.name, path = lent[1].path, is_borrowed = true })
      table.move(lent, 2, #lent, #objects + 1, objects)
    else
      return nil, object.name
    end
  end
  local first = {}
  return needed
    and tables.filter(objects, function(object)
      first[object.path] = first[object.path] or object
      return first[object.path] == object
    end)
end

return linking
