-- Large profiles beside perf: their time and memory, what DWARF stacks lose, and a loop in Lua.
--
--   pcrun tests/bench/profile_bench.lua [TRIES]     by default 3
--
-- The two take turns, and each one's best try is kept, since noise only slows them. perf runs with
-- --no-bpf-event and without its build-id cache, which save it time.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local t = require "harness"

local tries = tonumber(arg[1] or 3)
local folder = t.folder()
local stacks = binaries.build("stacks", "tests/fixtures/sample/stacks.c", "-fno-omit-frame-pointer")

local PERF_RECORD = "perf record -N --no-bpf-event -e page-faults -c 1"
local OWN_RECORD = t.pcrun .. " record -e page-faults -o table"

-- The time of a shell line, and the peak memory of its largest process.
local function cost(line)
  local command = pc.shell { ("cd %s && HOME=. && { %s; } >out 2>err"):format(folder, line) }
  local result = pc.count { command, events = "time,max-rss" }
  assert(result:case().exit == 0, t.read(folder .. "/err"))
  return result:get "time" / 1e9, result:get "max-rss" / 1e6
end

local function compare(what, own_line, peer_line)
  local best = { { math.huge, math.huge }, { math.huge, math.huge } }
  for _ = 1, tries do
    for side, line in ipairs { own_line, peer_line } do
      for figure, value in ipairs { cost(line) } do
        best[side][figure] = math.min(best[side][figure], value)
      end
    end
  end
  local own, peer = best[1], best[2]
  local time, memory = own[1] / peer[1], own[2] / peer[2]
  local line = "%-36s%7.2f s%7.2f s%6.2f%8.0f MB%6.0f MB%6.2f%s"
  local verdict = (time > 1 or memory > 2) and "  MISSED" or ""
  print(line:format(what, own[1], peer[1], time, own[2], peer[2], memory, verdict))
  io.stdout:flush()
end

local function large(count)
  local command = ("%s %d %d"):format(stacks, count, count)
  local record = ("%s -g --save new.json %s"):format(OWN_RECORD, command)
  local peer_record = ("%s -g -o new.data %s"):format(PERF_RECORD, command)
  cost(("%s && %s && mv new.json old.json && mv new.data old.data"):format(record, peer_record))
  print("\n" .. pc.format.number(count) .. " distinct stacks")
  for _, step in ipairs {
    {
      "record, save and report",
      ("%s && %s report new.json"):format(record, t.pcrun),
      peer_record .. " && perf report --stdio -g none -i new.data",
    },
    {
      "flame graph, beside perf script alone",
      t.pcrun .. " report new.json --format flamegraph",
      "perf script -i new.data",
    },
    { "diff", t.pcrun .. " diff old.json new.json", "perf diff old.data new.data" },
  } do
    compare("  " .. step[1], step[2], step[3])
  end
end

local function lost_of_dwarf()
  local command, own, peer = stacks .. " 50000 16", 0, 0
  for _ = 1, tries do
    cost(("%s --call-graph dwarf --save new.json %s"):format(OWN_RECORD, command))
    local profile = pc.read(folder .. "/new.json")[1]
    own = math.max(own, profile.lost / (profile.lost + profile.count))
    cost(("%s -m 4M --call-graph dwarf -o new.data %s"):format(PERF_RECORD, command))
    local taken = tonumber(t.read(folder .. "/err"):match "%((%d+) samples%)")
    peer = math.max(peer, 1 - taken / (profile.lost + profile.count))
  end
  local line = "\nDWARF stacks on 50,000 faults lose at most %.1f%%, and perf %.1f%%; target 2%%%s"
  print(line:format(100 * own, 100 * peer, own >= 0.02 and "  MISSED" or ""))
end

local LOOP = t.file("loop.lua", 'for _ in require("pcrun").read(arg[1])[1]:samples() do end')

local function loop(what, options, distinct)
  local command = ("%s 400000 %d"):format(stacks, distinct)
  cost(("%s %s --save new.json %s"):format(OWN_RECORD, options, command))
  cost(("%s %s -o new.data %s"):format(PERF_RECORD, options, command))
  compare("  " .. what, ("%s %s new.json"):format(t.pcrun, LOOP), "perf script -i new.data")
end

local heading = "%-36s%9s%9s%6s%11s%9s%6s"
print(heading:format("Targets: time 1, memory 2", "pcrun", "perf", "", "pcrun", "perf", ""))
large(100000)
large(1000000)
print "\nReading 400,000 samples, and an empty loop over them, beside perf script"
loop("without stacks", "", 16)
loop("with 400,000 distinct stacks", "-g", 400000)
lost_of_dwarf()
os.execute("rm -r " .. folder)
