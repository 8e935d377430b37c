-- pcrun stat beside the real perf stat, on the same commands.

local stat = require "harness.stat"
local t = require "harness"

local WRITES = "mem:0x20000000/8:w:u"
local WORK = "steps calls 500 write 70 thread 2 calls 40 write 5 fork 2 calls 3 write 600"

-- Runs both tools with the same words, and returns what each wrote.
local function both(how, ...)
  t.need_program "perf"
  local reports = {}
  for index, tool in ipairs { t.pcrun, "perf" } do
    local spec = stat.words(how.wrapper or {}, { tool, "stat" }, ...)
    spec.cwd = how.cwd
    local run = t.exec(spec)
    if tool == "perf" and run.status ~= 0 then
      t.skip("perf cannot do this here: " .. run.err:gsub("%s+", " "):sub(1, 100))
    end
    t.equal(run.status, 0, run.err)
    reports[index] = run.err:gsub("Events %a+\n", "")
  end
  return table.unpack(reports)
end

local function counts(report)
  local list = {}
  for index, row in ipairs(stat.rows(report)) do
    list[index] = tonumber(row[1])
  end
  return list
end

-- Words that run a command where tracefs is mounted, leaving the host's mounts alone.
local function with_tracefs()
  if t.exec({ "ls", "/sys/kernel/tracing/events/syscalls" }).status == 0 then
    return {}
  end
  local line = 'mount -t tracefs none /sys/kernel/tracing && exec "$@"'
  local wrapper = { "unshare", "-m", "sh", "-c", line, "sh" }
  if t.exec(stat.words(wrapper, "ls /sys/kernel/tracing/events/syscalls")).status ~= 0 then
    t.skip "system-call tracepoints need root and tracefs"
  end
  return wrapper
end

t.test("system calls agree, from exec on, with and without children", function()
  local how = { wrapper = with_tracefs() }
  local events =
    "-x, -e syscalls:sys_enter_getppid,syscalls:sys_enter_execve,syscalls:sys_exit_execve"
  for options, calls in pairs { [""] = 543, ["-i"] = 500, ["-r 3"] = 543 } do
    local ours, perfs = both(how, events, options, WORK)
    t.equal(counts(ours), counts(perfs))
    t.equal(counts(ours), { calls, 0, 1 })
  end
  -- The loader trims a mapping only if its random address is not already aligned.
  local all = "-x, -e raw_syscalls:sys_enter,syscalls:sys_enter_munmap steps calls 9"
  local ours, perfs = both(how, all)
  ours, perfs = counts(ours), counts(perfs)
  t.equal(ours[1] - ours[2], perfs[1] - perfs[2], "every other system call")
end)

t.test("breakpoints agree, also in a region that the program marks", function()
  t.need_events(WRITES)
  local ours, perfs = both({}, "-x, -e", WRITES, WORK)
  t.equal({ counts(ours), counts(perfs) }, { { 675 }, { 675 } })
  local region = "steps write 100 ask enable write 23 ask disable write 100"
  local how = { cwd = stat.control_folder() }
  ours, perfs = both(how, "-x, -D -1 --control fifo:ctl,ack -e", WRITES, region)
  t.equal({ counts(ours), counts(perfs) }, { { 23 }, { 23 } })
end)

t.test("instructions agree", function()
  t.need_events "instructions:u"
  local ours, perfs = both({}, "-x, -e instructions:u steps spin 5000000 fork 1 spin 1000000")
  local expected = counts(perfs)[1]
  t.between(expected, 12e6, 12.5e6)
  -- perf adds to the environment, which the dynamic loader reads through.
  t.between(counts(ours)[1], expected - 3000, expected + 3000)
end)

t.test("passes count more events than fit, none of them scaled", function()
  t.need_events "instructions:u"
  local events = ("instructions:u,"):rep(12) .. "cycles:u"
  local result = stat.result({}, "--passes -e", events, "steps spin 5000000")
  for index = 1, 12 do
    local entry = result.cases[1].values[index]
    t.equal(entry.status, "exact")
    t.between(entry.value, 10e6, 10.5e6)
  end
end)

-- Each distinct line, with its figures reduced to their form.
local function layout(report)
  local lines, seen = {}, {}
  for line in report:gmatch "[^\n]+" do
    line = line:gsub("%d+%.", "0."):gsub("%d+", function(digits)
      return "<" .. #digits .. ">"
    end)
    line = line:gsub("([^.])<%d+>", "%1N"):gsub("^<%d+>", "N")
    line = line:gsub("[KMG]/sec", "/sec"):gsub("%(null%)", "")
    lines[#lines + 1] = not seen[line] and line or nil
    seen[line] = true
  end
  return table.concat(lines, "\n")
end

local function need_perf_6_1()
  t.need_program "perf"
  local version = t.exec({ "perf", "--version" }).out
  if not version:find "version 6%.1%." then
    t.skip("the layouts follow perf 6.1, and this is " .. version:gsub("\n", ""))
  end
end

local function same_layout(...)
  need_perf_6_1()
  for _, style in ipairs { "-x;", "-j" } do
    local ours, perfs = both({}, style, ...)
    t.contains(ours, "page-faults")
    -- docs/perf.md lists these differences for an ordinary user.
    perfs = perfs:gsub("clock:u", "clock"):gsub("(not supported[^\n]-):u", "%1")
    t.equal(layout(ours), layout(perfs), style)
  end
end

local EVENTS = "-e task-clock,page-faults,cycles,instructions"

-- perf prints no interval at all if the command ends before perf has begun to wait for it.
local OUTLASTS = { "sh", "-c", "until grep -q '^State:.S' /proc/$PPID/status; do :; done" }

t.test("-x and -j have perf's layout for a command, repeats and intervals", function()
  same_layout(EVENTS, "true")
  same_layout "-e page-faults true"
  same_layout(EVENTS, "-r 2 true")
  same_layout(EVENTS, "-I 60000 --summary", OUTLASTS)
end)

t.test("-x and -j have perf's layout for each CPU", function()
  stat.need_whole_machine()
  same_layout(EVENTS, "-a -A true")
  same_layout(EVENTS, "-a -A -I 60000", OUTLASTS)
end)

-- The fields that say where a count is from: all before the count.
local function places(report)
  local list = {}
  for index, row in ipairs(stat.rows(report)) do
    list[index] = table.concat({ row[1], row[2], row[5] }, " ")
  end
  return list
end

t.test("cores, dies, sockets and nodes have perf's names, order and layout", function()
  stat.need_whole_machine()
  need_perf_6_1()
  local events = "-a -e task-clock,page-faults"
  for _, kind in ipairs { "core", "die", "socket", "node" } do
    local ours, perfs = both({}, "-x, --per-" .. kind, events, "true")
    t.equal(places(ours), places(perfs))
  end
  same_layout(events, "--per-core -r 2 true")
  same_layout(events, "--per-socket -I 60000 --summary", OUTLASTS)
end)

t.test("--all-user and --all-kernel agree, under unchanged names", function()
  t.need_events(WRITES .. ", page-faults:k")
  local event = WRITES:gsub(":u$", "")
  for flag, writes in pairs { ["--all-user"] = 675, ["--all-kernel"] = 0 } do
    local ours, perfs = both({}, "-x,", flag, "-e", event .. ",page-faults", WORK)
    t.equal({ counts(ours)[1], counts(perfs)[1] }, { writes, writes })
    t.equal({ stat.rows(ours)[2][3], stat.rows(perfs)[2][3] }, { "page-faults", "page-faults" })
  end
end)

t.test("--no-merge names an event's PMU as perf does", function()
  need_perf_6_1()
  local devices = "/sys/bus/event_source/devices/"
  local alias = t.exec({ "sh", "-c", "ls " .. devices .. "*/events" }).out
  alias = alias:match "\n(tsc)\n" or alias:match "\n(inst_retired)\n"
  t.need_machine(alias, "an event that sysfs names")
  t.need_events(alias .. ", page-faults:k")
  local ours, perfs = both({}, "-x, --no-merge -e", alias .. ",page-faults", "true")
  t.contains(ours, alias .. " [")
  t.equal(layout(ours), layout(perfs))
end)

t.test("--metric-only has perf's header and columns", function()
  stat.need_whole_machine()
  t.need_events "cycles, instructions"
  need_perf_6_1()
  local ours, perfs = both({}, "-x, --metric-only -a -A", EVENTS, "true")
  t.equal(ours:match "[^\n]*", perfs:match "[^\n]*")
  t.equal(layout(ours), layout(perfs))
end)

t.test("-x and -j have perf's layout for a cgroup", function()
  stat.need_whole_machine()
  need_perf_6_1()
  if not t.read("/proc/mounts"):find " cgroup2? " then
    t.skip "no cgroup file system is mounted"
  end
  for _, style in ipairs { "-x;", "-j" } do
    local ours, perfs = both({}, style, "-a -e task-clock -G / true")
    if perfs:find "not counted" then
      t.skip "this kernel keeps no running time for the root cgroup, so perf shows no count"
    end
    t.equal(layout(ours), layout(perfs), style)
  end
end)

t.test("-x and -j have perf's layout for each thread", function()
  local spec = stat.words "steps mark ready await never"
  spec.cwd = t.folder()
  local running <close> = stat.background(spec)
  stat.marked(spec.cwd .. "/ready")
  -- perf has no count for a thread that did not run, so the command waits until it has.
  local line = 'seen() { grep ctxt "$0"; }; was=$(seen); while [ "$(seen)" = "$was" ]; do :; done'
  local command = { "sh", "-c", line, ("/proc/%d/status"):format(running.pid) }
  same_layout("-e task-clock,page-faults --per-thread -p", running.pid, command)
end)
