-- The notes that any collector's profile may need, whether it was sampled here or read from a file.

local counted = require("pcrun.base.numbers").counted
local tables = require "pcrun.base.tables"

local notes = {}

-- A build or a whole machine can have hundreds of deleted files, or of processes with a JIT.
local MOST_NAMELESS_NOTES = 6

---@alias pcrun.Say fun(condition: any, format: string, ...: any)

---Makes a function that adds a note to the list, if its condition holds and the note is new.
---@param list string[]
---@return pcrun.Say
function notes.sayer(list)
  local said = tables.positions(list)
  return function(condition, format, ...)
    local text = condition and format:format(...)
    if text and not said[text] then
      table.insert(list, text)
      said[text] = #list
    end
  end
end

---@param say pcrun.Say
---@param records integer
function notes.malformed(say, records)
  say(records > 0, "left out %s", counted(records, "unreadable record"))
end

---@param say pcrun.Say
---@param stacks integer
---@param most_frames integer
---@param remedy string?
function notes.too_deep(say, stacks, most_frames, remedy)
  say(
    stacks > 0,
    "%s reached the limit of %d frames, so outer callers' totals are too low%s",
    counted(stacks, "stack"),
    most_frames,
    remedy and "; " .. remedy or ""
  )
end

---@param say pcrun.Say
---@param samples integer
function notes.without_callers(say, samples)
  say(
    samples > 0,
    "%s came after the limit on distinct stacks, and have no callers",
    counted(samples, "sample")
  )
end

---@param found string[] why some code has no names
---@return string[]
function notes.on_names(found)
  local list = table.move(found, 1, math.min(#found, MOST_NAMELESS_NOTES), 1, {})
  if #found > MOST_NAMELESS_NOTES then
    local text = "there are such notes on %d more files, whose code may also be shown by address"
    table.insert(list, text:format(#found - MOST_NAMELESS_NOTES))
  end
  return list
end

return notes
