-- Reading perf.data: against perf's own reading of the same files.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local perf_data = require "harness.perf_data"
local sampled = require "harness.sampled"
local t = require "harness"

local named, notes, words, record_of =
  sampled.named, sampled.notes, perf_data.words, perf_data.record_of

local FAULTS = { "-e", "page-faults:u", "-c", "1" }

local function record(program, ...)
  local options = { table.unpack(FAULTS) }
  table.move({ ... }, 1, select("#", ...), #options + 1, options)
  return perf_data.record(
    table.unpack(table.move({ "--", program, "100" }, 1, 3, #options + 1, options))
  )
end

local function touches(profile)
  return named(profile:by "function", "samples").touch
end

-- Each sample as "pid/tid time period function".
local function lines_by_perf(path, home)
  local lines = {}
  local text =
    perf_data.perf(home, "script", "-i", path, "-G", "--ns", "-F", "pid,tid,time,period,ip,sym")
  for ids, time, period, ip, name in text:gmatch "(%d+/%d+) +([%d.]+): +(%d+) +(%x+) +(%S+)" do
    lines[#lines + 1] =
      table.concat({ ids, (time:gsub("%.", "")), period, ip, name == "touch" and name or "" }, " ")
  end
  table.sort(lines)
  return lines
end

local function lines_of(profile)
  local lines, latest = {}, 0
  for s in profile:samples() do
    t.between(s.time, latest, math.huge, "time order")
    latest = s.time
    local name = s.symbol == "touch" and s.symbol or ""
    lines[#lines + 1] = ("%d/%d %d %d %x %s"):format(
      s.pid,
      s.tid,
      s.time + profile.first_time,
      s.period,
      s.ip,
      name
    )
  end
  table.sort(lines)
  return lines
end

for form, options in pairs {
  plain = {},
  compressed = { "-z", "-m", "16", needs = "--compression-level" },
  ["stacks and addresses"] = { "-g", "-d" },
  ["build ids in mappings"] = { "--buildid-mmap", needs = "--buildid-mmap" },
} do
  t.test("every sample is perf's own: " .. form, function()
    if options.needs then
      perf_data.need_option(options.needs)
    end
    local path, home = record(sampled.toucher(), table.unpack(options))
    local profile = pc.read(path)[1]
    t.between(touches(profile) + profile.lost, 300, math.huge)
    t.equal(lines_of(profile), lines_by_perf(path, home), options[1])
    t.equal({ profile.on, profile.triggers[1].levels }, { "page-faults:u", "user" })
    t.equal(profile.machine.kernel, pc.machine().kernel)
  end)
end

for form, compression in pairs { plain = "", compressed = "-z" } do
  t.test("a " .. form .. " pipe is read, as a file and as it comes", function()
    if compression ~= "" then
      perf_data.need_option "--compression-level"
    end
    local path = t.folder() .. "/piped"
    perf_data.perf(t.folder(), "version")
    local line = 'perf record -q --no-bpf-event -e page-faults:u -c 1 %s -o - -- "$1" 100'
      .. ' | tee "$2" | "$0" report - --by thread --symbol touch'
    local run = t.exec { "sh", "-c", line:format(compression), t.pcrun, sampled.toucher(), path }
    t.equal(run.status, 0, run.err)
    t.contains(run.out, "page-faults:u", "child", "thread", "main")
    t.between(touches(pc.read(path)[1]), 300, 303)
  end)
end

t.test("stacks by frame pointer and by DWARF have their callers and inlined functions", function()
  for _, how in ipairs { "fp", "dwarf,1024" } do
    local profile = pc.read((record(sampled.phases(), "--call-graph", how)))[1]
    t.equal(profile.call_graph, how:match "%a+")
    local weight = pc.format.render(profile, "folded"):match ";main;early;fill;store (%d+)"
    t.between(tonumber(weight), 300 - profile.lost, 300, how)
  end
end)

t.test("several events are triggers, and a group's members are read with its samples", function()
  local program = sampled.toucher()
  local path = perf_data.record("-e", "page-faults:u,minor-faults:u", "-c", "1", program, "100")
  local profile = pc.read(path)[1]
  t.equal(#profile.triggers, 2)
  t.equal(
    named(profile:by("function", { on = "minor-faults:u" }), "samples").touch,
    touches(profile)
  )

  -- On one CPU, since a fault is sampled before it is found minor: each CPU's first is one short.
  local group = "{page-faults/period=10/u,minor-faults:u}:S"
  local cpu = t.read("/proc/self/status"):match "Cpus_allowed_list:%s*(%d+)"
  path = perf_data.record("-i", "-e", group, "taskset", "-c", cpu, program, "100")
  profile = pc.read(path)[1]
  local row = named(profile:by "function").touch
  t.equal({ #profile.triggers, row:get(profile.columns[2].name) }, { 1, row.weight })
end)

t.test("perf-script gives a group's members the samples that perf does", function()
  local group = "{page-faults/period=10/u,minor-faults:u,major-faults:u}:S"
  local path, home = perf_data.record("-i", "-e", group, sampled.toucher(), "100")
  local function samples_in(text)
    local found = {}
    for period, event in text:gmatch "%d: +(%d+) +(%S+):" do
      table.insert(found, period .. " " .. event)
    end
    return found
  end
  local own = samples_in(pc.format.render(pc.read(path)[1], "perf-script"))
  t.contains(table.concat(own, "\n"), "10 minor-faults")
  t.equal(own, samples_in(perf_data.perf(home, "script", "-i", path)))
end)

t.test("data addresses fall in their mappings", function()
  local profile = pc.read((record(sampled.toucher(), "-d")))[1]
  t.equal(profile:by("region", { symbol = "touch" })[1].name, "[anon]")
end)

t.test("tracepoints have their fields, and the kernel its names", function()
  require("harness.waits").need_tracing()
  t.need_program "perf"
  local path = t.folder() .. "/perf.data"
  local line = "mount -t tracefs none /sys/kernel/tracing; perf record -q -N --no-bpf-event -g -o "
    .. '"$0" -e syscalls:sys_enter_read -e sched:sched_process_exec "$1" read'
  local program = require("harness.waits").program()
  t.equal(t.exec({ "unshare", "-m", "sh", "-c", line, path, program }).status, 0)
  local largest, executed = 0, nil
  for s in pc.read(path)[1]:samples() do
    largest = largest + (s.fields.count == 8000 and 1 or 0)
    executed = s.fields.filename == program and s or executed
  end
  t.equal(largest, 8)
  t.contains(
    table.concat(require("pcrun.base.tables").column(executed.stack, "name"), " "),
    "execve"
  )
end)

local function source_with(name)
  local text = [[
char pages[64 << 12];
void %s(void) {
  for (int i = 0; i < 64; i++)
    pages[i << 12] = 1;
}
int main(void) { %s(); }
]]
  return t.file("program.c", text:format(name, name))
end

t.test("names come from perf's cache, and never from another file at the same path", function()
  for _, id in ipairs { "sha1", "md5", "none" } do
    local flags = { "-O0", "-static", "-Wl,--build-id=" .. id }
    local program = binaries.build("program", source_with "first", table.unpack(flags))
    local path, home = record(program)
    local function report(...)
      return t.run({ env = { HOME = home }, ... }).out
    end
    t.contains(report("report", path), "first")
    binaries.tool { "cc", "-g", "-o", program, source_with "other", table.unpack(flags) }
    t.lacks(report("report", path), "other ")
    if id ~= "none" then
      t.contains(report("report", path), "first")
      t.contains(report("annotate", path, "first"), "pages[i << 12] = 1")
      t.exec { "rm", "-r", home .. "/.debug" }
    end
    t.lacks(report("report", path), "first")
    t.contains(report("report", path):gsub("%s+", " "), "so its code is shown by offset")
  end
end)

t.test("a copy of a recording does not vouch for a file that was overwritten since", function()
  local function build(name)
    return binaries.build(name, source_with(name), "-O0", "-static", "-Wl,--build-id=none")
  end
  local program, other = build "first", build "other"
  local path = record(program)
  t.contains(t.run({ "report", "-", stdin = t.read(path) }).out, "first ")
  t.exec { "sh", "-c", 'sleep 0.2; cp "$0" "$1"', other, program }
  t.lacks(t.run({ "report", t.file("copy", t.read(path)) }).out, "other ")
end)

t.test("an event is the same one whatever precision perf gave it", function()
  local program = sampled.toucher()
  local path = perf_data.record("-e", "page-faults:uH", "-c", "1", program, "100")
  local live = pc.sample { pc.command { program, "200" }, on = "page-faults:u" }
  t.equal(named(pc.diff(path, live).functions).touch.change.verdict, "higher")
  t.run { "report", path, "--on", "page-faults:u" }
  t.run { "report", path, "--on", "page-faults:k", status = 1 }
end)

t.test("a truncated file gives what it holds, and says so", function()
  local path = record(sampled.toucher())
  local bytes, whole = t.read(path), pc.read(path)[1]
  local start, size = ("<i8i8"):unpack(bytes, 41)
  local half = pc.read(t.file("half", bytes:sub(1, start + size // 2 + 3)))[1]
  t.between(half.count, 1, whole.count - 1)
  t.contains(notes(half), "the file is truncated")
  -- perf, if it is killed, never writes the size.
  local killed = bytes:sub(1, 48) .. words(0) .. bytes:sub(57, start + size)
  killed = pc.read(t.file("killed", killed))[1]
  t.equal(
    { killed.count, touches(killed), killed.on },
    { whole.count, touches(whole), "page-faults" }
  )
  t.contains(notes(killed), "the file is truncated")
  t.raises(function()
    pc.read(t.file("header", bytes:sub(1, 50)))
  end, "is truncated in its header")
end)

t.test("report, diff and --save take it, and --append leaves it alone", function()
  local path, saved = record(sampled.toucher()), t.folder() .. "/saved.json"
  t.run { "report", path, "--save", saved }
  t.equal(lines_of(pc.read(saved)[1]), lines_of(pc.read(path)[1]))
  t.contains(t.run({ "diff", path, saved }).out, "page-faults:u")
  local before = t.read(path)
  t.contains(
    t.run({ status = 1, "stat", "--save", path, "--append", "true" }).err,
    "cannot --append"
  )
  t.equal(t.read(path) == before, true)
end)

local IP, TID, CALLCHAIN, BRANCHES, WEIGHT, SOURCE = 1, 2, 1 << 5, 1 << 11, 1 << 24, 1 << 15
local USER, IN_USER_CODE = 2, -512

local function mapping(path)
  return record_of(1, USER, words(7 << 32 | 7, 0x1000, 0x1000, 0) .. path .. "\0")
end

t.test("branch stacks, weights and sources are kept, and a trace is skipped with a note", function()
  local in_l2 = 0x10468100442
  local profile = pc.read(perf_data.made_up(IP | TID | BRANCHES | WEIGHT | SOURCE, 8, {
    mapping "/absent/app",
    record_of(71, 0, words(24, 0, 0, 0, 0)) .. ("\9"):rep(24),
    record_of(
      9,
      USER,
      words(0x1010, 7 << 32 | 7, 1, 0x1020, 0x1030, 12 << 4 | 1, 5 << 32 | 77, in_l2)
    ),
    record_of(2, 0, words(0, 3)),
    record_of(5, 0, words(0, 0, 0)),
    record_of(40, 0, words(0)),
  }))[1]
  local s = profile:samples()()
  t.equal({ s.symbol, s.latency, s.source, s.cpu }, { "app+0x10", 77, "L2" })
  t.equal(
    { s.branches[1].to, s.branches[1].cycles, s.branches[1].mispredicted },
    { 0x1030, 12, true }
  )
  t.equal({ profile.on, profile.count, profile.lost, profile.throttled }, { "cycles", 1, 3, 1 })
  t.contains(
    notes(profile),
    "24 B of processor trace",
    "1 record of kinds that pcrun does not know"
  )
end)

t.test("a stack of calls in the branch records gives callers", function()
  local sample =
    words(0x1010, 7 << 32 | 7, 3, IN_USER_CODE, 0x1010, 0xbad, 2, 0x1020, 0, 0, 0x1030, 0, 0)
  local path = perf_data.made_up(
    IP | TID | CALLCHAIN | BRANCHES,
    1 << 11,
    { mapping "/absent/app", record_of(9, USER, sample) }
  )
  t.equal(pc.format.render(pc.read(path)[1], "folded"), "app+0x30;app+0x20;app+0x10 1000\n")
end)

t.test("whatever bytes are changed, it loads or is refused with a message", function()
  local errors = require "pcrun.base.errors"
  local events = "page-faults:u,minor-faults:u"
  local bytes = t.read((perf_data.record("-e", events, "-c", "20", "-g", sampled.toucher(), "20")))
  local start, size = ("<i8i8"):unpack(bytes, 41)
  local path, loaded = t.folder() .. "/changed", 0
  math.randomseed(1)
  for round = 1, 600 do
    -- The records have a fuzzer of their own, so most changes go before and after them.
    local at = round % 2 == 0 and math.random(9, start)
      or math.random(start + size - 64, #bytes - 8)
    local changes = { "\255\255\255\127", "\0\0\0\0", string.char(math.random(255)), words(-1) }
    local change = changes[round // 2 % #changes + 1]
    t.file(path, bytes:sub(1, at - 1) .. change .. bytes:sub(at + #change))
    local is_read, found = pcall(function()
      return pc.format.render(pc.read(path)[1], "json")
    end)
    t.equal(is_read or errors.value_of(found) ~= nil, true, tostring(found))
    loaded = loaded + (is_read and #pc.read(t.file(path, found)) or 0)
  end
  t.between(loaded, 300, 599)
end)
