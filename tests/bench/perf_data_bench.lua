-- Reading perf's recordings, beside perf report. They take turns, and each one's best try is kept.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local perf_data = require "harness.perf_data"
local t = require "harness"

local TRIES = 5

local stacks = binaries.build("stacks", "tests/fixtures/sample/stacks.c", "-fno-omit-frame-pointer")
local squeeze = "tar -cP /usr/include | head -c 20M | xz -2 >/dev/null"
local FAULTS = "-e page-faults:u -c 1 "

local RECORDINGS = {
  { "400,000 samples", FAULTS, { stacks, "400000", "1000" } },
  { "the same with stacks", FAULTS .. "-g", { stacks, "400000", "1000" } },
  { "100,000 distinct stacks, compressed", FAULTS .. "-g -z", { stacks, "100000", "100000" } },
  { "DWARF stacks", FAULTS .. "-m 4M --call-graph dwarf,2048", { stacks, "20000", "1000" } },
  { "tar and xz", "-e cpu-clock", { "sh", "-c", squeeze } },
  { "a hundred samples", FAULTS, { stacks, "50", "10" } },
}

local function time_once(line, home)
  local command = pc.shell { ("HOME=%s %s >/dev/null 2>&1"):format(home, line) }
  local result = pc.count { command, events = "time" }
  assert(result:case().exit == 0, line)
  return result:get "time" / 1e6
end

for _, each in ipairs(RECORDINGS) do
  local words = {}
  for word in each[2]:gmatch "%S+" do
    table.insert(words, word)
  end
  local path, home = perf_data.record(table.unpack(table.move(each[3], 1, 3, #words + 1, words)))
  local own, peer = math.huge, math.huge
  for _ = 1, TRIES do
    own = math.min(own, time_once(("%s report %s"):format(t.pcrun, path), home))
    peer = math.min(peer, time_once("perf report --stdio -g none -i " .. path, home))
  end
  local line = "%-38s%7.0f ms, perf %6.0f ms  ratio %.2f  (target: at most 1)%s"
  print(line:format(each[1], own, peer, own / peer, own > peer and "  MISSED" or ""))
  io.stdout:flush()
end
