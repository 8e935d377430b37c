-- pcrun why as a command. tests/spec/explain_spec.lua has what it finds.

local planted = require "harness.planted"
local t = require "harness"

t.test("a bench.lua of the user's does not stand in for the built-in one", function()
  t.need_program "cc"
  t.need_exact_faults()
  local old, new = t.file("old.c", planted.SOURCE), t.file("new.c", planted.SLOWER)
  local folder = t.file("bench.lua", 'error "it ran"'):match "^(.*)/"
  local line = { "why", old, new, "-e", "page-faults:u", "-r", "6", "--iterations", "2" }
  line.cwd, line.env = folder, { PCRUN_PATH = folder }
  t.contains(t.run(line).out:gsub("%s+", " "), "12.0 points are in parse, at new.c:23.")
  t.run { "--help", cwd = folder }
end)
