-- pcrun bench on files: suites pair by name, and files with no workload join those that have one.

local pc = require "pcrun"
local t = require "harness"

-- An iteration of each workload faults in this many pages, which are counted exactly.
local function suite(name, steps)
  t.need_program "cc"
  local lines = { "#include <pcrun/workload.h>", "#include <sys/mman.h>" }
  table.insert(
    lines,
    [[static void touch(int pages) { while (pages--) {
      char *page = mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      *(volatile char *)page = 1; munmap(page, 1); } }]]
  )
  for workload, pages in pairs(steps) do
    local line = "PCRUN_WORKLOAD(%s, ctx, n) { while (n--) touch(%d); }"
    table.insert(lines, line:format(workload, pages))
  end
  return t.file(name, table.concat(lines, "\n"))
end

local function bench(status, ...)
  t.need_events "page-faults"
  t.need_exact_faults()
  local saved = t.folder() .. "/saved.json"
  local words =
    { "bench", "-e", "page-faults", "-r", "6", "--iterations", "2", "--save", saved, ... }
  words.status = status
  local run, cases = t.run(words), {}
  local result = pc.read(saved)[1]
  for index, case in ipairs(result.cases) do
    local change = case:entry("page-faults").change
    cases[index] = ("%s %s %s"):format(
      case.name:match "[^/]*$",
      case.params.workload or "-",
      case.added and "added" or case.removed and "removed" or change and change.ratio or "-"
    )
  end
  return cases, run, result
end

t.test("an added workload does not hide a doubled one", function()
  local old = suite("old.c", { emit = 6, parse = 2 })
  local new = suite("new.c", { check = 1, emit = 6, parse = 4 })
  local cases, run = bench(3, old, new, "--fail-if", "page-faults > 5%")
  t.equal(cases, {
    "new.c check added",
    "old.c emit -",
    "new.c emit 1.0",
    "old.c parse -",
    "new.c parse 2.0",
  })
  t.contains(run.err, "workload=parse: +100")
  t.lacks(run.err, "workload=check")
  t.contains(run.out, "added in")
  bench(0, old, new, "--fail-if", "page-faults > 150%", "--control")
end)

t.test("a removed workload is listed, and fails a gate", function()
  local old, new = suite("old.c", { emit = 6, parse = 2 }), suite("new.c", { parse = 2 })
  local cases, run, result = bench(0, old, new)
  t.equal(cases, { "old.c emit -", "new.c emit removed", "old.c parse -", "new.c parse 1.0" })
  t.equal({ result.cases[2].baseline, result.cases[4].baseline }, { 1, 3 })
  t.contains(run.out, "removed from")
  run = select(2, bench(3, old, new, "--fail-if", "page-faults > 5%"))
  t.contains(run.err, "workload=emit: not measured: removed")
  t.equal(bench(3, old, new, "--filter", "emit", "--fail-if", "page-faults > 5%")[2], cases[2])
  t.contains(t.run({ "bench", old, "--filter", "emi$", status = 2 }).err, "matches no workload")
  t.equal(#bench(0, old, new, "--filter", "^emit$"), 2)
  t.equal(bench(0, old, new, "--baseline", new)[1], "old.c emit added")
end)

t.test("each of three builds is held against the baseline", function()
  local a, b = suite("a.c", { x = 1, y = 1 }), suite("b.c", { x = 2 })
  t.equal(
    bench(0, a, b, suite("c.c", { y = 3 })),
    { "a.c x -", "b.c x 2.0", "c.c x removed", "a.c y -", "c.c y 3.0", "b.c y removed" }
  )
end)

t.test("files with no name in common are all compared with the first workload", function()
  t.equal(
    bench(0, suite("a.c", { x = 1 }), suite("b.c", { y = 2 })),
    { "a.c x - -", "b.c y - 2.0" }
  )
  local _, _, result = bench(0, suite("a.c", { w = 1, x = 1 }), suite("b.c", { y = 2 }))
  t.contains(table.concat(result.notes), "warning: the files have no workload name in common")
end)

t.test("a file with no workload is built into each that has one", function()
  local function user(name, pages)
    local text = "#include <pcrun/workload.h>\nvoid fill(int);\n"
      .. "PCRUN_WORKLOAD(w, ctx, n) { while (n--) fill(%d); }"
    return t.file(name, text:format(pages))
  end
  local helper = suite("helper.c", {})
  t.file(helper, t.read(helper) .. "\nvoid fill(int pages) { touch(pages); }")
  local old, new = user("old.c", 1), user("new.c", 3)
  local cases, run, result = bench(0, helper, old)
  t.equal({ cases, result:get "page-faults" }, { { "w - -" }, 1 })
  t.contains(run.out, "helper.c")
  t.equal(bench(0, old, new, helper), { "old.c w -", "new.c w 3.0" })

  local object = t.folder() .. "/helper.o"
  t.exec { "cc", "-Isrc/include", "-fPIC", "-c", helper, "-o", object }
  t.equal(bench(0, old, new, object), { "old.c w -", "new.c w 3.0" })

  t.contains(t.run({ "bench", old, status = 1 }).err, "fill", "name the file that defines it")
  t.contains(t.run({ "bench", helper, helper, status = 1 }).err, "has no PCRUN_WORKLOAD")
end)

t.test("a change of speed between two builds says whether placement was varied", function()
  t.need_program "cc"
  local source = [[#include <pcrun/workload.h>
    #include <unistd.h>
    PCRUN_WORKLOAD(w, ctx, n)
    { while (n--) if (pcrun_integer(ctx, "waits", WAITS)) usleep(4000); }]]
  local file = t.file("w.c", source)
  local quick = pc.compile { file, flags = "-DWAITS=0" }
  local slow = pc.compile { file, flags = "-DWAITS=1" }
  local function notes(spec)
    spec.rounds, spec.iterations, spec.warmup = 60, 1, 1
    local result = pc.bench(spec)
    return table.concat(result.notes, "\n"), result
  end
  t.contains(notes { slow.w, quick.w }, "one placement", "confirm with --processes 16")
  t.lacks(notes { slow.w, quick.w, processes = 4 }, "placement")
  t.lacks(notes { slow.w, slow.w { waits = 0 } }, "placement")
  local built = t.folder() .. "/w.so"
  t.exec { "cc", "-Isrc/include", "-DWAITS=0", "-fPIC", "-shared", file, "-o", built }
  t.contains(notes { slow.w, pc.load(built).w }, "compare their sources with --processes 16")
  local fussy = t.file("cc", '#!/bin/sh\ncase "$*" in *-Map=*) exit 1;; esac\nexec cc "$@"\n')
  t.exec { "chmod", "+x", fussy }
  local fixed = pc.compile { file, flags = "-DWAITS=0", compiler = fussy }
  t.contains(notes { slow.w, fixed.w, processes = 4 }, "could not be linked again")
end)

t.test("--latency takes a suite whose first workload is missing from a build", function()
  local old, new = suite("old.c", { emit = 1, parse = 2 }), suite("new.c", { parse = 2 })
  local _, run = bench(3, old, new, "--latency", "--fail-if", "time.max > 100s")
  t.contains(run.err, "workload=emit: not measured: removed")
  t.equal(bench(0, new, old, "--latency")[1], "old.c emit added")
end)

t.test("Google Benchmark's readers are told to pass over a removed workload", function()
  local _, _, result = bench(0, suite("old.c", { x = 1, y = 1 }), suite("new.c", { y = 1 }))
  local text = pc.format.render(result, "google-benchmark")
  t.contains(text, '"error_message":"removed since the baseline"')
  t.equal(select(2, text:gsub('"error_occurred":true', "")), 1)
end)
