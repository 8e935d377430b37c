-- Stand-ins for "/" that have a CPU id and the vendors' tables.

local json = require "pcrun.base.json"
local pc = require "pcrun"

local cpu_tables = {}

-- The data folder, as a key of a tree.
cpu_tables.FOLDER = pc.tables().folder:sub(2)

-- A tree with the /proc/cpuinfo of an id such as GenuineIntel-6-8F-8.
function cpu_tables.cpuinfo(id)
  local maker, family, model, stepping = id:match "^(%a+)%-(%d+)%-(%x+)%-(%x+)$"
  local text = "processor\t: 0\nvendor_id\t: %s\ncpu family\t: %s\nmodel\t\t: %d\nstepping\t: %d"
  return {
    ["proc/cpuinfo"] = text:format(maker, family, tonumber(model, 16), tonumber(stepping, 16)),
  }
end

-- A tree in the layout of pmu-events, whose one table, "tiny", is for every x86 CPU.
function cpu_tables.layout(rows)
  return {
    ["arch/x86/mapfile.csv"] = "Family-model,Version,Filename,EventType\n.*,v1,tiny,core",
    ["arch/x86/tiny/all.json"] = json.encode(rows),
  }
end

return cpu_tables
