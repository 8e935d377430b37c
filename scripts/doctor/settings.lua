-- The settings that make counts or times worse, and how to change them.

local pc = require "pcrun"
local system = require "doctor.system"

local DEVICES, line_of = system.DEVICES, system.line_of

-- A default set on every CPU, or on as many threads, with room to spare.
local DESCRIPTORS_FOR_A_CPU = 32

---@return string? problem
---@return string? otherwise
local function ring_problem()
  local sampler <close>, reason = pc.sampler { on = "cpu-clock", pages = 64 }
  local notes = sampler and sampler:profile().notes or { reason }
  for _, note in ipairs(notes) do
    if note:find "locked memory" then
      return note
    end
  end
  return nil, sampler and "enough for a sampler's ring"
end

---@param machine pcrun.Machine
---@return string? problem
local function descriptor_problem(machine)
  local limits <close> = io.open "/proc/self/limits"
  local most = tonumber(limits and limits:read("a"):match "Max open files +%d+ +(%d+)" or "")
  local wanted = DESCRIPTORS_FOR_A_CPU * (machine.cpus + 2)
  if most and most < wanted then
    local text = "the hard limit of %d is low for many events on many CPUs; raise ulimit -Hn to %d"
    return text:format(most, wanted)
  end
end

---@param root string
---@param machine pcrun.Machine
---@return pcrun.Finding[]
return function(root, machine)
  local found = {}
  local function add(topic, problem, otherwise)
    local text = problem or otherwise
    if text then
      table.insert(found, { mark = problem and "note" or "ok", topic = topic, text = text })
    end
  end
  local watchdog = line_of(root .. "/proc/sys/kernel/nmi_watchdog")
  add(
    "NMI watchdog",
    watchdog == "1"
      and "it may hold a counter, so that a full group never runs; set kernel.nmi_watchdog to 0",
    watchdog and "off"
  )
  local arm = line_of(root .. "/proc/sys/kernel/perf_user_access")
  local switch = DEVICES .. "cpu/rdpmc"
  switch = line_of(root .. switch) and switch or switch:gsub("cpu", "cpu_core")
  local x86 = line_of(root .. switch)
  local SLOW = "each read of a hardware counter takes a system call; "
  add(
    "user-space reads",
    arm == "0" and SLOW .. "set kernel.perf_user_access to 1"
      or x86 == "0" and SLOW .. "write 1 to " .. switch,
    x86 and machine.virtual and "allowed, but not used if the kernel keeps the hypervisor's time"
      or (arm or x86) and "allowed"
  )
  add(
    "hybrid CPU",
    line_of(root .. DEVICES .. "cpu_atom/type")
      and "its kinds of core differ in speed and in their events; use pin to stay on one"
  )
  add("locked memory", ring_problem())
  add("descriptors", descriptor_problem(machine), "enough")
  add(
    "CPU governor",
    (machine.governor or "performance") ~= "performance"
      and ("%s varies the clock; run cpupower frequency-set -g performance"):format(
        machine.governor
      ),
    machine.governor
  )
  add(
    "SMT",
    machine.smt
      and "two CPUs share each core and its caches; keep the other idle, or write off to"
        .. " /sys/devices/system/cpu/smt/control",
    machine.smt == false and "off"
  )
  add(
    "hypervisor",
    machine.virtual and "other guests disturb times; compare with pc.bench, which pairs its rounds"
  )
  return found
end
