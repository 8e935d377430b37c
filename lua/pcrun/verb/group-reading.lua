-- What group:read() gives: a case that holds only the meter's words until more than `get` is asked
-- of it. Building entries would cost several times as much as starting and stopping.

local case = require "pcrun.result.case"
local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

local reading = {}

local WORDS = {}
local UNTIMED = { coverage = math.huge }

---A whole case. Its times are those of the event that ran least.
---@param values pcrun.Entry[]
---@param notes string[]
---@return pcrun.Case
function reading.case(values, notes)
  local least = UNTIMED
  for _, entry in ipairs(values) do
    if entry.coverage and entry.coverage < least.coverage then
      least = entry
    end
  end
  return case.new {
    values = values,
    enabled = least.enabled,
    running = least.running,
    notes = notes[1] and notes,
  }
end

---@param opened pcrun.Counters
---@return fun(words: integer[]): pcrun.Case which keeps the words
function reading.maker(opened)
  local readers, items = {}, opened.pass.items
  for name, position in pairs(tables.positions(tables.column(items, "name"))) do
    readers[name] = items[position].is_event
      and opened:reader(items[position] --[[@as pcrun.Event]])
  end

  local function complete(self)
    local words = rawget(self, WORDS)
    if words then
      local whole = reading.case(opened:values { words = words }, opened.notes)
      self[WORDS] = nil
      tables.merge(debug.setmetatable(self, getmetatable(whole)), whole)
    end
    return self
  end

  local model = case.new {}
  local get = errors.public(function(self, name)
    local read = readers[name]
    local words = read and rawget(self, WORDS)
    if words then
      return read(words)
    end
    return model.get(self, name)
  end)

  local metatable = { __metatable = getmetatable(model), __name = "pcrun.case" }
  function metatable.__index(self, key)
    return key == "get" and get or complete(self)[key]
  end
  function metatable.__newindex(self, key, value)
    complete(self)[key] = value
  end
  function metatable.__pairs(self)
    return pairs(complete(self))
  end
  function metatable.__tostring(self)
    return tostring(complete(self))
  end

  return function(words)
    return setmetatable({ [WORDS] = words }, metatable)
  end
end

return reading
