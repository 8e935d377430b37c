-- Builds a set: what to count, what to report, and what must share a group.

local declarations = require "pcrun.event.declarations"
local errors = require "pcrun.base.errors"
local modifiers = require "pcrun.event.modifiers"
local names = require "pcrun.event.names"
local pmus = require "pcrun.event.pmus"
local resolve = require "pcrun.event.resolve"
local tables = require "pcrun.base.tables"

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
---@field notes string[]? on what may not mean what was intended
---@field implied table<pcrun.Event|pcrun.Metric, true> the items that were not asked for by name

---@param scope pcrun.Names
---@param node pcrun.GroupNode
---@param groups pcrun.EventGroup[]
---@return pcrun.Event[]
local function declare_group(scope, node, groups)
  local letters = node.modifiers or ""
  local owner = ("{%s%s}"):format(node.members[1].text, node.members[2] and ",..." or "")
  modifiers.check(letters, owner)
  local group, all = { events = {}, name = node.name }, {}
  for _, member in ipairs(node.members) do
    if scope:is_metric(member) or scope:vendor_metrics(member) then
      local format = "the metric '%s' cannot stand in a group; its inputs are grouped anyway"
      errors.raise(format, member.text)
    end
    for _, event in ipairs(scope:declare(member, letters)) do
      all[#all + 1] = event
      if event.source == "perf" then
        table.insert(group.events, event)
      end
      group.weak = group.weak or (event.modifiers or ""):find "W" and true
      if group.events[2] == event or #group.events > 2 then
        if select(2, resolve.split(member)):find "[De]" then
          errors.raise("%s: only a group's first event can be pinned or exclusive", member.text)
        end
        event.pinned, event.exclusive = nil, nil
      end
    end
  end
  if group.events[1] then
    table.insert(groups, group)
  end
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
    if not (copies[event] or other.implied[event]) then
      copies[event] = scope:copy(event)
    end
  end
  for _, metric in ipairs(other.metrics) do
    if not other.implied[metric] then
      scope:define(metric)
    end
  end
  return function()
    return tables.map(other.items, function(item)
      return scope:adopt(item, item.optional, copies)
    end)
  end
end

---@param scope pcrun.Names
---@param rows pcrun.NamedRow[]
---@param letters string
---@param optional boolean?
---@return fun(): table[]
local function declare_vendors(scope, rows, letters, optional)
  return function()
    return tables.map(rows, function(named)
      return scope:bind_vendors(named, letters, optional)
    end)
  end
end

---A set that is not built in is a group of the vendors' metrics.
---@param scope pcrun.Names
---@param node pcrun.SetNode
---@return fun(): table[]
local function declare_vendors_set(scope, node)
  local rows = require("pcrun.event.metric.vendor").group(scope.pmus, node.name)
  if not rows then
    local known = tables.column(require "pcrun.event.builtin", "name")
    local groups = require("pcrun.event.cpu-tables").of(scope.pmus).groups
    for _, key in ipairs(tables.keys(groups)) do
      table.insert(known, groups[key].name)
    end
    errors.unknown(
      "set",
      "@" .. node.name,
      tables.map(known, function(name)
        return "@" .. name
      end)
    )
  end
  return declare_vendors(scope, assert(rows), node.modifiers or "", true)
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
  elseif node and node.kind == "set" then
    return declare_vendors_set(scope, node --[[@as pcrun.SetNode]])
  end
  ---@cast node pcrun.EventNode
  local rows = not declared.optional and scope:vendor_metrics(node)
  if rows then
    return declare_vendors(scope, rows, (select(2, resolve.split(node))))
  elseif declared.optional or scope:is_metric(node) then
    return function()
      return { scope:find(node, declared.modifiers or "", declared.optional) }
    end
  elseif select(2, resolve.split(node)):find "W" then
    errors.raise("%s: the modifier 'W' is for groups, as in {a,b}:W", node.text)
  end
  return scope:declare(node, "")
end

---@param built pcrun.EventSet
---@param listed table[] the items of all declarations
local function place(built, listed)
  local is_listed, items = tables.positions(listed), {}
  for _, item in ipairs(listed) do
    for _, input in ipairs(item.inputs or {}) do
      -- An input that is listed in its own right keeps that place.
      if not is_listed[input] then
        table.insert(items, input)
      end
    end
    table.insert(items, item)
  end
  built.items = tables.distinct(items)
  for _, item in ipairs(built.items) do
    table.insert(item.is_event and built.events or built.metrics, item)
  end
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
    table.insert(built.events, tables.positions(built.events)[share], slots)
    table.insert(built.items, tables.positions(built.items)[share], slots)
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
    if declared.metric then
      scope:define(declared.metric)
    end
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
  local lists, listed = {}, {}
  for index, declared in ipairs(all) do
    lists[index] = declare(scope, declared, built.groups)
  end
  for _, items in ipairs(lists) do
    tables.append(listed, type(items) == "function" and items() or items)
  end
  place(built, listed)
  add_demanded_groups(built, scope)
  built.notes = require("pcrun.event.warnings").of(built.events, built.metrics, scope.pmus)
  return built
end

---The same, with a filter on each tracepoint and probe that has none of its own.
---@param spec string|table
---@param filter string?
---@return pcrun.EventSet
function set.filtered(spec, filter)
  if not filter then
    return set.new(spec)
  end
  local built, is_used = set.new { spec }, false
  for _, event in ipairs(built.events) do
    if (event.tracepoint or event.probe) and not event.filter then
      event.filter, event.key, is_used = filter, event.key .. filter, true
    end
  end
  if not is_used then
    errors.raise("%s is for tracepoints, and there is none to filter", errors.option "filter")
  end
  return built
end

return set
