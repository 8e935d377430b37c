-- The model of the x86 drivers itself: a test on it is worth only what it refuses.
local model = require "harness.model"
local pc = require "pcrun"
local t = require "harness"

local function statuses(machine, events)
  local path = t.folder() .. "/run.json"
  machine:run { "stat", "--save", path, "-e", events, "true" }
  local found = {}
  for _, entry in ipairs(pc.read(path)[1].cases[1].values) do
    if entry.levels or not entry.value then
      found[entry.status] = (found[entry.status] or 0) + 1
    end
  end
  return found
end

local function group_of(count, event)
  return "{" .. (event .. ","):rep(count):sub(1, -2) .. "}"
end

t.test("each CPU has its number of counters, less the watchdog's", function()
  for name, free in pairs { skylake = 4, ["sapphire-rapids"] = 8, zen3 = 5, zen4 = 5 } do
    local machine = model.new(name)
    t.equal(statuses(machine, group_of(free, "branches")), { exact = free }, name)
    t.equal(statuses(machine, group_of(free + 1, "branches")), { ["not-counted"] = free + 1 }, name)
  end
  t.equal(statuses(model.new("zen4", { watchdog = false }), group_of(6, "branches")), { exact = 6 })
end)

t.test("constraints and extra registers make groups take turns", function()
  local machine = model.new "sapphire-rapids"
  t.equal(statuses(machine, "r1d1,r2d1,r4d1,r8d1,r1c4"), { exact = 5 })
  t.equal(statuses(machine, "r1d1,r2d1,r4d1,r8d1,r10d1"), { scaled = 5 })
  t.equal(statuses(machine, "LLC-loads,LLC-load-misses,LLC-stores"), { scaled = 3 })
end)

t.test("counts follow the rates, on either kind of core", function()
  local machine = model.new("alder-lake", { steady = true, rates = { [0xc0] = 3 } })
  for index = 1, 2 do
    local run = machine:run { on = machine.cpus[index], "stat", "-x,", "-e", "ipc", "true" }
    t.contains(run.err, "3000000,,instructions", "1000000,,cycles")
  end
end)
