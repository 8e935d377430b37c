-- Hardware counters, on whatever PMU there is: the guest's, or the machine's own.
local core = require "pcrun.core"
local files = require "pcrun.base.files"
local native = require "harness.native"
local pc = require "pcrun"
local pmus = require "pcrun.event.pmus"
local probe = require "pcrun.measure.counters.probe"
local t = require "harness"

local IS_GUEST = files.read "/command" ~= nil and core.identity().arch == "aarch64"
-- The runner's cost is measured on one kind of core, so the tests stay on one.
local ONE_KIND = pmus.at():is_hybrid() and pmus.at():cores()[1].cpus
if ONE_KIND then
  core.set_affinity(ONE_KIND)
end

local INSTRUCTIONS = "instructions:u"

local function test(name, body)
  t.test(name, function()
    t.need_events "instructions:u,cycles:u"
    body()
  end)
end

local function spin(n)
  return pc.kernel.spin { n = n }
end

-- A real CPU counts an instruction or so more for each interrupt.
local function about(actual, expected, slack)
  slack = t.sanitized and 5 * slack or slack
  t.between(actual, expected - slack, expected + slack + expected // 100000)
end

local function copies(event, count)
  return (event .. ","):rep(count):sub(1, -2)
end

-- How many instructions events can run at once.
local function capacity()
  for count = 2, 40 do
    local events = "{" .. copies(INSTRUCTIONS, count) .. "}"
    if not pc.count({ spin(100), events = events }).cases[1].values[1].value then
      return count - 1
    end
  end
end

local function reads_in_user_space()
  local source <close> = core.group_source({}, "own hardware", 1)
  source:add { type = 0, config = 1, exclude_kernel = true }
  return source:finish() and files.line "/proc/sys/kernel/perf_user_access" ~= "0"
end

local function need_equal_cores()
  if ONE_KIND then
    t.skip "this CPU has several kinds of core, each with its own counters"
  end
end

local function twenty_events()
  return copies(INSTRUCTIONS, 17) .. "," .. copies("cycles:u", 3)
end

test("a loop of 1,000 instructions reads 1,000, by either kind of read", function()
  for _, events in ipairs { INSTRUCTIONS, "instructions:u,cycles:u,time,task-clock,page-faults" } do
    for _, inherit in ipairs { false, true } do
      local entry = pc.count({ spin(1000), events = events, inherit = inherit }):entry(INSTRUCTIONS)
      about(entry.value, 1000, 20)
      t.equal({ entry.status, entry.levels, entry.raw > entry.value }, { "exact", "user", true })
    end
  end
end)

test("software events put no system call inside the hardware's window", function()
  t.need_events "instructions:k"
  if not reads_in_user_space() then
    t.skip "this PMU is read by system call"
  end
  local least = math.huge
  for _ = 1, 5 do
    local r = pc.count { spin(1000), events = "instructions:k,@os" }
    least = math.min(least, r:entry("instructions:k").raw)
  end
  t.equal(least, 0)
end)

test("a group that is off its counters puts no system call inside another's window", function()
  t.need_events "instructions:k"
  if not reads_in_user_space() then
    t.skip "this PMU is read by system call"
  end
  local full = "{" .. copies("instructions:k", capacity()) .. "}"
  local group <close> = assert(pc.group { full, full, full, partial = true })
  local job <close> = spin(1000):prepare()
  -- The first group's window holds the others'. It may have to wait for its turn.
  local least, turns = math.huge, 0
  for _ = 1, 1000 do
    group:reset()
    group:measure(job)
    local first = group:read().values[1]
    if first.status == "exact" then
      least, turns = math.min(least, first.raw), turns + 1
    else
      group:measure(spin(1e6))
    end
    if turns == 5 then
      break
    end
  end
  t.equal(least, 0)
end)

test("a counter that stands still where it cannot is refused", function()
  if not IS_GUEST then
    t.skip "needs a raw code that is known to read 0"
  end
  local event = pc.events("r12:u").events[1]
  t.equal(
    { probe.refusal(event), pc.count({ spin(1000), events = "r12:u" }):get "r12:u" },
    { nil, 0 }
  )
  event.generic = "cycles"
  t.contains(probe.refusal(event).reason, "stands still")
end)

test("five billion instructions are right across the 32-bit wrap", function()
  about(pc.count({ spin(5e9), events = INSTRUCTIONS }):get(INSTRUCTIONS), 5000000000, 20)
end)

test("by hand, counts add up and an empty region reads nothing", function()
  local c <close> = assert(pc.counter(INSTRUCTIONS))
  local job <close> = spin(1000):prepare()
  c:start()
  c:stop()
  t.between(c:read(), 0, 20)
  c:reset()
  for _ = 1, 3 do
    c:measure(job, 10)
  end
  about(c:read(), 30000, 60)
end)

test("twenty events are all exact in a run too short to multiplex", function()
  local case = pc.count({ spin(10000), events = twenty_events() }).cases[1]
  for index, entry in ipairs(case.values) do
    t.equal(entry.status, "exact")
    if index <= 17 then
      about(entry.value, 10000, 20)
    end
  end
  t.equal(#case.values, 20)
  t.between(case.passes, 2, math.ceil(17 / capacity()) + (IS_GUEST and 0 or 1))
end)

test("multiplexed over 200 million instructions, they are scaled to within 1%", function()
  -- A real CPU needs more for as many turns, and its speed varies between them.
  local n, slack = IS_GUEST and 2e8 or 4e9, IS_GUEST and 0.01 or 0.25
  local values = pc.count({ spin(n), events = twenty_events(), passes = false }).cases[1].values
  for index, entry in ipairs(values) do
    t.equal({ entry.status, entry.raw < entry.value }, { "scaled", true })
    t.between(entry.coverage, 0.05, 0.9)
    if index <= 17 then
      t.between(entry.value, n * (1 - slack), n * (1 + slack))
    end
  end
end)

test("groups that get no turn in a short run are not counted", function()
  local missed = 0
  for _, entry in
    ipairs(pc.count({ spin(1000), events = twenty_events(), passes = false }).cases[1].values)
  do
    if not entry.value then
      missed = missed + 1
      t.equal(entry.status, "not-counted")
      t.contains(entry.reason, "passes = true")
    end
  end
  t.between(missed, 1, 19)
end)

test("a group that is starved, or can never run, is not counted", function()
  need_equal_cores()
  local full = "{" .. copies(INSTRUCTIONS, capacity()) .. "}"
  local values =
    pc.count({ spin(1e6), events = full .. ":D," .. INSTRUCTIONS, passes = false }).cases[1].values
  about(values[1].value, 1000000, 20)
  t.equal({ values[#values].status, values[#values].value }, { "not-counted" })
  t.contains(values[#values].reason, "a pinned group kept the counters")

  for extra = 1, 2 do
    local group = "{" .. copies(INSTRUCTIONS, capacity() + extra) .. "}"
    for _, entry in ipairs(pc.count({ spin(1e6), events = group }).cases[1].values) do
      t.equal({ entry.status, entry.value }, { "not-counted" })
      t.contains(entry.reason, "never ran", ":W")
    end
    about(pc.count({ spin(1e6), events = group .. ":W" }):get(INSTRUCTIONS), 1000000, 20)
  end
end)

test("a pinned group that loses its counters is not counted", function()
  need_equal_cores()
  local full = "{" .. copies(INSTRUCTIONS, capacity()) .. "}:D"
  local values =
    pc.count({ spin(1e6), events = full .. "," .. full, passes = false }).cases[1].values
  t.equal({ values[1].status, values[#values].status }, { "exact", "not-counted" })
  t.contains(values[#values].reason, "pinned group lost")
end)

test("a stopped group takes no counters from another", function()
  local full = copies(INSTRUCTIONS, capacity())
  local first <close> = assert(pc.group(full))
  local second <close> = assert(pc.group(full))
  for _, group in ipairs { first, second, first } do
    group:measure(spin(2e7))
    t.equal(group:read():entry(INSTRUCTIONS).coverage, 1)
  end
end)

test("a metric's inputs are counted together, and passes are checked", function()
  local r = pc.count { spin(1e5), events = { copies(INSTRUCTIONS, 12), "ipc:u" } }
  t.equal({ r:entry("ipc:u").status, r.notes }, { "exact", {} })
  local nearly_full = "{" .. copies("cycles:u", capacity() - 1) .. "}"
  local witnessed = pc.count { native.load("known").grows, events = { nearly_full, nearly_full } }
  t.contains(witnessed.notes[1], "the passes disagree on instructions")
end)

test("a suspension takes no system call and under 200 instructions, which are taken off", function()
  if t.sanitized then
    t.skip "the sanitizer adds instructions of its own"
  end
  need_equal_cores()
  if not reads_in_user_space() then
    t.skip "this PMU is read by system call"
  end
  t.need_events "instructions:k"
  local lib = native.load "known"
  local r = pc.count { lib.suspends, iterations = 1000, events = "instructions:u,cycles:u" }
  t.between(r:get(INSTRUCTIONS), 0, 4000)

  local group <close> = assert(pc.group "instructions:u,cycles:u")
  -- An interrupt only ever adds, and may fall in either run, so each has its own minimum.
  local function least_seen(times, level)
    local least = math.huge
    for _ = 1, 5 do
      group:measure(lib.suspends_watched { times = times, level = level })
      least = math.min(least, lib:call("read_variable", lib:address "instructions_seen"))
    end
    return least
  end
  local function least_cost(level)
    return (least_seen(10, level) - least_seen(0, level)) / 10
  end
  -- On x86-64 the same code is about 210 instructions.
  t.between(least_cost "user", 20, IS_GUEST and 199 or 299)
  -- On a real CPU the watcher's own read() varies, by far less than a system call takes.
  t.between(math.abs(least_cost "kernel"), 0, IS_GUEST and 0 or 20)
  if os.getenv "VERBOSE" then
    print("instructions in a suspension:", least_cost "user")
  end
end)

test("each thread reads its own counters", function()
  local case = pc.count({ spin(5000), threads = 2, events = INSTRUCTIONS }).cases[1]
  about(case.parts[1]:get(INSTRUCTIONS), 5000, 20)
  about(case.parts[2]:get(INSTRUCTIONS), 5000, 20)
  about(case:get(INSTRUCTIONS), 10000, 40)
end)

test("a forked case does not unmap its own pages for its parent's", function()
  local inherited = assert(pc.counter(INSTRUCTIONS))
  local _ <close> = inherited
  local r = pc.count {
    function()
      local own <close> = assert(pc.counter(INSTRUCTIONS))
      inherited:close()
      own:measure(spin(1000))
    end,
    isolate = true,
    events = "time",
  }
  t.equal(r.cases[1].error, nil)
end)

test("a forked case counts, and leaves its parent's counters running", function()
  local c <close> = assert(pc.counter(INSTRUCTIONS))
  local job <close> = spin(1e7):prepare()
  c:start()
  local r =
    pc.count { native.load("known").hides, spin(1000), isolate = true, events = INSTRUCTIONS }
  local before = c:read()
  job:run()
  c:stop()
  about(r:get(INSTRUCTIONS, 2), 1000, 20)
  t.between(c:read() - before, 1e7, 1.01e7)
end)
