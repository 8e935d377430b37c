-- Libraries that are built as a user would build them, and scripts that each have a pcrun of their
-- own, since what a process has loaded stays.

local t = require "harness"

local libraries = {}

libraries.HEAD =
  "#include <pcrun/workload.h>\n#include <stdlib.h>\n#include <unistd.h>\nuint64_t work;\n"

-- Builds folder/name as a user would, with no help from pc.compile.
function libraries.build(folder, name, source, ...)
  local is_cplusplus = source:find "std::" or source:find "template"
  t.need_program(is_cplusplus and "c++" or "cc")
  t.exec { "mkdir", "-p", folder }
  local path = t.file(folder .. (is_cplusplus and "/source.cc" or "/source.c"), source)
  local include = "-I" .. t.root .. "/src/include"
  local compiler = is_cplusplus and "c++" or "cc"
  local run =
    t.exec { cwd = folder, compiler, "-O2", "-fPIC", "-shared", include, path, "-o", name, ... }
  t.equal(run.status, 0, run.err)
end

function libraries.script(folder, text, status, ...)
  local prelude = 'local pc = require "pcrun" '
  local spec = { cwd = folder, stdin = prelude .. text, status = status, ... }
  table.insert(spec, "-")
  local run = t.run(spec)
  return (run.out:gsub("%s+", " "):gsub(" $", "")), run.err
end

function libraries.need_own_loader()
  if t.sanitized then
    t.skip "the sanitizer must come first in every process, and cannot have a second C library"
  end
end

-- Scripts that compare old/bench.so and new/bench.so begin and end with these.
libraries.LOAD = 'local a, b = pc.load "old/bench.so", pc.load "new/bench.so" '
  .. 'local old, new, work = a.w { name = "old" }, b.w { name = "new" }, a:counter "work" '
libraries.SHOW = ' print(("%g %g"):format(r:get("work", "old"), r:get("work", "new")))'

return libraries
