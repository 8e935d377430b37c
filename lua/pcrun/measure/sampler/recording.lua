-- Takes what a sampler has collected, as plain data.

local columns = require "pcrun.profile.columns"
local core = require "pcrun.core"
local profile = require "pcrun.profile"
local profile_notes = require "pcrun.profile.notes"
local tables = require "pcrun.base.tables"
local totals = require "pcrun.measure.sampler.totals"

local recording = {}

---@class pcrun.SampledRun: pcrun.Recording
---@field values pcrun.Entry[] the events' totals
---@field time integer measured
---@field time_on_cpu integer? where the trigger stands for that
---@field notes string[]
---@field most_frames integer? in a stack
---@field faults table<string, integer>? counts of what went wrong, for notes.lua
---@field sample_bytes integer? that its samples take

---@param session pcrun.Session
---@return pcrun.Column[]
local function columns_of(session)
  local list = {}
  for index, slot in ipairs(session.columns) do
    local event = slot.event
    list[index] = {
      name = event.name,
      unit = event.unit,
      scale = event.scale,
      trigger = (slot.twin or slot).trigger,
    }
  end
  columns.add_metrics(list, session.request.metrics, tables.merge({}, session.column_of))
  return list
end

local ONLY_IBS = "; on AMD only cycles is precise, and only if it counts user and kernel mode"

---@param slot pcrun.Slot
---@return integer
local function precision_of(slot)
  return slot.opened.attr.precise_ip or 0
end

---@param session pcrun.Session
---@param trigger integer
---@return integer[] columns
local function carried_by(session, trigger)
  local carried = {}
  for column in ipairs(session.columns) do
    if session.readable[trigger][column] then
      table.insert(carried, column)
    end
  end
  return carried
end

---@param session pcrun.Session
---@return table[]
local function triggers_of(session)
  local list = {}
  for index, slot in ipairs(session.triggers) do
    list[index] = {
      name = slot.event.name,
      unit = not slot.event.scale and slot.event.unit or nil,
      period = slot.rate.period,
      frequency = slot.rate.frequency,
      precision = precision_of(slot) > 0 and precision_of(slot) or nil,
      levels = slot.opened.levels,
      has_states = slot.event.is_wall,
      fields = slot.fields and not slot.lacks_fields and slot.fields.names or nil,
      carries = carried_by(session, index),
    }
  end
  return list
end

---What the sampler had to settle for.
---@param session pcrun.Session
---@param found string[] why some code has no names
---@param weights integer[]
---@return string[]
local function notes_of(session, found, weights)
  local notes = tables.append({}, session.notes)
  for _, slot in ipairs(session.triggers) do
    local event = slot.event
    local asked = not event.max_precision and event.encodings[1].attr.precise_ip or 0
    notes[#notes + 1] = slot.note
    if precision_of(slot) < asked then
      local text =
        "%s: precision %d was refused, so %d was used; a sample may land some instructions late"
      local is_for_ibs = precision_of(slot) == 0 and require("pcrun.event.pmus").at():get "ibs_op"
      notes[#notes + 1] = text:format(event.name, asked, precision_of(slot))
        .. (is_for_ibs and ONLY_IBS or "")
    end
    local probed = event.encodings[1].attr.probed or ""
    if weights[slot.trigger] == 0 and probed:find "^/" then
      notes[#notes + 1] = ("a probe had no hits; it sees only programs that run %s"):format(probed)
    end
    if slot.lacks_fields then
      notes[#notes + 1] = "tracepoints' samples have no fields: " .. slot.lacks_fields
    end
    if slot.lacks_branches then
      notes[#notes + 1] = ("%s: its samples have no branch stacks on this machine"):format(
        event.name
      )
    end
  end
  local refused = tables.filter(session.slots, function(slot)
    return slot.refusal and not slot.column
  end)
  if refused[1] then
    local text = "%d of the events could not be sampled, such as %s: %s"
    notes[#notes + 1] = text:format(#refused, refused[1].event.name, refused[1].refusal.reason)
  end
  return tables.append(notes, profile_notes.on_names(found))
end

---@param session pcrun.Session
---@param values pcrun.Entry[]
---@return integer? nanoseconds on a CPU, if the samples are meant to show where time went
local function time_on_cpu(session, values)
  local first = session.triggers[1]
  local entry, name = values[first.column] or {}, first.event.generic
  if session.wall or session.scope.kind == "cpus" or not entry.value then
    return nil
  end
  return name == "cycles" and entry.enabled
    or (name == "cpu-clock" or name == "task-clock") and entry.raw
    or nil
end

---How many of the lost samples may have been of programs that are not measured.
---@param session pcrun.Session
---@param readings pcrun.Readings
---@param lost integer
---@return integer
local function lost_of_anyone(session, readings, lost)
  if not tables.column(session.triggers, "is_machine_wide")[1] then
    return 0
  end
  return math.max(0, lost - readings.lost_in_scope)
end

---The sampler must be stopped, unless it is drained.
---@param session pcrun.Session
---@param outcome pcrun.Outcome? a command's
---@param drains boolean?
---@return pcrun.SampledRun
function recording.take(session, outcome, drains)
  local found = core.sampler.recording(session.meter, #session.triggers, drains)
  local values, readings = totals.read(session, found, outcome, drains)
  local time, missing, lost_changes = found.measured, readings.lost, readings.lost_changes
  -- The rings' own reports miss a loss at the very end, and do not say what kind was lost. The
  -- events' counts include samples that were never taken, such as a late timer's missed ticks.
  local lost = math.max(
    found.was_full and missing or 0,
    found.lost_records - lost_changes - readings.lost_switches
  )
  local notes = notes_of(session, found.notes, found.weights)
  if outcome and session.wall then
    local total = found.weights[session.wall.trigger]
    notes[#notes + 1] = require("pcrun.measure.sampler.wall-clock").check_coverage(total, time)
  end
  return {
    case = 1,
    triggers = triggers_of(session),
    columns = columns_of(session),
    call_graph = session.request.call_graph,
    tables = found.tables,
    sample_bytes = found.sample_bytes,
    slices = profile.slices_of(found, time),
    lost = lost + found.lost_in_hardware,
    skipped = math.max(0, missing - lost),
    throttled = found.throttled,
    values = values,
    time = time,
    weights = found.weights,
    time_on_cpu = time_on_cpu(session, values),
    most_frames = found.most_frames,
    notes = notes,
    faults = {
      lost_of_anyone = lost_of_anyone(session, readings, lost),
      lost_changes = lost_changes,
      lost_switches = readings.lost_switches,
      lost_markers = found.lost_markers,
      malformed = found.malformed,
      truncated = found.truncated,
      too_deep = found.too_deep,
      without_callers = found.without_callers,
      refused_regions = session.request.addresses and found.refused_regions or 0,
      widened = found.slice_length > (session.request.interval or math.huge) and 1 or 0,
    },
  }
end

return recording
