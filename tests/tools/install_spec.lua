-- Each way of getting pcrun ends in one that works once its source is gone.

local core = require "pcrun.core"
local t = require "harness"

local release = "pcrun-" .. require("pcrun").version

local function sh(folder, script, ...)
  local run = t.exec { cwd = folder, "sh", "-ec", script, "sh", ... }
  t.equal(run.status, 0, script .. "\n" .. run.out .. run.err)
  return run.out
end

local EXPERIMENT = [=[
local pc = require "pcrun"
local lib = pc.compile { source = [[
  #include <pcrun/workload.h>
  PCRUN_WORKLOAD(spin_here, ctx, n) { for (uint64_t i = 0; i < n * 100000; i++) PCRUN_KEEP(i); }
]] }
local profile = pc.sample { lib.spin_here, on = "cpu-clock", period = 1000000, duration = "100ms" }
assert(profile.functions[1].name:find "spin_here", profile.functions[1].name)
return pc.count { pc.kernel.touch_pages { n = 500 }, events = "page-faults" }
]=]

local function does_the_main_job(prefix)
  local folder, pcrun = t.folder(), prefix .. "/bin/pcrun"
  t.file(folder .. "/experiment.lua", EXPERIMENT)
  -- No Lua module of the system's may stand in for one that the binary should carry.
  local bare = 'export LUA_PATH_5_4=/none LUA_CPATH_5_4=/none XDG_CACHE_HOME="$PWD"; '
  sh(folder, bare .. '"$1" experiment.lua --save saved.json', pcrun)
  t.equal(require("pcrun").read(folder .. "/saved.json")[1]:get "page-faults", 500)
  t.contains(sh(folder, bare .. '"$1" report saved.json', pcrun), "page-faults", "500")
  t.contains(sh(folder, bare .. '"$1" stat -e task-clock true 2>&1', pcrun), "task-clock")
  sh(folder, bare .. '"$1" "$2/share/doc/pcrun/examples/raw_events.lua" r04A1', pcrun, prefix)
end

t.test("the tarball builds with clang and the user's flags, and installs under a prefix", function()
  t.need_program "clang"
  local folder = t.folder()
  local prefix = folder .. "/my tools"
  sh(t.root, 'make dist BUILD="$1"', folder)
  sh(folder, 'tar -xzf "$1.tar.gz"', release)
  local flags =
    "CC=clang CFLAGS='-O1 -frecord-gcc-switches -DMARK' LDFLAGS=-Wl,--build-id=0xfeedbeef"
  sh(folder, flags .. ' make -j2 -C "$1" install PREFIX="$2"; rm -r "$1"', release, prefix)

  local notes = sh(prefix, "readelf -n -p .GCC.command.line bin/pcrun")
  t.contains(notes, "clang", "-D MARK", "Build ID: feedbeef")
  t.lacks(notes, "-Werror")
  does_the_main_job(prefix)

  t.file(folder .. "/mine.c", "#include <pcrun/workload.h>\n")
  local compile = [[export PKG_CONFIG_PATH="$1/share/pkgconfig"
    eval "cc $(pkg-config --cflags pcrun) -H -fsyntax-only mine.c" 2>&1]]
  t.contains(sh(folder, compile, prefix), prefix .. "/include/pcrun/workload.h")
end)

local clone = t.folder() .. "/clone"

local function need_clone()
  t.need_program "git"
  if not core.file_status ".git" then
    t.skip "this tree is not a Git checkout"
  elseif not core.file_status(clone) then
    sh(t.root, 'git clone --quiet . "$1"; make -j2 -C "$1" CC=gcc', clone)
  end
end

-- Runs the check with the clone out of the way.
local function without_clone(check, ...)
  assert(os.rename(clone, clone .. ".gone"))
  local passed, problem = pcall(check, ...)
  assert(os.rename(clone .. ".gone", clone))
  assert(passed, problem)
end

t.test("a clone installs into DESTDIR, and uninstalls its own files alone", function()
  need_clone()
  local stage = t.folder()
  local prefix = stage .. "/usr/local"
  sh(clone, 'umask 077; make install CC=gcc DESTDIR="$1"', stage)
  t.contains(t.read(prefix .. "/share/pkgconfig/pcrun.pc"), "prefix=/usr/local\n")
  t.equal(sh(prefix, "find . ! -perm -o=r"), "", "files that other users cannot read")
  without_clone(does_the_main_job, prefix)

  t.file(prefix .. "/bin/neighbour", "")
  sh(clone, 'make uninstall DESTDIR="$1"', stage)
  t.equal(sh(prefix, "find . -type f -o -name '*pcrun*'"), "./bin/neighbour\n")
  t.equal(sh(clone, "git status --porcelain"), "", "what the build left outside build/")
end)

t.test("the Debian package carries everything, and apt can meet its needs", function()
  t.need_program "dpkg-shlibdeps"
  need_clone()
  local package = sh(clone, "make -s deb CC=gcc"):match "([^\n]+%.deb)\n$"
  t.contains(sh(clone, 'dpkg-deb --field "$1" Depends', package), "libc6", "libdw1", "libpfm4")
  sh(clone, 'apt-get install --simulate --no-install-recommends "./$1"', package)

  local root = t.folder()
  sh(clone, 'dpkg-deb --extract "$1" "$2"', package, root)
  t.contains(
    sh(root, "find usr -type f"),
    "usr/include/pcrun/workload.h",
    "usr/share/pkgconfig/pcrun.pc",
    "usr/share/man/man1/pcrun.1.gz",
    "usr/share/bash-completion/completions/pcrun",
    "usr/share/zsh/vendor-completions/_pcrun",
    "usr/share/pcrun/types/pcrun/init.lua"
  )
  without_clone(does_the_main_job, root .. "/usr")
end)
