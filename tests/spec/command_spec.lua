local core = require "pcrun.core"
local files = require "pcrun.base.files"
local pc = require "pcrun"
local scope = require "pcrun.run.scope"
local t = require "harness"

local function run(command)
  local job <close> = command:prepare()
  local child <close> = job:launch()
  child:release()
  return child:wait()
end

local function output_of(spec, make, params)
  spec.stdout = t.folder() .. "/out"
  t.equal(run((make or pc.command)(spec)(params or {})).exit, 0)
  return t.read(spec.stdout)
end

local function wait_for_file(path)
  for _ = 1, 2000 do
    local line = files.line(path)
    if line then
      return math.tointeger(line)
    end
    core.wait(core.now() + 10000000)
  end
  error(path .. " never appeared")
end

t.test("arguments reach the program untouched by a shell", function()
  local words = { "a b", "$HOME", "*", "", "; exit 3", "é\n", 7, 1e6, 0.5 }
  local printed = output_of { "printf", "[%s]", table.unpack(words) }
  t.equal(printed, "[a b][$HOME][*][][; exit 3][é\n][7][1000000][0.5]")
end)

t.test("pc.shell has a shell", function()
  t.equal(output_of({ "echo abc | tr a-c x-z" }, pc.shell), "xyz\n")
end)

t.test("the environment is changed, not replaced", function()
  local line = 'echo "$ADDED|${LC_ALL-gone}|$TMPDIR"'
  local printed = output_of({ line, env = { ADDED = "a=b", LC_ALL = false } }, pc.shell)
  t.equal(printed, "a=b|gone|" .. os.getenv "TMPDIR" .. "\n")
end)

t.test("the program is found on its own PATH, and runs in its own folder", function()
  local script = t.file("mine", "#!/bin/sh\npwd -P\n")
  local folder = script:match "(.*)/"
  t.exec { "chmod", "+x", script }
  local printed = output_of { "mine", env = { PATH = "/absent:" .. folder }, cwd = folder }
  t.equal(printed, core.real_path(folder) .. "\n")
end)

t.test("streams are redirected, and two to one file do not overwrite each other", function()
  local both = t.file("both", "old text that is longer than the new\n")
  run(pc.shell { "cat; echo two >&2", stdin = t.file("in", "one\n"), stdout = both, stderr = both })
  t.equal(t.read(both), "one\ntwo\n")
  t.equal(output_of { "readlink", "/proc/self/fd/2", stderr = false }, "/dev/null\n")
end)

t.test("parameters fill placeholders, stay text, and leave other braces alone", function()
  t.equal(output_of({ "echo", "-{n}-", "{other}", "{}" }, nil, { n = 3 }), "-3- {other} {}\n")
  local printed = output_of({ "n=x; echo {n} ${n}" }, pc.shell, { n = "a; exit 9" })
  t.equal(printed, "a; exit 9 x\n")
  t.raises(function()
    pc.command { "echo", "{size}" } { sise = 1 }
  end, "unknown parameter 'sise'", "did you mean 'size'?")
end)

t.test("steps run in order around each run", function()
  local log = t.folder() .. "/log"
  local function say(word)
    return pc.shell { "echo " .. word .. " >>log", cwd = log:match "(.*)/" }
  end
  local spec = { "echo run >>" .. log }
  for _, step in ipairs { "setup", "before", "after", "teardown" } do
    spec[step] = say(step .. "{n}")
  end
  local job = pc.shell(spec)({ n = 1 }):prepare()
  job:run(2)
  job:close()
  t.equal(t.read(log):gsub("\n", " "), "setup1 before1 run after1 before1 run after1 teardown1 ")
end)

t.test("a failing step or run is named", function()
  for _, step in ipairs { "setup", "before", "after", "teardown" } do
    t.raises(function()
      run(pc.command { "true", [step] = pc.shell "exit 4" })
    end, ("the %s step 'exit 4' failed: exit status 4"):format(step))
  end
  local job <close> = pc.command("false"):prepare()
  t.raises(function()
    job:run()
  end, "false failed: exit status 1")
end)

t.test("an exit status and a signal are told apart", function()
  local exited, killed = run(pc.shell "exit 139"), run(pc.shell "ulimit -c 0; kill -SEGV $$")
  t.equal({ exited.exit, exited.signal, exited.status }, { 139, nil, 139 })
  t.equal({ killed.exit, killed.signal, killed.status }, { nil, "SIGSEGV", 139 })
  t.equal(killed.error, "killed by SIGSEGV")
end)

t.test("peak memory is the command's own while the script holds 400 MiB", function()
  local held = ("x"):rep(1 << 20):rep(400)
  local job <close> = pc.command("true"):prepare()
  local large =
    run(pc.command { "dd", "if=/dev/zero", "bs=96M", "count=1", stdout = false, stderr = false })
  local small = run(pc.command "true")
  t.between(large.max_rss, 95 << 20, 128 << 20)
  t.between(small.max_rss, 1, (t.sanitized and 32 or 4) << 20, "after a larger command")
  t.equal({ #held, job:info().params }, { 400 << 20, {} })
end)

t.test("time runs from exec, however long the child was held", function()
  local job <close> = pc.command({ "sleep", "0.02" }):prepare()
  local child <close> = job:launch()
  t.equal({ child:wait(core.now() + 30000000) }, { nil, "deadline" })
  local released = core.now()
  child:release()
  local outcome = child:wait()
  t.between(outcome.started, released, core.now())
  t.between(outcome.time, 20000000, core.now() - released)
end)

t.test("a command gets none of the script's descriptors", function()
  local before = t.exec({ "ls", "/proc/self/fd" }).out
  local _ <close> = assert(io.open "/proc/self/status")
  t.equal(output_of { "ls", "/proc/self/fd" }, before)
end)

t.test(
  "a command has no blocked signal, and ignores only what pcrun was started ignoring",
  function()
    local status = output_of { "cat", "/proc/self/status" }
    t.equal(status:match "SigBlk:%s*(%x+)", ("0"):rep(16))
    local ours = tonumber(t.read("/proc/self/status"):match "SigIgn:%s*(%x+)", 16)
    t.equal(tonumber(status:match "SigIgn:%s*(%x+)", 16), ours & 0x7fffffff)
  end
)

t.test("a timeout ends the whole tree, even what leaves the session or ignores SIGTERM", function()
  local folder = t.folder()
  local line = "setsid sh -c 'trap \"\" TERM; echo $$ >pid; exec sleep 60' & sleep 60"
  local outcome = run(pc.shell { line, cwd = folder, timeout = "500ms" })
  t.equal({ outcome.timed_out, outcome.signal }, { true, "SIGTERM" })
  t.equal(outcome.error, "timed out after 0.5 s")
  local pid = files.line(folder .. "/pid") or t.skip "the machine is too busy to start a shell"
  t.equal(core.file_status("/proc/" .. pid), nil)
end)

t.test("closing a running child ends its tree", function()
  local folder = t.folder()
  local job <close> = pc.shell({ "sleep 60 & echo $! >pid; wait", cwd = folder }):prepare()
  local child = job:launch()
  child:release()
  local pid = wait_for_file(folder .. "/pid")
  child:close()
  t.equal(core.file_status("/proc/" .. pid), nil)
end)

t.test("a child that is closed while held never runs", function()
  local path = t.folder() .. "/made"
  local job <close> = pc.command({ "touch", path }):prepare()
  job:launch():close()
  t.equal(core.file_status(path), nil)
end)

t.test("a daemon is spared, also by a later command's timeout", function()
  local folder = t.folder()
  local job <close> = pc.command({ "sleep", "60", timeout = "10ms" }):prepare()
  t.equal(run(pc.shell { "sleep 60 & echo $! >pid", cwd = folder }).left_running, true)
  t.raises(function()
    job:run()
  end, "timed out")
  local pid = wait_for_file(folder .. "/pid")
  local name = scope.living_name(pid)
  t.exec { "sh", "-c", "kill " .. pid }
  t.equal(name ~= nil, true)
end)

t.test("two commands can run at once", function()
  local fifo = t.folder() .. "/fifo"
  t.exec { "mkfifo", fifo }
  local job <close> = pc.command({ "echo", "hello", stdout = fifo }):prepare()
  local writer <close> = job:launch()
  writer:release()
  t.equal(output_of { "cat", fifo }, "hello\n")
  t.equal(writer:wait().exit, 0)
end)

t.test("a command that cannot start says why", function()
  local function script(text)
    local path = t.file("script", text)
    t.exec { "chmod", "+x", path }
    return path
  end
  local plain = t.file("plain", "#!/bin/sh\n")
  for _, row in ipairs {
    { { "no-such-program" }, 127, "no-such-program: command not found" },
    { { "ls -l" }, 127, "give each argument as a word of its own" },
    { { "A=1", "ls" }, 127, "env A=1" },
    { { "plain", cwd = plain:match "(.*)/" }, 127, "did you mean './plain'?" },
    { { script "#!/absent/sh\n" }, 127, "its interpreter /absent/sh is missing" },
    { { script "#!/bin/sh\r\ntrue\r\n" }, 127, "carriage return" },
    { { script "echo no first line\n" }, 126, "nor a script that starts with #!" },
    { { plain }, 126, "Permission denied" },
    { { "/" }, 126, "is a folder" },
    { { "true", cwd = "/absent" }, 1, "cannot run the command in /absent: No such file" },
    { { "true", stdin = "/absent" }, 1, "cannot read the command's input from /absent" },
    { { "true", stdout = "/absent/x" }, 1, "cannot write the command's output to /absent/x" },
  } do
    local message = t.raises(function()
      run(pc.command(row[1]))
    end, "command_spec.lua:", row[3])
    t.equal(require("pcrun.base.errors").value_of(message).status, row[2], message)
  end
end)

t.test("bad descriptions are refused", function()
  for _, row in ipairs {
    { {}, "needs a program" },
    { { "echo", nil, "x" }, "word 2 must be a string or a number, not nil" },
    { { "echo", {} }, "word 2 must be a string or a number, not a table" },
    { { "echo", "a\0b" }, "zero byte" },
    { { "true", env = { "A=1" } }, "'env' maps names to values" },
    { { "true", timeout = 5 }, "needs a unit" },
    { { "true", timeout = "0s" }, "more than zero" },
    { { "true", stdout = "" }, "'stdout' is empty" },
    { { "true", sdtout = "x" }, "did you mean 'stdout'?" },
    { { "true", before = "sync" }, "'before' must be a pc.command or pc.shell" },
  } do
    t.raises(function()
      pc.command(row[1])
    end, row[2])
  end
  t.raises(function()
    pc.shell { "echo", "x" }
  end, "one line of text")
end)
