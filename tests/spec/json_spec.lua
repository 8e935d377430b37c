-- JSON as C reads and writes it.

local json = require "pcrun.base.json"
local t = require "harness"

local function in_pieces(text, size)
  local at = 1
  return json.decode("", 1, function()
    at = at + size
    return at - size <= #text and text:sub(at - size, at - 1) or nil
  end)
end

t.test("integers keep all 64 bits, and floats stay floats", function()
  local values = { math.mininteger, math.maxinteger, (1 << 53) + 1, -1, 0, 2.0, 0.1, 1e300 }
  local text = json.encode(values)
  t.equal(text, "[-9223372036854775808,9223372036854775807,9007199254740993,-1,0,2.0,0.1,1e+300]")
  for index, value in ipairs((json.decode(text, 1))) do
    t.equal({ value, math.type(value) }, { values[index], math.type(values[index]) })
  end
end)

t.test("packed lists are the same wherever the text is cut into pieces", function()
  local text = '{"a":[1,2],"profile_tables":{"mixed":[1,2,"3,4,[5,",6,7.5,8],"n":[[1,2],[]],'
    .. '"whole":[0,-7,9223372036854775807,-9223372036854775808,123456789012345678,5]},"z":[3]}'
  for size = 1, #text do
    local value = in_pieces(text, size)
    t.equal(json.encode(value), text, size)
    local tables = value.profile_tables
    t.equal(
      { type(value.a), type(tables.mixed), type(tables.whole), type(value.z) },
      { "table", "table", "userdata", "table" }
    )
  end
end)

t.test("what a terminal would obey is escaped, and bad bytes are spelt out", function()
  t.equal(json.encode "\27\127\u{9b}\u{202e}é\255", [["\u001b\u007f\u009b\u202eé\\xff"]])
  t.equal(json.decode([["\ud83d\ude00\u0000"]], 1), "\u{1f600}\0")
end)
