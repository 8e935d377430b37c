local t = require "harness"

package.path = "tools/?.lua;" .. package.path
local lex = require "stylua.lexer"
local mask = require "stylua.mask"

local UNTIDY = [==[
local f<close>,n  <const> = nil,0x1.8p-1
local text = "a // b <close>" .. [[ goto x << ]] -- a & b
for i=1,3 do
if i&1~=0 then goto continue end
text=n//2/#text + (1<<i|~i~2>>1)
if n<i then break end
::continue::
end
return f,~n,n..'a\z
  b'
]==]

local TIDY = [==[
local f <close>, n <const> = nil, 0x1.8p-1
local text = "a // b <close>" .. [[ goto x << ]] -- a & b
for i = 1, 3 do
  if i & 1 ~= 0 then
    goto continue
  end
  text = n // 2 / #text + (1 << i | ~i ~ 2 >> 1)
  if n < i then
    break
  end
  ::continue::
end
return f, ~n, n .. "a\z
  b"
]==]

local function stylua(mode, path)
  local program = os.getenv "STYLUA" or "stylua"
  t.need_program(program)
  return t.exec { "lua5.4", "tools/stylua/main.lua", program, mode, path }
end

local function code_of(source)
  local texts = {}
  for _, token in ipairs(lex(source)) do
    texts[#texts + 1] = token.kind ~= "space" and token.text or nil
  end
  return texts
end

t.test("masking and unmasking keeps every token of the project's Lua", function()
  local paths = t.exec({ "find", "lua", "tools", "-name", "*.lua" }).out
  t.contains(paths, "lua/pcrun/init.lua")
  for path in paths:gmatch "[^\n]+" do
    local source = t.read(path)
    t.equal(code_of(mask.remove(mask.apply(source))), code_of(source), path)
  end
end)

t.test("meaning ignores layout and nothing else", function()
  t.equal(type(mask.meaning(TIDY)), "string")
  t.equal(mask.meaning(UNTIDY), mask.meaning(TIDY))
  t.equal(mask.meaning(TIDY:gsub("i & 1", "i | 1")) == mask.meaning(TIDY), false)
end)

t.test("every 5.4 token is formatted, and strings and comments are left alone", function()
  local path = t.file("sample.lua", UNTIDY)
  t.equal(stylua("write", path).err, "")
  t.equal(t.read(path), TIDY)
  t.equal(stylua("check", path).status, 0)
end)

t.test("the check fails on an untidy file, shows why, and changes nothing", function()
  local path = t.file("sample.lua", UNTIDY)
  local run = stylua("check", path)
  t.equal(run.status, 1)
  t.contains(run.out, "+  if i & 1 ~= 0 then")
  t.equal(t.read(path), UNTIDY)
end)

t.test("a line of 5.4 breaks at exactly the column limit", function()
  local function line(width)
    local head = "local f <close> = g(1 // 2, 1 << 2, ~1 & 2, "
    return t.file("wide.lua", head .. ("x"):rep(width - #head - 1) .. ")\n")
  end
  t.equal(stylua("check", line(100)).status, 0)
  t.equal(stylua("check", line(101)).status, 1)
end)

t.test("a file that does not parse is refused", function()
  local run = stylua("write", t.file("broken.lua", "local = 1\n"))
  t.equal(run.status, 1)
  t.contains(run.err, "broken.lua:1:")
end)
