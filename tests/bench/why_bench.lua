-- How often `explain` finds 3% that was planted in one of a dozen functions, and how often it
-- blames something in identical builds.
--
--   pcrun tests/bench/why_bench.lua [TRIES] [workloads|commands] [planted|identical]
--
-- By default 20 tries of each, which takes half an hour: ten seconds a try for workloads, and
-- thirty for commands of 100 ms. Each try plants the work elsewhere, and moves every line.

local pc = require "pcrun"
local t = require "harness"

local tries = tonumber(arg[1] or 20)
local FUNCTIONS, STEPS, EXTRA = 12, 1000, 0.03

-- Each has two costly lines, so that the function alone does not give the line away.
local FUNCTION = [[
__attribute__((noinline)) static void f%d(void)
{
    unsigned long x = sink;
    for (int i = 0; i < %d; i++) x = x * %d + (x >> 7);%s
    for (int i = 0; i < %d; i++) x = x * %d + (x >> 9);
    sink = x;
}
]]
local PLANT = "\n    for (int i = 0; i < %d; i++) x = x * 101 + (x >> 5); /* planted */"
local ENDING = [[
#ifdef ROUNDS
int main(void) { for (long n = 0; n < ROUNDS; n++) { %s } }
#else
PCRUN_WORKLOAD(work, ctx, n) { while (n--) { %s } }
#endif
]]

local function source(is_new, planted)
  local parts = { "#include <pcrun/workload.h>\nstatic volatile unsigned long sink;\n" }
  table.insert(parts, is_new and "/* one */\n/* two */\n" or "")
  local calls = ""
  for index = 1, FUNCTIONS do
    local plant = index == planted and PLANT:format(math.floor(EXTRA * FUNCTIONS * STEPS)) or ""
    local half, factor = STEPS // 2, 1001 + 6 * index
    table.insert(parts, FUNCTION:format(index, half, factor, plant, half, factor + 2))
    calls = calls .. ("f%d(); "):format(index)
  end
  return table.concat(parts) .. ENDING:format(calls, calls)
end

local function workload(name, text)
  return pc.compile(t.file("w.c", text)).work { name = name }
end

local rounds

local function command(name, text)
  rounds = rounds or math.floor(100e6 / pc.bench({ workload(name, text) }):get "time")
  local path = t.folder() .. "/app"
  local build = { "cc", "-O2", "-g", "-Isrc/include", "-DROUNDS=" .. rounds, "-o", path }
  table.insert(build, t.file("w.c", text))
  assert(t.exec(build).status == 0)
  return pc.command { path, name = name }
end

local function compare(make, duration, planted)
  local text = source(true, planted)
  local old, new = make("old", source(false)), make("new", text)
  local _, before = text:sub(1, text:find "planted" or 0):gsub("\n", "")
  return pc.bench { old, new, explain = true, duration = duration }, before + 1
end

local function is_clear(row)
  return row.change.verdict == "higher" or row.change.verdict == "lower"
end

local function show(what, count, target)
  local verdict = count < target * tries and "  MISSED" or ""
  print(
    ("  %-44s%3d of %d, target %d%%%s"):format(
      what,
      count,
      tries,
      math.floor(100 * target),
      verdict
    )
  )
  io.stdout:flush()
end

local function find_planted(make, duration)
  local first, on_line, in_opening, least, most = 0, 0, 0, math.huge, 0
  for try = 1, tries do
    local planted = try % FUNCTIONS + 1
    local result, line = compare(make, duration, planted)
    local row, line_row = result:causes("function")[1], result:causes("line")[1]
    first = first + (row.name == "f" .. planted and is_clear(row) and 1 or 0)
    on_line = on_line + (line_row.line == line and is_clear(line_row) and 1 or 0)
    local opening = pc.format.explanations(result)[1].opening
    in_opening = in_opening
      + (opening:find(("f%d, at w.c:%d."):format(planted, line), 1, true) and 1 or 0)
    local points = 100 * row.change.value / result:get("time", "old")
    least, most = math.min(least, points), math.max(most, points)
  end
  show("the planted function is first, and clear", first, 0.95)
  show("so is the planted line", on_line, 0.9)
  show("the opening names both", in_opening, 0.9)
  print(("  the first function's change read from %.1f to %.1f points"):format(least, most))
end

local function blame_nothing(make, duration)
  local innocent = 0
  for _ = 1, tries do
    local result = compare(make, duration)
    local is_blamed = result:case("new").explanation.causes[1] ~= nil
    for _, view in ipairs { "function", "line" } do
      for _, row in ipairs(result:causes(view)) do
        is_blamed = is_blamed or is_clear(row)
      end
    end
    innocent = innocent + (is_blamed and 0 or 1)
  end
  show("identical builds: no function or line is blamed", innocent, 0.95)
end

for _, kind in ipairs { { "workloads", workload, "10s" }, { "commands", command, "30s" } } do
  if (arg[2] or kind[1]) == kind[1] then
    print(("%s, in %s"):format(kind[1], kind[3]))
    if arg[3] ~= "identical" then
      find_planted(kind[2], kind[3])
    end
    if arg[3] ~= "planted" then
      blame_nothing(kind[2], kind[3])
    end
  end
end
