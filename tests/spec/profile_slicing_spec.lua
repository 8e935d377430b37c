-- Views and filters with known answers, on a live profile and on its file with no binary left.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local profiles = require "harness.profiles"
local sampled = require "harness.sampled"
local t = require "harness"

local named = sampled.named

local made

local function make()
  local program = sampled.phases()
  local facts = { offsets = binaries.offsets(program), build_id = binaries.build_id(program) }
  facts.live = pc.sample { pc.command { program, "100" }, on = "page-faults:u", stacks = true }
  os.remove(program)
  facts.saved = pc.read(t.file("profile.json", pc.format.json(facts.live)))[1]
  return facts
end

local function test(name, body)
  for _, which in ipairs { "live", "saved" } do
    t.test(which .. ": " .. name, function()
      made = made or make()
      body(made[which])
    end)
  end
end

-- Any function may also fault on its own code or stack, but these lines only on their pages.
local function samples_by(profile, view, filter)
  local counts = {}
  for _, row in ipairs(profile:by(view, filter)) do
    counts[row.name:gsub("[^ ]*/([^ ])", "%1")] = row.samples >= 50 and row.samples // 50 * 50
      or nil
  end
  return counts
end

test("a function holds its inlined code, which has a view of its own", function(p)
  t.equal(samples_by(p, "function", { thread = "phases" }), { early = 300 })
  t.equal(samples_by(p, "inlined", { thread = "phases" }), { store = 300 })
  local fill = named(p:by "inlined").fill
  t.equal({ fill.samples, fill.total.samples }, { 0, 300 })
  t.equal(samples_by(p, "function", { symbol = "fill" }), { early = 300 })
  t.contains(pc.format.render(p, "folded"), ";main;early;fill;store 300\n")
end)

test("a library's line leads back to the user's own", function(p)
  local line = p:by("line")[1]
  t.equal(
    { line.name, line.symbol, line.inlined },
    { "/usr/include/library.h:703", "early", "store" }
  )
  t.equal(samples_by(p, "origin", { symbol = "store" }), { ["phases.c:29"] = 300 })
  t.contains(tostring(p):gsub(" +", " "), "library.h:703 early phases.c:29 300")
end)

test("two static functions of one name are two rows", function(p)
  local found = {}
  for _, row in ipairs(p:by("function", { symbol = "helper" })) do
    found[row.defined_in:match "[^/]*$"] = row.samples
  end
  t.equal(found, { ["phases.c"] = 200, ["phases_other.c"] = 100 })
  t.contains(tostring(p), "helper (phases.c)", "helper (phases_other.c)")
end)

test("an instruction has its offset in the file, and the file's build id", function(p)
  local row = p:by("instruction")[1]
  t.equal({ row.samples, row.symbol, row.build_id }, { 300, "early", made.build_id })
  t.equal(row.offset - row.within, made.offsets.early)
  t.equal(row.name, ("early+0x%x"):format(row.within))
end)

test("callers and callees have totals, through inlined functions too", function(p)
  local function totals(view, symbol)
    local found = {}
    for _, row in ipairs(p:by(view, { symbol = symbol })) do
      found[row.name] = row.total.samples >= 50 and row.total.samples // 50 * 50 or nil
    end
    return found
  end
  t.equal(totals("callee", "late"), { helper = 200, other = 100 })
  t.equal(samples_by(p, "callee", { symbol = "late" }), { helper = 200 })
  t.equal(totals("callee", "early"), { fill = 300 })
  t.equal(totals("callee", "store"), { ["[self]"] = 300 })
  t.equal(totals("caller", "helper"), { late = 200, other = 100 })
  t.equal(totals("caller", "store"), { fill = 300 })
  t.equal({ totals("caller").late, totals("caller").other }, { 300, 100 })
end)

test("views go together, as a list or with commas", function(p)
  local expected = { ["phases / early"] = 300 }
  t.equal(samples_by(p, { "thread", "function" }, { symbol = "early" }), expected)
  local row = p:by("thread, function", { thread = "worker-1" })[1]
  t.equal({ row.name, row.samples }, { "worker-1 / helper", 200 })
  t.equal({ row.by[1].name, row.by[2].name, row.tid }, { "worker-1", "helper", row.by[1].tid })
  t.equal(p:by("function", { thread = row.tid })[1].samples, 200)
  t.equal(p:by("function", { thread = tostring(row.tid) })[1].share, 200 / p.count)
end)

test("a range of time has its first sample and not its last", function(p)
  local times = {}
  for sample in p:samples() do
    if sample.stack[1].name == "store" then
      table.insert(times, sample.time)
      t.equal(
        { sample.symbol, sample.stack[2].is_inlined, sample.stack[3].name },
        { "early", true, "early" }
      )
    end
  end
  local range = { from = times[11] .. "ns", to = times[61] .. "ns", symbol = "store" }
  local row = p:by("function", range)[1]
  t.equal({ row.samples, row:get "page-faults:u", row.total.samples }, { 50, 50, 50 })
  t.equal(p:by("function", { from = "1h" }), {})

  local slice, in_timeline = p:slice(range), 0
  for _, interval in ipairs(slice.timeline) do
    in_timeline = in_timeline + interval.samples
  end
  t.equal({ slice.count, slice.triggers[1].weight, in_timeline }, { 50, 50, 50 })
  t.equal({ slice.functions[1].share, slice:samples()().time }, { 1, times[11] })
  t.contains(slice.notes[1], "only symbol store, from ")
  local again = pc.read(t.file("slice.json", pc.format.json(slice)))[1]
  t.equal(pc.format.render(again, "folded"):match "early;.*", "early;fill;store 50\n")
end)

test("a part's timeline keeps its idle intervals, and ends where its range does", function(p)
  local times = {}
  for sample in p:slice({ thread = "worker-1" }):samples() do
    table.insert(times, sample.time)
  end
  local from, to = 12345, times[100]
  local slice = p:slice { thread = "worker-1", from = from .. "ns", to = to .. "ns" }
  for _, part in ipairs { slice, slice:slice { program = "phases" } } do
    local reached, samples = from, 0
    for _, interval in ipairs(part.timeline) do
      t.equal({ interval.start, interval:get "page-faults:u" }, { reached, interval.samples })
      reached, samples = reached + interval.time, samples + interval.samples
    end
    t.equal({ reached, samples, part.timeline[1].samples }, { to, 99, 0 })
    t.between(#part.timeline, 32, 64)
  end
end)

test("the table has a lane for each thread, in which the later one starts later", function(p)
  local lanes = pc.format.lanes(p, "thread", p:by "thread", { width = 40 })
  t.equal(named(p:by "thread", "name"), { phases = "phases", ["worker-1"] = "worker-1" })
  t.equal({ lanes[1]:find "%S" < 5, lanes[2]:find "%S" > 5 }, { true, true })
  t.contains(tostring(p):match "thread +tid +samples +%d[^\n]*s\n[^\n]*\n[^\n]*", "worker-1")
end)

test("a filter that cannot be meant is refused, with what could be", function(p)
  for message, filter in pairs {
    ["did you mean 'worker-1'"] = { thread = "worker1" },
    ["no samples of the program 'cc1'; choose from phases"] = { program = "cc1" },
    ["no samples of the process '1'"] = { pid = 1 },
    ["needs a unit"] = { from = 2 },
    ["must be later than"] = { from = "2s", to = "1s" },
  } do
    t.raises(function()
      p:by("function", filter)
    end, message)
  end
  t.raises(function()
    p:by { "thread", "funtion" }
  end, "did you mean 'function'")
end)

t.test("programs and processes add their threads up, and lead the table", function()
  local small, large = sampled.phases "small", sampled.phases "a-very-long-program-name"
  local line = ("%s 100; %s 100; %s 500"):format(small, small, large)
  local p = pc.sample { pc.shell(line), on = "page-faults:u" }
  local helpers = { symbol = "helper" }
  t.equal(samples_by(p, "program", helpers), { small = 600, ["a-very-long-pro"] = 1500 })
  local processes = p:by("process", helpers)
  t.equal({ #processes, processes[2].name, processes[2].samples }, { 3, "small", 300 })
  t.equal(samples_by(p, "inlined", { pid = processes[3].pid, symbol = "store" }), { store = 300 })
  t.equal(samples_by(p, "inlined", { program = large, symbol = "store" }), { store = 1500 })
  t.equal(tostring(p):match "\n\n +share +(%a+)", "program")
end)

t.test("past the cap on samples, sums stay whole and later times are refused", function()
  local command = pc.command { sampled.phases(), "100" }
  local live = pc.sample { command, on = "page-faults:u", memory = "4K" }
  local p, last = pc.read(t.file("capped.json", pc.format.json(live)))[1], 0
  for sample in p:samples() do
    last = sample.time
  end
  t.between(p.dropped, 200, p.count - 100)
  t.equal(p:by("function", { symbol = "helper" })[1].samples, 200)
  t.equal(p:slice({ to = last .. "ns" }).count, p.count - p.dropped - 1)
  for _, filter in ipairs { { to = last + 1 .. "ns" }, { from = "1ns" } } do
    t.raises(function()
      p:by("function", filter)
    end, "were kept", "--memory")
  end
  t.contains(tostring(p), "worker-1")
end)

t.test("a workload's stacks start at it, in an object named after its source", function()
  t.need_program "cc"
  t.need_events "page-faults:u"
  local library = pc.compile { "tests/fixtures/sample/known.c", flags = "-O0" }
  for _, stacks in ipairs { "fp", "dwarf" } do
    local p = pc.sample { library.faults, on = "page-faults:u", stacks = stacks }
    local stack = p:select({ symbol = "big" })[1].frames
    local root = p.frames[stack[#stack]]
    t.equal(
      { root.name:match "faults", root.object:match "[^/]*$" },
      { "faults", "known.so" },
      stacks
    )
  end
end)

t.test("a symbol chooses the compiler's parts and copies of the function too", function()
  local p = profiles.make {
    { "work.constprop.0", samples = 1 },
    { "work.constprop.0.cold", samples = 2 },
    { "work.part.1", samples = 4 },
    { "work.start", samples = 8 },
    { "find(int)", samples = 16 },
    { "find(int) [clone .isra.0] [clone .cold]", samples = 32 },
    { "table::find(int)", samples = 64 },
  }
  local expected = { work = 7, ["work.constprop.0"] = 3, find = 48, ["find(int)"] = 48 }
  for symbol, samples in pairs(expected) do
    t.equal(p:by("case", { symbol = symbol })[1].samples, samples, symbol)
  end
end)

t.test("the timeline says when its times are not those of ranges", function()
  t.need_events "page-faults:u"
  local function timeline_of(profile)
    return pc.format.render(profile, function(result, out)
      pc.format.named "profile"(result, out, { by = "time" })
    end)
  end
  local sampler <close> = assert(pc.sampler { on = "page-faults:u" })
  local job <close> = pc.kernel.touch_pages({ n = 100 }):prepare()
  sampler:measure(job, 1)
  os.execute "sleep 0.05"
  sampler:measure(job, 1)
  t.contains(timeline_of(sampler:profile()), "leave out the pauses")
  local command = pc.sample { pc.command { sampled.phases(), "100" }, on = "page-faults:u" }
  t.lacks(timeline_of(command), "pauses")
end)
