-- perf's control protocol: a program writes "enable" or "disable", and waits for "ack".

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"

---@class pcrun.Control
---@field descriptor integer? readable when a request waits; nil once every writer has gone
---@field ignored string? the first request that was not understood
---@field package requests any
---@field package answers any
---@field package unfinished string
local Control = {}
Control.__index = Control

local control = {}

-- Programs written for perf read all five bytes.
local ACKNOWLEDGEMENT = "ack\n\0"
local LONGEST_REQUEST = 64

---@param kind string
---@param name string
---@param for_writing boolean
local function open_channel(kind, name, for_writing)
  if kind == "fifo" then
    local status, problem = core.file_status(name)
    if not status or status.kind ~= "other" then
      errors.raise("control: %s: %s; make it with mkfifo", name, problem or "not a FIFO")
    end
    local channel, refusal = core.channel(name, for_writing)
    return channel or errors.raise("control: %s: %s", name, refusal)
  end
  local number = #name < 10 and name:find "^%d+$" and math.tointeger(name)
  local use = for_writing and "writing" or "reading"
  return number and core.channel(number, for_writing)
    or errors.raise("control: descriptor %s is not open for %s", name, use)
end

---@param text string "fd:REQUESTS[,ANSWERS]" or "fifo:REQUESTS[,ANSWERS]"
---@return pcrun.Control
function control.open(text)
  local kind, requests, answers = text:match "^(%a+):%s*([^,]-)%s*,%s*([^,]-)%s*$"
  if not kind then
    kind, requests = text:match "^(%a+):%s*([^,]-)%s*$"
  end
  if (kind ~= "fd" and kind ~= "fifo") or requests == "" or answers == "" then
    errors.raise("control: write 'fd:CONTROL[,ACK]' or 'fifo:CONTROL[,ACK]', not '%s'", text)
  end

  local self = setmetatable({ unfinished = "" }, Control)
  self.requests = open_channel(kind, requests, false)
  self.descriptor = self.requests:descriptor()
  local is_open, outcome = pcall(function()
    return answers and open_channel(kind, answers, true)
  end)
  if not is_open then
    self:close()
    error(outcome, 0)
  end
  self.answers = outcome
  return self
end

---Obeys the requests that have arrived. Call it when the descriptor is readable.
---@param switch fun(is_on: boolean)
function Control:serve(switch)
  local bytes, has_more = self.requests:read()
  if not bytes then
    self.descriptor = nil
  end
  local text = self.unfinished .. (bytes or "")
  -- As in perf, the last request needs no line end.
  self.unfinished = has_more and text:sub(-LONGEST_REQUEST):match "[^\n\0]*$" or ""
  for line in text:sub(1, #text - #self.unfinished):gmatch "[^%s\0][^\n\0]*" do
    local request = line:sub(1, LONGEST_REQUEST):match "^(.-)%s*$"
    if request == "enable" or request == "disable" then
      switch(request == "enable")
    elseif request ~= "ping" then
      self.ignored = self.ignored or request
    end
    -- Even what is not understood is answered, or the program would wait for ever.
    if self.answers then
      self.answers:write(ACKNOWLEDGEMENT)
    end
  end
end

function Control:close()
  self.requests:close()
  if self.answers then
    self.answers:close()
  end
end

Control.__close = Control.close

return control
