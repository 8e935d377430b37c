-- sampler:drain, and pcrun top, which is built on it.

local core = require "pcrun.core"
local pc = require "pcrun"
local sampled = require "harness.sampled"
local t = require "harness"
local waits = require "harness.waits"

local function touches(profile)
  local row = sampled.named(profile:by "object")[core.real_path(t.pcrun)]
  return row and row.samples or 0
end

t.test("each drain has what came since the one before, and nothing is lost between", function()
  t.need_events "page-faults:u"
  t.need_exact_faults()
  local sampler <close> = assert(pc.sampler { on = "page-faults:u", events = "time" })
  local job <close> = pc.kernel.touch_pages({ n = 300 }):prepare()
  for iterations = 1, 3 do
    sampler:measure(job, iterations)
    local profile = sampler:drain()
    t.equal({ profile.count, profile:get "page-faults:u" }, { 300 * iterations, 300 * iterations })
    t.equal(touches(profile), 300 * iterations)
    local last = profile.timeline[#profile.timeline]
    t.equal(last.start + last.time, profile:get "time")
  end
  t.equal(sampler:drain().count, 0)

  local samples, counted = 0, 0
  local function add(profile)
    samples, counted = samples + profile.count + profile.lost, counted + profile:get "page-faults:u"
  end
  sampler:start()
  for _ = 1, 5 do
    job:run(1)
    add(sampler:drain())
  end
  sampler:stop()
  add(sampler:profile())
  t.equal(samples, counted)
  t.between(samples, 5 * 300, math.huge)
end)

t.test("memory stays flat however many samples and threads have been drained", function()
  t.need_events "page-faults:u"
  t.need_exact_faults()
  local sampler <close> = assert(pc.sampler { on = "page-faults:u", stacks = true, pages = 128 })
  local job <close> = pc.kernel.touch_pages({ n = 2000 }):prepare()
  local function resident_after(drains)
    for _ = 1, drains do
      sampler:measure(job, 1)
      t.equal(sampler:drain().dropped, 0)
      collectgarbage()
    end
    return tonumber(t.read("/proc/self/status"):match "RssAnon:%s*(%d+)") << 10
  end
  local before = resident_after(40)
  -- Kept, these 800,000 samples would take over 10 MiB.
  t.between(resident_after(400) - before, -math.huge, 5 << 20)
end)

t.test("a wait is divided among the drains that it lasts through", function()
  waits.need_tracing()
  local process <close> = waits.started "for-ever"
  local sampler <close> =
    assert(pc.sampler { on = "wall-clock", pid = process.pid, events = "time" })
  sampler:start()
  for _ = 1, 3 do
    local profile = sampler:drain "20ms"
    local row = profile:by("origin")[1]
    t.equal({ row.symbol, row.weight }, { "wait_for_ever", profile:get "time" })
    t.between(row.weight, 20000000, math.huge)
  end
end)

t.test("pcrun top shows a table for each delay", function()
  t.need_events "cpu-clock:u"
  local busy = io.popen "echo $$; exec awk 'BEGIN { for (;;) n++ }'"
  local pid = busy:read "n"
  local run = t.exec { t.pcrun, "top", "-p", pid, "-n", "2", "-d", "0.2", "--by", "program" }
  t.exec { "kill", pid }
  busy:close()
  t.equal(run.status, 0, run.err)
  t.equal(select(2, run.out:gsub("%d samples? of ", "")), 2, run.out)
  t.contains(run.out, "awk")
end)
