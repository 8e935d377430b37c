-- What a formula may ask about the machine, as #smt_on does.

local files = require "pcrun.base.files"
local machine = require "pcrun.base.machine"
local tables = require "pcrun.base.tables"

local CPU_FOLDER = "/sys/devices/system/cpu/"

---How many different sets of CPUs the first of these files names.
---@param ... string in a CPU's topology folder; older kernels have only the later ones
---@return fun(root: string): integer?
local function count_of(...)
  local names = { ... }
  return function(root)
    local lists = {}
    for _, cpu in ipairs(machine.online_cpus(root)) do
      local list
      for _, name in ipairs(names) do
        list = list or files.line(("%s%scpu%d/topology/%s"):format(root, CPU_FOLDER, cpu, name))
      end
      if not list then
        return nil
      end
      table.insert(lists, list)
    end
    return #tables.distinct(lists)
  end
end

---@param root string
---@return integer
local function smt_on(root)
  return files.line(root .. CPU_FOLDER .. "smt/active") == "1" and 1 or 0
end

---Each gives a number, a formula's tree, or nothing if the machine does not say.
---@type table<string, fun(root: string): pcrun.Tree?>
return {
  smt_on = smt_on,
  -- With SMT, the vendors' estimate for one thread also holds for the sum of a core's threads.
  core_wide = function(root)
    return 1 - smt_on(root)
  end,
  num_cpus = function(root)
    local present = machine.parse_cpus(files.line(root .. CPU_FOLDER .. "present") or "") or {}
    return present[1] and present[#present] + 1
  end,
  num_cpus_online = function(root)
    return #machine.online_cpus(root)
  end,
  num_cores = count_of("core_cpus_list", "thread_siblings_list"),
  num_dies = count_of("die_cpus_list", "package_cpus_list", "core_siblings_list"),
  num_packages = count_of("package_cpus_list", "core_siblings_list"),
  has_pmem = function(root)
    return files.is_file(root .. "/sys/firmware/acpi/tables/NFIT") and 1 or 0
  end,
  -- The kernel does not publish it, so it is measured beside the other inputs.
  system_tsc_freq = function()
    return { operator = "/", { operator = "*", 1e9, "msr/tsc/" }, "task-clock" }
  end,
}
