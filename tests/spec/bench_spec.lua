-- pc.bench, on counts that are known: faults, watched writes and exported variables.
local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local lib, known = native.load "compared", native.load "known"
local COST = lib:counter "cost"

local function costs(usual, name)
  return lib.costs { usual = usual, name = name }
end

-- A short comparison, by default of `cost` in epochs of ten iterations.
local function bench(spec)
  spec.events, spec.warmup = spec.events or { COST }, spec.warmup or 1
  spec.rounds = spec.rounds or not (spec.duration or spec.precision) and 20 or nil
  spec.iterations = spec.iterations == nil and 10 or spec.iterations or nil
  return pc.bench(spec)
end

local function notes(result)
  return table.concat(result.notes, "\n")
end

local function exactly(ratio, verdict)
  return { ratio = ratio, low = ratio, high = ratio, verdict = verdict }
end

t.test("calibrated epochs give the exact faults of an iteration, and their ratio", function()
  t.need_events "page-faults"
  t.need_exact_faults()
  local touch = pc.kernel.touch_pages
  local b =
    pc.bench { touch { n = 8 }, touch { n = 10 }, events = "page-faults", duration = "50ms" }
  local entry, case = b:entry("page-faults", 2), b.cases[2]
  t.equal({ b.kind, b.paired, b:get("page-faults", 1) }, { "bench", true, 8 })
  for _, field in ipairs { "value", "low", "high", "mean", "min", "median", "p95", "p99", "max" } do
    t.equal(entry[field], 10, field)
  end
  t.equal(entry.change, exactly(1.25, "higher"))
  t.equal({ case.baseline, case.items, case.iterations }, { 1, 10, case.rounds * case.epoch })
  t.equal({ #case.values, b:entry("page-faults", 1).change }, { 1, nil })
end)

t.test("watched writes are compared, and those past the last slot say so", function()
  t.need_breakpoints()
  local event = ("mem:%#x/8:w:u"):format(lib:address "watched")
  local b = bench { lib.stores { times = 4 }, lib.stores { times = 3 }, events = event }
  t.equal({ b:get(event, 1), b:entry(event, 2).change }, { 4, exactly(0.75, "lower") })

  local events = {}
  for index = 1, 8 do
    events[index] = ("mem:%#x/8:w:u"):format(known:address "watched" + 8 * (index - 1))
  end
  b = bench { known.writes_each, events = events, rounds = 5, iterations = 2 }
  for index, entry in ipairs(b.cases[1].values) do
    if index <= 2 or entry.value then
      t.equal({ entry.value, entry.status }, { index, "exact" })
    else
      t.contains(entry.reason, "slots are all taken; watch fewer at once")
      t.lacks(entry.reason, "passes")
    end
  end
end)

t.test("verdicts follow the threshold, and any case can be the baseline", function()
  local function verdicts(spec)
    spec[1], spec[2], spec[3] = costs(10000, "a"), costs(10005, "b"), costs(10020, "c")
    local found = {}
    for index, case in ipairs(bench(spec).cases) do
      found[index] = (case:entry("cost").change or {}).verdict or "-"
    end
    return table.concat(found, " ")
  end
  t.equal(verdicts {}, "- same higher")
  t.equal(verdicts { threshold = "1%" }, "- same same")
  t.equal(verdicts { threshold = 0 }, "- higher higher")
  t.equal(verdicts { baseline = "c" }, "lower lower -")
  t.equal(verdicts { baseline = 2 }, "same - higher")
  t.equal(verdicts { baseline = false }, "- - -")
end)

t.test("a formula has a ratio too, and what is not measured has a status and no number", function()
  local events =
    { COST, lib:counter "calls", "each = cost / calls", "never = cost / (calls - calls)" }
  local b = bench { costs(2), costs(3), events = events }
  t.equal({ b:get("each", 1), b:get("each", 2) }, { 20, 30 })
  t.equal(b:entry("each", 2).change, exactly(1.5, "higher"))
  local never = b:entry("never", 2)
  t.equal({ never.status, never.value, never.low, never.change }, { "undefined" })
end)

t.test("a round's cases share a seed, so that what follows it cancels", function()
  local function run(seed)
    return bench { lib.seeded, lib.seeded { times = 2 }, seed = seed }
  end
  local entry = run(1):entry("cost", 2)
  t.between(entry.high - entry.low, 100, 2000)
  t.between(entry.change.low, 2 - 1e-9, 2)
  t.between(entry.change.high, 2, 2 + 1e-9)
  t.equal(run(1):get("cost", 2), entry.value)
  assert(run(2):get("cost", 2) ~= entry.value)
end)

t.test("cases take turns, each as often first as last", function()
  local log = {}
  local function logs(letter)
    return function()
      log[#log + 1] = letter
    end
  end
  bench { logs "a", logs "b", logs "c", iterations = 1, warmup = 0, rounds = 30 }
  local places = {}
  for index, letter in ipairs(log) do
    places[letter .. index % 3] = (places[letter .. index % 3] or 0) + 1
  end
  for key in ("a0 a1 a2 b0 b1 b2 c0 c1 c2"):gmatch "%S+" do
    t.equal(places[key], 10, key)
  end
end)

t.test("suspended blocks, set-up and Lua's `before` are left out", function()
  t.need_events "page-faults"
  t.need_exact_faults()
  local events = { "page-faults", known:counter "hits" }
  local job <close> = known.adds:prepare()
  local function add()
    job:run(1)
  end
  local lua = pc.workload { before = add, run = add }
  local b = bench { known.hides, known.staged, lua, events = events, rounds = 5, iterations = 2 }
  t.equal({ b:get("page-faults", 1), b:get("hits", 1) }, { 10, 1 })
  t.equal({ b:get("page-faults", 2), b:get("hits", 3) }, { 10, 1 })
end)

t.test("an event in one iteration of a hundred reads 0.01, though its median is 0", function()
  local rare = lib.costs { usual = 0, extra = 1, period = 100 }
  local entry = bench({ rare, iterations = 1, rounds = 1000 }):entry "cost"
  t.between(entry.value, 0.01 - 1e-12, 0.01 + 1e-12)
  t.equal({ entry.median, entry.max }, { 0, 1 })
  t.between(bench({ rare, iterations = false, rounds = 200 }):get "cost", 0.0099, 0.0101)
end)

t.test("code that is usually cheaper and pays every 3,000 calls is not called lower", function()
  local dear = lib.costs { usual = 98, extra = 15000, period = 3000 }
  local entry = bench({ costs(100), dear, rounds = 9000 }):entry("cost", 2)
  t.equal({ entry.median, entry.change.verdict }, { 98, "higher" })
  t.between(entry.change.ratio, 1.03 - 1e-9, 1.03 + 1e-9)

  dear = lib.spends { usual = 2000, extra = 20000000, period = 3000 }
  local b = bench { lib.spends { usual = 3000 }, dear, events = "time", rounds = 1000 }
  t.contains("higher unclear", b:entry("time", 2).change.verdict)
end)

t.test("epochs grow when the cases evict each other, even if a refill outlasts a turn", function()
  local w = lib.evicts { usual = 100000, refill = 20000000 }
  for _, warmup in ipairs { "6ms", "600ms" } do
    local b = pc.bench { w, w, duration = "4s", warmup = warmup, rounds = 1 }
    t.between(b.cases[1].epoch, 10, math.huge, warmup)
    t.contains(notes(b), "evict each other's data")
  end
end)

t.test("a wait is named as a context switch, and stays in the time", function()
  local case = bench({ known.sleeps, events = "time", iterations = 1, rounds = 6 }).cases[1]
  t.equal(case.disturbed.switched, 6)
  t.between(case:entry("time").min, 1e6, math.huge)
end)

t.test("an epoch that changes CPU is named as a migration", function()
  local core = require "pcrun.core"
  local cpus, turn = core.get_affinity(), 0
  t.need_machine(cpus[2], "two CPUs")
  local function hop()
    turn = turn + 1
    assert(core.set_affinity { cpus[turn % 2 + 1] })
  end
  local b = bench { hop, iterations = 1, rounds = 8, pin = cpus[1] }
  t.equal(b.cases[1].disturbed.migrated, 8)
  t.contains(tostring(b), "8 by migrations")
end)

t.test("work that has vanished, and answers that differ, are warned of", function()
  local b = bench { costs(1), lib.vanishes, iterations = false }
  t.contains(notes(b), "warning: vanishes", "optimised away")
  t.equal({ b.cases[1].optimised_away, b.cases[2].optimised_away }, { nil, true })

  local right, wrong = lib.costs { name = "right" }, lib.costs { answer = 1, name = "wrong" }
  t.contains(notes(bench { right, wrong }), "right", "wrong", "gave different answers")
  t.lacks(notes(bench { right, right }), "answers")
  t.lacks(notes(bench { right, wrong, answers = false }), "answers")
end)

t.test("each point of a sweep has its own baseline, unless its key is compared", function()
  local sweep = { usual = pc.doubling(2, 8), answer = pc.range(0, 1) }
  local b = bench { lib.costs, costs(4, "fixed"), sweep = { extra = { 0, 1 } } }
  t.equal(
    { #b.cases, b.cases[2].baseline, b.cases[3].baseline, b.cases[4].baseline },
    { 4, 1, nil, 3 }
  )
  b = bench { lib.costs, sweep = sweep, compare = "usual" }
  t.equal(#b.cases, 6)
  t.equal(b:entry("cost", { usual = 8, answer = 1 }).change, exactly(4, "higher"))
  t.equal(b.cases[b:case({ usual = 8, answer = 1 }).baseline].params.answer, 1)
end)

t.test("compiler flags are swept through pc.compile", function()
  t.need_program "cc"
  local source = [[
    #include <pcrun/workload.h>
    #include <unistd.h>
    PCRUN_WORKLOAD(w, ctx, n) { pcrun_items(ctx, ITEMS); while (n--) getppid(); }]]
  local built = pc.workload {
    make = function(params)
      return pc.compile({ source = source, flags = params.flags }).w
    end,
  }
  local b = bench { built, sweep = { flags = { "-DITEMS=3", "-DITEMS=5" } }, compare = "flags" }
  t.equal(
    { b.cases[1].items, b:case({ flags = "-DITEMS=5" }).items, b.cases[2].baseline },
    { 3, 5, 1 }
  )
end)

t.test("a control repeats the baseline, and is warned of if it differs", function()
  local b = bench { costs(5, "old"), costs(6, "new"), control = true }
  t.equal({ b.cases[3].name, b.cases[3].control }, { "old (control)", true })
  t.equal(b:entry("cost", 3).change, exactly(1, "same"))
  t.lacks(notes(b), "control")
  local unsteady = lib.varies { log = t.file("log", "") }
  t.contains(notes(bench { unsteady, control = true }), "the control is the baseline again")
end)

t.test("a run stops at its rounds, its duration or its precision", function()
  t.equal(bench({ costs(1), rounds = 7, duration = "100s" }).cases[1].rounds, 7)
  t.equal(bench({ known.sleeps, duration = "1ms" }).cases[1].rounds, 5)
  local b = bench { lib.seeded, precision = "5%", duration = "100s", iterations = 1 }
  local entry = b:entry "cost"
  t.between((entry.high - entry.low) / 2 / entry.value, 0, 0.05)
  t.equal(b.notes, {})
  b = bench { lib.seeded, precision = "0.001%", rounds = 50 }
  t.contains(notes(b), "a precision of 0.001% was not reached")
end)

t.test("a cold run calls the workload once an iteration, and leaves the eviction out", function()
  local events = { COST, lib:counter "calls", "page-faults" }
  local b = bench { costs(3), events = events, cold = true, rounds = 5, iterations = 2 }
  t.equal({ b:get "cost", b:get "calls" }, { 3, 1 })
  t.equal(t.sanitized and 0 or b:get "page-faults" or 0, 0)
  t.equal(bench({ costs(3), events = events, iterations = 2 }):get "calls", 0.5)
end)

t.test("the threads of a team are added up", function()
  t.need_events "page-faults"
  t.need_exact_faults()
  local b =
    bench { known.staged, events = "page-faults", sweep = { threads = { 1, 2 } }, rounds = 5 }
  t.equal({ b:get("page-faults", 1), b:get("page-faults", 2) }, { 10, 30 })
end)

t.test("fresh processes have other stacks, and the interval covers how they differ", function()
  local own, log = native.library "compared", t.file("log", "")
  -- lib:address has marked the first copy as one that a fresh process cannot reproduce.
  t.exec { "cp", own, log .. ".so" }
  local fresh = pc.load(log .. ".so")
  local steady, varying = fresh.costs { usual = 40 }, fresh.varies { log = log }
  local b = bench { steady, varying, events = { fresh:counter "cost" }, processes = 4, rounds = 22 }
  local pids, stacks, length, sum = {}, {}, 0, 0
  for line in t.read(log):gmatch "[^\n]+\n" do
    local pid, stack = line:match "(%d+) (%S+)"
    assert(not pids[pid] and not stacks[stack], line)
    pids[pid], stacks[stack], length = true, true, length + #line
    sum = sum + length
  end
  local entry = b:entry("cost", 2)
  t.equal({ b.cases[2].processes, b.cases[2].rounds, b:get("cost", 1) }, { 4, 22, 40 })
  t.equal({ entry.value, entry.max, entry.change.verdict }, { sum / 4, length, "unclear" })
  t.between(length, entry.low, entry.high)
end)

-- Each is the parameters of `ends`, and the fields that its case should get.
local ENDINGS = {
  { { signal = 6 }, { "crashed with SIGABRT", "SIGABRT" } },
  { { signal = 9, after = 9 }, { "crashed with SIGKILL", "SIGKILL" } },
  { { after = 9 }, { "exited with status 7", nil, 7 } },
  { { signal = -1, after = 9 }, { "timed out after 1 s", "SIGKILL" }, "1s" },
}

for _, ending in ipairs(ENDINGS) do
  t.test(("an isolated case that %s fails alone"):format(ending[2][1]), function()
    local b = bench { costs(2), lib.ends(ending[1]), costs(3), isolate = true, timeout = ending[3] }
    local failed = b.cases[2]
    t.equal({ failed.error, failed.signal, failed.exit }, ending[2])
    t.equal({ failed:get "cost", failed:entry("cost").status }, { nil, "not-counted" })
    t.equal({ b:get("cost", 1), b:entry("cost", 3).change }, { 2, exactly(1.5, "higher") })
    t.contains(tostring(b), "failed", ending[2][1])
  end)
end

t.test("when an isolated baseline fails, the others keep their values and get no ratio", function()
  local b = bench { lib.ends, known.staged { fail = 1 }, costs(3), isolate = true }
  t.contains(b.cases[2].error, "set-up went wrong")
  t.equal({ b.cases[1].exit, b:get("cost", 3), b:entry("cost", 3).change }, { 7, 3 })
end)

t.test("a failure in set-up, a run or teardown is raised, and the others are torn down", function()
  local events = { known:counter "setups", known:counter "teardowns" }
  for stage, step in ipairs { "set-up", "the run", "teardown" } do
    local group <close> = assert(pc.group(events))
    group:start()
    t.raises(function()
      bench { known.staged, known.staged { fail = stage, name = "second" } }
    end, "second", step .. " went wrong")
    group:stop()
    t.equal(group:read():get "setups", 2)
    t.between(group:read():get "teardowns", stage == 1 and 1 or 2, 2)
  end
end)

t.test("a baseline of 0 and too few rounds give a reason, never NaN or infinity", function()
  local zero, few = bench { costs(0), costs(2), costs(0) }, bench { costs(1), costs(2), rounds = 1 }
  t.equal(zero:entry("cost", 2).change, { verdict = "higher", reason = "the baseline is 0" })
  t.equal(zero:entry("cost", 3).change.verdict, "same")
  local reason = "an interval needs 5 rounds or more"
  t.equal(few:entry("cost", 2).change, { ratio = 2, verdict = "unclear", reason = reason })
  t.equal({ few:entry("cost", 2).low, few.notes }, { nil, { reason } })
  for format in ("table json csv markdown plot svg google-benchmark"):gmatch "%S+" do
    for _, result in ipairs { zero, few } do
      local text = pc.format.render(result, format):lower()
      t.equal(text:find "%f[%a]nan%f[%A]" or text:find "%f[%a]inf%f[%A]", nil, format)
    end
  end
end)

t.test("bad options are refused by name", function()
  local w = costs(1, "w")
  for message, spec in pairs {
    ["needs a workload"] = {},
    ["'sweep' needs named lists"] = { w, sweep = {} },
    ["'extra' needs a list of one or more values"] = { w, sweep = { extra = {} } },
    ["no workload takes a parameter 'usuall'"] = { lib.costs, sweep = { usuall = { 1 } } },
    ["'duration' must be more than 0"] = { w, duration = "0s" },
    ["'precision' must be more than 0"] = { w, precision = 0 },
    ["rounds"] = { w, rounds = 0 },
    ["iterations"] = { w, iterations = 0 },
    ["processes"] = { w, processes = 0 },
    ["did you mean 'duration'"] = { w, duraton = "1s" },
    ["'threshold' must be a percentage"] = { w, threshold = "2" },
    ["unknown baseline 'x'"] = { w, baseline = "x" },
    ["baseline"] = { w, baseline = 2 },
    ["'control' repeats the baseline"] = { w, control = true, baseline = false },
    ["'extra' is not swept"] = { w, compare = "extra" },
    ["'events' is empty"] = { w, events = {} },
    ["3 rounds cannot be shared among 4"] = { w, rounds = 3, processes = 4 },
    ["'precision' cannot be used with 'processes'"] = { w, precision = "1%", processes = 2 },
    ["only native workloads can"] = { function() end, processes = 2 },
  } do
    t.raises(function()
      bench(spec)
    end, message)
  end
end)
