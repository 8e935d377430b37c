-- How often padding alone is called a change, with one placement and with 16 processes, and whether
-- a real change is still found. The two builds of a loop differ only in what comes before its code.
--
--   pcrun tests/bench/placement_bench.lua [RUNS]     by default 20

local pc = require "pcrun"

local runs = tonumber(arg[1] or 20)
local PROCESSES, DURATION, ONE_DURATION = 16, "160ms", "50ms"
local PADDINGS = { 16, 32, 48 }
local MORE_WORK = 1.5

local PRELUDE = [[
#include <pcrun/workload.h>
__asm__(".text\n.skip " PADDING);
static unsigned char bytes[SIZE];
static void fill(pcrun_context *ctx)
{
    for (int i = 0; i < SIZE; i++)
        bytes[i] = i % 11 == 0 ? ',' : i % 3 ? 'a' + i % 26 : '0' + i % 10;
}
]]
local WORKLOAD = "PCRUN_FIXTURE(w, fill, NULL, ctx, n) { while (n--) PCRUN_KEEP(loop()); }"

local LOOPS = {
  {
    name = "a tight loop",
    source = [[
__attribute__((noinline)) static long loop(void)
{
    long commas = 0;
    for (int i = 0; i < SIZE; i++) {
        commas += bytes[i] == ',';
        __asm__ volatile("" : "+r"(commas));
    }
    return commas;
}]],
  },
  {
    name = "calls",
    source = [[
__attribute__((noinline)) static int value(int c) { return c <= '9' ? c - '0' : c - 'a' + 10; }
__attribute__((noinline)) static long loop(void)
{
    long sum = 0;
    for (int i = 0; i < SIZE; i++)
        sum += bytes[i] == ',' ? 0 : value(bytes[i]);
    return sum;
}]],
  },
  {
    name = "an interpreter",
    source = [[
__attribute__((noinline)) static long loop(void)
{
    unsigned long a = 1, b = 2;
    for (int i = 0; i < SIZE; i++) {
        switch (i % 6) {
        case 0: a += bytes[i]; break;
        case 1: b ^= a; break;
        case 2: a -= b >> 3; break;
        case 3: b += 2 * bytes[i]; break;
        case 4: a = ~a; break;
        case 5: b |= a & 64; break;
        }
    }
    return a + b;
}]],
  },
}

local function build(loop, padding, size)
  local flags = { ('-DPADDING="%d"'):format(64 + padding), ("-DSIZE=%d"):format(size) }
  return pc.compile({ source = PRELUDE .. loop.source .. "\n" .. WORKLOAD, flags = flags }).w
end

-- How many of the runs gave one of the verdicts, and the range of their ratios.
local function tally(count, loop, size, options)
  local verdicts, ratios = { lower = 0, higher = 0, same = 0, unclear = 0 }, {}
  for run = 1, count do
    local new = build(loop, PADDINGS[run % #PADDINGS + 1], size)
    local spec = { build(loop, 0, 1200), new, seed = run }
    spec.duration, spec.processes = options.duration, options.processes
    local change = pc.bench(spec):entry("time", 2).change
    verdicts[change.verdict], ratios[run] = verdicts[change.verdict] + 1, change.ratio
  end
  table.sort(ratios)
  return verdicts, ("%s to %s"):format(pc.format.change(ratios[1]), pc.format.change(ratios[count]))
end

local function report(title, found, count, range, target, is_met)
  local line = ("  %-30s%2d of %2d  (%s)"):format(title, found, count, range)
  print(line .. (target and ("  target: %s%s"):format(target, is_met and "" or "  MISSED") or ""))
end

local varied, few = { processes = PROCESSES, duration = DURATION }, math.max(1, runs // 5)
for _, loop in ipairs(LOOPS) do
  print(loop.name)
  local verdicts, range = tally(runs, loop, 1200, { duration = ONE_DURATION })
  report("padding accused, 1 process", verdicts.lower + verdicts.higher, runs, range)

  verdicts, range = tally(runs, loop, 1200, varied)
  local accused = verdicts.lower + verdicts.higher
  report("padding accused, 16 processes", accused, runs, range, "1 in 20", 20 * accused <= runs)

  verdicts, range = tally(few, loop, math.floor(1200 * MORE_WORK), varied)
  report("50% more work found", verdicts.higher, few, range, "all", verdicts.higher == few)
end
