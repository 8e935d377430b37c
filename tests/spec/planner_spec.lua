-- The planner against model machines, and counters against made-up readings.
local kernel_group = require "pcrun.measure.counters.kernel-group"
local merge = require "pcrun.measure.counters.merge"
local pc = require "pcrun"
local perf = require "pcrun.measure.counters.perf-sources"
local planner = require "pcrun.measure.counters.planner"
local t = require "harness"
local counter = require "pcrun.measure.counters.counter"

-- `general` counters, and one more that only r11 can use.
local function machine(general)
  local model = { probes = 0 }
  function model.refusal(event)
    return event.name == "rdead" and { status = "unsupported", reason = "no" } or nil
  end
  function model.fits(groups)
    local used, fixed = 0, 0
    for _, group in ipairs(groups) do
      for _, event in ipairs(group) do
        used, fixed = used + 1, event.name == "r11" and 1 or fixed
      end
    end
    model.probes = model.probes + 1
    return used - fixed <= general
  end
  return model
end

local function plan(events, general, passes)
  return planner.plan(pc.events(events), { probe = machine(general), passes = passes })
end

local function names(items)
  local list = {}
  for index, item in ipairs(items) do
    list[index] = item.name
  end
  return table.concat(list, " ")
end

local function raw_events(count)
  local list = {}
  for index = 1, count do
    list[index] = ("r%x"):format(0x100 + index)
  end
  return list
end

t.test("what fits takes one group, and software events none", function()
  local pass = plan("r1,page-faults,r2,rdead,time", 2, true).passes[1]
  t.equal({ #pass.groups, names(pass.groups[1]), pass.multiplexed }, { 1, "r1 r2", false })
  t.equal(names(pass.items), "r1 page-faults r2 rdead time")
end)

t.test("a counter that one event alone can use is not wasted", function()
  t.equal(#plan({ "r11,r11,r11", raw_events(18) }, 6, true).passes, 3)
  t.equal(#plan({ raw_events(18), "r11,r11,r11" }, 6, true).passes, 3)
end)

t.test("groups and each metric's inputs stay together, in passes and when multiplexed", function()
  for _, passes in ipairs { true, false } do
    local made = plan("r1, {r2,r3}, a = r1 / r4, b = r4 / r5, r6, c = a + r7", 3, passes)
    local placed = 0
    for _, pass in ipairs(made.passes) do
      for _, item in ipairs(pass.items) do
        placed = placed + 1
        for _, input in ipairs(item.inputs or {}) do
          t.contains(names(pass.group_of[item]), input.name)
        end
        if item.name == "r2" then
          t.contains(names(pass.group_of[item]), "r2 r3")
        end
      end
    end
    t.equal(
      { placed, #made.passes, made.passes[1].multiplexed },
      { 10, passes and 3 or 1, not passes }
    )
  end
end)

t.test("a group that is too big is kept whole unless it is weak", function()
  local strict = plan("{r1,r2,r3}", 2, true).passes
  t.equal({ #strict, strict[1].too_big[strict[1].groups[1]] }, { 1, true })
  local weak = plan("{r1,r2,r3}:W", 2, true)
  t.equal(#weak.passes, 2)
  t.contains(weak.notes[1], "was split")
end)

t.test("a metric with more inputs than counters is computed across passes", function()
  local made, by_pass = plan("sum = r1 + r2 + r3", 2, true), {}
  for index, pass in ipairs(made.passes) do
    by_pass[index] = {}
    for position, item in ipairs(pass.items) do
      by_pass[index][position] =
        { name = item.name, status = "exact", value = tonumber(item.name:sub(2)) }
    end
  end
  t.equal(merge.values(made, by_pass)[4].value, 6)
  t.contains(made.notes[1], "counted apart")
end)

t.test("multiplexed groups fit beside a pinned one", function()
  local pass = plan("{r1,r2}:D,r3,r4,r5", 4, false).passes[1]
  t.equal(
    { names(pass.groups[1]), names(pass.groups[2]), names(pass.groups[3]) },
    { "r1 r2", "r3 r4", "r5" }
  )
end)

t.test("ten times the events take about ten times the probes", function()
  local function probes(count)
    local model = machine(4)
    t.equal(
      #planner.plan(pc.events(raw_events(count)), { probe = model, passes = true }).passes,
      count // 4
    )
    return model.probes
  end
  t.between(probes(800) / probes(80), 5, 16)
end)

-- Each instance is { count, enabled, running }.
local function entry(parts, fields)
  local words, built = { 1, 0, 3, 0 }, fields or {}
  built.event, built.id, built.parts = built.event or { name = "e" }, 1, {}
  built.never_ran = function()
    return "starved"
  end
  for index, part in ipairs(parts) do
    built.parts[index] = { meter = 1, confined = part.confined }
    for _, instance in ipairs(part) do
      table.insert(built.parts[index], { group = #words + 1, value = #words + 4 })
      table.move(
        { instance.failure or 0, instance[2], instance[3], instance[1] },
        1,
        4,
        #words + 1,
        words
      )
    end
  end
  local found = counter.entry(built, words)
  return { found.status, found.value }, found
end

t.test("a partial count is scaled in 128 bits, and one that never ran has no value", function()
  t.equal(entry { { { 100, 1000, 250 } } }, { "scaled", 400 })
  t.equal(entry { { { 3 << 50, 1 << 50, 3 << 47 } } }, { "scaled", 8 << 50 })
  t.equal(entry { { { 0, 1000, 0 } } }, { "not-counted" })
  t.equal(entry { { { 5, 10, 10, failure = 77 } } }, { "not-counted" })
  t.equal(entry { { { 0, 0, 0 } } }, { "exact", 0 })
end)

t.test("each CPU is scaled by its own times", function()
  local outcome, found = entry { { { 100, 1000, 500 } }, { { 10, 1000, 1000 } } }
  t.equal({ outcome, found.raw, found.coverage }, { { "scaled", 210 }, 110, 0.75 })
  t.equal(entry { { { 100, 1000, 1000 } }, { { 0, 1000, 0 } } }, { "scaled", 200 })
end)

t.test("two kinds of core are added, and scaled only for time that both missed", function()
  t.equal(entry { { { 990, 10000, 9957 }, { 2, 10000, 43 } } }, { "exact", 992 })
  t.equal(entry { { { 990, 10400, 0 }, { 2, 10000, 10000 } } }, { "exact", 992 })
  t.equal(entry { { { 300, 10000, 3000 }, { 100, 10000, 2000 } } }, { "scaled", 800 })
  t.equal(entry { { { 2, 10000, 43 }, confined = true } }, { "exact", 2 })
  t.equal(
    entry({ { { 2, 10000, 43 }, confined = true } }, { multiplexed = true }),
    { "not-counted" }
  )
end)

t.test("the runner's cost comes off, never below zero, and a scale comes last", function()
  local outcome, found = entry({ { { 1000, 9, 9 } } }, { cost = { 50, 999, 100 } })
  t.equal({ outcome, found.raw }, { { "exact", 650 }, 1000 })
  t.equal(entry({ { { 300, 9, 9 } } }, { cost = { 50, 0, 100 } }), { "exact", 0 })
  t.equal(
    entry({ { { 6, 9, 9 } } }, { event = { name = "energy", scale = 0.25 } }),
    { "exact", 1.5 }
  )
end)

t.test("a PMU is opened only where it counts", function()
  local function cpus(shape, scope)
    local list = {}
    for index, target in ipairs(perf.targets(shape, scope)) do
      list[index] = target.tid .. "/" .. target.cpu
    end
    return table.concat(list, " ")
  end
  local all, own =
    { kind = "cpus", targets = {} }, { kind = "own", targets = { { tid = 0, cpu = -1 } } }
  for cpu = 0, 3 do
    all.targets[cpu + 1] = { tid = -1, cpu = cpu }
  end
  t.equal(cpus({ class = "core", cpus = { 2, 3 } }, all), "-1/2 -1/3")
  t.equal(cpus({ class = "core", cpus = { 2, 3 } }, own), "0/-1")
  t.equal(cpus({ class = "uncore", cpus = { 0, 2 } }, all), "-1/0 -1/2")
  t.equal(cpus({ class = "uncore", cpus = { 0, 2 } }, own), "-1/0 -1/2")
end)

t.test("an interrupt in one pass is not taken for a workload that does not repeat", function()
  local event = pc.events("instructions").events[1]
  local function note(levels, first, second)
    return merge.disagreement {
      { { event = event, levels = levels, value = first } },
      { { event = event, levels = levels, value = second } },
    }
  end
  t.equal(note("user+kernel", 10000, 18000), nil)
  t.contains(note("user", 10000, 18000), "instructions (10000 to 18000)")
  t.contains(note("user+kernel", 100000, 180000), "instructions (100000 to 180000)")
  t.contains(names(plan("{r1,r2},{r3,r4}", 3, true).passes[2].groups[1]), "instructions:u")
end)

t.test("a hybrid CPU is read in user space only where a move cannot be fatal", function()
  local function survives(kinds, ...)
    local encodings = { {}, kinds > 1 and {} or nil }
    local member = { event = { encodings = encodings }, encoding = { attr = { type = 0 } } }
    return kernel_group.survives_a_move({ member, cpus = { 0, 1 } }, ...)
  end
  local anywhere = { 0, 1, 2, 3 }
  t.equal(survives(2, anywhere, "x86_64"), true)
  t.equal(survives(2, anywhere, "x86_64", true), false)
  t.equal(survives(1, anywhere, "x86_64"), false)
  t.equal(survives(2, anywhere, "aarch64"), false)
  t.equal(survives(1, { 0, 1 }, "aarch64", true), true)
  t.equal(survives(1, { 3 }, "aarch64", true), true)
end)

t.test("an event that one kind of core lacks is refused in that kind's name", function()
  local root = t.folder()
  t.exec { "mkdir", "-p", root .. "/sys/bus/event_source/devices/cpu" }
  t.file(root .. "/sys/bus/event_source/devices/cpu/type", "4\n")
  local encoding = { class = "core", pmu = "cpu_atom", cpus = { 2 } }
  local attempt = { encoding = encoding, attr = {}, root = root }
  local refusal = require("pcrun.measure.counters.refusal").explain(attempt, "", "ENOENT")
  t.contains(refusal.reason, "the cpu_atom cores do not offer it")
end)
