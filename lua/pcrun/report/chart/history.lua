-- The chart of one case over time, with its levels and steps.

local errors = require "pcrun.base.errors"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"

local history = {}

---The share of a chart's width that a step's label needs.
local LABEL_WIDTH = 0.22

---Where steps crowd, the largest get the labels.
---@param line pcrun.HistorySeries
---@return { x: number, label: string }[]
local function marks_of(line)
  local places, marks, labelled = tables.positions(line.points), {}, {}
  for index, step in ipairs(line.steps) do
    local size = step.change and numbers.change(step.change.ratio) or ""
    local label = step.after.label:match "%S*" .. " " .. size .. (step.confirmed and "" or "?")
    marks[index] = { x = places[step.after] - 0.5, label = label, step = step }
  end
  local by_size = tables.append({}, marks)
  table.sort(by_size, function(a, b)
    local one, other = math.abs(a.step.difference.value), math.abs(b.step.difference.value)
    return one > other or one == other and a.x < b.x
  end)
  for _, mark in ipairs(by_size) do
    local near = tables.filter(labelled, function(x)
      return math.abs(x - mark.x) < LABEL_WIDTH * #line.points
    end)
    mark.step = nil
    if near[1] then
      mark.label = ""
    else
      table.insert(labelled, mark.x)
    end
  end
  return marks
end

---@param line pcrun.HistorySeries
---@return pcrun.Chart
function history.of(line)
  if type(line) ~= "table" or not (line.points and line.steps) then
    errors.raise("history_chart takes a series from pc.history, not %s", errors.describe(line))
  end
  local values, levels, labels, level = {}, {}, {}, nil
  for x, point in ipairs(line.points) do
    local note = point.commit and point.commit.subject
    values[x], labels[x] = { x = x, y = point.value, note = note }, point.label
    if point.values[2] then
      values[x].low = math.min(table.unpack(point.values))
      values[x].high = math.max(table.unpack(point.values))
    end
    if point.level and not line.exact then
      if level and level ~= point.level then
        tables.append(levels, { { x = x - 0.5, y = level }, { x = x - 0.5, y = point.level } })
      end
      level = point.level
      table.insert(levels, { x = x, y = level })
    end
  end
  local first, last = line.points[1].date:sub(1, 10), line.points[#line.points].date:sub(1, 10)
  return {
    kind = "line",
    title = line.name .. ": " .. line.value,
    unit = line.unit,
    zero = false,
    whole = true,
    x = { name = first == last and first or first .. " to " .. last, log = false, labels = labels },
    series = { { name = "", points = values }, { name = "", points = levels, guide = true } },
    marks = marks_of(line),
  }
end

return history
