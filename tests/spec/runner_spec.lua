-- The runner that the verbs share.

local calls = require "pcrun.run.call"
local core = require "pcrun.core"
local counters = require "pcrun.measure.counters"
local pc = require "pcrun"
local request = require "pcrun.measure.sampler.request"
local runner = require "pcrun.run.runner"
local sampler = require "pcrun.measure.sampler"
local t = require "harness"

local function samples_in(run)
  return run.tables.samples and #run.tables.samples.sum:unpack() or 0
end

-- As a comparison sets its cases up, with a pass of counters and then one of a sampler.
local function counted_and_sampled(call)
  local function open(where, pass)
    return pass == 1 and counters.open(pc.events "page-faults", where)
      or assert(sampler.open(request.read { on = "page-faults" }, where))
  end
  return runner.new(call, { open = open, passes = 2 })
end

t.test("a comparison's rounds can have a sampled pass beside a counted one", function()
  t.need_exact_faults()
  local call = calls.read("pc.bench", { pc.kernel.touch_pages { n = 50 } })
  local running <close> = counted_and_sampled(call)
  local job <close>, instruments = running:set_up(call.points[1][1])
  local slots = {}
  for pass, instrument in ipairs(instruments) do
    slots[pass] = { meter = instrument.meter, job = job, iterations = 2 }
  end
  local rounds <close> = core.rounds(slots, 2, 1)
  t.equal(rounds:run(3, math.maxinteger), 3)
  t.equal(instruments[1]:values({ words = rounds:totals(1) })[1].value, 300)
  t.equal(samples_in(instruments[2]:take()), 300)
end)

t.test("so can those of a command", function()
  local call = calls.read("pc.bench", { pc.command "true" })
  local running <close> = counted_and_sampled(call)
  local job <close> = running:set_up(call.points[1][1])
  local run <close> = running:launch(job, "true", 2)
  local sampled = run.instrument:take(run:finish())
  t.between(samples_in(sampled), 20, 1000)
  t.equal(samples_in(sampled), sampled.values[1].value)
end)

t.test("every verb gives the same fields for how a case ended", function()
  local killed = pc.shell "kill -USR1 $$"
  local source = [[
    #include <pcrun/workload.h>
    #include <signal.h>
    PCRUN_WORKLOAD(w, ctx, n) { raise(SIGUSR1); }]]
  local crashing = pc.compile({ source = source }).w
  for _, verb in ipairs { "count", "bench", "sample" } do
    for _, workload in ipairs { killed, crashing } do
      local case = pc[verb]({ workload, isolate = true }).cases[1]
      t.equal({ case.signal, case.signal_number, case.exit }, { "SIGUSR1", 10 }, verb)
    end
    t.equal(pc[verb]({ pc.shell "exit 7", isolate = true }).cases[1].exit, 7, verb)
  end
end)

t.test("a status is not read from what a workload says", function()
  local function liar()
    error("exited with status 9", 0)
  end
  local case = pc.bench({ liar, isolate = true }).cases[1]
  t.equal({ case.error, case.exit }, { "exited with status 9" })
end)

t.test("count and sample name a scope alike", function()
  local pid = core.identity().pid
  for _, verb in ipairs { "count", "sample" } do
    local name = pc[verb]({ pid = pid, tid = pid, duration = "5ms" }).cases[1].name
    t.equal(name, ("process %d and thread %d"):format(pid, pid), verb)
  end
end)
