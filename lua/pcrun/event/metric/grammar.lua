-- Formulas: perf's metric expressions, in which a hyphen may be part of a name.

local lpeg = require "lpeg"
local syntax = require "pcrun.event.syntax"
local tables = require "pcrun.base.tables"

local P, S, V, C, Cs, Ct, Cmt = lpeg.P, lpeg.S, lpeg.V, lpeg.C, lpeg.Cs, lpeg.Ct, lpeg.Cmt
local space, letter, digit, mistake = syntax.space, syntax.letter, syntax.digit, syntax.mistake

local grammar = {}

local MOST_DEPTH = 32
local MOST_OPERANDS = 4096

---A number, a name, or an operator with its operands; "if" has the condition first. A question
---about the machine has a subject in place of operands, until it is folded.
---@alias pcrun.Tree number|string|{ operator: string, subject: string?, [integer]: pcrun.Tree }

---@class pcrun.Formula
---@field text string
---@field tree pcrun.Tree
---@field names string[] each once, in the order written
---@field asks boolean? it has a question about the machine
---@field answered string? its text once those are answered, which means the same anywhere

local FUNCTIONS = { "min", "max", "d_ratio" }
local PRECEDENCE = {
  ["|"] = 1,
  ["^"] = 2,
  ["&"] = 3,
  ["<"] = 4,
  [">"] = 4,
  ["+"] = 5,
  ["-"] = 5,
  ["*"] = 6,
  ["/"] = 6,
  ["%"] = 6,
}

---Builds the tree of operand, operator, operand... lpeg's stacks are small, and a rule for each
---level of precedence would use them up within a few parentheses.
---@param chain any[]
---@return pcrun.Tree
local function by_precedence(chain)
  local next = 1
  local function climb(least)
    local left = chain[next]
    while chain[next + 1] and PRECEDENCE[chain[next + 1]] >= least do
      local operator = chain[next + 1]
      next = next + 2
      left = { operator = operator, left, climb(PRECEDENCE[operator] + 1) }
    end
    return left
  end
  return climb(1)
end

---Builds the tree of value, condition, value, condition... value.
---@param chain pcrun.Tree[]
---@return pcrun.Tree
local function by_condition(chain)
  local tree = chain[#chain]
  for index = #chain - 2, 1, -2 do
    tree = { operator = "if", chain[index + 1], chain[index], tree }
  end
  return tree
end

---Folds a pattern's captures as soon as it matches, so that they never nest.
local function folded(pattern, fold)
  return Cmt(Ct(pattern), function(_, position, chain)
    return position, fold(chain)
  end)
end

local state = lpeg.Carg(1)

local function counted(field, step, most, what)
  return Cmt(state, function(text, position, counts)
    counts[field] = counts[field] + step
    if counts[field] > most then
      syntax.stop(("the limit of %d %s is passed"):format(most, what), text, position)
    end
    return true
  end)
end

local function depth(step)
  return counted("depth", step, MOST_DEPTH, "nested parentheses")
end

local name_byte = letter + digit + S "_.:"
local function keyword(word)
  return space * word * -(name_byte + S "-" * name_byte)
end

local function to_number(text, position, digits)
  local number = tonumber(digits) + 0.0
  if number == math.huge then
    syntax.stop("the number is too large", text, position - #digits)
  end
  return position, number
end

local decimal = (digit ^ 1 * ("." * digit ^ 0) ^ -1 + "." * digit ^ 1)
  * (S "eE" * S "+-" ^ -1 * digit ^ 1) ^ -1
local number = #(decimal * (letter + S "_.:"))
    * mistake "expected a decimal number or a quoted event"
  + Cmt(C(decimal), to_number)

-- perf's own metrics escape with backslashes and write '@' for '/'.
local name_part = name_byte + P "\\" / "" * syntax.printable + P "@" / "/" + "-" * #name_byte
local bare_name = -keyword "if" * -keyword "else" * Cs((letter + "_") * name_part ^ 0)
local quoted = syntax.quoted "'" + syntax.quoted '"'

local name = Cmt((bare_name + quoted) * state, function(_, position, found, counts)
  table.insert(counts.names, found)
  return position, found
end)

local function to_function(text, position, called)
  if not tables.positions(FUNCTIONS)[called:lower()] then
    local known = table.concat(FUNCTIONS, ", ") .. ", has_event, source_count"
    local problem = ("unknown function '%s' (there are %s)"):format(called, known)
    syntax.stop(problem, text, position - #called)
  end
  return position, called:lower()
end

local function to_question(text, position, operator, subject, counts)
  if operator == "#" then
    local constants = require "pcrun.event.metric.constants"
    if not constants[subject:lower()] then
      local known = table.concat(tables.keys(constants), ", #")
      local problem = ("unknown constant '#%s' (there are #%s)"):format(subject, known)
      syntax.stop(problem, text, position - #subject - 1)
    end
    subject = subject:lower()
  end
  counts.asks = true
  return position, { operator = operator, subject = subject }
end

local event_question = C(P "has_event" + "source_count")
  * space
  * "("
  * space
  * (bare_name + quoted + mistake "expected an event")
  * space
  * (")" + mistake "expected ')'")
local question = Cmt((C "#" * C((letter + digit + "_") ^ 0) + event_question) * state, to_question)

local open = space * "(" * depth(1)
local close = space * (")" + mistake "expected an operator or ')'") * depth(-1)
local operator = space
  * (#(S "<>=!" * "=") * mistake "the only comparisons are '<' and '>'," + C(S "|^&<>+-*/%"))

local expression = P {
  "choice",
  choice = folded(
    V "chain"
      * (keyword "if" * V "chain" * (keyword "else" + mistake "expected 'else'") * V "chain") ^ 0,
    by_condition
  ),
  chain = folded(V "signed" * (operator * V "signed") ^ 0, by_precedence),
  signed = folded(C((space * "-") ^ 0) * space * V "operand", function(parts)
    local is_negated = select(2, parts[1]:gsub("%-", "")) % 2 == 1
    return is_negated and { operator = "negate", parts[2] } or parts[2]
  end),
  operand = counted("operands", 1, MOST_OPERANDS, "operands")
    * (
      number
      + question
      + V "call"
      + name
      + open * V "choice" * close
      + mistake "expected a number, an event or '('"
    ),
  call = folded(
    Cmt(bare_name * #(S " \t" ^ 0 * "("), to_function)
      * open
      * V "choice"
      * space
      * ("," + mistake "expected ',' and a second argument")
      * V "choice"
      * close,
    function(parts)
      return { operator = parts[1], parts[2], parts[3] }
    end
  ),
} * lpeg.Cp()

---Reads the formula that starts at `position`, within `syntax.attempt`.
---@param text string
---@param position integer
---@return pcrun.Formula formula
---@return integer after
function grammar.read(text, position)
  local counts = { depth = 0, operands = 0, names = {} }
  local tree, after = expression:match(text, position, counts)
  if not text:find("^[ \t]*[,\r\n]", after) and text:find("%S", after) then
    syntax.stop("expected an operator", text, after)
  end
  local written = text:sub(position, after - 1):gsub("%s+", " "):gsub("^ ", "")
  local names = tables.distinct(counts.names)
  return { text = written, tree = tree, names = names, asks = counts.asks }, after
end

local function parse(text)
  local formula, after = grammar.read(text, 1)
  if text:find("%S", after) then
    syntax.stop("expected an operator", text, after)
  end
  return formula
end

---@param text string
---@return pcrun.Formula? formula
---@return string? problem
function grammar.parse(text)
  return syntax.attempt(parse, text)
end

local TIGHTEST = 7

---The text of a folded tree, with no more parentheses than it needs.
---@param tree pcrun.Tree
---@param least integer? the loosest precedence that may stand here bare
---@return string
function grammar.write(tree, least)
  if type(tree) == "number" then
    return require("pcrun.base.numbers").exact(tree)
  elseif type(tree) == "string" then
    return (tree:find "'" and '"%s"' or "'%s'"):format(tree)
  end
  local write, rank = grammar.write, PRECEDENCE[tree.operator]
  local text
  if tree.operator == "negate" then
    return "-" .. write(tree[1], TIGHTEST)
  elseif tree.operator == "if" then
    rank, text =
      0, ("%s if %s else %s"):format(write(tree[2], 1), write(tree[1], 1), write(tree[3]))
  elseif rank then
    text = ("%s %s %s"):format(write(tree[1], rank), tree.operator, write(tree[2], rank + 1))
  else
    return ("%s(%s, %s)"):format(tree.operator, write(tree[1]), write(tree[2]))
  end
  return rank < (least or 0) and ("(%s)"):format(text) or text
end

return grammar
