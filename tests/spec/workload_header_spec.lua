local t = require "harness"

local function compile(compiler, ...)
  t.need_program(compiler)
  local language = compiler:find "%+%+" and { "-xc++", "-std=c++11" } or { "-xc", "-std=c11" }
  local run = t.exec {
    compiler,
    language[1],
    language[2],
    "-Isrc/include",
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-pedantic",
    ...,
  }
  t.equal(run.err, "")
  t.equal(run.status, 0)
  return run.out
end

for _, compiler in ipairs { "gcc", "clang", "g++", "clang++" } do
  t.test(
    compiler .. ": workload.h compiles cleanly, and every exit from a block resumes",
    function()
      local program = t.folder() .. "/probe"
      compile(compiler, "-O2", "tests/fixtures/header/probe.c", "-o", program)
      t.equal(t.exec({ program }).out, "(a)kk(())r()c(b)c() probe size\n")
    end
  )

  t.test(compiler .. ": PCRUN_KEEP keeps loads and arithmetic, and adds no store", function()
    local assembly = compile(compiler, "-O2", "-S", "tests/fixtures/header/keep.c", "-o", "-")
    t.contains(assembly, tostring(12345 * 8), tostring(1234 * 8), "mul")
    t.lacks(assembly, "(%rsp)")
    t.lacks(assembly, "[sp")
  end)
end
