-- The flags of 0.1.0, with today's recipes and with a user's copies of its own.

local pc = require "pcrun"
local release = require "harness.release"
local simulated = require "harness.simulated"
local t = require "harness"

local cpu = t.read("/proc/self/status"):match "Cpus_allowed_list:%s*(%d+)"

-- For each recipe, lines to run and what each must print. `{a,b}` stands for every spelling of a
-- flag. A line that is `privileged` may be refused by the system, but never as a mistake.
local LINES = {
  stat = {
    { "{-e,--event,--events} minor-faults {-c,--command,--} true", "minor%-faults" },
    { "{-M,--metrics} 'answer = 6 * 7' true", "42" },
    { "{-d,-dd,-ddd,--detailed} --format json true", "L1%-dcache" },
    { "{-n,--null} --passes {-i,--no-inherit} {-B,--big-num} true", "time elapsed" },
    { "{-p,--pid} $PPID --per-thread --timeout 5", "process %d+.*pcrun%-%d+" },
    { "{-t,--tid} $PPID true", "thread %d+" },
    { "{-a,-s,--all-cpus} {-A,--no-aggr} -e cpu-clock true", "CPU%d", privileged = true },
    { "{-C,--cpu} " .. cpu .. " true", "CPU", privileged = true },
    { "{-G,--cgroup} absent true", "absent", status = 1 },
    { "{-r,--repeat} 2 --pre 'echo a' --post 'echo c' echo b", "^a\nb\nc\na\nb\nc\n" },
    { "{-I,--interval-print} 5 --interval-count 2 --summary sleep 9", "Totals for sleep 9" },
    { "{-D,--delay} 1 sleep 0.02", "task%-clock" },
    { "-D -1 --control fifo:ctl,ack sh -c 'echo enable >ctl; head -c 4 ack'", "^ack\n" },
    { "{-x,--field-separator} ';' -e page-faults true", "^%d+;;page%-faults" },
    { "{-j,--json,--json-output} -e page-faults true", '"event" : "page%-faults' },
    { "-o log --append -n true && cat log", "^before\n.*time elapsed" },
  },
  record = {
    { "{-e,--event,--events} page-faults:u {-c,--count} 2 true", "samples of page%-faults:u" },
    { "{-F,--freq} 999 {-M,--metrics} minor-faults --format json true", '"frequency":999' },
    { "-e page-faults:u {-g,--stacks} {-i,--no-inherit} true", "self +total" },
    { "-e page-faults:u --call-graph dwarf,1024 --top 1 --debuginfod true", "self +total" },
    { "-e page-faults:u {-d,--data} --by region {-m,--mmap-pages} 16 --memory 1M true", "region" },
    { "-e page-faults:u --symbol absent true", "no samples of the symbol 'absent'" },
    { "{-p,--pid,-t,--tid} $PPID --timeout 5ms", "samples" },
    { "{-a,--all-cpus} -e cpu-clock:u true", "samples", privileged = true },
    { "{-C,--cpu} " .. cpu .. " -e cpu-clock:u true", "samples", privileged = true },
    { "{-G,--cgroup} absent true", "absent", status = 1 },
  },
  bench = {
    {
      "{-e,--events} minor-faults {-r,--rounds} 3 {-w,--warmup} 1 true",
      "minor%-faults.*3 rounds",
    },
    { "{-d,--duration} 20ms --precision 50% --threshold 5% --control true", "control" },
    { "-r 2 {-n,--name} one -n two --baseline two --pin " .. cpu .. " true true", "one.*two" },
    { "-r 2 {-s,--sweep} n=1..3+2 --compare n 'true {n}'", "\n +1 .*\n +3 .*%% +unclear" },
    { "-r 2 {-i,--ignore-failure} --shell --input log 'exit 1'", "2 rounds" },
    { "-r 2 --isolate --timeout 1m true false", "false.*status 1" },
    {
      "-r 1 -w 0 --setup 'printf s >log' {-p,--prepare} 'printf p >>log' "
        .. "--conclude 'printf c >>log' --cleanup 'printf e >>log' true >/dev/null && cat log",
      "^spce",
    },
    { "-r 9 -e page-faults --fail-if 'page-faults > 1' true", "page%-faults > 1", status = 3 },
    {
      "$RELEASE/workloads.c --filter turn --flags=-O0 --flags=-O1 --processes 2 -r 6 -w 1",
      "%-O0.*%-O1",
      needs = "cc",
    },
    {
      "$RELEASE/workloads.c --filter turn --flags=-O0 --cold --threads 1 -r 1 --iterations 1",
      "turn",
      needs = "cc",
    },
  },
  diff = {
    {
      "$RESULTS/bench-sweep.json $RESULTS/bench-sweep.json --threshold 1% --fail-if 'time > 50%'",
      "unpaired",
    },
    { "$RESULTS/diff.json $RESULTS/absent.json", "absent%.json", status = 1 },
    { "$RESULTS/bench.json $RESULTS/bench.json --fail-if 'time > 1ns'", "time > 1ns", status = 3 },
    { "$RESULTS/profile-stacks.json $RESULTS/profile-stacks.json", "heavy" },
  },
  report = {
    {
      "$RESULTS/profile-stacks.json --by line --symbol heavy --on cpu-clock:u --top 1",
      "73%.0%%.*split%.c:3",
    },
    { "- <$RESULTS/stat.json", "page%-faults" },
  },
  list = {
    { "--available --names minor-f", "^minor%-faults\n$" },
    { "ipc", "instructions / cycles" },
  },
  show = { { "", "stat.*table" }, { "format/stat", "return function" }, { "stat", "pc%.recipe" } },
  doctor = { { "--root .", "software events" } },
  memory = {
    {
      "--min 4K --max 8K --duration 5ms --op load,copy --pages normal --pin " .. cpu,
      "latency.*copy",
    },
  },
  branches = { { "--max 16 --duration 5ms --pin " .. cpu, "pattern" } },
}

-- The line once for each spelling. Flags with fewer spellings than others repeat their last.
local function spellings(line)
  local lines, has_more = {}, true
  while has_more do
    has_more = false
    local turn = #lines + 1
    lines[turn] = line:gsub("{(%-[^}]*)}", function(list)
      local words = {}
      for word in list:gmatch "[^,]+" do
        table.insert(words, word)
      end
      has_more = has_more or #words > turn
      return words[math.min(turn, #words)]
    end)
  end
  return lines
end

local function check(line, expected, search_path)
  if expected.needs then
    t.need_program(expected.needs)
  end
  local cwd = t.folder()
  t.file(cwd .. "/log", "before\n")
  if line:find "fifo:" then
    t.exec { "mkfifo", "ctl", "ack", cwd = cwd }
  end
  local env = {
    PCRUN_PATH = search_path,
    RELEASE = release.folder,
    RESULTS = release.folder .. "/results",
    DEBUGINFOD_URLS = false,
  }
  local run = release.run(line, { cwd = cwd, env = env })
  local text = run.out .. run.err
  local what = ("pcrun %s printed:\n%s"):format(line, text)
  t.lacks(text, "stack traceback") -- a profile of all CPUs may show Lua's luaL_traceback
  if expected.privileged and text:find "perf_event_paranoid" then
    t.between(run.status, 0, 1, what)
  else
    t.equal(run.status, expected.status or 0, what)
    assert(text:find(expected[2]), ("nothing matches %q; %s"):format(expected[2], what))
  end
end

for _, recipe in ipairs(release.names("recipes", "lua")) do
  for _, expected in ipairs(LINES[recipe]) do
    local lines = spellings(expected[1])
    t.test(("%s %s"):format(recipe, expected[1]), function()
      for _, line in ipairs(lines) do
        check(recipe .. " " .. line, expected)
      end
    end)
    t.test(("a copy of %s in PCRUN_PATH: %s"):format(recipe, lines[1]), function()
      check(recipe .. " " .. lines[1], expected, release.own_copies.PCRUN_PATH)
    end)
  end

  local path = ("%s/recipes/%s.lua"):format(release.folder, recipe)
  t.test(("a copy of %s runs by its path"):format(recipe), function()
    local first = LINES[recipe][1]
    check(("$RELEASE/recipes/%s.lua %s"):format(recipe, spellings(first[1])[1]), first)
  end)

  t.test(("every flag in the help of 0.1.0's %s is run above"):format(recipe), function()
    local typed = {}
    for _, expected in ipairs(LINES[recipe]) do
      for flag in expected[1]:gmatch "%-[%w-]+" do
        typed[flag] = true
      end
    end
    local help = t.run({ path, "--help" }).out
    t.contains(help, "Usage:")
    for line in help:gsub("\nCommon options.*", ""):gmatch "\n  +(%-[^\n]*)" do
      for flag in line:gsub("  .*", ""):gmatch "%-[%w-]+" do
        assert(typed[flag], flag .. " is never typed")
      end
    end
  end)
end

t.test("PCRUN_PATH, and then the user's folder, replace a built-in recipe", function()
  local config = t.folder()
  t.exec { "mkdir", config .. "/pcrun" }
  t.file(config .. "/pcrun/stat.lua", "print 'configured'")
  local env = { XDG_CONFIG_HOME = config }
  t.equal(t.run({ "stat", env = env }).out, "configured\n")
  env.PCRUN_PATH = "/absent:" .. t.file("stat.lua", "print 'on the path'"):match "^(.*)/"
  t.equal(t.run({ "stat", env = env }).out, "on the path\n")
end)

local function script(code)
  return t.file("script.lua", 'local pc = require "pcrun"\n' .. code)
end

t.test("the common options work before and after a script's name", function()
  local path = script 'print(...) return pc.count { pc.kernel.spin { n = 9 }, events = "time" }'
  local options =
    "--format csv %s report --save saved --seed 7 --meta a=b --meta c=d --strict --quiet"
  for _, line in ipairs {
    ("%s %s word -- --seed"):format(options:format "-o", path),
    ("%s word %s -- --seed"):format(path, options:format "--output"),
  } do
    local cwd = t.folder()
    t.equal(release.run(line, { cwd = cwd }), { status = 0, out = "word\t--seed\n", err = "" })
    t.contains(t.read(cwd .. "/report"), "case,n,name,value,unit,status", "\nspin,9,time,")
    local result = pc.read(cwd .. "/saved")[1]
    t.equal({ result.format, result.seed, result.meta }, { "pcrun/1", 7, { a = "b", c = "d" } })
  end
  t.contains(t.run({ "--version" }).out, "pcrun " .. pc.version)
  t.contains(t.run({ "--help" }).out, "Usage:", table.unpack(release.names("recipes", "lua")))
end)

simulated.test("--simulate and --simulate-cache", function()
  local saved = t.folder() .. "/saved.json"
  local path = script 'return pc.count { pc.kernel.spin { n = 100000 }, events = "instructions" }'
  t.run { "--simulate", "--simulate-cache", "l1d=16K:4:64", "--save", saved, path }
  local result = pc.read(saved)[1]
  simulated.near(result:get "instructions", 100000)
  t.equal(result.simulation.caches.l1d, { bytes = 16384, ways = 4, line = 64 })
end)
