local binaries = require "harness.binaries"
local core = require "pcrun.core"
local t = require "harness"
local tables = require "pcrun.base.tables"

local SHAPES, build, find, tool = binaries.SHAPES, binaries.build, binaries.find, binaries.tool

local function line_of(comment)
  return select(2, t.read(SHAPES):match("^.-/%* " .. comment):gsub("\n", "")) + 1
end

local function check_shapes(path, offsets, options)
  local symbols <close> = core.symbols(options or {})
  local identity = binaries.by_inode(path)
  for _, name in ipairs { "hidden", "after" } do
    local first = symbols:find(identity, offsets[name])
    t.equal({ first.name, first.start, first.note }, { name, offsets[name] })
    t.equal({ first.file, first.line }, { t.root .. "/" .. SHAPES, line_of("in " .. name) - 1 })
    local inside = symbols:find(identity, offsets[name] + 12)
    t.equal({ inside.name, inside.start, inside.line }, { name, offsets[name], first.line + 1 })
  end
end

local function needs_lld(flags)
  if table.concat(flags, " "):find "lld" then
    t.need_program "ld.lld"
  end
end

for _, flags in ipairs {
  { "-fPIE", "-pie" },
  { "-fno-PIE", "-no-pie" },
  { "-fPIC", "-shared" },
  { "-fPIC", "-shared", "-fuse-ld=lld" },
  { "-fno-PIE", "-no-pie", "-fuse-ld=lld", "-gdwarf-4" },
  { "-fPIE", "-pie", "-Wl,-z,now", "-gz" },
} do
  t.test("functions, lines and PLT stubs with " .. table.concat(flags, " "), function()
    needs_lld(flags)
    local path = build("shapes", SHAPES, table.unpack(flags))
    local offsets = binaries.offsets(path)
    check_shapes(path, offsets)
    for _, stub in ipairs { "getpid@plt", "getppid@plt", "strlen@plt" } do
      t.equal(find(binaries.by_inode(path), offsets[stub] + 4).name, stub)
    end
  end)
end

t.test("lines from clang, which writes no index of addresses", function()
  local path = t.folder() .. "/shapes"
  tool { "clang", "-O1", "-g", "-o", path, SHAPES }
  local found = find(binaries.by_inode(path), binaries.offsets(path).hidden + 8)
  t.equal({ found.name, found.line }, { "hidden", line_of "in hidden" })
end)

t.test("PLT stubs that begin with a landing pad", function()
  local is_x86 = core.identity().arch == "x86_64"
  local path = build("shapes", SHAPES, is_x86 and "-Wl,-z,ibtplt" or "-Wl,-z,force-bti", "-no-pie")
  local offset = binaries.offsets(path)["getppid@plt"]
  local found = find(binaries.by_inode(path), offset + 4)
  t.equal({ found.name, found.start }, { "getppid@plt", offset })
end)

t.test("PLT stubs of arm64", function()
  local path = t.folder() .. "/shapes"
  tool { "aarch64-linux-gnu-gcc", "-O1", "-o", path, SHAPES }
  local offsets = binaries.offsets(path, "aarch64-linux-gnu-objdump")
  for _, name in ipairs { "getpid@plt", "strlen@plt", "hidden" } do
    t.equal(find(binaries.by_inode(path), offsets[name] + 12).name, name)
  end
end)

t.test("the plainest alias is chosen, and assembly with no size keeps its name", function()
  local path = build("shapes", SHAPES)
  local offsets, identity = binaries.offsets(path), binaries.by_inode(path)
  t.equal(find(identity, offsets.before or offsets.__an_alias).name, "before")
  t.equal(find(identity, offsets.unsized + 4).name, "unsized")
end)

for _, strip in ipairs { "--strip-all", "--discard-all" } do
  t.test("code stripped with " .. strip .. " never takes a neighbour's name", function()
    local path = build("libshapes.so", SHAPES, "-fPIC", "-shared", "-fno-toplevel-reorder")
    local offsets = binaries.offsets(path)
    tool { "strip", strip, path }
    local symbols <close> = core.symbols {}
    local identity = binaries.by_inode(path)
    for offset = offsets.hidden, offsets.hidden + 16 do
      local found = symbols:find(identity, offset)
      t.equal({ found.name, found.line }, { ("libshapes.so+0x%x"):format(offsets.hidden) })
    end
    t.equal(symbols:find(identity, offsets.after + 4).name, "after")
  end)
end

t.test("stripped code with no unwinding tables is given by its own offset", function()
  local flags = { "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-toplevel-reorder" }
  local path = build("libshapes.so", SHAPES, "-fPIC", "-shared", table.unpack(flags))
  local offset = binaries.offsets(path).hidden + 4
  tool { "strip", path }
  t.equal(find(binaries.by_inode(path), offset).name, ("libshapes.so+0x%x"):format(offset))
end)

t.test("C++ names are demangled, and a C name that looks like a type is not", function()
  local source = t.file(
    "names.cc",
    [[namespace geo { template <class T> struct box { T area(T, const char *); };
      template <class T> T box<T>::area(T side, const char *) { return side * side; }
      template struct box<int>; }
      extern "C" int i() { return *new int(1); }]]
  )
  tool { "c++", "-shared", "-fPIC", "-o", source .. ".so", source }
  local offsets, identity = binaries.offsets(source .. ".so"), binaries.by_inode(source .. ".so")
  local area = find(identity, offsets._ZN3geo3boxIiE4areaEiPKc)
  t.equal(area.name, "geo::box<int>::area(int, char const*)")
  t.equal(find(identity, offsets["_Znwm@plt"]).name, "operator new(unsigned long)@plt")
  t.equal(find(identity, offsets.i).name, "i")
end)

for _, linker in ipairs { "bfd", "gold", "lld" } do
  t.test("code that " .. linker .. " discarded lends no line to live code", function()
    t.need_program("ld." .. linker)
    local function compiled(statements, flags)
      local text = "volatile int v;\nvoid dead(void) {\n"
        .. ("v++;\n"):rep(statements)
        .. "}\nint main(void) { return v + v + v + v + v; }\n"
      local words = { t.file("dead.c", text), "-fPIE", "-pie", "-ffunction-sections" }
      tables.append(words, { "-Wl,--gc-sections", "-fuse-ld=" .. linker }, flags)
      local path = build("dead", table.unpack(words))
      return binaries.by_inode(path), binaries.offsets(path).main
    end
    for _, flags in ipairs {
      { "-gdwarf-3" },
      { "-gdwarf-4" },
      { "-gdwarf-5" },
      { "-gdwarf-4", "-Wl,--compress-debug-sections=zlib" },
    } do
      local symbols <close> = core.symbols {}
      local identity, start = compiled(1500, flags)
      for offset = start, start + 24 do
        local found = symbols:find(identity, offset)
        t.equal({ found.name, found.line or 1504 }, { "main", 1504 }, flags[1])
      end
      t.equal(symbols:find(compiled(10, flags)).line, 14, "code beyond its reach")
    end
  end)
end

-- Moves a binary's symbols and lines into a file beside it.
local function separate(path, link)
  local offsets = binaries.offsets(path)
  tool { "objcopy", "--only-keep-debug", "--compress-debug-sections", path, path .. ".debug" }
  tool { "strip", path }
  if link then
    tool { "objcopy", "--add-gnu-debuglink=" .. path .. ".debug", path }
  end
  return offsets
end

local function move(from, to)
  tool { "mkdir", "-p", to:match "^(.*)/" }
  assert(os.rename(from, to))
end

t.test("a debug link is followed to each of its three places", function()
  local path, root = build("shapes", SHAPES, "-Wl,--build-id=none"), t.folder()
  local offsets, at = separate(path, true), path .. ".debug"
  for _, place in ipairs { at, at:gsub("/shapes", "/.debug%0"), root .. "/usr/lib/debug" .. at } do
    move(at, place)
    at = place
    check_shapes(path, offsets, { root = root })
  end
end)

t.test("a debug file is found by build id", function()
  local path, root = build("shapes", SHAPES, "-Wl,--build-id"), t.folder()
  local offsets, id = separate(path), binaries.build_id(path):gsub("^..", "%0/")
  move(path .. ".debug", ("%s/usr/lib/debug/.build-id/%s.debug"):format(root, id))
  check_shapes(path, offsets, { root = root })
end)

for _, id in ipairs { "sha1", "none" } do
  t.test("another build's debug file is not used, with build id " .. id, function()
    local path = build("shapes", SHAPES, "-Wl,--build-id=" .. id)
    local offsets = separate(path, true)
    move(build("other", SHAPES, "-Dhidden=wrong", "-Wl,--build-id=" .. id), path .. ".debug")
    local found = find(binaries.by_inode(path), offsets.hidden)
    t.equal({ found.name, found.line }, { ("shapes+0x%x"):format(offsets.hidden) })
  end)
end

for _, way in ipairs { "by_inode", "by_build_id" } do
  t.test("a binary known " .. way .. " and then replaced or deleted gives offsets", function()
    local original = build("original", SHAPES, "-Wl,--build-id")
    local other = build("other", SHAPES, "-Wl,--build-id", "-Dhidden=wrong")
    local offset = binaries.offsets(original).hidden
    for _, change in ipairs {
      { 'sleep 0.02; cp -p "$1" "$0"', "replaced" },
      { 'cp "$1" "$0.new"; mv "$0.new" "$0"', "replaced" },
      { 'sleep 0.02; rm "$0"; cp "$1" "$0"', "replaced" },
      { 'rm "$0"', "deleted" },
      { 'rm "$0"; mkfifo "$0"', "not an ELF file" },
    } do
      local path = t.file("shapes", t.read(original))
      local identity = binaries[way](path)
      t.equal(find(identity, offset).name, "hidden")
      tool { "sh", "-ec", change[1], path, other }
      local found = find(identity, offset)
      t.equal({ found.name, found.line }, { ("shapes+0x%x"):format(offset) }, change[1])
      t.contains(found.note, path, change[2])
    end
  end)
end

t.test("a file rewritten between two mappings is two objects", function()
  local path, other = build("shapes", SHAPES), build("other", SHAPES, "-Dhidden=second")
  local offset = binaries.offsets(path).hidden
  local symbols <close> = core.symbols {}
  local first = binaries.by_inode(path)
  t.equal(symbols:find(first, offset).name, "hidden")
  tool { "sh", "-ec", 'sleep 0.02; cp "$1" "$0"', path, other }
  t.equal(symbols:find(binaries.by_inode(path), offset).name, "second")
  t.equal(symbols:find(first, offset).name, "hidden")
end)

t.test("a file is looked for under its process's own root", function()
  local path, root = build("shapes", SHAPES, "-Wl,--build-id"), t.folder()
  local identity, offset = binaries.by_build_id(path), binaries.offsets(path).hidden
  move(path, root .. "/proc/77/root" .. path)
  identity.pid = 77
  t.equal(find(identity, offset, { root = root }).name, "hidden")
end)

t.test("a binary cut short gives its own name or an offset", function()
  local whole = build("shapes", SHAPES)
  local bytes, offset = t.read(whole), binaries.offsets(whole).hidden
  for size = 0, #bytes - 1, #bytes // 12 do
    local found = find(binaries.by_inode(t.file("cut", bytes:sub(1, size))), offset)
    t.equal(found.name, ("cut+0x%x"):format(offset))
  end
end)

t.test("damaged debugging sections cost the lines and not the name", function()
  local path = build("shapes", SHAPES)
  local offset = binaries.offsets(path).hidden
  tool { "objcopy", "--update-section", ".debug_str=" .. t.file("strings", ("x"):rep(999)), path }
  local found = find(binaries.by_inode(path), offset)
  t.equal({ found.name, found.line }, { "hidden" })
end)

t.test("the vDSO has names", function()
  local first, last = t.read("/proc/self/maps"):match "(%x+)%-(%x+)[^\n]*%[vdso%]"
  t.need_machine(first, "a vDSO")
  local symbols <close> = core.symbols {}
  local names = {}
  for offset = 0, tonumber(last, 16) - tonumber(first, 16), 4 do
    names[symbols:find({ path = "[vdso]" }, offset).name] = true
  end
  t.equal(names.__vdso_clock_gettime or names.__kernel_clock_gettime, true)
  t.equal(names["[vdso]+0x0"], true)
end)

t.test("debuginfod is used only when asked for", function()
  if not tool({ "/sbin/ldconfig", "-p" }):find("libdebuginfod.so.1", 1, true) then
    t.skip "libdebuginfod is not installed"
  end
  -- The server is a folder, so no socket is opened.
  local path, server, cache = build("shapes", SHAPES, "-Wl,--build-id"), t.folder(), t.folder()
  local offset = separate(path).hidden
  move(path .. ".debug", ("%s/buildid/%s/debuginfo"):format(server, binaries.build_id(path)))
  local script = t.file(
    "ask.lua",
    [[local binaries = require "harness.binaries"
      local found = binaries.find(binaries.by_build_id(arg[1]), tonumber(arg[2]), { debuginfod = arg[3] })
      print(found.name, found.line, found.note)]]
  )
  local function ask(urls, asked)
    local env = { DEBUGINFOD_URLS = urls, DEBUGINFOD_CACHE_PATH = cache }
    return t.run({ env = env, script, path, offset, asked }).out
  end
  t.equal(ask("file://" .. server), ("shapes+0x%x\tnil\tnil\n"):format(offset))
  t.equal(core.list_folder(cache), {})
  t.contains(ask(false, "yes"), "shapes+0x", "DEBUGINFOD_URLS names no server")
  t.equal(ask("file://" .. server, "yes"), ("hidden\t%d\tnil\n"):format(line_of "in hidden" - 1))
end)

t.test("pcrun's own libraries and parsers are out of a workload's reach, even once used", function()
  local _ <close> = core.symbols {}
  local program = core.open_library()
  for _, name in ipairs { "crc32", "elf_begin", "dwarf_end", "match", "compile" } do
    t.equal({ name, core.find_symbol(program, name) }, { name })
  end
  t.equal(math.type(core.find_symbol(program, "luaL_checkinteger")), "integer")
end)
