-- Reads Callgrind's dumps: their totals, and when and why they were written.

local callgrind = require "pcrun.measure.simulate.callgrind"

local dump = {}

---@param sums integer[]
---@param text string counts, less any zeros at the end
local function add(sums, text)
  local index = 0
  for count in text:gmatch "%d+" do
    index = index + 1
    sums[index] = sums[index] + math.tointeger(tonumber(count))
  end
end

---@return integer[]
function dump.zeros()
  local sums = {}
  for index in ipairs(callgrind.COUNTS) do
    sums[index] = 0
  end
  return sums
end

---Adds up the parts of one process's dump.
---@param text string
---@param sums integer[]
function dump.add_totals(text, sums)
  -- Plain searches, since a dump can be large and this runs under Valgrind.
  local _, at = text:find("\ntotals:", 1, true)
  while at do
    add(sums, text:match("[^\n]*", at))
    _, at = text:find("\ntotals:", at, true)
  end
end

---@param text string
---@return string? what made Callgrind write the last part; nothing if that was cut short
function dump.last_trigger(text)
  local _, at = text:find("\ndesc: Trigger: ", 1, true)
  local last = 0
  while at do
    last, _, at = at, text:find("\ndesc: Trigger: ", at, true)
  end
  local is_whole = last > 0 and text:find("\ntotals:", last, true) and text:sub(-1) == "\n"
  return is_whole and text:match("[^\n]*", last + 1) or nil
end

---A child goes on with its parent's numbering of the basic blocks that have run.
---@param text string
---@return string? block at which the first part begins
function dump.first_block(text)
  return text:match "\ndesc: Timerange: Basic block (%d+)"
end

---Marks each basic block at which a part ended because a fork function was entered.
---@param text string
---@param blocks table<string, true>
function dump.add_forks(text, blocks)
  local _, at = text:find("\ndesc: Timerange: ", 1, true)
  while at do
    local block, name = text:match("^[^\n]* (%d+)\ndesc: Trigger: %-%-dump%-before=([^\n]*)", at)
    if block and not name:find "execve" then
      blocks[block] = true
    end
    _, at = text:find("\ndesc: Timerange: ", at, true)
  end
end

---@param text string
---@return string? command line, with spaces between its words
function dump.command(text)
  return text:match "\ncmd: +([^\n]*)"
end

return dump
