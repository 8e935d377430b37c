-- tests/run must never call a bad run green.

local t = require "harness"

local function run(source)
  local spec = t.file("sample_spec.lua", 'local t = require "harness"\n' .. source)
  local env = { RUN_AS = "self", ONLY = false }
  local result = t.exec { env = env, "tests/run", t.pcrun:match "^(.*)/", spec }
  return { result.status, result.out:match "([^\n]*)\n$" }
end

t.test("passes, failures and skips are added up", function()
  local pass = 't.test("a", function() end) t.test("b", function() t.skip "why" end) '
  t.equal(run(pass), { 0, "1 passed, 0 failed, 1 skipped" })
  t.equal(run(pass .. 't.test("c", error)'), { 1, "1 passed, 1 failed, 1 skipped" })
end)

t.test("a file that dies, or that runs no test, fails", function()
  local dies = 't.test("a", function() end) io.write "half a line" os.exit(7)'
  t.equal(run(dies), { 1, "1 passed, 1 failed, 0 skipped" })
  t.equal(run "", { 1, "0 passed, 1 failed, 0 skipped" })
end)

-- Runs a spec once for each value of WAY, as CI runs it in each configuration.
local function never_ran(source, ways, ...)
  local spec = t.file("sample_spec.lua", 'local t = require "harness"\n' .. source)
  local outcomes = t.file("outcomes", "")
  for _, way in ipairs(ways) do
    local env = { RUN_AS = "self", ONLY = false, OUTCOMES = outcomes, WAY = way }
    t.exec { env = env, "tests/run", t.pcrun:match "^(.*)/", spec }
  end
  local result = t.exec { "tests/never-ran", outcomes, spec, ... }
  return { result.status, (result.out:gsub("/%S*/", "")) }
end

local CLEAN = { 0, "0 passed, 0 failed, 0 skipped\n" }

t.test("a test that is skipped everywhere fails, whatever its reasons say", function()
  local source = [[
    t.test("page: opens", function() t.skip(os.getenv "WAY") end)
    t.test("page", function() end)]]
  t.equal(never_ran(source, { "no browser", "needs a machine with\tmachine", "no browser" }), {
    1,
    [[
FAIL sample_spec.lua: page: opens could have run
    no browser
    needs a machine with machine
0 passed, 1 failed, 0 skipped
]],
  })
end)

t.test("a test that ran in one configuration is not listed", function()
  local source = 't.test("a", function() if os.getenv "WAY" ~= "b" then t.skip "why" end end)'
  t.equal(never_ran(source, { "a", "b", "c" }), CLEAN)
end)

t.test("a need of the machine is listed and stands, but only where it is not met", function()
  local source = [[t.test("a", function()
    t.need_machine(os.getenv "WAY" ~= "plain", "a PMU")
    if os.getenv "WAY" == "bare PMU" then t.need_program "absent" end
  end)]]
  t.equal(never_ran(source, { "plain" }), {
    0,
    "skip sample_spec.lua: a\n    needs a machine with a PMU\n0 passed, 0 failed, 1 skipped\n",
  })
  t.equal(never_ran(source, { "PMU" }), CLEAN)
  t.equal(never_ran(source, { "bare PMU" })[1], 1)
end)

t.test("a refused privilege is the machine's doing only if root was refused", function()
  local source = [[
    t.is_root = os.getenv "WAY" == "root"
    t.test("a", function() t.need_privilege(false, "mounts") end)]]
  t.equal(never_ran(source, { "user" })[1], 1)
  t.equal(never_ran(source, { "user", "root" })[1], 0)
end)

t.test("a file that no suite runs fails", function()
  t.equal(
    never_ran('t.test("a", function() end)', { "a" }, "lost_spec.lua"),
    { 1, "FAIL lost_spec.lua is in no suite\n0 passed, 1 failed, 0 skipped\n" }
  )
end)

t.test("two tests of one name are refused, since one could hide the other", function()
  local twice = ('t.test("a", function() end) '):rep(2)
  t.equal(run(twice), { 1, "1 passed, 1 failed, 0 skipped" })
end)

local function faulty_program(body)
  t.need_program "gcc"
  local source = t.file("fault.c", "#include <stdlib.h>\nint main(int n) { " .. body .. " }\n")
  local flags = { "-fsanitize=address,undefined", "-fno-sanitize-recover=all" }
  t.equal(t.exec({ "gcc", "-o", source .. ".out", source, table.unpack(flags) }).status, 0)
  return source .. ".out"
end

t.test("AddressSanitizer's report fails the file even if its test ignores the status", function()
  local program = faulty_program "char *p = malloc(1); return p[n];"
  local ignores = ('t.test("a", function() t.exec { %q } end)'):format(program)
  t.equal(run(ignores), { 1, "1 passed, 1 failed, 0 skipped" })
end)

t.test("undefined behaviour ends with a status that no test takes for pcrun's own error", function()
  t.equal(t.exec({ faulty_program "return n + 2147483647;" }).status, 99)
end)
