-- Stand-ins for apt-get, dpkg-query, id and sudo record what would be installed, and how.

local t = require "harness"

local function machine(uid, absent)
  local bin = t.folder()
  local log = t.file(bin .. "/log", "")
  for name, body in pairs {
    id = "echo " .. uid,
    sudo = 'printf "sudo " >>"$LOG"; exec "$@"',
    -- Slow, so that a build that did not wait for it would get ahead.
    ["apt-get"] = 'sleep 0.2; echo "apt-get $*" >>"$LOG"',
    ["dpkg-query"] = ('[ "$3" != %s ] && echo installed'):format(absent),
    compiler = 'echo compiler >>"$LOG"; exit 1',
  } do
    t.exec { "chmod", "+x", t.file(bin .. "/" .. name, "#!/bin/sh\n" .. body .. "\n") }
  end
  return function(...)
    local env = { PATH = bin .. ":" .. os.getenv "PATH", LOG = log }
    local run = t.exec { env = env, "make", "BUILD=" .. bin .. "/build", ... }
    return run, t.read(log)
  end
end

t.test("make deps installs only what is absent, through sudo when not root", function()
  local _, log = machine(1000, "libdw-dev") "deps"
  t.equal(log:match "\nsudo apt%-get [^\n]*install [^\n]*recommends (.*)", "libdw-dev\n")
  _, log = machine(0, "libdw-dev") "deps"
  t.contains(log, "libdw-dev")
  t.lacks(log, "sudo")
  local run
  run, log = machine(1000, "nothing") "deps"
  t.equal({ run.status, log }, { 0, "" })
end)

t.test("each deps- target installs its group", function()
  for target, package in pairs {
    ["deps-bench"] = "hyperfine",
    ["deps-browser"] = "chromium",
    ["deps-fuzz"] = "libclang-rt-dev",
    ["deps-guest"] = "qemu-system-arm",
    ["deps-package"] = "zsh",
  } do
    local _, log = machine(0, package)(target)
    t.contains(log, "recommends " .. package)
  end
end)

t.test("under -j, nothing is compiled until the packages are in", function()
  for _, goal in ipairs { "demo", "test", "test-sanitized", "install" } do
    local _, log = machine(0, "libdw-dev")("-j8", "CC=compiler", "deps", goal)
    t.contains(log, "libdw-dev\ncompiler\n")
    t.equal(log:match "^%S+", "apt-get", goal)
  end
end)

t.test("plain make installs nothing, and names what is missing", function()
  local run, log = machine(0, "libdw-dev")("LUA_LIBS=-l:absent.a", "LUA=absent")
  t.equal({ run.status, log }, { 2, "" })
  t.contains(run.err, "Missing packages: lua-lpeg-dev lua5.4", "make deps")
end)

t.test(
  "another C library is refused in one line, also where the check has passed before",
  function()
    local build = t.folder()
    t.equal(t.exec({ "make", "BUILD=" .. build, build .. "/deps.checked" }).status, 0)
    -- As musl's, this header does not define __GLIBC_PREREQ.
    local headers = t.file(t.folder() .. "/stdio.h", ""):match "(.*)/"
    local run = t.exec { "make", "-s", "BUILD=" .. build, "CC=cc -I" .. headers }
    t.equal(run.status, 2)
    t.equal(
      run.out .. run.err:gsub("make%S*: %*%*%*[^\n]*\n", ""),
      "pcrun needs glibc 2.31 or later; it cannot be built with musl or another C library.\n"
    )
  end
)

t.test("LPeg's source, once unpacked in the tree, is built in by every make", function()
  local tree = t.folder()
  t.exec { "cp", "-R", "Makefile", "tools", "src", tree }
  t.exec { "mkdir", tree .. "/lpeg-1.0.2" }
  t.file(tree .. "/lpeg-1.0.2/lptree.c", "")
  local run = t.exec { "make", "-C", tree, "BUILD=build", "build/objects.list" }
  t.equal(run.status, 0, run.err)
  t.contains(t.read(tree .. "/build/objects.list"), "build/obj/lpeg/lptree.o")
  t.lacks(t.read(tree .. "/build/objects.list"), "liblua5.4-lpeg.a")
end)

t.test("make test-debian tries every release, and then fails if any did", function()
  local bin = t.folder()
  local script = '#!/bin/sh\ncase "$*" in *" broken /dev/null") exit 1 ;; esac\n'
  t.exec { "chmod", "+x", t.file(bin .. "/mmdebstrap", script) }
  local env = { PATH = bin .. ":" .. os.getenv "PATH" }
  local run = t.exec { env = env, "tests/debian/run", "Makefile", "broken", "sound" }
  t.equal({ run.status, run.err }, { 1, "Failed on Debian broken\n" })
  t.contains(run.out, "== Debian sound")
  t.equal(t.exec({ env = env, "tests/debian/run", "Makefile", "sound" }).status, 0)
end)
