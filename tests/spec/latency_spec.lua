-- `latency`, on calls that wait for the clock, so that a busy machine can only lengthen a few.
-- The slow ones take a millisecond, since a hypervisor can add 50 us to one call in a hundred.

local pc = require "pcrun"
local t = require "harness"

local SOURCE = [[
#include <pcrun/workload.h>
#include <time.h>
uint64_t turns;
static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}
static void spin(uint64_t span)
{
    for (uint64_t end = now() + span; now() < end;) {}
}
PCRUN_WORKLOAD(steady, ctx, n) { while (n--) { turns++; spin(2000); } }
PCRUN_WORKLOAD(spiky, ctx, n)
{
    static __thread unsigned calls;
    while (n--) spin(++calls % 50 ? 2000 : 1000000);
}
PCRUN_WORKLOAD(pausing, ctx, n) { while (n--) { PCRUN_SUSPEND(ctx) { spin(200000); } spin(10000); } }
PCRUN_WORKLOAD(slow_start, ctx, n) { spin(100000); while (n--) PCRUN_KEEP(n); }
]]

local function library()
  t.need_program "cc"
  return pc.compile { source = SOURCE }
end

-- Two epochs of 25 make one period of `spiky`, which a fixed order of the two would hide.
local function bench(spec)
  spec.latency, spec.warmup = true, 1
  spec.rounds, spec.iterations = spec.rounds or 200, spec.iterations or 25
  return pc.bench(spec)
end

local function is_spiky(b, case)
  t.between(b:get("time.median", case), 1990, 20000)
  t.between(b:get("time.p99", case), 997500, math.huge)
end

local compared
local function comparison()
  compared = compared or bench { library().steady, library().spiky }
  return compared
end

t.test("a call that is 500 times as long 1 time in 50 is the p99, and not the median", function()
  local b = comparison()
  is_spiky(b, "spiky")
  local time, p99 = b:entry("time", "spiky"), b:entry("time.p99", "spiky")
  t.equal({ time.p99, time.max, time.quantiles_of }, { p99.value, b:get("time.max", 2), "calls" })
  t.equal({ b.cases[2].latency.calls, p99.quantile, p99.change.verdict }, { 5000, 0.99, "higher" })
  t.between(p99.value, p99.low, p99.high)
  t.equal(b:entry("time.p99.9", 2).change.reason, "an interval needs 10,000 calls or more")
  t.contains(tostring(b), "time.p99.9: an interval needs", "for reading the clock")
end)

t.test("the same holds in other processes and on threads", function()
  for _, spec in ipairs { { isolate = true }, { processes = 3 }, { threads = 2 } } do
    spec[1], spec.rounds, spec.iterations = library().spiky, 12, 100
    local b = bench(spec)
    is_spiky(b)
    t.equal(b.cases[1].latency.calls, 1200 * (spec.threads or 1))
  end
end)

t.test("and between two builds, each in its own process", function()
  t.need_program "cc"
  local other = pc.compile { source = SOURCE, flags = "-O1" }
  local b = bench { library().steady, other.spiky, rounds = 24, iterations = 100 }
  is_spiky(b, 2)
  t.equal({ b.cases[1].latency.calls, b.cases[2].latency.calls }, { 2400, 2400 })
end)

t.test("suspended blocks are left out of a call, in C and in Lua", function()
  local b = bench { library().pausing, rounds = 5, iterations = 10 }
  t.between(b:get "time.median", 9900, 100000)
  t.equal(b:entry("time.p99").status, "not-counted")
  local job <close> = library().steady:prepare()
  local function before()
    job:run(100)
  end
  b = bench { pc.workload { before = before, run = function() end }, rounds = 5, iterations = 10 }
  t.between(b:get "time.median", 0, 100000)
end)

t.test("the timed calls are in no other value", function()
  local lib = library()
  local b = bench { lib.steady, events = { lib:counter "turns" }, rounds = 10 }
  t.equal({ b:get "turns", b.cases[1].latency.calls }, { 1, 250 })
end)

t.test("work outside a workload's loop is warned of", function()
  local b = bench { library().slow_start, rounds = 5, iterations = 50 }
  t.contains(tostring(b), "slow_start: a lone iteration takes far longer")
  t.lacks(tostring(comparison()), "a lone iteration")
end)

t.test("a warning names the first quantile that preempted calls can move", function()
  local warn = require("pcrun.verb.bench.latency").warn_of_preemption
  t.equal(warn("w", { { preempted = 4 } }, 10000), nil)
  t.contains(
    warn("w", { { preempted = 2 }, { preempted = 3 } }, 10000),
    "in 2,000",
    "time.p99.9 up"
  )
  t.contains(warn("w", { { preempted = 100 } }, 10000), "1 call in 100, so from time.p99 up")
end)

t.test("losing the CPU in a suspended block is not losing it in a call", function()
  t.need_program "cc"
  local yielding = pc.compile {
    source = [[
#include <pcrun/workload.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>
static void give_way(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    while (waitpid(child, NULL, WNOHANG) == 0)
        sched_yield();
}
PCRUN_WORKLOAD(inside, ctx, n) { while (n--) give_way(); }
PCRUN_WORKLOAD(outside, ctx, n) { while (n--) PCRUN_SUSPEND(ctx) { give_way(); } }
]],
  }
  local cpu = require("pcrun.run.placement").current_cpu()
  local b = bench { yielding.inside, yielding.outside, rounds = 40, iterations = 1, pin = cpu }
  local notes = table.concat(b.notes, "\n")
  t.contains(notes, "inside: other work took the CPU")
  t.equal(notes:match "outside: other work[^\n]*time%.median", nil)
end)

t.test("in a diff, a case whose quantiles are gone fails their gate", function()
  local old, without = comparison(), { name = "steady", values = { comparison():entry("time", 1) } }
  for _, kept in ipairs { old.cases[1], without } do
    local new = require("pcrun.result").new { kind = "bench", cases = { kept } }
    t.raises(function()
      pc.diff(old, new, { fail_if = "time.p99 > 10%" })
    end, "failed for spiky, run=new: not measured")
  end
  require("pcrun.result").owed = {}
end)

t.test("in a page, quantiles are rows of a table of their own", function()
  local text = pc.format.render(comparison(), "markdown")
  local means, calls = text:match "^(.-)%*%*single calls%*%*(.*)$"
  t.lacks(means, "time.p99")
  t.contains(calls:match "| time%.p99 of spiky[^\n]*", "higher")
end)

t.test("saved quantiles are gated, diffed and drawn", function()
  local folder = t.folder()
  for name, index in pairs { old = 1, new = 2 } do
    local case = comparison().cases[index]
    local only =
      { name = "call", values = case.values, rounds = case.rounds, latency = case.latency }
    local result = require("pcrun.result").new { kind = "bench", cases = { only } }
    t.file(("%s/%s.json"):format(folder, name), pc.format.render(result, "json"))
  end
  local function diff(gate, status)
    local words = { "diff", "old.json", "new.json", "--fail-if", gate }
    words.cwd, words.status = folder, status
    return t.run(words)
  end
  t.contains(diff("time.p99 > 20us", 3).err, "gate 'time.p99 > 20us' failed")
  diff("time.median > 150us", 0)
  diff("time.max > 30us", 3)
  t.contains(diff("time.max > 10%", 1).err, "would compare two single calls")
  local changed = pc.diff(folder .. "/old.json", folder .. "/new.json"):entry("time.p99", 2).change
  t.equal(changed.ratio, comparison():entry("time.p99", 2).change.ratio)

  local chart = pc.format.charts(pc.read(folder .. "/new.json"))[1]
  local points = chart.series[1].points
  t.equal(points[1], { x = 2, y = comparison():get("time.median", 2) })
  t.equal(points[#points], { x = 5000, y = comparison():get("time.max", 2) })
  for _, name in ipairs { "plot", "html", "svg" } do
    t.contains(pc.format.render(comparison(), name), "time of a call", "p99", "spiky")
  end
end)

t.test("--latency gates a rise of p99, and takes commands run by run", function()
  local file = t.file("tails.c", SOURCE)
  library()
  local words = { "bench", file, "--filter", "steady", "--filter", "spiky", "--baseline", "steady" }
  local options = { "--latency", "-r", "100", "--iterations", "50", "--fail-if", "time.p99 > 10%" }
  table.move(options, 1, #options, #words + 1, words).status = 3
  t.contains(t.run(words).err, "gate 'time.p99 > 10%' failed for spiky")

  local b = pc.bench { pc.command { "true" }, latency = true, rounds = 7, warmup = 0 }
  t.equal({ b.cases[1].latency.calls, b:get "time.median" }, { 7, b:entry("time").median })
end)

t.test("without it, epochs are not passed off as calls", function()
  local spec = { library().spiky, rounds = 5, iterations = 25, warmup = 1 }
  local b = pc.bench(spec)
  t.equal(b:entry("time").quantiles_of, "epochs")
  t.contains(tostring(b), "epoch median")
  t.lacks(tostring(b), "p99")
  t.contains(pc.format.render(b, pc.format.table { "time.p99" }), "time.p99 is of epochs")
  spec.fail_if = "time.p99 > 1ms"
  t.raises(function()
    pc.bench(spec)
  end, "it needs latency = true, or --latency")
end)
