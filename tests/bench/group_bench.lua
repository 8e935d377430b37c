-- What a group costs by hand, beside PAPI, and what the measured loop costs.

local median = require("pcrun.statistics.series").median
local pc = require "pcrun"

local EVENTS = "task-clock,page-faults,context-switches"
local REGIONS = 20001

local lib = pc.compile { "papi.c", flags = "-D_GNU_SOURCE -lpapi" }
local status = lib:call "open_set" << 32 >> 32
assert(status == 0, "PAPI does not start")

local function show(what, ours, peer, target, peer_name)
  local line = "%-34s pcrun %6.2f us  %s %6.2f us  ratio %.2f  target %.2f%s"
  local verdict = ours / peer > target and "  MISSED" or ""
  print(
    line:format(what, ours / 1e3, peer_name or "PAPI", peer / 1e3, ours / peer, target, verdict)
  )
end

local group <close> = assert(pc.group(EVENTS))

local function by_hand()
  group:reset()
  group:start()
  group:stop()
  return group:read():get "task-clock"
end

local costs = pc.bench { lib.start_and_stop, by_hand, events = "time", duration = "3s" }
show("reset, start, stop and read", costs:get("time", 2), costs:get("time", 1), 1)

local function show_read(what, meter, read)
  local function start_and_stop()
    meter:start()
    meter:stop()
  end
  start_and_stop()
  local times = pc.bench { read, start_and_stop, events = "time", duration = "3s" }
  local ours, peer = times:get("time", 1), times:get("time", 2)
  show(what, ours, peer, 1, "start and stop")
end

show_read("a group's read and get", group, function()
  return group:read():get "page-faults"
end)

local counter <close> = assert(pc.counter "task-clock")
show_read("a counter's read", counter, function()
  return counter:read()
end)

local ours, peers = {}, {}
for index = 1, REGIONS do
  ours[index], peers[index] = by_hand(), lib:call "empty_region"
end
show("task-clock of an empty region", median(ours), median(peers), 0.5)

local loops = pc.count { lib.empty, lib:bind "nothing", events = "time", iterations = 1e8 }
for index, what in ipairs { "an empty native iteration", "an empty call through lib:bind" } do
  local time = loops:get("time", index) / 1e8
  print(("%-34s pcrun %6.2f ns  target 3 ns%s"):format(what, time, time > 3 and "  MISSED" or ""))
end
