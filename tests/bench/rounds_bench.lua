-- What pc.bench itself costs: a suspension beside Google Benchmark's pause, and a million rounds.

local json = require "dkjson"
local pc = require "pcrun"

local TRIES, PAIRS, TARGET, MOST_BYTES = 9, 200000, 0.25, 200e6

local THEIRS = [[
#include <benchmark/benchmark.h>
static void pause(benchmark::State &state)
{
    for (auto _ : state) {
        state.PauseTiming();
        state.ResumeTiming();
    }
}
static void whole(benchmark::State &state)
{
    // A pause's cost is partly outside the timed part, so the wall clock is read around the loop.
    auto began = std::chrono::steady_clock::now();
    pause(state);
    std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - began;
    state.counters["whole"] = spent.count() / state.iterations();
}
BENCHMARK(whole)->Iterations(PAIRS);
BENCHMARK_MAIN();]]

local OURS = [[
#include <pcrun/workload.h>
#include <time.h>
uint64_t whole;
static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}
PCRUN_WORKLOAD(pause, ctx, n)
{
    uint64_t began = now();
    while (n--)
        PCRUN_SUSPEND(ctx) {}
    whole = now() - began;
}
uint64_t last_whole(void) { return whole; }]]

local program = os.tmpname()
local line = ("c++ -O2 -DPAIRS=%d -include chrono -x c++ - -o '%s' -lbenchmark -lpthread"):format(
  PAIRS,
  program
)
assert(assert(io.popen(line, "w")):write(THEIRS):close())
local library = pc.compile { source = OURS }

-- Each one's fastest try is kept, since noise only slows them.
local ours, theirs =
  { whole = math.huge, timed = math.huge }, { whole = math.huge, timed = math.huge }
local function keep(best, whole, timed)
  best.whole, best.timed = math.min(best.whole, whole), math.min(best.timed, timed)
end
for _ = 1, TRIES do
  local pipe <close> = assert(io.popen(("'%s' --benchmark_format=json"):format(program)))
  local run = json.decode(pipe:read "a").benchmarks[1]
  keep(theirs, run.whole, run.real_time)
  local timed = pc.bench({ library.pause, iterations = PAIRS, rounds = 1 }):get "time"
  keep(ours, library:call "last_whole" / PAIRS, timed)
end
os.remove(program)
for _, row in ipairs { { "whole", "in all" }, { "timed", "left in the result" } } do
  local own, peer = ours[row[1]], theirs[row[1]]
  local text = "suspend and resume, %-19s pcrun %4.0f ns  Google Benchmark %4.0f ns  ratio %.2f"
    .. "  (target: at most %.2f)%s"
  print(
    text:format(row[2], own, peer, own / peer, TARGET, own / peer > TARGET and "  MISSED" or "")
  )
end

local script = [[
local pc = require "pcrun"
local spin = pc.kernel.spin { n = 1000 }
local b = pc.bench { spin, spin, events = arg[1], rounds = 1000000, iterations = 10 }
assert(b.cases[2].rounds == 1000000)]]
local path = os.tmpname()
assert(assert(io.open(path, "w")):write(script):close())
for _, events in ipairs { "time", "time,task-clock,page-faults" } do
  local command = pc.command { require("pcrun.core").real_path "/proc/self/exe", path, events }
  local case = pc.count({ command, events = "time,max-rss" }).cases[1]
  assert(case.exit == 0)
  local text = "a million rounds of two cases, %-28s %4.0f MB  %4.1f s  (target: at most 200 MB)%s"
  local bytes = case:get "max-rss"
  print(
    text:format(events, bytes / 1e6, case:get "time" / 1e9, bytes > MOST_BYTES and "  MISSED" or "")
  )
end
os.remove(path)
