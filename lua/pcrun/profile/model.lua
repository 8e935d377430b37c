-- A profile's tables, which live in C, and their rows as Lua reads them.

local core = require "pcrun.core"
local tables = require "pcrun.base.tables"

local model = {}

---The tables as plain data: a list of integers for each field. docs/formats.md describes them.
---@alias pcrun.Tables table<string, table>

---@class pcrun.Function
---@field name string
---@field object string
---@field build_id string?
---@field defined_in string?

---@alias pcrun.FrameRow { function: integer, file: string?, line: integer?, inlined_at: integer? }

---@class pcrun.Model
---@field core any the userdata
---@field package known_totals table<string, table[]>
---@field shape string of the profile that it was made for
---@field functions table<integer, pcrun.Function> this and the rest are filled as they are read
---@field frames table<integer, pcrun.FrameRow>
---@field locations table<integer, { frame: integer, offset: integer, within: integer }>
---@field threads table<integer, pcrun.Thread>
local Model = {}
Model.__index = Model

---@param held any
---@param name string
---@param complete fun(row: table)?
---@return table
local function rows_of(held, name, complete)
  return setmetatable({}, {
    __index = function(known, number)
      known[number] = held:row(name, number)
      if complete then
        complete(known[number])
      end
      return known[number]
    end,
  })
end

---@alias pcrun.Outline { columns: pcrun.Column[], cases: table[], triggers: table[] }

---@param profile pcrun.Outline
---@return string
function model.shape_of(profile)
  return ("%d %d %d"):format(#profile.columns, #profile.cases, #profile.triggers)
end

---Lua does not know how large packed lists are, and would be slow to collect them.
---@param data table
local function release(data)
  for _, value in pairs(data) do
    if type(value) == "userdata" then
      local list = value --[[@as any]]
      list:close()
    elseif type(value) == "table" then
      release(value)
    end
  end
end

---The parts are used up.
---@param profile pcrun.Outline
---@param parts { tables: pcrun.Tables, case: integer?, start: integer? }[]
---@return pcrun.Model? model
---@return string? problem with the tables
function model.new(profile, parts)
  local events = 0
  for index, column in ipairs(profile.columns) do
    events = column.formula and events or index
  end
  if events > core.sampler.MOST_COLUMNS then
    return nil, ("sums.counts has over %d events"):format(core.sampler.MOST_COLUMNS)
  end
  local limits = { cases = #profile.cases, triggers = #profile.triggers }
  local held, problem = core.profile(
    events,
    tables.map(parts, function(part)
      return tables.merge({ tables = part.tables, case = part.case, start = part.start }, limits)
    end)
  )
  for _, part in ipairs(parts) do
    release(part.tables)
  end
  if not held then
    return nil, problem
  end
  local objects = rows_of(held, "objects")
  local made = setmetatable({
    core = held,
    known_totals = {},
    shape = model.shape_of(profile),
    locations = rows_of(held, "locations"),
    threads = rows_of(held, "threads"),
    frames = rows_of(held, "frames", function(frame)
      frame.line = frame.file and frame.line
    end),
    functions = rows_of(held, "functions", function(row)
      row.object, row.build_id = objects[row.object].path, objects[row.object].build_id
    end),
  }, Model)
  return made
end

---The same tables, with only the sums and samples that pass a filter.
---@param filter table as l_profile_slice takes it
---@return pcrun.Model
function Model:slice(filter)
  return setmetatable(
    tables.merge({}, self, { core = self.core:slice(filter), known_totals = {} }),
    Model
  )
end

---@param number integer
---@return string?
function Model:text(number)
  return number > 0 and self.core:row("texts", number) or nil
end

---The function that holds a frame's instruction.
---@param number integer
---@return pcrun.Function
function Model:holder(number)
  local frame = self.frames[number]
  while frame.inlined_at do
    frame = self.frames[frame.inlined_at]
  end
  return self.functions[frame["function"]]
end

---One field of the exported tables.
---@param field any a packed list, or the number that every row has
---@return integer[]
function Model.unpacked(field)
  local function same()
    return field or 0
  end
  return type(field) == "userdata" and field:unpack() or setmetatable({}, { __index = same })
end

---Frames as a sample's stack has them.
---@return table<integer, pcrun.Frame> frames by number
---@return table<pcrun.Frame, pcrun.Function> holders of the instructions at those frames
function Model:named_frames()
  local holders = {}
  local function describe(frames, number)
    local row = self.frames[number]
    local found = self.functions[row["function"]]
    local frame = { name = found.name, object = found.object, defined_in = found.defined_in }
    frame.file, frame.line, frame.is_inlined = row.file, row.line, row.inlined_at and true
    frames[number], holders[frame] = frame, self:holder(number)
    return frame
  end
  return setmetatable({}, { __index = describe }), holders
end

---The keys of a view that have any sum, in the order in which they first come.
---@param view string
---@return integer[]
function Model:keys(view)
  return tables.column(self:totals({ view }, 1), 1)
end

---Each row's keys, and its `own` samples and weight.
---@param views string[]
---@param trigger integer
---@return table[]
function Model:totals(views, trigger)
  local key = trigger .. table.concat(views, " ")
  self.known_totals[key] = self.known_totals[key]
    or self.core:rows { views = views, trigger = trigger, column_triggers = {}, factors = {} }
  return self.known_totals[key]
end

return model
