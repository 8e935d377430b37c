-- Metrics: a formula with a name, and the same once a set has tied its names to events.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

local metric = {}

---@class pcrun.Definition
---@field is_metric true
---@field name string
---@field formula pcrun.Formula
---@field unit string?
---@field better "lower"|"higher"?
---@field description string?
---@field is_builtin boolean? its inputs must count the same levels
---@field is_share boolean? only 0 to 1 makes sense
---@field is_vendors boolean? it is from the vendors' tables
---@field refusal string? why it cannot be worked out on this machine
---@field machine_size string? a constant in it that is of the whole machine, as #num_cores is

---@class pcrun.Metric: pcrun.Definition
---@field operands table<string, pcrun.Event|pcrun.Metric> what each name in the formula stands for
---@field inputs pcrun.Event[] each once, through nested metrics
---@field nested pcrun.Metric[] each once, after those that it needs
---@field depth integer
---@field optional boolean? it came from a built-in set
---@field calculate pcrun.Calculation
local Metric = {}
Metric.__index = Metric

local OPTIONS = { unit = "string", better = "string", description = "string" }

---@param name string
---@param text string
---@return pcrun.Formula
function metric.parse(name, text)
  local formula, problem = require("pcrun.event.metric.grammar").parse(text)
  if not formula then
    errors.raise("cannot read the formula of '%s': %s", name, problem)
  end
  return formula --[[@as pcrun.Formula]]
end

---Defines a metric: `pc.metric { "name", "formula", unit =, better =, description = }`.
---@param spec { [integer]: string, unit: string?, better: "lower"|"higher"?, description: string? }
---@return pcrun.Definition
function metric.new(spec)
  errors.check_options("pc.metric", spec, OPTIONS)
  local name, text = spec[1], spec[2]
  if type(name) ~= "string" or type(text) ~= "string" or #spec > 2 then
    errors.raise 'pc.metric takes a name and a formula, as in { "cpi", "cycles / instructions" }'
  elseif not name:find "%S" or name:find "%c" then
    errors.raise "pc.metric: the name must be one line of text"
  elseif spec.better and spec.better ~= "lower" and spec.better ~= "higher" then
    errors.raise("pc.metric: 'better' is 'lower' or 'higher', not '%s'", spec.better)
  end
  return {
    is_metric = true,
    name = name,
    formula = metric.parse(name, text),
    unit = spec.unit,
    better = spec.better,
    description = spec.description,
  }
end

---@param definition pcrun.Definition
---@param operands table<string, pcrun.Event|pcrun.Metric>
---@return pcrun.Metric
function metric.bind(definition, operands)
  local bound = tables.merge({}, definition)
  bound.operands, bound.inputs, bound.nested, bound.depth = operands, {}, {}, 1
  bound.calculate =
    require("pcrun.event.metric.arithmetic").compile(definition.formula.tree, operands)

  for _, name in ipairs(definition.formula.names) do
    local operand = operands[name]
    if operand.is_metric then
      tables.append(bound.inputs, operand.inputs)
      tables.append(bound.nested, operand.nested, { operand })
      bound.machine_size = bound.machine_size or operand.machine_size
      bound.depth = math.max(bound.depth, operand.depth + 1)
    else
      table.insert(bound.inputs, operand)
    end
  end
  bound.inputs, bound.nested = tables.distinct(bound.inputs), tables.distinct(bound.nested)
  return setmetatable(bound, Metric)
end

---@param self pcrun.Metric
---@param values table<any, number>
---@return number? value
---@return string? problem
local function step(self, values)
  if self.refusal then
    return nil, self.refusal
  end
  local value, problem = self.calculate(values)
  if value and self.is_share and (value < 0 or value > 1) then
    return nil, "more misses than accesses were counted, so the two events do not make a rate here"
  end
  -- Adding zero turns -0.0 into 0.0.
  return value and value + 0.0, problem
end

---The quick form, for samples and rounds.
---@param read fun(event: pcrun.Event): number?
---@return number? value
---@return string? problem when the inputs were all there
function Metric:compute(read)
  local values, first_problem = {}, nil
  for _, event in ipairs(self.inputs) do
    local value = read(event)
    if not value or value - value ~= 0 then
      return nil
    end
    values[event] = value + 0.0
  end
  for _, nested in ipairs(self.nested) do
    local value, problem = step(nested, values)
    values[nested], first_problem = value, first_problem or problem
  end
  local value, problem = step(self, values)
  return value, not value and (problem or first_problem) or nil
end

local SEVERITY = {
  exact = 1,
  scaled = 2,
  simulated = 3,
  undefined = 4,
  ["not-counted"] = 5,
  denied = 6,
  unsupported = 7,
}

---The levels that the inputs counted, clocks aside: those ignore levels.
---@param inputs pcrun.Event[]
---@param entries table<pcrun.Event, table>
---@return string? levels
---@return string? mismatch
local function levels_of(inputs, entries)
  local first
  for _, event in ipairs(inputs) do
    local levels = event.unit ~= "ns" and entries[event].levels
    if levels and first and levels ~= entries[first].levels then
      local format = "%s counted %s but %s counted %s"
      return "user+kernel", format:format(first.name, entries[first].levels, event.name, levels)
    end
    first = first or levels and event
  end
  return first and entries[first].levels or nil
end

---@return pcrun.Metric? refused this metric or one within it, if this machine cannot give it
function Metric:refused()
  for _, each in ipairs(tables.append({ self }, self.nested)) do
    if each.refusal then
      return each
    end
  end
end

---The metric's entry in a result, with the worst status among its inputs.
---@param read fun(event: pcrun.Event): table its entry
---@return table entry
function Metric:evaluate(read)
  local entry =
    { name = self.name, unit = self.unit, better = self.better, metric = true, status = "exact" }
  local entries = {}
  local refused = self:refused()
  if refused then
    entry.status, entry.reason = "unsupported", refused.refusal
    return entry
  end
  for _, event in ipairs(self.inputs) do
    local input = read(event)
    entries[event] = input
    if SEVERITY[input.status] > SEVERITY[entry.status] then
      entry.status, entry.reason = input.status, input.reason
    end
  end
  if SEVERITY[entry.status] >= SEVERITY.undefined then
    return entry
  end

  local levels, mismatch = levels_of(self.inputs, entries)
  local value, problem = self:compute(function(event)
    return entries[event].value
  end)
  if mismatch and self.is_builtin then
    value, problem = nil, mismatch
  end
  entry.value, entry.levels = value, levels
  if not value then
    entry.status = "undefined"
    entry.reason = ("%s: %s"):format(self.name, problem or "an input has no value")
  end
  return entry
end

return metric
