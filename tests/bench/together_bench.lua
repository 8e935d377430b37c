-- How often 1% more work in a command of 100 ms is found in five seconds, and how often identical
-- commands are called different.
--
--   pcrun tests/bench/together_bench.lua [TRIES]     by default 10, which takes 3.5 minutes
--
-- The command is gzip, on text and on 1% more of it. hyperfine gives no verdict, so its times are
-- put to a Mann-Whitney test at pcrun's 1%.

local json = require "dkjson"
local pc = require "pcrun"

local tries = tonumber(arg[1] or 10)
local TIME, SECONDS, EXTRA = 100e6, 5, 0.01

local function output_of(words)
  local pipe = assert(io.popen(pc.format.escape.shell(words) .. " 2>/dev/null"))
  local text = pipe:read "a"
  assert(pipe:close(), words[1] .. " failed")
  return text
end

local folder = output_of({ "mktemp", "-d" }):match "[^\n]+"
local _ <close> = setmetatable({}, {
  __close = function()
    output_of { "rm", "-r", folder }
  end,
})

-- Random words of a small vocabulary, so that every part costs gzip alike.
local function text_of(bytes)
  math.randomseed(1)
  local words, length = {}, 0
  while length < bytes do
    local word = ("%x "):format(math.random(5000) * 2654435761 % (1 << 24))
    table.insert(words, word)
    length = length + #word
  end
  return table.concat(words):sub(1, bytes)
end

local function input(name, bytes)
  local path = folder .. "/" .. name
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text_of(math.floor(bytes))))
  return path
end

local function gzip(path)
  return pc.command { "gzip", "-c", path }
end

local function rank_verdict(old, new)
  local wins = 0
  for _, a in ipairs(old) do
    for _, b in ipairs(new) do
      wins = wins + (b > a and 1 or b == a and 0.5 or 0)
    end
  end
  local z = (wins - #old * #new / 2) / math.sqrt(#old * #new * (#old + #new + 1) / 12)
  return z > 2.576 and "higher" or z < -2.576 and "lower" or "unclear"
end

local function cost_of(path)
  return pc.bench({ gzip(path), events = "task-clock", rounds = 7 }):entry("task-clock").median
end

local bytes = 1e6 * TIME / cost_of(input("trial", 1e6))
local old, same, more =
  input("old", bytes), input("same", bytes), input("more", bytes * (1 + EXTRA))
local time = cost_of(old)

-- Each tool gives its verdict on an input beside the old one, and the ratio that it measured.
local function ours(new, try)
  local spec = { gzip(old), gzip(new), together = true, duration = SECONDS .. "s", seed = try }
  local change = pc.bench(spec):entry("task-clock", 2).change
  return change.verdict, change.ratio
end

local function theirs(new)
  local runs, path = math.ceil(SECONDS * 1e9 / 2 / time), folder .. "/times.json"
  local words = { "hyperfine", "-N", "-w", "1", "-r", tostring(runs - 1), "--export-json", path }
  for _, each in ipairs { old, new } do
    table.insert(words, pc.format.escape.shell { "gzip", "-c", each })
  end
  output_of(words)
  local results = json.decode(output_of { "cat", path }).results
  return rank_verdict(results[1].times, results[2].times), results[2].mean / results[1].mean
end

local tools = { { name = "pcrun --together", run = ours }, { name = "hyperfine", run = theirs } }
for _, tool in ipairs(tools) do
  tool.found, tool.alarms, tool.ratios = 0, 0, {}
end
for try = 1, tries do
  for _, tool in ipairs(tools) do
    local verdict, ratio = tool.run(more, try)
    table.insert(tool.ratios, ratio)
    if verdict == "higher" then
      tool.found = tool.found + 1
    end
    verdict = tool.run(same, try)
    if verdict == "higher" or verdict == "lower" then
      tool.alarms = tool.alarms + 1
    end
  end
end

print(("gzip for %.0f ms; times in %d, of %d s each"):format(time / 1e6, tries, SECONDS))
print(("%-18s%12s%14s  %s"):format("", "+1% found", "false alarms", "+1% read as"))
for _, tool in ipairs(tools) do
  table.sort(tool.ratios)
  local least, most = pc.format.change(tool.ratios[1]), pc.format.change(tool.ratios[tries])
  print(("%-18s%12d%14d  %s to %s"):format(tool.name, tool.found, tool.alarms, least, most))
end
