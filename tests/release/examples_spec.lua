-- The examples of 0.1.0, and the samples in its README and manual, give their answers.

local examples = require "harness.examples"
local pc = require "pcrun"
local release = require "harness.release"
local t = require "harness"

local folder = release.folder .. "/examples"

for _, name in ipairs(release.names("examples", "lua")) do
  examples.test(folder, name .. ".lua")
end

-- For each sample: patterns that its output matches, those of `faults` only if faults are exact;
-- the number of `cases` in the first result that it reports; and a program that it `needs`.
local SAMPLES = {
  ["bench-1"] = { "old +16,000", "new +16,080", "\n[%d.]+\t%l+\n$" },
  ["bench-2"] = { "writes +64 KiB", "%-O0.*%-O2", cases = 6, needs = "cc" },
  ["bench-3"] = { "^$" },
  ["counting-1"] = { "^%d+\n%l+\n$", faults = "^2000\n" },
  ["counting-2"] = { "^%d+\t%d+\t%d+\n%d+\texact\n$", faults = "^2000\t.*\n100\texact" },
  ["events-1"] = { "r04A1", "miss", "stalls", "branch%-misses" },
  ["formats-1"] = { "| +200 |", faults = "^200\n", cases = 2 },
  ["formats-2"] = {
    "^name +n +faults +time%.per_item\n",
    "\ntouch_pages\t200\t%d+%.%d\texact\n$",
    faults = "touch_pages +200 +200 ",
  },
  ["formats-3"] = { "^sort, n=100: [%d.]+ %S+s\nsort, n=1,000: ", "time per item", cases = 3 },
  ["formats-4"] = { "^<svg ", "latency", "working set", ">L1<", "</svg>" },
  ["profiles-1"] = { "^c%S+\t[1-9]%d*\t%d+\t%d+\n", "\nquicksort\t[%d.]+\t[%d.]+\t" },
  ["profiles-2"] = { "share +object", faults = "touch_pages%.c\t%d+\t1000\n", cases = 1 },
  ["profiles-3"] = { "^%d+\t%S+\t%d+\t[%d.]+\t100\n", faults = "touch_pages\t%S+\t%S+\t1000\n$" },
  ["profiles-4"] = { "^$", needs = "cc" },
  ["profiles-5"] = { "^1048576\t[%d,]+ samples of cpu%-clock", "quicksort" },
  ["readme-1"] = { "time.*crc32.*adler32.*page%-faults", cases = 2 },
  ["recipes-1"] = { "256 KiB.*512 KiB.*1 MiB", faults = "1 MiB[^\n]* 256\n", cases = 3 },
  ["stat-1"] = { "^[1-9]%d+\t0\n$" },
  ["stat-2"] = { "^0%.0\t%d+\n0%.%d+\t%d+\n" },
  ["tutorial-1"] = { "1,048,576 items", "by_rows.*by_columns", cases = 2, needs = "cc" },
  ["tutorial-2"] = { "by_columns +1,024", cases = 14, needs = "cc" },
  ["workloads-1"] = { "table%.sort", "per item", cases = 2 },
  ["workloads-2"] = { "crc32 %(100 iterations%)", cases = 1 },
  ["workloads-3"] = { "1,000 iterations of 16,384 items", cases = 1, needs = "cc" },
}

for _, name in ipairs(release.names("samples", "lua")) do
  t.test("the sample " .. name, function()
    local expected, saved = SAMPLES[name], t.folder() .. "/saved.json"
    if expected.needs then
      t.need_program(expected.needs)
    end
    local text = t.read(("%s/samples/%s.lua"):format(release.folder, name))
    local out = examples.run_sample(text, folder, "--save", saved).out
    local patterns = { table.unpack(expected) }
    if expected.faults and not t.sanitized then
      table.insert(patterns, expected.faults)
    end
    for _, pattern in ipairs(patterns) do
      assert(out:find(pattern), ("nothing matches %q in:\n%s"):format(pattern, out))
    end
    if expected.cases then
      t.equal(#pc.read(saved)[1].cases, expected.cases)
    end
  end)
end
