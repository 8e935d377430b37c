-- Inlined functions, and functions that share a name.

local binaries = require "harness.binaries"
local core = require "pcrun.core"
local t = require "harness"

local tool = binaries.tool
local SOURCE = t.root .. "/tests/fixtures/symbols/inlined.c"
local HEADER = SOURCE:sub(1, -2) .. "h"

local function line_of(path, comment)
  return select(2, t.read(path):match("^.-/%* " .. comment):gsub("\n", "")) + 1
end

-- The second unit reaches the header by another way.
local function build(compiler, ...)
  local folder, detour = t.folder(), SOURCE:gsub("/symbols/", "/symbols/../symbols/./")
  tool { cwd = folder, compiler, "-c", "-DSECOND", "-o", "second.o", detour, "-O2", ... }
  tool { cwd = folder, compiler, "-c", "-o", "first.o", SOURCE, "-O2", ... }
  tool { cwd = folder, compiler, "-o", "program", "first.o", "second.o", "-O2", ... }
  return folder .. "/program", folder
end

-- What is at the start of each function with this in its symbol, in order of address.
local function starts(path, pattern)
  local symbols <close> = core.symbols {}
  local identity, all = binaries.by_inode(path), {}
  local listing = tool { "objdump", "-dF", path }
  for name, offset in listing:gmatch "\n%x+ <([^\n]-)> %(File Offset: 0x(%x+)%):" do
    if name:find(pattern) then
      table.insert(all, symbols:find(identity, tonumber(offset, 16)))
    end
  end
  return all
end

-- The longest chain in a function.
local function deepest(path, symbol, offset)
  local symbols <close> = core.symbols {}
  local identity, best = binaries.by_inode(path), nil
  offset = offset or binaries.offsets(path)[symbol]
  for at = offset, offset + 40 do
    local found = symbols:find(identity, at)
    if found.start == offset and (not best or #found.frames > #best.frames) then
      best = found
    end
  end
  return best
end

local function chain(leaf, middle)
  return {
    { name = leaf, defined_in = HEADER, file = HEADER, line = line_of(HEADER, "in leaf") },
    { name = middle, defined_in = SOURCE, file = SOURCE, line = line_of(SOURCE, "middle calls") },
    { name = "outer", file = SOURCE, line = line_of(SOURCE, "outer calls") },
  }
end

local function places(path, pattern)
  local all = {}
  for _, found in ipairs(starts(path, pattern)) do
    table.insert(all, found.defined_in or "none")
  end
  table.sort(all)
  return all
end

for _, command in ipairs {
  { "gcc", "-gdwarf-5" },
  { "gcc", "-gdwarf-4" },
  { "gcc", "-g", "-flto", "-fno-ipa-icf" },
  { "gcc", "-g", "-gsplit-dwarf" },
  { "clang", "-gdwarf-5" },
} do
  t.test("chains and source files with " .. table.concat(command, " "), function()
    local path, folder = build(table.unpack(command))
    local found = deepest(path, "outer")
    t.equal({ found.frames, found.note }, { chain("leaf", "middle") })
    local twins = { SOURCE, core.real_path(folder) .. "/elsewhere/inlined.c" }
    table.sort(twins)
    t.equal(places(path, "^twin"), twins)
    t.equal(places(path, "^leaf"), { HEADER, HEADER })
  end)
end

t.test("with no DWARF, only functions that share a name are told apart", function()
  local path = build "gcc"
  t.equal(places(path, "^twin"), { "inlined.c", "inlined.c#2" })
  t.equal(places(path, "^outer"), { "none" })
  t.equal(places(path, "^frame_dummy"), { "none" })
end)

t.test("without its .dwo files a program keeps its lines, and gets a note", function()
  local path, folder = build("gcc", "-g", "-gsplit-dwarf")
  assert(os.remove(folder .. "/first.dwo"))
  local found = deepest(path, "outer")
  t.equal({ #found.frames, found.name, math.type(found.line) }, { 1, "outer", "integer" })
  t.contains(found.note, ".dwo", "inlined functions are missing")
end)

t.test("what dwz shares is read, unless it is of another build", function()
  local path, folder = build("gcc", "-g")
  local offset = binaries.offsets(path).outer
  tool { cwd = folder, "cp", "program", "copy" }
  tool { cwd = folder, "dwz", "-m", "shared", "-r", "program", "copy" }
  t.equal(deepest(path, "outer", offset).frames, chain("leaf", "middle"))
  local id = binaries.by_build_id(folder .. "/shared").build_id
  local bytes = t.read(folder .. "/shared")
  local first, last = bytes:find(id, 1, true)
  t.file(folder .. "/shared", bytes:sub(1, first - 1) .. id:reverse() .. bytes:sub(last + 1))
  local found = deepest(path, "outer", offset)
  t.equal({ #found.frames, found.name }, { 1, "outer" })
  t.contains(found.note, "dwz", "inlined functions are missing")
end)

local function names(found)
  local all = {}
  for _, frame in ipairs(found.frames) do
    table.insert(all, frame.name)
  end
  return all
end

t.test("an inlined C++ function is named as its out-of-line copy is, or by its scopes", function()
  local source = t.file(
    "scopes.cc",
    [[#define INLINE inline __attribute__((always_inline))
      volatile int sink;
      namespace geo { template <class T> INLINE void store(T value) { sink = value; } }
      static INLINE void local(int value) { geo::store(value); }
      namespace { struct box { INLINE void fill(int value) { local(value); } }; }
      void (*kept)(int) = local;
      extern "C" void outer(int n) { [n]() __attribute__((always_inline)) { box().fill(n); }(); }]]
  )
  local path = source .. ".so"
  tool { "g++", "-O2", "-g", "-shared", "-fPIC", "-o", path, source }
  local found = deepest(path, "outer")
  t.equal(names(found), {
    "void geo::store<int>(int)",
    "local(int)",
    "(anonymous namespace)::box::fill",
    "outer::{lambda at line 7}::operator()",
    "outer",
  })
  local copy = starts(path, "local")[1]
  t.equal({ copy.name, copy.defined_in }, { "local(int)", source })
  t.equal({ found.frames[1].defined_in, found.frames[2].defined_in }, { nil, source })
end)

t.test("the build id comes from the record, or else from the file", function()
  local path = binaries.build("shapes", binaries.SHAPES, "-Wl,--build-id")
  t.equal(binaries.find(binaries.by_inode(path), 0).build_id, binaries.build_id(path))
  t.equal(binaries.find({ path = "/gone", build_id = "\1\255" }, 0).build_id, "01ff")
  t.equal(binaries.find({ path = "//anon" }, 0).build_id, nil)
end)
