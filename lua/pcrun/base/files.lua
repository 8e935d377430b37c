-- Reading files, and finding them beside the calling script.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"

local from_start = require("pcrun.base.folder").from_start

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

---@param path string
---@return boolean
function files.is_file(path)
  local status = core.file_status(path)
  return status ~= nil and status.kind == "file"
end

---Empty for anything but a plain file, since opening a pipe may wait and reading one uses it up.
---@param path string
---@param most integer
---@return string
function files.first_bytes(path, most)
  local file <close> = files.is_file(path) and io.open(path, "rb") or nil
  return file and file:read(most) or ""
end

---Whether pcrun saved results in it.
---@param path string
---@return boolean
function files.holds_results(path)
  return files.first_bytes(path, 32):find '^{"format":"pcrun/' ~= nil
end

---@param path string
---@return boolean?
local function is_program(path)
  return files.is_file(path) and core.file_access(path, "execute")
end

---The folder of the user's script that is calling, with its final slash.
---@return string?
function files.script_folder()
  local frame = errors.user_frame()
  local path = frame and frame.source:match "^@(.*)"
  return path and from_start(path:match "^.*/" or "./")
end

---`path` beside the calling script if it is there, or else from the current folder.
---@param path string
---@return string?
function files.locate(path)
  local folder = not path:find "^/" and files.script_folder()
  if folder and core.file_status(folder .. path) then
    return (folder .. path:gsub("^%./", ""))
  end
  return core.file_status(path) and path or nil
end

---Where a shell would find a program. A name with a slash is not searched for.
---@param name string
---@param search string? in place of $PATH
---@param is_found (fun(path: string): any)? by default, whether it is a file that can be run
---@return string?
function files.find_program(name, search, is_found)
  local folders = name:find "/" and "" or search or os.getenv "PATH" or "/usr/bin"
  for folder in (folders .. ":"):gmatch "([^:]*):" do
    local path = folder == "" and name or folder .. "/" .. name
    if (is_found or is_program)(path) then
      return path
    end
  end
end

---One name for every spelling of a path from where pcrun started, even if there is no file yet.
---@param path string
---@return string
function files.canonical(path)
  path = from_start(path)
  local folder = path:match "^.*/" or "./"
  return core.real_path(path) or (core.real_path(folder) or folder) .. "/" .. path:match "[^/]*$"
end

---A file that lives only in memory, and a path by which other processes can open it.
---@return file* file
---@return string path
function files.in_memory()
  local file, path = core.memory_file()
  return file or errors.raise("cannot make a file in memory: %s", path), path
end

---@param bytes string
---@return string contents of a gzip file
function files.gzip(bytes)
  local packed, checksum = core.deflate(bytes)
  local header = "\31\139\8\0\0\0\0\0\0\3"
  return header .. packed:sub(3, -5) .. ("<I4I4"):pack(checksum, #bytes)
end

---The folder in which perf keeps the files that it has sampled, by build id.
---@return string?
function files.perf_cache()
  local home = os.getenv "HOME"
  return os.getenv "PERF_BUILDID_DIR" or home and home .. "/.debug"
end

---What tells a file from any other, as pcrun.core's symbols take it.
---@param path string of a file that is there
---@return table
function files.identity(path)
  local status = core.file_status(path)
  return {
    path = path,
    major = status.device >> 8 & 0xfff,
    minor = status.device & 0xff | status.device >> 12 & 0xfff00,
    inode = status.inode,
    mapped_at = core.now(),
  }
end

return files
