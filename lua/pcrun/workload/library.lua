-- pc.load and pc.kernel: the workloads, functions and variables of a shared library.

local arguments = require "pcrun.workload.arguments"
local bound = require "pcrun.workload.bound"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local specification = require "pcrun.workload.specification"
local tables = require "pcrun.base.tables"
local workload = require "pcrun.workload"

local library = {}

local WORKLOAD_PREFIX, PARAMETERS_PREFIX = "pcrun_workload_", "pcrun_parameters_"

---@class pcrun.Loaded
---@field handle lightuserdata
---@field file string? absent for pcrun's own kernels
---@field title string what messages call it
---@field placed (fun(process: integer, seed: integer): string)? its file for a fresh process
---@field kept table memory that `call` has shown it
---@field is_touched boolean? whether the script has called into it or taken an address

---Any other field is one of the library's workloads.
---@class pcrun.Library
---@field [string] pcrun.Workload
local Library = {}

---Kept apart, so that every field of a library is free to name a workload.
---@type table<table, pcrun.Loaded>
local loaded_of = setmetatable({}, { __mode = "k" })

---@type table<string, pcrun.Library>, table<string, string>
local by_file, version_of = {}, {}

---@type pcrun.WorkloadKind
local NATIVE = {
  name = "native",
  repeatable = true,
  threaded = true,
  accepts = function(self)
    return self.declared
  end,
  prepare = function(self, options)
    return core.native_job(specification.new(self, options, self.params), self.address)
  end,
}

---@param loaded pcrun.Loaded
---@return string[] workloads
---@return string[] others
local function exports(loaded)
  local workloads, others = {}, {}
  for name in core.exported_names(loaded.file or "/proc/self/exe"):gmatch "[^\n]+" do
    if name:find "^pcrun_" then
      workloads[#workloads + 1] = name:match("^" .. WORKLOAD_PREFIX .. "(.+)")
    else
      table.insert(others, name)
    end
  end
  table.sort(workloads)
  table.sort(others)
  return workloads, others
end

---@param loaded pcrun.Loaded
---@param name string
---@return pcrun.Workload?
local function find_workload(loaded, name)
  local address = core.find_symbol(loaded.handle, WORKLOAD_PREFIX .. name)
  if not address then
    return nil
  end
  local list, declared = core.find_symbol(loaded.handle, PARAMETERS_PREFIX .. name), nil
  if list then
    declared = {}
    for word in core.text_at(list):gmatch "[^%s,]+" do
      declared[#declared + 1] = word
    end
  end
  local fields = { name = name, symbol = name, loaded = loaded, address = address }
  fields.declared = declared
  return workload.new(NATIVE, fields)
end

---@param self any
---@param name any
---@param wanted string? "function" or "variable"
---@return integer address
---@return integer size
local function find_symbol(self, name, wanted)
  local loaded = loaded_of[self]
  if not loaded or type(name) ~= "string" then
    errors.raise 'call a library\'s methods with a colon and a symbol, as in lib:bind("f", 1)'
  end
  local address, kind, size = core.find_symbol(loaded.handle, name)
  if not address and find_workload(loaded, name) then
    errors.raise("'%s' is a workload of %s; use it as lib.%s", name, loaded.title, name)
  elseif not address then
    local _, names = exports(loaded)
    local hint = errors.hint(name, names)
    if table.concat(names, " "):find("_Z" .. #name .. name, 1, true) then
      hint = '; in C++, declare it extern "C"'
    end
    errors.raise("%s exports no symbol '%s'%s", loaded.title, name, hint)
  elseif wanted and kind ~= wanted then
    errors.raise("'%s' is a %s; a plain %s is needed here", name, kind, wanted)
  end
  return address, size
end

---A workload in which an iteration is one call of the function, made from C.
---@param name string
---@param ... integer|string|pcrun.Buffer|pcrun.Float
---@return pcrun.Workload
function Library:bind(name, ...)
  local address = find_symbol(self, name, "function")
  return bound.new(loaded_of[self], name, address, ...)
end

---Calls the function at once. Of an `int` result, only the low 32 bits mean anything.
---@param name string
---@param ... integer|string|pcrun.Buffer|pcrun.Float
---@return integer
function Library:call(name, ...)
  local address, loaded = find_symbol(self, name, "function"), loaded_of[self]
  local integers, floats = arguments.sort(name, table.pack(...))
  loaded.is_touched = true
  integers = arguments.registers(integers, loaded.kept)
  return core.call({ address = address, integers = integers, floats = floats }, name)
end

---@param name string
---@return integer
function Library:address(name)
  local address = find_symbol(self, name)
  loaded_of[self].is_touched = true
  return address
end

---An event that reads an exported `uint64_t`.
---@param name string
---@return pcrun.Event
function Library:counter(name)
  local address, size = find_symbol(self, name, "variable")
  if size ~= 8 then
    errors.raise("'%s' has %d bytes; a counter must be a uint64_t", name, size)
  end
  return {
    is_event = true,
    source = "variable",
    name = name,
    key = ("variable:%x"):format(address),
    address = address,
    owner = loaded_of[self],
    encodings = {},
  }
end

local methods = {}
for name, method in pairs(Library) do
  methods[name] = errors.public(method)
end

---@param self table
---@param name any
---@return any
local function index(self, name)
  local loaded = loaded_of[self]
  if type(name) ~= "string" or loaded.file and methods[name] then
    return methods[name]
  end
  local found = find_workload(loaded, name)
  if found then
    return found
  end
  local names = exports(loaded)
  if not loaded.file then
    errors.unknown("kernel", name, names)
  elseif core.find_symbol(loaded.handle, name) then
    errors.raise("'%s' is not a PCRUN_WORKLOAD; call it through lib:bind(\"%s\")", name, name)
  end
  tables.append(names, tables.keys(methods))
  errors.raise("%s has no workload '%s'%s", loaded.title, name, errors.hint(name, names))
end

---Visits the workloads in order of name.
---@param self table
---@return fun(): string?, pcrun.Workload?
local function each_workload(self)
  local names, position = exports(loaded_of[self]), 0
  return function()
    position = position + 1
    return names[position], names[position] and self[names[position]]
  end
end

local META = { __name = "pcrun.library", __index = index, __pairs = each_workload }

---@param loaded pcrun.Loaded
---@return pcrun.Library
local function wrap(loaded)
  local self = setmetatable({}, META)
  loaded_of[self] = loaded
  return self
end

---@type table<string, pcrun.Workload>
library.kernels = wrap { handle = core.open_library(), title = "pcrun", kept = {} }

---@param file string a full path, or a name for the dynamic loader to find
---@param title string
---@param placed (fun(process: integer, seed: integer): string)?
---@return pcrun.Library
function library.open(file, title, placed)
  local handle, found = core.open_library(file)
  if not handle then
    errors.raise(
      "cannot load %s: %s",
      title,
      (found:gsub("^" .. file:gsub("%p", "%%%0") .. ": ", ""))
    )
  end
  -- The loader would hand back the old code, and the numbers would be that code's.
  local status = core.file_status(found)
  local version = status and ("%d %d"):format(status.inode, status.modified) or ""
  if (version_of[found] or version) ~= version then
    errors.raise("%s has changed since it was loaded; give the new build another name", title)
  end
  for _, name in ipairs(tables.keys(methods)) do
    if core.find_symbol(handle, WORKLOAD_PREFIX .. name) then
      errors.raise("%s has a workload named '%s', like a library's method; rename it", title, name)
    end
  end
  version_of[found] = version
  by_file[found] = by_file[found]
    or wrap { handle = handle, file = found, title = title, kept = {}, placed = placed }
  return by_file[found]
end

---Loads a library beside the script, from the current folder, or from the system's.
---@param path string
---@return pcrun.Library
function library.load(path)
  if type(path) ~= "string" or path == "" then
    errors.raise("pc.load takes the path of a shared library, not %s", errors.describe(path))
  elseif path:find "%.c$" or path:find "%.c[cpx]+$" then
    errors.raise("%s is source code; use pc.compile", path)
  end
  local found = files.locate(path)
  return library.open(found and core.real_path(found) or path, path)
end

return library
