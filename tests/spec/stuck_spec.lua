-- One signal ends a run whose workload does not return. Each workload sends that signal itself.
local native = require "harness.native"
local t = require "harness"

local SIGNALS = { HUP = 1, INT = 2, TERM = 15 }

local HEAD = [[
local pc = require "pcrun"
local lib = pc.load(%q)
local pid = require("pcrun.core").identity().pid
local function hang()
  io.popen("kill " .. pid):close()
  while true do
    pcall(function() while true do end end)
  end
end
local function compare(work, options)
  options = options or {}
  options[1], options.rounds, options.iterations, options.warmup = work, 1000, 1, 0
  local compared = pc.bench(options)
  print(compared.cases[1].rounds, table.concat(compared.notes, "; "))
end
]]

-- A run that is still there after a minute is killed, and so has another status.
local function run(code, name, signal)
  signal = signal or "TERM"
  local script = t.file("stuck.lua", HEAD:format(native.library "stuck") .. code)
  local ran = t.exec { "timeout", "-s", "KILL", "60", "env", "--default-signal", t.pcrun, script }
  t.equal(ran.status, 128 + SIGNALS[signal], ran.err)
  if name then
    t.contains(
      ran.err,
      ("the workload '%s' did not return within 0.5 s of SIG%s"):format(name, signal)
    )
  end
  return ran.out, ran.err
end

local function has_rounds(out)
  t.between(tonumber(out:match "(%d+)\t"), 1, 200)
  t.contains(out, "these are the rounds that finished")
end

t.test("each signal ends a comparison, which reports the rounds that finished", function()
  for name, signal in pairs { spins = "TERM", sleeps = "INT", allocates = "HUP" } do
    local code = ("compare(lib.%s { after = 200, signal = %d })"):format(name, SIGNALS[signal])
    local out = run(code, name, signal)
    has_rounds(out)
    t.contains(out, name .. " did not return")
  end
end)

t.test("an iteration that ends in time is not blamed", function()
  local out, err = run "compare(lib.is_slow { after = 200 })"
  has_rounds(out)
  t.lacks(out .. err, "did not return")
end)

t.test("a team and an isolated case report their rounds too", function()
  has_rounds(run("compare(lib.spins { after = 200 }, { threads = 2 })", "spins"))
  has_rounds(run("compare(lib.spins { after = 200, pid = pid }, { isolate = true })", "spins"))
end)

t.test("a build that runs in a worker hears of the signal", function()
  local other = t.file("other.so", t.read(native.library "stuck") .. "\0")
  local code = [[
    local other = pc.load(%q)
    compare(lib.spins { after = 200, pid = pid }, { [2] = other.is_slow { after = 2000 } })]]
  has_rounds(run(code:format(other), "spins"))
end)

t.test("a Lua workload is stopped, whatever it catches, and torn down", function()
  local code = [[
    local calls = 0
    compare(pc.workload {
      name = "loops",
      run = function() calls = calls + 1 return calls > 200 and hang() end,
      teardown = function() print "torn down" end,
    })]]
  local out = run(code, "loops")
  has_rounds(out)
  t.contains(out, "torn down")
end)

t.test("a set-up that does not return is named", function()
  run("compare(lib.in_setup)", "in_setup")
  run('compare(pc.workload { name = "slow", setup = hang, run = print })', "slow")
end)

t.test("a teardown that does not return loses no report", function()
  t.contains(run("compare(lib.in_teardown)", "in_teardown"), "1000\t")
  local code = 'compare(pc.workload { name = "slow", teardown = hang, run = os.clock })'
  t.contains(run(code, "slow"), "1000\t")
end)

t.test("what was cut short is torn down, and may crash in that", function()
  local out = run("compare(lib.with_teardown { after = 200 })", "with_teardown")
  has_rounds(out)
  t.contains(out, "torn down")
end)

t.test("a command beside it is torn down, however long that takes", function()
  local code = [[
    local tidy = pc.command { "true", teardown = pc.shell "sleep 0.8; echo tidied > done" }
    pc.bench { tidy, lib.spins }]]
  local done = t.folder() .. "/done"
  run(code:gsub("> done", "> " .. done), "spins")
  t.equal(t.read(done), "tidied\n")
end)

t.test("a profile with a duration shows where the workload is stuck", function()
  local code = [[
    local profile = pc.sample { lib.spins, on = "cpu-clock", duration = "100s" }
    print(profile:by("object")[1].name, table.concat(profile.notes, "; "))]]
  t.contains(run(code, "spins"), "stuck", "spins did not return")
end)

t.test("a count that was cut short has no value", function()
  local code = [[
    local counted = pc.count { lib.spins { pid = pid }, events = "task-clock", isolate = true }
    print(counted:get "task-clock", counted.cases[1].error)]]
  t.contains(run(code, "spins"), "nil\t", "spins was interrupted")
end)
