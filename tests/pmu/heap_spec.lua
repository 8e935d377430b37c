-- The heap's events on programs and workloads whose answers are known. They need no PMU, and are
-- here so that they also run on arm64. tests/cli/heap_spec.lua has those that need a compiler.

local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local HEAP = "allocations, allocated-bytes, peak-heap"
local MIB = 1 << 20

local function allocate(...)
  return pc.command { native.program "allocate", ... }
end

local function workloads()
  if t.sanitized then
    t.skip "the sanitizer is an allocator of pcrun's own process"
  end
  return native.load "allocating"
end

local function heap_of(found)
  return { found:get "allocations", found:get "allocated-bytes", (found:get "peak-heap") }
end

local function counted(work, options)
  options = options or {}
  options[1], options.events = work, options.events or HEAP
  return pc.count(options)
end

local function is_missing(entry, status, ...)
  t.equal({ entry.value, entry.status }, { nil, status })
  t.contains(entry.reason, ...)
end

-- The weight of each stack, as names from `outermost` inwards.
local function stacks_of(profile, outermost)
  local weights, path = {}, t.folder() .. "/folded"
  pc.report(profile, { format = "folded", output = path })
  for stack, weight in t.read(path):gmatch "([^\n]+) (%d+)\n" do
    stack = stack:match(";(" .. outermost .. ".*)") or stack
    weights[stack] = (weights[stack] or 0) + math.tointeger(weight)
  end
  return weights
end

t.test("a program that allocates nothing counts nothing of pcrun's", function()
  t.equal(heap_of(counted(allocate "nothing")), { 0, 0, 0 })
  t.equal(heap_of(counted(allocate "seven")), { 7, 77, 11 })
end)

t.test("the peak follows realloc, and a realloc that fails changes nothing", function()
  t.equal(heap_of(counted(allocate "peak")), { 5, 3000 + 1000 + 100 + 5000 + 5999, 6000 })
end)

t.test("threads lose no count to each other", function()
  -- The C library allocates once for each new thread.
  t.equal(counted(allocate "threads"):get "allocations", 4 * 20000 + 4)
  t.equal(counted(allocate "threads", { inherit = false }):get "allocations", 4)
end)

t.test("children count however they start and end, and whatever their environment", function()
  t.equal(heap_of(counted(allocate "children")), { 9 * 7, 9 * 77, 11 })
  t.equal(heap_of(counted(allocate "children", { inherit = false })), { 0, 0, 0 })
end)

t.test("the peak is of all processes at once, less those that have ended", function()
  t.equal(counted(allocate "peak-of-children"):get "peak-heap", 3 * MIB)
  local profile = pc.sample { allocate "peak-of-children", on = "peak-heap" }
  t.equal({ profile:get "peak-heap", profile.triggers[1].weight }, { 3 * MIB, 3 * MIB })
end)

t.test("repeats give means, and iterations add up all but the peak", function()
  t.equal(heap_of(counted(allocate "seven", { repeats = 3 })), { 7, 77, 11 })
  t.equal(heap_of(counted(allocate "seven", { iterations = 3 })), { 21, 231, 11 })
end)

t.test("one run of a command withholds its times, and further runs give them", function()
  local events = "allocations, time, user_time, max-rss"
  local once = counted(allocate "seven", { events = events })
  t.equal({ once:get "allocations", once.cases[1].time, once.cases[1].passes }, { 7 })
  for _, name in ipairs { "time", "user_time", "max-rss" } do
    is_missing(once.cases[1]:entry(name), "not-counted", "--passes")
  end
  for _, options in ipairs { { passes = true }, { repeats = 2 } } do
    options.events = events
    local again = counted(allocate "seven", options)
    t.equal({ again:get "allocations", again.cases[1].passes }, { 7, 2 })
    t.equal(again.cases[1]:entry("time").status, "exact")
  end
end)

t.test("a workload's counts leave out its suspended blocks, also when isolated", function()
  local lib = workloads()
  t.equal(heap_of(counted(lib.pair, { iterations = 10 })), { 20, 1060, 106 })
  t.equal(heap_of(counted(lib.pair, { iterations = 10, isolate = true })), { 20, 1060, 106 })
  t.equal(heap_of(counted(lib.pair, { iterations = 3, cold = true })), { 6, 318, 106 })
  t.equal(heap_of(counted(pc.kernel.spin {})), { 0, 0, 0 })
end)

t.test("malloc is counted through a kept address, and the set-up's blocks are not", function()
  t.equal(heap_of(counted(workloads().by_address, { iterations = 5 })), { 10, 35, 4 })
end)

t.test("a workload is timed with malloc untouched", function()
  local lib = workloads()
  local function notes(events)
    return table.concat(counted(lib.direct, { events = events }).notes, " ")
  end
  t.contains(notes "allocations", "hooked")
  -- The notes are those of the first pass, which has the time.
  t.contains(notes "time, allocations", "direct")
  t.lacks(notes "time", "hooked")
  local once = counted(lib.pair, { events = "time, allocations", passes = false })
  is_missing(once.cases[1]:entry "time", "not-counted", "counting the heap")
end)

t.test("each thread of a team has its own counts, and they share a peak", function()
  for _, inherit in ipairs { false, true } do
    local found =
      counted(workloads().by_thread, { threads = 3, iterations = 10, inherit = inherit })
    t.equal(heap_of(found), { 60, 480, 480 })
    for number, part in ipairs(found.cases[1].parts) do
      t.equal(part:get "allocations", 10 * number)
    end
  end
end)

t.test("a workload's own threads and children count under inherit", function()
  local work = workloads().with_others { program = native.program "allocate" }
  counted(work) -- the C library keeps the thread's stack, and so allocates less from now on
  t.equal(counted(work):get "allocations", 0)
  t.equal(counted(work, { inherit = true }):get "allocations", 1000 + 1 + 7)
end)

t.test("a comparison has the heap for an iteration, and time from other epochs", function()
  local lib = workloads()
  local events = "time, " .. HEAP .. ", each = allocated-bytes / allocations"
  local found = pc.bench { lib.pair, lib.by_address, events = events, rounds = 4, iterations = 8 }
  t.equal({ heap_of(found.cases[1]), heap_of(found.cases[2]) }, { { 2, 106, 106 }, { 2, 7, 4 } })
  t.equal(
    { found.cases[1]:get "each", found.cases[1].passes, found.cases[1]:entry("time").status },
    { 53, 2, "exact" }
  )
  found = pc.bench { allocate "seven", allocate "peak", events = HEAP, rounds = 2, warmup = 0 }
  t.equal({ heap_of(found.cases[1]), found.cases[2]:get "peak-heap" }, { { 7, 77, 11 }, 6000 })
end)

t.test("what cannot be seen is unsupported, and leaves the other events alone", function()
  local events = "allocations, time"
  local calls = 0
  local of_lua = counted(function()
    calls = calls + 1
  end, { events = events, iterations = 2 })
  t.equal(calls, 2)
  is_missing(of_lua.cases[1]:entry "allocations", "unsupported", "Lua")
  t.equal(of_lua.cases[1]:entry("time").status, "exact")
  local pid = require("pcrun.core").identity().pid
  local attached = pc.count { pid = pid, duration = "1ms", events = events }
  is_missing(attached.cases[1]:entry "allocations", "unsupported", "running processes")
  t.equal(attached.cases[1]:entry("time").status, "exact")
  t.contains(select(2, pc.group "allocations"), "C workload or a command")
  t.contains(select(2, pc.sampler { on = "allocations" }), "C workload or a command")
  t.equal(pc.available(HEAP), true)
end)

t.test("a workload that loads a library as it runs, or is malloc itself, is unsupported", function()
  local copy = t.file("copy.so", t.read(native.library "phases"))
  local found = counted(workloads().loading { library = copy })
  is_missing(found.cases[1]:entry "allocations", "unsupported", "load it in the set-up")
  local libc = pc.load "libc.so.6"
  t.equal(heap_of(counted(libc:bind("strdup", "four"))), { 1, 5, 5 })
  -- Under inherit, the other passes open before the set-up that tells.
  local options = { events = "time, allocations", inherit = true, rounds = 2, iterations = 1 }
  options[1] = libc:bind("malloc", 8)
  is_missing(pc.bench(options).cases[1]:entry "allocations", "unsupported", "bound")
  is_missing(counted(libc:bind("malloc", 8)).cases[1]:entry "allocations", "unsupported", "bound")
end)

t.test("stacks are whole through alloca, alignment, the C library and a signal", function()
  local profile = pc.sample { allocate("stacks", "2"), on = "allocations" }
  local found = {}
  for stack, weight in pairs(stacks_of(profile, "main;")) do
    -- The C library's frames differ from one version to the next.
    found[stack:gsub("stacks;.*;compare", "stacks;compare"):gsub("stacks;.*;in_h", "stacks;in_h")] =
      weight
  end
  t.equal(found, {
    ["main;stacks;with_alignment;with_alloca;churn;take"] = 3,
    ["main;stacks;compare;churn;take"] = 5,
    ["main;stacks;in_handler;churn;take"] = 7,
    ["main;stacks;recurse;recurse;recurse;churn;take"] = 11,
  })
  t.lacks(table.concat(profile.notes, " "), "unwind")
  local deep = pc.sample { allocate("stacks", "300"), on = "allocations" }
  t.contains(table.concat(deep.notes, " "), "11 stacks reached")
end)

t.test("a profile of the peak has the stacks that held it, and no others", function()
  local profile = pc.sample { allocate "peak", on = "peak-heap" }
  t.equal(stacks_of(profile, "hold"), { ["hold_long;take"] = 1000, hold_at_peak = 5000 })
end)

t.test("every thread and child is in a profile, with its own stacks", function()
  local children = pc.sample { allocate "children", on = "allocated-bytes" }
  t.equal(stacks_of(children, "churn"), { ["churn;take"] = 9 * 77 })
  t.equal(#children:by "process", 9)
  local threads = pc.sample { allocate "threads", on = "allocations" }
  t.equal(threads:by("function", { thread = "churner" })[1].samples, 80000)
  t.equal({ threads.count, threads.dropped }, { 80004, 0 })
end)

t.test("a longer period is not fooled by allocations that alternate", function()
  -- Each bound is over seven standard deviations away.
  for on, expected in pairs { allocations = { 2e5, 2e5 }, ["allocated-bytes"] = { 2e6, 18e6 } } do
    local period = on == "allocations" and 10 or 100
    local profile = pc.sample { allocate "in-step", on = on, period = period }
    local weights = stacks_of(profile, "[sl]%l+;churn")
    t.between(weights["small;churn;take"] / expected[1], 0.95, 1.05)
    t.between(weights["large;churn;take"] / expected[2], 0.95, 1.05)
    t.equal(profile:get(on), expected[1] + expected[2])
    t.between(profile.count, 30000, 210000)
  end
end)

t.test("sums stay whole past the cap on samples", function()
  local profile = pc.sample { allocate "in-step", on = "allocations", memory = "24K" }
  t.equal({ profile.triggers[1].weight, profile.count - profile.dropped }, { 400000, 1024 })
  t.contains(table.concat(profile.notes, " "), "the timeline ends there")
end)

t.test("a workload's stacks start at the workload, and leave out suspended blocks", function()
  local lib = workloads()
  for _, isolate in ipairs { false, true } do
    local profile = pc.sample { lib.pair, on = HEAP, iterations = 10, isolate = isolate }
    local bytes = pc.sample { lib.pair, on = "allocated-bytes", iterations = 10, isolate = isolate }
    local weights = {}
    for stack, weight in pairs(stacks_of(bytes, "pcrun_run")) do
      weights[stack:gsub(";.*strdup$", ";strdup")] = weight
    end
    t.equal(weights, { ["pcrun_run_pair;take"] = 1000, ["pcrun_run_pair;strdup"] = 60 })
    t.equal(heap_of(profile), { 20, 1060, 106 })
    for index, total in ipairs { 20, 1060, 106 } do
      t.equal(profile.triggers[index].weight, total)
    end
  end
  local team = pc.sample { lib.by_thread, on = "allocations", threads = 2, iterations = 10 }
  t.equal({ team.count, #team:by "thread" }, { 30, 2 })
end)

t.test("the heap is sampled by itself, by a period", function()
  for part, options in pairs {
    ["sample it by itself"] = { on = "allocations, cpu-clock" },
    ["give a period"] = { on = "allocations", frequency = 100 },
    ["a number of bytes"] = { on = "peak-heap", period = "1ms" },
  } do
    options[1] = allocate "seven"
    t.raises(function()
      pc.sample(options)
    end, part)
  end
end)
