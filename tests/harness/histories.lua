-- Made-up histories, with seeded noise.

local histories = {}

-- A function that gives standard normal numbers, and one that gives uniform ones.
function histories.noise(seed)
  local state = seed * 7919
  local function uniform()
    state = state * 6364136223846793005 + 1442695040888963407
    return ((state >> 11) + 0.5) / 2 ^ 53
  end
  return function()
    return math.sqrt(-2 * math.log(uniform())) * math.cos(2 * math.pi * uniform())
  end,
    uniform
end

function histories.commit(number)
  return {
    hash = ("%07d"):format(number) .. ("a"):rep(33),
    subject = "Commit " .. number,
    date = os.date("!%Y-%m-%dT%H:%M:%SZ", 1700000000 + number * 3600),
    order = 1,
    dirty = false,
  }
end

-- A result at a commit, with one case whose interval is far narrower than any noise between runs.
function histories.run(number, value, more)
  local time = { name = "time", unit = "ns", status = "exact", value = value }
  time.low, time.high = value * 0.9999, value * 1.0001
  local result = {
    format = "pcrun/1",
    kind = "bench",
    date = "2024-06-01T00:00:00Z",
    commit = histories.commit(number),
    machine = { host = "desk", cpu = "Model A", cpus = 4, arch = "x86_64" },
    cases = { { name = "parse", values = { time } } },
  }
  for key, field in pairs(more or {}) do
    result[key] = field
  end
  result.commit = result.commit or nil
  return result
end

-- `count` runs, whose values `value_at(number)` gives.
function histories.of(count, value_at)
  local results = {}
  for number = 1, count do
    results[number] = histories.run(number, value_at(number))
  end
  return results
end

return histories
