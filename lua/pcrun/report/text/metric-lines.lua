-- pc.format.metric_lines: the derived figures alone, a line for each interval and part.

local counts = require "pcrun.report.text.counts"
local perf = require "pcrun.report.text.perf-lines"
local tables = require "pcrun.base.tables"

local metrics = {}

---@class pcrun.MetricLine: pcrun.PerfLine
---@field figures pcrun.Figure[] the same titles on every line of a case

---@param lines pcrun.MetricLine[]
---@param span pcrun.Case a case, or one of its intervals
local function add_lines(lines, span)
  local holders = tables.filter(span.parts or {}, counts.part_name)
  for _, holder in ipairs((holders[1] or span.all_threads) and holders or { span }) do
    local line = perf.place(span, holder) --[[@as pcrun.MetricLine]]
    line.figures = counts.figures(holder.values, span.time)
    table.insert(lines, line)
  end
end

---@param case pcrun.Case
---@return pcrun.MetricLine[]
function metrics.lines(case)
  local lines = {}
  for _, part in ipairs(case.parts or {}) do
    if part.start then
      add_lines(lines, part)
    end
  end
  add_lines(lines, case)
  return lines
end

return metrics
