-- Builds a set: what to count, what to report, and what must share a group.

local declarations = require "pcrun.event.declarations"
local errors = require "pcrun.base.errors"
local modifiers = require "pcrun.event.modifiers"
local names = require "pcrun.event.names"
local pmus = require "pcrun.event.pmus"
local resolve = require "pcrun.event.resolve"

local set = {}

---@class pcrun.EventGroup
---@field events pcrun.Event[] the leader first
---@field name string?
---@field weak boolean? it may be split if it cannot open

---@class pcrun.EventSet
---@field is_event_set true
---@field spec string|table? what it was read from
---@field events pcrun.Event[] each thing to count
---@field items (pcrun.Event|pcrun.Metric)[] each thing to report
---@field metrics pcrun.Metric[]
---@field groups pcrun.EventGroup[]
---@field implied table<pcrun.Event|pcrun.Metric, true> the items that were not asked for by name

---@param scope pcrun.Names
---@param node pcrun.GroupNode
---@param groups pcrun.EventGroup[]
---@return pcrun.Event[]
local function declare_group(scope, node, groups)
  local letters = node.modifiers or ""
  modifiers.check(
    letters,
    ("{%s%s}"):format(node.members[1].text, node.members[2] and ",..." or "")
  )
  local group, all = { events = {}, name = node.name }, {}
  for _, member in ipairs(node.members) do
    if scope:is_metric(member) then
      errors.raise(
        "the metric '%s' cannot stand in a group; its inputs are grouped anyway",
        member.text
      )
    end
    for _, event in ipairs(scope:declare(member, letters)) do
      all[#all + 1] = event
      group.events[#group.events + 1] = event.source == "perf" and event or nil
      group.weak = group.weak or (event.modifiers or ""):find "W" and true
      if group.events[2] == event or #group.events > 2 then
        if select(2, resolve.split(member)):find "[De]" then
          errors.raise("%s: only a group's first event can be pinned or exclusive", member.text)
        end
        event.pinned, event.exclusive = nil, nil
      end
    end
  end
  groups[#groups + 1] = group.events[1] and group
  return all
end

---Takes in another set's items. Its events are copied, since a set may be used many times.
---@param scope pcrun.Names
---@param other pcrun.EventSet
---@param groups pcrun.EventGroup[]
---@return fun(): table[] place gives the items, once all are declared
local function declare_set(scope, other, groups)
  local copies = {}
  for _, group in ipairs(other.groups) do
    local events = {}
    for index, event in ipairs(group.events) do
      copies[event] = scope:copy(event, other.implied[event])
      events[index] = copies[event]
    end
    groups[#groups + 1] = { events = events, name = group.name, weak = group.weak }
  end
  for _, event in ipairs(other.events) do
    copies[event] = copies[event] or not other.implied[event] and scope:copy(event) or nil
  end
  for _, metric in ipairs(other.metrics) do
    scope:define(not other.implied[metric] and metric or nil)
  end
  return function()
    local items = {}
    for index, item in ipairs(other.items) do
      items[index] = scope:adopt(item, item.optional, copies)
    end
    return items
  end
end

---Declares what was asked for by name. Metrics and built-in sets wait until all of that is known,
---so that they use it wherever it stands in the list.
---@param scope pcrun.Names
---@param declared pcrun.Declaration
---@param groups pcrun.EventGroup[]
---@return table[]|fun(): table[]
local function declare(scope, declared, groups)
  local node = declared.node
  if declared.event then
    return { scope:add(declared.event) }
  elseif declared.set then
    return declare_set(scope, declared.set, groups)
  elseif declared.metric then
    return function()
      return { scope:adopt(declared.metric, declared.metric.optional, {}) }
    end
  elseif node and node.kind == "group" then
    return declare_group(scope, node --[[@as pcrun.GroupNode]], groups)
  end
  ---@cast node pcrun.EventNode
  if declared.optional or scope:is_metric(node) then
    return function()
      return { scope:find(node, declared.modifiers or "", declared.optional) }
    end
  elseif select(2, resolve.split(node)):find "W" then
    errors.raise("%s: the modifier 'W' is for groups, as in {a,b}:W", node.text)
  end
  return scope:declare(node, "")
end

---@param built pcrun.EventSet
---@param lists table[][] the items of each declaration
local function place(built, lists)
  local is_placed = {}
  local function append(item)
    if not is_placed[item] then
      is_placed[item] = true
      table.insert(built.items, item)
      table.insert(item.is_event and built.events or built.metrics, item)
    end
  end
  -- An input that is listed in its own right keeps that place.
  local is_listed = {}
  for _, items in ipairs(lists) do
    for _, item in ipairs(items) do
      is_listed[item] = true
    end
  end
  for _, items in ipairs(lists) do
    for _, item in ipairs(items) do
      for _, input in ipairs(item.inputs or {}) do
        if not is_listed[input] then
          append(input)
        end
      end
      append(item)
    end
  end
end

---@param list table[]
---@param item table
---@param follower table
local function insert_before(list, item, follower)
  local index = 1
  while list[index] ~= follower do
    index = index + 1
  end
  table.insert(list, index, item)
end

---@param built pcrun.EventSet
---@param scope pcrun.Names
local function add_demanded_groups(built, scope)
  local function add_slots(share)
    local letters = share.modifiers and ":" .. share.modifiers:gsub("[DeW]", "") or ""
    local node = declarations.parse("slots")[1] --[[@as pcrun.EventNode]]
    local slots = scope:declare(node, letters:sub(2))[1]
    slots.name = #letters > 1 and "slots" .. letters or "slots"
    slots.optional, scope.implied[slots] = share.optional, true
    insert_before(built.events, slots, share)
    insert_before(built.items, slots, share)
    return slots
  end
  for _, event in ipairs(built.events) do
    local encoding = event.encodings[1]
    if encoding and encoding.class == "core" and not event.generic then
      return require("pcrun.event.topdown").arrange(scope.pmus, built, add_slots)
    end
  end
end

---Reads events: a string in perf's syntax, a metric, a set, or a list of those.
---@param spec string|table
---@param options { root: string? }? `root` stands in for "/"
---@return pcrun.EventSet
function set.new(spec, options)
  if type(spec) == "table" and spec.is_event_set then
    return spec
  end
  errors.check_options("pc.events", options or {}, { root = "string" })
  local scope = names.new(pmus.at(options and options.root))
  local all = declarations.of(spec)
  for _, declared in ipairs(all) do
    scope:define(declared.metric)
  end

  local built = {
    is_event_set = true,
    spec = spec,
    events = {},
    items = {},
    metrics = {},
    groups = {},
    implied = scope.implied,
  }
  local lists = {}
  for index, declared in ipairs(all) do
    lists[index] = declare(scope, declared, built.groups)
  end
  for index, items in ipairs(lists) do
    lists[index] = type(items) == "function" and items() or items
  end
  place(built, lists)
  add_demanded_groups(built, scope)
  return built
end

return set
