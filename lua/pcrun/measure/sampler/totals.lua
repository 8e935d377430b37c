-- What a sampler's events counted in all, which also says how far each one's deltas can be trusted.

local core = require "pcrun.core"
local counter = require "pcrun.measure.counters.counter"

local totals = {}

---@param session pcrun.Session
---@return string
local function why_it_never_ran(session)
  local has_watchdog = require("pcrun.measure.counters.refusal").has_watchdog()
  return ("the group of %s never ran, so it gave no samples: too few counters were free%s"):format(
    session.triggers[1].event.name,
    has_watchdog and "; the NMI watchdog holds one (free it with sysctl kernel.nmi_watchdog=0)"
      or ""
  )
end

---Reads every group into words, laid out as a meter's are.
---@param session pcrun.Session
---@return integer[] words
---@return table<pcrun.Slot, pcrun.CounterPart[]> parts
---@return integer lost samples
local function read_groups(session)
  local words, parts, lost = {}, {}, 0
  for _, group in ipairs(session.groups) do
    local reading = core.sampler.read(session.meter, group[1].descriptor)
    local at, target = #words + 1, group.place.target
    -- A software group is never kept waiting, though its times may differ by when it was switched.
    words[at] = reading and 0 or 1
    words[at + 1] = reading and (group.has_hardware and reading.enabled or reading.running) or 0
    words[at + 2] = reading and reading.running or 0
    for position, member in ipairs(group) do
      local list = parts[member.slot] or {}
      words[#words + 1] = reading and reading.values[position] or 0
      lost = lost + (reading and reading.lost[position] or 0)
      if not list[target] then
        list[target] =
          { target = target, meter = 0, confined = member.slot.is_confined and target.cpu < 0 }
        list[#list + 1] = list[target]
      end
      table.insert(list[target], { value = #words, group = at })
      parts[member.slot] = list
    end
  end
  return words, parts, lost
end

---@param session pcrun.Session
---@param outcome pcrun.Outcome? a command's
---@return pcrun.Entry[] entries one for each slot
---@return integer lost the samples that the kernel says are missing, where it counts them
function totals.read(session, outcome)
  local words, parts, lost = read_groups(session)
  local entries = {}
  for index, slot in ipairs(session.slots) do
    local event, counted = slot.event, slot.twin or slot
    if event.source == "clock" then
      local value = core.sampler.measured(session.meter)
      entries[index] = { name = event.name, value = value, unit = event.unit, status = "exact" }
    else
      entries[index] = counter.entry({
        event = event,
        parts = parts[counted] or {},
        refusal = counted.refusal,
        id = not counted.refusal and parts[counted] and core.sampler.id(
          session.meter,
          counted.opened.result
        ) or nil,
        levels = counted.opened and counted.opened.levels,
        on_exec = session.scope.on_exec,
        never_ran = function()
          return why_it_never_ran(session)
        end,
      }, words, nil, outcome)
      local is_unread = session.unread and entries[index].value and not counted.trigger
      entries[index].unread = is_unread and event.name .. ": " .. session.unread or nil
    end
  end
  return entries, lost
end

---How many mappings, forks and names found a ring full, where the kernel counts them.
---@param session pcrun.Session
---@return integer
function totals.lost_changes(session)
  local lost = 0
  for _, place in ipairs(session.places) do
    local reading = core.sampler.read(session.meter, place.tracker)
    lost = lost + (reading and reading.lost[1] or 0)
  end
  return lost
end

---Adds one run's totals to those of the earlier runs of its case.
---@param sums pcrun.Entry[]?
---@param entries pcrun.Entry[]
---@return pcrun.Entry[]
function totals.add(sums, entries)
  for index, sum in ipairs(sums or {}) do
    local entry = entries[index]
    if not sum.value then
      entries[index] = sum
    elseif entry.value then
      for _, field in ipairs { "value", "raw", "enabled", "running" } do
        entry[field] = entry[field] and entry[field] + sum[field]
      end
      entry.status = sum.status == "exact" and entry.status or sum.status
      entry.coverage = entry.enabled
        and (entry.enabled > 0 and entry.running / entry.enabled or 1.0)
    end
  end
  return entries
end

return totals
