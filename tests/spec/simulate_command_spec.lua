-- Known answers for commands under --simulate. The whole file runs in one simulator.

local pc = require "pcrun"
local simulated = require "harness.simulated"
local t = require "harness"

if not simulated.enter() then
  return
end

local WORK = 1000000

local built

local function family(...)
  if not built then
    t.need_program "cc"
    local path = t.folder() .. "/family"
    local run = t.exec {
      "cc",
      "-O1",
      "-g",
      "-D_GNU_SOURCE",
      "-pthread",
      "-o",
      path,
      "tests/fixtures/family.c",
    }
    t.equal(run.status, 0, run.err)
    built = path
  end
  return pc.command { built, ... }
end

t.test("threads, forks, spawns and execs are each counted once, by function too", function()
  local p = pc.sample { family "tree", stacks = true }
  t.equal(p.functions[1].name, "work")
  t.between(p.functions[1].weight, 7 * WORK, 7 * WORK + 20)
  t.equal(p:get "instructions", p.triggers[1].weight)
  t.equal(#p:by "thread", 4)
  t.equal(#p.notes, 1, "no counts are missing or doubled")
  t.contains(p.notes[1], "calls another from several places")

  local totals = {}
  for _, row in ipairs(p.functions) do
    totals[row.name] = row.total.weight // WORK
  end
  t.equal(totals.main, 6, "stacks go on across a fork, and start afresh in a thread")
end)

t.test("a command counts the same each time, and has no time", function()
  local r = pc.count { family(), events = "instructions", repeats = 2 }
  t.between(r:get "instructions", WORK, 1.5 * WORK)
  t.equal({ r:entry("instructions").spread, r.cases[1].time }, { 0 })
end)

t.test("inherit = false leaves out children, but not an exec", function()
  local r = pc.count { family "tree", events = "instructions", inherit = false }
  t.between(r:get "instructions", 3 * WORK, 3.9 * WORK)
  t.contains(r.notes[1], "counts all its threads")
end)

t.test("counts that are missing or doubled have a note", function()
  local DOUBLED = "in 1 process the parent's work is counted again"
  t.contains(pc.count({ family "raw-fork", events = "instructions" }).notes[1], DOUBLED)
  local r = pc.count { family "behind-its-back", events = "instructions" }
  t.contains(
    table.concat(r.notes, "\n"),
    "counts are missing for 1 process, killed",
    "in 1 process the work before an exec is missing",
    DOUBLED -- its raw fork follows an ordinary one
  )
end)

t.test("an instruction that Valgrind lacks is told from the program's own trap", function()
  t.need_machine(pc.machine().arch == "x86_64", "an x86-64 CPU")
  t.raises(function()
    pc.count { family "avx512", events = "instructions" }
  end, "cannot run an instruction in main (family.c:")
  local r = pc.count { family "trap", events = "instructions" }
  t.equal({ r.cases[1].signal, r.notes }, { "SIGILL", {} })
end)

t.test("a command keeps its environment, folder, streams and status", function()
  local folder = t.folder()
  local r = pc.count {
    pc.command {
      "sh",
      "-c",
      'echo "$WORD $PWD"; exit 7',
      env = { WORD = "kept" },
      cwd = folder,
      stdout = folder .. "/out",
    },
    events = "instructions",
  }
  t.equal({ r.cases[1].exit, t.read(folder .. "/out") }, { 7, "kept " .. folder .. "\n" })
  t.raises(function()
    pc.count { pc.command { "no-such-program" } }
  end, "no-such-program: command not found")
  local script = t.file("script", "#!/no/such/shell\n")
  t.equal(t.exec({ "chmod", "+x", script }).status, 0)
  t.raises(function()
    pc.count { pc.command { script } }
  end, "its interpreter /no/such/shell is missing")
end)
