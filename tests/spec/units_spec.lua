local t = require "harness"
local units = require "pcrun.base.units"

t.test("sizes are binary however they are spelt", function()
  for _, size in ipairs {
    4096,
    4096.0,
    "4096",
    "4K",
    "4k",
    "4kb",
    "4 KiB",
    " 4Ki ",
    "0x1000",
    "4096B",
  } do
    t.equal(units.parse_size(size), 4096, size)
  end
  t.equal(units.parse_size "1.5G", 3 << 29)
  t.equal(units.parse_size "1e6", 1000000)
  t.equal(math.type(units.parse_size(4096.0)), "integer")
end)

t.test("what is not a size is refused by name", function()
  local wrong = { "", "K", "4X", "4,096", "1,5G", "-1", -1, 1.5, "99999999T", true, 0 / 0 }
  for _, size in ipairs(wrong) do
    local bytes, problem = units.parse_size(size)
    t.equal(bytes, nil, tostring(size))
    t.contains(problem, "is not a size")
  end
end)

t.test("durations need a unit", function()
  t.equal(units.parse_duration "250ms", 250000000)
  t.equal(units.parse_duration "1.5 s", 1500000000)
  t.equal(units.parse_duration "10µs", 10000)
  t.equal(units.parse_duration "2min", 120000000000)
  t.contains(select(2, units.parse_duration(5)), "needs a unit", "'5ms'")
  t.contains(select(2, units.parse_duration "soon"), "'soon' is not a duration")
end)
