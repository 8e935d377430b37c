-- The simulator's limit on threads.
local native = require "harness.native"
local simulated = require "harness.simulated"
local t = require "harness"

local function count(threads, options, status)
  local program = native.program "crowd"
  local env = { VALGRIND_OPTS = options or false }
  return t.run {
    "--simulate",
    "stat",
    "-e",
    "instructions",
    program,
    threads,
    env = env,
    status = status,
  }
end

simulated.test("a command may have more than Valgrind's usual 500 threads", function()
  t.contains(count(510).err, "instructions")
end)

simulated.test("VALGRIND_OPTS sets the limit and nothing else, and the message says so", function()
  local ran = count(30, "--cache-sim=no --max-threads=9000  --max-threads=20 --nonsense", 1)
  t.contains(ran.err, "limit of 20 threads", "VALGRIND_OPTS=--max-threads=40")
end)

simulated.test("a team past the limit gets the same remedy", function()
  local ran = t.exec {
    t.pcrun,
    "--simulate",
    "-",
    env = { VALGRIND_OPTS = "--max-threads=4" },
    stdin = 'local pc = require "pcrun" pc.count { pc.kernel.spin { n = 1000 }, threads = 8 }',
  }
  t.equal(ran.status, 1)
  t.contains(ran.err, "limit of 4 threads", "VALGRIND_OPTS=--max-threads=8")
end)
