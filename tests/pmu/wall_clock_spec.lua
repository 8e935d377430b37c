-- wall-clock against waits whose lengths are known. They run in the guest too, on its older kernel.

local pc = require "pcrun"
local sampled = require "harness.sampled"
local t = require "harness"
local waits = require "harness.waits"

local MS = 1000000

local named, notes = sampled.named, sampled.notes

local function total(profile, filter)
  local sum = 0
  for _, row in ipairs(profile:by("case", filter)) do
    sum = sum + row.weight
  end
  return sum
end

-- The time that was spent off the CPU under a function.
local function waited_in(profile, name)
  local sum = 0
  for _, state in ipairs { "sleeping", "ready" } do
    local row = named(profile:by("function", { state = state }))[name]
    sum = sum + (row and row.total.weight or 0)
  end
  return sum
end

local slept, own_times

local function sleeper()
  t.need_events "cpu-clock:u"
  if not slept then
    local out = t.folder() .. "/out"
    slept = pc.sample { waits.command("sleep", { stdout = out }), on = "wall-clock" }
    local long, short, spun = t.read(out):match "(%d+) (%d+) (%d+)"
    own_times = { long = tonumber(long), short = tonumber(short), spun = tonumber(spun) }
  end
  return slept, own_times
end

t.test("a sleep of 900 ms and a hundred of 1 ms are each charged to their own stack", function()
  waits.need_tracing()
  local profile, own = sleeper()
  t.between(waited_in(profile, "one_long_sleep"), 0.95 * 900 * MS, own.long)
  t.between(waited_in(profile, "many_short_sleeps"), 0.95 * 100 * MS, own.short)
  t.equal(profile:by("waker")[1].name, "[timer]")
end)

t.test("a thread's states add up to its lifetime, with or without privilege", function()
  local profile, own = sleeper()
  local states, sum = named(profile:by "state", "weight"), 0
  for _, weight in pairs(states) do
    sum = sum + weight
  end
  t.equal(profile:get "wall-clock", sum)
  local last = profile.timeline[#profile.timeline]
  t.between(sum, own.long + own.short + own.spun, last.start + last.time)
  t.between(states.sleeping, 0.95 * 1000 * MS, sum - own.spun)
  t.between(states.running + (states.ready or 0), own.spun, sum - 0.95 * 1000 * MS)
end)

t.test("what may not be seen is said, with the remedy", function()
  if pc.available "context-switches:k" and pc.available "page-faults:k" then
    t.skip "this user may sample the kernel"
  end
  local profile = sleeper()
  t.equal(profile:by("function")[1].name, "[off the CPU]")
  t.contains(notes(profile), "waits have no stacks or wakers", "perf_event_paranoid")
end)

t.test("a range of time gets its own part of a long wait, also from a file", function()
  local saved = t.folder() .. "/profile.json"
  pc.report(sleeper(), { format = "json", output = saved })
  local profile = pc.read(saved)[1]
  local middle
  for s in profile:samples() do
    middle = s.state == "sleeping" and s.period > 800 * MS and s.time - 500 * MS or middle
  end
  local range = { from = middle .. "ns", to = middle + 100 * MS .. "ns" }
  t.equal(named(profile:by("state", range), "weight"), { sleeping = 100 * MS })
  t.equal(profile:slice(range):by("state")[1]:get "wall-clock", 100 * MS)
  local slices, sum = profile:by("time", { interval = "50ms" }), 0
  for _, slice in ipairs(slices) do
    sum = sum + slice.weight
  end
  t.equal(sum, profile:get "wall-clock")
  t.between(slices[1].weight, 50 * MS, 52 * MS)
  t.equal(total(profile, { state = "disk" }), named(profile:by "state", "weight").disk or 0)
  t.contains(t.run({ "report", saved, "--state", "sleeping" }).out, "only state sleeping")
  t.contains(
    t.run({ "diff", saved, saved, "--state", "sleeping", "--by", "state" }).out,
    "sleeping"
  )
end)

t.test("a contended mutex shows its holder, and a join is no lock", function()
  waits.need_tracing()
  local saved = t.folder() .. "/profile.json"
  local run = t.run { "record", "--wall", "--save", saved, waits.program(), "lock" }
  local profile = pc.read(saved)[1]
  local waker = profile:by("waker", { state = "lock", thread = "wanter" })[1]
  t.equal({ waker.thread, waker.symbol }, { "holder", "hold_lock" })
  t.between(waker.weight, 100 * MS, total(profile, { thread = "wanter" }))
  t.equal(named(waker.stack).hold_lock.file:match "[^/]*$", "waits.c")
  t.equal(profile:by("origin", { state = "lock", thread = "wanter" })[1].symbol, "want_lock")
  t.contains(run.err, "locks were released by", "holder in hold_lock")
  -- Without the C library's debug file, the function that joins has no name.
  if named(profile:by "function").__pthread_clockjoin_ex then
    t.between(total(profile, { thread = "waits", state = "sleeping" }), 100 * MS, math.huge)
  end
end)

t.test("a wait that was under way at the start, and is at the end, has its stack", function()
  waits.need_tracing()
  local process <close> = waits.started "for-ever"
  local profile = pc.sample { on = "wall-clock", pid = process.pid, duration = "200ms" }
  local last = profile.timeline[#profile.timeline]
  t.equal(named(profile:by "state", "weight"), { sleeping = last.start + last.time })
  t.equal(profile:by("origin")[1].symbol, "wait_for_ever")
end)

t.test("divided by thread, wall-clock says why it has no value, and gives its total", function()
  waits.need_tracing()
  local process <close> = waits.started "for-ever"
  for _, spec in ipairs { { duration = "20ms" }, { pc.command { "sleep", "0.02" } } } do
    spec.events, spec.pid, spec.per = "wall-clock", process.pid, "thread"
    local result = pc.count(spec)
    local reason = "wall-clock: it is known only for all threads together"
    t.equal(result.cases[1].parts[1].values[1].reason, reason)
    local whole = pc.format.value(result.cases[1].values[1])
    t.equal(pc.format.notes(result), { reason .. ": " .. whole })
  end
end)

t.test("a wait for storage is on disk", function()
  waits.need_tracing()
  local command = pc.command { waits.program(), "sync", t.folder() .. "/file" }
  local profile = pc.sample { command, on = "wall-clock" }
  local states = {}
  for _, row in ipairs(profile:by { "origin", "function", "state" }) do
    if row.by[1].symbol == "write_through" and row.by[2].name:find "fdatasync" then
      states[row.by[3].name] = true
    end
  end
  t.need_machine(states.disk or states.sleeping, "temporary files on a disk")
  t.equal({ states.disk, states.sleeping }, { true })
end)

t.test("a workload's suspended blocks and set-up are left out", function()
  t.need_events "cpu-clock:u"
  local core = require "pcrun.core"
  local function sleep(time)
    local began = core.now()
    core.wait(began + time)
    return core.now() - began
  end
  local inside, outside, began = 0, 0, core.now()
  local work = pc.workload {
    setup = function()
      outside = outside + sleep(100 * MS)
    end,
    run = function()
      inside = inside + sleep(50 * MS)
      pc.suspend(function()
        outside = outside + sleep(100 * MS)
      end)
    end,
  }
  local profile = pc.sample { work, on = "wall-clock", events = "time", iterations = 2 }
  t.between(profile:get "wall-clock", inside, core.now() - began - outside)
  t.equal(profile:get "wall-clock", profile:get "time")
end)

t.test("counted, it is each thread's time, of new threads too unless they are left out", function()
  t.need_events "cpu-clock:u"
  local counted = pc.count { waits.command "lock", events = "wall-clock, time" }
  t.between(counted:get "wall-clock", 3 * 300 * MS, 3 * counted:get "time")
  counted = pc.count { waits.command "lock", events = "wall-clock, time", inherit = false }
  t.between(counted:get "wall-clock", 300 * MS, 2 * counted:get "time")
  counted = pc.count { pc.kernel.sort { n = 1000 }, events = "wall-clock, time" }
  t.equal(counted:get "wall-clock", counted:get "time")
  counted = pc.count { cpus = 0, events = "wall-clock", duration = "1ms" }
  t.contains(counted:entry("wall-clock").reason, "it follows threads")
end)

t.test("a profile of CPU time says when the program mostly waited", function()
  t.need_events "cpu-clock:u"
  t.contains(t.run({ "record", waits.program(), "sleep" }).err, "mostly waited", "--wall")
  local profile = pc.sample { pc.kernel.sort { n = 1000 }, on = "cpu-clock" }
  t.raises(function()
    profile:by "state"
  end, "no states or wakers", "--wall")
  t.contains(t.run({ status = 2, "record", "--state", "lock", "true" }).err, "--state needs --wall")
end)

t.test(
  "each of a team's threads has its own windows, and the one that leads it has none",
  function()
    t.need_events "cpu-clock:u"
    local work = pc.kernel.sort { n = 20000 }
    local profile = pc.sample { work, threads = 2, on = "wall-clock", events = "time" }
    t.equal(#profile:by "thread", 2)
    t.between(profile:get "wall-clock", profile:get "time" / 100, 2 * profile:get "time")
    local counted = pc.count { work, threads = 2, inherit = true, events = "wall-clock" }
    t.contains(counted:entry("wall-clock").reason, "leave out 'inherit'")
  end
)

t.test("pcrun why finds the line that waits longer", function()
  t.need_program "cc"
  waits.need_tracing()
  local source = [[
    #include <pcrun/workload.h>
    #include <unistd.h>
    PCRUN_WORKLOAD(waits, ctx, n) {
      while (n--) {
        usleep(1000);
        usleep(%d);
        PCRUN_KEEP(n);
      }
    }]]
  local old = pc.compile { source = source:format(1000) }
  local new = pc.compile { source = source:format(20000) }
  local compared = pc.bench {
    old.waits { name = "old" },
    new.waits { name = "new" },
    events = "wall-clock",
    explain = true,
    rounds = 30,
  }
  local cause = compared:causes("origin", "new")[1]
  t.equal({ cause.line, cause.change.value > 0 }, { 6, true })
end)

t.test("a diff takes a wait as measured, though it is one sample", function()
  t.need_events "cpu-clock:u"
  local function asleep(seconds)
    return pc.sample { pc.command { "sleep", seconds }, on = "wall-clock" }
  end
  local rows = named(pc.diff(asleep "0.01", asleep "0.4", { by = "state" }).functions)
  t.equal(rows.sleeping.change.verdict, "higher")
end)

t.test("a command that the kernel stops following is pointed out", function()
  t.need_events "cpu-clock:u"
  t.need_program "install"
  local folder = t.folder()
  t.exec { "install", "-o", "1", "-m", "4755", "/bin/sleep", "/usr/bin/id", folder }
  t.need_privilege(t.exec({ folder .. "/id", "-u" }).out == "1\n", "set-user-ID programs")
  local program = folder .. "/sleep"
  for _, words in ipairs { { "stat", "-e", "wall-clock" }, { "record", "--wall" } } do
    local run = t.run(table.move({ program, "0.3" }, 1, 2, #words + 1, words))
    t.contains(run.err:gsub("%s+", " "), "wall-clock misses most of the command's time")
  end
end)
