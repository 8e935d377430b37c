-- Reads folded stacks: lines of "outer;inner weight".

local errors = require "pcrun.base.errors"
local profile = require "pcrun.profile"
local result = require "pcrun.result"

local LINE = "^%s*(.-)[ \t]+(%d+%.?%d*)%s*$"

-- Where even the lightest stack weighs this much, the weights are periods and not counts.
local LEAST_PERIOD = 1000

---The flame graph scripts mark a frame's kind after its name.
---@param name string
---@return pcrun.GivenFrame
local function frame_named(name)
  local plain, kind = name:match "^(.+)_%[([kijw])%]$"
  local object = kind == "k" and "[kernel]" or kind == "j" and "[jit]" or "[unknown]"
  return { name = plain or name ~= "" and name or "[unknown]", object = object }
end

---@param text string
---@param name string of the file
---@return pcrun.GivenFrame[]
---@return pcrun.Stack[]
local function read_stacks(text, name)
  local frames, numbers, stacks, line_number, have_two = {}, {}, {}, 0, true
  for line in text:gsub("\r\n?", "\n"):gmatch "[^\n]*" do
    local path, weight = line:match(LINE)
    line_number = line_number + 1
    weight = weight and math.tointeger(math.floor(tonumber(weight) + 0.5))
    if weight then
      local outermost_first = {}
      for each in path:gmatch "[^;]*" do
        if not numbers[each] then
          frames[#frames + 1], numbers[each] = frame_named(each), #frames + 1
        end
        outermost_first[#outermost_first + 1] = numbers[each]
      end
      local stack = { frames = {}, weight = weight, counts = {}, thread = 1, trigger = 1 }
      for depth, number in ipairs(outermost_first) do
        stack.frames[#outermost_first + 1 - depth] = number
      end
      stacks[#stacks + 1], have_two = stack, have_two and path:find " %d+$" ~= nil
    elseif line:find "%S" and not line:find "^#" then
      errors.raise("%s: line %d is not a folded stack, such as 'main;parse 12'", name, line_number)
    end
  end
  if have_two and stacks[2] then
    errors.raise("%s has two weights on each line; give pcrun diff the two files", name)
  end
  return frames, stacks
end

---@param stacks pcrun.Stack[]
---@return string? note
local function count_samples(stacks)
  local least = math.maxinteger
  for _, stack in ipairs(stacks) do
    least = stack.weight > 0 and math.min(least, stack.weight) or least
  end
  local period = least >= LEAST_PERIOD and least < math.maxinteger and least or 1
  for _, stack in ipairs(stacks) do
    stack.samples = (stack.weight + period // 2) // period
  end
  return period > 1 and ("the lightest stack, of %d, is taken for one sample"):format(least) or nil
end

---@type pcrun.FileReader
return function(start, stream, name)
  start = start:gsub("^\239\187\191", "")
  local first = ("\n" .. start):match "[\r\n]%s*([^#%s][^\r\n]*)" or ""
  local is_unfinished = start:sub(-#first) == first and stream:read(0) and first:find ";"
  if first:find "[\0-\8]" or not (first:find(LINE) or is_unfinished) then
    return nil
  end
  local frames, stacks = read_stacks(start .. (stream:read "a" or ""), name)
  local fields = { cases = { { name = name, params = {}, values = {} } }, machine = {} }
  fields.notes = { count_samples(stacks) }
  local recording = {
    case = 1,
    triggers = { { name = "samples" } },
    columns = {},
    call_graph = "folded",
    frames = frames,
    threads = { { pid = 0, tid = 0, name = "[unknown]" } },
    stacks = stacks,
    is_of_sums = true,
  }
  return { result.from_elsewhere(profile.new(fields, { recording }), {}) }
end
