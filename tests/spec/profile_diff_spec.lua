local diff = require("pcrun.profile.diff").diff
local make = require("harness.profiles").make
local pc = require "pcrun"
local t = require "harness"

local function verdicts(difference)
  local list = {}
  for index, row in ipairs(difference.functions) do
    list[index] = ("%s %+d %s"):format(row.name, row.change.weight // 1000000, row.change.verdict)
  end
  return list
end

local OLD =
  { { "parse", samples = 600 }, { "emit", samples = 300 }, { "hash", samples = 100 }, lost = 4 }
local NEW = { { "parse", samples = 150 }, { "emit", samples = 310 }, { "cache", samples = 40 } }

t.test("a function whose share doubles because another got faster has not changed", function()
  t.equal(
    verdicts(diff(make(OLD), make(NEW))),
    { "parse -450 lower", "hash -100 lower", "cache +40 higher", "emit +10 unclear" }
  )
end)

t.test("a change is clear from three standard errors, and not before", function()
  local function verdict(before, after)
    local difference =
      pc.diff(make { { "f", samples = before } }, make { { "f", samples = after } })
    return difference.functions[1].change.verdict
  end
  -- The error is the root of the two counts' sum, so 428 is 2.995 of them and 429 is 3.001.
  t.equal({ verdict(10000, 10428), verdict(10428, 10000) }, { "unclear", "unclear" })
  t.equal({ verdict(10000, 10429), verdict(10429, 10000) }, { "higher", "lower" })
end)

t.test("a difference reads the same live and from a file", function()
  local difference = diff(make(OLD), make(NEW))
  local shown = tostring(difference)
  t.contains(
    shown,
    [[
cpu-clock: 1.000 s before, 500.0 ms after (-50.0%)
1,000 and 500 samples, 4 and 0 lost, 0 and 0 throttled

     change           before  after  function  object
  -450.0 ms   -75.0%   60.0%  30.0%  parse     app
  -100.0 ms     gone   10.0%   0.0%  hash      app
  +40.00 ms      new    0.0%   8.0%  cache     app
  +10.00 ms  unclear   30.0%  62.0%  emit      app
]]
  )
  local saved = t.file("diff.json", pc.format.render(difference, "json"))
  t.equal(tostring(pc.read(saved)[1]), shown)
end)

t.test("functions pair up across renamed binaries, and by object where a name repeats", function()
  local function side(binary, in_libc)
    return make {
      { "work", samples = 100, object = binary },
      { "init", samples = in_libc, object = "/lib/libc.so" },
      { "init", samples = 100, object = "/lib/libz.so" },
    }
  end
  local difference = diff(side("/tmp/old", 100), side("/tmp/new", 300))
  t.equal(verdicts(difference), { "init +200 higher", "init +0 unclear", "work +0 unclear" })
  t.equal(difference.functions[1].object, "/lib/libc.so")
end)

t.test("different periods and numbers of iterations are not a change", function()
  local difference = diff(
    make { { "f", samples = 4000, weight = 100000000 }, iterations = 10 },
    make { { "f", samples = 300, weight = 300000000 }, iterations = 30 }
  )
  t.equal(verdicts(difference), { "f +0 unclear" })
  t.contains(difference.notes[1], "scaled from 10 iterations to 30")
end)

t.test("each case is scaled by its own iterations", function()
  local function side(quick, slow)
    return make {
      { "quick", samples = 1000, case = 1 },
      { "slow", samples = 1000, case = 2 },
      cases = { { name = "a", iterations = quick }, { name = "b", iterations = slow } },
    }
  end
  local difference = diff(side(1000, 10), side(2000, 10))
  t.equal(verdicts(difference), { "quick -1000 lower", "slow +0 unclear" })
  t.equal(difference.baseline.weight, 3000000000)
  t.equal(difference.functions[1].baseline.share, 2 / 3)
  t.raises(function()
    diff(side(1, 1), make(NEW))
  end, "they have 2 and 1 cases")
end)

t.test("a change in nameless code comes with a warning", function()
  local difference =
    diff(make { { "app+0x10", samples = 99 } }, make { { "app+0x20", samples = 99 } })
  t.contains(difference.notes[1], "paired by offset")
end)

t.test("profiles of different events or levels are refused", function()
  t.raises(function()
    diff(make(OLD), make { { "parse", weight = 1, on = "cycles" } })
  end, "a profile of cpu-clock with one of cycles")
  t.raises(function()
    diff(make { OLD[1], levels = "user" }, make { OLD[1], levels = "user+kernel" })
  end, "in user mode and then in user+kernel mode")
end)
