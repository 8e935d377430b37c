-- pcrun record: scopes, options, exit statuses, and saved profiles.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local sampled = require "harness.sampled"
local t = require "harness"

local named, notes = sampled.named, sampled.notes

local function record(spec)
  local saved = t.folder() .. "/profile.json"
  local run = t.run { status = spec.status, "record", "--save", saved, table.unpack(spec) }
  return pc.read(saved)[1], run, saved
end

-- A new process may fault once more in `touch`, on the code itself.
local function check_touches(profile, each, ...)
  local threads = named(profile:by("thread", { symbol = "touch" }), "samples")
  for _, name in ipairs { ... } do
    t.between(threads[name], each, each + 1, name)
    threads[name] = nil
  end
  t.equal(threads, {})
end

t.test("a command's children and threads are followed, through exec", function()
  local profile, run =
    record { "-e", "page-faults:u", "sh", "-c", '"$0" 500; echo done', sampled.toucher() }
  check_touches(profile, 500, "child", "thread", "main")
  t.equal(profile.count, profile:get "page-faults:u")
  t.equal(run.out, "done\n")
  t.contains(run.err:gsub("%s+", " "), "samples of page-faults:u", "0 lost", "touch", "toucher.c:")
end)

t.test("-i leaves out children and threads", function()
  check_touches(record { "-i", "-e", "page-faults:u", sampled.toucher(), "500" }, 500, "main")
end)

t.test("-M reads counters in each thread, or says that the kernel cannot", function()
  local profile = record { "-e", "page-faults:u", "-M", "minor-faults:u", sampled.toucher(), "500" }
  local entry = named(profile.functions).touch:entry "minor-faults:u"
  if entry.value then
    t.between(entry.value, 1494, 1506)
  else
    t.contains(entry.reason, "inherited threads")
  end
  t.between(profile:get "minor-faults:u", 1500, 2000)
end)

t.test("by default it samples cycles, or cpu-clock under that name", function()
  t.need_events "cpu-clock:u"
  local profile = record { "true" }
  t.equal(profile.on, pc.available "cycles" and "cycles" or "cpu-clock")
  t.equal(profile.triggers[1].frequency, 4000)
  t.equal(record({ "-F", "99", "true" }).triggers[1].frequency, 99)
  t.equal(record({ "-e", "cpu-clock", "-c", "2ms", "-g", "true" }).triggers[1].period, 2000000)
end)

t.test("a period that is a time picks the clock", function()
  t.need_events "cpu-clock:u"
  local trigger = record({ "-c", "1ms", "true" }).triggers[1]
  t.equal({ trigger.name, trigger.period }, { "cpu-clock", 1000000 })
end)

t.test("an event that can only be counted says so", function()
  t.need_machine(
    t.exec({ "test", "-e", "/sys/bus/event_source/devices/msr" }).status == 0,
    "the msr PMU"
  )
  t.need_events "msr/tsc/"
  t.contains(t.run({ status = 1, "record", "-e", "msr/tsc/", "true" }).err, "counts it, but")
end)

t.test("a tracepoint that adds nanoseconds gives one sample each time, weighed by them", function()
  local event, saved = "sched:sched_stat_runtime", t.folder() .. "/profile.json"
  local mount = "mount -t tracefs none /sys/kernel/tracing"
  local exists = mount .. "; test -d /sys/kernel/tracing/events/" .. event:gsub(":", "/")
  t.need_privilege(
    t.exec({ "unshare", "-m", "sh", "-c", exists }).status == 0,
    "a private mount of tracefs that has this tracepoint"
  )
  local line = mount .. ' 2>/dev/null; exec "$0" record -e "$1" --save "$2" "$3" 500'
  local run = t.exec { "unshare", "-m", "sh", "-c", line, t.pcrun, event, saved, sampled.toucher() }
  t.equal(run.status, 0, run.err)
  local profile = pc.read(saved)[1]
  t.equal({ profile.triggers[1].weight, profile.throttled }, { profile:get(event), 0 })
  t.between(profile.count, 1, profile:get(event) / 100)
end)

t.test("stacks that reach the limit on frames are counted", function()
  t.need_events "page-faults:u"
  local deep = binaries.build("deep", "tests/fixtures/sample/deep.c", "-O0")
  local chain = math.min(512, tonumber(t.read "/proc/sys/kernel/perf_event_max_stack"))
  for how, limit in pairs { fp = chain, ["dwarf,32768"] = 512 } do
    -- Few enough samples that the ring holds them all.
    local options = { "-e", "page-faults:u", "-c", "20", "--call-graph", how, deep }
    local profile, deepest = record(options), 0
    for _, stack in ipairs(profile.stacks) do
      deepest = deepest + (#stack.frames == limit and stack.samples or 0)
    end
    t.between(deepest, 2, math.huge)
    t.contains(notes(profile), ("%d stacks reached the limit of %d frames"):format(deepest, limit))
  end
end)

t.test("notes on files without names are summed up past the sixth", function()
  local line = 'for i in 1 2 3 4 5 6 7 8; do cp "$0" "$1/$i"; "$1/$i" 1; cp /bin/true "$1/$i"; done'
  local profile = record { "-e", "page-faults:u", "sh", "-c", line, sampled.toucher(), t.folder() }
  t.equal(select(2, notes(profile):gsub("was replaced", "")), 6)
  t.contains(notes(profile), "on 2 more files")
end)

t.test("samples that are missing from a CSV are reported beside it", function()
  local options = { "-e", "page-faults:u", "--memory", "0", "--format", "samples", "-o", "-" }
  table.move({ sampled.toucher(), "50" }, 1, 2, #options + 1, options)
  local profile, run = record(options)
  t.contains(run.err, ("0 lost, 0 throttled, %d dropped"):format(profile.count))
  t.lacks(run.out, "dropped")
end)

t.test("-p samples a running process, with what it starts", function()
  local fifo = t.folder() .. "/go"
  t.exec { "mkfifo", fifo }
  local shell = ("echo $$; exec %s 500 %s"):format(sampled.toucher(), fifo)
  local running <close> = assert(io.popen(shell))
  local pid = running:read "n"
  -- The FIFO opens once the program is running, and its last child and thread come after the byte.
  local go <close> = assert(io.open(fifo, "w"))
  local wait = 'printf x >"$0"; until grep -q "^State:.Z" "/proc/$1/status"; do sleep 0.01; done'
  local profile = record { "-e", "page-faults:u", "-p", pid, "sh", "-c", wait, fifo, pid }
  t.equal(go:close(), true)
  check_touches(profile, 500, "child", "thread", "main")
  t.contains(notes(profile), "the samples are of process " .. pid)
end)

t.test("-p by itself stops at --timeout", function()
  t.need_events "cpu-clock:u"
  -- It lives until its input is closed, however slow the machine.
  local fifo = t.folder() .. "/pid"
  t.exec { "mkfifo", fifo }
  local _ <close> = assert(io.popen(("echo $$ >%s; exec cat"):format(fifo), "w"))
  local pid = t.read(fifo):match "%d+"
  t.equal(record({ "-p", pid, "--timeout", "10ms" }).cases[1].name, "process " .. pid)
end)

t.test("-a samples the whole machine, or names the remedy", function()
  local options = { "record", "-a", "-e", "page-faults:u", "-m", "1024", sampled.toucher(), "500" }
  local allowed <close> = pc.group { "page-faults:u", cpus = "all" }
  if not allowed then
    options.status = 1
    return t.contains(t.run(options).err, "perf_event_paranoid")
  end
  local profile = record { table.unpack(options, 2) }
  local rows = profile:by("function", { symbol = "touch", object = sampled.toucher() })
  t.between(rows[1].samples, 1500 - profile.lost, 1503)
end)

t.test("-d attributes addresses to a command's mappings", function()
  local profile, run =
    record { "-d", "-e", "page-faults:u", "--by", "region", sampled.toucher(), "500" }
  t.equal(named(profile:by("region", { symbol = "touch" }), "samples")["[anon]"], 1500)
  t.contains(run.err, "region", "[anon]")
end)

t.test("a ring above the limit on locked memory shrinks, with a note", function()
  t.need_events "page-faults:u"
  if t.is_root then
    t.skip "root may lock any amount"
  end
  local line = 'ulimit -l 1024; exec "$0" record -e page-faults:u -m "$1" true'
  local size = 4 * require("pcrun.core").identity().page_size .. "K"
  local run = t.exec { "sh", "-c", line, t.pcrun, size }
  t.contains(run.err, "not 4096", "locked memory", "perf_event_mlock_kb")
  t.equal(run.status, 0)
end)

t.test("a limit on memory is named, and is never a crash", function()
  if t.sanitized then
    t.skip "the sanitizer needs more address space than any such limit"
  end
  local line = 'ulimit -s 8192; ulimit -v "$1"; exec "$0" record -e page-faults:u -m 16 "$2" 9'
  local function run(megabytes)
    return t.exec { "sh", "-c", line, t.pcrun, tostring(megabytes << 10), sampled.toucher() }
  end
  -- Upwards from where pcrun loads, until there is room for its threads and for a profile.
  local megabytes, said = 8, ""
  repeat
    megabytes = megabytes + 2
    local ended = run(megabytes)
    said = said .. ended.err
  until ended.status == 0 or megabytes > 200
  t.contains(said, "threads: out of memory or of processes (ulimit -v", "too little memory is left")
  for more = 1, 4 do
    t.between(run(megabytes + more).status, 0, 1)
  end
end)

t.test("the command's status is passed on", function()
  t.need_events "cpu-clock:u"
  t.equal(record({ status = 7, "sh", "-c", "exit 7" }).cases[1].exit, 7)
  t.equal(record({ status = 139, "sh", "-c", "kill -SEGV $$" }).cases[1].signal, "SIGSEGV")
  t.contains(t.run({ status = 127, "record", "no-such-command" }).err, "not found")
  t.contains(t.run({ status = 143, "record", "--timeout", "20ms", "sleep", "99" }).err, "timed out")
end)

t.test("an interrupted run is still reported", function()
  local line = '"$0" 500; kill -TERM "$(cat "$1")"; exec sleep 99'
  local pid = t.folder() .. "/pid"
  local outer = 'echo $$ >"$0"; exec "$@"'
  local run = t.exec {
    "sh",
    "-c",
    outer,
    pid,
    t.pcrun,
    "record",
    "-e",
    "page-faults:u",
    "sh",
    "-c",
    line,
    sampled.toucher(),
    pid,
  }
  t.equal(run.status, 143)
  t.contains(run.err, "touch")
end)

t.test("a function with no samples does not cost the run", function()
  local _, run = record { "-e", "page-faults:u", "--symbol", "tuch", sampled.toucher(), "50" }
  t.contains(run.err, "toucher.c:", "no samples of the symbol 'tuch'")
end)

t.test("mistakes are refused before anything runs", function()
  for message, words in pairs {
    ["needs a command"] = {},
    ["-F cannot be combined with -c"] = { "-F", "9", "-c", "9", "true" },
    ["-F takes"] = { "-F", "fast", "true" },
    ["-c takes"] = { "-c", "0", "true" },
    ["-m takes"] = { "-m", "0", "true" },
    ["--call-graph takes"] = { "--call-graph", "lbr", "true" },
    ["needs -g"] = { "--by", "caller", "true" },
    ["needs -d"] = { "--by", "region", "true" },
    ["cannot be combined with -a"] = { "-a", "-p", "1" },
    ["`branches`"] = { "-b", "true" },
  } do
    t.contains(t.run({ status = 2, "record", table.unpack(words) }).err, message)
  end
end)

t.test("every view reads the same live and saved", function()
  for _, view in ipairs { "function", "line", "object", "thread", "caller", "region", "time" } do
    local _, run, saved = record {
      "-gd",
      "-e",
      "page-faults:u",
      "-M",
      "task-clock",
      "--by",
      view,
      sampled.toucher(),
      "50",
    }
    t.equal(t.run({ "report", saved, "--by", view }).out, run.err)
  end
end)

t.test("a command run several times is one profile", function()
  local command = pc.command { sampled.toucher(), "100" }
  local profile = pc.sample { command, on = "page-faults:u", iterations = 3 }
  t.between(named(profile.functions, "samples").touch, 900, 909)
  t.equal(profile.count, profile:get "page-faults:u")
  t.lacks(notes(profile), "lost")
  local time = 0
  for sample in profile:samples() do
    t.between(sample.time, time, math.huge)
    time = sample.time
  end
end)

t.test("the example shows a row for each interval", function()
  t.need_events "cpu-clock:u"
  local run = t.run { "examples/counter_sampling.lua", "16M" }
  local count = run.out:match "^The first (%d+) intervals"
  t.between(tonumber(count), 1, 40)
  t.equal(select(2, run.out:match("\n\n(.-\n)\n"):gsub("\n  +%d[%d.]* %S*s ", "")), tonumber(count))
  t.contains(run.out, "l1d-miss-rate", "random_access")
end)

t.test("without elfutils a profile is refused with the remedy, and counting goes on", function()
  local env = { LD_LIBRARY_PATH = t.folder() }
  assert(io.open(env.LD_LIBRARY_PATH .. "/libdw.so.1", "w")):close()
  t.contains(t.run({ "record", "true", env = env, status = 1 }).err, "elfutils", "install libdw1")
  t.contains(t.run({ "stat", "true", env = env }).err, "task-clock")
end)
