-- What the doctor reads from /proc and /sys.

local system = {}

system.DEVICES = "/sys/bus/event_source/devices/"

---@param path string
---@return string? its first line
function system.line_of(path)
  local file <close> = io.open(path)
  return file and file:read "l"
end

---AMD has no mem-loads: its precise samples of cycles have the addresses.
---@return string
function system.event_for_loads()
  local alias = system.line_of(system.DEVICES .. "cpu/events/mem-loads")
    or system.line_of(system.DEVICES .. "cpu_core/events/mem-loads")
  return alias and "mem-loads" or "cycles"
end

return system
