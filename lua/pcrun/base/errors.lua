-- Errors that point at the user's own line, and the checks that raise them.

local tables = require "pcrun.base.tables"

local errors = {}

local core = package.loaded["pcrun.core"]

---An error of pcrun's own, which the command line prints with no traceback.
---@class pcrun.Error
---@field message string
---@field status integer the exit status
---@field ending pcrun.Ending? how a command ended, if that is the error

---Scripts catch errors as strings, so the message is what is raised, and it stands for its value.
---@type table<string, pcrun.Error>
local by_message = {}

-- A script may catch errors without end. An old one with status 1 loses nothing but its brevity.
local MOST_KEPT, raised = 10000, 0

---Wraps a function that scripts call, so that `return pc.f()` does not lose the script's line.
---@generic F: function
---@param fn F
---@return F
function errors.public(fn)
  return core and core.framed(fn) or fn
end

---The innermost frame that belongs to a user's script.
---@return debuginfo?
function errors.user_frame()
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame then
      return nil
    end
    local source = frame.source
    if frame.currentline > 0 and not (source:find "^=lua/" or source:find "^=scripts/") then
      return frame
    end
  end
end

---@param value pcrun.Error
---@return any never
function errors.throw(value)
  raised = raised + 1
  if raised % MOST_KEPT == 0 then
    for message, old in pairs(by_message) do
      by_message[message] = old.status ~= 1 and old or nil
    end
  end
  by_message[value.message] = value
  error(value.message, 0)
end

---The value behind what was caught, or nil for an error that is not pcrun's own.
---@param caught any
---@return pcrun.Error?
function errors.value_of(caught)
  -- Rethrown with a plain error(), it has gained a file and line.
  local rest = type(caught) == "string" and caught:match "^[^\n]-:%d+: (.*)"
  return by_message[caught] or rest and errors.value_of(rest) or nil
end

---Raises `message` as it is.
---@param status integer
---@param message string
---@return any never
function errors.exit(status, message)
  return errors.throw { status = status, message = message }
end

---A message that starts with the user's file and line.
---@param format string
---@param ... any
---@return string
function errors.locate(format, ...)
  local frame = errors.user_frame()
  if not frame then
    return format:format(...)
  end
  local file = frame.source:match "^@(.*)" or frame.short_src -- which cuts long paths
  return ("%s:%d: %s"):format(file, frame.currentline, format:format(...))
end

---Raises such a message, with status 1.
---@param format string
---@param ... any
---@return any never so that `return x or errors.raise()` can be written
function errors.raise(format, ...)
  return errors.exit(1, errors.locate(format, ...))
end

---Raises a mistake on the command line.
---@param format string
---@param ... any
function errors.usage(format, ...)
  errors.exit(2, format:format(...))
end

---Edits between two words, a swap of neighbours counting as one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local older, previous = {}, {}
  for j = 0, #b do
    previous[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + change)
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], older[j - 2] + 1)
      end
    end
    older, previous = previous, row
  end
  return previous[#b]
end

---@param word string
---@param candidates string[]
---@return string?
function errors.nearest(word, candidates)
  local best, best_distance = nil, math.min(4, math.max(1, (#word + 1) // 3)) + 1
  for _, candidate in ipairs(candidates) do
    if math.abs(#candidate - #word) < best_distance then
      local edits = distance(word:lower(), candidate:lower())
      if edits < best_distance then
        best, best_distance = candidate, edits
      end
    end
  end
  return best
end

local MOST_CHOICES_LISTED = 20

---"; did you mean 'x'?", or else the choices if they are few, or else nothing.
---@param word any
---@param candidates string[]
---@return string
function errors.hint(word, candidates)
  local nearest = errors.nearest(tostring(word), candidates)
  if nearest then
    return ("; did you mean '%s'?"):format(nearest)
  elseif #candidates > 0 and #candidates <= MOST_CHOICES_LISTED then
    return "; choose from " .. table.concat(candidates, ", ")
  end
  return ""
end

---@param what string such as "event" or "option"
---@param word any
---@param candidates string[]
function errors.unknown(what, word, candidates)
  errors.raise("unknown %s '%s'%s", what, word, errors.hint(word, candidates))
end

---A value as it would be named in a message.
---@param value any
---@return string
function errors.describe(value)
  local kind = type(value)
  if kind == "string" then
    return "'" .. value .. "'"
  end
  return (kind == "number" or kind == "boolean" or kind == "nil") and tostring(value)
    or "a " .. kind
end

---The flags that were typed for a recipe, by the option in Lua that each one sets.
---@type table<string, string>
errors.flags = {}

---An option as its user knows it: by the flag that was typed, or else by its name in Lua.
---@param name string
---@return string
function errors.option(name)
  return errors.flags[name] or errors.describe(name)
end

---Checks a table's named fields. `kinds` maps each allowed name to its Lua types, such as
---"string|table", or to "any".
---@param owner string such as "pc.count"
---@param options any
---@param kinds table<string, string>
function errors.check_options(owner, options, kinds)
  if type(options) ~= "table" then
    errors.raise("%s takes a table, not %s", owner, errors.describe(options))
  end
  for _, name in ipairs(tables.keys(options)) do
    local kind, value = kinds[name], options[name]
    if not kind then
      local hint = errors.hint(name, tables.keys(kinds))
      errors.raise("unknown option '%s' for %s%s", name, owner, hint)
    elseif kind ~= "any" and not kind:find(type(value), 1, true) then
      local wanted = kind:gsub("|", " or ")
      errors.raise("%s: '%s' must be a %s, not %s", owner, name, wanted, errors.describe(value))
    end
  end
end

---A whole number in a range; 1e6 and 1000000 are both taken.
---@param name string
---@param value any
---@param least integer
---@param most integer?
---@return integer
function errors.check_integer(name, value, least, most)
  local whole = type(value) == "number" and math.tointeger(value) or nil
  if not whole or whole < least or whole > (most or whole) then
    local range = most and (" from %d to %d"):format(least, most)
      or least > math.mininteger and (" of %d or more"):format(least)
      or ""
    local text = "%s must be a whole number%s, not %s"
    errors.raise(text, errors.option(name), range, errors.describe(value))
  end
  return whole --[[@as integer]]
end

return errors
