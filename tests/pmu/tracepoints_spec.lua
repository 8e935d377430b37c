-- These need no PMU. They are here because the guest has tracefs mounted, and many hosts do not.

local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

t.test("system calls are exact, with the runner's own reads taken off", function()
  local events = "syscalls:sys_enter_getppid,syscalls:sys_enter_read,raw_syscalls:sys_enter"
  t.need_events(events)
  local lib = native.load "known"
  local r = pc.count { lib.asks_for_parent, lib.suspends, iterations = 40, events = events }
  local function values(case)
    return { case.values[1].value, case.values[2].value, case.values[3].value }
  end
  t.equal(values(r.cases[1]), { 40, 0, 40 })
  t.equal(values(r.cases[2]), { 0, 0, 0 })
  t.equal(r:entry("syscalls:sys_enter_read", 2).raw, 41)
end)
