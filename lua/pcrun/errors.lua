-- Errors that point at the user's own line, and the checks that raise them.

local errors = {}

local core = package.loaded["pcrun.core"]

---@type string?, integer?
local last_message, last_status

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

---Raises `message` as it is. The command line prints it with no traceback, and exits with `status`.
---@param status integer
---@param message string
---@return any never
function errors.exit(status, message)
  last_message, last_status = message, status
  error(message, 0)
end

---Raises a message that starts with the user's file and line.
---@param format string
---@param ... any
---@return any never so that `return x or errors.raise()` can be written
function errors.raise(format, ...)
  local frame = errors.user_frame()
  local place = ""
  if frame then
    -- short_src cuts long paths.
    place = ("%s:%d: "):format(frame.source:match "^@(.*)" or frame.short_src, frame.currentline)
  end
  return errors.exit(1, place .. format:format(...))
end

---Raises a mistake on the command line.
---@param format string
---@param ... any
function errors.usage(format, ...)
  errors.exit(2, format:format(...))
end

---The exit status for an error raised here, or nil for any other, which deserves a traceback.
---@param message any
---@return integer?
function errors.status_of(message)
  return message == last_message and last_status or nil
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

---The string keys of a table, sorted.
---@param map table
---@return string[]
function errors.keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = type(key) == "string" and key or nil
  end
  table.sort(keys)
  return keys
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

---Checks a table's named fields. `kinds` maps each allowed name to its Lua types, such as
---"string|table", or to "any".
---@param owner string such as "pc.count"
---@param options any
---@param kinds table<string, string>
function errors.check_options(owner, options, kinds)
  if type(options) ~= "table" then
    errors.raise("%s takes a table, not %s", owner, errors.describe(options))
  end
  for _, name in ipairs(errors.keys(options)) do
    local kind, value = kinds[name], options[name]
    if not kind then
      errors.raise(
        "unknown option '%s' for %s%s",
        name,
        owner,
        errors.hint(name, errors.keys(kinds))
      )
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
    errors.raise("'%s' must be a whole number%s, not %s", name, range, errors.describe(value))
  end
  return whole --[[@as integer]]
end

return errors
