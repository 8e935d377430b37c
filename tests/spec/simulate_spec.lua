-- Known answers for workloads under --simulate. The whole file runs in one simulator.

local pc = require "pcrun"
local simulated = require "harness.simulated"
local t = require "harness"

if not simulated.enter() then
  return
end

local kernel, near = pc.kernel, simulated.near

-- An iteration of spin, and the few instructions of its function's entry and exit.
local function is_spin(actual, expected, what)
  t.between(actual, expected, expected + 20, what)
end

t.test("spin's instructions are exact, and marked simulated", function()
  local r = pc.count { kernel.spin { n = 100001 }, iterations = 3 }
  local entry = r:entry "instructions"
  is_spin(entry.value, 300003)
  t.equal({ entry.status, entry.levels }, { "simulated", "user" })
  t.between(r:get "branches", 150000, 150005)
  t.equal(r:entry("branch-miss-rate").status, "simulated")
  t.between(r:get "L1-dcache-loads", 0, 10, "the default set has the caches")
  t.equal(r.simulation.caches.llc, { bytes = 1 << 20, ways = 16, line = 64 })
  t.contains(tostring(r), "L1d 32 KiB 8-way", "prefetchers")
end)

t.test("a set misses once if it fits a cache, and every time if it does not", function()
  local r = pc.count {
    kernel.pointer_chase { n = 131072 },
    sweep = { bytes = { "16K", "256K", "4M" } },
    events = "@cache",
  }
  for index, misses in ipairs { { 256, 256 }, { 131072, 4096 }, { 131072, 131072 } } do
    near(r:get("L1-dcache-loads", index), 131072)
    for level, name in ipairs { "L1-dcache-load-misses", "LLC-load-misses" } do
      -- The stack and the workload's own state are a few lines more.
      t.between(r:get(name, index), misses[level], misses[level] + 16, name)
    end
  end
  near(r:get("l1d-miss-rate", 3), 1)
  near(r:get("cache-misses", 3), 131072)
end)

local lib = pc.compile {
  flags = "-O2 -g",
  source = [[
    #include <pcrun/workload.h>
    #include <stdint.h>
    #include <stdlib.h>
    uint64_t laps;
    static volatile char lines[4096][64] __attribute__((aligned(64)));
    void unused_loads(void) { for (int i = 0; i < 4096; i++) (void)lines[i][0]; laps++; }
    __attribute__((noinline)) void stores(void) { for (int i = 0; i < 4096; i++) lines[i][0] = 1; }

    static unsigned char data[200000];
    void fill(int sorted) {
      for (int i = 0; i < 200000; i++) data[i] = sorted ? i >= 100000 : random() >> 8 & 1;
    }
    void decide(void) {
      for (int i = 0; i < 200000; i++) if (data[i]) __asm__ volatile("nop");
    }

    #ifdef __x86_64__
    void bumps(void) {
      #pragma GCC unroll 1
      for (int i = 0; i < 4096; i++)
        __asm__ volatile("incb %0; jmp 1f; 2: ret; 1: call 2b" : "+m"(lines[i][0]) : : "cc");
    }
    #endif

    PCRUN_WORKLOAD(half_suspended, ctx, n) {
      while (n--) {
        PCRUN_SUSPEND(ctx) { unused_loads(); }
        stores();
      }
    }
  ]],
}

t.test("stores, and loads whose value is unused, are counted", function()
  local r = pc.count {
    lib:bind "unused_loads",
    lib:bind "stores",
    events = { "L1-dcache-loads,L1-dcache-stores,L1-dcache-store-misses", lib:counter "laps" },
  }
  near(r:get("L1-dcache-loads", 1), 4096)
  near(r:get("L1-dcache-stores", 2), 4096)
  near(r:get("L1-dcache-store-misses", 2), 4096)
  t.equal(r:get("laps", 1), 1)
end)

t.test("an update is a store, and jumps, calls and returns are not branches", function()
  t.need_machine(pc.machine().arch == "x86_64", "an x86-64 CPU")
  local r = pc.count { lib:bind "bumps", events = "L1-dcache-loads,L1-dcache-stores,branches" }
  near(r:get "L1-dcache-loads", 4096, "the returns")
  near(r:get "L1-dcache-stores", 2 * 4096, "the updates and the calls")
  near(r:get "branches", 4096, "the loop")
end)

t.test("half of random branches miss, and sorted ones do not", function()
  local function misses(is_sorted)
    lib:call("fill", is_sorted)
    return pc.count({ lib:bind "decide", events = "branch-misses" }):get "branch-misses"
  end
  near(misses(0), 100000)
  t.between(misses(1), 0, 100)
end)

t.test("nothing is estimated: the rest has a status and a reason", function()
  local STATUSES = {
    cycles = "unsupported",
    ipc = "unsupported",
    ["dTLB-load-misses"] = "unsupported",
    r04a1 = "unsupported",
    ["instructions:k"] = "unsupported",
    time = "not-counted",
    ["task-clock"] = "not-counted",
    ["page-faults"] = "not-counted",
    ["max-rss"] = "not-counted",
  }
  local events = {}
  for name in pairs(STATUSES) do
    events[#events + 1] = name
  end
  local r = pc.count { kernel.spin { n = 100 }, events = events }
  for name, status in pairs(STATUSES) do
    t.equal({ r:entry(name).status, r:get(name) }, { status }, name)
    t.contains(r:entry(name).reason, "simulator")
  end
  t.equal(
    { pc.group "instructions,cycles" },
    { nil, "cycles: not modelled by the simulator", "ENOENT" }
  )
end)

t.test("groups and counters overlap, add up, reset and leave out what is suspended", function()
  local spin <close> = kernel.spin({ n = 1000000 }):prepare()
  local half <close> = lib.half_suspended:prepare()
  local outer <close> = assert(pc.group "instructions, L1-dcache-loads, L1-dcache-stores, time")
  local inner <close> = assert(pc.counter "instructions")
  outer:start()
  spin:run(1)
  inner:measure(spin, 2)
  pc.suspend(function()
    spin:run(5)
  end)
  outer:stop()
  spin:run(1)
  near(outer:read():get "instructions", 3000000)
  inner:measure(spin, 1)
  is_spin(inner:read(), 3000000)

  outer:reset()
  outer:measure(half, 10)
  near(outer:read():get "L1-dcache-stores", 40960)
  t.between(outer:read():get "L1-dcache-loads", 0, 200)
end)

t.test("threads are counted apart, and an isolated case apart from its parent", function()
  local r = pc.count { kernel.spin { n = 10000 }, threads = 2, events = "instructions" }
  is_spin(r:get "instructions", 20000)
  is_spin(r.cases[1].parts[2]:get "instructions", 10000)
  t.contains(r.notes[1], "one core")

  r = pc.count {
    kernel.spin { n = 10000 },
    lib:bind "abort",
    isolate = true,
    events = "instructions",
  }
  is_spin(r:get("instructions", 1), 10000)
  t.equal({ r.cases[2].signal, r:get("instructions", 2) }, { "SIGABRT" })
end)

t.test("a profile's crashed case is not given a count of 0", function()
  local text = tostring(pc.sample { kernel.spin, lib:bind "abort", isolate = true })
  t.contains(text, "abort: failed")
  t.lacks(text, ": 0 instructions")
end)

t.test("what the simulator cannot serve is refused by its cause", function()
  local command = pc.command { "true" }
  for cause, spec in pairs {
    ["CPUs or a cgroup"] = { cpus = "all", duration = "1ms" },
    ["a running process"] = { command, pid = 1 },
    ["a workload's own threads"] = { kernel.spin, inherit = true },
    ["'interval' (-I)"] = { command, interval = "1s" },
    ["'delay' (-D)"] = { command, delay = "1s" },
    ["'control' (--control)"] = { command, control = "fd:0" },
  } do
    t.raises(function()
      pc.count(spec)
    end, cause, "simulat")
  end
end)

t.test("a comparison takes a few rounds, and its gate sees a rise of 0.1%", function()
  local b = pc.bench { kernel.spin { n = 100000 }, kernel.spin { n = 100100 } }
  t.between(b.cases[1].rounds, 1, 10)
  local old, new = b:entry("instructions", 1), b:entry("instructions", 2)
  t.equal({ old.status, old.low, old.high }, { "simulated", old.value, old.value })
  t.equal(new.value - old.value, 100)
  b:fail_if "instructions > 0.11%"
  t.raises(function()
    b:fail_if "instructions > 0.09%"
  end, "instructions")
end)

t.test("a comparison is of warm caches", function()
  local b = pc.bench {
    kernel.pointer_chase { bytes = "16K", n = 8192 },
    kernel.pointer_chase { bytes = "40K", n = 8192 },
    events = "l1d-miss-rate",
  }
  t.between(b:get("l1d-miss-rate", 1), 0, 0.01)
  near(b:get("l1d-miss-rate", 2), 1, "40K fits some real L1 caches, but not this one")
end)

t.test("a profile has each function's whole counts and no samples, in every format", function()
  local function profile(iterations)
    return pc.sample {
      lib.half_suspended,
      on = "cycles",
      events = "L1-dcache-stores",
      iterations = iterations,
    }
  end
  local p = profile(5)
  local top = p.functions[1]
  t.equal(
    { p.on, p.count, p:samples()(), top.name, top.samples },
    { "instructions", 0, nil, "stores", 0 }
  )
  t.equal(
    { top:get "L1-dcache-stores", top:entry("instructions").status },
    { 5 * 4096, "simulated" }
  )
  t.between(top.share, 0.98, 1, "the suspended half is left out")
  t.equal(p:by("line")[1].line, 7)
  t.contains(p.notes[1], "not of cycles")

  local weight = pc.format.number(top.weight)
  t.contains(tostring(p), "instructions, simulated", "stores", weight)
  t.contains(pc.format.render(p, "folded"), "stores " .. top.weight .. "\n")
  t.contains(pc.format.render(p, "speedscope"), "(simulated)", tostring(top.weight))
  t.contains(pc.format.render(p, "flamegraph"), "instructions, simulated", "," .. top.weight .. ",")
  t.contains(pc.format.render(p, "html"), "<iframe", weight)
  t.contains(pc.format.render(p, "markdown"), "by function, simulated", "Simulated on")
  t.lacks(pc.format.render(p, "csv"), "exact")
  t.lacks(tostring(p) .. pc.format.render(p, "markdown"), "sample")
  t.raises(function()
    pc.format.render(p, "samples")
  end, "takes no samples")
  t.raises(function()
    p:by "caller"
  end, "no callers")
end)

t.test("any event that was simulated ranks a profile, and adds no table", function()
  lib:call("fill", 0)
  local p = pc.sample {
    lib:bind "stores",
    lib:bind "decide",
    events = { "cycles, branch-miss-rate, @cache, L1-dcache-stores", lib:counter "laps" },
  }
  for on, expected in pairs {
    ["L1-dcache-stores"] = { "stores", 4096 },
    ["branch-misses"] = { "decide", 100000 },
    ["L1-dcache-loads"] = { "decide", 200000 },
  } do
    local top = p:by("function", { on = on })[1]
    t.equal({ top.name, top:get(on) }, { expected[1], top.weight })
    near(top.weight, expected[2])
  end
  t.equal(
    { p.on, p.triggers[1].is_implied, p.triggers[2].is_implied },
    { "instructions", nil, true }
  )
  t.equal(select(2, tostring(p):gsub(", simulated\n", "")), 2, "one table for each case")
  t.raises(function()
    p:by("function", { on = "cycles" })
  end, "cycles")
end)

t.test("a script that does not name the option pays nothing for callers, and is told so", function()
  local p = pc.sample { kernel.spin { n = 100 }, ["sta" .. "cks"] = true }
  t.equal(p.call_graph, nil)
  t.contains(p.notes[1], "only if the main script itself")
end)

t.test("counts that cannot be written are missing, and never zero", function()
  local folder = require("pcrun.base.settings").get().simulate.folder
  local dump = ("%s/dump.%d"):format(folder, require("pcrun.core").identity().pid)
  local spin <close> = kernel.spin({ n = 1000 }):prepare()
  local counter <close> = assert(pc.counter "instructions")
  local sampler <close> = assert(pc.sampler { on = "instructions" })
  for _, meter in ipairs { counter, sampler } do
    t.equal(t.exec({ "ln", "-s", "/dev/full", dump }).status, 0)
    meter:measure(spin, 1)
  end
  t.equal({ counter:entry().status, counter:read() }, { "not-counted" })
  t.raises(function()
    sampler:profile()
  end, "could not write its counts")
end)

t.test("profiles differ by exactly what changed, and a sampler adds up by hand", function()
  local short <close> = kernel.spin({ n = 100000 }):prepare()
  local sampler <close> = assert(pc.sampler { on = "instructions" })
  sampler:measure(short, 10)
  local before = sampler:profile()
  sampler:measure(short, 1)
  local difference = pc.diff(before, sampler:profile())
  local row = difference.functions[1]
  t.equal({ row.name, row.change.verdict }, { "pcrun_run_spin", "higher" })
  is_spin(row:get "change", 100000)
  t.equal(row:entry("change").status, "simulated")
  t.lacks(tostring(difference), "sampl")
  t.equal(pc.diff(before, before).functions[1].change.verdict, "same")

  local measured = sampler:profile()
  measured.simulation = nil
  t.raises(function()
    pc.diff(before, measured)
  end, "one was simulated and the other measured")
end)
