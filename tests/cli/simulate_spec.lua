-- --simulate on the command line: starting, ending, and what it leaves behind.

local core = require "pcrun.core"
local geometry = require "pcrun.measure.simulate.geometry"
local pc = require "pcrun"
local simulated = require "harness.simulated"
local t = require "harness"

local SPIN = [[
  local pc = require "pcrun"
  return pc.count {
    pc.kernel.sort { n = 1000 },
    pc.kernel.spin { n = tonumber(...), name = "spin" },
    events = "instructions",
  }
]]

simulated.test("runs repeat to the instruction, and a gate between them sees 0.1%", function()
  local folder, scratch = t.folder(), t.folder() .. "/50% of it"
  assert(core.make_folder(scratch))
  local function run(name, n)
    local path = folder .. "/" .. name
    t.run { "-", n, "--simulate", "--save", path, stdin = SPIN, env = { TMPDIR = scratch } }
    return path, pc.read(path)[1]
  end
  local old_path, old = run("old", 1000000)
  local _, new = run("new", 1001000)
  t.equal(new:get("instructions", 1), old:get("instructions", 1))
  t.equal(core.list_folder(scratch), {})

  -- Cases are matched by their parameters.
  new.cases[2].params = old.cases[2].params
  local new_path = t.file("new", pc.format.render(new, "json"))
  t.run { "diff", old_path, old_path, "--fail-if", "instructions > 0%" }
  t.run { "diff", old_path, new_path, "--fail-if", "instructions > 0.11%" }
  t.run { "diff", old_path, new_path, "--fail-if", "instructions > 0.09%", status = 3 }

  local damaged = t.file("damaged", (t.read(old_path):gsub('"llc":', '"other":')))
  t.contains(t.run({ "report", damaged, status = 1 }).err, "simulation.caches.llc is missing")
end)

simulated.test("stat shows instructions, branches and caches, and nothing uncounted", function()
  local run = t.run { "stat", "--simulate", "--simulate-cache", "l1d=64K:4", "--strict", "true" }
  for _, name in ipairs { "instructions", "branch%-misses", "L1%-dcache%-load%-misses" } do
    assert(run.err:find("%d  " .. name .. " [^\n]*simulated\n"), run.err)
  end
  t.contains(run.err, "L1d 64 KiB 4-way")
  t.lacks(run.err, "not counted")
  t.lacks(run.err, "elapsed")
end)

simulated.test("-x has whole counts, and warns of those that are missing", function()
  -- The shell waits until its child is running, since one that is killed sooner leaves no trace.
  local line = "mkfifo up; (echo >up; while :; do :; done) & read _ <up; kill -KILL $!; wait"
  local run =
    t.run { "--simulate", "stat", "-x,", "-e", "instructions", "sh", "-c", line, cwd = t.folder() }
  t.contains(run.err, "pcrun: sh: counts are missing for 1 process")
  assert(run.err:find "\n%d+,simulated,instructions", run.err)
end)

simulated.test("the scratch folder is private, and goes after Ctrl-C or SIGTERM", function()
  -- The command asks for the signal, so it comes while both simulators are running.
  local ask = 'stat -c %a "$TMPDIR"/* >"$1"; kill -$2 $(cat "$3"); while :; do :; done'
  for name, status in pairs { INT = 130, TERM = 143 } do
    local folder, scratch = t.folder(), t.folder()
    local run = t.exec {
      "sh",
      "-c",
      'echo $$ >"$3/pid"; exec "$0" --simulate stat sh -c "$1" sh "$3/mode" "$2" "$3/pid"',
      t.pcrun,
      ask,
      name,
      folder,
      env = { TMPDIR = scratch },
    }
    t.equal(run.status, status, run.err)
    t.equal({ t.read(folder .. "/mode"), core.list_folder(scratch) }, { "700\n", {} })
  end
end)

simulated.test("a workload with an instruction that Valgrind lacks names the cause", function()
  t.need_machine(pc.machine().arch == "x86_64", "an x86-64 CPU")
  local scratch = t.folder()
  local script = [[
    local source = 'void wide(void) { __asm__(".byte 0x62, 0xf1, 0x7d, 0x48, 0xfe, 0xc0"); }'
    require("pcrun").compile({ source = source }):call "wide"
  ]]
  local run = t.run { "--simulate", "-", stdin = script, env = { TMPDIR = scratch }, status = 132 }
  t.contains(run.err, "the simulator cannot run an instruction in wide", "AVX-512")
  t.equal(core.list_folder(scratch), {})
end)

t.test("Valgrind missing is one message, and no script has run", function()
  local run =
    t.run { "--simulate", "-", stdin = "print 'ran'", env = { PATH = t.folder() }, status = 1 }
  t.equal(run.out, "")
  t.equal(run.err, "pcrun: --simulate needs Valgrind, which is not on the PATH; install valgrind\n")
end)

simulated.test("a scratch folder that cannot be made is named", function()
  local run = t.run { "--simulate", "-", env = { TMPDIR = "/no/such/folder" }, status = 1 }
  t.contains(run.err, "cannot make a scratch folder in /no/such/folder")
end)

t.test("a cache that Callgrind cannot have is refused, with one that it can", function()
  for choice, cause in pairs {
    ["l2=1M"] = "takes l1d, l1i or llc",
    ["l1d=big"] = "SIZE:WAYS:LINE",
    ["l1d=48K:8:64"] = "must be a power of two",
    ["l1d=48K:12:48"] = "a line must be a power of two",
    ["llc=2G"] = "up to 1G",
  } do
    t.contains(t.run({ "--simulate", "--simulate-cache", choice, "-", status = 2 }).err, cause)
  end
end)

t.test("the caches are the machine's, in the nearest shape that Callgrind takes", function()
  local machine = {
    { level = 1, kind = "data", bytes = 48 << 10, ways = 12, line = 64 },
    { level = 2, kind = "unified", bytes = 2 << 20, ways = 16, line = 64 },
    { level = 3, kind = "unified", bytes = 36 << 20, ways = 12, line = 64 },
  }
  t.equal(geometry.choose({}, machine), {
    l1d = { bytes = 48 << 10, ways = 12, line = 64 },
    l1i = { bytes = 32 << 10, ways = 8, line = 64 },
    llc = { bytes = 36 << 20, ways = 18, line = 64 },
  })
  local chosen = geometry.choose({ "l1d=32K", "l1i=48K,llc=1M:4:128" }, machine)
  t.equal(chosen.l1d, { bytes = 32 << 10, ways = 16, line = 64 })
  t.equal(chosen.l1i, { bytes = 48 << 10, ways = 12, line = 64 })
  t.equal(chosen.llc, { bytes = 1 << 20, ways = 4, line = 128 })
end)
