-- Whether a library would run its own code in this process, as it does in a plain program that is
-- linked to it, and how to load it so that it does.

local core = require "pcrun.core"
local files = require "pcrun.base.files"
local linking = require "pcrun.workload.linking"
local tables = require "pcrun.base.tables"

local conflicts = {}

local OF_THE_LINKER = tables.positions { "_init", "_fini", "_end", "_edata", "__bss_start" }

-- What allocators replace. The C library must call these too, so they have to come before it.
-- stylua: ignore
local OF_ALLOCATORS = tables.positions {
  "malloc", "calloc", "realloc", "free", "memalign", "posix_memalign", "aligned_alloc", "valloc",
}
-- And what they may wrap besides, which then still does its usual job.
-- stylua: ignore
local WRAPPED = tables.positions {
  "reallocarray", "strdup", "strndup", "realpath", "mallopt", "malloc_trim", "malloc_usable_size",
  "mallinfo2", "mmap", "munmap", "mremap", "madvise", "sbrk", "pthread_create", "fork",
}

---Of the files that were loaded here: the version of each; the one whose copy of each unique symbol
---is in use; and for each, a symbol of another's that its code is bound to.
---@type table<string, string>, table<string, string>, table<string, string>
local version_of, unique_in, bound_to = {}, {}, {}

---One of them that loads plug-ins from a search path of its own.
---@type string?
local plugin_loader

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

---@type pcrun.Object[]?
local started_with

---Whether the user has put a library that defines it before all others, as with LD_PRELOAD.
---@param name string
---@return boolean
local function is_preloaded(name)
  started_with = started_with or linking.objects(core.real_path "/proc/self/exe") or {}
  for index, object in ipairs(started_with) do
    local symbol = index > 1
      and not linking.is_c_library(object)
      and linking.symbols(object.path)[name]
    if symbol and symbol.kind ~= "import" then
      return true
    end
  end
  return false
end

---A symbol of these files that pcrun's own process defines too, and would win.
---@param objects pcrun.Object[]
---@param among (fun(name: string): any)?
---@return string?
local function displaced(objects, among)
  local global, libc = core.open_library(), nil
  for _, object in ipairs(objects) do
    if object.name:find "^libc%.so" then
      libc = core.open_library(object.name, "if loaded") -- from here on it wins in any program
    elseif not linking.is_c_library(object) then
      local handle = core.open_library(object.path, "if loaded")
      local found = first_defined(object, function(name)
        local address = (not among or among(name)) and core.find_symbol(global, name)
        local is_same = handle and address == core.find_symbol(handle, name)
        return address
          and not (is_same or libc and core.find_symbol(libc, name) or is_preloaded(name))
      end)
      if found then
        return found
      end
    end
  end
end

---One that would still win if the library looked among its own files first. Where pcrun was given
---another malloc, looking there at all would find the wrong one.
---@param objects pcrun.Object[]
---@return string?
local function displaced_regardless(objects)
  local libc = core.open_library("libc.so.6", "if loaded")
  local has_usual_malloc = libc
    and core.find_symbol(libc, "malloc") == core.find_symbol(core.open_library(), "malloc")
  return displaced(objects, function(name)
    return OF_ALLOCATORS[name] or not has_usual_malloc
  end)
end

---@param object pcrun.Object
---@return boolean
local function loads_plugins(object)
  local _, search_path = core.dynamic_names(object.path)
  return search_path ~= nil and linking.symbols(object.path).dlopen ~= nil
end

---@param a string
---@param b string
---@return boolean
local function is_same_file(a, b)
  local first, second = core.file_status(a), core.file_status(b)
  return first and second and first.inode == second.inode and first.size == second.size or false
end

---Why one of a library's files cannot be loaded here, or used as it is already loaded.
---@param object pcrun.Object
---@param objects pcrun.Object[] all of them
---@return string?
local function conflict_of(object, objects)
  local path, own = object.path, tables.positions(tables.column(objects, "path"))
  local is_loaded, file = core.open_library(object.name, "if loaded")
  local symbol
  if is_loaded and not is_same_file(file, path) then
    return ("it needs %s, but %s is loaded under that name"):format(path, files.canonical(file))
  elseif version_of[path] and version_of[path] ~= linking.version(path) then
    return ("an earlier build of %s is loaded"):format(path)
  elseif not is_loaded and plugin_loader and loads_plugins(object) then
    return ("it could be handed the plug-ins that %s loads"):format(plugin_loader)
  elseif not is_loaded then
    symbol = first_defined(object, function(name, each)
      return each.is_unique and unique_in[name] and not own[unique_in[name]]
    end)
  elseif not (linking.is_c_library(object) or core.open_library(objects[1].path, "if loaded")) then
    symbol = bound_to[path] or given_to(objects[1], object)
  end
  return symbol and ("it would share '%s' with a library that is loaded already"):format(symbol)
end

---Why a library that is loaded into this process now would not run its own code.
---@param objects pcrun.Object[] its own
---@return string?
function conflicts.find(objects)
  local symbol = not core.open_library(objects[1].path, "if loaded")
    and displaced_regardless(objects)
  local found = symbol and ("pcrun's own process has another '%s'"):format(symbol) or nil
  for _, object in ipairs(objects) do
    found = found or conflict_of(object, objects)
  end
  return found
end

---Remembers what later libraries could be confused by. Call it before these are loaded here.
---@param objects pcrun.Object[]
function conflicts.record(objects)
  for index, object in ipairs(objects) do
    if not core.open_library(object.path, "if loaded") then
      for name, symbol in pairs(linking.symbols(object.path)) do
        unique_in[name] = unique_in[name] or symbol.is_unique and object.path or nil
      end
      version_of[object.path] = linking.version(object.path)
      bound_to[object.path] = index > 1 and given_to(objects[1], object) or nil
      plugin_loader = plugin_loader or loads_plugins(object) and object.path or nil
    end
  end
end

---@alias pcrun.Loading "private"|"own names first"|"preloaded"|"namespace"

---How to load a library in a process where no other library is in its way.
---@param objects pcrun.Object[]
---@return pcrun.Loading
function conflicts.loading(objects)
  if not displaced(objects) then
    return "private"
  elseif not displaced_regardless(objects) then
    return "own names first"
  end
  -- What is preloaded serves pcrun too, and still comes after the names that pcrun exports.
  local of_pcrun = linking.symbols "/proc/self/exe"
  local is_in_the_way = displaced(objects, function(name)
    return of_pcrun[name] and not (OF_ALLOCATORS[name] or WRAPPED[name])
  end)
  local needs_quotes = table.concat(tables.column(objects, "path")):find "[%s:]"
  return (is_in_the_way or needs_quotes) and "namespace" or "preloaded"
end

return conflicts
