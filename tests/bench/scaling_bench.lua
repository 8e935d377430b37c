-- Below the stated limits, ten times the size should cost about ten times as much.

local pc = require "pcrun"

local MOST = 15

local function joined(count, pattern, separator)
  local items = {}
  for index = 1, count do
    items[index] = pattern:format(index)
  end
  return table.concat(items, separator)
end

local function sweep(points)
  return pc.count { pc.kernel.spin, events = "time", sweep = { n = pc.range(11, 10 + points) } }
end

local saved = os.tmpname()

-- Each gives the work for one size, as a function.
local SUBJECTS = {
  {
    "events in a set",
    400,
    function(size)
      local text = joined(size, "r%x", ",")
      return function()
        pc.events(text)
      end
    end,
  },
  {
    "operands in a formula",
    400,
    function(size)
      local text = "x = " .. joined(size, "r%x", " + ")
      return function()
        pc.events(text)
      end
    end,
  },
  {
    "points of a sweep",
    2000,
    function(size)
      return function()
        sweep(size)
      end
    end,
  },
  {
    "cases in a table",
    1000,
    function(size)
      local result = sweep(size)
      return function()
        pc.format.render(result)
      end
    end,
  },
  {
    "cases saved and loaded",
    1000,
    function(size)
      local result = sweep(size)
      return function()
        assert(io.open(saved, "w")):write(pc.format.render(result, "json")):close()
        pc.read(saved)
      end
    end,
  },
}

for _, subject in ipairs(SUBJECTS) do
  local what, size, work = table.unpack(subject)
  local small_work = work(size)
  -- One small call may leave too little garbage ever to pay for a collection.
  local function tenfold()
    for _ = 1, 10 do
      small_work()
    end
  end
  local result = pc.bench { tenfold, work(10 * size), rounds = 9, iterations = 1, warmup = 1 }
  local small, large = result:get("time", 1) / 10, result:get("time", 2)
  local line = "%-24s %6d in %7.1f ms  %6d in %7.1f ms  ratio %4.1f  target about 10%s"
  local verdict = large / small > MOST and "  MISSED" or ""
  print(line:format(what, size, small / 1e6, 10 * size, large / 1e6, large / small, verdict))
end
os.remove(saved)
