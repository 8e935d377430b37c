-- Where reports go: a standard stream, or a file that this run writes afresh and then adds to.

local core = require "pcrun.core"
local errors = require "pcrun.errors"

---@class pcrun.Destination: pcrun.Look
---@field name string
local Destination = {}
Destination.__index = Destination

local destination = {}

local EPIPE = 32
local KILLED_BY_SIGPIPE = 128 + 13

---Opening these by name would empty a file that the shell opened for appending.
local STREAMS = { ["-"] = "stdout", ["/dev/stdout"] = "stdout", ["/dev/stderr"] = "stderr" }
local STREAM_NAMES = { stdout = "standard output", stderr = "standard error" }

---@type table<string, pcrun.Destination>
local known = {}

---@param path string
---@return string
local function folder_of(path)
  return path:match "^.*/" or "./"
end

---@param name "stdout"|"stderr"
---@return pcrun.Destination
function destination.stream(name)
  known[name] = known[name]
    or setmetatable({ name = STREAM_NAMES[name], stream = io[name], state = {} }, Destination)
  return known[name]
end

---Every spelling of one path gives the same destination.
---@param path string
---@return pcrun.Destination
function destination.file(path)
  if STREAMS[path] then
    return destination.stream(STREAMS[path])
  end
  local key = core.real_path(path)
    or (core.real_path(folder_of(path)) or folder_of(path)) .. "/" .. path:match "[^/]*$"
  known[key] = known[key] or setmetatable({ name = path, path = path, state = {} }, Destination)
  return known[key]
end

---Raises if the file plainly cannot be written, and leaves it untouched.
function Destination:check()
  if self.stream then
    return
  end
  local status, problem, code = core.file_status(self.name)
  if status and status.kind == "folder" then
    problem = "Is a directory"
  elseif status or code == "ENOENT" and self.name ~= "" then
    problem = select(2, core.file_access(status and self.name or folder_of(self.name), "write"))
  end
  if problem then
    errors.exit(1, ("cannot write %s: %s"):format(self.name, problem))
  end
end

---@param text string
---@param how "append"|"replace"? by default a run's first report replaces and the others append
function Destination:write(text, how)
  local done, problem, code
  if self.stream then
    done, problem, code = self.stream:write(text)
    if done then
      done, problem, code = self.stream:flush()
    end
  else
    done, problem, code = core.write_file(self.name, text, how == "append" or not how and self.used)
  end
  if code == EPIPE or code == "EPIPE" then
    errors.exit(KILLED_BY_SIGPIPE, "")
  elseif not done then
    errors.exit(1, ("cannot write %s: %s"):format(self.name, problem))
  end
  self.used = true
end

return destination
