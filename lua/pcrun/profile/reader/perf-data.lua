-- Reads perf.data, in the form of a file or of a pipe, through the collector that a sampler uses.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local folder = require "pcrun.base.folder"
local numbers = require "pcrun.base.numbers"
local profile = require "pcrun.profile"
local profile_notes = require "pcrun.profile.notes"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

local CHUNK = 1 << 20

local REFUSED = {
  ["2ELIFREP"] = "%s was recorded on a big-endian machine, which pcrun cannot read",
  PERFFILE = "%s is from perf 3.2 or before; a later perf inject can rewrite it",
}

-- The masks of the registers that a profile keeps, as in core/symbols/unwind.h.
local REGISTERS = { x86_64 = 0xff01ff, aarch64 = 0x1ffffffff }

---Its last sections are needed before its first record, so what comes through a pipe is kept.
---@param start string
---@param stream file*
---@param name string
---@return file*
local function copy_of(start, stream, name)
  local copy, problem = io.tmpfile()
  local piece = start ---@type string?
  while copy and piece do
    problem = select(2, copy:write(piece))
    piece = not problem and stream:read(CHUNK) or nil
  end
  if not copy or problem or not copy:flush() then
    errors.raise("cannot keep %s in a temporary file: %s", name, problem or "no room")
  end
  return copy --[[@as file*]]
end

---@param found pcrun.PerfHeader
---@param plan pcrun.PerfPlan
---@param ended_at integer
---@return table what core.perf_recording takes
local function options_for(found, plan, ended_at)
  local here, machine = core.identity(), found.machine
  local arch = machine.arch or here.arch
  return tables.merge({}, profile.LIMITS, {
    start = found.start,
    finish = found.finish,
    events = found.events,
    build_ids = found.build_ids,
    columns = #plan.columns,
    triggers = #plan.triggers,
    owners = plan.owners,
    fields = plan.fields,
    has_times = plan.has_times,
    has_perf_clock = not plan.has_chosen_clock,
    unwind = plan.call_graph == "dwarf",
    may_unwind = arch == here.arch,
    longest_chain = plan.longest_chain,
    registers = REGISTERS[arch],
    cache = files.perf_cache(),
    ended_at = ended_at,
    is_from_elsewhere = (machine.host or here.host) ~= here.host,
    has_this_release = machine.host == here.host and machine.kernel == here.kernel,
  })
end

---@param found pcrun.PerfHeader
---@param plan pcrun.PerfPlan
---@param read table what the records came to
---@param made pcrun.Profile
---@return string[]
local function notes_on(found, plan, read, made)
  local notes, counted = {}, numbers.counted
  local say = profile_notes.sayer(notes)
  local unread = found.finish - read.sound_until
  say(read.problem, "its compressed records cannot be read: %s", read.problem)
  say(
    found.is_unfinished,
    "the file is truncated, as when perf is killed: these are the samples that it holds, and it may"
      .. " lack its build ids and its events' names"
  )
  say(
    unread > 0 and not (found.is_unfinished and unread < 1 << 16 or read.problem),
    "the file is truncated or damaged at byte %d: these are the samples before its last %s",
    read.sound_until,
    numbers.quantity(unread, "B")
  )
  say(found.damaged[1], "could not read %s", table.concat(tables.distinct(found.damaged), ", "))
  say(
    made.lost > 0,
    "perf lost %s (%s of all), so shares may be biased",
    counted(made.lost, "sample"),
    numbers.percent(made.lost / math.max(1, made.lost + made.count))
  )
  say(made.throttled > 0, "the kernel paused sampling %s", counted(made.throttled, "time"))
  say(
    read.trace_bytes > 0,
    "skipped %s of processor trace, which pcrun does not decode; perf inject --itrace makes"
      .. " samples of it",
    numbers.quantity(read.trace_bytes, "B")
  )
  say(
    read.unknown > 0,
    "skipped %s of kinds that pcrun does not know",
    counted(read.unknown, "record")
  )
  profile_notes.malformed(say, read.malformed)
  say(
    plan.call_graph == "dwarf"
      and (found.machine.arch or core.identity().arch) ~= core.identity().arch,
    "DWARF stacks from %s can be unwound only on that kind of machine",
    found.machine.arch
  )
  say(
    read.truncated > 0,
    "%s ended at the %s bytes that perf copied",
    counted(read.truncated, "stack"),
    numbers.number(plan.stack_bytes or 0)
  )
  profile_notes.too_deep(say, read.too_deep, read.most_frames)
  profile_notes.without_callers(say, read.without_callers)
  say(made.dropped > 0, "%s have no times, but are in the tables", counted(made.dropped, "sample"))
  return tables.distinct(tables.append(notes, plan.notes, profile_notes.on_names(read.notes)))
end

---The file has no totals, so each is what the samples add up to.
---@param plan pcrun.PerfPlan
---@param read table
---@return pcrun.Entry[]
local function totals_of(plan, read)
  local values = {}
  for index, column in ipairs(plan.columns) do
    local sum = 0
    for _, slice in ipairs(read.slices) do
      sum = sum + slice.counts[index]
    end
    values[index] = { name = column.name, unit = column.unit, value = sum, raw = sum }
    values[index].status, values[index].is_of_samples = "scaled", true
    values[index].levels = plan.triggers[plan.owners[index]].levels
  end
  return values
end

---@param command string[]?
---@param name string
---@return string
local function case_name(command, name)
  local dashes = tables.positions(command or {})["--"]
  return command and dashes and command[dashes + 1] and table.concat(command, " ", dashes + 1)
    or name
end

---@param stream file*
---@param name string
---@param ended_at integer
---@return pcrun.Profile
local function read_profile(stream, name, ended_at)
  local found = require("pcrun.profile.reader.perf-header").read(stream, name)
  local plan = require "pcrun.profile.reader.perf-events"(found)
  if found.has.counts then
    errors.raise("%s holds the counts of perf stat record, and no samples", name)
  elseif found.has["other files"] then
    errors.raise(
      "%s is one of several files; join them with perf inject -i FOLDER -o - >FILE",
      name
    )
  elseif not plan.triggers[1] then
    errors.raise("%s has no event that takes samples; for a trace, see perf inject --itrace", name)
  end
  local read = core.perf_recording(stream, options_for(found, plan, ended_at))
  local case =
    { name = case_name(found.command, name), params = {}, values = totals_of(plan, read) }
  local recording = {
    case = 1,
    triggers = plan.triggers,
    columns = plan.columns,
    call_graph = plan.call_graph,
    tables = read.tables,
    weights = read.weights,
    slices = profile.slices_of(read, read.measured),
    lost = math.max(read.lost_records, read.lost_by_events) + read.lost_in_hardware,
    throttled = read.throttled,
  }
  local made = profile.new({ cases = { case }, machine = found.machine }, { recording }, true)
  made.notes, made.recorded_by = notes_on(found, plan, read, made), "perf " .. (found.version or "")
  made.first_time = read.first_time
  local date = os.date("!%Y-%m-%dT%H:%M:%SZ", ended_at // 1000000000) --[[@as string]]
  result.from_elsewhere(made, { date = date, command = found.command })
  return made
end

---@type pcrun.FileReader
return function(start, stream, name)
  local magic = start:sub(1, 8)
  if REFUSED[magic] then
    errors.raise(REFUSED[magic], name)
  elseif magic ~= "PERFILE2" then
    return nil
  end
  local copy <close> = not stream:seek() and copy_of(start, stream, name) or nil
  local status = not copy
    and core.file_status(stream == io.stdin and "/dev/stdin" or folder.from_start(name))
  return {
    read_profile(copy or stream, name, status and status.modified or (os.time() + 1) * 1000000000),
  }
end
