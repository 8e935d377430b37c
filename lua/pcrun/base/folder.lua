-- The current folder, which a workload may change, since it runs in pcrun's own process.

local core = require "pcrun.core"

local folder = {}

---@class pcrun.Folder
---@field package path string? absent if it has been deleted
---@field package status table?
local Folder = {}
Folder.__index = Folder

---By identity, since a folder may be renamed, or be out of reach by its whole path.
---@package
---@return boolean
function Folder:was_left()
  local before, now = self.status, core.file_status "."
  if not (self.path and before) then
    return false
  end
  return not now or now.inode ~= before.inode or now.device ~= before.device
end

---@package
function Folder:__close()
  if self:was_left() then
    core.change_folder(self.path)
  end
end

---Closing the value makes this the current folder again.
---@return pcrun.Folder
function folder.current()
  return setmetatable({ path = core.real_path ".", status = core.file_status "." }, Folder)
end

local start = folder.current()

---A path to the file that `path` names from the folder that pcrun started in.
---@param path string
---@return string
function folder.from_start(path)
  if path:find "^[^/]" and start:was_left() then
    return start.path .. "/" .. path
  end
  return path
end

return folder
