-- Where reports go: a standard stream, or a file that this run writes afresh and then adds to.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local folder = require "pcrun.base.folder"
local measuring = require "pcrun.base.measuring"
local out = require "pcrun.report.out"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

---Results that are not yet in their document.
---@class pcrun.Held
---@field [integer] pcrun.Result
---@field format pcrun.Format
---@field append boolean?
---@field is_postponed boolean? until the counters stop

---@class pcrun.Destination: pcrun.OutTarget
---@field name string
---@field package held pcrun.Held?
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
  local path = folder.from_start(self.name)
  local status, problem, code = core.file_status(path)
  if status and status.kind == "folder" then
    problem = "Is a directory"
  elseif status or code == "ENOENT" and self.name ~= "" then
    problem = select(2, core.file_access(status and path or path:match "^.*/" or "./", "write"))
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
    local appends = how == "append" or not how and self.used
    done, problem, code = core.write_file(folder.from_start(self.name), text, appends)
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
---@param may_wait boolean? if the format makes one document
function Destination:render(format, results, append, may_wait)
  local text, gathered = out.render(format, results, self, may_wait)
  if not text then
    self.held = tables.append({ format = format, append = append, is_postponed = true }, results)
    return measuring.postpone(function()
      self:flush()
    end)
  end
  self:write(text, append and "append" or gathered and self.gathered and "replace" or nil)
  self.gathered = self.path and not append and gathered or nil
  self.held = self.gathered and { format = format }
end

function Destination:flush()
  local held = self.held
  self.held = nil
  if held and #held > 0 then
    self:render(held.format, held, held.append)
  end
end

---@param format pcrun.Format
---@param results pcrun.Result[]
---@param append boolean? keep what the file held before this run
function Destination:report(format, results, append)
  local held, may_wait = self.held, measuring.is_on()
  local is_joined = held and held.format == format and held.append == (append or nil)
  if not (held and is_joined and may_wait == (held.is_postponed == true)) then
    self:flush()
    return self:render(format, results, append or nil, may_wait)
  end
  tables.append(held, results)
  if not may_wait and (#self.gathered < LARGE_DOCUMENT or #held >= #self.gathered // 4) then
    self:flush()
  end
end

function destination.flush_all()
  for _, each in pairs(known) do
    each:flush()
  end
end

return destination
