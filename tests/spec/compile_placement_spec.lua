-- Each fresh process gets its own placement of what pc.compile built.

local pc = require "pcrun"
local t = require "harness"
local tables = require "pcrun.base.tables"

local SOURCE = [[
#include <pcrun/workload.h>
#include <stdio.h>
uint64_t calls;
__attribute__((noinline)) long first(long x) { return 3 * x + BUILD; }
static __attribute__((noinline)) long second(long x) { return first(x) ^ x; }
static void say(pcrun_context *ctx)
{
    FILE *log = fopen(pcrun_string(ctx, "log", ""), "a");
    fprintf(log, "at %d %lu\n", BUILD, (uintptr_t)first % 4096);
    fclose(log);
}
PCRUN_FIXTURE(w, say, NULL, ctx, n) { while (n--) { calls++; PCRUN_KEEP(second(n)); } }
]]

local function placed_by(compiler, flags)
  t.need_program(compiler)
  t.need_program "objdump"
  local tool = require("pcrun.workload.compile-tool").find(compiler, false, t.folder())
  local sources = { { path = t.file("w.c", SOURCE), language = "c" } }
  local build = require("pcrun.workload.compile-build").new("w.c", tool, sources, flags)
  local stem = build:library()
  return require("pcrun.workload.compile-placement").of(build, stem), stem .. ".so"
end

local function address(path, name)
  return tonumber(t.exec({ "nm", path }).out:match("(%x+) [tT] " .. name .. "[.\n]"), 16)
end

local function instructions(path)
  -- By address, since objdump takes the padding at the start of a section for the first function.
  local start, size = t.exec({ "nm", "-S", path }).out:match "(%x+) (%x+) [tT] pcrun_run_w\n"
  local stop = "--stop-address=" .. tonumber(start, 16) + tonumber(size, 16)
  local listing =
    t.exec({ "objdump", "-d", "--start-address=0x" .. start, stop, "--no-show-raw-insn", path }).out
  local found = {}
  for name in listing:gmatch "\n +%x+:%s+(%S+)" do
    table.insert(found, name)
  end
  assert(found[1], listing)
  return found
end

t.test("every function visits each quarter of a cache line, in a changing order", function()
  local placed, plain = placed_by("gcc", { "-DBUILD=1" })
  local quarters, orders, distances = { first = {}, second = {} }, {}, {}
  for process = 1, 8 do
    local path, at = placed(process, 1), {}
    for name, seen in pairs(quarters) do
      at[name] = address(path, name)
      seen[at[name] % 64 // 16 + 1] = (seen[at[name] % 64 // 16 + 1] or 0) + 1
    end
    orders[process], distances[process] = at.first < at.second, (at.first - at.second) % 4096
  end
  t.equal(quarters, { first = { 2, 2, 2, 2 }, second = { 2, 2, 2, 2 } })
  t.between(#tables.distinct(distances), 5, 8)
  for process = 9, 40 do -- the order is drawn, so eight may agree by chance
    if not tables.distinct(orders)[2] then
      orders[process] = address(placed(process, 1), "first") < address(placed(process, 1), "second")
    end
  end
  t.equal(#tables.distinct(orders), 2)
  t.equal(instructions(placed(1, 1)), instructions(plain))
end)

t.test("a placement follows from the seed", function()
  local placed = placed_by("cc", { "-DBUILD=1" })
  local linked = t.read(placed(1, 7))
  assert(os.remove(placed(1, 7)))
  t.equal(t.read(placed(1, 7)) == linked, true)
  t.equal(t.read(placed(1, 8)) == linked, false)
end)

for _, way in ipairs {
  { "clang", "-fuse-ld=lld", needs = "ld.lld" },
  { "gcc", "-fuse-ld=gold", needs = "ld.gold" },
  { "gcc", "-flto", needs = "gcc" },
} do
  t.test(("%s %s is placed too"):format(way[1], way[2]), function()
    t.need_program(way.needs)
    local placed, offsets = placed_by(way[1], { "-DBUILD=1", way[2] }), {}
    for process = 1, 4 do
      offsets[process] = address(placed(process, 1), "first") % 64 // 16
    end
    table.sort(offsets)
    t.equal(offsets, { 0, 1, 2, 3 })
  end)
end

t.test("processes run their own placement of each build", function()
  t.need_program "cc"
  local old = pc.compile { source = SOURCE, flags = "-DBUILD=1" }
  local new = pc.compile { source = SOURCE, flags = "-DBUILD=2" }
  local events, log = { old:counter "calls" }, { log = t.file("log", "") }
  local b =
    pc.bench { old.w(log), new.w(log), events = events, processes = 4, rounds = 20, iterations = 3 }
  t.equal(b:get("calls", 1), 1)
  local offsets = { {}, {} }
  for build, offset in t.read(log.log):gmatch "at (%d) (%d+)" do
    table.insert(offsets[tonumber(build)], offset)
  end
  t.equal({ #offsets[1], #offsets[2] }, { 4, 4 })
  t.between(#tables.distinct(tables.append(offsets[1], offsets[2])), 5, 8)
end)
