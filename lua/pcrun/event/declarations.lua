-- Flattens whatever was given as events into one list of declarations, in the order given.

local errors = require "pcrun.base.errors"
local modifiers = require "pcrun.event.modifiers"

local declarations = {}

---@class pcrun.Declaration
---@field node pcrun.Node? an event, a group, or a set that is not built in
---@field event pcrun.Event? one that is resolved already
---@field metric pcrun.Definition|pcrun.Metric?
---@field set pcrun.EventSet?
---@field optional boolean? it is a member of a built-in set
---@field modifiers string? that set's

local MOST_ITEMS = 4096
local MOST_NESTED_LISTS = 32
local LONGEST_BARE_LIST = 1000

---@param count integer of events and metrics
function declarations.check_count(count)
  if count > MOST_ITEMS then
    errors.raise("too many events and metrics: the limit is %d", MOST_ITEMS)
  end
end

---Most lists are a few bare names, and building the grammar would cost more than all the rest.
---@param text string
---@return pcrun.EventNode[]?
local function bare_names(text)
  local nodes = {}
  for piece in text:gmatch "[^,]*" do
    local name = piece:match "^[ \n]*([A-Za-z][A-Za-z0-9_-]*)$"
    if not name then
      return nil
    end
    table.insert(nodes, { kind = "event", text = name, words = { name } })
  end
  return nodes
end

---@param text string
---@return pcrun.Node[]? nodes
---@return string? problem
function declarations.try_parse(text)
  local nodes = #text <= LONGEST_BARE_LIST and bare_names(text)
  if nodes then
    return nodes
  end
  return require("pcrun.event.grammar").parse(text)
end

---@param text string
---@return pcrun.Node[]
function declarations.parse(text)
  local nodes, problem = declarations.try_parse(text)
  if not nodes then
    local quoted = require("pcrun.event.syntax").quote(text)
    errors.raise("cannot read the events %s: %s", quoted, problem)
  end
  return nodes --[[@as pcrun.Node[] ]]
end

---@param node pcrun.SetNode
---@param list pcrun.Declaration[]
local function add_builtin_set(node, list)
  modifiers.check(node.modifiers or "", "@" .. node.name)
  for _, set in ipairs(require "pcrun.event.builtin") do
    if set.name == node.name:lower() then
      for _, member in ipairs(declarations.parse(set.events)) do
        list[#list + 1] = { node = member, optional = true, modifiers = node.modifiers }
      end
      return
    end
  end
  list[#list + 1] = { node = node }
end

---@param text string
---@param list pcrun.Declaration[]
local function add_text(text, list)
  for _, node in ipairs(declarations.parse(text)) do
    if node.kind == "set" then
      add_builtin_set(node --[[@as pcrun.SetNode]], list)
    elseif node.kind == "formula" then
      list[#list + 1] = { metric = { is_metric = true, name = node.name, formula = node.formula } }
    else
      list[#list + 1] = { node = node }
    end
    declarations.check_count(#list)
  end
end

---@param spec any
---@param list pcrun.Declaration[]
---@param depth integer
local function add(spec, list, depth)
  if type(spec) == "string" then
    add_text(spec, list)
  elseif type(spec) ~= "table" then
    local given = errors.describe(spec)
    errors.raise("events are strings, metrics, sets or lists of those, not %s", given)
  elseif spec.is_event then
    list[#list + 1] = { event = spec }
  elseif spec.is_metric then
    list[#list + 1] = { metric = spec }
  elseif spec.is_event_set then
    list[#list + 1] = { set = spec }
  elseif depth > MOST_NESTED_LISTS then
    errors.raise("lists of events nest past the limit of %d", MOST_NESTED_LISTS)
  else
    local count = 0
    for key in pairs(spec) do
      if math.type(key) ~= "integer" then
        local format = "a list of events has no option %s; a metric is written 'name = formula'"
        errors.raise(format, errors.describe(key))
      end
      count = count + 1
    end
    for index = 1, count do
      add(spec[index], list, depth + 1)
    end
  end
end

---@param spec any
---@return pcrun.Declaration[]
function declarations.of(spec)
  local list = {}
  add(spec, list, 1)
  return list
end

return declarations
