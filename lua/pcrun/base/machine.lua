-- What a result records about the machine it came from.

local files = require "pcrun.base.files"
local units = require "pcrun.base.units"

local machine = {}

local CPU_FOLDER = "/sys/devices/system/cpu/"
local MOST_CPUS = 8192

---Arm's own cores by part number, since arm64 kernels give no model name.
local ARM_CORES = {
  ["0xd03"] = "Cortex-A53",
  ["0xd05"] = "Cortex-A55",
  ["0xd07"] = "Cortex-A57",
  ["0xd08"] = "Cortex-A72",
  ["0xd0b"] = "Cortex-A76",
  ["0xd0c"] = "Neoverse N1",
  ["0xd40"] = "Neoverse V1",
  ["0xd49"] = "Neoverse N2",
  ["0xd4f"] = "Neoverse V2",
}

---The CPUs of a range list such as "0-3,8", ascending and each once.
---@param text string
---@return integer[]? cpus
---@return string? problem
function machine.parse_cpus(text)
  local cpus, seen = {}, {}
  for range in text:gmatch "[^,\n]+" do
    local from, to = range:match "^%s*(%d+)%s*%-%s*(%d+)%s*$"
    local first = tonumber(from or range:match "^%s*(%d+)%s*$" or "")
    local last = to and tonumber(to) or first
    if first and last and first <= last then
      if last >= MOST_CPUS then
        return nil, ("'%s' names a CPU past the limit of %d"):format(text, MOST_CPUS - 1)
      end
      for cpu = first, last do
        if not seen[cpu] then
          cpus[#cpus + 1], seen[cpu] = cpu, true
        end
      end
    elseif range:find "%S" then
      return nil, ("'%s' is not a list of CPUs; write it like 0-3,8"):format(text)
    end
  end
  table.sort(cpus)
  return cpus
end

---@param root string? stands in for "/"
---@return integer[]
function machine.online_cpus(root)
  local online = files.line((root or "") .. CPU_FOLDER .. "online")
  -- A sandbox may have no sysfs.
  return online and machine.parse_cpus(online) or require("pcrun.core").get_affinity()
end

---The fields of the first CPU alone: the kernel composes the rest only if they are read.
---@param root string
---@return table<string, string>
local function first_cpu(root)
  local fields = {}
  local file <close> = io.open(root .. "/proc/cpuinfo", "rb")
  local line = file and file:read "l"
  while file and line and line ~= "" do
    local key, value = line:match "^([^\t:]*)[^:]*: ?(.*)"
    fields[key or line] = value
    line = file:read "l"
  end
  return fields
end

---An x86 CPU's maker, family, model and stepping, as perf writes them.
---@param root string
---@return string?
function machine.cpu_id(root)
  local fields = first_cpu(root)
  local family, model = tonumber(fields["cpu family"] or ""), tonumber(fields.model or "")
  local stepping = tonumber(fields.stepping or "") or 0
  if fields.vendor_id and family and model then
    return ("%s-%d-%X-%X"):format(fields.vendor_id, family, model, stepping)
  end
end

---@param fields table<string, string>
---@return string?
local function model_of(fields)
  local maker, part = fields["CPU implementer"], fields["CPU part"]
  if maker and part then
    return maker == "0x41" and ARM_CORES[part] and "Arm " .. ARM_CORES[part]
      or ("Arm implementer %s part %s"):format(maker, part)
  end
  return fields["model name"]
end

---@class pcrun.Cache
---@field level integer
---@field kind "data"|"instruction"|"unified"
---@field bytes integer
---@field line integer? bytes in a line
---@field ways integer?
---@field shared_by integer? CPUs

---@param folder string a CPU's
---@return pcrun.Cache[]
local function caches_of(folder)
  local caches = {}
  for index = 0, math.huge do
    local cache = ("%scache/index%d/"):format(folder, index)
    local level = tonumber(files.line(cache .. "level") or "")
    if not level then
      break
    end
    local bytes = units.parse_size(files.line(cache .. "size"))
    local sharers = machine.parse_cpus(files.line(cache .. "shared_cpu_list") or "") or {}
    if bytes then
      table.insert(caches, {
        level = level,
        kind = (files.line(cache .. "type") or "unified"):lower(),
        bytes = bytes,
        line = tonumber(files.line(cache .. "coherency_line_size") or ""),
        ways = tonumber(files.line(cache .. "ways_of_associativity") or ""),
        shared_by = sharers[1] and #sharers,
      })
    end
  end
  return caches
end

---A field that the machine does not reveal is absent.
---@class pcrun.Machine
---@field host string
---@field arch string
---@field kernel string
---@field cpu string? the model
---@field cpus integer how many are online
---@field smt boolean?
---@field governor string?
---@field virtual boolean? true under a hypervisor that says so
---@field memory integer? bytes
---@field caches pcrun.Cache[] of the first online CPU

---@param root string? stands in for "/"
---@return pcrun.Machine
function machine.describe(root)
  local online = machine.online_cpus(root)
  root = root or ""
  local identity = require("pcrun.core").identity()
  local fields = first_cpu(root)
  local folder = ("%s%scpu%d/"):format(root, CPU_FOLDER, online[1])
  local memory = (files.line(root .. "/proc/meminfo") or ""):match "^MemTotal:(.*)"
  return {
    host = identity.host,
    arch = identity.arch,
    kernel = identity.kernel,
    cpu = model_of(fields),
    cpus = #online,
    smt = ({ ["0"] = false, ["1"] = true })[files.line(root .. CPU_FOLDER .. "smt/active")],
    governor = files.line(folder .. "cpufreq/scaling_governor"),
    virtual = fields.flags and fields.flags:find(" hypervisor", 1, true) ~= nil,
    memory = units.parse_size(memory),
    caches = caches_of(folder),
  }
end

return machine
