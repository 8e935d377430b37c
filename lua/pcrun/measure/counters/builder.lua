-- Gathers the sources of a meter. Their places among its words are known only once it is made.

local core = require "pcrun.core"

---@class pcrun.MeterBuilder
---@field scope pcrun.Scope
---@field pass pcrun.Pass
---@field notes string[]
---@field shared table<string, any> for providers: what they have opened already
---@field private lists any[][] the meter's own sources, and then each thread's
---@field private waiting table[]
local Builder = {}
Builder.__index = Builder

local builder = {}

---@class pcrun.Added
---@field list any[]
---@field position integer 0 for the meter's own words

---@param scope pcrun.Scope
---@param pass pcrun.Pass
---@return pcrun.MeterBuilder
function builder.new(scope, pass)
  local lists = { {} }
  if scope.kind == "team" then
    for thread in ipairs(scope.targets) do
      lists[thread + 1] = {}
    end
  end
  local fields =
    { scope = scope, pass = pass, notes = {}, shared = {}, lists = lists, waiting = {} }
  return setmetatable(fields, Builder)
end

---@param source any or nil for the meter's own words
---@param target { thread: integer? }? one of a team's threads reads its own sources
---@return pcrun.Added
function Builder:add(source, target)
  local list = self.lists[(target and target.thread or 0) + 1]
  list[#list + 1] = source
  return { list = list, position = source and #list or 0 }
end

---Adds to `part` the word at `offset` in a source.
---@param part pcrun.CounterPart
---@param added pcrun.Added
---@param offset integer
---@param is_group boolean?
---@return pcrun.CounterPart
function Builder:place(part, added, offset, is_group)
  table.insert(self.waiting, { part = part, added = added, offset = offset, is_group = is_group })
  return part
end

---@param text string
function Builder:note(text)
  if not self.shared[text] then
    table.insert(self.notes, text)
    self.shared[text] = true
  end
end

---@param delegates table<string, function>
---@param is_counter boolean?
---@return any meter
function Builder:finish(delegates, is_counter)
  local lists = self.lists
  self.lists = {}
  local meter = core.meter(lists, delegates, is_counter)
  for _, waiting in ipairs(self.waiting) do
    local list = waiting.added.list
    local first = list[waiting.added.position]
    local group = waiting.is_group and first or nil
    table.insert(waiting.part, { value = first + waiting.offset, group = group })
    waiting.part.meter = list[0]
  end
  return meter
end

---@package
function Builder:__close()
  for _, list in ipairs(self.lists) do
    for _, source in ipairs(list) do
      source:close()
    end
  end
end

return builder
