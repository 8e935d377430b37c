-- pcrun why under the simulator, where its figures are exact.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local planted = require "harness.planted"
local simulated = require "harness.simulated"
local t = require "harness"

simulated.test(
  "the causes add up to the difference, and a failed gate still reports them",
  function()
    t.need_program "cc"
    local old, new, saved =
      t.file("old.c", planted.SOURCE), t.file("new.c", planted.SLOWER), t.folder() .. "/why.json"
    local run = t.run {
      "--simulate",
      "why",
      old,
      new,
      "--flags=-O1",
      "--fail-if",
      "instructions > 1%",
      "--save",
      saved,
      status = 3,
    }
    t.contains(run.out:gsub("%s+", " "), "more instructions.", "points are in parse, at new.c:23.")
    local result, sum = pc.read(saved)[1], 0
    local rows = result:causes "function"
    for _, row in ipairs(rows) do
      t.equal({ row.change.low, row.change.high }, { row.change.value, row.change.value })
      sum = sum + (row.name == "parse" and 0 or math.abs(row.change.value))
    end
    t.equal({ sum, rows.unexplained }, { 0, 0 })
    -- Each is a quotient by the iterations, so they may differ in the last bit.
    local gain = result:get("instructions", 2) - result:get("instructions", 1)
    t.between(rows[1].change.value, gain - 1e-9, gain + 1e-9)
  end
)

simulated.test("a command whose runs differ has no exact causes", function()
  -- Each run of the two, which share this file, does more work than the last.
  local source = [[
#include <stdio.h>
int main(int argc, char **argv)
{
    FILE *runs = fopen(argv[1], "a");
    fputc(0, runs);
    for (volatile long left = 10000 * ftell(runs); left > 0; left--) {}
}]]
  local line = binaries.build("grows", t.file("grows.c", source)) .. " " .. t.file("runs", "")
  local saved = t.folder() .. "/why.json"
  t.run { "--simulate", "why", line, line, "-r", "2", "-w", "0", "--save", saved }
  local row = pc.read(saved)[1]:causes("function")[1]
  t.equal({ row.name, row.change.value > 0, row.change.verdict }, { "main", true, "unclear" })
end)

simulated.test("a function that calls a library from two lines is still the user's own", function()
  t.need_program "cc"
  local call = "    fill(pages[100], 1, 9000);\n"
  local old = t.file("old.c", planted.edited("    hash();\n", call))
  local new = t.file("new.c", planted.edited("    hash();\n", call .. call))
  local run = t.run { "--simulate", "why", old, new, "--flags=-O1" }
  t.contains(run.out:gsub("%s+", " "), "points are in memset, called from parse")
end)
