local core = require "pcrun.core"
local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local lib = native.load "known"
local hits = lib:counter "hits"

t.test("a group and a counter are userdata", function()
  local g <close> = assert(pc.group { "task-clock", "page-faults" })
  local c <close> = assert(pc.counter "page-faults")
  t.equal({ type(g), type(c) }, { "userdata", "userdata" })
end)

t.test("a member behind a clock counts in every round, adds up, and resets", function()
  t.need_exact_faults()
  local g <close> = assert(pc.group { "task-clock", "page-faults" })
  local job <close> = pc.kernel.touch_pages({ n = 500 }):prepare()
  for round = 1, 4 do
    g:measure(job, 1)
    job:run(1)
    t.equal(g:read():get "page-faults", 500 * round)
  end
  t.equal(g:read().running, g:read().enabled)
  t.between(g:read().enabled, 1, math.huge)
  g:reset()
  t.equal({ g:read():get "page-faults", g:read().enabled }, { 0, 0 })
end)

t.test("a group that was never started has no values", function()
  local c <close> = assert(pc.counter "page-faults")
  t.equal({ c:entry().status, c:read() }, { "not-counted" })
end)

t.test("a started group can be read and reset", function()
  local c <close> = assert(pc.counter(hits))
  local job <close> = lib.adds:prepare()
  c:start()
  job:run(3)
  t.equal(c:read(), 3)
  job:run(4)
  t.equal(c:read(), 7)
  c:reset()
  job:run(2)
  c:stop()
  job:run(50)
  t.equal(c:read(), 2)
end)

t.test("a suspension leaves a block out of all that is started, and of nothing later", function()
  local outer <close> = assert(pc.counter(hits))
  local inner <close> = assert(pc.counter(hits))
  local late <close> = assert(pc.counter(hits))
  local job <close> = lib.adds:prepare()
  outer:start()
  inner:measure(lib.hides, 2)
  t.equal(
    pc.suspend(function(n)
      late:start()
      job:run(n)
      return "result"
    end, 10),
    "result"
  )
  t.raises(function()
    pc.suspend(error, "inside")
  end, "inside")
  job:run(1)
  outer:stop()
  late:stop()
  t.equal({ outer:read(), inner:read(), late:read() }, { 3, 2, 11 })
end)

t.test("a counter can be a metric", function()
  local c <close> = assert(pc.counter "seven = 7 + 0 * page-faults")
  c:measure(lib.empty)
  t.equal({ c:read(), c:entry().name }, { 7, "seven" })
end)

t.test("a group is all or nothing, unless it is partial", function()
  local group, message, code = pc.group { "page-faults", "4000:1" }
  t.equal({ code, group }, { "ENOENT" })
  t.contains(message, "4000:1: ")
  local g <close> = assert(pc.group { "page-faults", "4000:1", partial = true })
  g:measure(lib.empty)
  t.equal(
    { g:read():entry("page-faults").status, g:read():entry("4000:1").status },
    { "exact", "unsupported" }
  )
end)

t.test("a thread that is counted on one CPU is not scaled for its time on another", function()
  local cpus = core.get_affinity()
  t.need_machine(cpus[2], "two CPUs")
  t.need_exact_faults()
  local c <close> =
    assert(pc.counter { "page-faults", tid = core.identity().tid, cpus = { cpus[1] } })
  local job <close> = pc.kernel.touch_pages({ n = 100 }):prepare()
  core.set_affinity { cpus[2] }
  c:measure(job)
  local elsewhere = c:entry()
  core.set_affinity { cpus[1] }
  c:measure(job)
  core.set_affinity(cpus)
  t.equal({ elsewhere.status, elsewhere.running, elsewhere.value }, { "not-counted", 0 })
  t.equal(c:read(), 100)
  t.between(c:entry().coverage, 1e-6, 1 - 1e-6)
end)

t.test("misuse raises at the script's line", function()
  local g = assert(pc.group "page-faults")
  local job = lib.empty:prepare()
  local function refused(action, ...)
    t.raises(action, "group_spec.lua:", ...)
  end
  refused(function()
    g:stop()
  end, "not started")
  refused(function()
    g.start()
  end, "with a colon")
  refused(function()
    g:measure(job, -1)
  end, "1 or more")
  refused(function()
    g:measure(function()
      g:close()
    end)
  end, "during its own measurement")
  refused(function()
    g:measure(pc.command({ "true" }):prepare())
  end, "use pc.count")
  refused(function()
    pc.counter "page-faults,task-clock"
  end, "use pc.group")
  refused(function()
    pc.group { "page-faults", partail = true }
  end, "'partial'?")
  g:start()
  refused(function()
    g:start()
  end, "already started")
  job:close()
  refused(function()
    job:run()
  end, "job is closed")
  g:close()
  g:close()
  for _, method in ipairs { "start", "stop", "reset", "read", "measure" } do
    refused(function()
      g[method](g)
    end, "group is closed")
  end
  collectgarbage()
end)

t.test("a Lua error stops the counters and comes through unchanged", function()
  local c <close> = assert(pc.counter(hits))
  local thrown = {}
  local ok, caught = pcall(c.measure, c, function()
    error(thrown)
  end)
  t.equal({ ok, rawequal(caught, thrown) }, { false, true })
  c:measure(lib.adds, 2)
  t.equal(c:read(), 2)
end)

t.test("a started group that is dropped is collected safely", function()
  assert(pc.group "page-faults"):start()
  collectgarbage()
  local c <close> = assert(pc.counter(hits))
  c:measure(lib.hides)
  t.equal(c:read(), 1)
end)

t.test("an isolated case cannot use a counter of its parent's, which would read 0", function()
  local c <close> = assert(pc.counter "page-faults")
  for _, method in ipairs { "start", "read" } do
    local r = pc.count {
      function()
        c[method](c)
      end,
      isolate = true,
      events = "time",
    }
    t.contains(r.cases[1].error, "this counter counts the parent of this isolated case")
  end
end)

local function reading_of(g, adds)
  local job <close> = lib.adds:prepare()
  g:measure(job, adds)
  return g:read()
end

t.test("a reading outlasts later counts, a reset and the group", function()
  local g = assert(pc.group { "task-clock", hits })
  local asked, listed = reading_of(g, 3), g:read()
  reading_of(g, 4)
  g:reset()
  g:close()
  t.equal({ asked:get "hits", listed.values[2].value, listed:get "HITS" }, { 3, 3, 3 })
  t.equal(asked:get "task-clock", listed.values[1].value)
end)

t.test("a reading is a whole case, whatever is first asked of it", function()
  local g <close> = assert(pc.group { "task-clock", hits })
  local whole = reading_of(g, 3)
  t.equal(whole:entry("hits").value, 3)
  t.equal(pc.format.json(g:read()), pc.format.json(whole))
  t.equal(tostring(g:read()), tostring(whole))
  t.equal(pc.format.render(g:read(), "csv"), pc.format.render(whole, "csv"))
  t.equal(require("pcrun.base.tables").keys(g:read()), { "enabled", "running", "values" })
  local changed = g:read()
  changed.values = { { name = "hits", value = 9 } }
  t.equal({ changed:get "hits", changed.enabled }, { 9, whole.enabled })
  t.contains(select(2, pcall(g:read().get, g:read(), "hit")), "did you mean 'hits'")
  t.contains(select(2, pcall(g:read().get, "hits")), "name a value")
end)

t.test("a reading does not keep a group that was dropped", function()
  local groups = { assert(pc.group(hits)) }
  local kept = reading_of(groups[1], 3)
  setmetatable(groups, { __mode = "v" })
  collectgarbage()
  t.equal({ kept:get "hits", groups[1] }, { 3 })
end)
