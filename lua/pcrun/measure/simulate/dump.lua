-- Reads Callgrind's dumps: their totals, and what each line of each function counted.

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

---Callgrind calls a function with no symbol by its address in the object.
---@param object string
---@param name string
---@param file string
---@param line string
---@return pcrun.Frame
local function frame_of(object, name, file, line)
  object = object == "???" and "[unknown]" or object
  local offset = name:match "^0x0*(%x+)$"
  local has_line = file ~= "???" and line ~= "0"
  return {
    name = offset and ("%s+0x%s"):format(object:match "[^/]*$", offset:lower())
      or name:gsub("@@?%u[%w_.]*$", ""),
    object = object,
    file = has_line and file or nil,
    line = has_line and math.tointeger(tonumber(line)) or nil,
  }
end

---@param text string
---@return { frame: pcrun.Frame, counts: integer[] }[]
function dump.lines(text)
  local found, by_key, named = {}, {}, { ob = "???", fl = "???", fn = "???" }
  local file, is_call = "???", false
  for first, rest in text:gmatch "\n([^\n= ]*)([^\n]*)" do
    if first:find "^%d+$" and not is_call then
      local key = table.concat({ named.ob, named.fn, file, first }, "\n")
      if not by_key[key] then
        by_key[key] = { frame = frame_of(named.ob, named.fn, file, first), counts = dump.zeros() }
        found[#found + 1] = by_key[key]
      end
      add(by_key[key].counts, rest)
    elseif named[first] then
      named[first] = rest:sub(2)
      file = first == "ob" and file or named.fl
    elseif first == "fi" or first == "fe" then
      file = rest:sub(2)
    end
    -- The line after a call holds what the callee counted, which has lines of its own.
    is_call = first == "calls"
  end
  return found
end

return dump
