-- What a sampler's events counted in all, which also says how far each one's deltas can be trusted.

local core = require "pcrun.core"
local counter = require "pcrun.measure.counters.counter"
local tables = require "pcrun.base.tables"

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

---All that the kernel has counted. Each figure only grows.
---@class pcrun.Readings
---@field words integer[] of every group, laid out as a meter's are
---@field lost integer the triggers' samples that the kernel says are missing, where it counts them
---@field lost_in_scope integer those of them that are not a machine-wide probe's
---@field lost_changes integer mappings, forks and names that found a ring full
---@field lost_switches integer and wall-clock's switches and wake-ups

local LOSSES = { "lost", "lost_in_scope", "lost_changes", "lost_switches" }

---@param session pcrun.Session
---@param descriptors integer[]
---@return integer
local function lost_by(session, descriptors)
  local lost = 0
  for _, descriptor in ipairs(descriptors) do
    local reading = core.sampler.read(session.meter, descriptor)
    lost = lost + (reading and reading.lost[1] or 0)
  end
  return lost
end

---@param session pcrun.Session
---@return pcrun.Readings
---@return table<pcrun.Slot, pcrun.CounterPart[]> parts
local function read_groups(session)
  local words, parts, lost, lost_in_scope = {}, {}, 0, 0
  for _, group in ipairs(session.groups) do
    local reading = core.sampler.read(session.meter, group[1].descriptor)
    local at, target = #words + 1, group.place.target
    -- A software group is never kept waiting, though its times may differ by when it was switched.
    words[at] = reading and 0 or core.now()
    words[at + 1] = reading and (group.has_hardware and reading.enabled or reading.running) or 0
    words[at + 2] = reading and reading.running or 0
    for position, member in ipairs(group) do
      words[#words + 1] = reading and reading.values[position] or 0
      local missing = reading and reading.lost[position] or 0
      lost = lost + missing
      lost_in_scope = lost_in_scope + (group.place.is_machine_wide and 0 or missing)
      for _, slot in ipairs(member.slots) do
        local list = parts[slot] or {}
        if not list[target] then
          list[target] =
            { target = target, meter = 0, confined = slot.is_confined and target.cpu < 0 }
          list[#list + 1] = list[target]
        end
        table.insert(list[target], { value = #words, group = at })
        parts[slot] = list
      end
    end
  end
  return {
    words = words,
    lost = lost,
    lost_in_scope = lost_in_scope,
    lost_changes = lost_by(session, tables.column(session.places, "tracker")),
    lost_switches = lost_by(session, tables.column(session.helpers, "descriptor")),
  },
    parts
end

---@param readings pcrun.Readings
---@param earlier pcrun.Readings
---@return pcrun.Readings
local function difference(readings, earlier)
  local since = { words = {} }
  for index, word in ipairs(readings.words) do
    since.words[index] = word - earlier.words[index]
  end
  for _, name in ipairs(LOSSES) do
    since[name] = readings[name] - earlier[name]
  end
  return since
end

---The kernel counts no waits, and counts a machine-wide probe in other programs too.
---@param slot pcrun.Slot
---@param found table the sampler's recording
---@param has_lost_ends boolean
---@return pcrun.Entry
local function entry_from_samples(slot, found, has_lost_ends)
  local event, problem = slot.event, nil
  if event.is_wall then
    problem = has_lost_ends and "threads whose ends were lost seem to go on waiting; raise 'pages'"
  elseif slot.rate.period ~= 1 then
    problem = "not every hit was sampled"
  elseif found.was_full or found.lost_records > 0 then
    problem = "samples were lost, which may have been this program's or others'"
  end
  if problem then
    local reason = "its total is that of its samples, and " .. problem
    return counter.missing({ event = event, parts = {} }, "not-counted", reason)
  end
  local entry = { name = event.name, unit = event.unit, status = "exact" }
  entry.value, entry.levels = found.weights[slot.trigger], event.probe and slot.opened.levels
  return entry
end

---@param session pcrun.Session
---@param found table the sampler's recording
---@param outcome pcrun.Outcome? a command's
---@param drains boolean? later totals are to begin here
---@return pcrun.Entry[] entries one for each column
---@return pcrun.Readings since the last drain
function totals.read(session, found, outcome, drains)
  local whole, parts = read_groups(session)
  local readings, entries = session.drained and difference(whole, session.drained) or whole, {}
  session.drained = drains and whole or session.drained
  local has_lost_ends = readings.lost_changes > 0
    or not session.features.counts_lost and found.lost_records > 0
  for index, slot in ipairs(session.columns) do
    local event, counted = slot.event, slot.twin or slot
    if event.source == "clock" then
      entries[index] =
        { name = event.name, value = found.measured, unit = event.unit, status = "exact" }
    elseif counted.trigger and (counted == session.wall or counted.is_machine_wide) then
      entries[index] = entry_from_samples(counted, found, has_lost_ends)
      entries[index].name = event.name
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
      }, readings.words, nil, outcome)
      local is_unread = session.unread and entries[index].value and not counted.trigger
      entries[index].unread = is_unread and event.name .. ": " .. session.unread or nil
    end
  end
  return entries, readings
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
