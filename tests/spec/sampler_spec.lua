-- pc.sampler, and the limits that it shares with pc.sample.

local pc = require "pcrun"
local sampled = require "harness.sampled"
local t = require "harness"

local named, notes = sampled.named, sampled.notes

t.test("measurements add up, and a profile outlives its sampler", function()
  local job <close> = sampled.library().faults:prepare()
  local sampler <close> = assert(pc.sampler { on = "page-faults:u" })
  sampler:measure(job, 2)
  local first = sampler:profile()
  job:run(1)
  sampler:start()
  job:run(3)
  sampler:stop()
  local second = sampler:profile()
  sampler:close()
  t.equal(named(first.functions, "samples").big, 120)
  t.equal(named(second.functions, "samples").big, 300)
  t.equal(named(second.functions, "samples").hidden, nil)
  local big = 0
  for sample in first:samples() do
    big = big + (sample.symbol == "big" and 1 or 0)
  end
  t.equal(big, 120)
end)

t.test("misuse raises, and a refusal returns", function()
  t.need_events "page-faults:u"
  local sampler <close> = assert(pc.sampler { on = "page-faults:u" })
  local function raises(method, message)
    t.raises(function()
      sampler[method](sampler)
    end, message)
  end
  raises("stop", "not started")
  raises("measure", "takes a job")
  sampler:start()
  raises("start", "already started")
  raises("profile", "stop this sampler")
  sampler:stop()
  local job <close> = pc.workload({
    run = function()
      sampler:close()
    end,
  }):prepare()
  t.raises(function()
    sampler:measure(job)
  end, "during its own measurement")
  sampler:close()
  raises("start", "is closed")

  local refused, message, code = pc.sampler { on = "mem:0x1001/3:w:u" }
  t.equal(refused, nil)
  t.contains(message, "cannot sample on mem:0x1001/3:w:u")
  t.equal(code:match "^E%u+$", code)
end)

t.test("an event that never occurred is not blamed on the period", function()
  t.need_events "major-faults:u"
  local profile = pc.sample { pc.kernel.spin { n = 100 }, on = "major-faults:u", warmup = 1 }
  t.contains(notes(profile), "no samples: the count of major-faults:u was 0")
  t.lacks(notes(profile), "more often")
end)

t.test("a run too short for one sample says so", function()
  t.need_events "page-faults:u"
  local profile =
    pc.sample { pc.kernel.touch_pages { n = 10 }, on = "page-faults:u", period = 1000 }
  t.equal({ profile.count, profile.functions }, { 0, {} })
  t.contains(tostring(profile), "0 samples", "no samples")
  t.contains(notes(profile), "reached one period")
  profile = pc.sample { pc.kernel.touch_pages, on = "page-faults:u", period = math.maxinteger }
  t.lacks(notes(profile), "stand for only")
end)

t.test("every fault is either sampled or reported lost", function()
  t.need_events "page-faults:u"
  -- The ring has room for three of these samples, which come far faster than a thread wakes.
  local profile = pc.sample {
    pc.kernel.touch_pages { n = 20000 },
    on = "page-faults:u",
    stacks = "dwarf",
    stack_bytes = 1024,
    pages = 1,
  }
  t.between(profile.lost, 1, math.huge)
  t.equal(profile.skipped, 0)
  t.contains(notes(profile), "to a full ring")
  if tonumber(profile.machine.kernel:match "%d+") >= 6 then
    t.equal(profile.count + profile.lost, profile:get "page-faults:u")
  end
end)

t.test("a late timer's ticks are not blamed on the ring", function()
  t.need_events "cpu-clock:u"
  local spin = pc.kernel.spin { n = 100000 }
  local profile = pc.sample { spin, on = "cpu-clock:u", frequency = "max", duration = "30ms" }
  t.equal(profile.lost, 0)
end)

t.test("a rate above the kernel's limit is clamped, with a note", function()
  local rate, root = require "pcrun.measure.sampler.rate", t.folder()
  t.exec { "mkdir", "-p", root .. "/proc/sys/kernel" }
  t.file(root .. "/proc/sys/kernel/perf_event_max_sample_rate", "2500\n")
  local clock = pc.events("cpu-clock").events[1]
  t.equal({ rate.of(clock, { frequency = 2500 }, root) }, { { frequency = 2500 } })
  local clamped, note = rate.of(clock, {}, root)
  t.equal(clamped, { frequency = 2500 })
  t.contains(note, "2,500 times a second, not 4,000", "perf_event_max_sample_rate")
  t.equal(rate.of(clock, { period = "1us" }, root), { period = 400000 })

  t.need_events "cpu-clock:u"
  local profile = pc.sample { pc.kernel.spin, on = "cpu-clock:u", period = 1000 }
  t.between(profile.triggers[1].period, 10000, math.huge)
  t.contains(notes(profile), "not every 1,000")
end)

t.test("past the cap on memory, samples are still aggregated", function()
  local library = sampled.library()
  local options = { on = "page-faults:u", iterations = 100, memory = "16K", pages = 512 }
  options[1], options[2] = library.faults, library.faults { name = "again" }
  local profile = pc.sample(options)
  t.equal(named(profile.functions, "samples").big, 12000)
  local kept = 0
  for sample in profile:samples() do
    t.equal(sample.case, 1, "the cap is for all cases together")
    kept = kept + 1
  end
  t.between(kept, 500, 2000)
  t.equal(kept + profile.dropped, profile.count)
  t.contains(notes(profile), "raw samples past the 16", "the tables still include them")
end)

t.test("a million samples with three counters take under 80 MB", function()
  t.need_events "page-faults:u"
  if t.sanitized then
    t.skip "the sanitizer's own memory counts too"
  end
  local script = [[
    local pc = require "pcrun"
    local profile = pc.sample { pc.kernel.touch_pages { n = 1000 }, iterations = 1000,
      on = "page-faults:u", events = "minor-faults:u,task-clock:u,major-faults:u" }
    local walked = 0
    for _ in profile:samples() do walked = walked + 1 end
    print(walked, profile.lost, io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)")]]
  local walked, lost, peak = t.run({ "-", stdin = script }).out:match "(%d+)%s(%d+)%s(%d+)"
  t.between(walked + lost, 1000000, 1001000)
  t.between(peak * 1024 / walked, 1, 80, "bytes a sample")
end)
