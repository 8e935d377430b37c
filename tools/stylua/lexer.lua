-- Splits Lua 5.4 into tokens whose texts, joined, give the source back.

local lpeg = require "lpeg"

local P, R, S = lpeg.P, lpeg.R, lpeg.S

---@class LuaToken
---@field kind "space"|"comment"|"string"|"number"|"name"|"symbol"
---@field text string

local long_bracket = lpeg.Cmt("[" * lpeg.C(P "=" ^ 0) * "[", function(source, position, level)
  local _, last = source:find("]" .. level .. "]", position, true)
  return last ~= nil and last + 1
end)

---@param quote string
local function quoted(quote)
  return quote * ("\\" * P(1) + (1 - P(quote))) ^ 0 * quote
end

---@param kind string
---@param pattern any
local function token(kind, pattern)
  return lpeg.Ct(lpeg.Cg(lpeg.Cc(kind), "kind") * lpeg.Cg(lpeg.C(pattern), "text"))
end

local digit, letter = R "09", R("az", "AZ") + "_"
local rest_of_line = (1 - P "\n") ^ 0
local number = "0" * S "xX" * (S "pP" * S "+-" + digit + letter + ".") ^ 0
  + P "." ^ -1 * digit * (S "eE" * S "+-" + digit + letter + ".") ^ 0
local symbol = P "..." + ".." + "::" + "//" + "<<" + ">>" + S "<>=~" * "=" + 1

local any_token = token("space", S " \t\r\n" ^ 1)
  + token("comment", "--" * (long_bracket + rest_of_line))
  + token("string", long_bracket + quoted '"' + quoted "'")
  + token("number", number)
  + token("name", letter * (letter + digit) ^ 0)
  + token("symbol", symbol)

local chunk = lpeg.Ct(token("comment", "#!" * rest_of_line) ^ -1 * any_token ^ 0)

---@param source string
---@return LuaToken[]
return function(source)
  return chunk:match(source) --[[@as LuaToken[] ]]
end
