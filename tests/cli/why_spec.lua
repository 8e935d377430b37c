-- pcrun why as a command. tests/spec/explain_spec.lua has what it finds.

local pc = require "pcrun"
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

t.test("its result has a flame graph, but no other format of a profile's", function()
  t.need_program "cc"
  t.need_exact_faults()
  local old, new = t.file("old.c", planted.SOURCE), t.file("new.c", planted.SLOWER)
  local run =
    t.run { "why", old, new, "-e", "page-faults:u", "-r6", "--iterations=2", "--format=flamegraph" }
  t.contains(run.out, "<!doctype html>", "12.0 points are in parse, at new.c:23.")
  t.contains(t.run({ "why", old, new, "--format=folded", status = 2 }).err, "is for a profile")
end)

local function why(folder, ...)
  t.need_exact_faults()
  local line = { "why", "-e", "page-faults:u", "-r", "6", "--iterations", "2", ... }
  line.cwd = folder
  return (t.run(line).out:gsub("%s+", " "))
end

-- A folder with w.c, slow.c and `build`, after these shell lines.
local function prepared(lines)
  t.need_program "cc"
  local folder = t.folder()
  t.file(folder .. "/w.c", planted.SOURCE)
  t.file(folder .. "/slow.c", planted.SLOWER)
  t.file(
    folder .. "/build",
    'cc -O2 -g -shared -fPIC -Iinclude -ffile-prefix-map="$PWD"=. w.c -o $1'
  )
  local env = { GIT_CONFIG_GLOBAL = "/dev/null", GIT_CONFIG_NOSYSTEM = "1" }
  local script = 'cp -R src/include "$1"; cd "$1"; ' .. lines
  local ran = t.exec { "sh", "-ec", script, "sh", folder, env = env }
  t.equal(ran.status, 0, ran.err)
  return folder
end

t.test("a revision that names its sources by relative paths shows its own", function()
  t.need_program "git"
  local folder = prepared [[
    git init -q .; git config user.name t; git config user.email t@example.org
    git add .; git commit -qm old; git tag v1
    cp slow.c w.c; git commit -qam new; git tag v2; git checkout -q v1]]
  local out = why(folder, "--rev", "v1", "--rev", "v2", "--build", "sh build w.so", "w.so")
  t.contains(out, "in parse, at w.c:23.", "parse, in ./w.c 21", "+12.0 + 23 TOUCH(100, 12);")
end)

t.test("the diff's lines are marked in a file that cost nothing before, or is new", function()
  t.need_program "git"
  local folder = prepared [[
    git init -q .; git config user.name t; git config user.email t@example.org
    sed -i 's/    lex();/void more(char *); more(pages[100]); lex();/' w.c
    git add .; git commit -qm bare; echo 'void more(char *p) {}' >>w.c; git commit -qam v1; git tag v1
    git checkout -q HEAD^ w.c; printf 'void more(char *p) {\n}\n' >more.c
    git add .; git commit -qm v2; git tag v2
    sed -i '1a for (int i = 0; i < 9; i++) p[i * 4096] = 1;' more.c]]
  local build = "cc -O2 -g -shared -fPIC -Iinclude w.c $(ls more.c) -o w.so"
  for base, mark in pairs { v1 = "+ ", v2 = "" } do
    local out = why(folder, "--rev", base, "--build", build, "w.so")
    t.contains(out, "in more.c " .. mark .. "1 void more", "+9.0 + 2 for")
    t.lacks(out, "more page faults")
  end
end)

t.test("a source that was edited after its build is shown with a warning", function()
  local folder =
    prepared "sh build old.so; cp slow.c w.c; sh build new.so; touch -d 2001-01-01 old.so"
  t.contains(why(folder, "old.so", "new.so"), "parse, in ./w.c 21", "+12.0 23 TOUCH(100, 12);")
  t.equal(t.exec({ "touch", "-d", "2001-01-01", "new.so", cwd = folder }).status, 0)
  t.contains(why(folder, "old.so", "new.so"), "parse, in ./w.c, which is newer than the binary")
end)

t.test("a source that was only touched since pcrun compiled it has no such warning", function()
  local folder = prepared "touch -d 2100-01-01 slow.c"
  t.contains(why(folder, "w.c", "slow.c"), "slow.c 21", "+12.0 + 23 TOUCH(100, 12);")
end)

t.test("Ctrl-C in the sampled rounds still reports and saves the verdict", function()
  t.need_program "cc"
  t.need_exact_faults()
  local stop = 'static int calls; if (++calls == 32) kill(atoi(getenv("RUNNER")), SIGINT); lex();'
  local text = planted.SLOWER:gsub("lex%(%);", stop)
  local old, new = t.file("old.c", planted.SOURCE), t.file("new.c", text)
  local line =
    [[RUNNER=$$ exec env --default-signal "$@" -e page-faults:u -r 20 -w 0 --iterations 1 \
    --flags='-O2 -include signal.h -include stdlib.h']]
  local run = t.exec { "sh", "-c", line, "sh", t.pcrun, "why", old, new, "--save", new .. ".json" }
  t.equal(run.status, 130, run.err)
  t.contains(run.out:gsub("%s+", " "), "+12.0 + 23 TOUCH(100, 12);", "20 rounds", "interrupted:")
  t.equal(pc.read(new .. ".json")[1].cases[2].sampled.value, "page-faults:u")
end)

t.test("a saved revision with a damaged root is refused", function()
  local saved = pc.format.json(pc.count { os.clock, events = "time", iterations = 1 })
  t.raises(function()
    pc.read(t.file("bad.json", (saved:gsub('"values"', '"revision": { "root": 1 }, "values"', 1))))
  end, "revision.root")
end)
