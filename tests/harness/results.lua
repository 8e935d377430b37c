-- Results with known numbers, for the specs of formats and files.

local result = require "pcrun.result"

local results = {}

-- Markup, a spreadsheet formula, a terminal escape, a new line and a byte that is not UTF-8.
results.HOSTILE = "=<img src=x onerror=\"document.title='run'\">|*b*&amp;\27[31m\n\255"

function results.entry(name, value, unit, more)
  local entry = { name = name, value = value, unit = unit, status = "exact" }
  for key, item in pairs(more or {}) do
    entry[key] = item
  end
  return entry
end

function results.missing(name, cause)
  local reason = (cause or name) .. ": this machine has no hardware PMU"
  return { name = name, status = "unsupported", reason = reason }
end

local entry, missing = results.entry, results.missing

local function new(fields)
  fields.machine = fields.machine
    or { cpu = "Example 9", cpus = 4, arch = "x86_64", host = "alpha" }
  return result.new(fields)
end

results.new = new

function results.single()
  local values = {
    entry("time", 12345678, "ns"),
    entry("page-faults", 1200, nil, { levels = "user" }),
    entry("instructions", 5000000, nil, { status = "scaled", coverage = 0.431 }),
    entry("max-rss", 3 << 20, "B"),
    entry("miss", 0.03125, nil, { metric = true }),
    missing "cycles",
    missing("ipc", "cycles"),
  }
  local case = { name = "sort", params = { n = 1000 }, iterations = 10, items = 1000 }
  case.values = values
  return new { cases = { case } }
end

-- An item of a walk costs 1 ns up to 64 KiB, then 100 ns; of a scan 2 ns, with a gap at 256 KiB.
function results.sweep(machine)
  local cases = {}
  for shift = 12, 24, 2 do
    local bytes = 1 << shift
    local items = bytes // 64
    for _, name in ipairs { "walk", "scan" } do
      local time = items * (name == "scan" and 2 or shift <= 16 and 1 or 100)
      local value = name == "scan" and shift == 18 and missing "time" or entry("time", time, "ns")
      cases[#cases + 1] = {
        name = name,
        params = { bytes = bytes },
        iterations = 1,
        items = items,
        values = { value },
      }
    end
  end
  return new { cases = cases, machine = machine }
end

-- Two long commands that differ in the middle. The second takes 12% longer.
function results.compared()
  local cases = {}
  for index, time in ipairs { 1000, 1120 } do
    local name = "gzip --keep --force --no-name --stdout -%d --rsyncable --suffix=.zipped in"
    local more =
      { low = time - 9, high = time + 9, min = time - 20, median = time, max = time + 50 }
    cases[index] =
      { name = name:format(index), rounds = 37, values = { entry("time", time, "ns", more) } }
  end
  cases[2].baseline = 1
  cases[2].values[1].change = { ratio = 1.12, low = 1.1, high = 1.14, verdict = "higher" }
  return new { kind = "bench", confidence = 0.95, threshold = 0.001, cases = cases }
end

function results.hostile()
  local text, cases = results.HOSTILE, {}
  for n = 1, 3 do
    local values = { entry(text, n, text), { name = "x", status = "denied", reason = text } }
    cases[n] = { name = text, params = { n = n, [text] = text }, values = values }
  end
  cases[4] = { name = "plain", params = { n = 4 }, error = text }
  return new {
    cases = cases,
    notes = { text },
    meta = { [text] = text },
    command = { "pcrun", text },
    machine = { cpu = text, host = text },
  }
end

-- Saves results in a new file, and gives its path.
function results.saved(...)
  local lines = {}
  for index, item in ipairs { ... } do
    lines[index] = require("pcrun").format.json(item) .. "\n"
  end
  return require("harness").file("saved.json", table.concat(lines))
end

return results
