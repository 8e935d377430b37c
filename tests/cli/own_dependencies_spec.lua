-- What a library needs, loads or replaces is its own, and never another build's or pcrun's.

local libraries = require "harness.libraries"
local t = require "harness"

local HEAD, LOAD, SHOW = libraries.HEAD, libraries.LOAD, libraries.SHOW
local build, script, need_own_loader = libraries.build, libraries.script, libraries.need_own_loader

local CALLER = HEAD .. "long mine(void); PCRUN_WORKLOAD(w, ctx, n) { while (n--) work += mine(); }"
local COMPARE = " local r = pc.bench { old, new, events = work, rounds = 5 }" .. SHOW

local function build_mine(folder, amount, ...)
  build(folder, "libmine.so", ("long mine(void) { return %d; }"):format(amount), ...)
end

t.test("a library that is not found is the one that the script loaded last, or none", function()
  need_own_loader()
  local folder = t.folder()
  for version, amount in pairs { old = 1, new = 10 } do
    build_mine(folder .. "/" .. version, amount, "-Wl,-soname,libmine.so")
    build(folder .. "/" .. version, "bench.so", CALLER, "-L.", "-lmine")
  end
  local first = 'pc.load "old/libmine.so" pc.load "old/bench.so" pc.load "new/libmine.so" '
  t.equal(script(folder, first .. LOAD .. COMPARE), "1 10")
  t.equal(script(folder, first .. LOAD .. 'print(a:call "mine", b:call "mine")'), "1 10")
  local _, err =
    script(folder, first .. LOAD .. 'pc.load "new/libmine.so":call "mine"' .. COMPARE, 1)
  t.contains(err, "new/bench.so would not see what the script has done with new/libmine.so")

  build(folder .. "/old", "bench.so", CALLER, "-L.", "-lmine", "-Wl,-rpath,$ORIGIN")
  _, err = script(folder, LOAD, 1)
  t.contains(err, "cannot load new/bench.so: it needs libmine.so, which is not found")
end)

t.test("a library that is rebuilt between two loads is each build's own", function()
  local folder = t.folder()
  build_mine(folder .. "/next", 10)
  build_mine(folder, 1)
  for _, version in ipairs { "old", "new" } do
    build(folder .. "/" .. version, "bench.so", CALLER, "-L..", "-lmine", "-Wl,-rpath," .. folder)
  end
  local rebuild = 'pc.load "old/bench.so" os.rename("next/libmine.so", "libmine.so") '
  local load = LOAD:gsub('pc.load "old/bench.so"', "first")
  t.equal(script(folder, "local first = " .. rebuild .. load .. COMPARE), "1 10")
end)

t.test("each build has its own plug-ins, even if they are measured one at a time", function()
  local folder = t.folder()
  local source = HEAD
    .. [[
    #include <dlfcn.h>
    PCRUN_WORKLOAD(w, ctx, n) {
      long (*mine)(void) = dlsym(dlopen("libmine.so", RTLD_NOW), "mine");
      while (n--) work += mine();
    }]]
  need_own_loader()
  for version, amount in pairs { old = 1, new = 10 } do
    build_mine(folder .. "/" .. version, amount)
    build(folder .. "/" .. version, "bench.so", source, "-Wl,-rpath,$ORIGIN", "-ldl")
  end
  local apart =
    'for _, w in ipairs { old, new } do print(pc.count({ w, events = work }):get "work") end'
  t.equal(script(folder, LOAD .. apart), "1 10")
  t.equal(script(folder, LOAD .. 'a:call "getpid" b:call "getpid"' .. COMPARE), "1 10")
end)

t.test("a library's own clock or read is not pcrun's, with or without its own malloc", function()
  need_own_loader()
  local source = HEAD
    .. [[
    #include <time.h>
    int clock_gettime(clockid_t clock, struct timespec *now) { *now = (struct timespec){ 7 }; return 0; }
    ssize_t read(int fd, void *bytes, size_t size) { return 35; }
    #ifdef ALLOCATES
    void *__libc_malloc(size_t);
    void *malloc(size_t size) { return __libc_malloc(size); }
    #endif
    extern char **environ;
    PCRUN_WORKLOAD(w, ctx, n) {
      struct timespec now;
      clock_gettime(0, &now);
      work += n * (now.tv_sec + read(0, 0, 0) + !environ[0]), usleep(2000);
    }]]
  for _, flag in ipairs { "-DPLAIN", "-DALLOCATES" } do
    local folder = t.folder()
    build(folder, "own.so", source, "-w", "-fno-builtin", "-U_FORTIFY_SOURCE", flag)
    local out = script(
      folder,
      [[local lib = pc.load "./own.so"
      local r = pc.count { lib.w, events = { lib:counter "work", "time", "page-faults" } }
      print(r:get "work", r:get "time" >= 2e6, r:entry("page-faults").status)]]
    )
    t.equal(out, "42 true exact", flag)
  end
end)

t.test("two builds see what the script set in a library that they have in common", function()
  local folder = t.folder()
  local link = { "-L" .. folder, "-lmine", "-Wl,-rpath," .. folder }
  build(folder, "libmine.so", "long amount = 1; long mine(void) { return amount; }")
  build(
    folder,
    "helper.so",
    "extern long amount; void set(long n) { amount = n; }",
    table.unpack(link)
  )
  for _, version in ipairs { "old", "new" } do
    build(folder .. "/" .. version, "bench.so", CALLER, table.unpack(link))
  end
  t.equal(script(folder, LOAD .. 'pc.load "./helper.so":call("set", 7)' .. COMPARE), "7 7")
end)

t.test("of companions with one name, each source is built with the one beside it", function()
  t.need_program "cc"
  local folder = t.folder()
  for version, amount in pairs { old = 1, new = 10 } do
    t.exec { "mkdir", folder .. "/" .. version }
    local mine = ("#include <stdio.h>\nint mine(void) { return puts(%q); }"):format(
      "is " .. amount .. "."
    )
    t.file(("%s/%s/mine.c"):format(folder, version), mine)
    t.file(("%s/%s/w.c"):format(folder, version), CALLER)
  end
  local sources = { "old/w.c", "old/mine.c", "new/w.c", "new/mine.c" }
  local run =
    t.run { cwd = folder, "bench", "--rounds", "5", "--iterations", "1", table.unpack(sources) }
  t.contains(run.out, "is 1.", "is 10.")
end)

t.test(
  "what the user preloads comes first for every build, even one with names of its own",
  function()
    need_own_loader()
    local folder = t.folder()
    local allocator = "void *__libc_malloc(long); void *malloc(long n) { return __libc_malloc(n); }"
    build(folder, "given.so", allocator .. " long mine(void) { return 7; }", "-w", "-fno-builtin")
    for version, more in pairs { old = "", new = "int rand(void) { return 0; }" } do
      build(
        folder .. "/" .. version,
        "bench.so",
        CALLER .. " long mine(void) { return 1; } " .. more
      )
    end
    local env = { LD_PRELOAD = folder .. "/given.so" }
    local run = t.run {
      cwd = folder,
      env = env,
      stdin = 'local pc = require "pcrun" ' .. LOAD .. COMPARE,
      "-",
    }
    t.equal(run.out, "7 7\n")
  end
)
