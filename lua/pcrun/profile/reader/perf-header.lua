-- What a perf.data file says of its events and its machine: in a header and in sections after the
-- records, or in a pipe's form as records of their own.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local features = require "pcrun.profile.reader.perf-features"
local tables = require "pcrun.base.tables"

local header = {}

---@class pcrun.PerfEvent
---@field [integer] integer its ids
---@field attr string
---@field name string?
---@field leader pcrun.PerfEvent? of its group
---@field place integer? in that group, from 1
---@field stream table?

---@class pcrun.PerfHeader
---@field size integer of the file
---@field start integer of the records
---@field finish integer
---@field is_unfinished boolean? perf did not end it, or it has been cut short
---@field damaged string[] the parts that could not be read
---@field events pcrun.PerfEvent[]
---@field build_ids { path: string, id: string }[]
---@field formats table<integer, string> of tracepoints, by id
---@field systems table<integer, string> likewise
---@field machine table<string, any>
---@field command string[]?
---@field version string? perf's
---@field has table<string, true> the features that it has

local FILE_HEADER, PIPE_HEADER, SECTION, SMALLEST_ATTR = 104, 16, 16, 64
local ATTR, EVENT_TYPE, TRACING_DATA, BUILD_ID, EVENT_UPDATE, FEATURE = 64, 65, 66, 67, 78, 80
local NEW_NAME = 2

local MOST_EVENTS, MOST_IDS = 4096, 1 << 20

---@class pcrun.PerfSource
---@field stream file*
---@field name string
---@field size integer
---@field ids_left integer

---@param source pcrun.PerfSource
---@param offset integer
---@param size integer
---@return string? bytes if the file has them all
local function read_at(source, offset, size)
  local fits = offset >= 0 and size >= 0 and offset <= source.size and size <= source.size - offset
  return fits and source.stream:seek("set", offset) and (source.stream:read(size) or "") or nil
end

---@param source pcrun.PerfSource
---@param found pcrun.PerfHeader
---@param attr string
---@param ids string
local function add_event(source, found, attr, ids)
  source.ids_left = source.ids_left - #ids // 8
  if #found.events == MOST_EVENTS or source.ids_left < 0 then
    errors.raise("%s has over %d events, or %d copies of them", source.name, MOST_EVENTS, MOST_IDS)
  end
  local event = { attr = attr }
  for index = 1, #ids // 8 do
    event[index] = ("<i8"):unpack(ids, 8 * index - 7)
  end
  table.insert(found.events, event)
end

---@param source pcrun.PerfSource
---@param found pcrun.PerfHeader
---@param bytes string the header's
local function read_file_form(source, found, bytes)
  local each, attrs, attrs_size, start, size = ("<i8i8i8i8i8"):unpack(bytes, 17)
  local all = each >= SMALLEST_ATTR + SECTION and read_at(source, attrs, attrs_size)
  if not all or start < FILE_HEADER or size < 0 then
    errors.raise("%s is truncated or damaged before its first record", source.name)
  end
  ---@cast all string
  for at = 1, #all - each + 1, each do
    local ids = read_at(source, ("<i8i8"):unpack(all, at + each - SECTION))
    add_event(source, found, all:sub(at, at + each - SECTION - 1), ids or "")
  end
  -- perf writes the size, and the sections after the records, only as it ends.
  found.is_unfinished = size == 0 or size > source.size - start
  found.start, found.finish = start, found.is_unfinished and source.size or start + size

  local entry = found.finish
  for feature = 0, found.is_unfinished and -1 or 255 do
    if bytes:byte(73 + feature // 8) >> feature % 8 & 1 == 1 then
      local place = read_at(source, entry, SECTION)
      local section = place
        and features.is_read(feature)
        and read_at(source, ("<i8i8"):unpack(place))
      found.is_unfinished = found.is_unfinished or features.is_read(feature) and not section
      features.read(found, feature, section or nil)
      entry = entry + SECTION
    end
  end
end

---@type table<integer, fun(source: pcrun.PerfSource, found: pcrun.PerfHeader, record: table)>
local OF_A_PIPE = {}

OF_A_PIPE[ATTR] = function(source, found, record)
  local size = math.max(("<I4"):unpack(record.bytes, 13), SMALLEST_ATTR)
  assert(#record.bytes >= 8 + size)
  add_event(source, found, record.bytes:sub(9, 8 + size), record.bytes:sub(9 + size))
end

OF_A_PIPE[EVENT_TYPE] = function(_, found, record)
  for _, event in ipairs(found.events) do
    if not event.name and event.attr:sub(9, 16) == record.bytes:sub(9, 16) then
      event.name = record.bytes:match("^[^%z]*", 17)
      return
    end
  end
end

OF_A_PIPE[EVENT_UPDATE] = function(_, found, record)
  local kind, id = ("<i8i8"):unpack(record.bytes, 9)
  for _, event in ipairs(kind == NEW_NAME and found.events or {}) do
    event.name = tables.positions(event)[id] and record.bytes:match("^[^%z]*", 25) or event.name
  end
end

OF_A_PIPE[TRACING_DATA] = function(source, found, record)
  local size = ("<I4"):unpack(record.bytes, 9)
  features.read(found, features.TRACING_DATA, read_at(source, record.after, size))
end

OF_A_PIPE[BUILD_ID] = function(_, found, record)
  features.read(found, features.BUILD_ID, record.bytes)
end

OF_A_PIPE[FEATURE] = function(_, found, record)
  features.read(found, ("<i8"):unpack(record.bytes, 9), record.bytes:sub(17))
end

---@param source pcrun.PerfSource
---@param found pcrun.PerfHeader
local function read_pipe_form(source, found)
  found.start, found.finish = PIPE_HEADER, source.size
  -- The features speak of the events, and may come before them.
  local records = core.perf_records(source.stream, found, { [ATTR] = true })
  local others = tables.merge({}, OF_A_PIPE, { [ATTR] = false })
  tables.append(records, core.perf_records(source.stream, found, others))
  for _, record in ipairs(records) do
    local is_read, problem = pcall(OF_A_PIPE[("<I4"):unpack(record.bytes)], source, found, record)
    if not is_read and errors.value_of(problem) then
      error(problem, 0)
    end
    table.insert(found.damaged, not is_read and "a record about its events" or nil)
  end
end

---@param stream file* one that can seek
---@param name string
---@return pcrun.PerfHeader
function header.read(stream, name)
  local source = { stream = stream, name = name, size = stream:seek "end", ids_left = MOST_IDS }
  local found = { size = source.size, events = {}, build_ids = {}, formats = {}, systems = {} }
  found.machine, found.has, found.damaged = {}, {}, {}
  local start = read_at(source, 0, PIPE_HEADER)
  if start and ("<i8"):unpack(start, 9) == PIPE_HEADER then
    read_pipe_form(source, found)
  else
    local bytes = read_at(source, 0, FILE_HEADER)
    read_file_form(source, found, bytes or errors.raise("%s is truncated in its header", name))
  end
  if not found.events[1] then
    errors.raise("%s is truncated or damaged: it names no event", name)
  end
  return found
end

return header
