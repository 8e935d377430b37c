-- A library built with 0.1.0's workload.h loads, and runs under every verb.

local pc = require "pcrun"
local release = require "harness.release"
local simulated = require "harness.simulated"
local t = require "harness"

for _, language in ipairs { "c", "c++" } do
  local path

  local function test(name, body)
    t.test(("%s: %s"):format(language, name), function()
      path = path or release.library(language)
      body(pc.load(path))
    end)
  end

  test("its workloads, functions and symbols are found", function(lib)
    local names = {}
    for name in pairs(lib) do
      table.insert(names, name)
    end
    table.sort(names)
    t.equal(names, { "echo", "faults", "refuse", "turn" })
    t.equal(lib:call("add", 1, 2, 3, 4, 5, 6), 21)
    t.equal(lib:call("scale", pc.double(1.5), pc.float(4), 7), 42)
    local copy = pc.buffer(8)
    pc.load("libc.so.6"):call("memcpy", copy, lib:address "abi_version", 8)
    t.equal(string.unpack("I8", copy:read(0, 8)), 1)
  end)

  test("pc.count leaves out set-up and suspended blocks", function(lib)
    t.need_exact_faults()
    local r = pc.count { lib.faults { pages = 7 }, events = "page-faults", iterations = 3 }
    t.equal({ r:get "page-faults", r.cases[1].items, r.cases[1].iterations }, { 21, 7, 3 })
    r = pc.count { lib.faults, events = "page-faults", threads = 2 }
    t.equal({ r:get "page-faults", r.cases[1].parts[2]:get "page-faults" }, { 20, 10 })
  end)

  test("pc.bench gives an iteration's cost, and the ratio", function()
    t.need_exact_faults()
    -- Fresh processes refuse a library that the script has called into.
    local lib = pc.load(t.file("copy.so", t.read(path)))
    local cases = { lib.faults, lib.faults { pages = 30, name = "more" } }
    for _, processes in ipairs { false, 2 } do
      local b = pc.bench {
        events = "page-faults",
        rounds = 10,
        iterations = 2,
        warmup = 1,
        processes = processes or nil,
        table.unpack(cases),
      }
      local more = b:entry("page-faults", "more")
      t.equal({ more.value, more.change.ratio, more.change.verdict }, { 30, 3, "higher" })
    end
  end)

  test("pc.sample finds its function and its region", function(lib)
    t.need_exact_faults()
    local profile = pc.sample { lib.faults, on = "page-faults", addresses = true, iterations = 5 }
    t.equal({ profile.count, profile:by("region")[1].name }, { 50, "arena" })
    t.contains(profile.functions[1].name, "pcrun_run_faults")
  end)

  test("it runs n iterations, between one set-up and one teardown", function(lib)
    t.equal(
      pc.count({ lib.turn, events = { lib:counter "turns" }, iterations = 123 }):get "turns",
      123
    )
    local r = pc.count {
      function()
        local job <close> = lib.faults:prepare()
        job:run(2)
      end,
      events = { lib:counter "setups", lib:counter "teardowns" },
    }
    t.equal({ r:get "setups", r:get "teardowns" }, { 1, 1 })
  end)

  test("it is given its parameters, seed and thread, and leaves notes", function(lib)
    local function notes(call)
      call.events = "time"
      return table.concat(pc.count(call).notes, "\n")
    end
    t.contains(notes { lib.echo }, "size -1, share 0.5, word none, seed 1, thread 0 of 1")
    t.contains(
      notes { lib.echo { size = "4K", share = 0.25, word = "yes" }, seed = 9 },
      "size 4096, share 0.25, word yes, seed 9"
    )
    t.contains(notes { lib.echo { size = true }, threads = 2 }, "size 1,", "thread 1 of 2")
  end)

  test("its answers are compared", function()
    local function notes(answer)
      local script = [[
        local pc = require "pcrun"
        local turn = pc.load(arg[1]).turn
        local other = turn { answer = tonumber(arg[2]), name = "other" }
        return pc.bench { turn, other, rounds = 5, iterations = 9 }]]
      local run = t.run { "-", path, answer, stdin = script }
      return run.out .. run.err
    end
    t.contains(notes(43), "different answers")
    t.lacks(notes(42), "different answers")
  end)

  test("its failures and a misspelt parameter are errors", function(lib)
    t.raises(function()
      pc.count { lib.refuse, events = "time" }
    end, "the first reason")
    t.contains(
      pc.count({ lib.refuse, events = "time", isolate = true }).cases[1].error,
      "first reason"
    )
    t.raises(function()
      lib.faults { pagse = 1 }
    end, "pagse", "pages")
  end)
end

t.test("its source compiles with today's header", function()
  t.need_program "cc"
  local lib = pc.compile(release.folder .. "/workloads.c")
  t.equal(pc.count({ lib.turn, events = { lib:counter "turns" }, iterations = 5 }):get "turns", 5)
end)

simulated.test("pcrun bench runs the library in the simulator", function()
  local saved = t.folder() .. "/saved.json"
  t.run { "--simulate", "bench", release.library "c", "--filter", "turn", "--save", saved }
  local entry = pc.read(saved)[1]:entry "instructions"
  t.equal(entry.status, "simulated")
  t.between(entry.value, 3, 30)
end)
