-- The files that a library brings with it, and whether it would run its own code in this process,
-- as it does in a plain program that is linked to it.

local core = require "pcrun.core"
local escape = require "pcrun.base.escape"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

local linking = {}

---@class pcrun.Object
---@field name string by which it is asked for
---@field path string

---@class pcrun.Symbol
---@field kind "function"|"variable"|"thread-local variable"|"import"
---@field size integer
---@field offset integer in the file
---@field is_weak boolean?
---@field is_unique boolean? one copy serves a whole process, as for the statics of C++ templates

local OF_THE_LINKER = tables.positions { "_init", "_fini", "_end", "_edata", "__bss_start" }

---@type table<string, table<string, pcrun.Symbol>>
local symbols_of = {}

---Of the libraries that were loaded here: the file whose copy of each unique symbol is in use, and
---for each file, a symbol of another's that its code is bound to.
---@type table<string, string>, table<string, string>
local unique_in, bound_to = {}, {}

---@param path string
---@return table<string, pcrun.Symbol>
function linking.symbols(path)
  symbols_of[path] = symbols_of[path] or core.dynamic_symbols(path)
  return symbols_of[path]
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

---Asks the dynamic loader, which runs none of their code for this.
---@param ... string its arguments
---@return pcrun.Object[]?
local function list(...)
  local line = escape.shell { core.loader_file() or "ld.so", ... }
  local output = io.popen("exec " .. line .. " 2>/dev/null </dev/null")
  local text, objects = output and output:read "a" or "", {}
  if not (output and output:close()) then
    return nil
  end
  for found in text:gmatch "\t([^\n]+) %(0x%x+%)\n" do
    local name, path = found:match "^(.-) => (.+)$"
    path = core.real_path(path or found:match ".*/.*" or "")
    if path then
      table.insert(objects, { name = name or found, path = path })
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
  local objects = list("--preload", name, "--list", core.real_path "/proc/self/exe") or {}
  local found = objects[tables.positions(tables.column(objects, "name"))[name]]
  return found and found.path
end

---A library or program and all that it needs, in the order in which symbols are looked for.
---@param path string
---@return pcrun.Object[]? objects nothing if it cannot be loaded by itself
function linking.objects(path)
  local needed = list("--list", path)
  return needed and tables.append({ { name = path, path = path } }, needed)
end

---Whether every process of pcrun's has it from the start.
---@param object pcrun.Object
---@return boolean
local function is_c_library(object)
  local name = object.name:match "[^/]*$"
  return (name:find "^lib[cm]%.so" or name:find "^ld[-.]") ~= nil
end

---The first, in order of name, of the symbols that a file defines and that pass a test.
---@param object pcrun.Object
---@param test fun(name: string, symbol: pcrun.Symbol): any
---@return string?
local function first_defined(object, test)
  local first
  for name, symbol in pairs(linking.symbols(object.path)) do
    local is_own = symbol.kind ~= "import" and not (OF_THE_LINKER[name] or name:find "^pcrun_")
    if is_own and (not first or name < first) and test(name, symbol) then
      first = name
    end
  end
  return first
end

---A symbol of the library's that the code of a file that it needs would use, as libstdc++ uses a
---program's `operator new`.
---@param library pcrun.Object
---@param needed pcrun.Object
---@return string?
local function given_to(library, needed)
  local theirs = linking.symbols(needed.path)
  return first_defined(library, function(name, symbol)
    return theirs[name] and (theirs[name].kind == "import" or not symbol.is_weak)
  end)
end

---A symbol of these files that pcrun's own process defines too, and would win.
---@param objects pcrun.Object[]
---@param pattern string? that its name must match
---@return string?
function linking.displaced(objects, pattern)
  local global, libc = core.open_library(), nil
  for _, object in ipairs(objects) do
    if object.name:find "^libc%.so" then
      libc = core.open_library(object.name, "if loaded") -- from here on it wins in any program
    elseif not is_c_library(object) then
      local handle = core.open_library(object.path, "if loaded")
      local found = first_defined(object, function(name)
        local address = name:find(pattern or "") and core.find_symbol(global, name)
        local is_same = handle and address == core.find_symbol(handle, name)
        return address and not is_same and not (libc and core.find_symbol(libc, name))
      end)
      if found then
        return found
      end
    end
  end
end

---@param a string
---@param b string
---@return boolean
local function is_same_file(a, b)
  local first, second = core.file_status(a), core.file_status(b)
  return first and second and first.inode == second.inode and first.size == second.size or false
end

---Why a library that is loaded into this process now would not run its own code.
---@param objects pcrun.Object[] its own
---@return string?
function linking.conflict(objects)
  if core.open_library(objects[1].path, "if loaded") then
    return nil
  end
  local own, symbol = tables.positions(tables.column(objects, "path")), linking.displaced(objects)
  if symbol then
    return ("pcrun's own process has another '%s'"):format(symbol)
  end
  for _, object in ipairs(objects) do
    local is_loaded, file = core.open_library(object.name, "if loaded")
    if is_loaded and not is_same_file(file, object.path) then
      return ("it needs %s, but %s is loaded under that name"):format(
        object.path,
        files.canonical(file)
      )
    elseif not is_loaded then
      symbol = first_defined(object, function(name, each)
        return each.is_unique and unique_in[name] and not own[unique_in[name]]
      end)
    elseif not is_c_library(object) then
      symbol = bound_to[object.path] or given_to(objects[1], object)
    end
    if symbol then
      return ("it would share '%s' with a library that is loaded already"):format(symbol)
    end
  end
end

---Remembers what later libraries could be confused by. Call it before these are loaded here.
---@param objects pcrun.Object[]
function linking.record(objects)
  for index, object in ipairs(objects) do
    if not core.open_library(object.path, "if loaded") then
      for name, symbol in pairs(linking.symbols(object.path)) do
        unique_in[name] = unique_in[name] or symbol.is_unique and object.path or nil
      end
      bound_to[object.path] = index > 1 and given_to(objects[1], object) or nil
    end
  end
end

return linking
