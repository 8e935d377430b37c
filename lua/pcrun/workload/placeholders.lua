-- Parameters in a command: {key} is a value, and {key...} is any number of words. Other braces, as
-- in `${HOME}` or `awk '{print}'`, stay as they are.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

local placeholders = {}

---@class pcrun.Placeholder: pcrun.Filling
---@field key string
---@field is_list boolean

---A string or number as a program is given it.
---@param what string
---@param value any
---@return string
function placeholders.word(what, value)
  local is_whole = math.type(value) == "float" and math.tointeger(value)
  if type(value) ~= "string" and type(value) ~= "number" then
    errors.raise("%s must be a string or a number, not %s", what, errors.describe(value))
  elseif tostring(value):find "\0" then
    errors.raise("%s holds a zero byte, which a program cannot be given", what)
  end
  return tostring(is_whole or value)
end

---@param text string
---@return pcrun.Placeholder[]
function placeholders.find(text)
  local found = {}
  for dollar, first, key, dots, after in text:gmatch "(%$?)(){([%a_][%w_]*)(%.*)}()" do
    if dollar == "" and (dots == "" or dots == "...") then
      table.insert(found, { first = first, last = after - 1, key = key, is_list = dots ~= "" })
    end
  end
  return found
end

---@param placeholder pcrun.Placeholder
---@param value any
---@return string[]
local function words_of(placeholder, value)
  local what, words = ("parameter '%s'"):format(placeholder.key), {}
  if not placeholder.is_list then
    return { placeholders.word(what, value) }
  elseif type(value) == "table" then
    return tables.map(value, function(item)
      return placeholders.word("each word of " .. what, item)
    end)
  end
  for word in placeholders.word(what, value):gmatch "%S+" do
    table.insert(words, word)
  end
  return words
end

---Those that the parameters have a value for, with their words.
---@param text string
---@param params table<string, any>
---@return pcrun.Placeholder[]
local function given_in(text, params)
  return tables.map(placeholders.find(text), function(placeholder)
    if params[placeholder.key] ~= nil then
      placeholder.words = words_of(placeholder, params[placeholder.key])
      return placeholder
    end
  end)
end

---@param key string
local function refuse_list(key)
  local text = "{%s...} gives any number of words, so it must stand alone, outside quotes; "
    .. "within a word, write {%s}"
  errors.raise(text, key, key)
end

---@param text string part of an argument, a path, or the value of a variable
---@param params table<string, any>
---@return string
function placeholders.fill(text, params)
  local pieces, done = {}, 0
  for _, placeholder in ipairs(given_in(text, params)) do
    if placeholder.is_list then
      refuse_list(placeholder.key)
    end
    table.insert(pieces, text:sub(done + 1, placeholder.first - 1) .. placeholder.words[1])
    done = placeholder.last
  end
  return table.concat(pieces) .. text:sub(done + 1)
end

---@param argv string[]
---@param params table<string, any>
---@return string[]
function placeholders.fill_words(argv, params)
  local words = {}
  for _, word in ipairs(argv) do
    local whole = word:find "^{[%w_]+%.*}$" and given_in(word, params)[1]
    tables.append(words, whole and whole.words or { placeholders.fill(word, params) })
  end
  if not words[1] then
    errors.raise("%s leaves no program to run", table.concat(argv, " "))
  end
  return words
end

---@param line string for the shell
---@param params table<string, any>
---@return string
function placeholders.fill_line(line, params)
  local given = given_in(line, params)
  if not given[1] then
    return line
  end
  local shell_line = require "pcrun.workload.shell-line"
  for _, each in ipairs(given) do
    local around = line:sub(each.first - 1, each.first - 1)
      .. line:sub(each.last + 1, each.last + 1)
    local is_alone = around:find "^[%s;&|()<>`]*$"
    if each.is_list and not (is_alone and shell_line.quoting_at(line, each.first) == "none") then
      refuse_list(each.key)
    end
  end
  return shell_line.fill(line, given)
end

return placeholders
