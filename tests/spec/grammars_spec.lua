-- Seeded properties of the event and formula grammars.

local errors = require "pcrun.base.errors"
local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"

local root = sysfs.machine "zen"

local function pick(list)
  return list[math.random(#list)]
end

local function maybe(text)
  return math.random(2) == 1 and text or ""
end

local function gap()
  return pick { "", "", " ", "\t" }
end

-- An event's text, and the attr that it must give.
local function random_event()
  local code, mask = math.random(0, 0xfff), math.random(0, 0xff)
  local text, attr = table.unpack(pick {
    { pick { "faults", "page-faults", "Page-Faults", "1:2" }, { type = 1, config = 2 } },
    { ("r%x"):format(code), { type = 4, config = code } },
    { pick { "LLC-store-misses", "L2-miss-write" }, { type = 3, config = 0x10102 } },
    {
      ("mem:%d/2:w"):format(code),
      { type = 5, config = 0, bp_type = 2, config1 = code, config2 = 2 },
    },
    {
      ("cpu/event=0x%x,%sumask%s=%d/"):format(code, gap(), gap(), mask),
      { type = 4, config = code & 0xff | mask << 8 | code >> 8 << 32 },
    },
  })
  local letters = maybe "I" .. maybe "k" .. maybe "pp" .. maybe "u"
  attr.exclude_idle, attr.precise_ip = letters:find "I" and true, letters:find "p" and 2
  if letters:find "[uk]" then
    attr.exclude_hv = true
    attr.exclude_user, attr.exclude_kernel =
      not letters:find "u" or nil, not letters:find "k" or nil
  end
  return text .. (letters ~= "" and not text:find "/$" and ":" or "") .. letters, attr
end

local function random_list()
  local parts, expected, sizes = {}, {}, {}
  local function separator()
    return gap() .. pick { ",", "\n", ",\r\n" } .. gap()
  end
  for index = 1, math.random(4) do
    local members, size = {}, math.random(0, 3)
    for member = 1, math.max(size, 1) do
      local text, attr = random_event()
      members[member], expected[#expected + 1] = text, { (text:gsub("%s+", " ")), attr }
    end
    local joined = table.concat(members, separator())
    parts[index] = size > 0 and "{" .. gap() .. joined .. gap() .. "}" or joined
    sizes[#sizes + 1] = size > 0 and size or nil
  end
  return gap() .. table.concat(parts, separator()) .. maybe(separator()), expected, sizes
end

local function truth(condition)
  return condition and 1.0 or 0.0
end

local OPERATORS = {
  {
    "|",
    1,
    function(a, b)
      return truth(a ~= 0 or b ~= 0)
    end,
  },
  {
    "^",
    2,
    function(a, b)
      return truth((a == 0) ~= (b == 0))
    end,
  },
  {
    "&",
    3,
    function(a, b)
      return truth(a ~= 0 and b ~= 0)
    end,
  },
  {
    "<",
    4,
    function(a, b)
      return truth(a < b)
    end,
  },
  {
    "+",
    5,
    function(a, b)
      return a + b
    end,
  },
  {
    "-",
    5,
    function(a, b)
      return a - b
    end,
  },
  {
    "*",
    6,
    function(a, b)
      return a * b
    end,
  },
  {
    "/",
    6,
    function(a, b)
      return b ~= 0 and a / b or nil
    end,
  },
}
local COUNTS = { cs = 0.0, ["page-faults"] = 7.0, time = 1000.0 }

-- A formula with only the parentheses that it needs where `least` binds, and its value.
local function random_formula(depth, least)
  local shape = depth == 0 and 0 or math.random(8)
  if shape == 0 then
    local operand = pick { "cs", "page-faults", "time", "2", "0.5", "3e1" }
    return operand, COUNTS[operand] or tonumber(operand) + 0.0
  elseif shape == 1 then
    local text, value = random_formula(depth - 1, 7)
    return "-" .. text, value and -value
  elseif shape == 2 then
    local left, a = random_formula(depth - 1, 0)
    local right, b = random_formula(depth - 1, 0)
    return ("max(%s,%s%s)"):format(left, gap(), right), a and b and math.max(a, b)
  end
  local text, value, binding
  if shape == 3 then
    local yes, a = random_formula(depth - 1, 1)
    local condition, c = random_formula(depth - 1, 1)
    local no, b = random_formula(depth - 1, 0)
    text, binding = ("%s if %s else %s"):format(yes, condition, no), 0
    value = c and ({ a, b })[c ~= 0 and 1 or 2]
  else
    local operator = pick(OPERATORS)
    local left, a = random_formula(depth - 1, operator[2])
    local right, b = random_formula(depth - 1, operator[2] + 1)
    local space = operator[1] == "-" and " " or gap()
    text, binding = left .. space .. operator[1] .. space .. right, operator[2]
    value = a and b and operator[3](a, b)
  end
  return binding < least and "(" .. text .. ")" or text, value
end

t.test("a random list gives the events and groups that it was made from", function()
  math.randomseed(1)
  for _ = 1, 300 do
    local text, expected, sizes = random_list()
    local set, found, found_sizes = pc.events(text, { root = root }), {}, {}
    for index, event in ipairs(set.events) do
      found[index] = { event.name, event.encodings[1].attr }
    end
    for index, group in ipairs(set.groups) do
      found_sizes[index] = #group.events
    end
    t.equal({ found, found_sizes }, { expected, sizes }, text)
  end
end)

t.test("a random formula gives the value that it was made from", function()
  math.randomseed(2)
  for _ = 1, 500 do
    local text, expected = random_formula(4, 0)
    local value = pc.events("x = " .. text).metrics[1]:compute(function(event)
      return COUNTS[event.name]
    end)
    t.equal(value, expected, text)
  end
end)

t.test("damaged text is read or refused in one line, and never breaks the reader", function()
  math.randomseed(3)
  local bytes, accepted = "{}/:,=@'\"()*?[]%-.\\ \n\0\27\255019xru", 0
  for round = 1, 1000 do
    local text = round % 2 == 0 and random_list() or "x = " .. random_formula(2, 0)
    for _ = 1, math.random(3) do
      local at, byte = math.random(#text + 1), math.random(#bytes)
      text = text:sub(1, at - 1) .. maybe(bytes:sub(byte, byte)) .. text:sub(at + math.random(0, 2))
    end
    local ok, problem = pcall(pc.events, text, { root = root })
    accepted = accepted + (ok and 1 or 0)
    if not ok then
      t.equal(
        { errors.value_of(problem).status, problem:match "%c" },
        { 1 },
        ("%q: %q"):format(text, problem)
      )
    end
  end
  t.between(accepted, 50, 600)
end)

t.test("both grammars load in a stock Lua", function()
  t.need_program "lua5.4"
  if t.exec({ "lua5.4", "-e", "require 'lpeg'" }).status ~= 0 then
    t.skip "lua5.4 has no LPeg"
  end
  local script = [[
    local nodes = require("pcrun.event.grammar").parse "{a,b}:u, x = 1 + c"
    io.write(nodes[1].members[2].text, " ", nodes[2].formula.tree.operator)]]
  local run = t.exec { "lua5.4", "-e", script, env = { LUA_PATH_5_4 = "lua/?.lua" } }
  t.equal(run.out .. run.err, "b +")
end)
