-- Puts values into a line for the shell, so that each reaches the command as with no shell.
--
-- A value that is more than a plain word goes in a variable, which the shell never reads as code.
-- How the variable is named depends on the quotes that are open at that place.

local errors = require "pcrun.base.errors"
local escape = require "pcrun.base.escape"

local shell_line = {}

---@alias pcrun.Quoting "none"|"single"|"double"|"document"|"literal document"|"comment"

---@class pcrun.Opening
---@field quoting pcrun.Quoting
---@field closer string? the text that ends it

---The quoting that each of these starts, and what ends it.
local OPENERS = {
  { "$((", "double", "))" },
  { "$(", "none", ")" },
  { "`", "none", "`" },
  { "(", "none", ")", is_unquoted_only = true },
  { '"', "double", '"', is_unquoted_only = true },
  { "'", "single", "'", is_unquoted_only = true },
}

local REFERENCES =
  { none = '"${%s}"', single = [['"${%s}"']], double = "${%s}", document = "${%s}", comment = "%s" }

---@param line string
---@param at integer
---@param text string?
---@return boolean
local function has_at(line, at, text)
  return text ~= nil and line:sub(at, at + #text - 1) == text
end

---The here-document that is announced at this place, as in <<END or <<-'END'.
---@param line string
---@param at integer
---@return pcrun.Opening?
local function document_at(line, at)
  local word = line:match("^<<%-?[ \t]*([^%s;&|<>()]+)", at)
  if word and line:sub(at - 1, at - 1) ~= "<" then
    local name, quotes = word:gsub("[\\'\"]", "")
    return { quoting = quotes > 0 and "literal document" or "document", closer = name }
  end
end

---Reads what stands at one place, and opens or closes what that does.
---@param line string
---@param at integer
---@param open pcrun.Opening[] the innermost last
---@param announced pcrun.Opening[] here-documents that start after this line of the text
---@return integer length
local function step(line, at, open, announced)
  local quoting, closer, character = open[#open].quoting, open[#open].closer, line:sub(at, at)
  if quoting:find "document" then
    local following = line:match("^\n[^\n]*", at)
    if following and following:match "^\n\t*(.*)" == closer then
      table.remove(open)
      return #following
    end
  elseif has_at(line, at, closer) then
    table.remove(open)
    return quoting == "comment" and 0 or #closer
  end
  if quoting == "single" or quoting == "comment" or quoting == "literal document" then
    return 1
  elseif character == "\\" then
    return 2
  elseif character == "(" and quoting == "double" and closer ~= '"' then
    -- Within arithmetic, so that its end is not seen too early.
    table.insert(open, { quoting = "double", closer = ")" })
    return 1
  end
  for _, opener in ipairs(OPENERS) do
    if has_at(line, at, opener[1]) and (quoting == "none" or not opener.is_unquoted_only) then
      table.insert(open, { quoting = opener[2], closer = opener[3] })
      return #opener[1]
    end
  end
  if quoting ~= "none" then
    return 1
  elseif character == "#" and line:sub(at - 1, at - 1):find "^[%s;&|(]?$" then
    table.insert(open, { quoting = "comment", closer = "\n" })
  elseif character == "\n" and announced[1] then
    table.insert(open, table.remove(announced, 1))
    return 0
  end
  local document = document_at(line, at)
  if document then
    table.insert(announced, document)
  end
  return 1
end

---@param line string
---@param place integer
---@return pcrun.Quoting
---@return boolean is_escaped whether a backslash acts on that character
function shell_line.quoting_at(line, place)
  local open, announced, at = { { quoting = "none" } }, {}, 1
  while at < place do
    at = at + step(line, at, open, announced)
  end
  return open[#open].quoting, at > place
end

---Whether a value can stand as it is, and not become part of a variable's name or a redirection.
---@param value string
---@param before string the line up to it
---@param after string
---@return boolean
local function is_plain(value, before, after)
  local is_descriptor = value:find "^%d+$" and after:find "^[<>]"
  return escape.shell { value } == value and not (is_descriptor or before:find "%$[%w_]+$")
end

---Values for the text from `first` to `last`. Several are words of their own.
---@class pcrun.Filling
---@field first integer
---@field last integer
---@field words string[]

---@param line string
---@param fillings pcrun.Filling[] in order
---@return string
function shell_line.fill(line, fillings)
  local settings, pieces, done = {}, {}, 0
  for _, filling in ipairs(fillings) do
    local quoting, is_escaped = shell_line.quoting_at(line, filling.first)
    local before, words = line:sub(done + 1, filling.first - 1), {}
    if is_escaped then
      before = quoting == "none" and before:sub(1, -2) or before .. "\\"
    end
    for index, value in ipairs(filling.words) do
      words[index] = value
      if REFERENCES[quoting] and not is_plain(value, before, line:sub(filling.last + 1)) then
        local name = ("pcrun_%d"):format(#settings + 1)
        table.insert(settings, ("%s=%s; "):format(name, escape.shell { value }))
        words[index] = REFERENCES[quoting]:format(name)
      elseif value:find "\n" then
        errors.raise "a value of several lines cannot go in a quoted here-document"
      end
    end
    table.insert(pieces, before .. table.concat(words, " "))
    done = filling.last
  end
  return table.concat(settings) .. table.concat(pieces) .. line:sub(done + 1)
end

return shell_line
