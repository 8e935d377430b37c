-- Turns the kernel's errno into the cause, and the smallest remedy.

local core = require "pcrun.core"
local files = require "pcrun.base.files"

local refusal = {}

---@class pcrun.Refusal
---@field status "unsupported"|"denied"|"not-counted"
---@field reason string without the event's name
---@field code string such as "EACCES"
---@field is_tolerated boolean? a group opens all the same, and gives this event no value

---@class pcrun.Attempt
---@field encoding pcrun.Encoding
---@field attr pcrun.Attr as last tried
---@field target pcrun.Target?
---@field root string? stands in for "/"

refusal.NO_PMU = "this machine has no hardware PMU"

local DUMMY = { type = 1, config = 9, exclude_kernel = true, exclude_hv = true }

---Whether even the event that needs least permission is refused.
---@return boolean
local function all_is_refused()
  local group <close> = assert(core.group_source({}, "software", 1))
  return not group:add(DUMMY)
end

---@param root string?
---@return integer
local function paranoid_level(root)
  local level = files.line((root or "") .. "/proc/sys/kernel/perf_event_paranoid")
  return math.tointeger(tonumber(level or "")) or 2
end

---@param root string?
---@return boolean
local function has_seccomp_filter(root)
  return (files.read((root or "") .. "/proc/self/status") or ""):find "\nSeccomp:%s*2" ~= nil
end

---@param root string?
---@return boolean
function refusal.has_watchdog(root)
  return files.line((root or "") .. "/proc/sys/kernel/nmi_watchdog") == "1"
end

---@param root string?
---@return boolean
local function is_privileged(root)
  local status = files.read((root or "") .. "/proc/self/status") or ""
  local CAP_SYS_ADMIN, CAP_PERFMON = 1 << 21, 1 << 38
  local held = tonumber(status:match "\nCapEff:%s*(%x+)" or "0", 16)
  -- Capabilities held inside a user namespace mean nothing to perf_event.
  local map = files.read((root or "") .. "/proc/self/uid_map") or "4294967295"
  return held & (CAP_SYS_ADMIN | CAP_PERFMON) ~= 0 and map:find "4294967295" ~= nil
end

---@param attempt pcrun.Attempt
---@param code string
---@return string
local function why_denied(attempt, code)
  local root, tid = attempt.root, attempt.target and attempt.target.tid or 0
  local level = is_privileged(root) and -1 or paranoid_level(root)
  local function paranoid(what, needed)
    local text = "%s: kernel.perf_event_paranoid is %d; set it to %d, or %s"
    return text:format(what, level, needed, level > 2 and "run as root" or "grant CAP_PERFMON")
  end

  local is_blocked = has_seccomp_filter(root) and (code ~= "EACCES" or level <= 2)
  if is_blocked and all_is_refused() then
    return "a seccomp filter blocks perf_event_open; in a container, add --cap-add PERFMON"
  elseif code == "ENOSYS" then
    return "this kernel, or the sandbox that stands in for it, has no perf_event_open"
  elseif attempt.attr.probed then
    return "probes are for privileged users; run as root, or grant CAP_SYS_ADMIN"
  elseif tid == -1 and level > 0 then
    return paranoid("cannot count system-wide", 0)
  elseif not attempt.attr.exclude_kernel and level > 1 then
    return paranoid("cannot count in the kernel", 1)
  elseif level > 2 then
    return paranoid("cannot count anything", 2)
  elseif
    tid > 0
    and not all_is_refused()
    and not core.file_access(("/proc/%d/exe"):format(tid), "read")
  then
    return "the process is another user's, or not dumpable; run as root, or grant CAP_PERFMON"
  elseif level >= 0 and not all_is_refused() then
    return "this event is for privileged users; run as root, or grant CAP_PERFMON"
  end
  return "the kernel or a security module (SELinux, AppArmor, lockdown) forbids it"
end

---@param attempt pcrun.Attempt
---@param message string
---@return string
local function why_unsupported(attempt, message)
  local class, attr = attempt.encoding.class, attempt.attr
  if (attr.precise_ip or 0) > 0 and attempt.encoding.attr.precise_ip then
    return "this PMU does not count it with that precision; drop the modifier p"
  elseif attr.probed then
    return ("the kernel will not probe that function (%s)"):format(message)
  elseif class == "breakpoint" then
    return "the CPU cannot watch that: align the address to its length, which is 1, 2, 4 or 8"
      .. ", and on x86 use w or rw for data"
  elseif (class == "other" or class == "uncore") and (attr.exclude_user or attr.exclude_kernel) then
    return "this PMU cannot tell user from kernel; drop the modifier"
  elseif class == "core" and attempt.encoding.cpus then
    local text =
      "the %s cores do not offer it; if another kind does, write PMU/EVENT/ and pin to it"
    return text:format(attempt.encoding.pmu)
  elseif class == "core" then
    return "this CPU's PMU does not offer it"
  end
  return ("the kernel does not offer it (%s)"):format(message)
end

---@param attempt pcrun.Attempt
---@param message string
---@param code string
---@return pcrun.Refusal
function refusal.explain(attempt, message, code)
  local status = "not-counted"
  local reason
  local is_core = attempt.encoding.class == "core"
  if is_core and not require("pcrun.event.pmus").at(attempt.root):cores()[1] then
    -- The kernel checks permissions first, which would send the user after the wrong remedy.
    status, reason, code = "unsupported", refusal.NO_PMU, "ENOENT"
  elseif code == "EACCES" or code == "EPERM" or code == "ENOSYS" then
    status, reason = "denied", why_denied(attempt, code)
  elseif code == "EMFILE" then
    local text = "out of descriptors: the limit is %d; raise it (ulimit -n), or count fewer events"
    status, reason = "denied", text:format((core.limit "descriptors"))
  elseif code == "ENFILE" or code == "ENOMEM" then
    status, reason = "denied", "the system has no room for another counter: " .. message
  elseif code == "ESRCH" then
    reason = "the process ended before it could be counted"
  elseif code == "EBADMSG" then
    local known = attempt.attr.probed and "comm, cpu and common_pid, but not arguments"
      or "the fields in the tracepoint's format, as in count > 4096 && fd == 3"
    status, reason = "unsupported", "the kernel cannot use the filter; it takes " .. known
  elseif code == "EBUSY" then
    reason = "another program has the PMU to itself"
  elseif code == "ENOSPC" then
    reason = "the CPU's breakpoint slots are all taken; watch fewer at once, or use passes = true"
  else
    status, reason = "unsupported", why_unsupported(attempt, message)
  end
  return { status = status, reason = reason, code = code }
end

return refusal
