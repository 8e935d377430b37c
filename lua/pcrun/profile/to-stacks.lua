-- A profile's `frames`, `threads` and `stacks`, made from its tables. A frame here is a line of
-- the function that holds the instruction, so stacks that differ only in their addresses or in
-- their inlined functions are joined.

local tables = require "pcrun.base.tables"

local to_stacks = {}

---@param model pcrun.Model
---@param location integer
---@return pcrun.Frame
local function frame_at(model, location)
  local number = model.locations[location].frame
  local holder, innermost = model:holder(number), model.frames[number]
  return {
    name = holder.name,
    object = holder.object,
    defined_in = holder.defined_in,
    file = innermost.file,
    line = innermost.line,
  }
end

---@param frame pcrun.Frame
---@return string
local function frame_key(frame)
  local place = frame.file and ("%s:%d"):format(frame.file, frame.line) or ""
  return table.concat({ frame.object, frame.name, frame.defined_in or "", place }, "\0")
end

---@param thread pcrun.Thread
---@return string
local function thread_key(thread)
  return ("%d %d %s"):format(thread.pid, thread.tid, thread.name)
end

---@generic T
---@param items T[]
---@param key_of fun(item: T): string
---@return T[]
local function distinct(items, key_of)
  local seen = {}
  return tables.filter(items, function(item)
    local key = key_of(item)
    local is_new = not seen[key]
    seen[key] = true
    return is_new
  end)
end

---@param model pcrun.Model
---@return pcrun.Frame[]
function to_stacks.frames(model)
  local frames = {}
  for location = 1, model.core:count "locations" do
    frames[location] = frame_at(model, location)
  end
  return distinct(frames, frame_key)
end

---@param model pcrun.Model
---@return pcrun.Thread[]
function to_stacks.threads(model)
  local threads = tables.map(model:keys "thread", function(number)
    return tables.merge({}, model.threads[number])
  end)
  return distinct(threads, thread_key)
end

---For each row of the model, the index of the item that reads the same.
---@param items table[]
---@param key_of fun(item: table): string
---@param item_at fun(number: integer): table
---@return table<integer, integer>
local function indices_in(items, key_of, item_at)
  local positions = tables.positions(tables.map(items, key_of))
  return setmetatable({}, {
    __index = function(known, number)
      known[number] = positions[key_of(item_at(number))]
      return known[number]
    end,
  })
end

---@param model pcrun.Model
---@param exported pcrun.Tables
---@param frames pcrun.Frame[]
---@return fun(sum: table): integer[]
local function frames_of_sums(model, exported, frames)
  local index_of = indices_in(frames, frame_key, function(location)
    return frame_at(model, location)
  end)
  local locations, callers =
    model.unpacked(exported.stacks.location), model.unpacked(exported.stacks.callers)
  return function(sum)
    local list, stack = { index_of[sum.location] }, sum.callers or 0
    while stack > 0 do
      list[#list + 1], stack = index_of[locations[stack]], callers[stack]
    end
    return list
  end
end

---@param stack pcrun.Stack
---@param other pcrun.Stack
local function add_to(stack, other)
  stack.samples, stack.weight = stack.samples + other.samples, stack.weight + other.weight
  stack.latency = other.latency and other.latency + (stack.latency or 0) or stack.latency
  for column, count in ipairs(other.counts) do
    stack.counts[column] = stack.counts[column] + count
  end
end

---@param model pcrun.Model perhaps a slice
---@param lists { frames: pcrun.Frame[], threads: pcrun.Thread[] } that the stacks are to index
---@param triggers integer[] those to give the stacks of
---@return pcrun.Stack[]
function to_stacks.stacks(model, lists, triggers)
  local sums <close> = model.core:slice {} -- without the samples
  local exported = sums:export()
  local frames_of = frames_of_sums(model, exported, lists.frames)
  local thread_of = indices_in(lists.threads, thread_key, function(number)
    return model.threads[number]
  end)
  local counts, stacks, by_key = tables.map(exported.sums.counts, model.unpacked), {}, {}
  local function add(number, sum, trigger)
    local stack = { case = sum.case, trigger = trigger, thread = thread_of[sum.thread] }
    stack.frames, stack.counts = frames_of(sum), tables.column(counts, number)
    stack.region, stack.field, stack.source = sum.region, sum.field, sum.source
    stack.state = sum.state
    stack.samples, stack.latency = sum.samples, sum.latency ~= 0 and sum.latency or nil
    stack.weight = sum.trigger > 0 and sum.weight or stack.counts[trigger] or 0
    local data = ("%s\0%s\0%s\0%s"):format(sum.region, sum.field, sum.source, sum.state)
    local key = table.concat({ sum.case, trigger, stack.thread, data }, " ")
      .. table.concat(stack.frames, " ")
    if by_key[key] then
      add_to(by_key[key], stack)
    else
      by_key[key], stacks[#stacks + 1] = stack, stack
    end
  end
  for number = 1, sums:count "sums" do
    local sum = sums:row("sums", number)
    for _, trigger in ipairs(triggers) do
      if sum.trigger == trigger or sum.trigger == 0 then
        add(number, sum, trigger)
      end
    end
  end
  return stacks
end

return to_stacks
