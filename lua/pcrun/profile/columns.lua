-- A profile's columns: events, and metrics in a form that can be saved and worked out again.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

local columns = {}

---Adds the metrics of a set, and those that they use, after the events' columns.
---@param list pcrun.Column[]
---@param metrics pcrun.Metric[]
---@param place table<pcrun.Event|pcrun.Metric, integer> each event's column; metrics are added
function columns.add_metrics(list, metrics, place)
  local all = tables.append({}, metrics)
  for index, metric in ipairs(metrics) do
    place[metric] = #list + index
  end
  for _, metric in ipairs(metrics) do
    for _, nested in ipairs(metric.nested) do
      if not place[nested] then
        all[#all + 1] = nested
        place[nested] = #list + #all
      end
    end
  end
  for index, metric in ipairs(all) do
    local operands = {}
    for name, operand in pairs(metric.operands) do
      operands[name] = place[operand]
    end
    list[#list + 1] = {
      name = metric.name,
      unit = metric.unit,
      better = metric.better,
      formula = metric.formula.answered or metric.formula.text,
      refusal = metric.refusal,
      operands = operands,
      is_builtin = metric.is_builtin,
      is_share = metric.is_share,
      hidden = index > #metrics or nil,
    }
  end
end

---@class pcrun.Calculator
---@field events pcrun.Column[]
---@field metrics pcrun.Metric[] those shown; each of their inputs has an `index` in `events`
local Calculator = {}
Calculator.__index = Calculator

---@param list pcrun.Column[]
---@return pcrun.Calculator
function columns.calculator(list)
  local bound = {}
  local function bind(index)
    local column = list[index]
    if not bound[index] and column.formula then
      local metric, operands = require "pcrun.event.metric", {}
      local formula = metric.parse(column.name, column.formula)
      for _, name in ipairs(formula.names) do
        if not column.operands[name] then
          errors.raise("the profile is damaged: %s lacks its operand %s", column.name, name)
        end
        operands[name] = bind(column.operands[name])
      end
      bound[index] = metric.bind({
        is_metric = true,
        name = column.name,
        formula = formula,
        unit = column.unit,
        better = column.better --[[@as "lower"|"higher"?]],
        is_builtin = column.is_builtin,
        is_share = column.is_share,
        refusal = column.refusal,
      }, operands)
    end
    bound[index] = bound[index] or { name = column.name, unit = column.unit, index = index }
    return bound[index]
  end

  local self = setmetatable({ events = {}, metrics = {} }, Calculator)
  for index, column in ipairs(list) do
    if not column.formula then
      self.events[index] = column
    elseif not column.hidden then
      table.insert(self.metrics, bind(index))
    end
  end
  return self
end

---Appends the metrics' entries to the events'.
---@param entries pcrun.Entry[]
---@return pcrun.Entry[]
function Calculator:complete(entries)
  local function read(event)
    return entries[event.index]
  end
  for _, metric in ipairs(self.metrics) do
    entries[#entries + 1] = metric:evaluate(read)
  end
  return entries
end

---What is known of each event within these cases' samples: the worst that its totals say.
---@param cases pcrun.Case[]
---@return pcrun.Entry[] entries whose value is 0 if it is known
function Calculator:statuses(cases)
  local statuses = {}
  for index, column in ipairs(self.events) do
    local worst
    for _, case in ipairs(cases) do
      local total = case.values[index]
      if total and total.unread then
        worst = { status = "unsupported", reason = total.unread }
      elseif total and (not worst or not total.value or total.status ~= "exact") then
        worst = total
      end
      if worst and not worst.value then
        break
      end
    end
    worst = worst or { status = "not-counted", reason = column.name .. ": nothing ran" }
    statuses[index] = {
      name = column.name,
      unit = column.unit,
      status = worst.status,
      reason = worst.reason,
      levels = worst.levels,
      value = worst.value and 0,
    }
  end
  return statuses
end

---What multiplies each of a case's counts to make a value: the event's scale, and multiplexing's.
---@param case pcrun.Case
---@return number[]
function Calculator:factors(case)
  local factors = {}
  for index, column in ipairs(self.events) do
    local total = case.values[index]
    local is_scaled = total and total.status == "scaled" and total.raw > 0
    factors[index] = is_scaled and total.value / total.raw or column.scale or 1
  end
  return factors
end

---@param statuses pcrun.Entry[]
---@param sums number[] already multiplied by the factors
---@return pcrun.Entry[]
function Calculator:entries(statuses, sums)
  local entries = {}
  for index, status in ipairs(statuses) do
    entries[index] = tables.merge({}, status)
    if status.value then
      local sum = sums[index] or 0
      entries[index].value = self.events[index].scale and sum or math.floor(sum + 0.5)
    end
  end
  return self:complete(entries)
end

---An event that takes no samples, but is read with a trigger's, as in a group with :S.
---@class pcrun.MemberColumn
---@field name string
---@field unit string?
---@field column integer
---@field trigger integer the first that reads it: a second would count it again

---The members whose counts are known, and whole numbers.
---@param profile pcrun.Profile
---@return pcrun.MemberColumn[]
function columns.members(profile)
  local readers, members = {}, {}
  for index, trigger in ipairs(profile.triggers) do
    for _, column in ipairs(trigger.carries or {}) do
      readers[column] = readers[column] or index
    end
  end
  for index, status in ipairs(columns.calculator(profile.columns):statuses(profile.cases)) do
    local column = profile.columns[index]
    if readers[index] and status.value and not (column.trigger or column.scale) then
      table.insert(
        members,
        { name = column.name, unit = column.unit, column = index, trigger = readers[index] }
      )
    end
  end
  return members
end

return columns
