-- What a script does with a library in its worker lasts, and a worker that waits disturbs no other.

local libraries = require "harness.libraries"
local t = require "harness"

local HEAD, LOAD = libraries.HEAD, libraries.LOAD
local build, script = libraries.build, libraries.script

local SOURCE = HEAD
  .. [[
  #include <pthread.h>
  #include <sched.h>
  #include <stdio.h>
  #include <string.h>
  static long one = 1, *amount = &one;
  uint64_t cpus;
  void set(long n) { one = n; }
  void keep(long *at) { amount = at; }
  void copy(long *at) { one = *at; }
  long *make(long n) { static long made[9]; made[n] = n; return made + n; }
  long add(long *at) { work += *at; return *at; }
  long once(void) { return add(amount); }
  PCRUN_WORKLOAD(w, ctx, n) { while (n--) once(); }
  PCRUN_WORKLOAD(sees, ctx, n) { work += cpus; }
  PCRUN_WORKLOAD(forks, ctx, n) {
    pid_t worker = getpid();
    if (fork() != 0) abort();
    /* It lives for as long as pcrun has not reaped the worker. */
    while (kill(worker, 0) == 0) usleep(1000);
    _exit(0);
  }

  __attribute__((constructor)) static void bind_to_one_cpu(void) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    cpus = CPU_COUNT(&set);
    CPU_ZERO(&set); CPU_SET(sched_getcpu(), &set);
    if (getenv("BINDS") && FIRST) sched_setaffinity(0, sizeof set, &set);
  }

  static void *idle(void *unused) { for (;;) pause(); }
  /* Counts the iterations in which the other build's process, once it has a thread, can run. */
  PCRUN_WORKLOAD(pool, ctx, n) {
    static pthread_t thread;
    char path[64], text[256] = "";
    int other = 0;
    if (!thread) {
      pthread_create(&thread, NULL, idle, NULL);
      FILE *own = fopen(FIRST ? "first" : "second", "w");
      fprintf(own, "%d", getpid()), fclose(own);
    }
    FILE *file = fopen(FIRST ? "second" : "first", "r");
    if (file && fscanf(file, "%d", &other) == 1) {
      sprintf(path, "/proc/%d/stat", other);
      fgets(text, sizeof text, freopen(path, "r", file));
    }
    work += n * !strstr(text, ") T ");
    if (file) fclose(file);
  }]]

local folder
local function two_builds()
  if not folder then
    folder = t.folder()
    for version, flag in pairs { old = "-DFIRST=1", new = "-DFIRST=0" } do
      build(
        folder .. "/" .. version,
        "bench.so",
        SOURCE,
        "-w",
        "-D_GNU_SOURCE",
        "-include",
        "signal.h",
        flag
      )
    end
  end
  return folder
end

local IN_WORKERS = LOAD .. "pc.bench { old, new, rounds = 5, iterations = 1 } "

local function work_in(call)
  return (' print(("%%g"):format(%s:get("work", 1)))'):format(call)
end

for _, call in ipairs {
  "pc.count { old, events = work }",
  'pc.count { old, new, events = work, timeout = "1min" }',
  "pc.bench { old, new, events = work, rounds = 5, isolate = true }",
  'pc.bench { old, new, events = { work, "max-rss" }, rounds = 5 }',
  'pc.count { a:bind("once", pc.buffer(8)), events = work }',
  'pc.count { function() a:call "once" end, events = work }',
} do
  t.test("what lib:call set in a worker holds for " .. call, function()
    t.equal(script(two_builds(), IN_WORKERS .. 'a:call("set", 7)' .. work_in(call)), "7")
  end)
end

t.test("fresh processes, which would lack it, are refused", function()
  local call = 'a:call("set", 7) pc.bench { old, new, processes = 2 }'
  local _, err = script(two_builds(), IN_WORKERS .. call, 1)
  t.contains(err, "a fresh process would lack what lib:call or lib:address did with old/bench.so")
end)

t.test("a buffer is seen as it was at the call, or as it is now if the library kept it", function()
  local calls = [[
    local seven = pc.buffer(8):write(("i8"):pack(7))
    a:call("copy", seven) b:call("keep", seven)
    seven:write(("i8"):pack(9))]]
  local count = "pc.count { %s, events = work }"
  local both = work_in(count:format "old") .. work_in(count:format "new")
  t.equal(script(two_builds(), IN_WORKERS .. calls .. both), "7 9")
end)

t.test("addresses stay good: the script's in a call, and the worker's after a move", function()
  local out = script(
    two_builds(),
    IN_WORKERS
      .. [[
    local made, own = a:call("make", 7), pc.buffer(8):write(("i8"):pack(9))
    print(a:call("add", made), a:call("add", own:address()), a:call("add", made))]]
      .. work_in 'pc.count { a:bind("add", made), events = work }'
  )
  t.equal(out, "7 9 7 7")
end)

t.test("a worker's crash is noticed while a process that it forked lives on", function()
  local _, err = script(two_builds(), LOAD .. "pc.count { old, b.forks }", 134)
  t.contains(err, "the workload 'forks' crashed with SIGABRT")
end)

t.test("a worker's constructors see the CPUs that pcrun had before any library chose", function()
  local out = script(two_builds(), [[
    local core = require "pcrun.core"
    local cpus = #core.get_affinity()
    core.set_environment("BINDS", "yes")]] .. " " .. LOAD .. [[
    local r = pc.count { a.sees, b.sees { name = "new" }, events = work }
    print(r:get("work", 1) == cpus, r:get("work", 2) == cpus)]])
  t.equal(out, "true true")
end)

t.test("a worker with threads of its own is stopped during the other's turns", function()
  local call = 'pc.bench { a.pool, b.pool { name = "new" }, events = work, rounds = 5 }'
  t.equal(script(two_builds(), LOAD .. work_in(call)), "0")
end)
