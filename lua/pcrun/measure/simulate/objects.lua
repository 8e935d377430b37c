-- The files that simulated code came from. Callgrind gives only their paths.

local core = require "pcrun.core"
local files = require "pcrun.base.files"

local objects = {}

---Whether the file at a path may differ from the one that ran.
---@param path string
---@param began integer when the run did, by the clock of file times
---@param is_here boolean it ran in this process, which may have loaded it long before
---@return boolean
function objects.has_changed(path, began, is_here)
  local status = core.file_status(path)
  local maps = is_here and files.read "/proc/self/maps" or ""
  return not status or status.changed > began or maps:find(path .. " (deleted)", 1, true) ~= nil
end

return objects
