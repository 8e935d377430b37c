-- The heap's events on the command line, and on programs that must be built in particular ways.
-- tests/pmu/heap_spec.lua has the known answers.

local binaries = require "harness.binaries"
local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local function build(name, text, ...)
  local source = t.file(name, text)
  local path = source:gsub("%.%w+$", "")
  binaries.tool { name:find "%.cpp$" and "c++" or "cc", "-O2", "-g", source, "-o", path, ... }
  return path
end

local function heap_of(command)
  local case = pc.count({ pc.command(command), events = "allocations, allocated-bytes" }).cases[1]
  t.equal(case.exit, 0)
  return { case:get "allocations", (case:get "allocated-bytes") }, case:entry "allocations"
end

local function by_valgrind(...)
  t.need_program "valgrind"
  local said = t.exec({ "valgrind", "--undef-value-errors=no", ... }).err:gsub(",", "")
  local count, bytes = said:match "total heap usage: (%d+) allocs %d+ frees (%d+) bytes"
  return { math.tointeger(count), math.tointeger(bytes) }
end

local function is_unsupported(command, ...)
  local values, entry = heap_of(command)
  t.equal({ values, entry.status }, { {}, "unsupported" })
  t.contains(entry.reason, ...)
end

local function needs_own_malloc()
  t.need_program "cc"
  if t.sanitized then
    t.skip "the sanitizer is an allocator of pcrun's own process"
  end
end

local FORMS_OF_NEW = [[
#include <new>
#include <string>
void *volatile kept;
volatile std::size_t none;
int main() {
  kept = new char[none];
  kept = operator new(100, std::align_val_t(64));
  kept = operator new[](3, std::align_val_t(32), std::nothrow);
  kept = new (std::nothrow) int[3];
  try { throw std::string(100, 'x'); } catch (...) {}
}]]

local OWN_MALLOC = [[
#include <string.h>
static _Alignas(16) char room[1 << 26], *next = room;
void *malloc(size_t n) { return __atomic_fetch_add(&next, (n + 31) / 16 * 16, __ATOMIC_RELAXED); }
void *calloc(size_t a, size_t b) { return malloc(a * b); }
void *realloc(void *old, size_t n) { return old ? memmove(malloc(n), old, n) : malloc(n); }
void free(void *old) {}
]]
local MAIN = "int main(void) { return 0; }\n"

t.test("C programs count what Valgrind counts", function()
  for _, way in ipairs { "family", "threads" } do
    local program = native.program "allocate"
    t.equal(heap_of { program, way }, by_valgrind(program, way), way)
  end
end)

t.test("so does C++, where operator new counts once and by the size asked for", function()
  local is_recent = t.exec({ "pkg-config", "--atleast-version=3.18", "valgrind" }).status == 0
  t.need_machine(is_recent, "a Valgrind that knows aligned new")
  local program = build("new.cpp", FORMS_OF_NEW, "-std=c++17")
  t.equal(heap_of { program }, by_valgrind(program))
end)

t.test("a program's own operator new is counted only if it calls malloc", function()
  local text = [[
    #include <cstdlib>
    alignas(16) char pool[1 << 24], *next = pool;
    void *volatile kept;
    void *operator new(std::size_t n) { return %s; }
    int main() { for (int i = 0; i < 5; i++) kept = operator new(24); }]]
  local line = { "-fno-builtin", "-Wl,--no-as-needed", "-lstdc++" }
  local plain = heap_of { build("plain.cpp", "int main() {}", table.unpack(line)) }
  local wrapper = build("wrapper.cpp", text:format "std::malloc(n)", table.unpack(line))
  t.equal(heap_of { wrapper }, { plain[1] + 5, plain[2] + 120 })
  local pooled = build("pooled.cpp", text:format "(next += n) - n", table.unpack(line))
  is_unsupported({ pooled }, "pooled has its own operator new")
end)

t.test("a static program is unsupported, also as one child or by way of a dynamic one", function()
  local text =
    "#include <unistd.h>\nint main(int n, char **v) { return n > 1 && execv(v[1], v + 1); }"
  local static, dynamic = build("still.c", text, "-static"), native.program "allocate"
  is_unsupported({ static }, "still did not load", "statically linked")
  is_unsupported({ "sh", "-c", '"$0"; "$1" seven', static, dynamic }, "still did not load")
  is_unsupported({ static, dynamic, "seven" }, "still did not load")
  is_unsupported({ dynamic, "shell", static }, "still did not load")
  local run = t.run { "record", "-e", "allocations", static, status = 1 }
  t.contains(run.err, "cannot sample on allocations: still did not load")
  t.contains(t.run({ "stat", "-x,", "-e", "peak-heap", static }).err, "<not supported>")
end)

t.test("system() is followed after the environment is cleared", function()
  local program = native.program "allocate"
  local function through(way)
    return heap_of({ program, "shell", program .. " " .. way })[1]
  end
  t.equal(through "seven" - through "none!", 7)
end)

t.test(
  "another malloc is unsupported, whether it is defined, linked, preloaded or hidden",
  function()
    is_unsupported({ build("defined.c", OWN_MALLOC .. MAIN) }, "its own allocator, in defined")
    local library = build("libmine.c", OWN_MALLOC, "-shared", "-fPIC", "-fno-builtin")
    is_unsupported({ build("linked.c", MAIN, "-Wl,--no-as-needed", library) }, "in libmine")
    is_unsupported({ "true", env = { LD_PRELOAD = library } }, "in libmine")
    is_unsupported({ "env", "LD_PRELOAD=" .. library, "true" }, "in libmine")
    is_unsupported({ build("hidden.c", "void mi_malloc(void) {}\n" .. MAIN) }, "in hidden")
  end
)

t.test("so are the marks that Go and a Rust global allocator leave", function()
  local go = '__attribute__((section(".go.buildinfo"))) char info[32] = "Go buildinf:";\n'
  is_unsupported({ build("gopher.c", go .. MAIN) }, "gopher is written in Go")
  is_unsupported({ build("crab.c", "void __rg_alloc(void) {}\n" .. MAIN) }, "crab has its own Rust")
end)

local OLD = [[
#include <pcrun/workload.h>
#include <stdlib.h>
static void *volatile kept;
__attribute__((noinline)) void lex(void) { for (int i = 0; i < 6; i++) free(kept = malloc(10)); }
__attribute__((noinline)) void parse(void)
{
    free(kept = malloc(20));
    /* more */
    PCRUN_KEEP(kept);
}
PCRUN_WORKLOAD(compile, ctx, n) { while (n--) lex(), parse(); }
int main(void) { lex(), parse(); return 0; }
]]
local NEW = OLD:gsub("/%* more %*/", "for (int i = 0; i < 3; i++) free(kept = malloc(100));")

t.test("builds in workers are gated on allocations", function()
  needs_own_malloc()
  local old, new = t.file("old.c", OLD), t.file("new.c", NEW)
  local line = { "bench", "-r", "6", "--iterations", "2", "-e", "time,allocations" }
  table.move({ "--fail-if", "allocations > 0%", new, old }, 1, 4, #line + 1, line)
  t.run(line)
  line[#line - 1], line[#line], line.status = old, new, 3
  local run = t.run(line)
  t.contains(run.out .. run.err, "allocations > 0%", "42.9%")
end)

t.test("why names the line that allocates more, in a workload and in a command", function()
  needs_own_malloc()
  local function why(event, ...)
    return (t.run({ "why", "-e", event, "-r", "6", ... }).out:gsub("%s+", " "))
  end
  local old, new = t.file("old.c", OLD), t.file("new.c", NEW)
  for _, event in ipairs { "allocations", "peak-heap" } do
    t.contains(why(event, "--iterations", "2", old, new), "in parse, at new.c:8")
  end
  old, new = build("old.c", OLD, "-Isrc/include"), build("new.c", NEW, "-Isrc/include")
  t.contains(why("allocated-bytes", old, new), "in parse, at new.c:8")
end)

t.test("why divides all the allocations, however few samples are kept", function()
  local many = OLD:gsub("i < 6", "i < 400000")
  local more = many:gsub("/%* more %*/", "for (int i = 0; i < 40000; i++) free(kept = malloc(1));")
  local old, new = build("old.c", many, "-Isrc/include"), build("new.c", more, "-Isrc/include")
  local out = t.run({ "why", "-e", "allocations", "-r", "6", old, new }).out
  t.contains((out:gsub("%s+", " ")), "10.0 points are in parse, at new.c:8")
  t.lacks(out, "timeline")
end)

t.test("a workload with its own malloc is unsupported", function()
  needs_own_malloc()
  local library = pc.load(build("own.c", OWN_MALLOC .. OLD, "-shared", "-fPIC", "-Isrc/include"))
  local entry = pc.count({ library.compile, events = "allocations" }).cases[1]:entry "allocations"
  t.equal({ entry.value, entry.status }, { nil, "unsupported" })
end)

t.test("a saved profile is reported, sliced, annotated and compared like any other", function()
  local saved = {}
  for name, text in pairs { old = OLD, new = NEW } do
    local program = build("same.c", text, "-Isrc/include")
    saved[name] = program .. ".json"
    local run =
      t.run { "record", "-e", "allocations", "--by", "caller", "--save", saved[name], program }
    t.contains(run.err, "main")
  end
  t.contains(t.run({ "report", saved.new, "--by", "line" }).out, "30.0%", "same.c:8")
  t.equal(pc.read(saved.new)[1]:slice({ from = "0s" }).count, 10)
  t.contains(t.run({ "diff", saved.old, saved.new }).out, "parse")
  t.need_program "objdump"
  local listing = t.run({ "annotate", saved.new, "parse" }).out
  t.equal(listing:find "\n[^\n]*75%.0%%[^\n]*malloc" ~= nil, true, listing)
end)

t.test("a stack that makecontext began is whole", function()
  local source = [[
#include <stdlib.h>
#include <ucontext.h>
static char stack[1 << 16];
static void inside(void) { free(malloc(1)); }
int main(void) {
  ucontext_t outer, inner;
  getcontext(&inner);
  inner.uc_stack.ss_sp = stack, inner.uc_stack.ss_size = sizeof stack, inner.uc_link = &outer;
  makecontext(&inner, inside, 0);
  return swapcontext(&outer, &inner);
}]]
  local program = build("context.c", source, "-O0")
  local profile = pc.sample { pc.command { program }, on = "allocations" }
  t.contains(pc.format.render(profile, "folded"), "inside 1")
  t.lacks(table.concat(profile.notes, " "), "unwind")
end)

t.test("a library that is loaded where another was has its own stacks", function()
  local plugin = "#include <stdlib.h>\nvoid *volatile kept;\n"
    .. "static __attribute__((noinline)) void %s(void) { kept = malloc(1); }\n"
    .. "__attribute__((constructor)) static void begin(void) { %s(); kept = 0; }"
  local line = {
    build(
      "host.c",
      "#include <dlfcn.h>\n"
        .. "int main(int n, char **v) { while (*++v) dlclose(dlopen(*v, RTLD_NOW)); }",
      "-ldl"
    ),
  }
  for _, name in ipairs { "first", "other" } do
    table.insert(line, build(name .. ".c", plugin:format(name, name), "-shared", "-fPIC"))
  end
  local samples = {}
  for _, row in ipairs(pc.sample({ pc.command(line), on = "allocations" }):by "function") do
    samples[row.name] = row.samples
  end
  t.equal({ samples.first, samples.other }, { 1, 1 })
end)

t.test("a program that outlives the count starts others without the library", function()
  local folder = t.folder()
  local script = [[mkfifo "$0/go" "$0/done"
    (read x <"$0/go"; sh -c 'echo "[$LD_PRELOAD]"' >"$0/done" 2>&1) >/dev/null 2>&1 &]]
  t.run { "stat", "-e", "allocations", "sh", "-c", script, folder, env = { LD_PRELOAD = false } }
  t.equal(t.exec({ "sh", "-c", 'echo >"$0/go"; cat "$0/done"', folder }).out, "[]\n")
end)

t.test("intervals count a running command, and its peak comes with the total", function()
  local events = "allocations, peak-heap"
  local command = pc.command { native.program "allocate", "in-step" }
  local case = pc.count({ command, events = events, interval = "1ms" }).cases[1]
  local sum = 0
  for _, interval in ipairs(case.parts) do
    sum = sum + interval:get "allocations"
    t.equal(interval:entry("peak-heap").status, "not-counted")
  end
  t.equal({ sum, case:get "allocations", (case:get "peak-heap") }, { 400000, 400000, 90 })
end)

t.test(
  "nothing is preloaded unless the heap is asked for, and times come from such runs",
  function()
    local line = { "sh", "-c", 'echo "[${LD_PRELOAD:+preloaded}]"' }
    local function output(...)
      local words = { "stat", env = { LD_PRELOAD = false }, ... }
      return t.run(table.move(line, 1, #line, #words + 1, words)).out
    end
    t.equal(output("-e", "time"), "[]\n")
    t.equal(output("-e", "allocations"), "[preloaded]\n")
    t.equal(output("-e", "allocations", "--passes"), "[]\n[preloaded]\n")
  end
)

t.test("list has the events, and the simulator says that it has not", function()
  t.contains(t.run({ "list", "alloc" }).out, "allocations", "allocated-bytes", "peak-heap")
  needs_own_malloc()
  t.need_program "valgrind"
  local run = t.run { "stat", "--simulate", "-e", "allocations", "true" }
  t.contains(run.err, "not supported", "without --simulate")
end)
