-- Where work runs: the options `pin` and `threads`.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

local placement = {}

local MOST_THREADS = 4096

---@param pin number|number[]
---@return integer[]
local function pinned_cpus(pin)
  local allowed, cpus = core.get_affinity(), {}
  for index, value in ipairs(tables.listed(pin)) do
    cpus[index] = errors.check_integer("pin", value, 0)
    -- The mask that pcrun started with is no limit; only the kernel knows what is.
    if not core.set_affinity { cpus[index] } then
      core.set_affinity(allowed)
      errors.raise("pin: CPU %d is offline, absent or outside this process's cpuset", cpus[index])
    end
  end
  core.set_affinity(allowed)
  return cpus[1] and cpus or errors.raise "'pin' is an empty list"
end

---Keeps this thread, and the commands it starts, on the CPUs until the result is closed.
---@param pin number|number[]
---@return table
function placement.pin(pin)
  local before = core.get_affinity()
  core.set_affinity(pinned_cpus(pin))
  return setmetatable({}, {
    __close = function()
      core.set_affinity(before)
    end,
  })
end

---The CPU that the scheduler has chosen for this thread.
---@return integer
function placement.current_cpu()
  local status = require("pcrun.base.files").read "/proc/thread-self/stat" or ""
  local field = status:match("^.*%)" .. (" %S+"):rep(36) .. " (%d+)")
  return field and tonumber(field, 10) or core.get_affinity()[1]
end

---One CPU of each core comes first, since two threads of a core share its caches and units.
---@param cpus integer[]
---@return integer[]
local function spread(cpus)
  local files, sharers, rank = require "pcrun.base.files", {}, {}
  for _, cpu in ipairs(cpus) do
    local path = ("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list"):format(cpu)
    local core_name = files.line(path) or cpu
    sharers[core_name] = (sharers[core_name] or 0) + 1
    rank[cpu] = sharers[core_name] << 32 | cpu
  end
  table.sort(cpus, function(a, b)
    return rank[a] < rank[b]
  end)
  return cpus
end

---A CPU for each thread, from `pin` or else from those allowed.
---@param threads any
---@param pin (number|number[])?
---@return integer[] cpus
---@return string? note
function placement.team(threads, pin)
  local count = errors.check_integer("threads", threads, 1, MOST_THREADS)
  local offered, cpus = pin and pinned_cpus(pin) or spread(core.get_affinity()), {}
  for index = 1, count do
    cpus[index] = offered[(index - 1) % #offered + 1]
  end
  local used = #tables.distinct(cpus)
  local text = "%d threads shared %d CPU%s, so they did not all run at once"
  return cpus, count > used and text:format(count, used, used > 1 and "s" or "") or nil
end

return placement
