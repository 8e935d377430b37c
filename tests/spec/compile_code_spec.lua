-- pc.compile makes the code that an executable would get.

local pc = require "pcrun"
local t = require "harness"

local PLAIN = [[
unsigned long total;
long triple(long x) { return 3 * x; }
__attribute__((visibility("default"))) long halve(long x) { return x / 2; }
long both(long x) { total += 5; return halve(triple(x)); }
]]

-- The instructions of `both`, without their addresses.
local function instructions(objdump, path)
  local found = {}
  local listing = t.exec({ objdump, "--disassemble=both", "--no-show-raw-insn", path }).out
  for name in listing:gmatch "\n +%x+:%s+(%S+)" do
    table.insert(found, name)
  end
  assert(found[1], listing)
  return found
end

local function built(compiler, source)
  t.need_program(compiler:match "%S+")
  local tool = require("pcrun.workload.compile-tool").find(compiler, false, t.folder())
  local build = require("pcrun.workload.compile-build").new("it", tool, { { path = source } }, {})
  return build:library() .. ".so"
end

local function check_code(compiler, objdump)
  t.need_program(objdump)
  local source, object = t.file("plain.c", PLAIN), t.folder() .. "/plain.o"
  local library = built(compiler, source)
  t.exec { "sh", "-c", compiler .. ' -O2 -fPIE -c "$0" -o "$1"', source, object }
  local found, expected = instructions(objdump, library), instructions(objdump, object)
  -- The manual's one exception: an older gcc first takes the variable's address.
  local probe = { "gcc", "-mno-direct-extern-access", "-E", "-x", "c", "/dev/null" }
  if compiler == "gcc" and pc.machine().arch == "x86_64" and t.exec(probe).status ~= 0 then
    table.insert(expected, 1, "lea")
  end
  t.equal(found, expected)
end

t.test("clang for arm64 gives an executable's instructions", function()
  t.need_program "aarch64-linux-gnu-gcc"
  check_code("clang --target=aarch64-linux-gnu", "aarch64-linux-gnu-objdump")
end)

t.test("gcc for arm64 inlines, and leaves no name of the build to the loader", function()
  local library = built("aarch64-linux-gnu-gcc", t.file("plain.c", PLAIN))
  t.lacks(table.concat(instructions("aarch64-linux-gnu-objdump", library), " "), "bl ")
  local relocations = t.exec({ "aarch64-linux-gnu-objdump", "-R", library }).out
  t.contains(relocations, "R_AARCH64_RELATIVE")
  for _, name in ipairs { "total", "triple", "halve" } do
    t.lacks(relocations, name)
  end
end)

for compiler, cplusplus in pairs { gcc = "g++", clang = "clang++" } do
  t.test(compiler .. " gives an executable's instructions, and exports every name", function()
    check_code(compiler, "objdump")
    local lib = pc.compile { source = PLAIN, compiler = compiler, flags = "-Wall -Werror -lm" }
    t.equal({ lib:call("triple", 4), lib:call("halve", 4) }, { 12, 2 })
    local events = { lib:counter "total" }
    t.equal(pc.count({ lib:bind("both", 1), events = events, iterations = 7 }):get "total", 35)
    t.equal(math.type(lib:address "total"), "integer")
  end)

  t.test(compiler .. " calls the build's own function, even from another file", function()
    t.need_program(compiler)
    local other = t.file("other.c", "int getpid(void) { return -7; }")
    local source = "int getpid(void); long f(void) { return getpid(); }"
    t.equal(pc.compile({ other, source = source, compiler = compiler }):call "f", -7)
  end)

  t.test(cplusplus .. " keeps the statics of each build apart", function()
    t.need_program(cplusplus)
    local source = [[
      inline long &first() { static long value = N; return value; }
      template <class T> struct __attribute__((visibility("default"))) Box { static T value; };
      template <class T> T Box<T>::value = 10 * N;
      extern "C" long f() { return first()++ + Box<long>::value++; }]]
    for n = 1, 2 do
      local spec = { source = source, language = "c++", compiler = cplusplus, flags = "-DN=" .. n }
      t.equal(pc.compile(spec):call "f", 11 * n)
    end
  end)

  t.test(compiler .. " leaves a build's malloc for libc to use, if it is preloaded", function()
    t.need_program(compiler)
    local source = t.file(
      "own.c",
      [[#include <string.h>
      #include <unistd.h>
      static _Alignas(16) char arena[4096];
      void *malloc(size_t size) { return arena; }
      __attribute__((constructor)) static void check(void)
      { char *(*volatile copy)(const char *) = strdup; _exit(copy("text") == arena ? 42 : 1); }]]
    )
    t.equal(t.exec({ "true", env = { LD_PRELOAD = built(compiler, source) } }).status, 42)
  end)
end

t.test("a source is known to define a workload without being linked", function()
  t.need_program "cc"
  local source = [[#include <pcrun/workload.h>
    void elsewhere(void); /* PCRUN_WORKLOAD(not_one, ctx, n) */
    #ifdef WANTED
    PCRUN_WORKLOAD(w, ctx, n) { elsewhere(); }
    #endif]]
  t.equal(pc.defines_workload { source = source }, false)
  t.equal(pc.defines_workload { source = source, flags = "-DWANTED" }, true)
end)

t.test("an undefined symbol comes with the remedy", function()
  t.need_program "cc"
  t.raises(function()
    pc.compile { source = "void elsewhere(void); void f(void) { elsewhere(); }" }
  end, "compile_code_spec.lua:", "elsewhere", "name the file that defines it")
end)
