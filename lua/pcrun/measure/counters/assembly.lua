-- Sources being gathered for a meter. Their places among its words are known only once it is made.

local core = require "pcrun.core"

---@class pcrun.Assembly
---@field scope pcrun.Scope
---@field pass pcrun.Pass
---@field notes string[]
---@field shared table<string, any> for providers: what they have opened already
---@field private lists any[][] the meter's own sources, and then each lane's
---@field private waiting table[]
local Assembly = {}
Assembly.__index = Assembly

local assembly = {}

---@class pcrun.Added
---@field list any[]
---@field position integer 0 for the meter's own words

---@param scope pcrun.Scope
---@param pass pcrun.Pass
---@return pcrun.Assembly
function assembly.new(scope, pass)
  local lists = { {} }
  for lane = 1, scope.kind == "team" and #scope.targets or 0 do
    lists[lane + 1] = {}
  end
  local fields =
    { scope = scope, pass = pass, notes = {}, shared = {}, lists = lists, waiting = {} }
  return setmetatable(fields, Assembly)
end

---@param source any or nil for the meter's own words
---@param target { lane: integer? }? one of a team's threads reads its own sources
---@return pcrun.Added
function Assembly:add(source, target)
  local list = self.lists[(target and target.lane or 0) + 1]
  list[#list + 1] = source
  return { list = list, position = source and #list or 0 }
end

---Adds to `span` the word at `offset` in a source.
---@param span pcrun.Span
---@param added pcrun.Added
---@param offset integer
---@param is_group boolean?
---@return pcrun.Span
function Assembly:place(span, added, offset, is_group)
  table.insert(self.waiting, { span = span, added = added, offset = offset, is_group = is_group })
  return span
end

---@param text string
function Assembly:note(text)
  self.notes[#self.notes + 1] = not self.shared[text] and text or nil
  self.shared[text] = true
end

---@param delegates table<string, function>
---@param is_counter boolean?
---@return any meter
function Assembly:finish(delegates, is_counter)
  local lists = self.lists
  self.lists = {}
  local meter = core.meter(lists, delegates, is_counter)
  for _, waiting in ipairs(self.waiting) do
    local list = waiting.added.list
    local first = list[waiting.added.position]
    table.insert(
      waiting.span,
      { value = first + waiting.offset, group = waiting.is_group and first or nil }
    )
    waiting.span.meter = list[0]
  end
  return meter
end

---@package
function Assembly:__close()
  for _, list in ipairs(self.lists) do
    for _, source in ipairs(list) do
      source:close()
    end
  end
end

return assembly
