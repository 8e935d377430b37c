-- A shared library behind pc.load. It is loaded into this process at once if it would run its own
-- code here. Otherwise it waits: a verb gives it a worker, and anything else a link namespace.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local linking = require "pcrun.workload.linking"
local tables = require "pcrun.base.tables"

---@class pcrun.Loaded
---@field file string? absent for pcrun's own kernels
---@field title string what messages call it
---@field objects pcrun.Object[]? absent if it cannot be loaded by itself, and in its worker
---@field identities { path: string, build_id: string? }[]? of those, or of its own file
---@field conflict string? why it would not run its own code in this process
---@field loading pcrun.Loading how it is loaded where nothing conflicts
---@field borrowed string[] files that it needs and the loader cannot find
---@field handle lightuserdata? once it is loaded here
---@field is_in_namespace boolean?
---@field bound_allocator string? a function such as malloc that a workload of it calls directly
---@field float_mode integer? if its constructors chose one
---@field kept table memory that `call` has shown it
---@field is_touched boolean? whether the script has called into it here, or taken an address
---@field has_run_here boolean? then its variables are this process's
---@field worker pcrun.Worker? where it has run, and its variables are
---@field worker_calls pcrun.WorkerCalls? those that the script has made there
---@field replaced table<any, integer> for each address that they returned, the one that is here
---@field placed (fun(process: integer, seed: integer): string?)? its file for a fresh process
---@field package version string
local Loaded = {}
Loaded.__index = Loaded

local loaded = {}

---@type table<string, pcrun.Loaded>
local by_file = {}

---By soname, the files of the latest library that the script has loaded.
---@type table<string, pcrun.Object[]>
local lenders = {}

---The CPUs that pcrun had before any library could choose, as OpenMP's does.
---@type integer[]?
loaded.first_cpus = nil

---@package
---@return string
function Loaded:current_version()
  local paths = tables.column(self.objects or { { path = self.file } }, "path")
  return table.concat(tables.map(paths, linking.version), " ")
end

---@package
---@param loading pcrun.Loading
function Loaded:open(loading)
  local neighbour
  for index = #self.borrowed, 1, -1 do
    neighbour = core.open_library(self.borrowed[index], loading, neighbour)
  end
  local handle, problem, float_mode = core.open_library(self.file, loading, neighbour)
  if not handle and loading ~= "namespace" and problem:find "undefined symbol" then
    -- A workload may call zlib or elfutils without linking them, as 0.1.0 offered them to all.
    local name, elfutils =
      problem:match "undefined symbol: ([%w_]+)", core.open_library "libdw.so.1"
    if
      elfutils
      and core.find_symbol(elfutils, name)
      and core.open_library("libdw.so.1", "global")
    then
      self.objects, handle, problem, float_mode = nil, core.open_library(self.file, loading)
      self.version = self:current_version()
    end
  end
  if not handle then
    problem = problem:gsub("^" .. self.file:gsub("%p", "%%%0") .. ": ", "")
    if loading == "namespace" and self.conflict and not problem:find "undefined symbol" then
      local text = "%s cannot share memory with the script: %s, and it cannot be kept apart (%s)"
      errors.raise(text .. "; set it up in a PCRUN_FIXTURE", self.title, self.conflict, problem)
    end
    errors.raise("cannot load %s: %s", self.title, problem)
  end
  self.handle, self.float_mode, self.is_in_namespace = handle, float_mode, loading == "namespace"
end

---Whether its files are still those that were given.
---@return boolean
function Loaded:is_unchanged()
  return not self.file or self.version == self:current_version()
end

---Raises unless it is.
function Loaded:check_unchanged()
  if not self:is_unchanged() then
    errors.raise("%s has changed since it was loaded; give the new build another name", self.title)
  end
end

---A library that the script has called into, and whose variables this one's code would use.
---@package
---@return pcrun.Loaded?
function Loaded:touched_neighbour()
  for index, object in ipairs(self.objects or {}) do
    for _, other in pairs(by_file) do
      local is_shared = other.file == object.path
      -- Both need one file, which the other may have configured.
      if self.handle and index > 1 and not linking.is_c_library(object) then
        is_shared = tables.positions(tables.column(other.objects or {}, "path"))[object.path] ~= nil
      end
      if is_shared and other.is_touched and other ~= self then
        return other
      end
    end
  end
end

---Whether the script has called into it here, or into a library whose variables it uses.
---@return boolean
function Loaded:shares_memory()
  return self.is_touched or self:touched_neighbour() ~= nil
end

---A symbol's address in this process, where the library runs from now on.
---@param name string
---@return integer?
function Loaded:address(name)
  if not self.handle then
    self:check_unchanged()
    local other = self:touched_neighbour()
    if other and not linking.is_c_library(other.objects[1]) then
      local text = "%s would not see what the script has done with %s: %s"
      errors.raise(text .. "; set it up in a PCRUN_FIXTURE", self.title, other.title, self.conflict)
    end
    self:open "namespace"
  end
  self.has_run_here = true
  if self.worker_calls then
    self.worker_calls.repeat_here(self)
  end
  return (core.find_symbol(self.handle, name))
end

---Arguments or parameters, with what stands here for any address that came from its worker.
---@generic T: table
---@param values T
---@return T
function Loaded:own_addresses(values)
  local own = {}
  for key, value in pairs(values) do
    own[key] = self.replaced[value] or value
  end
  return own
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
    local symbol = linking.symbols(object.path)[name]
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

---Its own file and those that it needs, also in its worker.
---@return string[]
function Loaded:files()
  local objects = self.objects or self.file and self.file:find "/" and linking.objects(self.file)
  return objects and tables.column(objects, "path") or { self.file }
end

---The names that its own file defines, in order.
---@return string[]
function Loaded:names()
  local symbols = linking.symbols(self.file or "/proc/self/exe")
  return tables.filter(tables.keys(symbols), function(name)
    return symbols[name].kind ~= "import"
  end)
end

---@param fields table
---@return pcrun.Loaded
local function new(fields)
  local self =
    setmetatable(tables.merge({ kept = {}, replaced = {}, borrowed = {} }, fields), Loaded)
  self.version = self.file and self:current_version() or ""
  return self
end

loaded.kernels = new { handle = core.open_library(), title = "pcrun" }

---@param file string a full path, or a name for the dynamic loader to find
---@param title string
---@return pcrun.Loaded
function loaded.open(file, title)
  local conflicts = require "pcrun.workload.conflicts"
  file = not file:find "/" and linking.search(file) or file
  if by_file[file] then
    -- The loader would hand back the old code, and the numbers would be that code's.
    by_file[file]:check_unchanged()
    return by_file[file]
  end
  local objects, missing
  if file:find "/" then
    objects, missing = linking.objects(file, lenders)
  end
  if missing then
    -- Left to itself, the loader would take any library of that name, even another build's.
    local text = "cannot load %s: it needs %s, which is not found; "
    errors.raise(text .. "give it an rpath, or pc.load that library first", title, missing)
  end
  local self = new { file = file, title = title, objects = objects, loading = "private" }
  self.identities = linking.identify(objects or { { path = file } })
  loaded.first_cpus = loaded.first_cpus or core.get_affinity()
  if objects then
    self.conflict, self.loading = conflicts.find(objects), conflicts.loading(objects)
    for _, object in ipairs(objects) do
      if object.is_borrowed then
        table.insert(self.borrowed, object.path)
      end
    end
    lenders[core.dynamic_names(file) or file] = objects
  end
  if not self.conflict then
    conflicts.record(objects or {})
    self:open(self.loading == "own names first" and self.loading or "private")
  end
  by_file[file] = self
  return self
end

---In a worker: loads the one library that it is for. Its parent has looked into it already.
---@param fields pcrun.Loaded its file, title, conflict, loading and borrowed
---@param cpus integer[] for its constructors to see
function loaded.adopt(fields, cpus)
  local self, loading = new(fields), fields.loading
  if loading == "preloaded" then
    -- The loader ignores LD_PRELOAD if pcrun has been given a capability.
    loading = core.open_library(self.file, "if loaded") and "private" or "namespace"
  end
  core.set_affinity(cpus)
  by_file[self.file] = self
  self:open(loading)
end

return loaded
