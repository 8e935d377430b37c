-- Where reports go: a standard stream, or a file that this run writes afresh and then adds to.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local out = require "pcrun.report.out"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

---@class pcrun.Destination: pcrun.OutTarget
---@field name string
---@field package held { format: pcrun.Format, [integer]: pcrun.Result }? not yet in its document
local Destination = {}
Destination.__index = Destination

local destination = {}

---A document of this many results is rewritten only when it has grown by a quarter, and at the end.
local LARGE_DOCUMENT = 32

local EPIPE = 32
local KILLED_BY_SIGPIPE = 128 + 13

---Opening these by name would empty a file that the shell opened for appending.
local STREAMS = { ["-"] = "stdout", ["/dev/stdout"] = "stdout", ["/dev/stderr"] = "stderr" }
local STREAM_NAMES = { stdout = "standard output", stderr = "standard error" }

---@type table<string, pcrun.Destination>
local known = {}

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
  local key = require("pcrun.base.files").canonical(path)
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
    local folder = self.name:match "^.*/" or "./"
    problem = select(2, core.file_access(status and self.name or folder, "write"))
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
  local run = settings.get()
  run.has_output = run.has_output or run.output and destination.file(run.output) == self
end

---@param format pcrun.Format
---@param results pcrun.Result[]
---@param append boolean?
function Destination:render(format, results, append)
  local text, gathered = out.render(format, results, self)
  self:write(text, append and "append" or gathered and self.gathered and "replace" or nil)
  self.gathered = self.path and not append and gathered or nil
  self.held = self.gathered and { format = format }
end

function Destination:flush()
  local held = self.held
  self.held = nil
  if held and #held > 0 then
    self:render(held.format, held)
  end
end

---@param format pcrun.Format
---@param results pcrun.Result[]
---@param append boolean? keep what the file held before this run
function Destination:report(format, results, append)
  local held = self.held
  if not held or held.format ~= format or append then
    self:flush()
    return self:render(format, results, append)
  end
  tables.append(held, results)
  if #self.gathered < LARGE_DOCUMENT or #held >= #self.gathered // 4 then
    self:flush()
  end
end

function destination.flush_all()
  for _, each in pairs(known) do
    each:flush()
  end
end

return destination
