-- The line that says how far a comparison has got. It is drawn only on a terminal.

local core = require "pcrun.core"
local settings = require "pcrun.base.settings"
local text = require "pcrun.base.text"

local progress = {}

local BAR = 16
-- A short run ends before there is anything to say.
local FIRST_AFTER = 300000000

---@class pcrun.Progress
---@field package width integer?
---@field package started integer
---@field package silence integer how long to wait before drawing
---@field package steps integer
---@field package step integer
---@field package title string
local Progress = {}
Progress.__index = Progress

---@param steps integer how many like pieces of work there are
---@return pcrun.Progress
function progress.new(steps)
  local is_wanted = not settings.get().quiet and os.getenv "TERM" ~= "dumb"
  local width = is_wanted and core.terminal_width(io.stderr) or nil
  local self = { started = core.now(), silence = FIRST_AFTER, steps = steps, step = 0, title = "" }
  self.width = width == 0 and 80 or width
  return setmetatable(self, Progress)
end

---Takes up a line that another process began.
---@param fields table a copy of its fields
---@return pcrun.Progress
function progress.adopt(fields)
  return setmetatable(fields, Progress)
end

---@return boolean
function Progress:is_drawn()
  return self.width ~= nil
end

---For work whose first step may be long, since nothing can be drawn until it ends.
function Progress:draw_at_once()
  self.silence = 0
end

---@param step integer from 1
---@param title string
function Progress:begin(step, title)
  self.step, self.title = step - 1, title
  self:show(0)
end

---@param nanoseconds number
---@return string
local function roughly(nanoseconds)
  local seconds = math.ceil(nanoseconds / 1e9)
  return seconds < 100 and ("%d s"):format(seconds) or ("%d min"):format((seconds + 30) // 60)
end

---@param share number of the current step that is done
function Progress:show(share)
  local elapsed = core.now() - self.started
  if not self.width or elapsed < self.silence then
    return
  end
  local done = (self.step + math.min(share, 1)) / self.steps
  local filled = math.floor(done * BAR + 0.5)
  local full, empty = text.unicode and "█" or "#", text.unicode and "░" or "-"
  local line = ("%s%s %3d%%"):format(full:rep(filled), empty:rep(BAR - filled), done * 100 // 1)
  if done > 0 then
    line = ("%s  %s left"):format(line, roughly(elapsed * (1 - done) / done))
  end
  io.stderr:write("\r" .. text.shorten(line .. "  " .. self.title, self.width - 1) .. "\27[K")
end

function Progress:__close()
  if self.width and core.now() - self.started >= self.silence then
    io.stderr:write "\r\27[K"
  end
end

return progress
