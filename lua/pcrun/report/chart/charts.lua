-- Decides what to draw for some results. A chart is plain data, drawn as text or as SVG.

local errors = require "pcrun.base.errors"
local grid = require "pcrun.report.text.grid"
local labels = require "pcrun.result.labels"
local latency_chart = require "pcrun.report.chart.latency"
local numbers = require "pcrun.base.numbers"
local observations = require "pcrun.report.chart.observations"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

local per_unit = require("pcrun.result.case").per

local charts = {}

---@class pcrun.Point
---@field x number? absent in bars
---@field y number? absent for a gap
---@field low number?
---@field high number?
---@field note string? why there is no value, or how it compares

---@class pcrun.Series
---@field name string
---@field points pcrun.Point[] a bar has one
---@field guide boolean? a bare line, with no markers

---@class pcrun.Chart
---@field kind "line"|"bars"
---@field title string
---@field unit string?
---@field log boolean? by default chosen from the data
---@field zero boolean? false lets the values of a line chart fill its height
---@field whole boolean? an axis whose values are all whole has no ticks between them
---@field x { name: string, unit: string?, log: boolean?, labels: string[]? }?
---@field series pcrun.Series[]
---@field marks { x: number, label: string }[]?

---@alias pcrun.Divisor "item"|"iteration"|"second"

---@class pcrun.ChartOptions
---@field value string? one value; by default each that was measured
---@field x string? the parameter along the bottom; by default the one with the most values
---@field whole boolean? for each chart
---@field factors boolean? a large change is "3.18×", as in a comparison's table, and not "+218%"
---@field per "item"|"iteration"|false? by default per second in a timeline, or else per item

---@param entry pcrun.Entry?
---@param case pcrun.Case
---@param has_factors boolean?
---@return string?
local function note_of(entry, case, has_factors)
  if not (entry and entry.value) then
    return case.error and "failed" or entry and entry.status
  elseif entry.change and entry.change.ratio then
    local ratio = entry.change.ratio
    local size = has_factors and numbers.difference(ratio, ratio, true) or numbers.change(ratio)
    return size .. " " .. (entry.change.verdict or "")
  end
  return entry.status ~= "exact" and entry.status or nil
end

---@param seen pcrun.Observation
---@param entry pcrun.Entry
---@param per pcrun.Divisor
---@return number?
local function divided(seen, entry, per)
  if per ~= "second" then
    return per_unit(seen.result, seen.case, entry, per --[[@as "item"|"iteration"]])
  end
  local length = seen.case.time or 0
  return entry.value and length > 0 and entry.value * 1e9 / length or nil
end

---@param seen pcrun.Observation
---@param entry pcrun.Entry?
---@param per pcrun.Divisor?
---@return pcrun.Point
local function point_of(seen, entry, per)
  local point = { x = seen.x }
  if entry and entry.value then
    for key, field in pairs { y = "value", low = "low", high = "high" } do
      local bound = { name = entry.name, status = entry.status, value = entry[field] }
      point[key] = bound.value
      if per then
        point[key] = divided(seen, bound, per)
      end
    end
  end
  return point
end

---What the totals are divided by, so that cases can be compared.
---@param group pcrun.Observations
---@param value pcrun.Value
---@param asked pcrun.Divisor|false?
---@return pcrun.Divisor?
local function divisor(group, value, asked)
  local all_have_items, many_items, many_iterations = true, false, false
  for _, seen in ipairs(group) do
    local case, entry = seen.case, value[seen.case]
    if entry and entry.value then
      if asked == false or not per_unit(seen.result, case, entry, "iteration") then
        return nil
      end
      all_have_items = all_have_items and (case.items or 0) > 0
      many_items = many_items or (case.items or 0) > 1
      many_iterations = many_iterations or (case.iterations or 1) > 1
    end
  end
  -- Intervals differ in length, above all the last.
  if group.is_timeline and not asked then
    return "second"
  end
  return asked or all_have_items and many_items and "item" or many_iterations and "iteration" or nil
end

---A last interval may be too short to hold even one sample, so it joins the one before.
---@param points pcrun.Point[] rates, in order
---@param lengths table<pcrun.Point, number> of their intervals
local function join_short_end(points, lengths)
  local before, last = points[#points - 1], points[#points]
  if before and before.y and last.y and lengths[last] < lengths[before] / 4 then
    local share = lengths[last] / (lengths[before] + lengths[last])
    before.x, before.y = before.x + lengths[last] / 2, before.y + (last.y - before.y) * share
    table.remove(points)
  end
end

---The data caches, if all the results come from like machines.
---@param group pcrun.Observations
---@return { x: number, label: string }[]?
local function cache_marks(group)
  local machine = group[1].result.machine
  for _, seen in ipairs(group) do
    if seen.result.machine.cpu ~= machine.cpu then
      return nil
    end
  end
  return tables.map(machine.caches or {}, function(cache)
    if cache.kind ~= "instruction" and cache.bytes then
      return { x = cache.bytes, label = ("L%s"):format(cache.level) }
    end
  end)
end

---@param group pcrun.Observations
---@param value pcrun.Value
---@param options pcrun.ChartOptions
---@return pcrun.Chart
local function chart_of(group, value, options)
  local per, series, by_name, unit = divisor(group, value, options.per), {}, {}, nil
  local lengths = {}
  for _, seen in ipairs(group) do
    local entry = value[seen.case]
    unit = unit or entry and entry.unit
    -- A case that was not asked for this value has no place in its chart.
    if entry or seen.case.error then
      local line = group.x and by_name[seen.label]
      if not line then
        line = { name = seen.label, points = {} }
        series[#series + 1], by_name[seen.label] = line, line
      end
      local point = point_of(seen, entry, per)
      point.note = note_of(entry, seen.case, options.factors)
      table.insert(line.points, point)
      lengths[point] = seen.case.time
    end
  end
  -- A bar has one point, so only those of lines are ever compared.
  for _, line in ipairs(series) do
    table.sort(line.points, function(a, b)
      return a.x < b.x
    end)
    if per == "second" then
      join_short_end(line.points, lengths)
    end
  end
  return {
    kind = group.x and "line" or "bars",
    title = value.name
      .. (per and " per " .. per or group.is_timeline and " in each interval" or ""),
    unit = unit,
    whole = options.whole,
    x = group.x and {
      name = group.x,
      unit = group.is_timeline and "ns" or labels.unit_of(group.x),
      -- Never for time; otherwise the data decides.
      log = not group.is_timeline and nil,
    },
    series = series,
    marks = group.x == "bytes" and cache_marks(group) or nil,
  }
end

---Lines for a sweep over a number, a timeline for samples and intervals, and otherwise bars.
---@param results pcrun.Result|pcrun.Result[]
---@param options pcrun.ChartOptions?
---@return pcrun.Chart[]
function charts.of(results, options)
  options = options or {}
  local kinds = {
    value = "string",
    x = "string",
    per = "string|boolean",
    whole = "boolean",
    factors = "boolean",
  }
  errors.check_options("pc.format.charts", options, kinds)
  if options.per and options.per ~= "item" and options.per ~= "iteration" then
    errors.unknown("divisor", options.per, { "item", "iteration" })
  end
  local list, known = {}, {}
  results = result.is(results) and { results } or results
  for _, group in ipairs(observations.of(results, options.x)) do
    local values = grid.values(tables.column(group, "case"))
    local of_calls = not (group.x or options.value) and latency_chart(group)
    if of_calls then
      table.insert(list, of_calls)
    end
    for _, value in ipairs(values) do
      known[value.name] = true
      -- A timeline has time along the bottom already, and the chart of calls has every quantile.
      local is_shown = group.is_timeline and value.name == "time" and values[2]
        or of_calls and value.first.quantile
      if value.name == options.value or value.measured and not (is_shown or options.value) then
        table.insert(list, chart_of(group, value, options))
      end
    end
  end
  if options.value and next(known) and not known[options.value] then
    errors.unknown("value", options.value, tables.keys(known))
  end
  return list
end

return charts
