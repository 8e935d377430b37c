-- How many CPUs a command could use at this moment. Unlike CPU time over wall time, this does not
-- depend on how busy the machine is.

local files = require "pcrun.base.files"
local scope = require "pcrun.run.scope"

local demand = {}

---The threads of a process and its descendants that are running, or ready to.
---@param pid integer
---@return integer? count nothing if it has ended, or the kernel does not list children
function demand.ready_threads(pid)
  local count
  for _, tid in ipairs(scope.threads_of(pid)) do
    local folder = ("/proc/%d/task/%d/"):format(pid, tid)
    local state = (files.read(folder .. "stat") or ""):match "^%d+ %(.*%) (%a)"
    local children = files.read(folder .. "children")
    if state and children and state ~= "Z" and state ~= "X" then
      count = count or 0
      if state == "R" then
        count = count + 1
      end
      for child in children:gmatch "%d+" do
        count = count + (demand.ready_threads(tonumber(child, 10)) or 0)
      end
    end
  end
  return count
end

return demand
