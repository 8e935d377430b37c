-- The stream kernel beside likwid-bench's matching kernels, in L1 and from memory.
--
--   pcrun tests/bench/stream_bench.lua [VECTORS [TRIES]]     by default the widest, and 5
--
-- The two take turns on one CPU, with the same bytes, passes and page size. Each one's fastest try
-- is kept, since noise only slows them.

local pc = require "pcrun"

local TARGET = 0.95
local BYTES_A_TRY = 4 << 30
-- Whole blocks for both programs, with one, two or three arrays.
local UNIT = 6 << 10
local SUFFIXES = { avx512 = "_avx512", avx2 = "_avx", sse2 = "_sse", neon = "" }

local vectors, tries = arg[1], tonumber(arg[2] or 5)
if not vectors then
  local job <close> = pc.kernel.stream({ bytes = UNIT }):prepare()
  vectors = job:info().notes[1]:match "used (%w+)"
end

-- likwid's "triad" has four arrays; its "stream" is the triad with three.
local function peer_of(op)
  local fused = op == "triad" and vectors:find "^avx" and "_fma" or ""
  return (op == "triad" and "stream" or op) .. SUFFIXES[vectors] .. fused
end

local function run_peer(op, bytes, passes)
  local command = "likwid-bench -t %s -w S0:%dB:1 -i %d 2>&1"
  local pipe <close> = assert(io.popen(command:format(peer_of(op), bytes, passes)))
  local output = pipe:read "a"
  assert(tonumber(output:match "Size %(Byte%):%s*(%d+)") == bytes, output)
  return tonumber(output:match "MByte/s:%s*([%d.]+)") * 1e6, tonumber(output:match "hwthread (%d+)")
end

local function run_own(op, bytes, passes, cpu)
  local workload = pc.kernel.stream { op = op, bytes = bytes, vectors = vectors }
  local case = pc.count({ workload, events = "time", iterations = passes, pin = cpu }).cases[1]
  assert(case.items == bytes)
  return bytes * passes / case:get "time" * 1e9
end

local largest_cache = 32 << 20
for _, cache in ipairs(pc.machine().caches) do
  largest_cache = math.max(largest_cache, cache.bytes)
end
local places = { { "L1", 2 * UNIT }, { "memory", math.min(12 * largest_cache, 1 << 30) } }

print(("%-8s%-7s%-19s%12s%12s%8s"):format("", "op", "peer", "pcrun", "likwid", "ratio"))
for _, place in ipairs(places) do
  local bytes = place[2] // UNIT * UNIT
  for _, op in ipairs { "load", "store", "copy", "triad" } do
    local passes, own, peer = math.max(10, BYTES_A_TRY // bytes), 0, 0
    for _ = 1, tries do
      local speed, cpu = run_peer(op, bytes, passes)
      peer, own = math.max(peer, speed), math.max(own, run_own(op, bytes, passes, cpu))
    end
    local line = "%-8s%-7s%-19s%7.1f GB/s%7.1f GB/s%8.2f  target %.2f%s"
    local verdict = own / peer < TARGET and "  MISSED" or ""
    print(
      line:format(place[1], op, peer_of(op), own / 1e9, peer / 1e9, own / peer, TARGET, verdict)
    )
  end
end
