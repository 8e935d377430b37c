-- The events that have the same name on every machine.

local tables = require "pcrun.base.tables"

local generic = {}

generic.HARDWARE, generic.SOFTWARE, generic.TRACEPOINT = 0, 1, 2
generic.CACHE, generic.RAW, generic.BREAKPOINT = 3, 4, 5

---@class pcrun.Generic
---@field name string
---@field alias string?
---@field description string
---@field unit string?
---@field source "clock"|"wall"|"rusage"|"amount"|"heap"? for those that need no descriptor
---@field type integer?
---@field config integer?

---In the order of their configs: name, description, other name.
local HARDWARE = {
  { "cycles", "Core cycles, at the core's current frequency", "cpu-cycles" },
  { "instructions", "Instructions retired" },
  { "cache-references", "Accesses to an outer cache; the CPU decides which" },
  { "cache-misses", "Misses among cache-references" },
  { "branches", "Branch instructions retired", "branch-instructions" },
  { "branch-misses", "Branches that were mispredicted" },
  { "bus-cycles", "Cycles of the bus clock" },
  { "stalled-cycles-frontend", "Cycles with no instruction to issue", "idle-cycles-frontend" },
  { "stalled-cycles-backend", "Cycles spent waiting for data or a unit", "idle-cycles-backend" },
  { "ref-cycles", "Cycles at a constant rate, whatever the core's frequency" },
}

local SOFTWARE = {
  { "cpu-clock", "CPU time, by a timer on each CPU", unit = "ns" },
  { "task-clock", "Time spent on a CPU, in user and kernel mode alike", unit = "ns" },
  { "page-faults", "Page faults, minor and major", "faults" },
  { "context-switches", "Times a thread left its CPU", "cs" },
  { "cpu-migrations", "Times a thread moved to another CPU", "migrations" },
  { "minor-faults", "Page faults served from memory" },
  { "major-faults", "Page faults that waited for storage" },
  { "alignment-faults", "Unaligned accesses that the kernel completed" },
  { "emulation-faults", "Instructions that the kernel emulated" },
  { "dummy", "Counts nothing" },
  { "bpf-output", "Carries the output of BPF programs; counts nothing" },
  { "cgroup-switches", "Context switches to a task of another cgroup" },
}

local WITHOUT_DESCRIPTOR = {
  { "time", "Wall-clock time", "duration_time", unit = "ns", source = "clock" },
  { "user_time", "CPU time in user mode", unit = "ns", source = "rusage" },
  { "system_time", "CPU time in the kernel", unit = "ns", source = "rusage" },
  { "wall-clock", "Each thread's elapsed time, running or not", unit = "ns", source = "wall" },
  { "max-rss", "Peak resident memory", unit = "B", source = "rusage" },
  { "bytes", "Bytes that the workload says it handled", unit = "B", source = "amount" },
  { "items", "Items that the workload says it handled", source = "amount" },
  { "manual-time", "Time by the workload's own clock", unit = "ns", source = "amount" },
  { "allocations", "Successful calls of the malloc family and operator new", source = "heap" },
  { "allocated-bytes", "Bytes that those allocations asked for", unit = "B", source = "heap" },
  { "peak-heap", "The most allocated bytes that were live at once", unit = "B", source = "heap" },
}

---@type pcrun.Generic[]
local symbols = {}
---@type table<string, pcrun.Generic>
local by_name = {}

local function define(rows, type)
  for index, row in ipairs(rows) do
    local symbol = {
      name = row[1],
      description = row[2],
      alias = row[3],
      unit = row.unit,
      source = row.source,
      type = type,
      config = type and index - 1,
    }
    symbols[#symbols + 1] = symbol
    by_name[symbol.name], by_name[symbol.alias or symbol.name] = symbol, symbol
  end
end

define(WITHOUT_DESCRIPTOR)
define(SOFTWARE, generic.SOFTWARE)
define(HARDWARE, generic.HARDWARE)

---Finds a name in any mix of cases.
---@param name string
---@return pcrun.Generic?
function generic.find(name)
  local found = by_name[name:lower()]
  if found then
    return found
  end
  local cache = require "pcrun.event.cache"
  local config = cache.config_of(name)
  return config and generic.at(generic.CACHE, config)
end

---The event that a type and config stand for, however they were spelt.
---@param type integer
---@param config integer
---@return pcrun.Generic?
function generic.at(type, config)
  if type == generic.CACHE then
    local name, description = require("pcrun.event.cache").describe(config)
    return name and { name = name, description = description, type = type, config = config }
  end
  local rows = type == generic.HARDWARE and HARDWARE or type == generic.SOFTWARE and SOFTWARE
  local row = rows and rows[config + 1]
  return row and by_name[row[1]] or nil
end

---@return pcrun.Generic[]
function generic.all()
  local all = tables.append({}, symbols)
  for _, config in ipairs(require("pcrun.event.cache").configs()) do
    all[#all + 1] = generic.at(generic.CACHE, config)
  end
  return all
end

return generic
