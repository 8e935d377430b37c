-- pc.sample in this process. Page faults and watchpoints sampled one by one have exact answers.

local pc = require "pcrun"
local sampled = require "harness.sampled"
local t = require "harness"

local named, notes = sampled.named, sampled.notes

local function faults(options)
  options[1], options.on = sampled.library().faults, options.on or "page-faults:u"
  return pc.sample(options)
end

t.test("each fault is in its function, and set-up and suspended blocks are left out", function()
  local profile = faults { iterations = 5 }
  local samples = named(profile.functions, "samples")
  t.equal({ samples.big, samples.small, samples.hidden }, { 300, 200, nil })
  t.equal(profile.functions[1].name, "big")
  t.equal(profile.functions[1].share, 300 / profile.count)
  t.equal(profile:get "page-faults:u", profile.count)
  t.equal(profile.machine, pc.machine())
  t.equal({ profile.on, profile.lost, profile.throttled }, { "page-faults:u", 0, 0 })
end)

t.test("lines, objects, threads and callers", function()
  local profile = faults { stacks = true }
  local line = profile:by("line", { symbol = "big" })[1]
  local source = t.read "tests/fixtures/sample/known.c"
  t.equal(line.line, select(2, source:match("^.-\nTOUCHER%(big%)"):gsub("\n", "")) + 1)
  t.equal({ line.samples, line.file:match "[^/]*$" }, { 60, "known.c" })
  t.contains(profile:by("object")[1].name, "/known.so")
  t.equal(named(profile:by "thread", "samples"), { pcrun = profile.count })
  t.equal(
    named(profile:by("caller", { symbol = "small" }), "samples"),
    { middle = 30, pcrun_run_faults = 10 }
  )
  local rows = named(profile.functions)
  t.equal({ rows.middle.samples, rows.middle.total.samples }, { 0, 30 })
end)

t.test("DWARF stacks agree with frame pointers", function()
  local callers = faults({ stacks = "dwarf" }):by("caller", { symbol = "small" })
  t.equal(named(callers, "samples"), { middle = 30, pcrun_run_faults = 10 })
end)

t.test("a stack never ends in rubbish from code without frame pointers", function()
  t.need_events "cpu-clock:u"
  local profile = pc.sample {
    pc.shell "ls -lR /usr/include >/dev/null",
    on = "cpu-clock:u",
    stacks = true,
    frequency = 20000,
  }
  for _, frame in ipairs(profile.frames) do
    t.lacks(frame.object, "[kernel]")
  end
  t.between(profile.count, 1, math.huge)
end)

t.test("samples carry deltas, totals and metrics of deltas", function()
  t.need_exact_faults()
  local profile = pc.sample {
    pc.kernel.touch_pages { n = 1000 },
    on = "page-faults:u",
    period = 100,
    events = { "minor-faults:u", "twice = 2 * 'minor-faults:u' / 'page-faults:u'", "time" },
  }
  local count, time, minor = 0, 0, 0
  for sample in profile:samples() do
    count, minor = count + 1, minor + sample.delta["minor-faults:u"]
    -- A fault is sampled as it begins, and found to be minor only as it ends.
    t.equal(sample.delta["minor-faults:u"], count == 1 and 99 or 100)
    t.equal(sample.delta.twice, count == 1 and 1.98 or 2)
    t.equal(sample.total["minor-faults:u"], minor)
    t.equal({ sample.total["page-faults:u"], sample.period }, { count * 100, 100 })
    t.equal({ sample.on, sample.tid }, { "page-faults:u", profile.threads[1].tid })
    t.between(sample.time, time + 1, profile:get "time")
    t.equal(sample.delta.time, sample.time - time)
    time = sample.time
    t.raises(function()
      return sample.delta.twise
    end, "did you mean 'twice'")
  end
  t.equal(count, 10)
  t.equal(profile.functions[1]:get "minor-faults:u", 999)
  t.equal(profile.functions[1]:get "twice", 1.998)
  t.contains(notes(profile), "to place an event, sample on it")
  t.contains(tostring(profile), "in all: minor-faults:u 1,000")
end)

t.test("the timeline covers the run and adds up to the profile", function()
  local profile = faults { iterations = 50, events = "minor-faults:u,time" }
  local samples, minor, reached = 0, 0, 0
  for _, slice in ipairs(profile.timeline) do
    t.equal(slice.start, reached)
    samples, minor = samples + slice.samples, minor + slice:get "minor-faults:u"
    reached = reached + slice.time
  end
  t.equal({ samples, reached }, { profile.count, profile:get "time" })
  t.equal(minor, profile:by("thread")[1]:get "minor-faults:u")
  t.between(#profile.timeline, 32, 64)
end)

t.test("several triggers keep their weights apart, and each places its own event", function()
  local profile = faults { on = "page-faults:u,minor-faults/period=10/u", iterations = 10 }
  local second = profile.triggers[2]
  t.equal(second.weight, 10 * second.samples)
  t.equal(second.samples, profile:get(second.name) // 10)
  t.equal(profile.count, profile.triggers[1].samples + second.samples)
  t.equal(named(profile.functions, "weight").big, 600)
  t.between(named(profile:by("function", { on = second.name }), "weight").big, 500, 700)
end)

t.test("addresses fall in regions", function()
  local profile = faults { addresses = true, iterations = 3 }
  local regions = named(profile:by "region", "samples")
  t.equal({ regions.first, regions.second }, { 180, 120 })
  t.equal(named(profile:by("function", { region = "second" }), "samples"), { small = 120 })
end)

t.test("a kernel's arrays are regions, and each address is the one touched", function()
  t.need_events "page-faults:u"
  local profile =
    pc.sample { pc.kernel.touch_pages { n = 50 }, on = "page-faults:u", addresses = true }
  local addresses = {}
  for sample in profile:samples() do
    addresses[#addresses + 1] = sample.region == "pages" and sample.address or nil
  end
  t.equal(#addresses, 50)
  t.equal(addresses[50] - addresses[1], 49 * require("pcrun.core").identity().page_size)
end)

t.test("a buffer is a region", function()
  t.need_breakpoints()
  local buffer = pc.buffer("4K", "grid")
  local profile = pc.sample {
    sampled.library():bind("big", buffer, 1),
    on = ("mem:0x%x/1:w:u"):format(buffer:address()),
    addresses = true,
    iterations = 25,
  }
  local row = profile:by("region")[1]
  t.equal({ row.name, row.samples }, { "grid", 25 })
end)

t.test("watched writes fall in the fields of a layout", function()
  t.need_breakpoints()
  local nodes = sampled.library():address "nodes"
  local key, hits = ("mem:0x%x/8:w:u"):format(nodes + 32), ("mem:0x%x/8:w:u"):format(nodes + 88)
  local profile = pc.sample {
    sampled.library().update,
    on = { key, hits },
    iterations = 20,
    layouts = {
      nodes = { { "key", 8 }, { "next", 8 }, { "hits", 8, offset = 24 } },
      nods = { { "x", 1 } },
    },
  }
  t.equal(named(profile:by "field", "samples"), { ["nodes.key"] = 20, ["nodes.hits"] = 0 })
  local row = profile:by("field", { on = hits })[1]
  t.equal({ row.name, row.samples }, { "nodes.hits", 60 })
  t.contains(notes(profile), "no sample fell in a region 'nods'")
end)

t.test("registers hold a function's arguments", function()
  t.need_breakpoints()
  local library = sampled.library()
  local buffer = pc.buffer("4K", "grid")
  local profile = pc.sample {
    library:bind("big", buffer, 1),
    on = ("mem:0x%x:x:u"):format(library:address "big"),
    registers = true,
  }
  local sample = profile:samples()()
  local registers = sample.registers
  t.equal({ registers.di or registers.x0, registers.si or registers.x1 }, { buffer:address(), 1 })
  t.equal({ sample.ip, sample.symbol }, { library:address "big", "big" })
end)

t.test("branch stacks that are refused leave the samples, with a note", function()
  local profile = faults { branches = true }
  t.equal(named(profile.functions, "samples").big, 60)
  t.contains(notes(profile), "no branch stacks")
end)

t.test("a workload's own threads are sampled only with inherit", function()
  local spawn = sampled.library().spawn
  local alone = pc.sample { spawn, on = "page-faults:u", iterations = 10 }
  t.equal(named(alone.functions, "samples").big, nil)
  t.contains(notes(alone), "inherit = true")
  local all = pc.sample { spawn, on = "page-faults:u", inherit = true }
  local threads = all:by("thread", { symbol = "big" })
  t.equal({ #threads, threads[1].samples, threads[2].samples }, { 2, 500, 500 })
end)

t.test("each of a team's threads is sampled, less its suspended blocks", function()
  local profile = faults { threads = 2, iterations = 4 }
  local threads = profile:by("thread", { symbol = "big" })
  t.equal({ #threads, threads[1].samples, threads[2].samples }, { 2, 240, 240 })
  t.equal(named(profile.functions, "samples").hidden, nil)
end)

t.test("each case of a sweep has its own shares", function()
  t.need_exact_faults()
  local profile =
    pc.sample { pc.kernel.touch_pages, on = "page-faults:u", sweep = { n = { 10, 30 } } }
  t.equal(profile.count, 40)
  local row = profile:by("function", { case = 2 })[1]
  t.equal({ row.samples, row.share, profile:get("page-faults:u", 1) }, { 30, 1, 10 })
end)

t.test("an isolated case keeps its samples, and a crash fails only its own case", function()
  local profile = faults { isolate = true }
  t.between(named(profile.functions, "samples").big, 60, 62)
  local kept = 0
  for _ in profile:samples() do
    kept = kept + 1
  end
  t.equal({ profile.dropped, kept }, { 0, profile.count })
  if not t.sanitized then
    local library = sampled.library()
    profile =
      pc.sample { library:bind("big", 0, 1), library.faults, on = "page-faults:u", isolate = true }
    t.equal(profile.cases[1].signal, "SIGSEGV")
    t.between(named(profile:by("function", { case = 2 }), "samples").big, 60, 62)
  end
end)

t.test("a fallback appears under its own name", function()
  local absent = "mem:0x1001/3:w:u"
  local profile = faults { on = absent, fallback = "page-faults:u" }
  t.equal({ profile.on, named(profile.functions, "samples").big }, { "page-faults:u", 60 })
  t.equal(profile:get(absent), nil)
  t.contains(notes(profile), "sampled on page-faults:u, not on " .. absent)
  local reason = profile:entry(absent).reason:gsub("^%S+: ", ""):gsub("%p", "%%%0")
  t.equal(select(2, table.concat(pc.format.notes(profile)):gsub(reason, "")), 1)
  t.raises(function()
    faults { on = absent }
  end, "cannot sample on " .. absent)
end)

t.test("a Lua function is sampled for a duration, and its error comes through", function()
  t.need_events "cpu-clock:u"
  local calls = 0
  local profile = pc.sample {
    function()
      calls = calls + 1
    end,
    on = "cpu-clock:u",
    duration = "50ms",
  }
  t.equal(profile.cases[1].iterations, calls)
  t.raises(function()
    pc.sample {
      function()
        error "on purpose"
      end,
      on = "cpu-clock:u",
    }
  end, "on purpose")
end)

t.test("the system's crc32 is found in zlib", function()
  t.need_events "cpu-clock:u"
  local bytes = t.read(t.pcrun)
  local crc32 = pc.load("libz.so.1"):bind("crc32", 0, bytes, #bytes)
  local row = pc.sample({ crc32, on = "cpu-clock:u", iterations = 200 }).functions[1]
  t.contains(row.object, "libz.so")
  t.between(row.share, 0.5, 1)
end)

t.test("mistakes are named", function()
  local function layout(spec)
    return { layouts = { nodes = spec } }
  end
  for message, options in pairs {
    ["did you mean 'period'"] = { perod = 1 },
    ["either 'period' or 'frequency'"] = { period = 1, frequency = 1 },
    ["either 'iterations' or 'duration'"] = { iterations = 1, duration = "1s" },
    ["period"] = { period = 0 },
    ["number of events"] = { period = "1ms" },
    ["ipc is a metric"] = { on = "ipc" },
    ["time cannot trigger samples"] = { on = "time" },
    ["'stacks' is true, 'fp' or 'dwarf'"] = { stacks = "lbr" },
    ["'stack_bytes' needs"] = { stack_bytes = 64 },
    ["pages"] = { pages = 1 << 30 },
    ["has no fields"] = layout {},
    ["field b: offset"] = layout { { "a", 8 }, { "b", 8, offset = 4 } },
  } do
    t.raises(function()
      faults(options)
    end, message, "sample_spec.lua:")
  end
  local profile = faults {}
  for message, call in pairs {
    ["did you mean 'line'"] = { "lines" },
    ["stacks = true"] = { "caller" },
    ["addresses = true"] = { "region" },
    ["did you mean 'small'"] = { "line", { symbol = "smal" } },
  } do
    t.raises(function()
      profile:by(table.unpack(call))
    end, message)
  end
end)
