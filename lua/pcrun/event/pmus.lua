-- The kernel's PMUs as sysfs describes them. Each file is read only when an event needs it.

local files = require "pcrun.base.files"
local generic = require "pcrun.event.generic"
local tables = require "pcrun.base.tables"

local pmus = {}

---@alias pcrun.PmuClass "core"|"software"|"tracepoint"|"breakpoint"|"uncore"|"other"

---@class pcrun.Pmu
---@field name string
---@field folder string
---@field type integer
---@field class pcrun.PmuClass
---@field cpus integer[]? an uncore PMU's cpumask, or the CPUs of one kind of core among several
---@field private listings table<string, table<string, string>>
local Pmu = {}
Pmu.__index = Pmu

---@class pcrun.Pmus
---@field root string
---@field private folder string
---@field private loaded table<string, pcrun.Pmu>
---@field private listed string[]?
---@field private core_names string[]?
local Pmus = {}
Pmus.__index = Pmus

local FIXED_CLASSES = {
  [generic.SOFTWARE] = "software",
  [generic.TRACEPOINT] = "tracepoint",
  [generic.BREAKPOINT] = "breakpoint",
}

local QUALIFIERS = tables.positions { "scale", "unit", "per-pkg", "snapshot" }

---@param folder string
---@return string[]
local function list(folder)
  local names = require("pcrun.core").list_folder(folder) or {}
  table.sort(names)
  return names
end

---@param part "events"|"format"
---@return string[] names without the files that only qualify an event
function Pmu:names(part)
  return tables.filter(list(self.folder .. part), function(name)
    return not QUALIFIERS[name:match "%.([^.]*)$"]
  end)
end

---@param part "events"|"format"
---@param name string in any mix of cases
---@return string? text
---@return string path
function Pmu:read(part, name)
  if not self.listings[part] then
    local spellings = {}
    for _, listed in ipairs(self:names(part)) do
      spellings[listed], spellings[listed:lower()] = listed, spellings[listed:lower()] or listed
    end
    self.listings[part] = spellings
  end
  local listed = self.listings[part][name] or self.listings[part][name:lower()]
  local path = ("%s%s/%s"):format(self.folder, part, listed or name)
  return listed and files.line(path), path
end

---@param attr pcrun.Attr
---@return pcrun.Encoding
function Pmu:encoding(attr)
  return { pmu = self.name, class = self.class, cpus = self.cpus, attr = attr }
end

---@return string[]
function Pmus:names()
  self.listed = self.listed or list(self.folder)
  return self.listed
end

---x86 and POWER call a lone core PMU "cpu". Every other core PMU lists the CPUs it serves.
---@private
---@return string[]
function Pmus:find_cores()
  self.core_names = self.core_names
    or files.line(self.folder .. "cpu/type") and { "cpu" }
    or tables.filter(self:names(), function(name)
      return files.read(self.folder .. name .. "/cpus")
    end)
  return self.core_names
end

---Whether the machine has more than one kind of core, even if only one is online.
---@return boolean
function Pmus:is_hybrid()
  return #self:find_cores() > 1
end

---@param name string exactly as the kernel spells it
---@return pcrun.Pmu?
function Pmus:get(name)
  local folder = self.folder .. name .. "/"
  local type = not self.loaded[name] and tonumber(files.line(folder .. "type") or "")
  if type then
    local class, cpus = FIXED_CLASSES[type], nil
    if not class and tables.positions(self:find_cores())[name] then
      class, cpus = "core", self:is_hybrid() and (files.line(folder .. "cpus") or "") or nil
    elseif not class then
      cpus = files.line(folder .. "cpumask")
      class = cpus and "uncore" or "other"
    end
    self.loaded[name] = setmetatable({
      name = name,
      folder = folder,
      type = type,
      class = class,
      cpus = cpus and require("pcrun.base.machine").parse_cpus(cpus),
      listings = {},
    }, Pmu)
  end
  return self.loaded[name]
end

---@param names string[]
---@return pcrun.Pmu[] pmus those that have a CPU online, by type
function Pmus:usable(names)
  local usable = {}
  for _, name in ipairs(names) do
    local pmu = self:get(name)
    if pmu and (not pmu.cpus or pmu.cpus[1]) then
      table.insert(usable, pmu)
    end
  end
  table.sort(usable, function(a, b)
    return a.type < b.type
  end)
  return usable
end

---@return pcrun.Pmu[]
function Pmus:all()
  return self:usable(self:names())
end

---The PMUs of the cores. There are none on a machine without hardware counters.
---@return pcrun.Pmu[]
function Pmus:cores()
  return self:usable(self:find_cores())
end

---The encodings of a type and config, one for each PMU that will count them.
---@param type integer
---@param config integer
---@param only pcrun.Pmu? one kind of core, in place of them all
---@return pcrun.Encoding[]
function Pmus:encode(type, config, only)
  local attr = { type = type, config = config }
  local class = FIXED_CLASSES[type]
  if class then
    return { { pmu = class, class = class, attr = attr } }
  end
  local cores, encodings = only and { only } or self:cores(), {}
  for index, core in ipairs(cores) do
    if self:is_hybrid() then
      attr = type == generic.RAW and { type = core.type, config = config }
        or { type = type, config = core.type << 32 | config }
    end
    encodings[index] = core:encoding(attr)
  end
  -- Where sysfs shows no core PMU it may only be hidden, so the kernel has the last word.
  return encodings[1] and encodings or { { pmu = "cpu", class = "core", attr = attr } }
end

---@param root string
---@return pcrun.Pmus
local function new(root)
  local folder = root .. "/sys/bus/event_source/devices/"
  return setmetatable({ root = root, folder = folder, loaded = {} }, Pmus)
end

local this_machine = new ""

---This machine's PMUs are read once in a run; those under a root, afresh at each call.
---@param root string? stands in for "/"
---@return pcrun.Pmus
function pmus.at(root)
  return root and root ~= "" and new(root) or this_machine
end

return pmus
