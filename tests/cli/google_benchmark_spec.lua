-- Google Benchmark's suites run unchanged. The answers are page faults and manual times, and the
-- names and counters are those that the real library gives the same source.

local pc = require "pcrun"
local t = require "harness"
local tables = require "pcrun.base.tables"

local ROOT = require("pcrun.core").real_path "."
local FEATURES = ROOT .. "/tests/fixtures/suite/features.cc"
local FLAGS = "-O0 -g0 -std=c++11 -Wall -Wextra -Werror -DPCRUN_BENCHMARK_WARNINGS -lbenchmark"

local function features()
  t.need_program "c++"
  return pc.compile { FEATURES, flags = FLAGS, folder = ROOT }
end

local function need_faults()
  t.need_events "page-faults"
  t.need_exact_faults()
end

-- Runs `pcrun bench` or `why` for a few rounds, and gives its result.
local function bench(words)
  t.need_program "c++"
  local saved = t.folder() .. "/saved.json"
  tables.append(words, { "-r", "6", "--iterations", "5", "--warmup", "20", "--save", saved })
  local run = t.run(words)
  return pc.read(saved)[1], run
end

local function bench_features(filters, more)
  local words = tables.append({ "bench", FEATURES, "--flags=" .. FLAGS }, more)
  for _, filter in ipairs(filters) do
    tables.append(words, { "--filter", filter })
  end
  words.status = more.status
  return bench(words)
end

local function values_of(result, name)
  local values = {}
  for _, case in ipairs(result.cases) do
    values[case.name] = case:get(name)
  end
  return values
end

t.test("each form of loop counts its body alone, for an iteration", function()
  need_faults()
  local filters = { "ranged/", "keep_", "batch", "paused", "promised", "threaded", "Pages", "main" }
  local result = bench_features(filters, { "-e", "page-faults" })
  t.equal(values_of(result, "page-faults"), {
    ["ranged/2"] = 2,
    ["ranged/4"] = 4,
    ["ranged/8"] = 8,
    ["ranged/16"] = 16,
    keep_running = 3,
    batched = 2,
    one_batch = 4,
    paused = 2,
    promised = 1,
    ["promised/iterations:7"] = 1,
    ["threaded/threads:3"] = 1 + 2 + 3,
    ["Pages/touch/2"] = 2,
    ["Pages/touch/6"] = 6,
    from_main = 11,
  })
  local ranged, batched = result:case "ranged/8", result:case "batched"
  t.equal({ ranged.bytes, ranged.items, ranged.label }, { 100, 8, 'a "label"' })
  t.equal({ batched.items, batched.iterations }, { 5, 6 * 5 * 8 })
  t.equal({ result.cases[4].name, result.cases[4].baseline }, { "ranged/16" })
  t.equal(result:get("passes", "promised/iterations:7"), 7)
  t.equal(result:get("early", "threaded/threads:3"), 0, "threads begin after Setup, and together")
  local fit = result.complexity[1]
  t.equal({ fit.name, fit.curve, fit.coefficient, fit.rms }, { "ranged", "N", 1, 0 })
end)

t.test("cases of one fixture are compared in processes of their own", function()
  need_faults()
  local result = bench_features({ "Pages" }, { "-e", "page-faults", "--baseline", "1" })
  t.equal(result:entry("page-faults", "Pages/touch/6").change.ratio, 3)
  result = bench_features({ "main", "threaded" }, { "-e", "page-faults", "--processes", "2" })
  t.equal(values_of(result, "page-faults"), { from_main = 11, ["threaded/threads:3"] = 6 })
end)

t.test("a script counts and samples a case by its name", function()
  need_faults()
  local lib = features()
  local counted = pc.count { lib.batched, events = "page-faults", iterations = 1000 }
  t.equal(counted.cases[1].iterations, 8000)
  t.between(counted:get "page-faults", 16000, 16010)
  local profile =
    pc.sample { lib.paused, on = "page-faults", period = 1, iterations = 50, warmup = 2 }
  t.equal({ profile.count, profile.functions[1].name:match "^touch" }, { 100, "touch" })
  t.raises(function()
    return lib["ranged/3"]
  end, "has no workload 'ranged/3'")
  t.raises(function()
    pc.count { lib.paused, threads = 2, events = "time" }
  end, "the threads that it was registered with")
  t.raises(function()
    pc.bench { lib.batched, latency = true, rounds = 5 }
  end, "KeepRunningBatch")

  local first <close> = lib["Pages/touch/2"]:prepare()
  local second <close> = lib["Pages/touch/6"]:prepare()
  first:run(1)
  t.raises(function()
    second:run(1)
  end, "while Pages/touch/2 of the same suite is under way")
end)

t.test("a case that fails or skips has no values, and the others go on", function()
  local result, run = bench_features({ "errs", "faulty", "keep_" }, { status = 1 })
  t.contains(run.err, "errs failed")
  t.equal(tables.keys(values_of(result, "time")), { "keep_running" })
  t.equal(tables.column(result.cases, "error"), {
    "no device",
    "it returned before its loop had ended",
    "it threw an exception: oops",
    "it reads state.range() past the arguments that it was registered with",
    "skipped: not today",
  })
  bench_features({ "skips" }, { status = 0 })
end)

t.test("names, manual times, rates and counters are those of the real library", function()
  t.need_program "c++"
  local real, theirs = t.folder() .. "/real", t.folder() .. "/theirs.json"
  local built = t.exec { "c++", "-O0", FEATURES, "-o", real, "-lbenchmark", "-pthread" }
  if built.err:find "benchmark/benchmark.h: No such file" then
    t.skip "libbenchmark-dev is not installed"
  end
  local is_recent = t.exec({ "pkg-config", "--atleast-version=1.7", "benchmark" }).status == 0
  t.need_machine(is_recent, "Google Benchmark 1.7 or later")
  t.equal(built.status, 0, built.err)
  local names = {}
  for name in pairs(features()) do
    names[#names + 1] = not name:find "^faulty" and name:gsub(" #%d$", "") .. "\n" or nil
  end
  t.equal(table.concat(names), t.exec({ real, "--benchmark_list_tests" }).out)

  local out = "--benchmark_out=" .. theirs
  t.exec { real, "--benchmark_filter=manual", "--benchmark_repetitions=5", out }
  local old, new = pc.read(theirs)[1], bench_features({ "manual" }, {})
  t.equal(#old.cases, 6)
  local shared = { "manual-time", "bytes-per-second", "plain", "rate", "each", "thread", "period" }
  local leaves_out_rates = t.exec({ "pkg-config", "--atleast-version=1.9", "benchmark" }).status
    == 0
  -- Some versions save one thread's rates. The team moves 2000 bytes in 2 ms.
  local saved = t.read(theirs):match '"manual/2/manual_time/threads:2".-"bytes_per_second": ([^,]+)'
  local is_of_one_thread = tonumber(saved) < 0.75e6
  t.equal(table.concat(old.notes):find "one thread's" ~= nil, is_of_one_thread)
  for _, case in ipairs(old.cases) do
    local factors = is_of_one_thread and case.threads and { rate = 2, period = 0.5 } or {}
    for _, name in ipairs(shared) do
      if not (leaves_out_rates and name == "bytes-per-second" and case.name:find "threads:2") then
        local expected = case:get(name) * (factors[name] or 1)
        t.between(new:get(name, case.name) / expected, 0.99999, 1.00001, case.name .. name)
      end
    end
  end
  for _, case in ipairs(pc.diff(old, new).cases) do
    t.equal(case.baseline and case:entry("manual-time").change.verdict or "same", "same")
  end
  local path = t.file("new.json", require("pcrun.base.json").encode(new))
  local exported = t.run { "report", path, "--format", "google-benchmark" }
  local back = pc.read(t.file("back.json", exported.out))[1]:case "manual/2/manual_time/threads:2"
  t.between(back:get "manual-time", 1999999, 2000001)
  t.equal(back.bytes, 2000)
  local own_curve = new.complexity[2]
  t.equal({ own_curve.curve, own_curve.coefficient }, { "f(N)", 1e6 / 4 })
end)

local SMALL = [[
#include <benchmark/benchmark.h>
#include <sys/mman.h>
static void work(benchmark::State &state) {
  for (auto _ : state) {
    for (int i = 0; i < %d; i++) {
      void *page = mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      *(volatile char *)page = 1;
      munmap(page, 1);
    }
  }
}
BENCHMARK(work)->Name("%s");
]]

t.test("files are one suite unless they define the same thing", function()
  need_faults()
  local old, new = t.file("old.cc", SMALL:format(2, "a")), t.file("new.cc", SMALL:format(4, "a"))
  local more = t.file(
    "more.cc",
    "#include <benchmark/benchmark.h>\nvoid idle(benchmark::State &s) { for (auto _ : s); }\n"
      .. "BENCHMARK(idle);\nBENCHMARK_MAIN();\n"
  )
  local result = bench { "bench", old, more, "--flags=-O0 -g0", "-e", "page-faults" }
  t.equal(values_of(result, "page-faults"), { a = 2, idle = 0 })
  t.equal(result.notes, {})
  result = bench { "bench", old, new, "--flags=-O0 -g0", "-e", "page-faults" }
  t.equal({ #result.cases, result:entry("page-faults", 2).change.ratio }, { 2, 2 })
end)

t.test("pcrun why --rev names the line of a suite that changed", function()
  need_faults()
  t.need_program "git"
  local folder = t.folder()
  local env = { GIT_CONFIG_GLOBAL = "/dev/null", GIT_CONFIG_NOSYSTEM = "1" }
  t.file(folder .. "/suite.cc", SMALL:format(1, "a"))
  local commit =
    "git init -q -b main . && git add . && git -c user.name=t -c user.email=t@t commit -m a"
  t.equal(t.exec({ "sh", "-c", commit, cwd = folder, env = env }).status, 0)
  t.file(folder .. "/suite.cc", SMALL:format(3, "a"))
  local words = { "why", "--rev", "main", "suite.cc", "--flags=-O0", "-e", "page-faults" }
  local result = bench(tables.merge(words, { cwd = folder, env = env }))
  t.equal(result:entry("page-faults", 2).change.ratio, 3)
  local cause = result:causes("line")[1]
  t.equal({ cause.line, cause.change.value }, { 7, 2 })
end)

t.test("what is not supported is refused by name", function()
  t.need_program "c++"
  local source = [[
    #include <benchmark/benchmark.h>
    void f() { benchmark::ClearRegisteredBenchmarks(); benchmark::RegisterMemoryManager(nullptr); }
  ]]
  t.raises(function()
    pc.compile { source = source, language = "c++" }
  end, "ClearRegisteredBenchmarks", "use pcrun's -e allocations")
end)

t.test("gcc does not take a loop for rarely run code, which it would optimise for size", function()
  t.need_program "g++"
  local source = t.file(
    "loops.cc",
    [[
#include <benchmark/benchmark.h>
void ranged(benchmark::State &s) { for (auto _ : s) asm volatile("# body"); }
void running(benchmark::State &s) { while (s.KeepRunning()) asm volatile("# body"); }
void batch(benchmark::State &s) {
  while (s.KeepRunningBatch(s.max_iterations)) asm volatile("# body");
}
]]
  )
  local built = t.exec { "g++", "-O2", "-S", "-o", "-", "-I" .. ROOT .. "/src/include", source }
  local section, sections = nil, {}
  for line in built.out:gmatch "[^\n]+" do
    section = line:match "^%s*%.section%s+([^,]+)" or line:match "^%s*(%.text)$" or section
    sections[#sections + 1] = line:find "# body" and section or nil
  end
  t.between(#sections, 3, 99, built.err)
  t.equal(tables.distinct(sections), { ".text" })
end)
