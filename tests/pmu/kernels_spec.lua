local pc = require "pcrun"
local t = require "harness"

local function count(event, workload, iterations)
  t.need_events(event)
  return pc.count({ workload, events = event, iterations = iterations }):get(event)
end

-- On x86-64 each interrupt adds an instruction and a branch, so the least of a few is taken.
local function least(...)
  return math.min(count(...), count(...), count(...))
end

t.test("spin runs n instructions an iteration", function()
  local slack = t.sanitized and 100 or 20
  t.between(least("instructions:u", pc.kernel.spin { n = 1000 }, 1), 1000 - slack, 1000 + slack)
  t.between(least("instructions:u", pc.kernel.spin { n = 7 }, 1000), 7000 - slack, 7000 + slack)
end)

t.test("a branch that is taken skips one instruction", function()
  local function instructions(taken)
    return least("instructions:u", pc.kernel.branches { n = 10000, taken = taken }, 1)
  end
  t.between(instructions(0) - instructions(1), 9990, 10010)
end)

t.test("random branches are mispredicted half the time, and a short pattern is learnt", function()
  t.need_machine(pc.available "branch-misses:u", "a PMU that counts branch misses")
  local n = 1 << 20
  t.between(least("branch-misses:u", pc.kernel.branches { n = n }, 1) / n, 0.45, 0.55)
  t.between(least("branch-misses:u", pc.kernel.branches { n = n, pattern = 2 }, 1) / n, 0, 0.01)
end)
