-- A shared library behind pc.load. It is loaded into this process at once if it would run its own
-- code here. Otherwise it waits: a verb gives it a worker, and anything else a link namespace.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

---@class pcrun.Loaded
---@field file string? absent for pcrun's own kernels
---@field title string what messages call it
---@field objects pcrun.Object[]? absent if it cannot be loaded by itself, and in its worker
---@field identities { path: string, build_id: string? }[]? of those, or of its own file
---@field conflict string? why it would not run its own code in this process
---@field handle lightuserdata? once it is loaded here
---@field float_mode integer? if its constructors chose one
---@field kept table memory that `call` has shown it
---@field is_touched boolean? whether the script has called into it here, or taken an address
---@field has_run_here boolean? then its variables are this process's
---@field worker pcrun.Worker? where it has run, and its variables are
---@field placed (fun(process: integer, seed: integer): string)? gives its file for a fresh process
---@field package version string
local Loaded = {}
Loaded.__index = Loaded

local loaded = {}

---@type table<string, pcrun.Loaded>
local by_file = {}

---@param file string
---@return string
local function version_of(file)
  local status = core.file_status(file)
  return status and ("%d %d"):format(status.inode, status.modified) or ""
end

---@package
---@param where "private"|"namespace"
function Loaded:open(where)
  local handle, problem, float_mode = core.open_library(self.file, where)
  if not handle and where == "private" and problem:find "undefined symbol" then
    -- A workload may call zlib or elfutils without linking them, as 0.1.0 offered them to all.
    local name, elfutils =
      problem:match "undefined symbol: ([%w_]+)", core.open_library "libdw.so.1"
    if
      elfutils
      and core.find_symbol(elfutils, name)
      and core.open_library("libdw.so.1", "global")
    then
      self.objects, handle, problem, float_mode = nil, core.open_library(self.file)
    end
  end
  if not handle then
    problem = problem:gsub("^" .. self.file:gsub("%p", "%%%0") .. ": ", "")
    if where == "namespace" and not problem:find "undefined symbol" then
      local text = "%s cannot share memory with the script: %s, and it cannot be kept apart (%s)"
      errors.raise(text .. "; set it up in a PCRUN_FIXTURE", self.title, self.conflict, problem)
    end
    errors.raise("cannot load %s: %s", self.title, problem)
  end
  self.handle, self.float_mode = handle, float_mode
end

---Whether the file is still the one that was given.
---@return boolean
function Loaded:is_unchanged()
  return not self.file or self.version == version_of(self.file)
end

---Raises unless it is.
function Loaded:check_unchanged()
  if not self:is_unchanged() then
    errors.raise("%s has changed since it was loaded; give the new build another name", self.title)
  end
end

---A symbol's address in this process, where the library runs from now on.
---@param name string
---@return integer?
function Loaded:address(name)
  if not self.handle then
    self:check_unchanged()
    self:open "namespace"
  end
  self.has_run_here = true
  return (core.find_symbol(self.handle, name))
end

---A symbol of the library's, or of one that it needs. The library need not be loaded.
---@param name string
---@return string? kind
---@return integer size
---@return fun(): string read gives the text that it holds
function Loaded:symbol(name)
  if self.handle then
    local address, kind, size = core.find_symbol(self.handle, name)
    return kind, size, function()
      return core.text_at(address)
    end
  end
  for _, object in ipairs(self.objects) do
    local symbol = require("pcrun.workload.linking").symbols(object.path)[name]
    if symbol and symbol.kind ~= "import" then
      return symbol.kind,
        symbol.size,
        function()
          local file <close> = assert(io.open(object.path, "rb"))
          file:seek("set", symbol.offset)
          return file:read(symbol.size):match "[^\0]*"
        end
    end
  end ---@diagnostic disable-line: missing-return
end

---The names that its own file defines, in order.
---@return string[]
function Loaded:names()
  local symbols = require("pcrun.workload.linking").symbols(self.file or "/proc/self/exe")
  return tables.filter(tables.keys(symbols), function(name)
    return symbols[name].kind ~= "import"
  end)
end

---Whether the script has called into it, or into a library that it needs.
---@return boolean
function Loaded:shares_memory()
  for _, object in ipairs(self.objects or {}) do
    if by_file[object.path] and by_file[object.path].is_touched then
      return true
    end
  end
  return self.is_touched == true
end

---@param fields table
---@return pcrun.Loaded
local function new(fields)
  fields.kept, fields.version = {}, fields.file and version_of(fields.file)
  return setmetatable(fields, Loaded)
end

loaded.kernels = new { handle = core.open_library(), title = "pcrun" }

---@param file string a full path, or a name for the dynamic loader to find
---@param title string
---@return pcrun.Loaded
function loaded.open(file, title)
  local linking = require "pcrun.workload.linking"
  file = not file:find "/" and linking.search(file) or file
  if by_file[file] then
    -- The loader would hand back the old code, and the numbers would be that code's.
    by_file[file]:check_unchanged()
    return by_file[file]
  end
  local self = new { file = file, title = title, objects = file:find "/" and linking.objects(file) }
  self.identities = linking.identify(self.objects or { { path = file } })
  self.conflict = self.objects and linking.conflict(self.objects)
  if not self.conflict then
    linking.record(self.objects or {})
    self:open "private"
  end
  by_file[file] = self
  return self
end

---In a worker: loads the one library that it is for. Its parent has looked into it already.
---@param file string
---@param title string
---@param conflict string? if even here it needs a namespace
function loaded.adopt(file, title, conflict)
  by_file[file] = new { file = file, title = title, conflict = conflict }
  by_file[file]:open(conflict and "namespace" or "private")
end

return loaded
