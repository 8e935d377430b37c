-- A case runs its own code, and has its own numbers.

local libraries = require "harness.libraries"
local t = require "harness"

local HEAD, LOAD, SHOW = libraries.HEAD, libraries.LOAD, libraries.SHOW
local build, script, need_own_loader = libraries.build, libraries.script, libraries.need_own_loader

-- old/ and new/ each hold bench.so and the libmine.so that it calls; they add 1 and 10 to `work`.
local function same_names(folder)
  for version, amount in pairs { old = 1, new = 10 } do
    local place = folder .. "/" .. version
    local loop = ("long mine(void) { for (volatile int i = 0; i < %d; i++); return %d; }"):format(
      100 * amount,
      amount
    )
    build(place, "libmine.so", loop)
    local bench = "long mine(void); long ask(void) { return mine(); }"
      .. " PCRUN_WORKLOAD(w, ctx, n) { while (n--) work += mine(); }"
    build(place, "bench.so", HEAD .. bench, "-L.", "-lmine", "-Wl,-rpath,$ORIGIN")
  end
  return folder
end

local shared_names
local function two_builds()
  shared_names = shared_names or same_names(t.folder())
  return shared_names
end

for _, call in ipairs {
  "pc.count { old, new, events = work }",
  "pc.count { old, new, events = work, isolate = true }",
  "pc.bench { old, new, events = work, rounds = 6 }",
  "pc.bench { new, old, events = work, rounds = 6, isolate = true }",
  "pc.bench { old, new, events = work, rounds = 6, processes = 2, control = true }",
} do
  t.test("builds whose libraries have one name run their own: " .. call, function()
    t.equal(script(two_builds(), LOAD .. "local r = " .. call .. SHOW), "1 10")
  end)
end

t.test("so do they on threads, in a folder with a space in its name", function()
  local folder = same_names(t.folder() .. "/my builds")
  local call = "local r = pc.bench { old, new, events = work, rounds = 6, threads = 1 }"
  t.equal(script(folder, LOAD .. call .. SHOW), "1 10")
end)

t.test("a profile names each build's own library", function()
  local out = script(
    two_builds(),
    LOAD
      .. [[
    local p = pc.sample { old, new, on = "cpu-clock", duration = "40ms" }
    for case = 1, 2 do print(p:by("object", { case = case })[1].name:match "%a+/libmine.so") end]]
  )
  t.equal(out, "old/libmine.so new/libmine.so")
end)

t.test("the simulator counts each build's own library", function()
  t.need_program "valgrind"
  need_own_loader()
  local call = "local r = pc.bench { old, new } print(r:entry('instructions', 'new').change.ratio)"
  t.between(tonumber((script(two_builds(), LOAD .. call, 0, "--simulate"))), 9, 10)
end)

t.test("a case lists its files and their build ids", function()
  local out = script(two_builds(), LOAD .. [[
    local r = pc.bench { old, new, rounds = 5 }
    for _, case in ipairs(r.cases) do
      print(case.objects[1].path:match "%a+/bench.so", case.objects[2].path:match "%a+/libmine.so")
    end
    print(r.cases[2].objects[2].build_id, (table.concat(r.notes):find "same code"))]])
  local id = t.exec({ "readelf", "-n", two_builds() .. "/new/libmine.so" }).out:match "ID: (%x+)"
  t.equal(out, ("old/bench.so old/libmine.so new/bench.so new/libmine.so %s nil"):format(id))
end)

t.test("two builds that are one file, or copies of it, are pointed out", function()
  local folder = t.folder()
  build(folder, "old.so", HEAD .. "PCRUN_WORKLOAD(w, ctx, n) { while (n--) PCRUN_KEEP(work++); }")
  t.exec {
    cwd = folder,
    "sh",
    "-c",
    "cp old.so copy.so; ln -s old.so link.so; cp /bin/true a; cp a b",
  }
  local twins = { { "old.so", "copy.so" }, { "old.so", "link.so" }, { "./a x", "./b x" } }
  for _, pair in ipairs(twins) do
    local run =
      t.run { cwd = folder, env = { COLUMNS = "400" }, "bench", "--rounds", "5", pair[1], pair[2] }
    t.contains(run.out, "run the same code")
  end
  t.lacks(t.run({ cwd = folder, "bench", "--rounds", "5", "./a x", "./b y" }).out, "same code")
end)

t.test("a library's own functions win over pcrun's and the C library's", function()
  need_own_loader()
  for _, name in ipairs { "rand", "crc32", "match", "cbrt", "lua_gettop" } do
    local folder = t.folder()
    local source = [[
      #include <pcrun/workload.h>
      uint64_t work;
      long NAME(void) { return 42; }
      long ask(void) { return NAME(); }
      PCRUN_WORKLOAD(w, ctx, n) { while (n--) work += ask(); }]]
    build(folder, "own.so", source, "-w", "-fno-builtin", "-DNAME=" .. name)
    local load = 'local lib = pc.load "./own.so" local work = lib:counter "work" '
    local verbs = [[
      print(pc.count({ lib.w, events = work }):get "work")
      print(("%g"):format(pc.bench({ lib.w, events = work, rounds = 5 }):get "work"))]]
    t.equal(script(folder, load .. verbs), "42 42", name)
    t.equal(
      script(folder, load .. 'print(lib:call "ask")' .. verbs),
      "42 42 42",
      name .. " by lib:call"
    )
  end
end)

t.test("a library's own malloc serves it and the C library, but not pcrun's Lua", function()
  need_own_loader()
  local folder = t.folder()
  build(
    folder,
    "own.so",
    HEAD
      .. [[
    #include <string.h>
    static _Alignas(16) char arena[1 << 19];
    static size_t used;
    void *malloc(size_t size) {
      work++, size = (size + 15) & ~15UL, used += size;
      return used > sizeof arena ? NULL : arena + used - size;
    }
    void *calloc(size_t count, size_t size) { return malloc(count * size); }
    void *realloc(void *old, size_t size) {
      void *new = malloc(size);
      return old && new ? memmove(new, old, size) : new;
    }
    void free(void *old) { (void)old; }
    PCRUN_WORKLOAD(w, ctx, n) { while (n--) { PCRUN_KEEP(malloc(8)); PCRUN_KEEP(strdup("x")); } }
    PCRUN_WORKLOAD(child, ctx, n) { system("echo preload=$LD_PRELOAD$PCRUN_WORKER"); }]],
    "-fno-builtin"
  )
  local out = script(
    folder,
    [[local lib = pc.load "./own.so"
    print(pc.count({ lib.w, events = lib:counter "work", iterations = 100 }):get "work")
    pc.count { lib.child, events = "time" }]]
  )
  t.equal(out, "200 preload=")
end)

t.test("C++ builds share neither the statics of inline functions nor an operator new", function()
  need_own_loader()
  local folder = t.folder()
  for version, size in pairs { old = 1, new = 10 } do
    build(folder .. "/" .. version, "bench.so", HEAD .. [[
      template <class T> T size() { static volatile T kept = getpid() ? N : 0; return kept; }
      extern "C" long ask() { return size<long>(); }
      PCRUN_WORKLOAD(w, ctx, n) { while (n--) work += size<long>(); }]], "-DN=" .. size)
  end
  t.equal(
    script(folder, LOAD .. "local r = pc.bench { old, new, events = work, rounds = 5 }" .. SHOW),
    "1 10"
  )
  t.equal(script(folder, LOAD .. 'print(a:call "ask", b:call "ask")'), "1 10")

  for version, amount in pairs { old = 0, new = 1 } do
    build(
      folder .. "/" .. version,
      "bench.so",
      HEAD
        .. [[
      #include <stdexcept>
      #if N
      void *operator new(size_t size) { work++; return malloc(size); }
      #endif
      PCRUN_WORKLOAD(w, ctx, n) { while (n--) PCRUN_KEEP(std::runtime_error("a").what()); }]],
      "-DN=" .. amount
    )
  end
  for _, order in ipairs { LOAD, 'pc.load "new/bench.so" ' .. LOAD } do
    local apart =
      'for _, w in ipairs { old, new } do print(pc.count({ w, events = work }):get "work") end'
    t.equal(script(folder, order .. apart .. ' print(b:call "getpid" > 0)'), "0 1 true")
  end
end)

t.test("flush-to-zero holds for the build that asks for it, and for no other", function()
  local folder = t.folder()
  local source = HEAD
    .. [[
    #ifdef FLUSH
    __attribute__((constructor)) static void flush(void) {
    #ifdef __x86_64__
      __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
    #else
      __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
    #endif
    }
    #endif
    long ask(void) { volatile double x = 1e-308; x = x / 100; return x != 0; }
    PCRUN_WORKLOAD(w, ctx, n) { while (n--) work += ask(); }]]
  build(folder .. "/old", "bench.so", source)
  build(folder .. "/new", "bench.so", source, "-DFLUSH")
  local compare = "local r = pc.bench { old, new, events = work, rounds = 5 }" .. SHOW
  t.equal(script(folder, LOAD .. compare), "1 0")
  local by_hand = 'print(a:call "ask", b:call "ask", tonumber "1e-308" / 100 > 0) '
  t.equal(script(folder, LOAD .. by_hand .. compare), "1 0 true 1 0")
end)

local identical
local function identical_builds()
  if not identical then
    identical = t.folder()
    for _, version in ipairs { "old", "new" } do
      build(
        identical .. "/" .. version,
        "bench.so",
        HEAD
          .. [[
        #include <sched.h>
        #include <signal.h>
        #include <stdio.h>
        static long pid, cpus;
        long last_pid(void) { return pid; }
        long last_cpus(void) { return cpus; }
        long total(void) { return work; }
        void copy_total(long *to) { *to = work; }
        void fill(char *bytes) { *bytes = 'x'; }
        PCRUN_WORKLOAD(w, ctx, n) {
          cpu_set_t set;
          sched_getaffinity(0, sizeof set, &set);
          pid = getpid(), work += n;
          cpus = sched_getscheduler(0) == SCHED_OTHER ? CPU_COUNT(&set) : 0;
        }
        PCRUN_WORKLOAD(through, ctx, n) { fill((char *)pcrun_integer(ctx, "at", 0)); }
        PCRUN_WORKLOAD(speaks, ctx, n) { printf("spoke\n"); }
        PCRUN_WORKLOAD(crashes, ctx, n) { raise(SIGSEGV); }
        PCRUN_WORKLOAD(hangs, ctx, n) { pause(); }
        PCRUN_WORKLOAD(fails, ctx, n) { if (++work > 3) pcrun_fail(ctx, "no more"); }]],
        "-D_GNU_SOURCE"
      )
    end
  end
  return identical
end

t.test("builds that are compared have a process each, which keeps their variables", function()
  local out = script(identical_builds(), LOAD .. [[
    local core = require "pcrun.core"
    local open = #core.list_folder "/proc/self/fd"
    local r = pc.bench { old, new, events = work, rounds = 5, iterations = 2, warmup = 0 }
    print(r:entry("work", "new").change.verdict, #core.list_folder "/proc/self/fd" == open)
    local first, second = a:call "last_pid", b:call "last_pid"
    print(first ~= second, first ~= core.identity().pid, a:call "last_cpus" == #core.get_affinity())
    pc.count { old, iterations = 5, events = "time" }
    local copy = pc.buffer(8)
    b:call("copy_total", copy)
    print(a:call "total", (("i8"):unpack(copy:read())))]])
  t.equal(out, "same true true true true 15 10")
end)

t.test("a build that is given the script's memory stays with the script", function()
  local out = script(identical_builds(), LOAD .. [[
    local first, second = pc.buffer(1), pc.buffer(1)
    pc.bench { a.through { at = first:address() }, b.through { at = second:address() }, rounds = 5 }
    print(first:read(), second:read())
    first:write "-"
    local r = pc.bench { a:bind("fill", first), new, events = work, rounds = 5 }
    print(first:read(), r:get("work", 1), r:get("work", 2))]])
  t.equal(out, "x x x 0.0 1.0")
end)

t.test("a call that is being measured is made by the thread that is counted", function()
  local out = script(identical_builds(), LOAD .. [[
    pc.bench { old, new, rounds = 5 }
    local pid
    pc.count { function() pid = a:call "getpid" end, events = "time" }
    print(pid == require("pcrun.core").identity().pid)]])
  t.equal(out, "true")
end)

t.test("a worker's output, failure, crash and hang are as they would be here", function()
  local folder = identical_builds()
  local speak = 'print "before" pc.count { a.speaks, b.w, events = "time" } print "after"'
  t.equal(script(folder, LOAD .. speak), "before spoke after")
  local _, err = script(folder, LOAD .. "pc.bench { old, b.fails }", 1)
  t.contains(err, "stdin:1: fails: no more")
  for _, verb in ipairs { "count", "bench" } do
    _, err = script(folder, LOAD .. ("pc.%s { old, b.crashes }"):format(verb), 139)
    t.contains(err, "the workload 'crashes' crashed with SIGSEGV; with isolate = true")
  end
  local out = script(folder, LOAD .. [[
    local r = pc.bench { old, b.crashes, b.hangs, b.fails, new, timeout = "1s", rounds = 5 }
    for _, case in ipairs(r.cases) do print(case.error or case.rounds) end]])
  t.equal(out, "5 crashed with SIGSEGV timed out after 1 s no more 5")
end)

t.test("a counter that a case's library lacks is missing, not 0", function()
  local out = script(identical_builds(), LOAD .. [[
    local r = pc.count { old, pc.compile({ source = "void f(void) {}" }):bind "f", events = work }
    print(r:get("work", "old"), r:entry("work", "f").reason)]])
  t.equal(out, "1 work: the source exports no uint64_t of that name")
end)

t.test("each case of a comparison has its own peak memory, or none", function()
  local out = script(
    t.folder(),
    [[
    local function touch(bytes) return pc.kernel.touch_pages { bytes = bytes, name = bytes } end
    local r = pc.bench { touch "400K", touch "40M", function() end, events = "max-rss", rounds = 5 }
    print((r:get("max-rss", "40M") - r:get("max-rss", "400K")) / 2 ^ 20)
    print(r:entry("max-rss", 3).status)]]
  )
  t.between(tonumber(out:match "%S+"), 37, t.sanitized and 60 or 42)
  t.contains(out, "not-counted")
end)

t.test("peaks that differ by a few pages are no change, in a formula too", function()
  if t.sanitized then
    t.skip "the sanitizer's own memory counts too"
  end
  local out = script(
    t.folder(),
    [[
    local function touch(bytes) return pc.kernel.touch_pages { bytes = bytes, name = bytes } end
    local r = pc.bench { touch "4000K", touch "4032K", touch "8M", rounds = 5,
      events = { "max-rss", "mib = 'max-rss' / 1048576" } }
    for _, name in ipairs { "max-rss", "mib" } do
      print(r:entry(name, 2).change.verdict, r:entry(name, 3).change.verdict)
    end]]
  )
  t.equal(out, "unclear higher unclear higher")
end)

t.test("what cannot be kept apart is refused by name", function()
  need_own_loader()
  local _, err = script(two_builds(), LOAD .. 'b:call "ask" pc.count { new, threads = 2 }', 1)
  t.contains(err, "new/bench.so cannot run on 'threads'", "new/libmine.so")
  _, err = script(
    two_builds(),
    [[
    for n = 1, 20 do
      os.execute(("mkdir -p %d; cp new/*.so %d"):format(n, n))
      assert(pc.load(n .. "/bench.so"):call "ask" == 10)
    end]],
    1
  )
  t.contains(err, "cannot share memory with the script", "libmine.so")
end)

t.test("a workload that calls zlib without linking it still loads", function()
  local folder = t.folder()
  build(
    folder,
    "a.so",
    'long adler32(long, const char *, int); long ask(void) { return adler32(1, "a", 1); }'
  )
  t.equal(script(folder, 'print(pc.load("./a.so"):call "ask")'), "6422626")
end)
