-- lib:bind: a workload in which an iteration is one call of a library's function, made from C.

local arguments = require "pcrun.workload.arguments"
local check = require "pcrun.workload.check"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local specification = require "pcrun.workload.specification"
local tables = require "pcrun.base.tables"
local workload = require "pcrun.workload"

local bound = {}

---@class pcrun.Bound: pcrun.Workload
---@field check (fun(result: integer): boolean, string?)?
---@field is_checked boolean? its results are kept, also in a process that lacks `check`
---@field returns string? the result's type
---@field bytes integer? in an iteration
---@field items integer?

---The plain fields that its options set, which must go with it to another process.
bound.FIELDS = { "is_checked", "returns", "bytes", "items" }

local OPTIONS =
  { bytes = "number|string", items = "number", check = "function", returns = "string" }

-- A call by address cannot be counted as an allocation.
-- stylua: ignore
local ALLOCATORS = tables.positions {
  "malloc", "calloc", "realloc", "memalign", "posix_memalign", "aligned_alloc", "valloc", "pvalloc",
}

---@param self pcrun.Bound
---@param key string
---@param value any
local function set_option(self, key, value)
  errors.check_options(self.name, { [key] = value }, OPTIONS)
  if key == "check" then
    self.check, self.is_checked = value, true
  elseif key ~= "returns" then
    self[key] = specification.amount(key, value)
  elseif check.MASKS[value] then
    self.returns = value
  else
    local known = table.concat(tables.keys(check.MASKS), ", ")
    errors.raise("%s: 'returns' is one of %s, not '%s'", self.name, known, value)
  end
end

---@type pcrun.WorkloadKind
local CALL = {
  name = "call",
  repeatable = true,
  threaded = true,
  options = OPTIONS,
  set_option = set_option,
  accepts = function()
    return {}
  end,
  prepare = function(self, options)
    local address, job = self.loaded:address(self.symbol), specification.new(self, options)
    self.loaded.bound_allocator = ALLOCATORS[self.symbol] and self.symbol
      or self.loaded.bound_allocator
    job.kept, job.bytes, job.items = {}, self.bytes, self.items
    job.returned_mask = self.is_checked and check.MASKS[self.returns or "long"]
    if self.check and options.is_by_hand then
      function job.before_close(opened)
        check.enforce(self, opened:info().returned)
      end
    end
    local integers = arguments.registers(self.loaded:own_addresses(self.integers), job.kept)
    for _, buffer in pairs(job.kept) do
      core.touch_buffer(buffer)
    end
    return core.call_job(job, { address = address, integers = integers, floats = self.floats })
  end,
}

---@param loaded pcrun.Loaded
---@param name string
---@param ... integer|string|pcrun.Buffer|pcrun.Float
---@return pcrun.Workload
function bound.new(loaded, name, ...)
  local fields = { name = name, symbol = name, loaded = loaded }
  fields.integers, fields.floats = arguments.sort(name, table.pack(...))
  return workload.new(CALL, fields)
end

return bound
