-- pcrun bench --rev: each side runs its own code, and the repository is left as it was.

local core = require "pcrun.core"
local pc = require "pcrun"
local t = require "harness"

local ENV = { GIT_CONFIG_GLOBAL = "/dev/null", GIT_CONFIG_NOSYSTEM = "1" }
for _, role in ipairs { "AUTHOR", "COMMITTER" } do
  ENV["GIT_" .. role .. "_NAME"], ENV["GIT_" .. role .. "_EMAIL"] = "t", "t@example.org"
end

local function sh(folder, line, ...)
  local ran = t.exec { "sh", "-ec", line, "sh", cwd = folder, env = ENV, ... }
  t.equal(ran.status, 0, ran.out .. ran.err)
  return (ran.out:gsub("\n$", ""))
end

-- The build makes `app`, which logs the version that it was built from, and its input.
local PROJECT = [[
git init -q -b main .
printf 'app\n*.big\n' >.gitignore
cat >build <<'END'
#!/bin/sh
[ -e app ] && exit
printf '#!/bin/sh\necho %s $(cat /dev/null "$@") >>"$LOG"\n' "$(cat version)" >app
chmod +x app
END
chmod +x build
echo old >version; git add .; git commit -qm old; git tag v1
echo new >version; git commit -qam new; git tag v2
]]

local function project(more)
  t.need_program "git"
  local folder = t.folder()
  sh(folder, PROJECT .. (more or ""))
  return folder
end

local function snapshot(folder)
  return sh(folder, "find . -printf '%p %s %T@\\n' | sort")
end

-- Gives the run, with the result and the distinct lines that were logged.
local function bench(folder, status, ...)
  local own, scratch = t.folder(), t.folder()
  local env = { LOG = t.file(own .. "/log", ""), TMPDIR = scratch }
  local words = { "bench", "-r", "1", "-w", "0", "--save", own .. "/saved.json", ... }
  words.cwd, words.env, words.status = folder, env, status
  local before = snapshot(folder)
  local run = t.run(words)
  t.equal(snapshot(folder), before, "the repository")
  t.equal(sh(scratch, "ls -A"), "", "the scratch folder")
  run.log = sh(own, "sort -u log")
  run.result = status <= 3 and pc.read(own .. "/saved.json")[1]
  return run
end

t.test(
  "a revision runs beside the work tree, on the same inputs, and stale products do not",
  function()
    local folder = project "./build; echo edited >version; echo ignored >in.big; echo loose >'a b'"
    local run = bench(folder, 0, "--rev", "v1", "--build", "./build", "./app in.big 'a b'")
    t.equal(run.log, "edited ignored loose\nold ignored loose")
    local old, new = table.unpack(run.result.cases)
    t.equal({ old.name, new.name, new.baseline }, { "v1", "work tree", 1 })
    t.equal({ old.revision.name, old.revision.commit }, { "v1", sh(folder, "git rev-parse v1") })
    t.equal(
      { new.revision.commit, new.revision.modified },
      { sh(folder, "git rev-parse v2"), true }
    )
    t.equal(#old.revision.root, #new.revision.root)
    t.equal(run.result.repository, sh(folder, "pwd -P"))
  end
)

t.test("untracked results and pages are inputs like any other, but are not listed", function()
  local folder = project [[echo loose >loose; echo '<!doctype html>' >mine.html]]
  local function report(...)
    t.run { cwd = folder, ... }
  end
  report("bench", "-r", "1", "-w", "0", "--save", "in.json", "--append", "true")
  report("report", "in.json", "--format", "html", "-o", "report.html")
  report("history", "in.json", "--format", "html", "-o", "history.html")
  local profile = core.real_path "tests/release/0.1.0/results/profile.json"
  report("report", profile, "--format", "flamegraph", "-o", "flames.html")
  local run = bench(folder, 0, "--rev", "v1", "--shell", [[echo $(cat version) $(ls) >>"$LOG"]])
  local all = "build flames.html history.html in.json loose mine.html report.html version"
  t.equal(run.log, ("new %s\nold %s"):format(all, all))
  t.contains(table.concat(run.result.notes, "\n") .. "\n", "lacked them: loose, mine.html\n")
end)

t.test("the files that a run writes are in no checkout, unless a command names them", function()
  local folder, log = project "mkdir sub; touch saved.json sub/out.txt", t.file("log", "")
  local function seen(line)
    local words = { "bench", "-r1", "-w0", "--rev=v1", "--save=sub/../saved.json", "-osub/out.txt" }
    table.insert(words, "--shell")
    table.insert(words, line .. [[; echo $(cat version) $(ls) >>"$LOG"]])
    words.cwd, words.env = folder, { LOG = t.file(log, "") }
    t.run(words)
    return sh(folder, 'sort -u "$1"', log)
  end
  t.equal(seen "true", "new build version\nold build version")
  t.equal(seen "test -e saved.json", "new build saved.json version\nold build saved.json version")
end)

t.test("an input that is edited during the builds is the same for both", function()
  local folder, log = project "echo before >in", t.file("log", "")
  local build = [[./build; echo after >"$EDITED"]]
  local words = { "bench", "-r", "1", "-w", "0", "--rev", "v1", "--build", build, "./app in" }
  words.cwd, words.env = folder, { LOG = log, EDITED = folder .. "/in" }
  t.run(words)
  t.equal(sh(folder, 'sort -u "$1"', log), "new before\nold before")
end)

t.test("two revisions run alone, with a comparison for each command at each point", function()
  local folder = project "echo edited >version; echo 1 >1.big; echo 2 >2.big"
  local revs = "--rev=v1 --rev=v2 --build=./build -s n=1,2"
  local words = { "./app {n}.big", "./app {n}.big {n}.big" }
  for word in revs:gmatch "%S+" do
    table.insert(words, word)
  end
  local run = bench(folder, 0, table.unpack(words))
  t.equal(run.log, "new 1\nnew 1 1\nnew 2\nnew 2 2\nold 1\nold 1 1\nold 2\nold 2 2")
  for index = 2, 8, 2 do
    local case = run.result.cases[index]
    t.equal({ case.revision.name, case.baseline }, { "v2", index - 1 })
    t.equal(case.params, run.result.cases[index - 1].params)
  end
end)

t.test("a subfolder of a linked, detached work tree, and a name with a dash", function()
  local folder = project "git update-ref refs/tags/-x v1; git worktree add -q --detach linked"
  sh(folder, "mkdir linked/sub; echo here >linked/sub/in")
  local before = snapshot(folder)
  local run =
    bench(folder .. "/linked/sub", 0, "--rev=-x", "--build", "cd ..; ./build", "../app in")
  t.equal(run.log, "new here\nold here")
  t.equal(snapshot(folder), before)
end)

t.test("submodules come from the local clone, with their edits in the work tree", function()
  local inner = project()
  local folder = project()
  sh(
    folder,
    [[git -c protocol.file.allow=always submodule -q add "$1" lib
    git -C lib checkout -q v1; git add .; git commit -qm lib; rm -rf "$1"
    echo edited >lib/version]],
    inner
  )
  local run = bench(folder, 0, "--rev", "HEAD", "--build", "cd lib; ./build", "lib/app")
  t.equal(run.log, "edited\nold")
end)

t.test("a shallow clone works, and says what it lacks", function()
  local clone = t.folder()
  sh(clone, 'git clone -q --depth 1 "file://$1" .', project())
  t.contains(bench(clone, 128, "--rev", "HEAD~1", "./build").err, "'HEAD~1'", "shallow")
  local run = bench(clone, 0, "--rev", "HEAD", "--build", "git describe --tags && ./build", "./app")
  t.contains(run.out, "HEAD and work tree are the same")
end)

t.test("what would be the same code on both sides is refused", function()
  local folder = project "./build; echo x >old.big; echo 'old.sh' >>.gitignore; echo : >old.sh"
  local function refused(...)
    return bench(folder, 128, "--rev", "v1", ...).err
  end
  t.contains(refused "./app", "does not track ./app", "--build")
  t.contains(refused("--build", "true", "./app"), "has no ./app after `true`")
  t.contains(refused("--build", "./build", folder .. "/app"), "the same for every revision")
  t.contains(refused("sh " .. folder .. "/build"), "the same for every revision")
  t.contains(refused "sh old.sh", "does not track old.sh")
  t.contains(refused("--build", "make -C " .. folder, "./app"), "--build names")
  t.contains(refused("--build", "./build; cp app true", "true"), "write ./true")
  local env = { PATH = folder .. ":" .. os.getenv "PATH" }
  t.contains(
    t.run({ "bench", "--rev=v1", "app", cwd = folder, env = env, status = 128 }).err,
    "PATH"
  )
  t.contains(bench(folder, 0, "--rev", "v1", "cat version").out, "'cat' is the same program")
end)

t.test("statuses tell git bisect to skip or to stop, and are as before without --rev", function()
  local folder = project()
  local function failing(version)
    return ("seq 100; ! grep %s version && ./build"):format(version)
  end
  local run = bench(folder, 125, "--rev", "v1", "--build", failing "new", "./app")
  t.contains(run.err, "cannot build the work tree", "exit status 1", "\n100\nnew")
  t.lacks(run.err, "\n50\n")
  t.contains(bench(folder, 128, "--rev", "v1", "--build", failing "old", "./app").err, "build v1 (")
  bench(folder, 125, "--rev", "v1", "grep old version")
  t.contains(bench(folder, 128, "--rev", "mian", "true").err, "'mian'; did you mean 'main'?")
  bench(folder, 128, "--rev", "v1", "--no-such-option", "true")
  t.contains(bench(t.folder(), 128, "--rev", "v1", "true").err, "git work tree")
  t.run { "bench", "--no-such-option", "true", status = 2 }
  t.run { "bench", "--build", "make", "true", status = 2 }
end)

t.test("a signal during a build or a run removes the checkouts", function()
  local folder = project()
  for signal, status in pairs { INT = 130, TERM = 143 } do
    local scratch, kill = t.folder(), ("kill -%s $PCRUN; sleep 9"):format(signal)
    local before = snapshot(folder)
    local line = 'export PCRUN=$$; exec env --default-signal "$@"'
    local words = { "sh", "-c", line, "sh", t.pcrun, "bench", "--rev=v1", "--build" }
    table.move(signal == "INT" and { kill, "true" } or { "true", kill }, 1, 2, #words + 1, words)
    words.cwd, words.env = folder, { TMPDIR = scratch }
    t.equal(t.exec(words).status, status)
    t.equal({ sh(scratch, "ls -A"), snapshot(folder) }, { "", before })
  end
end)

-- An iteration faults in PAGES pages, which are counted exactly. The benchmark is in no revision.
local SOURCES = [[
mkdir include; echo '#define PAGES 2' >include/pages.h
cat >lib.c <<'END'
#include <pages.h>
#include <sys/mman.h>
void touch(void) { for (int i = 0; i < PAGES; i++) {
  char *page = mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *(volatile char *)page = 1; munmap(page, 1); } }
END
git add .; git commit -qm lib; echo '#define PAGES 6' >include/pages.h
cat >bench.c <<'END'
#include <pcrun/workload.h>
void touch(void);
PCRUN_WORKLOAD(faults, ctx, n) { while (n--) touch(); }
END
]]

t.test(
  "a new benchmark measures each revision's sources, and a failed gate keeps them named",
  function()
    t.need_program "cc"
    t.need_events "page-faults"
    t.need_exact_faults()
    local folder = project(SOURCES)
    local words = { "--rev=main", "bench.c", folder .. "/lib.c", "--flags=-Iinclude" }
    for word in ("-e page-faults -r 6 -w 1 --iterations 2 --fail-if page-faults>1%"):gmatch "%S+" do
      table.insert(words, word)
    end
    local result = bench(folder, 3, table.unpack(words)).result
    t.equal({ result:get("page-faults", "main"), result:get("page-faults", "work tree") }, { 2, 6 })
    t.equal(
      { result.cases[1].revision.name, result.cases[1].params.workload },
      { "main", "faults" }
    )
    t.equal(result.repository, sh(folder, "pwd -P"))
    t.contains(table.concat(result.notes), "main has no bench.c")
    t.contains(
      bench(folder, 128, "--rev=main", "bench.c", "--flags=-I" .. folder).err,
      "--flags names"
    )
  end
)
