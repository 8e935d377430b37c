-- Every script in examples/ runs, and says what it promises.
local examples = require "harness.examples"
local pc = require "pcrun"
local simulated = require "harness.simulated"
local t = require "harness"

for name in t.exec({ "ls", "examples" }).out:gmatch "([^\n]+%.lua)\n" do
  examples.test(t.root .. "/examples", name)
end

-- The same example under the simulator, whose counts have known answers.
local function simulated_example(name, arguments, body)
  simulated.test(name .. ", simulated", function()
    local saved = t.folder() .. "/saved.json"
    t.run { "--simulate", "--save", saved, "examples/" .. name, table.unpack(arguments) }
    body(pc.read(saved)[1])
  end)
end

local function is_quotient(actual, dividend, divisor, what)
  t.between(actual * divisor / dividend, 1 - 1e-6, 1 + 1e-6, what)
end

-- A loop with no branch in its body takes the same instructions each time round.
local function is_whole(instructions, least, most, what)
  local whole = math.floor(instructions + 0.5)
  t.between(whole, least, most, what)
  t.between(instructions, whole - 0.02, whole + 0.02, what)
end

-- No sort of 100,001 random keys by comparison takes fewer: it is log2(100,001!).
local COMPARISONS = 1516720

simulated_example("big_group.lua", {}, function(result)
  local branches = result:get "branches"
  t.between(branches, COMPARISONS, 3 * COMPARISONS)
  is_quotient(result:get "branch-miss-rate", result:get "branch-misses", branches)
  local misses, loads = result:get "L1-dcache-load-misses", result:get "L1-dcache-loads"
  is_quotient(result:get "l1d-miss-rate", misses, loads)
end)

simulated_example("rates.lua", { "branches", "branch-misses" }, function(result)
  local branches, misses = result:get "branches", result:get "branch-misses"
  t.between(branches, 3 * COMPARISONS, 7 * COMPARISONS, "three sorts, without the warm-up")
  is_quotient(result:get "branch-miss-rate", misses, branches)
  is_quotient(result:get "branch-hit-rate", branches - misses, branches)
end)

simulated_example("raw_events.lua", { "-n", "100000" }, function(result)
  t.equal(#result.cases, 2)
  for _, case in ipairs(result.cases) do
    is_whole(case:get "instructions" / 100000, 3, 10, case.name)
  end
end)

simulated_example("compiler_flags.lua", {}, function(result)
  local function per_item(flags)
    return result:case({ flags = flags }):get "instructions" / 4096
  end
  is_whole(per_item "-O0", 8, 16, "unoptimised, each variable is in memory")
  t.between(per_item "-O3", 0.1, 1.3, "vectors add four at a time, or more")
  for _, flags in ipairs { "-O0", "-O3", "-O3 -funroll-loops" } do
    local change = result:entry("instructions", { flags = flags }).change
    is_quotient(change.ratio, per_item(flags), per_item "-O2", flags)
  end
  t.equal(result:entry("instructions", { flags = "-O0" }).change.verdict, "higher")
end)

simulated_example("sorts.lua", { "64" }, function(result)
  local function entry(algorithm, n)
    return result:entry("instructions", { algorithm = algorithm, n = n })
  end
  for _, n in ipairs { 16, 32, 64 } do
    for _, algorithm in ipairs { "inline", "radix" } do
      local own = entry(algorithm, n)
      simulated.near(
        own.change.ratio,
        own.value / entry("libc", n).value,
        "against libc at one size"
      )
    end
  end
  local step = entry("radix", 32).value - entry("radix", 16).value
  simulated.near(entry("radix", 64).value - entry("radix", 32).value, 2 * step, "radix is linear")
end)

t.test("the short examples are under 40 lines", function()
  local short = "compiler_flags sorts false_sharing custom_format ci_gate huge_pages"
  for name in short:gmatch "%S+" do
    t.between(select(2, t.read("examples/" .. name .. ".lua"):gsub("\n", "")), 1, 39, name)
  end
end)
