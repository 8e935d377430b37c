local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local lib = native.load "known"
local hits = lib:counter "hits"

local function watch(index)
  return ("mem:0x%x/8:w:u"):format(lib:address "watched" + 8 * index)
end

t.test("first touches are counted exactly, round after round", function()
  t.need_exact_faults()
  for _, pages in ipairs { 1, 500, 500, 64 } do
    local r = pc.count { pc.kernel.touch_pages { n = pages }, events = "task-clock,page-faults" }
    t.equal(r:get "page-faults", pages)
  end
end)

t.test("a counted event carries its status, raw count, id, times and levels", function()
  local entry = pc.count({ lib.empty, iterations = 1e6, events = "task-clock" }):entry "task-clock"
  t.equal(
    { entry.status, entry.unit, entry.coverage, entry.levels },
    { "exact", "ns", 1, "user+kernel" }
  )
  t.equal({ entry.raw, entry.running }, { entry.value, entry.enabled })
  t.between(entry.id, 1, math.huge)
  t.between(entry.value, 1000, 1e10)
end)

t.test("an empty region takes no fault of the runner's", function()
  t.need_exact_faults()
  for _, isolate in ipairs { false, true } do
    local r = pc.count { lib.empty, events = { "@os", hits }, isolate = isolate }
    t.equal(r:get "page-faults", 0)
  end
end)

t.test("watched writes and calls are exact", function()
  t.need_breakpoints()
  local call = ("mem:0x%x:x:u"):format(lib:address "called")
  local r = pc.count { lib.writes_each, lib.calls, iterations = 25, events = { watch(2), call } }
  t.equal({ r:get(watch(2), 1), r:get(call, 1) }, { 75, 0 })
  t.equal({ r:get(watch(2), 2), r:get(call, 2) }, { 0, 25 })
end)

local function eight_watches()
  local events = { hits }
  for index = 0, 7 do
    events[#events + 1] = watch(index)
  end
  return events
end

t.test("more watchpoints than slots are counted in passes", function()
  t.need_breakpoints()
  local r = pc.count { lib.writes_each, iterations = 10, events = eight_watches() }
  for index = 0, 7 do
    t.equal({ r:get(watch(index)), r:entry(watch(index)).status }, { 10 * (index + 1), "exact" })
  end
  t.equal({ r.cases[1].passes, r.notes }, { 2, {} })
end)

t.test("passes that disagree get a note", function()
  t.need_breakpoints()
  local r = pc.count { lib.grows, events = eight_watches() }
  t.contains(r.notes[1], "the passes disagree on hits (100 to 200)")
end)

t.test("a Lua function is run again only when asked", function()
  t.need_breakpoints()
  local runs = 0
  local function work()
    runs = runs + 1
  end
  local entry = pc.count({ work, events = eight_watches() }):entry(watch(7))
  t.equal({ runs, entry.status, entry.value }, { 1, "not-counted" })
  t.contains(entry.reason, "passes = true")
  t.equal(pc.count({ work, events = eight_watches(), passes = true }):get(watch(7)), 0)
  t.equal(runs, 3)
end)

t.test("suspended blocks nest, end on any exit, and are not counted", function()
  local r = pc.count { lib.hides, iterations = 3, events = { hits, "page-faults" } }
  t.equal(r:get "hits", 3)
  t.need_exact_faults()
  t.equal(r:get "page-faults", 30)
end)

t.test("sleeps are context switches and wall time, but not task time", function()
  local r = pc.count { lib.sleeps, iterations = 20, events = "cs,time,task-clock" }
  t.between(r:get "cs", 20, 500)
  t.between(r:get "time", r:get "task-clock" + 15e6, math.huge)
  t.equal(#r.notes, r:entry("cs").id and 0 or 1)
end)

t.test("what cannot be counted has a status and a reason, and no value", function()
  local r = pc.count { lib.empty, events = "cs:u, 4000:1, ratio = major-faults / major-faults" }
  t.equal({ r:entry("cs:u").status, r:get "cs:u" }, { "unsupported" })
  t.contains(r:entry("cs:u").reason, "only in the kernel")
  t.equal({ r:entry("4000:1").status, r:get "4000:1" }, { "unsupported" })
  t.equal({ r:entry("ratio").status, r:get "ratio" }, { "undefined" })
end)

t.test("a clock that was asked for one level says that it counts both", function()
  local r = pc.count { lib.empty, events = "task-clock:u" }
  t.equal(r:entry("task-clock:u").levels, "user+kernel")
  t.contains(r.notes[1], "user and kernel mode alike")
end)

t.test("other threads get a note, or are followed with inherit", function()
  local alone = pc.count { lib.starts_thread, events = "page-faults" }
  t.between(alone:get "page-faults", 0, 150)
  t.contains(alone.notes[1], "inherit = true")
  local all = pc.count { lib.starts_thread, events = "page-faults", inherit = true }
  t.between(all:get "page-faults", 300, 450)
  t.equal(all.notes, {})
end)

t.test("max-rss is the region's peak, not an earlier one's", function()
  local function peak(bytes)
    return pc.count({ pc.kernel.touch_pages { bytes = bytes }, events = "max-rss" }):get "max-rss"
  end
  local large, small = peak "64M", peak "1M"
  t.between(large - small, 55 << 20, 80 << 20)
end)

t.test("the seed reaches the workload and the result", function()
  local r = pc.count { lib.seeded, seed = 77, events = hits }
  t.equal({ r:get "hits", r.seed }, { 77, 77 })
end)

t.test("a sweep is a product in sorted order, and a case gets the keys it takes", function()
  local r = pc.count {
    lib.adds,
    lib.staged,
    events = hits,
    sweep = { step = { 2, "1K" }, fail = { 0, 9 } },
  }
  local seen = {}
  for index, case in ipairs(r.cases) do
    seen[index] = ("%s %s %d"):format(case.name, case.params.fail, case:get "hits")
  end
  t.equal(
    table.concat(seen, ","),
    "adds 0 2,staged 0 0,adds 0 1024,staged 0 0,adds 9 2,staged 9 0,adds 9 1024,staged 9 0"
  )
  t.equal(r:get("hits", { name = "adds", step = 1024, fail = 9 }), 1024)
  t.equal(r.cases[1].items, 4)
end)

t.test("ranges and doublings", function()
  t.equal(pc.doubling("1K", "5K"), { 1024, 2048, 4096 })
  t.equal(pc.range(1, 7, 3), { 1, 4, 7 })
  t.equal(pc.range(0, 0.3, 0.1), { 0, 0.1, 0.2, 0.3 })
  t.equal(pc.range(3, 1, -1), { 3, 2, 1 })
end)

t.test("mistakes are named at the script's line", function()
  local function refused(spec, ...)
    t.raises(function()
      pc.count(spec)
    end, "count_spec.lua:", ...)
  end
  refused({ lib.empty, iteration = 3 }, "did you mean 'iterations'?")
  refused({ lib.empty, iterations = 0 }, "'iterations' must be a whole number")
  refused({ lib.empty, events = {} }, "'events' is empty")
  refused({ "ls" }, "use pc.command")
  refused({ lib.empty, nil, lib.empty }, "not nil")
  refused({ lib.adds { stpe = 1 } }, "unknown parameter 'stpe' for adds; did you mean 'step'?")
  refused({ lib.adds { step = "many" } }, "'step' must be a whole number or a size")
  refused({ lib.staged, sweep = { fial = { 1 } } }, "no workload takes", "'fail'?")
  refused({ lib.adds, sweep = { stpe = { 1 } } }, "no workload takes", "'step'?")
  refused({ lib.adds, sweep = { step = {} } }, "one or more values")
  refused({ lib.adds, sweep = { a = pc.range(1, 1000), b = pc.range(1, 1000) } }, "at most 100000")
  refused({ lib.empty, pin = 5000 }, "CPU 5000")
  refused({ print, threads = 2 }, "needs a native workload")
  refused({ lib.empty, timeout = 5 }, "needs a unit")
end)

t.test("pin holds during the run and is undone after it", function()
  local core = require "pcrun.core"
  local before, during = core.get_affinity(), nil
  local function look()
    during = core.get_affinity()
  end
  pc.count { look, pin = before[#before], events = "time" }
  t.equal({ during, core.get_affinity() }, { { before[#before] }, before })
end)

t.test("threads have their own state and counters, and a total", function()
  local before = lib:call("read_variable", lib:address "teardowns")
  local r = pc.count { lib.staged, threads = 3, iterations = 5, events = "page-faults,time" }
  local case = r.cases[1]
  t.equal({ #case.parts, case.params.threads }, { 3, 3 })
  t.equal(lib:call("read_variable", lib:address "teardowns") - before, 3)
  for _, part in ipairs(case.parts) do
    t.between(part:get "time", 1, case:get "time")
  end
  t.need_exact_faults()
  for index, part in ipairs(case.parts) do
    t.equal(part:get "page-faults", 50 * index)
  end
  t.equal(case:get "page-faults", 300)
end)

t.test("the time of threads is neither their eviction nor a wait for one to start", function()
  local cpu = require("pcrun.core").get_affinity()[1]
  for _, spec in ipairs { { cold = true, iterations = 3 }, { cold = true, pin = cpu }, {} } do
    spec[1], spec.threads, spec.events = pc.kernel.spin { n = 1000 }, 2, "time"
    local case = pc.count(spec).cases[1]
    local first, second = case.parts[1]:get "time", case.parts[2]:get "time"
    -- Each part has had the cost of reading the clock taken off, and the total only once.
    t.between(case:get "time", math.max(first, second) - 1, first + second + 20000)
  end
end)

t.test("the cost of suspending is taken off the time of threads as off each one's", function()
  local sort = pc.kernel.sort { n = 16 }
  local case = pc.count({ sort, threads = 1, iterations = 1000, events = "time" }).cases[1]
  t.equal(case:get "time", case.parts[1]:get "time")
end)

t.test("threads that are pinned to one CPU twice get the note on sharing", function()
  local cpu = require("pcrun.core").get_affinity()[1]
  local r = pc.count { lib.empty, threads = 2, pin = { cpu, cpu }, events = "time" }
  t.contains(table.concat(r.notes), "2 threads shared 1 CPU,")
end)

t.test("the number of threads can be swept", function()
  local r =
    pc.count { pc.kernel.touch_pages { n = 9 }, sweep = { threads = { 1, 2 } }, events = "time" }
  t.equal({ r.cases[1].items, r.cases[2].items, #r.cases[2].parts }, { 9, 18, 2 })
end)

t.test("the eviction of a cold run is not counted", function()
  local r = pc.count { lib.adds, iterations = 2, cold = true, events = { hits, "page-faults" } }
  t.equal(r:get "hits", 2)
  t.between(r:get "page-faults", 0, 5)
end)

t.test("with isolate a crash, an exit, a failure or a hang fails its own case alone", function()
  local r = pc.count {
    lib.aborts,
    lib.exits { status = 7 },
    lib.staged { fail = 2 },
    function()
      error "in Lua"
    end,
    lib.adds { step = 5 },
    isolate = true,
    events = hits,
  }
  t.equal({ r.cases[1].signal, r.cases[2].exit }, { "SIGABRT", 7 })
  t.contains(r.cases[3].error, "the run went wrong")
  t.contains(r.cases[4].error, "in Lua")
  t.equal({ r:entry("hits", 1).status, r:get("hits", 1) }, { "not-counted" })
  t.equal({ r:get("hits", 5), r.cases[5].error }, { 5 })
  t.equal(pc.count({ lib.hangs, timeout = "50ms" }).cases[1].error, "timed out after 0.05 s")
end)

t.test("without isolate the workload that ends the process is named", function()
  local function run(name, status)
    local script = 'local pc = require "pcrun"; pc.count { pc.load(%q).%s }'
    return t.run({ "-", stdin = script:format(native.library "known", name), status = status }).err
  end
  t.contains(run("aborts", 134), "the workload 'aborts' crashed with SIGABRT")
  t.contains(run("exits", 1), "the workload 'exits' called exit")
  -- Threads crash together, and the sanitizer reports an overflow itself.
  for _ = 1, 5 do
    t.contains(run("aborts, threads = 2", 134), "the workload 'aborts' crashed with SIGABRT")
    if not t.sanitized then
      t.contains(run("overflows, threads = 2", 139), "'overflows' crashed with SIGSEGV")
    end
  end
end)
