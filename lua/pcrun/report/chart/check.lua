-- Checks a chart, since scripts may build their own.

local axis = require "pcrun.report.chart.axis"
local errors = require "pcrun.base.errors"

local FIELDS = {
  kind = "string",
  title = "string",
  unit = "string",
  log = "boolean",
  zero = "boolean",
  whole = "boolean",
  x = "table",
  series = "table",
  marks = "table",
}

---@param chart any
return function(chart)
  errors.check_options("a chart", chart, FIELDS)
  if chart.kind ~= "line" and chart.kind ~= "bars" then
    errors.unknown("kind of chart", chart.kind, { "line", "bars" })
  elseif not chart.series then
    errors.raise "a chart needs 'series', a list of { name =, points = }"
  end
  for index, series in ipairs(chart.series) do
    if type(series) ~= "table" or type(series.points) ~= "table" then
      errors.raise("series %d of the chart has no list of points", index)
    end
    for at, point in ipairs(series.points) do
      if type(point) ~= "table" or chart.kind == "line" and not axis.is_drawable(point.x) then
        errors.raise("point %d of series %d must be like { x = 1, y = 2 }", at, index)
      end
    end
  end
end
