-- Names, lists, groups and modifiers: what every machine reads alike.

local pc = require "pcrun"
local sysfs = require "harness.sysfs"
local t = require "harness"

local root = sysfs.machine "no-pmu"

local function events(spec)
  return pc.events(spec, { root = root })
end

local function attr(text)
  return events(text).events[1].encodings[1].attr
end

local function names(items)
  local list = {}
  for index, item in ipairs(items) do
    list[index] = item.name
  end
  return table.concat(list, " ")
end

local function refused(spec, ...)
  return t.raises(function()
    events(spec)
  end, ...)
end

t.test("generic names have the kernel's numbers, in any case", function()
  for text, expected in pairs {
    cycles = { 0, 0, "cycles" },
    ["CPU-Cycles"] = { 0, 0, "cycles" },
    ["ref-cycles"] = { 0, 9, "ref-cycles" },
    ["branch-misses"] = { 0, 5, "branch-misses" },
    Faults = { 1, 2, "page-faults" },
    ["cgroup-switches"] = { 1, 11, "cgroup-switches" },
    ["l1-dcache-load-misses"] = { 3, 0x10000, "L1-dcache-load-misses" },
    ["l1d-miss-write"] = { 3, 0x10100, "L1-dcache-store-misses" },
    ["L2-speculative-read"] = { 3, 0x202, "LLC-prefetches" },
    ["branch-miss"] = { 3, 0x10005, "branch-load-misses" },
    ["1:3"] = { 1, 3, "context-switches" },
    ["software/config=3/"] = { 1, 3, "context-switches" },
    r04A1 = { 4, 0x4a1 },
    rffffffffffffffff = { 4, -1 },
    ["4:010"] = { 4, 10 },
  } do
    local event = events(text).events[1]
    t.equal({ attr(text).type, attr(text).config, event.generic }, expected, text)
    t.equal(event.name, text)
  end
end)

t.test("a bare digit is a generic event, and takes its name", function()
  t.equal(names(events("1,3,5:u").events), "instructions cache-misses branch-misses:u")
  refused("10", "unknown event '10'")
end)

t.test("clocks and rusage need no encoding, and take no modifiers", function()
  local found = {}
  for index, event in ipairs(events("duration_time,user_time,max-rss,task-clock").events) do
    found[index] = { event.source, event.generic, event.unit, #event.encodings }
  end
  t.equal(found, {
    { "clock", "time", "ns", 0 },
    { "rusage", "user_time", "ns", 0 },
    { "rusage", "max-rss", "B", 0 },
    { "perf", "task-clock", "ns", 1 },
  })
  refused("time:u", "time is not a counter")
end)

t.test("lists are read as people type and save them", function()
  for _, spec in ipairs {
    "cs,{faults,cycles}:u,msr/event=4,name=x/",
    " cs , { faults , cycles , }:u , msr/ event = 4 , name = x / , ",
    "\u{FEFF}cs\r\n{faults\r\n  cycles\r\n}:u,\r\n\r\nmsr/event=4,\r\n name='x'/\r\n",
    { "cs", { "{faults,cycles}:u", { "msr/event=0x04,name=x/" } } },
  } do
    local set = events(spec)
    t.equal(names(set.items), "cs faults cycles x")
    t.equal(names(set.groups[1].events), "faults cycles")
    t.equal(set.events[4].encodings[1].attr.config, 4)
  end
  t.equal(events({}).items, {})
end)

t.test("naming a level leaves out the others", function()
  t.equal(attr "cs", { type = 1, config = 3 })
  t.equal(attr "cs:u", { type = 1, config = 3, exclude_kernel = true, exclude_hv = true })
  t.equal(attr "cs:kh", { type = 1, config = 3, exclude_user = true })
  t.equal(
    attr "cs:GIpp",
    { type = 1, config = 3, exclude_host = true, exclude_idle = true, precise_ip = 2 }
  )
  local event = events("cs/period=9/DePSH").events[1]
  t.equal({
    event.pinned,
    event.exclusive,
    event.max_precision,
    event.leader_sampling,
    event.chose_guest,
    event.period,
  }, { true, true, true, true, true, 9 })
  t.equal(event.chose_levels, nil)
end)

t.test("a group's modifiers add to its members', and only its leader is pinned", function()
  local set = events "mine{faults:kp,time,cs}:uppDW"
  local group = set.groups[1]
  t.equal({ group.name, group.weak, names(group.events) }, { "mine", true, "faults:kp cs" })
  t.equal(names(set.events), "faults:kp time cs")
  t.equal(
    group.events[1].encodings[1].attr,
    { type = 1, config = 2, exclude_hv = true, precise_ip = 3 }
  )
  t.equal({ group.events[1].pinned, group.events[2].pinned }, { true })
end)

t.test("keys are equal exactly when the same thing is counted", function()
  local function key(text)
    return events(text).events[1].key
  end
  t.equal(key "cycles:uk", key "cpu-cycles:ku")
  t.equal(key "tsc", key "msr/event=0/")
  t.equal(key "time", key "duration_time")
  local seen = {}
  local distinct = [[cs cs:u cs:p cs:pp cs/period=2/ faults time user_time mem:8:w mem:8:r
    mem:16:w cpu/event=1/ cpu/event=2/]]
  for text in distinct:gmatch "%S+" do
    t.equal(seen[key(text)], nil, text)
    seen[key(text)] = text
  end
end)

t.test("breakpoints have an address, a length and an access", function()
  t.equal(attr "mem:0x1000", { type = 5, config = 0, bp_type = 3, config1 = 0x1000, config2 = 4 })
  local watched = attr "mem:18446744073709551608/8:w:u"
  t.equal(
    { watched.bp_type, watched.config1, watched.config2, watched.exclude_kernel },
    { 2, -8, 8, true }
  )
  t.equal(attr("mem:4096:x").config2, pc.machine().arch == "aarch64" and 4 or 8)
  t.equal(names(events("mem:0x10/8:w/name=hits/u").events), "hits")
end)

t.test("tracepoints are found by name or glob", function()
  t.equal(attr "sched:sched_switch", { type = 2, config = 316 })
  t.equal(attr "9p:9p_client_req", { type = 2, config = 1500 })
  t.equal(events("SCHED:Sched_Switch").events[1].tracepoint, "sched:sched_switch")
  t.equal(names(events("s*:*_read:k").events), "syscalls:sys_enter_read:k syscalls:sys_exit_read:k")
  t.equal(names(events("{sched:sched_[!s]?keup,cs}").groups[1].events), "sched:sched_wakeup cs")
  t.equal(#events("*:*").events, 6)
end)

t.test("without tracefs a tracepoint is unsupported, and denied if it is closed", function()
  local bare = sysfs.tree { ["sys/kernel/tracing"] = {} }
  local obstacle = pc.events("sched:sched_switch", { root = bare }).events[1].unsupported
  t.equal(obstacle.status, "unsupported")
  t.contains(obstacle.reason, "mount -t tracefs")
  if not t.is_root then
    t.exec { "chmod", "0", bare .. "/sys/kernel/tracing" }
    obstacle = pc.events("sched:*", { root = bare }).events[1].unsupported
    t.exec { "chmod", "700", bare .. "/sys/kernel/tracing" }
    t.equal(obstacle.status, "denied")
  end
end)

t.test("a misspelling gets one message, with the script's line and a suggestion", function()
  for text, suggestion in pairs {
    ["L1-dcache-load-miss3s"] = "L1-dcache-load-misses",
    ["cyles:u"] = "cycles",
    ["cyles:x"] = "cycles",
    ["cyles/period=9/"] = "cycles",
    page_faults = "page-faults",
    branch_misses = "branch-misses",
    ["ref-cycle"] = "ref-cycles",
    ["l1d-mis-rate"] = "l1d-miss-rate",
    ["@cahce"] = "@cache",
    default = "@default",
    ["mrs/tsc/"] = "msr",
    ["msr/tcs/"] = "tsc",
    ["msr/evnt=1/"] = "event",
    ["shed:sched_swich"] = "sched:sched_switch",
    ["cycles:U"] = "u",
  } do
    refused(text, "events_spec.lua:", ("did you mean '%s'?"):format(suggestion))
  end
end)

t.test("what is malformed or not honoured is refused by name", function()
  for text, message in pairs {
    [""] = "expected an event at the end",
    ["cs faults"] = "expected a comma at 'faults'",
    ["cs;faults"] = "expected a comma at ';faults'",
    ["cs,\27[2J"] = "expected an event at '\\x1B[2J'",
    ["cs / time"] = "a formula needs a name",
    ["{cs,{faults}}"] = "groups do not nest",
    ["{cs,faults"] = "expected ',' or '}' at the end",
    ["{}"] = "expected an event at '}'",
    ["{ipc,cs}"] = "the metric 'ipc' cannot stand in a group",
    ["{cs,faults:D}"] = "only a group's first event can be pinned",
    ["{cs:pp}:pp"] = "precision goes up to 'ppp'",
    ["msr/tsc"] = "a closing '/' at the end",
    ["msr/tsc/:u"] = "modifiers follow '/' with no colon",
    ["msr/tsc,smi/"] = "names two events",
    ["msr/event=1,event=2/"] = "the term 'event' is given twice",
    ["msr/event=x/"] = "'event' takes a number",
    ["msr/event=18446744073709551616/"] = "up to 64 bits",
    ["cs:uu"] = "the modifier 'u' is given twice",
    ["cs:u:k"] = "modifiers go together",
    ["cs:z"] = "unknown modifier 'z'",
    ["sched:sched_switch:z"] = "unknown modifier 'z'",
    ["cs:b"] = "the modifier 'b' (counting through BPF) is not supported",
    ["cs:W"] = "the modifier 'W' is for groups",
    ["cs/call-graph=fp/"] = "the term 'call-graph' is not supported",
    ["msr/tsc,percore/"] = "the term 'percore' is not supported",
    ["cpu/event=1,no-inherit/"] = "the term 'no-inherit' is not supported",
    ["cs/umask=1/"] = "unknown term 'umask'",
    ["cs/period=0/"] = "'period' must be from 1",
    ["cs/period=1,freq=2/"] = "not both",
    ["iTLB-stores"] = "iTLB has no stores",
    r04G1 = "unknown event 'r04G1'",
    r10000000000000000 = "64-bit config",
    ["mem:0x10:wx"] = "the access is r, w, rw or x",
    ["mem:0x1g"] = "'0x1g' is not an address",
    ["mem:counter"] = "'counter' is not an address",
    ["mem:0x10/0"] = "'0' is not a length",
    ["sched:zz*"] = "no tracepoint matches",
  } do
    refused(text, message)
  end
  refused({ "cs", 5 }, "not 5")
  refused({ "cs", nil, "faults" }, "not nil")
  refused({ miss = "a / b" }, "no option 'miss'")
end)

t.test("a name typed twice stays twice, and an implied one is not doubled", function()
  t.equal(names(events("cs,cs").events), "cs cs")
  t.equal(names(events("ipc,cpi,cpu-cycles").items), "instructions ipc cpi cpu-cycles")
  t.equal(
    names(events("branches,@branch,@branch").items),
    "branches instructions branch-misses branch-miss-rate"
  )
end)

t.test("only what a built-in set alone asked for is optional", function()
  local optional = {}
  for _, item in ipairs(events("@default, cs, x = ipc * 2").items) do
    optional[#optional + 1] = item.optional and item or nil
  end
  t.equal(
    names(optional),
    "time task-clock cpus-utilized cpu-migrations page-faults ghz "
      .. "branches branch-misses branch-miss-rate"
  )
end)

t.test("modifiers on a set or a metric reach its counters", function()
  t.equal(
    names(events("@branch:u").items),
    "instructions:u branches:u branch-misses:u branch-miss-rate:u"
  )
  local set = events "cpus-utilized:k"
  t.equal(names(set.items), "task-clock:k time cpus-utilized:k")
  t.equal(set.events[1].encodings[1].attr.exclude_user, true)
end)

t.test("sets combine, keep their groups, and are left as they were", function()
  local first, second = events "{cycles,instructions}:u,ipc", events "@branch"
  t.equal(rawequal(pc.events(first), first), true)
  local both = events { first, second, "x = branches / cycles" }
  t.equal(
    names(both.items),
    "cycles instructions ipc instructions branches branch-misses branch-miss-rate x"
  )
  t.equal(rawequal(both.groups[1].events[2], both.metrics[1].inputs[1]), true)
  t.equal(both.metrics[1].inputs[1].chose_levels, true)
  t.equal(second.events[2].optional, true)
  t.equal(names(events({ events "ipc", events "cpi" }).events), "instructions cycles")
end)

t.test("a set's items make the same set again", function()
  local set = events "faults/name=f/u, x = f / time, l1d-hit-rate"
  local again = events(set.items)
  t.equal(names(again.items), names(set.items))
  t.equal(rawequal(again.metrics[1].inputs[1], again.events[1]), true)
end)

t.test("the limits are stated and kept", function()
  t.equal(#events(("cs,"):rep(4096)).events, 4096)
  refused(("cs,"):rep(4097), "the limit is 4096")
  refused(("@os,"):rep(4097), "the limit is 4096")
  refused(("*:*,"):rep(700), "the limit is 4096")
  refused(("cs,"):rep(1000000), "longer than the limit of 1048576 bytes")
  local loop = {}
  loop[1] = loop
  refused(loop, "nest past the limit")
  refused(("*a"):rep(5000) .. ":*", "no tracepoint matches")
end)
