-- A workload that switches counters off, or closes their descriptors, never reads a false zero.
local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local PAGES = 64
local SWITCHING = { "disables", "disables_for_a_while" }

-- Each gives the entry of one event, for an iteration.
local WAYS = [[
local ways = {}
function ways.count(work, event, options)
  options.events, options[1] = event, work
  return pc.count(options):entry(event)
end
function ways.bench(work, event, options)
  options.events, options[1], options.rounds, options.iterations = event, work, 3, 1
  return pc.bench(options):entry(event)
end
function ways.sample(work, event, options)
  options.on, options.period, options[1] = event, 16, work
  local profile = pc.sample(options)
  return profile:entry(event), profile
end
function ways.group(work, event, options)
  options[1] = event
  local group <close> = assert(pc.group(options))
  group:measure(work)
  return group:read():entry(event)
end
return ways]]
local ways = load(WAYS, "ways", "t", setmetatable({ pc = pc }, { __index = _G }))()

-- Closing descriptors needs a process of its own.
local function in_a_process(code)
  local head =
    'local pc = require "pcrun" local lib = pc.load(%q) local ways = (function() %s end)()'
  return t.run({ "-", stdin = head:format(native.library "meddling", WAYS) .. "\n" .. code }).out
end

local function about_pages(value, what)
  t.between(value, PAGES, t.sanitized and 3 * PAGES or PAGES + 3, what)
end

t.test("prctl does not stop a software event, in any verb", function()
  local lib = native.load "meddling"
  for _, name in ipairs(SWITCHING) do
    for way, measure in pairs(ways) do
      for _, inherit in ipairs { false, true } do
        local entry, profile = measure(lib[name], "page-faults", { inherit = inherit })
        about_pages(entry.value, name .. " in " .. way)
        t.equal(entry.status, "exact")
        if profile then
          t.between(profile.count, PAGES // 16 - 1, PAGES)
        end
      end
    end
  end
end)

t.test("prctl does not stop a member of an inherited group", function()
  local events = "task-clock,minor-faults,page-faults"
  for _ = 1, 20 do
    local counted = pc.count { native.load("meddling").disables, events = events, inherit = true }
    about_pages(counted:get "page-faults")
  end
end)

t.test("prctl does not stop a hardware counter, however it is read", function()
  t.need_events "instructions:u"
  local lib = native.load "meddling"
  local expected = ways.count(lib.behaves, "instructions:u", {}).value
  t.between(expected, 200000, math.huge)
  for _, name in ipairs(SWITCHING) do
    for _, way in ipairs { "count", "bench", "group" } do
      for _, inherit in ipairs { false, true } do
        local entry = ways[way](lib[name], "instructions:u", { inherit = inherit })
        t.between(entry.value, expected * 0.99, expected * 1.01, name .. " in " .. way)
      end
    end
  end
end)

t.test("closing and reusing the first descriptors changes no count", function()
  for way in pairs(ways) do
    local code = 'print(ways.%s(lib.closes_some, "page-faults", {}).value, lib:call "spoilt")'
    local value, spoilt = in_a_process(code:format(way)):match "(%S+)\t(%S+)"
    about_pages(tonumber(value), way)
    t.equal(spoilt, "0", way)
  end
end)

t.test("nor does it lose an isolated case, or a command beside it", function()
  local isolated, beside = in_a_process([[
    print(ways.count(lib.closes_some, "page-faults", { isolate = true }).value)
    local compared = pc.bench { lib.closes_some, pc.command { "true" }, rounds = 3 }
    print(compared.cases[2].rounds, lib:call "spoilt")]]):match "(%S+)\n(.*)"
  about_pages(tonumber(isolated))
  t.equal(beside, "3\t0\n")
end)

t.test("nor a build that runs in a worker", function()
  local other = t.file("other.so", t.read(native.library "meddling") .. "\0")
  local code = [[
    local works = { lib.closes_some, pc.load(%q).behaves }
    works.events, works.rounds, works.iterations = "page-faults", 3, 1
    print(pc.bench(works):get("page-faults", 1), lib:call "spoilt" > 0)]]
  local value, ran_elsewhere = in_a_process(code:format(other)):match "(%S+)\t(%S+)"
  about_pages(tonumber(value))
  t.equal(ran_elsewhere, "true")
end)

local function has_no_value(way, event, options)
  local out = in_a_process(
    ([[
    local entry = ways.%s(lib.closes_all, %q, %s)
    collectgarbage()
    print(entry.value, entry.status, lib:call "spoilt", entry.reason)]]):format(
      way,
      event,
      options
    )
  )
  t.contains(out, "nil\tnot-counted\t0\t" .. event, "closes descriptors that are not its own")
end

t.test("closing every descriptor leaves a reason, and the workload's own untouched", function()
  for way in pairs(ways) do
    has_no_value(way, "page-faults", "{}")
  end
  has_no_value("count", "max-rss", "{}")
end)

t.test("so it does for a hardware counter, unless that is still right", function()
  t.need_events "instructions:u"
  has_no_value("count", "instructions:u", "{ inherit = true }")
  has_no_value("bench", "instructions:u", "{}")
  local once = in_a_process 'print(ways.count(lib.closes_all, "instructions:u", {}).value or 1e9)'
  t.between(tonumber(once), 200000, math.huge)
end)

t.test("a group whose descriptor was closed does not read or close a later group's", function()
  local out = in_a_process [[
    local first = assert(pc.counter "page-faults")
    lib.closes_all:prepare():run()
    local second <close> = assert(pc.counter "page-faults")
    first:measure(lib.behaves)
    print(first:read())
    first:close()
    second:measure(lib.behaves)
    print(second:read())]]
  about_pages(tonumber(out:match "^nil\n(%d+)"))
end)

t.test("a command gets the limit on descriptors that pcrun was given", function()
  t.need_program "prlimit"
  local run = t.exec {
    "prlimit",
    "--nofile=1000:1000",
    t.pcrun,
    "-",
    stdin = [[
      local pc = require "pcrun"
      local held <close> = assert(pc.group "page-faults")
      pc.count { pc.shell "ulimit -n", events = "time" }]],
  }
  t.equal(run.out, "1000\n", run.err)
end)
