-- For the specs of --simulate.

local pc = require "pcrun"
local t = require "harness"

local simulated = {}

-- Small and the same on every machine: 512 lines in L1, and 16,384 in the last level.
simulated.CACHES = "l1d=32K:8:64,l1i=32K:8:64,llc=1M:16:64"

local function need()
  if t.sanitized then
    t.skip "Valgrind cannot run a program that was built with ASan"
  end
  t.need_program "valgrind"
end

-- t.test, for one that starts a simulator.
function simulated.test(name, body)
  t.test(name, function()
    need()
    body()
  end)
end

-- True inside the simulator. Outside, it runs the spec again in one, since they start slowly.
function simulated.enter()
  if not pc.available "time" then
    return true
  end
  local run
  if pcall(need) then
    run = t.exec { t.pcrun, "--simulate", "--simulate-cache", simulated.CACHES, arg[0] }
    io.write(run.out, run.err)
    assert(run.status == 0, "the simulated spec ended with status " .. run.status)
  end
  -- This stands for all of them where they cannot start.
  simulated.test("tests run under the simulator", function()
    t.contains("\n" .. run.out, "\nok ")
  end)
  return false
end

-- Within 1%.
function simulated.near(actual, expected, what)
  t.between(actual, 0.99 * expected, 1.01 * expected, what)
end

return simulated
