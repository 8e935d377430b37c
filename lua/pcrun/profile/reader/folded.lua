-- Reads folded stacks: lines of "outer;inner weight".

local errors = require "pcrun.base.errors"
local numbers = require "pcrun.base.numbers"
local profile = require "pcrun.profile"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

local LINE = "^%s*(.-)[ \t]+(%d+%.?%d*)%s*$"

-- Where most stacks weigh this much, the weights are periods and not counts.
local LEAST_PERIOD = 1000

local PARTS_OF_ONE = 1000000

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
  local frames, number_of, stacks, line_number, have_two = {}, {}, {}, 0, true
  for line in text:gsub("\r\n?", "\n"):gmatch "[^\n]*" do
    local path, weight = line:match(LINE)
    line_number = line_number + 1
    weight = tonumber(weight)
    if weight and weight < math.maxinteger then
      local outermost_first = {}
      for each in path:gmatch "[^;]*" do
        if not number_of[each] then
          frames[#frames + 1], number_of[each] = frame_named(each), #frames + 1
        end
        outermost_first[#outermost_first + 1] = number_of[each]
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
---@param name string of the file
---@return string trigger
local function make_whole(stacks, name)
  local scale = 1
  for _, stack in ipairs(stacks) do
    scale = stack.weight % 1 > 0 and PARTS_OF_ONE or scale
  end
  for _, stack in ipairs(stacks) do
    stack.weight = scale == 1 and math.tointeger(stack.weight)
      or math.tointeger(math.floor(stack.weight * 1.0 * scale + 0.5))
      or errors.raise("%s has fractions, and weights too large to go with them", name)
  end
  return scale == 1 and "samples" or "millionths"
end

---At a frequency the first periods are tiny, so the very lightest stacks tell nothing.
---@param stacks pcrun.Stack[]
---@return string? note
local function count_samples(stacks)
  local weights, period = tables.column(stacks, "weight"), 1
  table.sort(weights)
  local median = weights[#weights // 2 + 1]
  for index = median >= LEAST_PERIOD and #weights or 0, 1, -1 do
    period = weights[index] >= median // 10 and weights[index] or period
  end
  for _, stack in ipairs(stacks) do
    stack.samples = math.max((stack.weight + period // 2) // period, math.min(stack.weight, 1))
  end
  local text = "the file does not say how many samples it has; a weight of %s is taken for one"
  return period > 1 and text:format(numbers.number(period)) or nil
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
  local trigger = make_whole(stacks, name)
  fields.notes = { count_samples(stacks) }
  local recording = {
    case = 1,
    triggers = { { name = trigger } },
    columns = {},
    call_graph = "folded",
    frames = frames,
    threads = { { pid = 0, tid = 0, name = "[unknown]" } },
    stacks = stacks,
    is_of_sums = true,
  }
  return { result.from_elsewhere(profile.new(fields, { recording }), {}) }
end
