-- What `per` divides a scope into.

local machine = require "pcrun.base.machine"
local tables = require "pcrun.base.tables"
local topology = require "pcrun.base.topology"

local parts = {}

---@class pcrun.ScopePart
---@field label table the fields that say which part it is
---@field target pcrun.Target|pcrun.CpuSet

---@param scope pcrun.Scope
---@param kind pcrun.PlaceKind
---@param root string?
---@return pcrun.ScopePart[]
local function places_of(scope, kind, root)
  local is_counted = tables.positions(tables.column(scope.targets, "cpu"))
  return tables.map(topology.places(kind, machine.online_cpus(root), root), function(place)
    -- All of its CPUs, since an uncore PMU may be read from one that is outside the scope.
    local target = { cpus = place.cpus }
    place.cpus = tables.filter(place.cpus, function(cpu)
      return is_counted[cpu]
    end)
    return place.cpus[1] and { label = place, target = target }
  end)
end

---@param scope pcrun.Scope
---@param per string
---@param root string? stands in for "/"
---@return pcrun.ScopePart[]
function parts.of(scope, per, root)
  if topology.IDS[per] then
    return places_of(scope, per --[[@as pcrun.PlaceKind]], root)
  end
  return tables.map(scope.targets, function(target)
    local label = per == "cpu" and { cpu = target.cpu } or { tid = target.tid, name = target.name }
    return { label = label, target = target }
  end)
end

---Whether a thread ran, as far as its counters tell.
---@param part { values: pcrun.Entry[] }
---@return boolean
function parts.has_run(part)
  for _, entry in ipairs(part.values) do
    if (entry.enabled or 0) > 0 or (entry.raw or 0) > 0 then
      return true
    end
  end
  return false
end

return parts
