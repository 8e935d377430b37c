-- Names that are mangled or packed, and notes on what cannot be read.

local binaries = require "harness.binaries"
local core = require "pcrun.core"
local pc = require "pcrun"
local t = require "harness"

local SHAPES, build, tool = binaries.SHAPES, binaries.build, binaries.tool

local function find(path, offset)
  return binaries.find(binaries.by_inode(path), offset)
end

t.test("Rust's names lose their escapes and hashes, in both schemes, and C++'s stay", function()
  local MILL = "_ZN44_$LT$r..Mill$LT$T$GT$$u20$as$u20$r..Work$GT$5churn17h"
  local names = {
    [MILL .. "0123456789abcdefE"] = "<r::Mill<T> as r::Work>::churn",
    [MILL .. "fedcba9876543210E.llvm.42"] = "<r::Mill<T> as r::Work>::churn",
    ["_RINvCs1234_5crate4sortmEB2_"] = "crate::sort::<u32>",
    [MILL .. "02468ace13579bdfE.cold.1"] = "<r::Mill<T> as r::Work>::churn",
    ["_RINvCs1234_5crate4sortmEB2_.llvm.42"] = "crate::sort::<u32>",
    ["_ZN5outer5innerEPKci"] = "outer::inner(char const*, int)",
    ["_Rest"] = "_Rest",
    ["_GLOBAL__I_main"] = "_GLOBAL__I_main",
  }
  local lines = { "int main(void) { return 0; }" }
  for symbol in pairs(names) do
    local text = 'int f%d(void) __asm__("%s"); int f%d(void) { return %d; }'
    table.insert(lines, text:format(#lines, symbol, #lines, #lines))
  end
  local path = build("names", t.file("names.c", table.concat(lines, "\n")))
  local offsets = binaries.offsets(path)
  for symbol, name in pairs(names) do
    t.equal(find(path, offsets[symbol]).name, name)
  end
end)

-- As Fedora does it: the packed file has only the functions that are not exported.
local function with_mini_debug_info(pack)
  local path = build("shapes", SHAPES, "-rdynamic")
  local offsets = binaries.offsets(path)
  tool { "objcopy", "--only-keep-debug", path, path .. ".mini" }
  tool { "objcopy", "-S", "--keep-symbol=hidden", path .. ".mini" }
  tool { "strip", path }
  tool { "objcopy", "--add-section", ".gnu_debugdata=" .. pack(path .. ".mini"), path }
  return path, offsets
end

t.test("MiniDebugInfo names what is not exported, beside what is", function()
  local path, offsets = with_mini_debug_info(function(mini)
    tool { "truncate", "--size=1M", mini } -- more than the first guess at its size
    tool { "xz", mini }
    return mini .. ".xz"
  end)
  for _, name in ipairs { "hidden", "main" } do
    local found = find(path, offsets[name] + 4)
    t.equal({ found.name, found.note }, { name })
  end
end)

t.test("MiniDebugInfo that is cut short gets a note", function()
  local path, offsets = with_mini_debug_info(function(mini)
    tool { "xz", mini }
    return t.file("cut.xz", t.read(mini .. ".xz"):sub(1, 200))
  end)
  local found = find(path, offsets.main)
  t.equal(found.name, "main")
  t.contains(found.note, "cannot unpack the names in the .gnu_debugdata of " .. path)
end)

t.test("debugging sections in zstd give lines, or a note with the remedy", function()
  if not tool({ "ld", "--help" }):find "%-%-compress%-debug%-sections=%S*zstd" then
    t.skip "this ld cannot compress with zstd"
  end
  local path = build("shapes", SHAPES, "-Wl,--compress-debug-sections=zstd")
  local offset = binaries.offsets(path).hidden
  local found = find(path, offset)
  if not found.line then
    t.contains(found.note, "cannot read the debugging sections of " .. path, "=zlib")
  end
  tool { "objcopy", "--compress-debug-sections=zlib", path }
  found = find(path, offset)
  t.equal({ found.file, found.note }, { t.root .. "/" .. SHAPES })
end)

t.test("DWARF stacks of 32-bit code get a note", function()
  t.need_events "cpu-clock:u"
  t.need_machine(core.identity().arch == "x86_64", "x86-64")
  local source = [[void _start(void) {
    for (volatile int i = 0; i < 30000000; i++);
    __asm__("int $0x80" : : "a"(1), "b"(0));
  }]]
  local path = build("narrow", t.file("narrow.c", source), "-m32", "-nostdlib", "-static")
  t.need_machine(t.exec({ path }).status == 0, "a kernel that runs 32-bit programs")
  local profile = pc.sample { pc.command { path }, on = "cpu-clock:u", stacks = "dwarf" }
  t.contains(table.concat(profile.notes, "\n"), "DWARF stacks of 32-bit code have no callers")
end)
