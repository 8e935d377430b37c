-- What names mean within one set. A formula's name is, in this order: a metric of the set, an
-- event of the set, a built-in metric, a metric of the vendors' tables, or a further event.

local builtin = require "pcrun.event.metric.builtin"
local declarations = require "pcrun.event.declarations"
local errors = require "pcrun.base.errors"
local generic = require "pcrun.event.generic"
local modifiers = require "pcrun.event.modifiers"
local resolve = require "pcrun.event.resolve"
local tables = require "pcrun.base.tables"

local names = {}

local MOST_NESTED_METRICS = 32

---@class pcrun.Names
---@field pmus pcrun.Pmus
---@field implied table<pcrun.Event|pcrun.Metric, true>
---@field private count integer
---@field private is_added table<pcrun.Event, true>
---@field private by_name table<string, pcrun.Event>
---@field private by_key table<string, pcrun.Event>
---@field private definitions table<string, pcrun.Definition>
---@field private bound table<string, pcrun.Metric>
---@field private binding string[] the metrics being bound, outermost first
local Names = {}
Names.__index = Names

---@private
function Names:count_item()
  self.count = self.count + 1
  declarations.check_count(self.count)
end

---Adds an event, or a copy if the very same one was added before.
---@param event pcrun.Event
---@return pcrun.Event
function Names:add(event)
  if self.is_added[event] then
    return self:copy(event)
  elseif self.definitions[event.name] then
    errors.raise("'%s' names both an event and a metric", event.name)
  end
  self:count_item()
  self.is_added[event] = true
  self.by_name[event.name] = self.by_name[event.name] or event
  self.by_key[event.key or event] = self.by_key[event.key or event] or event
  return event
end

---@param event pcrun.Event
---@param is_implied boolean?
---@return pcrun.Event
function Names:copy(event, is_implied)
  local copy = tables.merge({}, event)
  self.implied[copy] = is_implied or nil
  return self:add(copy)
end

---@param definition pcrun.Definition
function Names:define(definition)
  local name, earlier = definition.name, self.definitions[definition.name]
  if earlier and earlier.formula.text ~= definition.formula.text then
    errors.raise("the metric '%s' is defined twice, with different formulas", name)
  end
  -- Built-in metrics and sets rely on the generic names. A formula may stand in for an amount.
  local symbol = generic.find(name)
  if self.by_name[name] or symbol and symbol.name == name and symbol.source ~= "amount" then
    errors.raise("'%s' names both an event and a metric", name)
  end
  self.definitions[name] = earlier or definition
end

---@param node pcrun.EventNode
---@return boolean
function Names:is_metric(node)
  local word, second = node.words[1], node.words[2]
  -- A longer word after the colon makes it a tracepoint.
  local is_bare = not node.terms
    and not node.words[3]
    and (not second or #second <= 2 or modifiers.spells(second))
  return is_bare and (self.definitions[word] or builtin.find(word)) ~= nil
end

---The one name in a node that may be a vendor's metric. No name of the kernel's is, so that the
---tables are read only when they are needed.
---@param pmus pcrun.Pmus
---@param node pcrun.EventNode
---@return string?
local function free_name(pmus, node)
  local words, terms = resolve.split(node), node.terms
  local name = words[1]
  if terms then
    local is_bare = #terms == 1 and not terms[1].value and name:find "^cpu"
    name = is_bare and terms[1].key or ""
  end
  local is_fixed = generic.find(name) or not name:find "^%a" or name:find "^[rR]%x+$"
  if node.probe or words[2] or is_fixed then
    return nil
  end
  for _, pmu in ipairs(pmus:all()) do
    if pmu:read("events", name) or terms and pmu:read("format", name) then
      return nil
    end
  end
  return name
end

---The vendors' metrics that a node names: one for each kind of core, or all of a group.
---@param node pcrun.EventNode
---@return pcrun.NamedRow[]?
function Names:vendor_metrics(node)
  local name = not self:is_metric(node) and free_name(self.pmus, node)
  local all = name and require("pcrun.event.cpu-tables").of(self.pmus)
  if not (name and all and (all.metrics[name:lower()] or all.groups[name:lower()])) then
    return nil
  end
  local metrics = require "pcrun.event.metric.vendor"
  -- Groups have everyday names, which libpfm4 may have given to an event.
  return metrics.find(self.pmus, node)
    or not (node.terms or resolve.events(self.pmus, node)) and metrics.group(self.pmus, name)
    or nil
end

---@param named pcrun.NamedRow
---@param letters string
---@param optional boolean?
---@return pcrun.Metric
function Names:bind_vendors(named, letters, optional)
  modifiers.check(letters, named.name)
  local name = named.name .. ((letters == "" or named.name:find "/$") and "" or ":") .. letters
  local definition, events =
    require("pcrun.event.metric.vendor").define(self.pmus, named.row, letters)
  if self.definitions[name] then
    errors.raise("the metric '%s' is defined twice: here, and in the vendors' tables", name)
  end
  return self:bind(definition, name, optional, function(operand)
    return self:imply(events[operand], optional)
  end)
end

---@private
---@param node pcrun.EventNode
---@param letters string
---@return pcrun.Event[]
function Names:resolve(node, letters)
  local events = resolve.events(self.pmus, node, letters)
  if not events then
    local own = tables.append(tables.keys(self.by_name), tables.keys(self.definitions))
    local words, metric = resolve.split(node), self.binding[#self.binding]
    require("pcrun.event.spelling").unknown(self.pmus, words, own, metric)
  end
  return events --[[@as pcrun.Event[] ]]
end

---Adds the events of a node that was asked for by name.
---@param node pcrun.EventNode
---@param letters string its group's modifiers
---@return pcrun.Event[]
function Names:declare(node, letters)
  local events = self:resolve(node, letters)
  for _, event in ipairs(events) do
    self:add(event)
  end
  return events
end

---@private
---@param item table an event or a metric
---@param optional boolean?
---@return any item no longer optional if this use of it is not
function Names:reuse(item, optional)
  if not optional and item.optional and (self.implied[item] or item.is_metric) then
    item.optional = nil
    for _, operand in pairs(item.operands or {}) do
      self:reuse(operand)
    end
  end
  return item
end

---An event that something else needs: one that the set has already, if it counts the same thing.
---@private
---@param event pcrun.Event
---@param optional boolean?
---@return pcrun.Event
function Names:imply(event, optional)
  local existing = self.by_key[event.key or event]
  if existing then
    return self:reuse(existing, optional)
  end
  local copy = self:copy(event, true)
  copy.optional = optional
  return copy
end

---@private
---@param definition pcrun.Definition
---@param name string
---@param optional boolean?
---@param find fun(name: string): pcrun.Event|pcrun.Metric
---@return pcrun.Metric
function Names:bind(definition, name, optional, find)
  if self.bound[name] then
    return self:reuse(self.bound[name], optional)
  end
  local outer = tables.positions(self.binding)[name]
  if outer then
    local chain = table.concat(self.binding, " -> ", outer)
    errors.raise("the metric '%s' needs itself: %s -> %s", name, chain, name)
  end
  self:count_item()
  table.insert(self.binding, name)
  local operands, bound = {}, nil
  if #self.binding <= MOST_NESTED_METRICS then
    for _, operand in ipairs(definition.formula.names) do
      operands[operand] = find(operand)
    end
    bound = require("pcrun.event.metric").bind(definition, operands)
  end
  if not bound or bound.depth > MOST_NESTED_METRICS then
    local format = "the metric '%s' nests past the limit of %d metrics"
    errors.raise(format, self.binding[1], MOST_NESTED_METRICS)
  end
  ---@cast bound pcrun.Metric
  table.remove(self.binding)
  bound.name, bound.optional, self.bound[name] = name, optional, bound
  self.implied[bound] = not self.definitions[name] or nil
  return bound
end

---Binds a metric by the names in its formula.
---@private
---@param definition pcrun.Definition
---@param letters string modifiers for all its inputs
---@param optional boolean?
---@param spelling string? its name as written
---@return pcrun.Metric
function Names:instantiate(definition, letters, optional, spelling)
  local name = (spelling or definition.name) .. (letters ~= "" and ":" .. letters or "")
  if definition.formula.asks then
    local folding, formula = require "pcrun.event.metric.folding", definition.formula
    definition = tables.merge({}, definition)
    local tree = folding.fold(self.pmus, formula.tree, nil, definition)
    definition.formula = folding.formula(tree, formula.text)
  end
  return self:bind(definition, name, optional, function(operand)
    local named = self.by_name[operand]
    if named and (letters == "" or named.source ~= "perf") then
      return self:reuse(named, optional)
    elseif self.definitions[operand] then
      return self:adopt(self.definitions[operand], optional, {}, letters)
    end
    local nodes, problem = declarations.try_parse(operand)
    if not nodes or #nodes > 1 or nodes[1].kind ~= "event" then
      local why = problem and ": " .. problem or ""
      errors.raise("the formula of '%s' names '%s', which is not one event%s", name, operand, why)
    end
    return self:find(assert(nodes)[1] --[[@as pcrun.EventNode]], letters, optional)
  end)
end

---Takes in an event or metric that was made elsewhere. A metric that is bound keeps its inputs.
---@param item table
---@param optional boolean?
---@param copies table<table, table> the events of its set that were taken in already
---@param letters string?
---@return pcrun.Event|pcrun.Metric
function Names:adopt(item, optional, copies, letters)
  if item.is_event then
    return copies[item] or self:imply(item, optional)
  elseif item.is_vendors and (letters or "") ~= "" then
    errors.raise("%s takes modifiers only where it is first named", item.name)
  elseif not item.operands or (letters or "") ~= "" then
    return self:instantiate(item, letters or "", optional)
  end
  return self:bind(item, item.name, optional, function(operand)
    return self:adopt(item.operands[operand], optional, copies)
  end)
end

---What a name stands for in a formula or a built-in set, or a metric's name anywhere.
---@param node pcrun.EventNode
---@param inherited string modifiers
---@param optional boolean?
---@return pcrun.Event|pcrun.Metric
function Names:find(node, inherited, optional)
  if self:is_metric(node) then
    local word, own = node.words[1], node.words[2] or ""
    modifiers.check(own, node.text)
    if self.definitions[word] then
      return self:adopt(self.definitions[word], optional, {}, own .. inherited)
    end
    local row = assert(builtin.find(word))
    local definition = tables.merge({ is_metric = true, is_builtin = true }, row)
    definition.formula = require("pcrun.event.metric").parse(word, builtin.formula(row, self.pmus))
    return self:instantiate(definition, own .. inherited, optional, word)
  elseif inherited == "" and self.by_name[node.text] then
    return self:reuse(self.by_name[node.text], optional)
  end
  local rows = self:vendor_metrics(node)
  if rows and rows[2] then
    local format = "a formula takes one metric at a time, and '%s' stands for %d, such as '%s'"
    errors.raise(format, node.text, #rows, rows[1].name)
  elseif rows then
    return self:bind_vendors(rows[1], select(2, resolve.split(node)) .. inherited, optional)
  end
  local events = self:resolve(node, inherited)
  local event = events[1]
  if events[2] then
    errors.raise("a formula takes one event at a time, and '%s' matches %d", node.text, #events)
  elseif event.source == "perf" and inherited ~= "" then
    local has_colon = not node.terms and select(2, resolve.split(node)) == ""
    event.name = event.name .. (has_colon and ":" or "") .. inherited
  end
  return self:imply(event, optional)
end

---@param pmus pcrun.Pmus
---@return pcrun.Names
function names.new(pmus)
  return setmetatable({
    pmus = pmus,
    implied = {},
    count = 0,
    is_added = {},
    by_name = {},
    by_key = {},
    definitions = {},
    bound = {},
    binding = {},
  }, Names)
end

return names
