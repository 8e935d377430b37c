-- The optional sections of a perf.data file, which perf calls features.

local machine = require "pcrun.base.machine"
local units = require "pcrun.base.units"

local features = { TRACING_DATA = 1, BUILD_ID = 2 }

local BUILD_ID_HAS_SIZE, OF_A_GUEST = 1 << 15, 4

---Reads a section from its start. Whatever goes past its end raises.
---@class pcrun.Cursor
---@field bytes string
---@field at integer
local Cursor = {}
Cursor.__index = Cursor

---@param format string of one value, for string.unpack
---@return any
function Cursor:take(format)
  local value
  value, self.at = ("<" .. format):unpack(self.bytes, self.at)
  return value
end

---@return string
function Cursor:text()
  return self:take("s4"):match "^[^%z]*"
end

---@param size integer
function Cursor:skip(size)
  assert(size >= 0 and size <= #self.bytes + 1 - self.at)
  self.at = self.at + size
end

---@alias pcrun.FeatureReader fun(section: pcrun.Cursor, found: pcrun.PerfHeader)

---@type pcrun.FeatureReader
local function read_tracing_data(section, found)
  section:skip(#"\23\8Dtracing")
  section:take "z" -- the version
  section:skip(6) -- the byte order, and the sizes of a long and a page
  for _ = 1, 2 do -- the layouts of a page and of an event
    section:take "z"
    section:take "s8"
  end
  for _ = 1, section:take "I4" do -- ftrace's own events
    section:take "s8"
  end
  for _ = 1, section:take "I4" do
    local system = section:take "z"
    for _ = 1, section:take "I4" do
      local format = section:take "s8"
      local id = math.tointeger(tonumber(format:match "\nID: (%d+)") or -1) or -1
      found.formats[id], found.systems[id] = format, system
    end
  end
end

---Before perf 5.12 a short id was padded with zeroes, and its size was not given.
---@type pcrun.FeatureReader
local function read_build_ids(section, found)
  while section.at <= #section.bytes do
    local start = section.at
    local _, misc, size, _, id, id_size = ("<I4I2I2i4c20B"):unpack(section.bytes, start)
    assert(size > 36)
    section:skip(size)
    if misc & BUILD_ID_HAS_SIZE == 0 then
      id_size = id:find("^%z*$", 9) and 8 or id:find("^%z*$", 17) and 16 or 20
    end
    local path = section.bytes:sub(start + 36, section.at - 1):match "^[^%z]*"
    table.insert(
      found.build_ids,
      misc & OF_A_GUEST == 0 and { path = path, id = id:sub(1, id_size) } or nil
    )
  end
end

---@type pcrun.FeatureReader
local function read_names(section, found)
  local count, attr_size = section:take "I4", section:take "I4"
  for index = 1, count do
    section:skip(attr_size)
    local ids, name = section:take "I4", section:text()
    section:skip(8 * ids)
    found.events[index].name = name ~= "" and name or found.events[index].name
  end
end

---@type pcrun.FeatureReader
local function read_groups(section, found)
  for _ = 1, section:take "I4" do
    section:text()
    local leader, members = section:take "I4", section:take "I4"
    for place = 1, members do
      local event = found.events[leader + place]
      event.leader, event.place = found.events[leader + 1], place
    end
  end
end

---@type pcrun.FeatureReader
local function read_caches(section, found)
  local caches = {}
  section:take "I4" -- the version
  for _ = 1, section:take "I4" do
    local level, line, _, ways = ("<I4I4I4I4"):unpack(section:take "c16")
    local kind, bytes, cpus = section:text(), section:text(), machine.parse_cpus(section:text())
    if cpus and cpus[1] == 0 then
      local cache = { level = level, kind = kind:lower(), line = line, ways = ways }
      cache.bytes, cache.shared_by = units.parse_size(bytes), #cpus
      table.insert(caches, cache.bytes and cache)
    end
  end
  found.machine.caches = caches
end

---@param field string
---@return pcrun.FeatureReader
local function of_machine(field)
  return function(section, found)
    local text = section:text()
    found.machine[field] = text ~= "" and text or nil
  end
end

---By their numbers. Those with no reader need only be known to be there.
---@type table<integer, { name: string, read: pcrun.FeatureReader? }>
local KNOWN = {
  [features.TRACING_DATA] = { name = "tracepoints' formats", read = read_tracing_data },
  [features.BUILD_ID] = { name = "build ids", read = read_build_ids },
  [3] = { name = "host", read = of_machine "host" },
  [4] = { name = "kernel", read = of_machine "kernel" },
  [5] = {
    name = "version",
    read = function(section, found)
      found.version = section:text()
    end,
  },
  [6] = { name = "architecture", read = of_machine "arch" },
  [7] = {
    name = "CPUs",
    read = function(section, found)
      -- Those that are available and those online, in an order that has differed.
      found.machine.cpus = math.min(section:take "I4", section:take "I4")
    end,
  },
  [8] = { name = "CPU", read = of_machine "cpu" },
  [10] = {
    name = "memory",
    read = function(section, found)
      found.machine.memory = section:take "i8" * 1024
    end,
  },
  [11] = {
    name = "command",
    read = function(section, found)
      local words = {}
      for index = 1, section:take "I4" do
        words[index] = section:text()
      end
      found.command = words
    end,
  },
  [12] = { name = "events' names", read = read_names },
  [17] = { name = "groups", read = read_groups },
  [19] = { name = "counts" },
  [20] = { name = "caches", read = read_caches },
  [24] = { name = "other files" },
}

---@param number integer
---@return boolean
function features.is_read(number)
  return KNOWN[number] ~= nil
end

---@param found pcrun.PerfHeader
---@param number integer
---@param bytes string? unless the file lacks them
function features.read(found, number, bytes)
  local feature = KNOWN[number]
  if feature then
    found.has[feature.name] = true
  end
  if feature and feature.read and bytes and bytes ~= "" then
    local is_read = pcall(feature.read, setmetatable({ bytes = bytes, at = 1 }, Cursor), found)
    table.insert(found.damaged, not is_read and feature.name or nil)
  end
end

return features
