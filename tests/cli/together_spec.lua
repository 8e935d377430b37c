-- Commands that run at the same time on one CPU.
local native = require "harness.native"
local notes = require "pcrun.verb.bench.together-notes"
local pc = require "pcrun"
local t = require "harness"

local STEPS = native.program "steps"

local function bench(spec)
  spec.together, spec.rounds, spec.warmup = true, spec.rounds or 2, spec.warmup or 0
  return pc.bench(spec)
end

local function notes_of(result)
  return table.concat(result.notes, "\n")
end

local function words_in(path)
  local words = {}
  for word in t.read(path):gmatch "%S+" do
    table.insert(words, word)
  end
  return words
end

local function count(path, word)
  return select(2, t.read(path):gsub(word, ""))
end

local function await(name)
  return ("'%s' await %s"):format(STEPS, name)
end

t.test("the commands run at once, on the same single CPU, and only then", function()
  local cwd, before = t.folder(), require("pcrun.core").get_affinity()
  local function meeting(own, other)
    local line = "touch %s; %s; grep Cpus_allowed_list /proc/self/status >cpus-%s"
    return pc.shell { line:format(own, await(other), own), cwd = cwd, timeout = "10s" }
  end
  local result = bench { meeting("a", "b"), meeting("b", "a"), rounds = 1 }
  t.equal({ result.cases[1].exit, result.cases[2].exit, result.together }, { 0, 0, true })
  t.equal(t.read(cwd .. "/cpus-a"), t.read(cwd .. "/cpus-b"))
  assert(t.read(cwd .. "/cpus-a"):find ":%s*%d+\n$")
  t.equal(require("pcrun.core").get_affinity(), before)
  t.contains(notes_of(result), "shared its caches", "must not write the same files")
end)

t.test("CPU time comes first, and wall time has no value", function()
  local result = bench { pc.command "true", pc.command "true", events = "time" }
  local values = result.cases[2].values
  t.equal({ values[1].name, values[1].unit }, { "task-clock", "ns" })
  t.between(values[1].value, 1, 1e9)
  t.equal({ values[2].name, values[2].status, values[2].value }, { "time", "not-counted" })
  t.contains(values[2].reason, "share a CPU")
  t.equal(bench({ pc.command "true", control = true }).cases[2].values[1].name, "task-clock")
end)

t.test("a diff warns if only one side ran together", function()
  local one = pc.command "true"
  local apart = pc.bench { one, one, events = "max-rss", rounds = 2, warmup = 0 }
  local shared = bench { one, one }
  t.contains(notes_of(pc.diff(apart, shared)), "only one ran its commands together")
  t.lacks(notes_of(pc.diff(shared, shared)), "only one")
end)

t.test("where counters are denied, CPU time is user plus system", function()
  local saved, denying = t.folder() .. "/r.json", native.program "no_perf_events"
  local line = "'%s' '%s' bench --together -r 2 -w 0 true true --save '%s'"
  t.equal(t.exec({ "sh", "-c", line:format(denying, t.pcrun, saved) }).status, 0)
  local result = pc.read(saved)[1]
  local sum = result:get("user_time", 2) + result:get("system_time", 2)
  t.between(result:get("task-clock", 2), sum - 1, sum + 1)
  t.contains(notes_of(result), "user plus system")
end)

t.test("time that the hypervisor took is left out, and no more than that", function()
  local steal, root = require "pcrun.measure.steal", t.folder()
  assert(require("pcrun.core").make_folder(root .. "/proc"))
  t.file(
    root .. "/proc/stat",
    "cpu  1 2 3 4 5 6 7 9 0\ncpu1 1 2 3 4 5 6 7 0 0\ncpu10 1 2 3 4 5 6 7 9 0\n"
  )
  t.equal({ steal.so_far(1, root), steal.so_far(10, root) }, { 0, 90e6 })
  t.equal({ steal.most_between(0, 0), steal.most_between(70e6, 90e6) }, { 0, 30e6 })
  t.equal(steal.discount(125, 100, 30), 100)
  t.equal(steal.discount(200, 100, 30), 170)
  t.equal(steal.discount(98, 100, 30), 98)
end)

t.test("a shorter command keeps a longer one company, and its figures are for one run", function()
  t.need_breakpoints()
  local cwd = t.folder()
  -- The long one ends only once the short one has run five times, so it cannot have been alone.
  local short = pc.command {
    STEPS,
    "write",
    7,
    after = pc.shell { "echo >>runs; [ $(wc -l <runs) -lt 5 ] || touch enough", cwd = cwd },
  }
  local long = pc.command { STEPS, "await", "enough", "write", 21, cwd = cwd, timeout = "10s" }
  local event = "mem:0x20000000/8:w:u"
  local result = bench { short, long, events = event, rounds = 5 }
  t.equal({ result:get(event, 1), result:get(event, 2) }, { 7, 21 })
  t.equal(result:entry(event, 1).raw, 7)
  t.equal(result:entry(event, 2).change.ratio, 3)
end)

t.test("each of three commands is the first to start as often, between its own steps", function()
  local cwd, commands = t.folder(), {}
  for index, name in ipairs { "a", "b", "c" } do
    commands[index] = pc.shell {
      ("test -e ready-%s"):format(name),
      cwd = cwd,
      before = pc.shell { ("touch ready-%s; echo %s >>log"):format(name, name), cwd = cwd },
      -- Since they all have this step, none is started again.
      after = pc.shell { "rm -f ready-*; echo - >>log", cwd = cwd },
    }
  end
  commands.rounds = 6
  bench(commands)
  local words, firsts = words_in(cwd .. "/log"), { a = 0, b = 0, c = 0 }
  t.equal(#words, 36)
  for at = 1, #words, 6 do
    firsts[words[at]] = firsts[words[at]] + 1
    t.equal({ table.unpack(words, at + 3, at + 5) }, { "-", "-", "-" })
  end
  t.equal(firsts, { a = 2, b = 2, c = 2 })
end)

t.test("a command that could not be started again is warned of", function()
  local step = pc.command "true"
  local short = pc.command { "true", before = step, name = "short" }
  local long = pc.command { STEPS, "spin", 100000000, before = step, name = "long" }
  local said = notes_of(bench { short, long, rounds = 1 })
  t.contains(said, "short ended early", "steps of its own")
  t.lacks(said, "long ended early")
end)

t.test("a command that waits, or has several threads busy, is warned of", function()
  local spin = 100000000
  local said = notes_of(bench {
    pc.command { STEPS, "spin", spin, name = "plain" },
    pc.command { STEPS, "fork", 1, "spin", spin, name = "parent" },
    pc.command { "sleep", "0.3", name = "sleeper" },
    pc.command { STEPS, "thread", 1, "spin", spin, "spin", spin, name = "pair" },
    rounds = 1,
  })
  t.contains(said, "sleeper waits", "pair can use several CPUs")
  t.equal(select(2, said:gsub("warning", "")), 2, said)
end)

t.test("a failure names its command, stops the others and takes every step", function()
  local cwd = t.folder()
  local function noting(word)
    return pc.shell { "echo " .. word .. " >>log", cwd = cwd }
  end
  local endless = pc.command { "sleep", "100", after = noting "after", teardown = noting "down" }
  local failing = pc.shell { "echo oh >&2; exit 4", name = "bad", after = noting "later" }
  t.raises(function()
    bench { endless, failing }
  end, "bad: exited with status 4; it said: oh")
  t.equal(words_in(cwd .. "/log"), { "after", "later", "down" })
end)

t.test("a timeout allows for the sharing, and fails only the command that passed it", function()
  local stuck, quick = pc.command { "sleep", "100" }, pc.command "true"
  local result = bench { quick, stuck, quick { name = "other" }, timeout = "200ms" }
  t.equal(result.cases[2].error, "timed out after 0.6 s")
  t.equal({ result.cases[1].rounds, result.cases[3].rounds }, { 2, 2 })
end)

t.test("Ctrl-C stops every command, and reports the whole rounds", function()
  local cwd = t.folder()
  local line = "echo >>runs; [ $(wc -l <runs) -le 4 ] || { kill -INT $(cat pid); exec sleep 100; }"
  local script = 'echo $$ >pid; exec "$0" bench --together -w 0 -r 9 -p true --control "$1"'
  local run = t.exec { "sh", "-c", script, t.pcrun, line, cwd = cwd }
  t.equal(run.status, 130)
  t.contains(run.out, "2 rounds", "interrupted")
  t.between(count(cwd .. "/runs", "\n"), 5, 6)
end)

t.test("a sweep of ten commands runs together, and a gate judges them", function()
  t.need_breakpoints()
  local event = "mem:0x20000000/8:w:u"
  local words = { "bench", "--together", "-r", "5", "-w", "0", "-e", event, status = 3 }
  local more = { STEPS .. " write {n}", "-s", "n=10..19", "--fail-if", event .. " > 85%" }
  table.move(more, 1, #more, #words + 1, words)
  local run = t.run(words)
  t.contains(run.err, "write 19, n=19: +90.0%\n")
  t.lacks(run.err, "n=18")
end)

t.test("what cannot run together is refused", function()
  local one = pc.command "true"
  local function refused(spec, ...)
    t.raises(function()
      bench(spec)
    end, ...)
  end
  refused({ one, pc.kernel.spin }, "'together' is for commands, and spin is not one")
  refused({ one }, "two commands or more")
  refused({ one, one, fail_if = "time > 2%" }, "wall time means nothing", "task-clock")
  refused({ one, one, fail_if = "bytes-per-second < -2%" }, "wall time means nothing")
  refused({ pc.command { "true", "{n}" }, sweep = { n = pc.range(1, 65) }, compare = "n" }, "64")
  t.contains(t.run({ "bench", "--together", "x.c", status = 2 }).err, "--together is for commands")
end)

t.test("it is suggested only where commands that keep one CPU busy are unclear", function()
  local function suggestion(cpus, time, verdict)
    local base = { unit = "ns", value = time, low = time }
    local own = { unit = "ns", value = time, low = time, change = { verdict = verdict } }
    local facts = { { most_cpus = 1 }, { most_cpus = cpus } }
    return notes.suggestion({ { values = { base } }, { values = { own } } }, facts)
  end
  t.contains(suggestion(0.98, 1e8, "unclear"), "--together")
  t.equal(suggestion(0.98, 1e8, "higher"), nil)
  t.equal(suggestion(0.3, 1e8, "unclear"), nil)
  t.equal(suggestion(1.9, 1e8, "unclear"), nil)
  t.equal(suggestion(0.98, 1e6, "unclear"), nil)
  t.equal(suggestion(nil, 1e8, "unclear"), nil)
end)
