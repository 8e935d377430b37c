-- Events that nobody asked for, but that a sampler opens beside those that were.

local generic = require "pcrun.event.generic"
local pmus = require "pcrun.event.pmus"
local tables = require "pcrun.base.tables"

local companions = {}

local CODE, MEM_LOADS, MEM_LOADS_AUX = 0xffff, 0x1cd, 0x8203

---From Sapphire Rapids and Alder Lake's P-cores on, loads have a data source only behind this one.
---@param event pcrun.Event a trigger that takes data addresses
---@param encoding pcrun.Encoding
---@return pcrun.Event?
function companions.aux(event, encoding)
  local is_of_loads = encoding.class == "core" and encoding.attr.config & CODE == MEM_LOADS
  local pmu = is_of_loads and pmus.at():get(encoding.pmu)
  if not (pmu and pmu:read("events", "mem-loads-aux")) then
    return nil
  end
  local attr = tables.merge({}, encoding.attr, { config = MEM_LOADS_AUX })
  attr.config1, attr.precise_ip = nil, nil
  return tables.merge({}, event, { encodings = { pmu:encoding(attr) }, max_precision = false })
end

---@type boolean?
local has_watchdog

---An event that takes the counter that the NMI watchdog does, if that is on.
---@param encoding pcrun.Encoding on the kind of core in question
---@return pcrun.Event?
function companions.watchdog(encoding)
  if has_watchdog == nil then
    has_watchdog = require("pcrun.measure.counters.refusal").has_watchdog()
  end
  if not has_watchdog then
    return nil
  end
  local cycles = pmus.at():encode(generic.HARDWARE, 0, pmus.at():get(encoding.pmu))[1]
  cycles.attr.exclude_kernel, cycles.attr.exclude_hv = true, true
  return { name = "cycles", encodings = { cycles } }
end

return companions
