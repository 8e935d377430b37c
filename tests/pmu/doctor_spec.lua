-- The doctor and the reference experiments on a real PMU driver.
local files = require "pcrun.base.files"
local t = require "harness"

local function squeezed(run)
  return (run.out:gsub("%s+", " "))
end

-- Settings are changed only in the throwaway guest.
local function with_setting(name, value, body)
  if files.read("/proc/1/cmdline"):find "busybox" == nil or not files.read "/command" then
    t.skip "changes a sysctl, so it runs only in the guest"
  end
  local path = "/proc/sys/kernel/" .. name
  local function set(text)
    local file <close> = assert(io.open(path, "w"))
    assert(file:write(text))
  end
  local before = files.line(path)
  local _ <close> = setmetatable({}, {
    __close = function()
      set(before)
    end,
  })
  set(value)
  body()
end

local function as_nobody(...)
  return t.exec { "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", t.pcrun, ... }
end

t.test("the doctor finds the counters, and a loop's instructions", function()
  t.need_events "instructions:u"
  local text = squeezed(t.run { "doctor" })
  t.between(tonumber(text:match "yes hardware counters: (%d+) can"), 2, 32)
  t.contains(text, "ok instructions of a loop 1,000,000")
end)

t.test("each level of perf_event_paranoid has its own remedy", function()
  for level, expected in pairs {
    ["0"] = { "yes time in the kernel yes whole CPUs" },
    ["1"] = {
      "yes time in the kernel",
      "no whole CPUs: kernel.perf_event_paranoid is 1; set it to 0",
    },
    ["2"] = { "yes hardware counters", "no time in the kernel: kernel.perf_event_paranoid is 2" },
    ["3"] = {
      "no hardware counters: kernel.perf_event_paranoid is 3; set it to 2, or run as root",
    },
    ["4"] = { "no software events: kernel.perf_event_paranoid is 4; set it to 2, or run as root" },
  } do
    with_setting("perf_event_paranoid", level, function()
      t.contains(squeezed(as_nobody "doctor"), table.unpack(expected))
    end)
  end
end)

t.test("with no locked memory at all, sampling says so", function()
  with_setting("perf_event_mlock_kb", "0", function()
    local run = t.exec {
      "sh",
      "-c",
      'ulimit -l 0; exec setpriv --reuid=65534 --regid=65534 --clear-groups "$0" doctor',
      t.pcrun,
    }
    t.contains(squeezed(run), "no sampling: no locked memory is left", "note locked memory")
  end)
end)

t.test("without user-space reads, the doctor says so and counts are still right", function()
  with_setting("perf_user_access", "0", function()
    local text = squeezed(t.run { "doctor" })
    t.contains(text, "note user-space reads", "ok instructions of a loop")
  end)
end)

t.test("big_group.lua shows the times, CPI and kernel ids", function()
  t.need_events "instructions,cycles"
  local text = squeezed(t.run { "examples/big_group.lua" })
  if files.line "/proc/sys/kernel/nmi_watchdog" == "1" and text:find "never ran" then
    return t.contains(text, "the NMI watchdog holds one")
  end
  assert(text:find " instructions [%d,]+ %d+ cycles [%d,]+ %d+ ", text)
  assert(text:find " cpi %d%.%d+ ", text)
  t.contains(text, "The group ran throughout: enabled for ")
end)

t.test("rates.lua has the rates of its events and no others", function()
  t.need_events "instructions,cycles"
  local text = squeezed(t.run { "examples/rates.lua", "instructions", "cycles" })
  assert(text:find " ipc %d%.%d+ .*cpi %d%.%d+ .*time ", text)
  t.contains(text, "Rates that this machine has: ipc, cpi")
  t.lacks(text:match "(.*)Rates", "branch")
end)

t.test("counter_sampling.lua samples on cycles", function()
  t.need_events "cycles"
  local text = squeezed(t.run { "examples/counter_sampling.lua", "32M" })
  t.contains(text, "time cycles L1-dcache-loads", "samples of cycles")
end)
