-- A command's steps and failures: what runs after a signal, and what the messages call things.
local pc = require "pcrun"
local t = require "harness"

-- Runs pcrun in a new folder, where the file `pid` names it.
local function run(...)
  local cwd = t.folder()
  local script = 'echo $$ >pid; : >log; exec env --default-signal "$@"'
  local ran = t.exec { cwd = cwd, "sh", "-c", script, "sh", t.pcrun, ... }
  return ran, (t.read(cwd .. "/log"):gsub("\n", " "))
end

local function signal(name)
  return ("kill -%s $(cat pid); exec sleep 100"):format(name)
end

local AFTER, CLEANUP = "--conclude=echo after >>log", "--cleanup=echo cleanup >>log"

t.test("the steps that tidy up run after each signal", function()
  for name, status in pairs { INT = 130, TERM = 143, HUP = 129 } do
    local ran, log = run("bench", AFTER, CLEANUP, signal(name), "true")
    t.equal({ ran.status, log }, { status, "after cleanup cleanup " }, name)
  end
  local ran, log = run("stat", "--post", "echo post >>log", "sh", "-c", signal "INT")
  t.equal({ ran.status, log }, { 130, "post " })
end)

t.test("a slow cleanup is waited for in an isolated comparison too", function()
  local ran, log = run("bench", "--isolate", "--cleanup=sleep 1.2; echo done >>log", signal "TERM")
  t.equal({ ran.status, log }, { 143, "done " })
end)

t.test("they undo a step that the signal cut short, and none that never began", function()
  t.equal(
    select(2, run("bench", "--prepare", signal "INT", AFTER, CLEANUP, "true")),
    "after cleanup "
  )
  t.equal(
    select(2, run("bench", "--setup", signal "INT", AFTER, CLEANUP, "true", "true")),
    "cleanup "
  )
end)

t.test("every verb runs a teardown after a signal", function()
  for _, verb in ipairs { "count", "sample" } do
    local text =
      "local pc = require 'pcrun'; return pc.%s { pc.shell { %q, teardown = pc.shell %q } }"
    local script = t.file("s.lua", text:format(verb, signal "TERM", "echo down >>log"))
    local ran, log = run(script)
    t.equal({ ran.status, log }, { 143, "down " }, verb)
  end
end)

t.test("a cleanup that fails after a signal is named, and the report is kept", function()
  local line = "echo >>log; [ $(wc -l <log) -lt 3 ] || { " .. signal "INT" .. "; }"
  local ran = run("bench", "-w", "0", "--cleanup", "exit 5", line)
  t.equal(ran.status, 130)
  t.contains(ran.out, "2 rounds")
  t.contains(ran.err, "the --cleanup step 'exit 5' failed")
end)

t.test("a second signal gets out of a cleanup that hangs", function()
  local ran, log =
    run("bench", "--cleanup", "echo in >>log; sleep 0.6; " .. signal "TERM", signal "INT")
  t.equal({ ran.status, log }, { 143, "in " })
end)

t.test("a step that fails is called by its flag", function()
  for _, flag in ipairs { "--setup", "--prepare", "--conclude", "--cleanup" } do
    local ran = t.run { "bench", "-r", "1", "-w", "0", flag, "exit 4", "true", status = 1 }
    t.contains(ran.err, ("the %s step 'exit 4' failed"):format(flag))
  end
  t.contains(t.run({ "stat", "--post", "false", "true", status = 1 }).err, "the --post step")
end)

t.test("a word that only a shell knows gets the advice to use one", function()
  for _, line in ipairs { "cd /", "export A", "ulimit -n", ":" } do
    t.contains(t.run({ "bench", line, status = 127 }).err, "built into the shell", "--shell")
  end
  t.contains(t.run({ "bench", ". ./x", status = 126 }).err, "--shell")
  t.contains(t.run({ "bench", "source x", status = 127 }).err, "bash -c")
  t.lacks(t.run({ "bench", "cdx", status = 127 }).err, "shell")
end)

local FLAKY = "echo >>log; [ $(($(wc -l <log) % 4)) != 0 ]"

t.test("failed runs that are in the figures are counted", function()
  -- The fourth run is the warm-up's last, and is not in them.
  t.contains(
    run("bench", "-i", "-w", "4", "-r", "12", "-n", "f", FLAKY).out,
    "f: 3 of 12 runs failed"
  )
  t.contains(run("stat", "-r", "9", "sh", "-c", FLAKY).err:gsub("%s+", " "), "2 of 9 runs failed")
  local counted = pc.count { pc.shell { FLAKY, cwd = t.folder() }, iterations = 4, repeats = 3 }
  t.equal(counted.cases[1].failed_runs, 3)
  t.contains(table.concat(counted.notes), "3 of 12 runs failed")
  t.equal(pc.count({ pc.command "true", iterations = 2 }).cases[1].failed_runs, nil)
end)
