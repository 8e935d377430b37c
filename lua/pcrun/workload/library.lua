-- pc.load and pc.kernel: the workloads, functions and variables of a shared library.

local arguments = require "pcrun.workload.arguments"
local bound = require "pcrun.workload.bound"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local loaded_files = require "pcrun.workload.loaded"
local specification = require "pcrun.workload.specification"
local suite = require "pcrun.workload.suite"
local tables = require "pcrun.base.tables"
local workload = require "pcrun.workload"

local library = {}

local WORKLOAD_PREFIX, PARAMETERS_PREFIX = "pcrun_workload_", "pcrun_parameters_"
local LIKE_A_METHOD = "%s has a workload named '%s', like a library's method; rename it"

---Any other field is one of the library's workloads.
---@class pcrun.Library
---@field [string] pcrun.Workload
local Library = {}

---Kept apart, so that every field of a library is free to name a workload.
---@type table<table, pcrun.Loaded>
local loaded_of = setmetatable({}, { __mode = "k" })

---@type table<pcrun.Loaded, pcrun.Library>
local library_of = {}

---@type pcrun.WorkloadKind
local NATIVE = {
  name = "native",
  repeatable = true,
  threaded = true,
  accepts = function(self)
    return self.declared
  end,
  prepare = function(self, options)
    local address = self.loaded:address(WORKLOAD_PREFIX .. self.symbol)
    local params = self.loaded:own_addresses(self.params)
    return core.native_job(specification.new(self, options, params), address)
  end,
}

---@param loaded pcrun.Loaded
---@return string[] workloads
---@return string[] others
local function exports(loaded)
  local workloads, others = {}, {}
  for _, name in ipairs(loaded:names()) do
    if name:find "^pcrun_" then
      workloads[#workloads + 1] = name:match("^" .. WORKLOAD_PREFIX .. "(.+)")
    else
      table.insert(others, name)
    end
  end
  return workloads, others
end

---@param loaded pcrun.Loaded
---@return string[] names its own in order of name, and then its suite's
local function workload_names(loaded)
  return tables.append(exports(loaded), tables.column(suite.cases(loaded), "name"))
end

---@param loaded pcrun.Loaded
---@param name string
---@return pcrun.Workload?
local function find_workload(loaded, name)
  if not loaded:symbol(WORKLOAD_PREFIX .. name) then
    for _, case in ipairs(suite.cases(loaded)) do
      if case.name == name then
        return suite.workload(loaded, case)
      end
    end
    return nil
  end
  local fields = { name = name, symbol = name, loaded = loaded }
  local is_declared, _, read = loaded:symbol(PARAMETERS_PREFIX .. name)
  if is_declared then
    fields.declared = {}
    for word in read():gmatch "[^%s,]+" do
      table.insert(fields.declared, word)
    end
  end
  return workload.new(NATIVE, fields)
end

---@param self any
---@param name any
---@param wanted string? "function" or "variable"
---@return pcrun.Loaded
---@return integer size
local function check_symbol(self, name, wanted)
  local loaded = loaded_of[self]
  if not loaded or type(name) ~= "string" then
    errors.raise 'call a library\'s methods with a colon and a symbol, as in lib:bind("f", 1)'
  end
  local kind, size = loaded:symbol(name)
  if not kind and find_workload(loaded, name) then
    errors.raise("'%s' is a workload of %s; use it as lib.%s", name, loaded.title, name)
  elseif not kind then
    local _, names = exports(loaded)
    local hint = errors.hint(name, names)
    if table.concat(names, " "):find("_Z" .. #name .. name, 1, true) then
      hint = '; in C++, declare it extern "C"'
    end
    errors.raise("%s exports no symbol '%s'%s", loaded.title, name, hint)
  elseif wanted and kind ~= wanted then
    errors.raise("'%s' is a %s; a plain %s is needed here", name, kind, wanted)
  end
  return loaded, size
end

---A workload in which an iteration is one call of the function, made from C.
---@param name string
---@param ... integer|string|pcrun.Buffer|pcrun.Float
---@return pcrun.Workload
function Library:bind(name, ...)
  return bound.new(check_symbol(self, name, "function"), name, ...)
end

---Calls the function at once. Of an `int` result, only the low 32 bits mean anything.
---@param name string
---@param ... integer|string|pcrun.Buffer|pcrun.Float
---@return integer
function Library:call(name, ...)
  local loaded = check_symbol(self, name, "function")
  return require("pcrun.workload.direct-call").call(
    loaded,
    name,
    arguments.sort(name, table.pack(...))
  )
end

---@param name string
---@return integer
function Library:address(name)
  local loaded = check_symbol(self, name)
  loaded.is_touched = true
  return loaded:address(name) --[[@as integer]]
end

---An event that reads the `uint64_t` of that name in each case's own library.
---@param name string
---@param owner pcrun.Loaded? whose it is where a case has no library, as a Lua workload has none
---@return pcrun.Event
function library.counter(name, owner)
  local function locate(loaded)
    loaded = loaded and loaded.file and loaded or owner or loaded_files.kernels
    local kind, size = loaded:symbol(name)
    if kind ~= "variable" or size ~= 8 then
      return nil, ("%s exports no uint64_t of that name"):format(loaded.title)
    end
    return loaded:address(name)
  end
  local key = ("variable:%s:%s"):format(owner and owner.file, name)
  return {
    is_event = true,
    source = "variable",
    name = name,
    key = key,
    locate = locate,
    encodings = {},
  }
end

---@param name string
---@return pcrun.Event
function Library:counter(name)
  local loaded, size = check_symbol(self, name, "variable")
  if size ~= 8 then
    errors.raise("'%s' has %d bytes; a counter must be a uint64_t", name, size)
  end
  return library.counter(name, loaded)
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
  local names = workload_names(loaded)
  if not loaded.file then
    errors.unknown("kernel", name, names)
  elseif loaded:symbol(name) then
    errors.raise("'%s' is not a PCRUN_WORKLOAD; call it through lib:bind(\"%s\")", name, name)
  end
  tables.append(names, tables.keys(methods))
  errors.raise("%s has no workload '%s'%s", loaded.title, name, errors.hint(name, names))
end

---@param self table
---@return fun(): string?, pcrun.Workload?
local function each_workload(self)
  local names, position = workload_names(loaded_of[self]), 0
  return function()
    position = position + 1
    if loaded_of[self].file and methods[names[position]] then
      errors.raise(LIKE_A_METHOD, loaded_of[self].title, names[position])
    end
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
library.kernels = wrap(loaded_files.kernels)

---@param file string a full path, or a name for the dynamic loader to find
---@param title string
---@param placed (fun(process: integer, seed: integer): string?)?
---@return pcrun.Library
function library.open(file, title, placed)
  local loaded = loaded_files.open(file, title)
  for _, name in ipairs(tables.keys(methods)) do
    if loaded:symbol(WORKLOAD_PREFIX .. name) then
      errors.raise(LIKE_A_METHOD, title, name)
    end
  end
  loaded.placed, library_of[loaded] = placed, library_of[loaded] or wrap(loaded)
  return library_of[loaded]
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
