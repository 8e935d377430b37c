-- What a reader must know to trust a profile.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local numbers = require "pcrun.base.numbers"
local profile_notes = require "pcrun.profile.notes"
local storage = require "pcrun.profile.storage"
local tables = require "pcrun.base.tables"

local notes = {}

-- Below this share of an event's total, its samples are no longer a picture of the whole.
local LEAST_COVERED, LEAST_SAMPLES_TO_TELL = 0.9, 50
local LEAST_SKIPPED = 0.01
local LEAST_WAIT = 50000000

local DEEPER_CHAINS = "raise kernel.perf_event_max_stack, or unwind by DWARF"

local counted = numbers.counted

---@param say pcrun.Say
---@param profile pcrun.Profile
---@param request pcrun.Request
---@param faults table<string, integer>
local function of_faults(say, profile, request, faults)
  local own_lost = profile.lost - faults.lost_of_anyone
  say(
    own_lost > 0,
    "lost %s (%s of all) to a full ring, so shares may be biased; sample less often, or"
      .. " raise 'pages' (-m)",
    counted(own_lost, "sample"),
    numbers.percent(own_lost / math.max(1, own_lost + profile.count))
  )
  say(
    faults.lost_of_anyone > 0,
    "lost %s to a full ring; a probe sees the whole machine, so they may be this program's or"
      .. " others'; raise 'pages' (-m), or leave out new threads and children (-i)",
    counted(faults.lost_of_anyone, "hit")
  )
  say(
    profile.skipped > LEAST_SKIPPED * profile.count,
    "the kernel skipped %s (%s of all), as it does when its timer fires late; no ring was full",
    counted(profile.skipped, "sample"),
    numbers.percent(profile.skipped / math.max(1, profile.skipped + profile.count))
  )
  say(
    faults.lost_changes > 0,
    "lost %s of mappings and threads, so some code may be [unknown] or wrongly named",
    counted(faults.lost_changes, "report")
  )
  say(
    faults.lost_switches > 0,
    "lost %s of switches and wake-ups, so some time has the wrong state or stack; raise"
      .. " 'pages' (-m), or take stacks by frame pointer (-g)",
    counted(faults.lost_switches, "report")
  )
  say(
    faults.lost_markers > 0,
    "lost %s of suspensions and regions, so some times and regions are wrong",
    counted(faults.lost_markers, "report")
  )
  say(
    profile.throttled > 0,
    "the kernel paused sampling and counting %s for too high a rate; sample less often",
    counted(profile.throttled, "time")
  )
  profile_notes.malformed(say, faults.malformed)
  say(
    faults.truncated > 0,
    "%s ended at the %s bytes that were copied; raise 'stack_bytes' (--call-graph dwarf,BYTES)",
    counted(faults.truncated, "stack"),
    numbers.number(request.stack_bytes or 0)
  )
  profile_notes.without_callers(say, faults.without_callers)
  say(
    faults.refused_regions > 0,
    "more than %d regions and buffers existed at once, and the later ones have no names",
    core.sampler.MOST_REGIONS
  )
  say(faults.widened > 0, "the run is too long for that 'interval', so the timeline's is longer")
end

---@param say pcrun.Say
---@param profile pcrun.Profile
---@param runs pcrun.SampledRun[]
local function of_waiting(say, profile, runs)
  for index, case in ipairs(profile.cases) do
    local time, on_cpu = 0, 0
    for _, run in ipairs(runs) do
      if run.case == index and run.time_on_cpu then
        time, on_cpu = time + run.time, on_cpu + run.time_on_cpu
      end
    end
    say(
      time - on_cpu > math.max(on_cpu, LEAST_WAIT),
      "%smostly waited, or the machine was busy: it ran for %s of %s, and these samples are only of"
        .. " that; pcrun record --wall, or on = 'wall-clock', shows the waits",
      profile.cases[2] and require("pcrun.result.labels").case(case) .. " " or "the program ",
      numbers.quantity(on_cpu, "ns"),
      numbers.quantity(time, "ns")
    )
  end
end

---@param say pcrun.Say
---@param profile pcrun.Profile
local function of_columns(say, profile)
  local carried = {}
  for index, column in ipairs(profile.columns) do
    local total, is_carried = 0, nil
    for _, case in ipairs(profile.cases) do
      local entry = not column.formula and case.values[index] or {}
      say(entry.unread, "%s", entry.unread)
      is_carried = is_carried
        or entry.id and entry.value and not entry.unread and not column.trigger
      total = total + (entry.raw or 0)
    end
    if is_carried then
      table.insert(carried, column.name)
    end

    local trigger = profile.triggers[column.trigger]
    if trigger and trigger.name == column.name and profile.lost + profile.throttled == 0 then
      local period = trigger.period or trigger.unit == "ns" and 1e9 / trigger.frequency or math.huge
      say(
        total / period >= LEAST_SAMPLES_TO_TELL and trigger.weight < LEAST_COVERED * total,
        "the samples stand for only %s of %s: %s",
        numbers.percent(trigger.weight / math.max(total, 1)),
        trigger.name,
        trigger.levels == "user"
            and trigger.unit == "ns"
            and "time in the kernel was not sampled, and late interrupts may have missed more"
          or "the rest went in idling, in late interrupts, or in threads too brief to be sampled"
      )
    end
  end
  say(
    carried[1] and profile.count > 0,
    "%s: a sample is charged with all that was counted since the one before, which blurs code that"
      .. " runs for less than a period at a time; to place an event, sample on it",
    table.concat(carried, ", ")
  )
end

---@param say pcrun.Say
---@param profile pcrun.Profile
---@param request pcrun.Request
local function of_addresses(say, profile, request)
  local regions = {}
  local model = storage.model(profile)
  for _, number in ipairs(model:keys "region") do
    regions[model:text(number) or false] = true
  end
  local names = tables.keys(regions)
  say(
    not names[1],
    "no sample of %s had a data address; page-faults, mem: watchpoints and precise memory events"
      .. " have them",
    profile.on
  )
  for _, name in ipairs(tables.keys(request.layouts)) do
    say(
      names[1] and not regions[name],
      "layouts: no sample fell in a region '%s'%s",
      name,
      errors.hint(name, names)
    )
  end
end

---@param say pcrun.Say
---@param profile pcrun.Profile
---@param runs pcrun.SampledRun[]
local function of_no_samples(say, profile, runs)
  local is_counted = tables.positions(tables.column(profile.columns, "name"))[profile.on]
  if profile.count + profile.lost > 0 or not is_counted then
    return
  end
  local total
  for _, run in ipairs(runs) do
    local count = profile.cases[run.case]:get(profile.on)
    total = count and (total or 0) + count or total
  end
  say(total == 0, "no samples: the count of %s was 0", profile.on)
  say(
    total and total > 0,
    "no samples: the run ended before %s reached one period; run for longer, or sample more often",
    profile.on
  )
end

---Adds to the profile's notes, once each.
---@param profile pcrun.Profile
---@param request pcrun.Request
---@param runs pcrun.SampledRun[]
function notes.add(profile, request, runs)
  local say = profile_notes.sayer(profile.notes)
  for _, text in ipairs(request.notes) do
    say(true, "%s", text)
  end
  local faults = {}
  for _, run in ipairs(runs) do
    for _, text in ipairs(run.notes) do
      say(true, "%s", text)
    end
    for name, count in pairs(run.faults or {}) do
      faults[name] = (faults[name] or 0) + count
    end
  end
  if not (runs[1] and runs[1].faults) then
    return
  end
  of_faults(say, profile, request, faults)
  local remedy = request.call_graph == "fp" and DEEPER_CHAINS or nil
  profile_notes.too_deep(say, faults.too_deep, runs[1].most_frames, remedy)
  of_waiting(say, profile, runs)
  of_columns(say, profile)
  if request.addresses and profile.count > 0 then
    of_addresses(say, profile, request)
  end
  say(
    profile.dropped > 0,
    "dropped %s past the %s that 'memory' allows; the tables still include them",
    counted(profile.dropped, "raw sample"),
    numbers.quantity(request.memory, "B")
  )
  of_no_samples(say, profile, runs)
end

return notes
