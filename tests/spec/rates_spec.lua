-- `check`, `bytes` and `items`: a failing call never wins, and rates follow from the time.

local pc = require "pcrun"
local t = require "harness"

local SOURCE = [[
#include <pcrun/workload.h>
int fine(void) { return 7; }
int minus_one(void) { return -1; }
long dirty_zero(void) { return 0x1234500000000; }
size_t error_code(void) { return (size_t)-70; }
unsigned checksum(void) { return 0xcbf43926; }
long fails_once(long *calls, long when) { return ++*calls == when ? -5 : 1; }
long varied(long *calls, long when) { return ++*calls == when ? 0 : *calls; }
uint64_t steps;
PCRUN_WORKLOAD(copy, ctx, n)
{
    pcrun_bytes(ctx, 2 * pcrun_integer(ctx, "bytes", 100));
    steps += n * 50;
    for (uint64_t i = 0; i < n * 50; i++) PCRUN_KEEP(i);
}
]]

local function library()
  t.need_program "cc"
  return pc.compile { source = SOURCE }
end

local function positive(result)
  return result > 0
end

local function count(workload, iterations)
  return pc.count { workload, events = "time", iterations = iterations }
end

local function refused(workload, ...)
  t.raises(function()
    count(workload)
  end, ...)
end

local function near(actual, expected)
  t.between(actual, expected * (1 - 1e-9), expected * (1 + 1e-9))
end

t.test("one failing call among many is found by every verb, and by hand", function()
  local lib = library()
  local function failing()
    return lib:bind("fails_once", pc.buffer(8), 300) { check = positive }
  end
  for _, run in ipairs {
    function()
      count(failing(), 1000)
    end,
    function()
      pc.count { failing(), events = "time", iterations = 1000, threads = 1 }
    end,
    function()
      pc.bench { failing(), rounds = 10, iterations = 100, warmup = 1 }
    end,
    function()
      pc.bench { failing(), rounds = 10, iterations = 100, warmup = 1, processes = 2 }
    end,
    function()
      local job <close> = failing():prepare()
      job:run(1000)
    end,
    function()
      t.need_events "cpu-clock"
      pc.sample { failing(), on = "cpu-clock", iterations = 1000 }
    end,
  } do
    t.raises(run, "fails_once: it returned -5, which fails its check")
  end
  t.equal(count(failing(), 299).cases[1].iterations, 299)
end)

t.test("a build in its own process is checked, and states its bytes", function()
  local good = library():bind "fine" { check = positive, bytes = 10 }
  local other = pc.compile { source = SOURCE, flags = "-O1" }
  local spec = { good, other.copy, events = "bytes", rounds = 10, iterations = 100, warmup = 1 }
  local b = pc.bench(spec)
  t.equal({ b:get("bytes", 1), b:get("bytes", 2) }, { 10, 200 })
  spec[2] = other:bind("fails_once", pc.buffer(8), 300) { check = positive }
  t.raises(function()
    pc.bench(spec)
  end, "it returned -5")
end)

t.test("an error code is found among more distinct results than are kept", function()
  local lib = library()
  t.raises(function()
    count(lib:bind("varied", pc.buffer(8), 5000) { check = positive }, 10000)
  end, "it returned 0")
end)

t.test("under isolate a case that fails its check has no value, early or late", function()
  local lib = library()
  for _, when in ipairs { 1, 300 } do
    local bad = lib:bind("fails_once", pc.buffer(8), when) { check = positive }
    local good = lib:bind "fine" { check = positive }
    local b = pc.bench { good, bad, rounds = 10, iterations = 100, warmup = 1, isolate = true }
    t.equal(b.cases[2].error, "it returned -5, which fails its check")
    t.equal({ b.cases[1].rounds, b:get("time", 2) }, { 10 })
  end
end)

t.test("a result is not let through by being read as the wrong type", function()
  local lib = library()
  local function fits(result)
    return result <= 100
  end
  local function zero(result)
    return result == 0
  end
  refused(lib:bind "minus_one" { check = positive }, "as an int is -1")
  refused(lib:bind "minus_one" { check = positive, returns = "int" }, "it returned -1,")
  refused(lib:bind "error_code" { check = positive }, "it returned -70,")
  refused(lib:bind "error_code" { check = fits }, "as a size_t is huge")
  refused(lib:bind "error_code" { check = fits, returns = "size_t" }, "as a size_t is huge")
  refused(lib:bind "dirty_zero" { check = zero }, "say returns = 'int'")
  count(lib:bind "dirty_zero" { check = zero, returns = "int" })
  count(lib:bind "error_code" { check = fits, returns = "long" })
  count(lib:bind "checksum" { check = positive, returns = "unsigned" })
  count(lib:bind "checksum" {
    check = function(result)
      return result == 0xcbf43926
    end,
  })
end)

t.test("mistaken options of a bound function are named", function()
  local fine = library():bind "fine"
  refused(fine { check = math.abs }, "'check' must return true or false, not 7")
  for message, options in pairs {
    ["did you mean 'check'?"] = { chek = positive },
    ["'check' must be a function"] = { check = true },
    ["'returns' is one of bool, int"] = { returns = "double" },
    ["'lots' is not a size"] = { bytes = "lots" },
    ["items"] = { items = 0 },
  } do
    t.raises(function()
      fine(options)
    end, message)
  end
end)

t.test("every kind of workload gives rates, and amounts for formulas", function()
  local events = "time, twice = 2 * bytes"
  for _, workload in ipairs {
    library():bind "fine" { bytes = "1K" },
    library().copy { bytes = 512 },
    pc.workload { run = function() end, bytes = 1024 },
    pc.command { "true", bytes = "1K" },
  } do
    local r = pc.count { workload, events = events, iterations = 3 }
    t.equal({ r.cases[1].bytes, r:get "bytes", r:get "twice" }, { 1024, 3072, 6144 })
    near(r:get "bytes-per-second", 3072e9 / r:get "time")
    local b = pc.bench { workload, events = events, rounds = 5, iterations = 2, warmup = 0 }
    t.equal(b:get "twice", 2048)
    near(b:get "bytes-per-second", 1024e9 / b:get "time")
  end
  local team = pc.count { library().copy, events = "bytes", iterations = 5, threads = 2 }
  t.equal({ team:get "bytes", team.cases[1].parts[2]:get "bytes" }, { 2000, 1000 })
end)

t.test("a rate's interval and change are the time's, by the amounts", function()
  local spin = library().copy
  local b = pc.bench { spin { bytes = 1e6 }, spin { bytes = 1 }, rounds = 40, iterations = 200 }
  local time, rate = b:entry("time", 2), b:entry("bytes-per-second", 2)
  near(rate.low, 2e9 / time.high)
  near(rate.change.ratio, 1e-6 / time.change.ratio)
  t.equal({ b.cases[2].params.bytes, b.cases[2].bytes }, { 1, 2 })
  t.contains(tostring(b), "bytes-per-second", "B/s")
end)

t.test("gates take rates, in decimal or binary units", function()
  local rate = { name = "bytes-per-second", unit = "B/s", status = "exact", metric = true }
  rate.value, rate.low, rate.high = 1.02e6, 1.01e6, 1.03e6
  local result = require("pcrun.result").new { kind = "bench", cases = { { values = { rate } } } }
  result:fail_if "bytes-per-second < 1MB/s"
  for gate, message in pairs {
    ["bytes-per-second < 1 MiB/s"] = "failed for",
    ["bytes-per-second < 1 Mbps"] = "is not a rate",
    ["items-per-second < 1M/s"] = "a workload that states its items",
  } do
    t.raises(function()
      result:fail_if(gate)
    end, message)
  end
  require("pcrun.result").owed = {}
end)

t.test("a gate that is applied later, or to a diff, gets its rate from the items", function()
  local function measured()
    return pc.bench { pc.kernel.spin { n = 800 }, rounds = 5, iterations = 1 }
  end
  local b = measured()
  pcall(b.fail_if, b, "items-per-second < 1/s")
  near(b:get "items-per-second", 800e9 / b:get "time")
  t.raises(function()
    pc.diff(measured(), measured(), { fail_if = "items-per-second < 1000000G/s" })
  end, "failed for")
  require("pcrun.result").owed = {}
end)

t.test("a parameter or a formula named bytes keeps its meaning", function()
  local r = pc.count { pc.kernel.reads { bytes = "4K" }, events = "time" }
  t.equal({ #r.cases[1].values, r.cases[1].params.bytes, r.cases[1].bytes }, { 1, 4096 })
  r = pc.count { pc.kernel.reads { bytes = "4K" }, events = "cost = time / bytes" }
  t.contains(r:entry("cost").reason, "the workload states none")
  r = pc.count { pc.kernel.spin { n = 800 }, events = "bytes = 3 * items" }
  t.equal(r:get "bytes", 3 * r.cases[1].items)
end)
