-- Reading files, and finding them beside the calling script.

local errors = require "pcrun.errors"

local files = {}

---@param path string
---@return string? contents
---@return string? problem
function files.read(path)
  local file <close>, problem = io.open(path, "rb")
  if not file then
    return nil, problem
  end
  local contents, read_problem = file:read "a"
  return contents, read_problem and ("%s: %s"):format(path, read_problem)
end

---The first line of a file, as sysfs and procfs keep their values.
---@param path string
---@return string?
function files.line(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "l"
end

---The folder of the user's script that is calling, with its final slash.
---@return string?
function files.script_folder()
  local frame = errors.user_frame()
  local path = frame and frame.source:match "^@(.*)"
  return path and (path:match "^.*/" or "./")
end

---`path` beside the calling script if it is there, or else from the current folder.
---@param path string
---@return string?
function files.locate(path)
  local core = require "pcrun.core"
  local folder = not path:find "^/" and files.script_folder()
  if folder and core.file_status(folder .. path) then
    return (folder .. path:gsub("^%./", ""))
  end
  return core.file_status(path) and path or nil
end

return files
