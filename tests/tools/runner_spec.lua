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
