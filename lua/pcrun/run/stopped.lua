-- A verb that an error stops part of the way through its cases. The error goes on unchanged. If it
-- ends the run, the cases that finished are reported, and the user is told which one did not.

local folder = require "pcrun.base.folder"
local interrupt = require "pcrun.base.interrupt"
local labels = require "pcrun.result.labels"
local numbers = require "pcrun.base.numbers"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

local stopped = {}

---@class pcrun.Stop
---@field raised any
---@field place string
---@field finished integer how many cases
---@field conclude fun(): pcrun.Result

---@type pcrun.Stop?
local latest = nil

---@type pcrun.Subject?
local blamed = nil

---@param subjects pcrun.Subject[] that run together
---@return string
local function place_of(subjects)
  local point = {}
  for key, value in pairs((blamed or subjects[1]).point) do
    local function differs(subject)
      return subject.point[key] ~= value
    end
    if blamed or not tables.filter(subjects, differs)[1] then
      point[key] = require("pcrun.run.call").as_data(value)
    end
  end
  return labels.filled { name = not subjects[2] and subjects[1].name or nil, params = point }
end

---Says which of the subjects that run together is about to raise, so that its values are named.
---@param subject pcrun.Subject
function stopped.blame(subject)
  blamed = subject
end

---With several cases, catches signals until the value is closed, so that Ctrl-C in one case does
---not lose those before it.
---@param points pcrun.Subject[][]
---@return any
function stopped.catch_signals(points)
  local has_several = points[2] or points[1][2]
  return has_several and interrupt.catch()
end

---Looks after one step of a verb, until the value is closed: an error is noted, and a workload
---that changed the current folder does not change it for what comes next.
---@param subjects pcrun.Subject[] that the step runs
---@param cases table[] those that have finished
---@param conclude fun(): pcrun.Result makes a result of them
---@return any
function stopped.guard(subjects, cases, conclude)
  local before = folder.current()
  blamed = nil
  local function close(_, raised)
    local _ <close> = before
    if raised ~= nil and (cases[1] or next(subjects[1].point)) then
      latest =
        { raised = raised, place = place_of(subjects), finished = #cases, conclude = conclude }
    end
  end
  return setmetatable({}, { __close = close })
end

---A script may have caught the error, and raised it again with more words around it.
---@param final any the error that ends the run
---@param raised any
---@return boolean
local function stems_from(final, raised)
  return type(raised) == "string" and tostring(final):find(raised, 1, true) ~= nil
end

---If this error stopped a verb, has the finished cases reported.
---@param final any the error that ends the run
---@return string? where the verb stopped, for the user
function stopped.rescue(final)
  if not (latest and stems_from(final, latest.raised)) then
    return nil
  end
  local place = latest.place ~= "" and "stopped at " .. latest.place or "stopped"
  local count = latest.finished
  if count == 0 then
    return latest.place ~= "" and place or nil
  end
  local partial, cause = latest.conclude(), tostring(final):match "^[^\n]*"
  table.insert(partial.notes, 1, ("incomplete: %s: %s"):format(place, cause))
  table.insert(result.owed, partial)
  return ("%s; the report has the %s before it"):format(place, numbers.counted(count, "case"))
end

return stopped
