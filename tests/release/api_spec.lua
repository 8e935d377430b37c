-- Every public name in 0.1.0's Lua API is still there, and does what its manual said.

local pc = require "pcrun"
local release = require "harness.release"
local t = require "harness"

local format = pc.format
local touch = pc.kernel.touch_pages

local function check_names(owner, names)
  for name in names:gmatch "%S+" do
    assert(owner[name] ~= nil, name .. " is gone")
  end
end

local function saved(name)
  return pc.read(release.result(name))[1]
end

t.test("the names in pc, pc.format, pc.param and pc.kernel", function()
  check_names(
    pc,
    [[events metric available catalogue workload kernel load compile buffer double float command
    shell suspend count bench diff doubling range sample group counter sampler report read format
    recipe param fail write source machine version]]
  )
  check_names(
    format,
    [[table template value quantity number percent change counted label param parameters per notes
    title tables machine grid counts perf_lines abridge calls columns paragraph charts plot svg text
    escape json named render]]
  )
  check_names(format.escape, "html markdown csv shell")
  check_names(
    pc.param,
    "size integer number duration string flag choice list events command refused"
  )
  check_names(
    pc.kernel,
    "spin touch_pages reads writes random_access pointer_chase stream branches sort false_sharing"
  )
end)

t.test("the kernels take their parameters", function()
  local kernel = pc.kernel
  local r = pc.count {
    kernel.spin { n = 50 },
    touch { bytes = "64K" },
    kernel.reads { bytes = "4K", n = 10 },
    kernel.writes { bytes = "4K" },
    kernel.random_access { bytes = "4K", order = "sequential", op = "write", pages = "normal" },
    kernel.pointer_chase { bytes = "4K", n = 7, pages = "normal" },
    kernel.stream { bytes = "64K", op = "copy", vectors = "widest", pages = "normal" },
    kernel.branches { taken = 0.25, pattern = 4, n = 64 },
    kernel.sort { n = 9, order = "few", algorithm = "radix" },
    kernel.false_sharing { distance = 64, op = "plain", n = 11 },
    events = "time",
  }
  for name, items in pairs {
    spin = 50,
    reads = 10,
    writes = 512,
    random_access = 64,
    pointer_chase = 7,
    stream = 65536,
    branches = 64,
    sort = 9,
    false_sharing = 11,
  } do
    t.equal(r:case(name).items, items, name)
  end
end)

t.test("events, metrics and the catalogue", function()
  local events = pc.events {
    "{task-clock,page-faults}:u, @os, @default, @cache, @branch, @tlb, r04A1, 4:0x3c, 1, cs",
    "ipc, cpi, ghz, cpus-utilized, l1d-miss-rate, llc-hit-rate, branch-miss-rate",
    "sum = max(2, 3) * 4 + (1 if time > 0 else 0)",
    pc.metric { "half", "sum / 2", unit = "%", better = "lower" },
  }
  local r = pc.count { touch { n = 1 }, events = events }
  local half = r:entry "half"
  t.equal({ half.value, half.unit, half.better, half.metric }, { 6.5, "%", "lower", true })
  t.equal(pc.available "page-faults", true)
  local row = pc.catalogue("page-faults")[1]
  t.equal({ row.name, row.kind, row.available }, { "page-faults", "software", true })
end)

t.test("Lua workloads, jobs, buffers and sweeps", function()
  local log = {}
  local function step(letter)
    return function()
      table.insert(log, letter)
      return 4
    end
  end
  local workload = pc.workload {
    name = "steps",
    params = { n = 1 },
    setup = step "s",
    before = step "b",
    run = step "r",
    teardown = step "t",
    items = function(state)
      return state
    end,
  }
  local job = workload({ n = 2 }):prepare()
  job:run(2)
  t.equal(job:info().items, 4)
  job:close()
  t.equal(table.concat(log), "sbrbrt")
  t.equal({ pc.suspend(math.max, 1, 2) }, { 2 })

  local buffer = pc.buffer("4K", "mine"):write("abc", 1)
  t.equal({ #buffer, buffer:read(0, 4), buffer:address() % 64 }, { 4096, "\0abc", 0 })
  t.equal({ pc.doubling("1K", "4K"), pc.range(0, 10, 5) }, { { 1024, 2048, 4096 }, { 0, 5, 10 } })
end)

t.test("commands, with their steps and endings", function()
  local folder = t.folder()
  local function note(letter)
    return pc.shell { "printf " .. letter .. " >>log", cwd = folder }
  end
  local command = pc.command {
    "sh",
    "-c",
    'cat >>log; echo "$WORD {n}"; exit 4',
    name = "mine",
    env = { WORD = "word" },
    cwd = folder,
    stdin = t.file("in", "r"),
    stdout = folder .. "/out",
    stderr = false,
    timeout = "1m",
    setup = note "s",
    before = note "b",
    after = note "a",
    teardown = note "t",
  }
  local r = pc.count { command { n = 3 }, pc.shell "kill -KILL $$", events = "time" }
  t.equal({ t.read(folder .. "/log"), t.read(folder .. "/out") }, { "sbrat", "word 3\n" })
  t.equal({ r:case("mine").exit, r.cases[2].signal, r.cases[2].signal_number }, { 4, "SIGKILL", 9 })
end)

t.test("the verbs take every option", function()
  local spin = pc.kernel.spin { n = 100 }
  local cpu = tonumber(t.read("/proc/self/status"):match "Cpus_allowed_list:%s*(%d+)")
  local function with_common(call)
    call.seed, call.pin, call.threads, call.isolate, call.timeout = 5, cpu, 1, true, "1m"
    call.cold, call.sweep, call.events = false, { n = { 100, 200 } }, "page-faults"
    return call
  end
  for _, r in ipairs {
    pc.count(with_common { spin, iterations = 2, passes = false }),
    pc.sample(with_common { spin, iterations = 2, on = "cpu-clock", frequency = 1000, pages = 8 }),
    pc.bench(with_common {
      spin,
      compare = "n",
      rounds = 5,
      iterations = 2,
      warmup = 1,
      baseline = 1,
      threshold = "1%",
      answers = false,
      fail_if = "page-faults > 1000",
    }),
  } do
    t.equal(
      { r.seed, #r.cases, r:case({ n = 200 }).items, r.cases[2].error },
      { 5, 2, 200 },
      r.kind
    )
  end

  local quick = pc.command { "true" }
  t.equal(pc.count({ quick, events = "time", repeats = 3, inherit = false }).cases[1].runs, 3)
  local pid = tonumber(t.read("/proc/self/stat"):match "%d+")
  local r =
    pc.count { pid = pid, per = "thread", duration = "5ms", delay = "1ms", events = "task-clock" }
  t.equal(r.cases[1].parts[1].tid, pid)
  local b = pc.bench { pc.command { "false" }, ignore_failure = true, control = true, rounds = 2 }
  t.equal(b.cases[2].control, true)
end)

t.test("groups, counters and samplers", function()
  t.need_exact_faults()
  local job <close> = touch({ n = 10 }):prepare()
  job:run(1)
  local group <close> = assert(pc.group { "page-faults", "cycles", partial = true })
  local counter <close> = assert(pc.counter "page-faults")
  local sampler <close> = assert(pc.sampler { on = "page-faults" })
  for _, object in ipairs { group, counter, sampler } do
    object:measure(job, 2)
    object:start()
    job:run(1)
    object:stop()
  end
  local case = group:read()
  t.between(case:get "page-faults", 30, 33)
  check_names(case, "enabled running values")
  t.equal({ case:entry("page-faults").status, case.values[1].name }, { "exact", "page-faults" })
  t.between(counter:read(), 30, 33)
  t.equal(counter:entry().value, counter:read())
  t.between(sampler:profile().count, 30, 33)
  t.contains(format.render(case), "page-faults")

  for _, object in ipairs { group, counter } do
    object:reset()
    object:measure(job, 1)
  end
  -- What was read earlier does not change.
  t.between(case:get "page-faults", 30, 33)
  t.equal({ group:read():get "page-faults", counter:read() }, { 10, 10 })
  for _, object in ipairs { group, counter, sampler } do
    object:close()
    t.raises(function()
      object:start()
    end, "closed")
  end
end)

t.test("a refusal by the system is nil, a message and a code", function()
  for _, refused in ipairs {
    { pc.group "4000000:0" },
    { pc.counter "4000000:0" },
    { pc.sampler { on = "4000000:0" } },
  } do
    t.equal({ refused[1], type(refused[2]), refused[3] }, { nil, "string", "ENOENT" })
  end
  local available, reason = pc.available "4000000:0"
  t.equal({ available, type(reason) }, { false, "string" })
end)

t.test("results, cases and comparisons", function()
  local r = saved "count-sweep"
  t.equal({ r:get("page-faults", { n = 200 }), r:entry("none", 1).status }, { 200, "undefined" })
  t.equal({ r:case(3):get "page-faults", r:case(3):entry("time").unit }, { 400, "ns" })
  t.equal(tostring(r):match "^.*%S", format.render(r):match "^.*%S")
  local b = saved "simulated-bench"
  b:fail_if "instructions > 150%"
  t.contains(select(2, pcall(b.fail_if, b, "instructions > 50%")), "instructions > 50%")
  t.equal(pc.diff(b, b, { threshold = "1%", fail_if = "instructions > 0%" }).paired, false)
end)

t.test("profiles, their views and their raw samples", function()
  t.need_exact_faults()
  local profile = pc.sample {
    touch { n = 100 },
    on = "page-faults",
    period = 10,
    events = "task-clock",
    stacks = "dwarf",
    stack_bytes = 4096,
    addresses = true,
    registers = true,
    memory = "1M",
    debuginfod = false,
  }
  check_names(
    profile,
    [[on triggers count lost skipped throttled dropped functions lines timeline cases stacks frames
    threads columns]]
  )
  check_names(profile.triggers[1], "name period levels samples weight")
  check_names(profile.timeline[1], "case start time samples weight values")
  t.equal(
    { profile.count, profile:get "page-faults", profile:entry("task-clock").unit },
    { 10, 100, "ns" }
  )
  for view in ("function line object thread caller region case"):gmatch "%S+" do
    local row = profile:by(view, { on = "page-faults", case = 1 })[1]
    t.equal(
      { row.samples, row.weight, row.share, row:get "page-faults" },
      { 10, 100, 1, 100 },
      view
    )
  end
  t.equal(profile.functions[1].total.share, 1)
  t.between(#profile:select { symbol = profile.functions[1].name }, 1, 10)
  local count = 0
  for sample in profile:samples() do
    count = count + 1
    check_names(sample, "time on period case pid tid cpu ip symbol object stack address registers")
    t.equal(
      { sample.region, sample.delta["page-faults"], sample.total["page-faults"] },
      { "pages", 10, 10 * count }
    )
  end
  t.equal(count, 10)

  local copy = release.folder .. "/recipes/format/samples.lua"
  local _, lines = format.render(profile, copy):gsub("touch_pages", "")
  t.between(lines, 10, math.huge, "0.1.0's format for raw samples")
end)

t.test("the helpers of formats", function()
  t.equal({
    format.value { value = 412.5, unit = "ns", status = "exact" },
    format.value { status = "denied" },
    format.quantity(16384, "B"),
    format.number(1204),
    format.percent(0.431, 1),
    format.change(1.031),
    format.counted(1200, "sample"),
    format.param("bytes", 4096),
    format.text "a\27",
    format.escape.html "<&",
    format.escape.markdown "a_b",
    format.escape.csv "-O2",
    format.escape.shell { "a b", "c" },
    format.json { 1, "a" },
  }, {
    "412.5 ns",
    "denied",
    "16 KiB",
    "1,204",
    "43.1%",
    "+3.10%",
    "1,200 samples",
    "4 KiB",
    "a\\x1b",
    "&lt;&amp;",
    "a\\_b",
    "'-O2",
    "'a b' c",
    '[1,"a"]',
  })
  local r = saved "count-sweep"
  t.equal(format.per(r, r.cases[2], r:entry("page-faults", 2), "item"), 1)
  t.equal(format.parameters(r.cases), { "n" })
  local rows = format.grid(r, { cases = r.cases, per = "item" })
  t.equal(#rows, 4)
  t.equal(
    format
      .render(r, format.template "{n} {page-faults:%d} {meta.commit} {seed} {none} {{}}\n")
      :match "[^\n]*",
    "100 100 abc 7 undefined {}"
  )
end)

t.test("reports, and what a format is given", function()
  local path, r = t.folder() .. "/report.txt", saved "count-user"
  local function mine(result, out)
    check_names(out, "width color unicode first state results index warn gather")
    out:write(out:paint("bold", result.kind), " ", out.index, " of ", #out.results, "\n")
  end
  pc.report({ r, r }, { format = mine, output = path, append = true })
  t.equal(t.read(path), "count 1 of 2\ncount 2 of 2\n")
  t.equal(t.run({ "-", stdin = 'require("pcrun").write "text"' }).out, "text")
end)

t.test("what pcrun says of itself and the machine", function()
  assert(pc.version:find "^%d+%.%d+%.%d+")
  check_names(pc.machine(), "host arch kernel cpus memory caches")
  t.contains(pc.source "stat", "pc.recipe")
  local built_in = pc.source()
  t.contains(
    " " .. table.concat(built_in.recipes, " "),
    table.unpack(release.names("recipes", "lua"))
  )
  t.contains(
    table.concat(built_in.formats, " "),
    table.unpack(release.names("recipes/format", "lua"))
  )
end)

t.test("a recipe is given each kind of parameter, from the command line and from Lua", function()
  local script = t.file(
    "mine.lua",
    [[
    local pc = require "pcrun"
    local param = pc.param
    return pc.recipe {
      summary = "Mine", description = "More", format = "csv", stream = "stderr",
      params = {
        param.string("first", nil, "", { positional = true, required = true }),
        param.size("size", "1K", "", { min = 1, max = 1 << 30 }),
        param.integer("count", 1, "", { short = { "n", "N" }, placeholder = "HOW_MANY" }),
        param.number("share", nil, "", { long = { "part" } }),
        param.duration("wait", nil, "", { unit = "ms" }),
        param.flag("per-thread", ""),
        param.flag("verbose", "", { short = "v", long = false, many = true }),
        param.choice("side", "left", "", { choices = { "left", "right" } }),
        param.list("sizes", nil, "", { of = "size" }),
        param.events("events", nil, "", { short = "e" }),
        param.command("command", nil, ""),
        param.refused({ "-B" }, "not here"),
      },
      run = function(p) print(pc.format.json(p)) end,
    }]]
  )
  local function given(run)
    t.equal(run.status, 0, run.err)
    return require("dkjson").decode(run.out)
  end
  local line = "one --size=4kb -vvN1e3 --part -0.5 --wait 20 --per-thread --side right "
    .. "--sizes 1K,2 --sizes 3 -e time ls -o x"
  t.equal(given(release.run(script .. " " .. line)), {
    first = "one",
    size = 4096,
    count = 1000,
    share = -0.5,
    wait = "20ms",
    per_thread = true,
    ["per-thread"] = true,
    verbose = 2,
    side = "right",
    sizes = { 1024, 2, 3 },
    events = { "time" },
    command = { "ls", "-o", "x" },
  })
  local env = { PCRUN_PATH = script:match "^(.*)/" }
  local p = given(t.run { "-", stdin = 'require "mine" { first = "two", size = "2K" }', env = env })
  t.equal({ p.first, p.size, p.side, p.per_thread }, { "two", 2048, "left", false })
  t.contains(t.run({ script, "--help" }).out, "Mine", "More", "HOW_MANY")
  t.contains(t.run({ script, "one", "-B", status = 2 }).err, "not here")
  for _, mistake in ipairs { "", "one --size 2G", "one --side up", "one -n x" } do
    t.equal(release.run(script .. " " .. mistake).status, 2, mistake)
  end
end)

for _, example in ipairs {
  { "misuse", "unknown event 'page-fautls'", pc.events, "page-fautls" },
  { "pc.fail", "it is over", pc.fail, "it is over", 2 },
  { "a missing file", "absent.json", pc.read, "absent.json" },
  { "an unknown option", "itreations", pc.count, { touch, itreations = 1 } },
  { "a kernel's refusal", "'n'", pc.count, { pc.kernel.spin { n = 1 }, events = "time" } },
  { "a command that cannot start", "absent", pc.bench, { pc.command { "/absent" } } },
} do
  t.test(("the error for %s is a string"):format(example[1]), function()
    local ok, problem = pcall(table.unpack(example, 3))
    t.equal({ ok, type(problem) }, { false, "string" })
    assert(problem:find(example[2], 1, true), problem)
    t.equal(
      { problem:match "^.*$", "" .. problem, tostring(problem) },
      { problem, problem, problem }
    )
  end)
end

t.test("a workload's own error comes back as it was raised", function()
  local mine = {}
  local _, problem = pcall(pc.count, {
    function()
      error(mine)
    end,
    events = "time",
  })
  assert(rawequal(problem, mine), tostring(problem))
end)
