-- Takes apart a counter that adds up several PMUs: the kinds of core, or the boxes of an uncore.

local tables = require "pcrun.base.tables"

local by_pmu = {}

local NAMED_ALIKE_EVERYWHERE = { software = true, tracepoint = true, breakpoint = true }

---perf's name for an event on one PMU.
---@param event pcrun.Event
---@param encoding pcrun.Encoding
---@return string
function by_pmu.name(event, encoding)
  local name, is_alone = event.name, not event.encodings[2]
  local prefix, terms = name:match "^([^/]+)(/.*)"
  local is_kind_of_core = encoding.class == "core" and encoding.cpus
  local needs_no_pmu = event.generic or name:find "^r%x+%f[:\0]"
  if is_alone and (prefix or event.is_renamed or needs_no_pmu and not is_kind_of_core) then
    return name
  elseif prefix and (prefix:find "[*?[]" or encoding.pmu:find(prefix, 1, true)) then
    return encoding.pmu .. terms
  elseif is_kind_of_core and not prefix then
    return ("%s/%s/"):format(encoding.pmu, name)
  end
  return ("%s [%s]"):format(name, encoding.pmu)
end

---@param part pcrun.CounterPart
---@param pmu string
---@return pcrun.CounterPart?
local function part_on(part, pmu)
  local kept = { target = part.target, meter = part.meter }
  for index, instance in ipairs(part) do
    if part.pmus[index] == pmu then
      table.insert(kept, instance)
    end
  end
  -- A thread's time on the other kind of core is not time missed.
  kept.confined = part.confined or #kept < #part or nil
  return kept[1] and kept
end

---A counter for each of the event's PMUs, or nothing if it is not a device's.
---@param whole pcrun.OpenCounter
---@return pcrun.OpenCounter[]?
function by_pmu.split(whole)
  local encodings = whole.event.encodings
  if not encodings[1] or NAMED_ALIKE_EVERYWHERE[encodings[1].class] then
    return nil
  end
  return tables.map(encodings, function(encoding)
    local one = tables.merge({}, whole, { pmu = encoding.pmu })
    one.event = tables.merge({}, whole.event, { name = by_pmu.name(whole.event, encoding) })
    one.parts_by_target = nil
    one.parts = encodings[2]
        and tables.map(whole.parts, function(part)
          return part_on(part, encoding.pmu)
        end)
      or whole.parts
    return one
  end)
end

return by_pmu
