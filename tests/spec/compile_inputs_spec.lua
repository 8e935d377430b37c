-- Whatever would change a fresh build must also replace the cached one.

local core = require "pcrun.core"
local t = require "harness"

local SCRIPT = [[
  print(require("pcrun").compile({ "w.c", flags = arg[1], compiler = arg[2] }):call "f")]]

-- Returns functions that write a file of the project, and that build and run it.
local function project(source, flags, compiler)
  t.need_program(compiler or "cc")
  local folder = t.folder()
  local function write(path, text)
    t.exec { "mkdir", "-p", (folder .. "/" .. path):match "^.*/" }
    t.file(folder .. "/" .. path, text)
  end
  write("w.c", source .. "\nlong f(void) { return VALUE; }\n")
  write("main.lua", SCRIPT)
  local env = { XDG_CACHE_HOME = t.folder() }
  local function value()
    return tonumber(t.run({ folder .. "/main.lua", flags, compiler or "cc", env = env }).out)
  end
  return write, value, folder, env.XDG_CACHE_HOME .. "/pcrun"
end

local ONE, TWO = "#define VALUE 1\n", "#define VALUE 2\n"
local OPTIONAL = "#if __has_include(%s)\n" .. TWO .. "#else\n" .. ONE .. "#endif"

-- A source, flags, the files at first, and the file that makes the value 2.
local CHANGES = {
  ["a new header earlier on the path"] = {
    "#include <sub/v.h>",
    "-Ia -Ib",
    { ["b/sub/v.h"] = ONE },
    { "a/sub/v.h", TWO },
  },
  ["a new header beside the one that includes it"] = {
    "#include <outer.h>",
    "-Ia -Ib",
    { ["b/outer.h"] = '#include "v.h"\n', ["a/v.h"] = ONE },
    { "b/v.h", TWO },
  },
  ["a new header that hides the system's"] = {
    "#include <iso646.h>\n#ifndef VALUE\n" .. ONE .. "#endif",
    "-isystem a",
    {},
    { "a/iso646.h", TWO },
  },
  ["a header that __has_include now finds"] = {
    OPTIONAL:format "<v.h>",
    "-Ia",
    {},
    { "a/v.h", "" },
  },
  ["a header that a macro names"] = { OPTIONAL:format "H", [['-DH="v.h"']], {}, { "v.h", "" } },
  ["a new file for -include"] = { "", "-Ia -include v.h", { ["a/v.h"] = ONE }, { "v.h", TWO } },
  ["an @file within an @file"] = {
    "",
    "@outer",
    { outer = "@inner", inner = "-DVALUE=1" },
    { "inner", "'-DVALUE=1 + 1'" },
  },
  ["a source among the flags"] = {
    "extern long VALUE;",
    "v.c",
    { ["v.c"] = "long VALUE = 1;" },
    { "v.c", "long VALUE = 2;" },
  },
  ["a file that the assembler includes"] = {
    [[__asm__(".data\nVALUE: .incbin \"v.bin\"\n.text");
      extern char VALUE __attribute__((visibility("hidden")));]],
    "",
    { ["v.bin"] = "\1" },
    { "v.bin", "\2" },
  },
  ["the linker's @file"] = {
    "long one = 1, two = 2; extern long VALUE;",
    "-Wl,@names",
    { names = "--defsym VALUE=one" },
    { "names", "--defsym VALUE=two" },
  },
  ["a script that a linker script includes"] = {
    "long one = 1, two = 2; extern long VALUE;",
    "outer.ld",
    { ["outer.ld"] = "INCLUDE inner.ld\n", ["inner.ld"] = "VALUE = one;" },
    { "inner.ld", "VALUE = two;" },
  },
}

local function check(change, compiler)
  local write, value = project(change[1], change[2], compiler)
  for path, text in pairs(change[3]) do
    write(path, text)
  end
  t.equal(value(), 1)
  write(table.unpack(change[4]))
  t.equal(value(), 2)
end

for _, name in ipairs(require("pcrun.base.tables").keys(CHANGES)) do
  t.test("rebuilt after " .. name, function()
    check(CHANGES[name])
  end)
end

t.test("clang's search path is understood too", function()
  check(CHANGES["a new header earlier on the path"], "clang")
end)

t.test("rebuilt after a new library earlier on the path", function()
  local write, value, folder = project("extern long VALUE;", "-La -L b -lv")
  local function archive(place, number)
    write(place .. "/v.c", ("long VALUE = %d;"):format(number))
    local line = "cc -c -fPIC v.c && ar rc libv.a v.o"
    t.equal(t.exec({ "sh", "-c", line, cwd = folder .. "/" .. place }).status, 0)
    return value()
  end
  t.equal({ archive("b", 1), archive("a", 2), archive("a", 3) }, { 1, 2, 3 })
end)

t.test("a new file that nothing looks for leaves the build alone", function()
  local write, value, _, cache = project('#include "v.h"', "-I.")
  write("v.h", ONE)
  value()
  local count = #core.list_folder(cache)
  write("other.h", TWO)
  write("v.h", ONE)
  t.equal({ value(), #core.list_folder(cache) }, { 1, count })
end)

t.test("a flag may name a file for the linker to write", function()
  local _, value, folder = project(ONE, "-Wl,-Map=w.map")
  t.equal(value(), 1)
  t.contains(t.read(folder .. "/w.map"), ".text")
end)
