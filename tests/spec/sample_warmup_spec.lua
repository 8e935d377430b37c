local pc = require "pcrun"
local t = require "harness"

local function counting()
  t.need_events "cpu-clock"
  local state = { calls = 0 }
  return state, function()
    state.calls = state.calls + 1
  end
end

t.test("a warm-up's iterations are run, and are not the case's", function()
  local state, work = counting()
  local profile = pc.sample { work, warmup = 7, iterations = 3 }
  t.equal({ state.calls, profile.cases[1].iterations }, { 10, 3 })
end)

t.test("a warm-up may be a time, or nothing", function()
  local state, work = counting()
  pc.sample { work, warmup = "0s" }
  t.equal(state.calls, 1)
  local began = require("pcrun.core").now()
  pc.sample { work, warmup = "20ms" }
  t.between(state.calls, 3, math.huge)
  t.between(require("pcrun.core").now() - began, 20e6, math.huge)
end)

t.test("what happens only at first is not in the profile", function()
  t.need_events "page-faults"
  t.need_exact_faults()
  t.need_program "cc"
  local lib = pc.compile {
    source = [[#include <pcrun/workload.h>
      #include <sys/mman.h>
      static void map(pcrun_context *ctx)
      { ctx->state = mmap(0, 8 << 16, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
      PCRUN_FIXTURE(w, map, NULL, ctx, n)
      { for (int i = 0; i < 8; i++) ((volatile char *)ctx->state)[i << 16] = 1; }]],
  }
  local function faults(warmup, threads)
    local spec = { lib.w, on = "page-faults", period = 1, warmup = warmup, threads = threads }
    return pc.sample(spec).count
  end
  t.equal({ faults(0), faults(1), faults(1, 2) }, { 8, 0, 0 })
end)

t.test("record warms a command up, and keeps its input and output for the sampled run", function()
  t.need_events "cpu-clock"
  local log = t.file("log", "")
  local line = 'echo run >>"$0"; cat'
  local run = t.run { "record", "--warmup", "2", "sh", "-c", line, log, stdin = "text" }
  t.equal({ run.out, t.read(log) }, { "text", "run\nrun\nrun\n" })
  t.contains(t.run({ "record", "--warmup", "1", "false", status = 1 }).err, "failed in its warm-up")
end)

t.test("a warm-up needs a workload and a sound amount", function()
  t.raises(function()
    pc.sample { pid = 1, warmup = 1 }
  end, "'warmup' needs a workload")
  t.raises(function()
    pc.sample { print, warmup = -1 }
  end, "warmup")
end)
