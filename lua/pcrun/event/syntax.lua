-- What the event and formula grammars share: white space, and failing with a message.

local lpeg = require "lpeg"

local syntax = {}

syntax.space = lpeg.S " \t\r\n" ^ 0
syntax.letter = lpeg.R("az", "AZ")
syntax.digit = lpeg.R "09"
syntax.printable = lpeg.R(" ~", "\128\255")

local LONGEST_EXCERPT = 60

---Text cut to a length that suits a message, quoted, with nothing in it that a terminal would obey.
---@param text string
---@return string
function syntax.quote(text)
  local shown = text:sub(1, LONGEST_EXCERPT):gsub("[\t\r\n]+", " "):gsub("[^ -~]", function(byte)
    return ("\\x%02X"):format(byte:byte())
  end)
  return ("'%s%s'"):format(shown, #text > LONGEST_EXCERPT and "..." or "")
end

local Mistake = {}

---Ends the parse that `syntax.attempt` is running.
---@param problem string
---@param text string
---@param position integer
function syntax.stop(problem, text, position)
  local rest = text:match("^%s*(.*)", position)
  local place = rest == "" and "the end" or syntax.quote(rest)
  error(setmetatable({ message = ("%s at %s"):format(problem, place) }, Mistake))
end

---A pattern that ends the parse as soon as it is tried.
---@param problem string
---@return any pattern
function syntax.mistake(problem)
  -- Without the final `false`, lpeg takes a loop that holds this for one that may never advance.
  return lpeg.Cmt(lpeg.P(true), function(text, position)
    syntax.stop(problem, text, position)
  end) * false
end

---A pattern that captures one line's text between two marks.
---@param mark string
---@return any pattern
function syntax.quoted(mark)
  local text = lpeg.C((syntax.printable - mark) ^ 0)
  return mark * text * (mark + syntax.mistake "expected a closing quote")
end

---@generic T
---@param parse fun(...): T
---@param ... any its arguments
---@return T? tree
---@return string? problem
function syntax.attempt(parse, ...)
  local ok, outcome = pcall(parse, ...)
  if ok then
    return outcome
  elseif getmetatable(outcome) ~= Mistake then
    error(outcome, 0)
  end
  return nil, (outcome --[[@as table]]).message
end

return syntax
