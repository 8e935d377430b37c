-- Runs the examples and the manual's samples: today's, and those that a release had.

local pc = require "pcrun"
local t = require "harness"

local examples = {}

-- What each example must say, by its file's name.
local checks = {}

local function has_pmu()
  return pc.available "instructions,cycles"
end

checks["big_group.lua"] = function(run)
  local text, results = run()
  t.contains(text, "L1-dcache-load-misses", "branch-miss-rate", "cpi", "kernel id")
  t.contains(text, has_pmu() and "The group " or "The group's counts are unsupported")
  t.between(results[1]:get "time", 1, math.huge)
  t.between(results[1]:entry("page-faults").id, 1, math.huge)
end

checks["counter_sampling.lua"] = function(run)
  local text, results = run { "64M" }
  t.equal(results[1].on, has_pmu() and "cycles" or "cpu-clock")
  t.contains(text, ("The first %d intervals"):format(math.min(40, results[1].count)))
  t.contains(text, "l1d-miss-rate")
end

checks["rates.lua"] = function(run, folder)
  local text, results = run { "branches", "branch-misses" }
  local names = {}
  for index, entry in ipairs(results[1].cases[1].values) do
    names[index] = entry.name
  end
  t.equal(
    table.concat(names, " "),
    "branches branch-misses branch-hit-rate branch-miss-rate time task-clock"
  )
  t.contains(text, "Rates that this machine has: " .. (has_pmu() and "ipc" or "none"))

  local user = t.file(
    "user.lua",
    [[
    local profiler <close> = require("rates").new { "cycles" }
    profiler:start()
    profiler:stop()
    print(profiler:read():entry("time").status)]]
  )
  t.equal(t.run({ user, env = { PCRUN_PATH = folder } }).out, "exact\n")
end

checks["raw_events.lua"] = function(run)
  t.need_program "cc"
  local text, results = run { "r04A1", "r11", "-n", "100000", "--bytes", "4M" }
  t.contains(text, "per iteration")
  for index, name in ipairs { "many_reads", "many_writes" } do
    local case = results[1].cases[index]
    t.equal(
      { case.name, case.iterations, case.values[1].name, case.values[2].name },
      { name, 100000, "r04A1", "r11" }
    )
    -- The 1,024 pages of the allocation are suspended.
    t.between(case:get "page-faults", 0, 10)
  end
end

checks["crc32.lua"] = function(run)
  local text = run { t.file("check.txt", "123456789") }
  t.contains(text, "CRC-32 of 9 B: cbf43926")
  t.lacks(run { "--format", "json", t.file("check.txt", "1") }, "CRC-32")
  local _, results = run()
  local per_byte = results[1]:get "time" / 100 / #t.read(t.pcrun)
  t.between(results[1]:get "ns-per-byte" / per_byte, 1 - 1e-6, 1 + 1e-6)
  t.contains(results[2].functions[1].object, "libz.so")
  t.contains(select(3, run { "absent", status = 1 }), "absent: No such file")
end

checks["compiler_flags.lua"] = function(run)
  t.need_program "cc"
  local _, results = run()
  t.equal(#results[1].cases, 4)
  t.equal(results[1]:case({ flags = "-O0" }).baseline, 1)
end

checks["sorts.lua"] = function(run)
  local text, results = run { "64" }
  t.contains(text, "time per item", "algorithm=radix")
  t.equal(#results[1].cases, 9)
end

checks["false_sharing.lua"] = function(run)
  local _, results = run()
  t.equal(results[1]:case({ distance = 4096 }).items, 20000)
end

checks["custom_format.lua"] = function(run)
  local text, results = run()
  local longest, expected, bars = 0, {}, {}
  for _, case in ipairs(results[1].cases) do
    longest = math.max(longest, (case:get "time"))
  end
  for index, order in ipairs { "random", "sorted", "reversed", "few" } do
    expected[index] = { order, math.ceil(40 * results[1]:get("time", { order = order }) / longest) }
  end
  for order, bar in text:gmatch "(%a+) [%d.]+ %S+ (%S+)" do
    table.insert(bars, { order, utf8.len(bar) })
  end
  t.equal(bars, expected)
end

checks["ci_gate.lua"] = function(run)
  t.contains(run(), "old", "new")
  t.contains(select(3, run { "40000", status = 3 }), "gate 'time > 2%' failed for new")
end

checks["huge_pages.lua"] = function(run)
  local text, results = run { "--max", "1M", "--duration", "10ms" }
  t.contains(text, "latency", "pages=normal", "pages=huge")
  t.equal({ #results, #results[1].cases }, { 2, 5 })
end

checks["tour.lua"] = function(run)
  local text, results = run()
  t.equal({ results[1].kind, results[2].kind, results[3].kind }, { "count", "bench", "profile" })
  if not t.sanitized then
    t.equal(results[1]:get "page-faults", 1000)
  end
  if not has_pmu() and not t.sanitized then
    t.need_program "valgrind"
    t.contains(text, "The group's counts are simulated")
  end
end

-- Tests one example in `folder`, whose path is absolute.
function examples.test(folder, name)
  local function run_example(spec)
    local saved = t.folder() .. "/saved.json"
    spec = spec or {}
    local path = folder .. "/" .. name
    local run = t.run { status = spec.status, "--save", saved, path, table.unpack(spec) }
    local file <close> = io.open(saved)
    return run.out:gsub("%s+", " "), file and pc.read(saved), run.err
  end
  t.test(name, function()
    assert(checks[name], name .. " has no test")(run_example, folder)
  end)
end

-- Runs a sample where it may write, and where `folder` is as near as examples/ is from the root.
-- Further arguments are pcrun's options.
function examples.run_sample(text, folder, ...)
  local cwd = t.folder()
  t.exec { "ln", "-s", folder, cwd .. "/examples" }
  return t.run { cwd = cwd, t.file(cwd .. "/sample.lua", text), ... }
end

return examples
