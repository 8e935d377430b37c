-- lib:bind: a workload in which an iteration is one call of a library's function, made from C.

local arguments = require "pcrun.workload.arguments"
local core = require "pcrun.core"
local specification = require "pcrun.workload.specification"
local workload = require "pcrun.workload"

local bound = {}

---@type pcrun.WorkloadKind
local CALL = {
  name = "call",
  repeatable = true,
  threaded = true,
  accepts = function()
    return {}
  end,
  prepare = function(self, options)
    local job = specification.new(self, options)
    job.kept = {}
    local integers = arguments.registers(self.integers, job.kept)
    for _, buffer in pairs(job.kept) do
      core.touch_buffer(buffer)
    end
    return core.call_job(job, { address = self.address, integers = integers, floats = self.floats })
  end,
}

---@param loaded pcrun.Loaded
---@param name string
---@param address integer
---@param ... integer|string|pcrun.Buffer|pcrun.Float
---@return pcrun.Workload
function bound.new(loaded, name, address, ...)
  local fields = { name = name, symbol = name, loaded = loaded, address = address }
  fields.integers, fields.floats = arguments.sort(name, table.pack(...))
  return workload.new(CALL, fields)
end

return bound
