local core = require "pcrun.core"
local files = require "pcrun.base.files"
local pc = require "pcrun"
local stat = require "harness.stat"
local t = require "harness"

local WRITES = "mem:0x20000000/8:w:u"

local function test(name, body)
  t.test(name, function()
    t.need_events "page-faults"
    body()
  end)
end

local function names_in(result)
  local names = {}
  for index, entry in ipairs(result.cases[1].values) do
    names[index] = entry.name
  end
  return table.concat(names, " ")
end

test("the default report shrinks to the machine, and ends on the elapsed time", function()
  local run = stat.run({}, "echo hello")
  t.equal(run.out, "hello\n")
  t.contains(run.err, "echo hello", "CPUs utilized", "page-faults", "peak memory")
  t.lacks(run.err, "not supported")
  t.equal(run.err:find "%d%.%d%d +msec +task%-clock" ~= nil, true, run.err)
  t.equal(run.err:find "%d +msec +time elapsed\n$" ~= nil, true, run.err)
  t.equal(run.err:find "%d +instructions" ~= nil, (pc.available "instructions"))
end)

test("options end at the command, with or without -- or -c", function()
  for _, start in ipairs { "", "--", "-c", "--command" } do
    local run = stat.run({}, "-e faults", start, "printf %s, -a -o --help -x", { "$HOME *" })
    t.equal(run.out, "-a,-o,--help,-x,$HOME *,")
  end
end)

test("events come from -e and --event, by name or generic number, and from -M and -d", function()
  local result = stat.result({}, "-e 1 -e 3 --event faults,cs -M cpus-utilized true")
  t.contains(names_in(result), "faults cs", "task-clock", "cpus-utilized")
  t.equal(#stat.rows(stat.run({}, "-x, -e 1 -e 3 -e 5 true").err), 3)
  local once, thrice = names_in(stat.result({}, "-d true")), names_in(stat.result({}, "-ddd true"))
  t.contains(once, "page-faults", "LLC-load-misses")
  t.lacks(once, "dTLB")
  t.contains(thrice, "dTLB-loads", "L1-dcache-prefetches")
end)

test("the command's status is passed on", function()
  t.contains(stat.run({ status = 7 }, "sh -c", { "exit 7" }).err, "exit status 7", "time elapsed")
  for _, layout in ipairs { "", "-x,", "-j", "-I 1000" } do
    local run = stat.run({ status = 139, cwd = t.folder() }, layout, "steps crash 11")
    t.contains(run.err, "killed by SIGSEGV", "page-faults")
  end
  t.contains(stat.run({ status = 143 }, "--timeout 50 sleep 60").err, "timed out", "page-faults")
end)

test("a missing command gives 127, no report, and leaves the output file as it was", function()
  t.equal(stat.run({ status = 127 }, "no-such").err, "pcrun: no-such: command not found\n")
  local path = t.file("report", "earlier\n")
  stat.run({ status = 127 }, "-x, -I 10 -o", { path }, "no-such")
  stat.run({ status = 126 }, "-o", { path, path })
  t.equal(t.read(path), "earlier\n")
end)

test("a mistake in the events is found before the command runs", function()
  local folder = t.folder()
  t.contains(
    stat.run({ status = 1, cwd = folder }, "-e page-fautls touch made").err,
    "'page-faults'?"
  )
  t.equal(core.file_status(folder .. "/made"), nil)
end)

t.test("mistakes on the command line are named", function()
  for line, message in pairs {
    [""] = "stat needs a command",
    ["--per-core true"] = "--per-core needs -a",
    ["-a -A --per-die true"] = "-A cannot be combined with --per-die",
    ["-C 0 --per-thread true"] = "--per-thread cannot be combined with -C",
    ["--all-user --all-kernel true"] = "--all-user cannot be combined",
    ["--smi-cost true"] = "does not support --smi-cost",
    ["-g true"] = "-e '{a,b}'",
    ["-A true"] = "-A needs -a",
    ["--per-thread true"] = "--per-thread needs -p",
    ["-a -p 1"] = "cannot be combined",
    ["-p one"] = "'one' is not a whole number",
    ["-p 1 -r 3"] = "--repeat needs a command",
    ["-r 3 -I 100 true"] = "-I cannot be combined with -r",
    ["-I 0 true"] = "-I must be more than zero",
    ["--timeout 0 true"] = "--timeout must be more than zero",
    ["-D -1 true"] = "needs --control",
    ["-D soon true"] = "-D takes a time",
    ["-x, -j true"] = "-x cannot be combined with -j",
    ["-G a,b true"] = "one cgroup",
    ["record true"] = "does not support `stat record`",
  } do
    t.contains(stat.run({ status = 2 }, line).err, message)
  end
  t.contains(stat.run({ status = 1 }, "-p 2147483647").err, "there is no running process")
end)

test("-o replaces a file, and --append adds to it", function()
  local path = t.file("report", "earlier\n")
  t.equal(stat.run({}, "-x, -e faults -o", { path }, "true").err, "")
  t.equal(t.read(path):match "^# started on [^\n]+\n\n%d+,,faults[^\n]*\n$" ~= nil, true)
  stat.run({}, "-x, -e cs --append -o", { path }, "true")
  t.equal(#stat.rows(t.read(path)), 2)
end)

test("--pre and --post go round each of -r's runs", function()
  local pre, post = { "--pre", "printf '<'" }, { "--post", "printf '>'" }
  local run = stat.run({}, "-r 3", pre, post, "printf x")
  t.equal(run.out, "<x><x><x>")
  t.contains(run.err, "mean of 3 runs")
  run = stat.run({ status = 1 }, "--pre false echo ran")
  t.equal({ run.out, run.err }, { "", "pcrun: the --pre step 'false' failed: exit status 1\n" })
  t.contains(stat.run({ status = 1 }, "--post false true").err, "page-faults", "'false' failed")
end)

test("--interval-count ends the intervals, and --summary adds their total", function()
  local rows =
    stat.rows(stat.run({}, "-x, -e faults -I 20 --interval-count 3 --summary sleep 60").err)
  t.equal({ #rows, rows[4][1] }, { 4, "         summary" })
  t.between(tonumber(rows[3][1]), 0.06, 60)
  t.equal(tonumber(rows[4][2]), rows[1][2] + rows[2][2] + rows[3][2] | 0)
end)

test("--control takes descriptors, which the command is given too", function()
  t.need_events(WRITES)
  local program = '"$0" write 100; echo enable >&8; head -c5 <&9; "$0" write 3; '
    .. 'echo disable >&8; head -c5 <&9; "$0" write 100'
  local outer = { "sh", "-c", 'exec "$@" 8<>ctl 9<>ack', "sh", t.pcrun }
  local spec =
    stat.words(outer, "stat -x, -D -1 --control fd:8,9 -e", WRITES, "sh -c", { program }, "steps")
  spec.cwd = stat.control_folder()
  local run = t.exec(spec)
  t.equal({ run.out, stat.rows(run.err)[1][1] }, { "ack\n\0ack\n\0", "3" })
end)

test("the descriptor limit is raised for many threads, but not for the command", function()
  local folder = t.folder()
  local spec = stat.words("steps", ("thread 1 await never "):rep(40), "mark ready")
  spec.cwd = folder
  local running <close> = stat.background(spec)
  stat.marked(folder .. "/ready")
  local outer = { "sh", "-c", 'ulimit -Sn 32; exec "$@"', "sh", t.pcrun }
  local line = "stat -x, --per-thread -e task-clock,faults --pre true -p " .. running.pid
  local run = t.exec(stat.words(outer, line, "sh -c", { "ulimit -Sn" }))
  t.equal({ run.out, #stat.rows(run.err) }, { "32\n", 82 })
  t.lacks(run.err, "not supported")
end)

test("what pcrun was started with reaches the command: nohup, and closed streams", function()
  local run = t.exec(stat.words("nohup", { t.pcrun }, "stat -n grep SigIgn /proc/self/status"))
  t.equal(tonumber(run.out:match "%s(%x+)", 16) & 1, 1)
  local closed = { "sh", "-c", 'exec "$@" <&-', "sh", t.pcrun }
  run = t.exec(stat.words(closed, "stat test -e /proc/self/fd/0"))
  t.contains(run.err, "exit status 1", "page-faults")
end)

-- Starts pcrun stat on a shell with a background child, and waits until both are running.
local function start_tree(options, prefix)
  local folder = t.folder()
  local line = (prefix or "") .. '"$0" mark deep await never & "$0" write 12 mark near await never'
  local spec = stat.words(
    "env --default-signal",
    { t.pcrun },
    "stat",
    options,
    "sh -c",
    { line },
    "steps"
  )
  spec.cwd, spec.stderr = folder, folder .. "/err"
  local running = stat.background(spec)
  return running, { stat.marked(folder .. "/deep"), stat.marked(folder .. "/near") }, spec.stderr
end

local function survivors(pids)
  local found = {}
  for _, pid in ipairs(pids) do
    found[#found + 1] = core.file_status("/proc/" .. pid) and pid
  end
  return found
end

for _, signal in ipairs { "INT", "TERM", "HUP" } do
  test(("SIG%s stops the command, prints the counts and leaves no child"):format(signal), function()
    t.need_events(WRITES)
    local started, pids, report = start_tree("-x, -e " .. WRITES)
    local running <close> = started
    os.execute(("kill -%s %d"):format(signal, running.pid))
    t.equal(running:wait().signal, "SIG" .. signal)
    t.equal({ stat.rows(t.read(report))[1][1], survivors(pids) }, { "12", {} })
  end)
end

test("even SIGKILL leaves no child", function()
  local started, pids = start_tree ""
  local running <close> = started
  os.execute("kill -KILL " .. running.pid)
  stat.wait_until(function()
    return #survivors(pids) == 0
  end, "the command to end")
end)

test("Ctrl-C on a terminal reaches the command once, and it has time to tidy up", function()
  t.need_program "script"
  local folder = t.folder()
  t.file(
    folder .. "/job",
    [[
trap 'sleep 0.1; echo tidy >>log; exit 5' INT
"$1" mark deep await never &
test -t 0 && "$1" mark near await never
]]
  )
  t.exec { "mkfifo", "keys", cwd = folder }
  local keys <close> = assert(io.open(folder .. "/keys", "r+"))
  local running <close> = stat.background {
    "script",
    "-qec",
    'exec env --default-signal "$PCRUN" stat sh job "$STEPS"',
    "/dev/null",
    env = { PCRUN = t.pcrun, STEPS = stat.words("steps")[1], SHELL = "/bin/sh" },
    cwd = folder,
    stdin = folder .. "/keys",
    stdout = folder .. "/screen",
  }
  local pids = { stat.marked(folder .. "/deep"), stat.marked(folder .. "/near") }
  keys:write("\3"):flush()
  t.equal(running:wait().status, 130)
  t.contains(t.read(folder .. "/screen"), "page-faults", "time elapsed")
  t.equal({ files.read(folder .. "/log"), survivors(pids) }, { "tidy\n", {} })
end)

test("Ctrl-C ends -r 0 with the mean of the whole runs, and ends a script's loop", function()
  local line = 'echo >>runs; [ $(wc -l <runs) -lt 3 ] || exec "$STEPS" mark third await never'
  local script = t.file(
    "loop.lua",
    [[
    local pc = require "pcrun"
    while true do print(pc.count({ pc.shell(...) }).cases[1].signal) end]]
  )
  for expected, words in pairs {
    ["mean of 2 runs"] = stat.words("stat -r 0 sh -c", { line }),
    ["nil\nnil\nSIGINT\npcrun: interrupted by SIGINT\n"] = { script, line },
  } do
    local spec = stat.words("env --default-signal", { t.pcrun }, words)
    spec.cwd, spec.env = t.folder(), { STEPS = stat.words("steps")[1] }
    spec.stdout, spec.stderr = spec.cwd .. "/log", spec.cwd .. "/log"
    local running <close> = stat.background(spec)
    stat.marked(spec.cwd .. "/third")
    os.execute("kill -INT " .. running.pid)
    t.equal(running:wait().signal, "SIGINT")
    t.contains(t.read(spec.stdout), expected)
  end
end)

test("a name cannot put control codes on the terminal, or a formula in a spreadsheet", function()
  local folder = t.folder()
  local name = "=a,\27[2J"
  t.exec { "cp", stat.words("steps")[1], folder .. "/" .. name }
  local running <close> =
    stat.background { "./" .. name, "mark", "ready", "await", "never", cwd = folder }
  stat.marked(folder .. "/ready")
  local options = "--per-thread -e faults --timeout 1 -p " .. running.pid
  t.contains(stat.run({}, options).err, "=a,\\x1b[2J-" .. running.pid)
  t.equal(stat.rows(stat.run({}, "-x,", options).err)[1][1], "'=a_\\x1b[2J-" .. running.pid)
  t.contains(stat.run({}, "-j", options).err, '"=a,\\u001b[2J-')
  t.lacks(stat.run({}, "true", { name }).err, "\27")
end)

test("without permission for the machine, stat says so and runs nothing", function()
  local paranoid = tonumber(t.read "/proc/sys/kernel/perf_event_paranoid")
  t.need_machine(paranoid > 0, "kernel.perf_event_paranoid above 0")
  local group <close> = pc.group { "page-faults", cpus = "all" }
  if group then
    t.skip "this user may count the whole machine"
  end
  local run = stat.run({ status = 1 }, "-a echo ran")
  t.equal(run.out, "")
  t.contains(run.err, "perf_event_paranoid")
end)

test("a program that the kernel stops counting is pointed out, in every layout", function()
  local program = t.folder() .. "/unreadable"
  t.exec { "install", "-m", "111", stat.words("steps")[1], program }
  if core.file_access(program, "read") then
    -- Root reads anything, but loses the counters too when the group changes.
    t.exec { "install", "-m", "2755", "-g", "65534", stat.words("steps")[1], program }
  end
  for _, layout in ipairs { "", "-x,", "-j" } do
    local path = t.folder() .. "/saved.json"
    local run = stat.run(
      {},
      layout,
      "-e faults --save",
      { path, program },
      "touch 999 spin 200000000"
    )
    if pc.read(path)[1]:get "faults" >= 999 then
      t.skip "the kernel goes on counting such a program here"
    end
    t.contains(run.err:gsub("%s+", " "), "the counters saw only", "set-user-ID")
  end
  t.lacks(stat.run({}, "-r 2 -e faults steps spin 200000000").err, "counters saw")
end)

test("-s, -C and -G count CPUs", function()
  stat.need_whole_machine()
  local cpus = #require("pcrun.base.machine").online_cpus()
  t.equal(#stat.rows(stat.run({}, "-s -A -x, -e faults true").err), cpus)
  t.equal(stat.rows(stat.run({}, "-C 0 -A -x, -e faults true").err)[1][1], "CPU0")
  t.need_machine(t.read("/proc/self/mounts"):find " cgroup2 ", "cgroup2 mounted")
  local row = stat.rows(stat.run({}, "-G / -x, -e faults steps touch 2000").err)[1]
  t.equal(row[4], "/")
  t.between(tonumber(row[1]), 2000, math.huge)
end)
