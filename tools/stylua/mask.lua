-- Dresses Lua 5.4 as Lua 5.1 of the same width, and undresses it after formatting.
--
-- StyLua may add or drop parentheses, commas and semicolons, but it keeps all other tokens in their
-- order. So the n-th `<` that comes back is the n-th that went in, whatever that one stood for.

local lex = require "stylua.lexer"

local mask = {}

---@class Original
---@field text string
---@field spans integer how many tokens of the masked source stand for it

---What each token stood for, by its masked text, in order.
---@alias Originals table<string, Original[]>

-- Each is as wide as its operator and binds about as tightly, so lines break in the same places.
local BINARY = { ["<<"] = "..", [">>"] = "..", ["&"] = "<", ["|"] = "<", ["~"] = "<" }

local BEFORE_OPERAND = {}
for word in ("and elseif if in not or return until while"):gmatch "%a+" do
  BEFORE_OPERAND[word] = true
end

---@param token LuaToken
---@return boolean
local function ends_operand(token)
  if token.kind == "symbol" then
    return token.text == "..." or token.text:find "^[)}%]]$" ~= nil
  end
  return not BEFORE_OPERAND[token.text]
end

---@param token LuaToken
---@return boolean
local function is_code(token)
  return token.kind ~= "space" and token.kind ~= "comment"
end

---5.1 lets a quoted string go on to the next line only after a backslash.
---@param text string
---@param old string
---@param new string
---@return string
local function replace_in_quotes(text, old, new)
  return text:find "^[\"']" and text:gsub(old, new) or text
end

---The 5.1 that replaces the construct at code[at], if it needs any.
---@param code LuaToken[]
---@param at integer
---@return string? stand_in
---@return string? original
---@return integer? tokens_replaced
local function stand_in_for(code, at)
  ---@param offset integer
  local function text(offset)
    return code[at + offset] and code[at + offset].text
  end
  local token = text(0)
  local is_attribute = text(2) == "close" or text(2) == "const"
  if code[at].kind == "name" and text(1) == "<" and is_attribute and text(3) == ">" then
    return token .. "________", ("%s <%s>"):format(token, text(2)), 4
  elseif token == "goto" then
    return ("go_%s()"):format(text(1)), "goto " .. text(1), 2
  elseif token == "::" then
    return ("l_%s()"):format(text(1)), ("::%s::"):format(text(1)), 3
  elseif token == "break" then -- 5.1 allows it only at the end of a block
    return "brk()", token, 1
  elseif token == "~" and not ends_operand(code[at - 1]) then
    return "#", token, 1
  elseif BINARY[token] then
    return BINARY[token], token, 1
  elseif code[at].kind == "number" and token:find "^0[xX].*[.pP]" then
    return ("9"):rep(#token), token, 1
  end
end

---@param source string
---@return LuaToken[] tokens
---@return LuaToken[] code the same without spaces and comments
local function split(source)
  local tokens, code = lex(source), {}
  for _, token in ipairs(tokens) do
    code[#code + 1] = is_code(token) and token or nil
  end
  return tokens, code
end

---@param source string valid Lua 5.4
---@return string masked
---@return Originals
function mask.apply(source)
  local pieces, originals = {}, {}

  ---@param stand_in string
  ---@param original string
  local function emit(stand_in, original)
    local name = stand_in:match "^([%w_]+)%(%)$"
    local key = name or stand_in
    originals[key] = originals[key] or {}
    table.insert(originals[key], { text = original, spans = name and 3 or 1 })
    pieces[#pieces + 1] = stand_in == original and stand_in or stand_in .. " "
  end

  local tokens, code = split(source)
  local at, swallowed = 0, 0
  for _, token in ipairs(tokens) do
    at = at + (is_code(token) and 1 or 0)
    if swallowed > 0 then
      swallowed = swallowed - (is_code(token) and 1 or 0)
    elseif not is_code(token) or token.kind == "string" then
      pieces[#pieces + 1] = replace_in_quotes(token.text, "\\z\n", "\\z\\\n")
    elseif token.text == "//" then -- `a / #b` is as wide as `a // b`
      emit("/", "//")
      emit("#", "")
    else
      local stand_in, original, replaced = stand_in_for(code, at)
      pieces[#pieces + 1] = stand_in == ".." and " " or nil
      emit(stand_in or token.text, original or token.text)
      swallowed = (replaced or 1) - 1
    end
  end
  return table.concat(pieces), originals
end

---@param formatted string
---@param originals Originals
---@return string
function mask.remove(formatted, originals)
  local pieces, seen, swallowed = {}, {}, 0
  for _, token in ipairs(lex(formatted)) do
    if swallowed > 0 then
      swallowed = swallowed - (is_code(token) and 1 or 0)
    else
      seen[token.text] = (seen[token.text] or 0) + 1
      local original = (originals[token.text] or {})[seen[token.text]]
      pieces[#pieces + 1] = original and original.text
        or replace_in_quotes(token.text, "\\z\\\n", "\\z\n")
      swallowed = original and original.spans - 1 or 0
    end
  end
  return table.concat(pieces)
end

---Bytecode that does not depend on layout: equal for two sources that mean the same.
---@param source string
---@return string?
function mask.meaning(source)
  local _, code = split(source)
  local texts = {}
  for index, token in ipairs(code) do
    texts[index] = token.text
  end
  local chunk = load(table.concat(texts, " "))
  return chunk and string.dump(chunk, true)
end

return mask
