local core = require "pcrun.core"
local pc = require "pcrun"
local t = require "harness"

local function project()
  t.need_program "cc"
  local folder = t.folder() .. "/my project"
  core.make_folder(folder)
  t.file(folder .. "/value.h", "#define VALUE 1\n")
  t.file(
    folder .. "/mine.c",
    '#include <pcrun/workload.h>\n#include "value.h"\nlong f(void) { return VALUE + EXTRA; }\n'
  )
  t.file(folder .. "/cc", '#!/bin/sh\necho >>"$0.runs"\nexec cc "$@"\n')
  t.exec { "chmod", "+x", folder .. "/cc" }
  local script = t.file(
    folder .. "/main.lua",
    'print(require("pcrun").compile({ "mine.c", flags = "-DEXTRA=" .. arg[1] }):call "f")'
  )
  local env = { CC = "'" .. folder .. "/cc'", XDG_CACHE_HOME = t.folder() }
  return folder,
    function(extra, status)
      local run = t.run { script, extra, env = env, status = status }
      return tonumber(run.out) or run.err, #t.read(folder .. "/cc.runs")
    end,
    env
end

t.test("a build is kept until its source, a header or the flags change", function()
  local folder, run = project()
  local value, builds = run "10"
  t.equal({ value, run "10" }, { 11, 11, builds })
  t.equal({ run "20" }, { 21, 2 * builds })
  t.file(folder .. "/value.h", "#define VALUE 2\n")
  t.equal({ run "20" }, { 22, 3 * builds })
  t.file(folder .. "/mine.c", "long f(void) { return 5; }\n")
  t.equal({ run "20" }, { 5, 4 * builds })
end)

t.test("the cache is private, and one that is not is refused", function()
  local _, run, env = project()
  run "1"
  t.equal(core.file_status(env.XDG_CACHE_HOME .. "/pcrun").mode, tonumber("700", 8))
  t.exec { "chmod", "777", env.XDG_CACHE_HOME .. "/pcrun" }
  t.contains(run("1", 1), "others can write")
end)

t.test("runs that build the same thing at once all succeed", function()
  local folder, _, env = project()
  local race = 'for i in 1 2 3 4; do "$0" "$1" 6 & done; wait'
  local run = t.exec { "sh", "-c", race, t.pcrun, folder .. "/main.lua", env = env }
  t.equal({ run.out, run.err }, { "7\n7\n7\n7\n", "" })
  t.lacks(table.concat(core.list_folder(env.XDG_CACHE_HOME .. "/pcrun"), " "), ".tmp")
end)

t.test("another run's rewriting of the cached header does not fail a build", function()
  t.need_program "cc"
  local cache = t.folder()
  local compiler =
    t.file("cc", 'sleep 0.02; touch "$XDG_CACHE_HOME"/pcrun/*/pcrun/*.h; exec cc "$@"')
  local script = [[
    local source = "#include <pcrun/workload.h>\nlong f(void) { return 7; }"
    print(require("pcrun").compile({ source = source }):call "f")]]
  local env = { XDG_CACHE_HOME = cache, CC = "sh " .. compiler }
  t.equal(t.run({ "-", stdin = script, env = env }).out, "7\n")
end)

t.test("the compiler's errors are shown", function()
  t.need_program "cc"
  t.raises(function()
    pc.compile { source = "int f(void)\n{ return missing; }" }
  end, "compile_spec.lua:", "source:2:", "missing")
  t.raises(function()
    pc.compile "absent.c"
  end, "there is no file absent.c")
  t.raises(function()
    pc.compile { source = "", compiler = "no-such-cc" }
  end, "there is no compiler 'no-such-cc'")
end)

t.test("flags never pass through a shell", function()
  t.need_program "cc"
  local lib = pc.compile {
    source = "long f(void) { return sizeof TEXT; }",
    flags = [[-O1  '-DTEXT="a; $(b) *"']],
  }
  t.equal(lib:call "f", #"a; $(b) *" + 1)
end)

t.test("C++ workloads build, and an unmangled name is suggested", function()
  t.need_program "c++"
  local source = [[#include <pcrun/workload.h>
    int plain(int x) { return x; }
    PCRUN_WORKLOAD(w, ctx, n) { pcrun_items(ctx, 6); delete new int; }]]
  local lib = pc.compile { source = source, language = "c++" }
  t.equal(pc.count({ lib.w, events = "time" }).cases[1].items, 6)
  t.raises(function()
    lib:bind "plain"
  end, 'extern "C"')
end)

t.test("C stays C beside C++, unless a language is given for the files", function()
  t.need_program "c++"
  -- A character constant is an int in C and a char in C++.
  local code = "#ifdef __cplusplus\nextern \"C\"\n#endif\nlong %s(void) { return sizeof 'x'; }\n"
  local folder = t.folder()
  local c = t.file(folder .. "/a.c", code:format "a")
  local cplusplus = t.file(folder .. "/b.cc", code:format "b")
  local lib = pc.compile { c, cplusplus, source = code:format "s", language = "c" }
  t.equal({ lib:call "a", lib:call "b", lib:call "s" }, { 4, 1, 4 })
  t.equal(pc.compile({ c, language = "c++", compiler = "cc" }):call "a", 1)
end)

t.test("a workload named like a method, or of a newer ABI, is refused", function()
  t.need_program "cc"
  t.raises(function()
    pc.compile { source = "#include <pcrun/workload.h>\nPCRUN_WORKLOAD(call, ctx, n) {}" }
  end, "workload named 'call'")
  local lib = pc.compile {
    source = "#include <pcrun/workload.h>\n"
      .. 'const struct pcrun_workload pcrun_workload_w = {99, "w"};',
  }
  t.raises(function()
    lib.w:prepare()
  end, "newer workload.h")
end)

t.test("a library that was rebuilt under the same name is not mistaken for the old", function()
  local path = t.file("lib.so", t.read(require("harness.native").library "known"))
  pc.load(path)
  t.file(path, t.read(path))
  t.raises(function()
    pc.load(path)
  end, "has changed since it was loaded")
end)
