-- Probes, and tracepoints' fields and filters. The guest's kernel has kprobes, and many lack them.

local binaries = require "harness.binaries"
local core = require "pcrun.core"
local pc = require "pcrun"
local t = require "harness"
local waits = require "harness.waits"

local function probe(kind)
  local event = ("%s:%s:probed"):format(kind, waits.program())
  t.need_privilege(pc.available(event), "uprobes")
  return event
end

local function need_kprobes()
  t.need_privilege(pc.available "kprobe:vfs_read", "kprobes")
end

-- How many samples had each value of a field.
local function histogram(profile, field, on)
  local counts = {}
  for s in profile:samples() do
    if s.on == (on or profile.on) then
      counts[s.fields[field]] = (counts[s.fields[field]] or 0) + 1
    end
  end
  return counts
end

local function saved_and_read(profile)
  local path = t.folder() .. "/profile.json"
  pc.report(profile, { format = "json", output = path })
  return pc.read(path)[1]
end

t.test("a probe counts in new threads and children, which can still fork", function()
  local events = { probe "uprobe", probe "uretprobe" }
  local counted = pc.count { waits.command "call", events = events }
  t.equal({ counted.cases[1].exit, counted:get(events[1]), counted:get(events[2]) }, { 0, 30, 30 })
  counted = pc.count { waits.command "call", events = events[1], inherit = false }
  t.equal({ counted.cases[1].exit, counted:get(events[1]) }, { 0, 10 })
end)

t.test("a probe's samples have the arguments, the value returned and the stack", function()
  local called, returned = probe "uprobe", probe "uretprobe"
  local profile =
    saved_and_read(pc.sample { waits.command "call", on = { called, returned }, stacks = "dwarf" })
  local first = profile:samples()()
  t.equal(first.fields, { arg0 = 0, arg1 = 20, arg2 = 30, arg3 = 40, arg4 = 50, arg5 = 60 })
  t.equal({ first.stack[1].name, first.stack[2].name }, { "probed", "call_ten_times" })
  local expected = {}
  for a = 0, 9 do
    expected[-200 - a] = 3
  end
  t.equal(histogram(profile, "retval", returned), expected)
  t.equal(profile:get(called), 30)
end)

t.test("a running process is probed, and no other that runs the same file", function()
  local event = probe "uprobe"
  local process <close> = waits.started "call-later"
  local sampler <close> = assert(pc.sampler { on = event, pid = process.pid })
  sampler:start()
  t.equal(t.exec({ waits.program(), "call" }).status, 0)
  t.equal(sampler:drain().count, 0)
  process.input:write("\n"):flush()
  while require("pcrun.run.scope").living_name(process.pid) do
    core.wait(core.now() + 10000000)
  end
  sampler:stop()
  t.equal(sampler:profile():get(event), 30)
end)

t.test("a probe on the C library leaves out the runner's own calls", function()
  t.need_privilege(pc.available "uprobe:libc:read", "uprobes")
  local lib = require("harness.native").load "known"
  local events = { "uprobe:libc:read", "uprobe:libc.so.6:syscall", "uprobe:libc:getppid" }
  local counted = pc.count { lib.asks_for_parent, iterations = 40, events = events }
  t.equal(counted:get(events[1]), 0)
  t.equal(counted:get(events[2]) + counted:get(events[3]), 40)
end)

-- A C library that nothing else on the machine runs, and the environment in which programs use it.
local function own_libc()
  t.need_privilege(pc.available "uprobe:libc:malloc", "uprobes")
  local folder = t.folder()
  -- Before glibc 2.34 the file is named for its version.
  local mapped = t.read("/proc/self/maps"):match "(/%S+/libc[-.%d]*%.so[.%d]*)\n"
  binaries.tool { "cp", mapped, folder .. "/libc.so.6" }
  return folder .. "/libc.so.6", { LD_LIBRARY_PATH = folder }
end

t.test("pcrun's naming of a profile's code is no loss of the program's hits", function()
  local libc, env = own_libc()
  local event, saved = ("uprobe:%s:malloc"):format(libc), t.folder() .. "/saved.json"
  local words = { "-e", event, "--save", saved, "sh", "-c", ":" }
  t.run { env = env, "stat", "-i", table.unpack(words) }
  local calls = pc.read(saved)[1]:get(event)
  t.run { env = env, "record", "--call-graph", "dwarf", "-m", "256", table.unpack(words) }
  local profile = pc.read(saved)[1]
  t.equal({ profile.lost, profile.count, profile:get(event) }, { 0, calls, calls })
end)

t.test("what a script does while it probes another process is no loss", function()
  local libc, env = own_libc()
  t.need_privilege(core.file_status("/proc/self/ns/pid").inode == 0xEFFFFFFC, "the kernel's ids")
  local process <close> = waits.started "call-later"
  local script = [[
    local on, pid = ...
    local options = { on = on, pid = tonumber(pid), stacks = "dwarf", pages = 1 }
    local sampler <close> = assert(require("pcrun").sampler(options))
    sampler:start()
    for _ = 1, 2000 do os.getenv "HOME" end
    sampler:stop()
    local profile = sampler:profile()
    print(profile.lost, profile:get(on))]]
  local event = ("uprobe:%s:getenv"):format(libc)
  t.equal(t.run({ t.file("busy.lua", script), event, process.pid, env = env }).out, "0\t0\n")
end)

local FLOOD = [[
__attribute__((noipa)) void hit(void) {}
int main(void) { for (int n = 0; n < 20000; n++) hit(); }
]]

t.test("lost hits may be anyone's, and none are lost while a sampler is stopped", function()
  probe "uprobe"
  t.need_program "cc"
  local program = binaries.build("flood", t.file("flood.c", FLOOD), "-O2")
  local event = ("uprobe:%s:hit"):format(program)
  local function check_lost(profile)
    local notes = table.concat(profile.notes, "\n")
    t.between(profile.lost, 1, 20000)
    t.contains(notes, "hits to a full ring", "may be this program's or others'")
    t.equal({ notes:match "of all", profile:entry(event).status }, { nil, "not-counted" })
  end
  local process <close> = waits.started "call-later"
  local sampler <close> =
    assert(pc.sampler { on = event, pid = process.pid, stacks = "dwarf", pages = 1 })
  t.exec { program }
  sampler:start()
  sampler:stop()
  t.exec { program }
  t.equal({ sampler:profile().lost, sampler:profile():get(event) }, { 0, 0 })
  sampler:start()
  t.exec { program }
  sampler:stop()
  check_lost(sampler:profile())

  local own = { pc.command { program }, on = event, stacks = "dwarf", pages = 1 }
  check_lost(pc.sample(own))
  own.inherit = false
  t.contains(table.concat(pc.sample(own).notes), "of all) to a full ring")
end)

t.test("a probe that follows new threads sees a workload's own, and a team's", function()
  t.need_privilege(pc.available "uprobe:libc:getppid", "uprobes")
  local lib = require("harness.native").load "known"
  local on = { "uprobe:libc:syscall", "uprobe:libc:getppid" }
  for _, threads in ipairs { false, 2 } do
    local spec = { lib.asks_for_parent, iterations = 40, on = on, inherit = true }
    spec.threads = threads or nil
    local profile = pc.sample(spec)
    t.equal(profile:get(on[1]) + profile:get(on[2]), 40 * (threads or 1))
  end
end)

t.test("without privilege a probe is denied, with the remedy", function()
  if t.is_root then
    t.skip "root is denied nothing"
  end
  local event = "uprobe:" .. waits.program() .. ":probed"
  local entry = pc.count({ waits.command "call", events = event }):entry(event)
  t.equal(entry.status, "denied")
  t.contains(entry.reason, "run as root")
end)

t.test("a kprobe has the kernel function's arguments and value", function()
  need_kprobes()
  local on = { "kprobe:vfs_read", "kretprobe:vfs_read" }
  local profile = pc.sample { waits.command "read", on = on }
  local asked, given = histogram(profile, "arg2"), histogram(profile, "retval", on[2])
  for n = 1, 8 do
    t.equal({ asked[1000 * n], given[1000 * n] }, { n, n })
  end
  t.equal(pc.count({ waits.command "read", events = on[1] }):get(on[1]), profile:get(on[1]))
  t.contains(t.run({ "latency", "kernel:vfs_read", waits.program(), "read" }).err, "read_sizes")
  t.raises(function()
    pc.events "kprobe:vfs_rea"
  end, "the kernel has no function 'vfs_rea'")
  t.equal(t.read "/sys/kernel/tracing/kprobe_events", "")
end)

t.test("the sizes of reads are those that perf sees", function()
  waits.need_tracing()
  t.need_program "perf"
  local event, data = "syscalls:sys_enter_read", t.folder() .. "/perf.data"
  local line = "[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing"
    .. '; perf record -q --no-bpf-event -N -e "$0" -o "$1" "$2" read && perf script -i "$1"'
  local mounted = core.file_status "/sys/kernel/tracing/events"
  local words = { "unshare", "-m", "sh", "-c", line, event, data, waits.program() }
  local run, perfs = t.exec(table.move(words, mounted and 3 or 1, #words, 1, {})), {}
  t.equal(run.status, 0, run.err)
  for size in run.out:gmatch "count: 0x(%x+)" do
    perfs[tonumber(size, 16)] = (perfs[tonumber(size, 16)] or 0) + 1
  end
  t.equal(perfs[8000], 8)
  t.equal(histogram(saved_and_read(pc.sample { waits.command "read", on = event }), "count"), perfs)
end)

t.test("fields may be signed numbers, texts and lists", function()
  waits.need_tracing()
  local on = "sched:sched_process_exec, raw_syscalls:sys_enter, syscalls:sys_exit_openat"
  local missing = t.folder() .. "/absent/file"
  local profile =
    saved_and_read(pc.sample { pc.command { waits.program(), "sync", missing }, on = on })
  t.equal(histogram(profile, "filename"), { [waits.program()] = 1 })
  t.between(histogram(profile, "ret", "syscalls:sys_exit_openat")[-2], 1, math.huge)
  local last
  for s in profile:samples() do
    last = s
  end
  t.equal({ #last.fields.args, last.fields.args[1] }, { 6, 1 }, "exit_group(1)")
  t.contains(pc.format.render(profile, "samples"), ",fields\n", '""ret"":-2')
end)

t.test("a filter chooses hits, in samples and in counts", function()
  waits.need_tracing()
  local event, filter = "syscalls:sys_enter_read", "count > 6000"
  local profile = pc.sample { waits.command "read", on = event, filter = filter }
  t.equal(histogram(profile, "count"), { [7000] = 7, [8000] = 8 })
  t.equal(pc.count({ waits.command "read", events = event, filter = filter }):get(event), 15)
  local own = event .. "/filter='count == 3000',name=three/"
  t.equal(
    pc.count({ waits.command "read", events = { own, event }, filter = filter }):get "three",
    3
  )
  local words = { "-e", event, "--filter", filter, waits.program(), "read" }
  t.contains(t.run({ "record", table.unpack(words) }).err, "15 samples")
  t.contains(t.run({ "stat", "-x,", table.unpack(words) }).err, "15,," .. event)
  local run = t.run { status = 1, "record", "-e", event, "--filter", "cont > 1", "true" }
  t.contains(run.err, "the kernel cannot use the filter")
  t.raises(function()
    pc.count { waits.command "read", events = "page-faults", filter = filter }
  end, "is for tracepoints")
end)

t.test("a pattern samples on every tracepoint that it fits, the busiest first", function()
  waits.need_tracing()
  local profile =
    saved_and_read(pc.sample { waits.command "read", on = "syscalls:sys_enter_[o-r]*" })
  t.between(#profile.triggers, 17, 200)
  t.equal(profile.on, "syscalls:sys_enter_read")
  t.equal(histogram(profile, "count")[8000], 8)
  local opened = profile:by("origin", { on = "syscalls:sys_enter_openat" })
  t.between(#opened, 1, math.huge)
  local timed = 0
  for _, slice in ipairs(profile.timeline) do
    timed = timed + slice.samples
  end
  t.equal(timed, profile.triggers[1].samples)
  t.contains(tostring(profile), "events fired", "syscalls:sys_enter_openat")
end)

t.test("pcrun latency finds the slow calls and their stacks", function()
  probe "uprobe"
  local err = t.run({ "latency", "probed", waits.program(), "call" }).err
  t.contains(err, "probed: 30 calls", "call_ten_times")
  local slow = 0
  for milliseconds in err:gmatch "([%d.]+) ms, in thread" do
    slow = slow + (tonumber(milliseconds) >= 30 and 1 or 0)
  end
  t.equal(slow, 3, err)
  t.contains(t.run({ "latency", "read", waits.program(), "read" }).err, "system call read: 3")
  local process <close> = waits.started "call-later"
  local run = t.run { "latency", "probed", "-p", process.pid, "--timeout", "50ms" }
  t.contains(run.err, "0 calls", "a probe had no hits")
end)

local THROWER = [[
#include <unistd.h>
extern "C" __attribute__((noipa)) int pass(int n);
extern "C" __attribute__((noipa)) int risky(int n) {
  if (n % 3 == 0) throw n;
  usleep(n == 4 ? 30000 : 100);
  return n;
}
extern "C" int pass(int n) { return risky(n + 1); }
int main() {
  int caught = 0;
  for (int n = 0; n < 9; n++) try { risky(n); } catch (int) { caught++; }
  return caught != 3;
}
]]

t.test("a program that throws through a probed function goes on", function()
  probe "uprobe"
  t.need_program "g++"
  t.need_program "objdump"
  local program = t.folder() .. "/thrower"
  binaries.tool { "g++", "-O2", "-o", program, t.file("thrower.cpp", THROWER) }
  local profile = pc.sample { pc.command { program }, on = "uretprobe:" .. program .. ":risky" }
  t.equal(profile.cases[1].exit, 0)
  t.equal(histogram(profile, "retval"), { 1, 1, nil, 1, 1, nil, 1, 1 })
  local err = t.run({ "latency", "risky", program }).err
  t.contains(err, "risky: 6 calls", "3 more calls did not return")
  t.between(tonumber(err:match "longest%s+([%d.]+)%s+ms"), 30, math.huge)
  local warning = pc.events("uretprobe:" .. program .. ":pass").events[1].warning
  t.contains(warning, "aborts a program that throws", "may end in a jump")
end)

t.test("pcrun latency times both calls when one ends by jumping to the other", function()
  probe "uprobe"
  t.need_program "cc"
  local source = [[
#include <unistd.h>
int again(int n);
__attribute__((noipa)) int work(int n) { if (n) { usleep(30000); return again(n); } return 0; }
__attribute__((noipa)) int again(int n) { return work(n - 1); }
int main(void) { return work(1); }
]]
  local program = binaries.build("tail", t.file("tail.c", source), "-O2")
  local err = t.run({ "latency", "work", program }).err
  t.contains(err, "work: 2 calls")
  t.between(tonumber(err:match "longest%s+([%d.]+)%s+ms"), 30, math.huge)
  t.contains(t.run({ "latency", "execve", "env", program }).err, "system call execve: 1 call,")
  t.contains(t.run({ "latency", "uname", "uname" }).err, "system call newuname: 1 call,")
end)
