-- How often pc.bench is right, at one second a comparison, about a loop of some 3 us.
--
--   pcrun tests/bench/verdicts_bench.lua [RUNS [same|slower|rare|builds]]     by default 200 runs

local pc = require "pcrun"

local runs, only = tonumber(arg[1] or 200), arg[2]

local rare = pc.compile {
  source = [[
#include <pcrun/workload.h>
static uint64_t calls;
PCRUN_WORKLOAD(chain, ctx, n)
{
    int64_t steps = pcrun_integer(ctx, "steps", 0), extra = pcrun_integer(ctx, "extra", 0);
    for (uint64_t x = ctx->seed; n--;) {
        for (int64_t left = steps + (extra && ++calls % 5000 == 0 ? extra : 0); left; left--) {
            x = x * 6364136223846793005U + 1;
            PCRUN_KEEP(x);
        }
    }
}]],
}

local function judge(count, old, new)
  local verdicts, widths = { lower = 0, higher = 0, same = 0, unclear = 0 }, {}
  for run = 1, count do
    local change = pc.bench({ old, new, duration = "1s", seed = run }):entry("time", 2).change
    verdicts[change.verdict] = verdicts[change.verdict] + 1
    widths[run] = ((change.high or math.huge) - (change.low or 0)) / 2
  end
  table.sort(widths)
  local text = "%d lower, %d higher, %d same, %d unclear; median interval +-%.3f%%"
  local width = 100 * widths[(count + 1) // 2]
  return verdicts,
    text:format(verdicts.lower, verdicts.higher, verdicts.same, verdicts.unclear, width)
end

local function report(title, text, target, is_met)
  print(("%-24s%s  (target: %s)%s"):format(title, text, target, is_met and "" or "  MISSED"))
end

local spin = pc.kernel.spin
if (only or "same") == "same" then
  local verdicts, text = judge(runs, spin { n = 16000 }, spin { n = 16000 })
  local is_met = (verdicts.lower + verdicts.higher) * 200 <= 3 * runs
  report("identical", text, "at most 3 in 200 accused", is_met)
end
if (only or "slower") == "slower" then
  local verdicts, text = judge(runs, spin { n = 16000 }, spin { n = 16080 })
  report("0.5% more work", text, "90% higher", verdicts.higher >= 0.9 * runs)
end
if (only or "rare") == "rare" then
  -- 2% less work as a rule, and 3% more in all.
  local old = rare.chain { steps = 2500, extra = 0 }
  local verdicts, text = judge(runs // 4, old, rare.chain { steps = 2450, extra = 625000 })
  report("dear every 5,000 calls", text, "none lower", verdicts.lower == 0)
end
if (only or "builds") == "builds" then
  -- The loop's speed is that of its chain of multiplications, wherever it is placed.
  local function build(steps, name)
    local source = [[
      #include <pcrun/workload.h>
      const char NAME[] = "";
      PCRUN_WORKLOAD(chain, ctx, n)
      {
          int64_t steps = pcrun_integer(ctx, "steps", STEPS);
          for (uint64_t x = ctx->seed; n--;)
              for (int64_t left = steps; left; left--) {
                  x = x * 6364136223846793005U + 1;
                  PCRUN_KEEP(x);
              }
      }]]
    return pc.compile({ source = source, flags = { "-DSTEPS=" .. steps, "-DNAME=" .. name } }).chain
  end
  local old, alone = build(2000, "old"), build(2000, "alone")
  local verdicts, text = judge(runs // 4, old, build(2000, "new"))
  local is_met = verdicts.lower + verdicts.higher <= 1 + runs // 200
  report("two builds, identical", text, "1% accused", is_met)
  verdicts, text = judge(runs // 4, old, build(2010, "new"))
  report("two builds, 0.5% more", text, "90% higher", verdicts.higher >= 0.9 * (runs // 4))
  verdicts, text = judge(runs // 4, alone, alone { steps = 2010 })
  report("one build, 0.5% more", text, "90% higher", verdicts.higher >= 0.9 * (runs // 4))
end
