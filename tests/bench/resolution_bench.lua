-- The smallest extra work that each tool finds in a second, nine times in ten.
--
--   pcrun tests/bench/resolution_bench.lua [memory|commands [TRIES]]     by default both, and 10
--
-- The peers give no verdict of their own, so the times that they report are put to a Mann-Whitney
-- test at pcrun's 1%. That is the test in Google Benchmark's compare.py.

local json = require "dkjson"
local pc = require "pcrun"

local only, tries = arg[1], tonumber(arg[2] or 10)
local EXTRA = { 0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2 }
local LOADS, STEPS = 1000, 4000000

-- Both cases walk one cycle of 256 MiB, so that they differ in nothing but their number of loads.
local WALK = [[
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
struct line { struct line *next; char rest[56]; };
static struct line *reached;
static void link_lines(void)
{
    size_t count = 4 << 20;
    if (reached)
        return;
    struct line *lines = (struct line *)aligned_alloc(2 << 20, count * sizeof *lines);
    madvise(lines, count * sizeof *lines, MADV_HUGEPAGE);
    for (size_t i = 0; i < count; i++) {
        size_t other = i ? (size_t)lrand48() % i : 0;
        lines[i].next = i ? lines[other].next : lines;
        lines[other].next = &lines[i];
    }
    reached = lines;
}
__attribute__((noinline)) static void walk(int64_t loads)
{
    struct line *volatile *at = &reached->next;
    while (loads--)
        at = &(*at)->next;
    reached = (struct line *)at;
}
]]

local OURS = [[
#include <pcrun/workload.h>
static void set_up(pcrun_context *ctx) { link_lines(); }
PCRUN_FIXTURE(chase, set_up, NULL, ctx, n)
{
    for (int64_t loads = pcrun_integer(ctx, "loads", 0); n--;)
        walk(loads);
}]]

local THEIRS = [[
#include <benchmark/benchmark.h>
static void chase(benchmark::State &state, const char *variable)
{
    int64_t loads = atoi(getenv(variable));
    link_lines();
    for (auto _ : state)
        walk(loads);
}
BENCHMARK_CAPTURE(chase, old, "OLD");
BENCHMARK_CAPTURE(chase, new, "NEW");
BENCHMARK_MAIN();]]

local PROGRAM = [[
#include <stdlib.h>
int main(int count, char **words)
{
    unsigned long x = count;
    for (long left = atol(words[1]); left; left--) {
        x = x * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(x));
    }
}]]

local function output_of(line)
  local pipe = assert(io.popen(line))
  local text = pipe:read "a"
  assert(pipe:close(), line)
  return text
end

local folder = output_of("mktemp -d"):match "[^\n]+"
local _ <close> = setmetatable({}, {
  __close = function()
    os.execute("rm -r " .. pc.format.escape.shell { folder })
  end,
})

local function build(name, source, libraries)
  local path = folder .. "/" .. name
  local pipe = assert(io.popen(("c++ -O2 -x c++ - -o '%s' %s"):format(path, libraries), "w"))
  assert(pipe:write(source):close(), "cannot build " .. name)
  return path
end

local function rank_verdict(old, new)
  local wins = 0
  for _, a in ipairs(old) do
    for _, b in ipairs(new) do
      wins = wins + (b > a and 1 or b == a and 0.5 or 0)
    end
  end
  local z = (wins - #old * #new / 2) / math.sqrt(#old * #new * (#old + #new + 1) / 12)
  return z > 2.576 and "higher" or z < -2.576 and "lower" or "unclear"
end

local function our_verdict(old, new, try)
  return pc.bench({ old, new, events = "time", seed = try }):entry("time", 2).change.verdict
end

-- Each tool is a name, and a function from the factor of work to a verdict.
local function compare(title, tools)
  local heads = {}
  for index, extra in ipairs(EXTRA) do
    heads[index] = ("%7s"):format(extra == 0 and "same" or ("+%g%%"):format(100 * extra))
  end
  print(
    ("%s: times in %d called higher, or for the same code called different"):format(title, tries)
  )
  print(("%-18s%s  smallest found"):format("", table.concat(heads)))
  local counts = {}
  for index, extra in ipairs(EXTRA) do
    for try = 1, tries do
      for _, tool in ipairs(tools) do
        local verdict = tool[2](1 + extra, try)
        local is_found = verdict == "higher" or extra == 0 and verdict == "lower"
        counts[tool] = counts[tool] or {}
        counts[tool][index] = (counts[tool][index] or 0) + (is_found and 1 or 0)
      end
    end
  end
  for _, tool in ipairs(tools) do
    local cells, smallest = {}, nil
    for index, count in ipairs(counts[tool]) do
      cells[index] = ("%7d"):format(count)
      smallest = index > 1 and count >= 0.9 * tries and (smallest or heads[index]) or nil
    end
    print(("%-18s%s  %s"):format(tool[1], table.concat(cells), smallest or "   none"))
  end
end

local function scaled(amount, factor)
  return math.floor(amount * factor + 0.5)
end

if (only or "memory") == "memory" then
  local chase = pc.compile({ source = WALK .. OURS }).chase
  local program = build("peer", WALK .. THEIRS, "-lbenchmark -lpthread")
  local function ours(factor, try)
    return our_verdict(chase { loads = LOADS }, chase { loads = scaled(LOADS, factor) }, try)
  end
  local function theirs(factor)
    local line = "OLD=%d NEW=%d '%s' --benchmark_repetitions=20 --benchmark_min_time=0.018 "
      .. "--benchmark_enable_random_interleaving=true --benchmark_format=json"
    local times = { ["chase/old"] = {}, ["chase/new"] = {} }
    local report = json.decode(output_of(line:format(LOADS, scaled(LOADS, factor), program)))
    for _, run in ipairs(report.benchmarks) do
      table.insert(times[run.name] or {}, run.real_time)
    end
    return rank_verdict(times["chase/old"], times["chase/new"])
  end
  compare(
    "1,000 dependent loads from 256 MiB",
    { { "pcrun", ours }, { "Google Benchmark", theirs } }
  )
end

if (only or "commands") == "commands" then
  local program = build("program", PROGRAM, "")
  local time = pc.bench({ pc.command { program, STEPS }, duration = "300ms" }):get "time"
  local function ours(factor, try)
    local old, new = pc.command { program, STEPS }, pc.command { program, scaled(STEPS, factor) }
    return our_verdict(old, new, try)
  end
  local function theirs(factor)
    local runs, file = math.ceil(0.5e9 / time), folder .. "/times.json"
    local line =
      "hyperfine -N --warmup %d --runs %d --export-json '%s' '%s %d' '%s %d' >/dev/null 2>&1"
    output_of(
      line:format(
        runs // 10,
        runs - runs // 10,
        file,
        program,
        STEPS,
        program,
        scaled(STEPS, factor)
      )
    )
    local results = json.decode(output_of(("cat '%s'"):format(file))).results
    return rank_verdict(results[1].times, results[2].times)
  end
  compare(
    ("a command of %.1f ms"):format(time / 1e6),
    { { "pcrun", ours }, { "hyperfine", theirs } }
  )
end
