-- A profile's sums with their instructions, for exports that keep more than functions.

local columns = require "pcrun.profile.columns"
local storage = require "pcrun.profile.storage"
local tables = require "pcrun.base.tables"

---@class pcrun.SumInstruction
---@field offset integer in its object; 0 if it is known only by its line
---@field object string
---@field build_id string?
---@field [integer] pcrun.Frame the innermost inlined function first

---@class pcrun.Sum
---@field stack pcrun.SumInstruction[] the sampled one first; equal instructions are one table
---@field case integer
---@field thread pcrun.Thread
---@field state string?
---@field samples table<integer, integer> by trigger, as is the next
---@field weights table<integer, integer>
---@field counts table<string, integer> of the members that its trigger reads

---@param model pcrun.Model
---@return table<integer, pcrun.SumInstruction>
local function instructions_of(model)
  local frames = model:named_frames()
  local function describe(known, number)
    local location = model.locations[number]
    local holder, frame = model:holder(location.frame), location.frame
    local found = { offset = location.offset, object = holder.object, build_id = holder.build_id }
    while frame do
      found[#found + 1], frame = frames[frame], model.frames[frame].inlined_at
    end
    known[number] = found
    return found
  end
  return setmetatable({}, { __index = describe })
end

---@param profile pcrun.Profile
---@return fun(): pcrun.Sum?
return function(profile)
  local model, number = storage.model(profile), 0
  local instructions, members, counts = instructions_of(model), columns.members(profile), nil
  local function all_counts()
    counts = counts or tables.map(model.core:export().sums.counts, model.unpacked)
    return counts
  end
  return function()
    number = number + 1
    if number > model.core:count "sums" then
      return nil
    end
    local row = model.core:row("sums", number)
    local sum = { case = row.case, thread = model.threads[row.thread], state = row.state }
    sum.samples, sum.weights = { [row.trigger] = row.samples }, { [row.trigger] = row.weight }
    if row.trigger == 0 then
      sum.samples, sum.weights = {}, tables.column(all_counts(), number)
    end
    sum.counts = {}
    for _, member in ipairs(members) do
      if member.trigger == row.trigger then
        sum.counts[member.name] = all_counts()[member.column][number]
      end
    end
    sum.stack = {}
    while row do
      table.insert(sum.stack, instructions[row.location])
      row = row.callers and model.core:row("stacks", row.callers)
    end
    return sum
  end
end
