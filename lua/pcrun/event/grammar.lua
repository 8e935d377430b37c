-- The shape of an event list: perf's grammar, with sets and formulas added. Names get their
-- meaning elsewhere.

local lpeg = require "lpeg"
local syntax = require "pcrun.event.syntax"

local P, S, C, Cc, Cg, Ct = lpeg.P, lpeg.S, lpeg.C, lpeg.Cc, lpeg.Cg, lpeg.Ct
local space, letter, digit, mistake = syntax.space, syntax.letter, syntax.digit, syntax.mistake

local grammar = {}

---@class pcrun.Term
---@field key string
---@field value string?

---@class pcrun.EventNode
---@field kind "event"
---@field text string all of it, as written but on one line
---@field words string[] what stands before any terms, split at colons
---@field probe pcrun.Probe? its words are then "probe", and any modifiers
---@field terms pcrun.Term[]?
---@field modifiers string? those after the terms; any after a colon are the last word

---@class pcrun.GroupNode
---@field kind "group"
---@field name string?
---@field members pcrun.EventNode[]
---@field modifiers string?

---@class pcrun.SetNode
---@field kind "set"
---@field name string
---@field modifiers string?

---@class pcrun.FormulaNode
---@field kind "formula"
---@field name string
---@field formula pcrun.Formula

---@alias pcrun.Node pcrun.EventNode|pcrun.GroupNode|pcrun.SetNode|pcrun.FormulaNode

local MOST_BYTES = 1 << 20

local blank = S " \t" ^ 0
local word_byte = letter + digit + S "_*?[].!%-"
local word = word_byte ^ 1
local label = (letter + "_") * (letter + digit + S "_.-") ^ 0
local separator = blank * S ",\r\n" * S ", \t\r\n" ^ 0

local function kind(name)
  return Cg(Cc(name), "kind")
end

local value = syntax.quoted "'" + C((word_byte + S ":@") ^ 1) + mistake "expected a value"
local term = Ct(Cg(P "@" ^ -1 * word, "key") * (space * "=" * space * Cg(value, "value")) ^ -1)
local term_list = Ct(space * (term * space * ("," * space + #P "/")) ^ 0)
local unclosed = term * space * mistake "expected ',' or a closing '/'"
local terms = "/"
  * Cg(term_list, "terms")
  * ("/" + unclosed + mistake "expected a term or a closing '/'")
  * (#P ":" * mistake "modifiers follow '/' with no colon" + Cg(letter ^ 1, "modifiers") ^ -1)

-- libpfm4 adds "pmu::event" and attributes such as ":c=1".
local later_word = C((word_byte + "=") ^ 1) + mistake "expected a name or modifiers after ':'"
local plain_words = C(word * ("::" * word) ^ -1) * (":" * later_word) ^ 0
local breakpoint_words = C(S "mM" * S "eE" * S "mM")
  * ":"
  * C(#digit * word * ("/" * #digit * word) ^ -1)
  * (":" * later_word) ^ 0

-- A function's name may hold anything between brackets, as in ns::add<int, long>(char const*).
local bracketed = P {
  "(" * (lpeg.V(1) + (syntax.printable - S "()<>")) ^ 0 * ")"
    + "<" * (lpeg.V(1) + "->" + (syntax.printable - S "()<>")) ^ 0 * ">"
    + "{" * (syntax.printable - "}") ^ 0 * "}",
}
local symbol = syntax.quoted "'"
  + C((letter + digit + S "_.$~" + "::" + bracketed) ^ 1 * P " const" ^ -1)
local file = syntax.quoted "'" + C((syntax.printable - S ":,") ^ 1)
local of_file = mistake "expected FILE:FUNCTION"
local function probe_of(names, place)
  return Ct(
    Cg(names, "kind") * ":" * place * (Cg(symbol, "symbol") + mistake "expected a function")
  )
end
local probe = probe_of(P "uprobe" + "uretprobe", Cg(file, "file") * ":" + of_file)
  + probe_of(P "kprobe" + "kretprobe", P(true))
local probe_words = Cg(probe, "probe") * Cg(Ct(Cc "probe" * (":" * later_word) ^ 0), "words")

local words = probe_words + Cg(Ct(breakpoint_words + plain_words), "words")
local event = C(Ct(kind "event" * words * terms ^ -1))
  / function(text, node)
    node.text = text:gsub("%s+", " ")
    return node
  end

local modifiers = (":" * (Cg(letter ^ 1, "modifiers") + mistake "expected modifiers after ':'"))
  ^ -1

local nested = #(word ^ -1 * "{") * mistake "groups do not nest"
local member = nested + event
local group = Ct(
  kind "group"
    * Cg(word, "name") ^ -1
    * "{"
    * space
    * Cg(Ct((member + mistake "expected an event") * (separator * member) ^ 0), "members")
    * (separator + blank)
    * ("}" + mistake "expected ',' or '}'")
    * modifiers
)

local set = Ct(kind "set" * "@" * (Cg(label, "name") + mistake "expected a set's name") * modifiers)

local formula = lpeg.Cmt(C(label) * blank * "=", function(text, position, name)
  local parsed, after = require("pcrun.event.metric.grammar").read(text, position)
  return after, { kind = "formula", name = name, formula = parsed }
end)

local item = group + set + formula + event
local unnamed_formula = #(S "+*/(" + "- ") * mistake "a formula needs a name, as in 'x = a / b',"
local list = P "\u{FEFF}" ^ -1
  * (separator + blank)
  * Ct((item + mistake "expected an event") * (separator * item) ^ 0)
  * (separator * (-1 + mistake "expected an event") + blank)
  * (-1 + unnamed_formula + mistake "expected a comma")

---@param text string
---@return pcrun.Node[]? nodes
---@return string? problem
function grammar.parse(text)
  if #text > MOST_BYTES then
    return nil, ("it is longer than the limit of %d bytes"):format(MOST_BYTES)
  end
  return syntax.attempt(lpeg.match, list, text)
end

return grammar
