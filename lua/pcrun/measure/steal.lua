-- Time that a hypervisor took from a CPU. It is in the task-clock of whatever was running, but not
-- in its user and system time.

local files = require "pcrun.base.files"

local steal = {}

-- /proc/stat counts hundredths of a second, whatever the kernel's own tick.
local TICK = 10000000

---@param cpu integer
---@param root string? stands in for "/"
---@return integer nanoseconds since boot; 0 where the kernel does not know
function steal.so_far(cpu, root)
  local pattern = ("\ncpu%d%s (%%d+)"):format(cpu, (" %d+"):rep(7))
  local ticks = (files.read((root or "") .. "/proc/stat") or ""):match(pattern)
  return TICK * tonumber(ticks or "0", 10)
end

---The most that can have been taken between two readings.
---@param before integer
---@param after integer
---@return integer
function steal.most_between(before, after)
  return after > 0 and after - before + TICK or 0
end

---task-clock less what was stolen. Any further excess over `used` is work that wait4 did not see.
---@param clock number
---@param used number user plus system time
---@param most integer that can have been stolen
---@return number
function steal.discount(clock, used, most)
  return clock - math.max(0, math.min(clock - used, most))
end

return steal
