-- A profile's tables from lists of frames, threads and stacks, which is what the simulator gives
-- and what a pcrun/1 file holds. Equal rows are joined as the tables are read.

local tables = require "pcrun.base.tables"

---Beside what a profile's `frames` have, these may say more.
---@class pcrun.GivenFrame: pcrun.Frame
---@field offset integer? of the instruction in its file
---@field within integer? from the start of its function
---@field build_id string?
---@field inlined pcrun.Frame[]? innermost first; each later frame has the line of the call

local NAMES = { "objects", "functions", "frames", "locations", "stacks", "threads", "sums" }

---@class pcrun.TableMaker
---@field made pcrun.Tables
---@field counts table<string, integer> of rows
---@field texts table<string, integer>
local Maker = {}
Maker.__index = Maker

---@param text string?
---@return integer
function Maker:text(text)
  if text and not self.texts[text] then
    table.insert(self.made.texts, text)
    self.texts[text] = #self.made.texts
  end
  return text and self.texts[text] or 0
end

---@param name string
---@param row table<string, number> every row of a table has the same fields
---@return integer number
function Maker:add(name, row)
  local lists, number = self.made[name], (self.counts[name] or 0) + 1
  for field, value in pairs(row) do
    lists[field] = lists[field] or {}
    lists[field][number] = math.floor(value)
  end
  self.counts[name] = number
  return number
end

---@param given pcrun.GivenFrame
function Maker:add_location(given)
  local object =
    self:add("objects", { path = self:text(given.object), build_id = self:text(given.build_id) })
  local chain, frame = tables.append({}, given.inlined, { given }), 0
  for depth = #chain, 1, -1 do
    local each = chain[depth]
    local name, defined_in = self:text(each.name), self:text(each.defined_in)
    frame = self:add("frames", {
      ["function"] = self:add(
        "functions",
        { name = name, object = object, defined_in = defined_in }
      ),
      file = self:text(each.file),
      line = each.file and each.line or 0,
      inlined_at = frame,
    })
  end
  self:add("locations", { frame = frame, offset = given.offset or 0, within = given.within or 0 })
end

---@param stacks pcrun.Stack[] one with no `trigger` stands for each, and weighs its column's count
---@param events integer
function Maker:add_sums(stacks, events)
  local counts, known = {}, {}
  for column = 1, events do
    counts[column] = {}
  end
  for number, stack in ipairs(stacks) do
    local callers = 0
    for depth = #stack.frames, 2, -1 do
      local key = callers << 32 | stack.frames[depth]
      known[key] = known[key]
        or self:add("stacks", { location = stack.frames[depth], callers = callers })
      callers = known[key]
    end
    self:add("sums", {
      location = stack.frames[1],
      callers = callers,
      thread = stack.thread,
      case = stack.case or 1,
      trigger = stack.trigger or 0,
      region = self:text(stack.region),
      field = self:text(stack.field),
      source = self:text(stack.source),
      state = self:text(stack.state),
      samples = stack.samples or 0,
      weight = stack.weight or 0,
      latency = stack.latency or 0,
    })
    for column = 1, events do
      counts[column][number] = math.floor(stack.counts[column])
    end
  end
  self.made.sums.counts = counts
end

---@param given { frames: pcrun.GivenFrame[], threads: pcrun.Thread[], stacks: pcrun.Stack[] }
---@param events integer how many columns are counted
---@return pcrun.Tables
return function(given, events)
  local maker = setmetatable({ made = { texts = {} }, counts = {}, texts = {} }, Maker)
  for _, name in ipairs(NAMES) do
    maker.made[name] = {}
  end
  for _, frame in ipairs(given.frames) do
    maker:add_location(frame)
  end
  local programs = {}
  for _, thread in ipairs(given.threads) do
    programs[thread.pid] = thread.pid == thread.tid and thread.name or programs[thread.pid]
  end
  for _, thread in ipairs(given.threads) do
    local program = maker:text(thread.program or programs[thread.pid] or "[unknown]")
    local name = maker:text(thread.name)
    maker:add("threads", { pid = thread.pid, tid = thread.tid, name = name, program = program })
  end
  maker:add_sums(given.stacks, events)
  return maker.made
end
