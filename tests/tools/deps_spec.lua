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
