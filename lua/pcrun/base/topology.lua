-- Which core, die, socket and memory node each CPU belongs to.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"

local topology = {}

---@alias pcrun.PlaceKind "core"|"die"|"socket"|"node"

---@class pcrun.CpuPlace
---@field name string as perf spells it: S0-D0-C3, S0-D0, S0 or N0
---@field socket integer?
---@field die integer?
---@field core integer?
---@field node integer?
---@field cpus integer[]

---The ids that tell one place from another, outermost first: a core's repeats on each die.
---@type table<string, string[]>
topology.IDS = {
  core = { "socket", "die", "core" },
  die = { "socket", "die" },
  socket = { "socket" },
  node = { "node" },
}

local FILES = { socket = "physical_package_id", die = "die_id", core = "core_id" }

---@param folder string a CPU's
---@return integer
local function node_of(folder)
  for _, name in ipairs(core.list_folder(folder) or {}) do
    local node = math.tointeger(name:match "^node(%d+)$")
    if node then
      return node
    end
  end
  return 0 -- a kernel without NUMA
end

---@param cpu integer
---@param id string
---@param root string
---@return integer
local function id_of(cpu, id, root)
  local folder = ("%s/sys/devices/system/cpu/cpu%d"):format(root, cpu)
  if id == "node" and core.file_status(folder) then
    return node_of(folder)
  end
  local number = FILES[id] and math.tointeger(files.line(folder .. "/topology/" .. FILES[id]))
  if id == "die" then
    return math.max(number or 0, 0) -- only some architectures have dies
  end
  return number or errors.raise("cannot tell the %s of CPU %d: %s does not say", id, cpu, folder)
end

---The places that hold these CPUs, in the order of their ids.
---@param kind pcrun.PlaceKind
---@param cpus integer[]
---@param root string? stands in for "/"
---@return pcrun.CpuPlace[]
function topology.places(kind, cpus, root)
  local ids, places, by_name = topology.IDS[kind], {}, {}
  for _, cpu in ipairs(cpus) do
    ---@type table<string, any>, string[]
    local place, words = { cpus = {} }, {}
    for index, id in ipairs(ids) do
      place[id] = id_of(cpu, id, root or "")
      words[index] = id:sub(1, 1):upper() .. place[id]
    end
    place.name = table.concat(words, "-")
    if not by_name[place.name] then
      places[#places + 1], by_name[place.name] = place, place
    end
    table.insert(by_name[place.name].cpus, cpu)
  end
  table.sort(places, function(a, b)
    for _, id in ipairs(ids) do
      if a[id] ~= b[id] then
        return a[id] < b[id]
      end
    end
    return false
  end)
  return places
end

return topology
