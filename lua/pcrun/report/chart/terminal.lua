-- Draws a chart in text, to the width of the terminal.

local axis = require "pcrun.report.chart.axis"
local canvas = require "pcrun.report.chart.canvas"
local check = require "pcrun.report.chart.check"
local columns = require "pcrun.report.text.columns"
local numbers = require "pcrun.base.numbers"
local text = require "pcrun.base.text"

local terminal = {}

local HEIGHT, WIDEST, INDENT = 14, 140, 2
local COLORS = { "cyan", "yellow", "magenta", "green", "blue", "red" }

local UNICODE = {
  markers = { "●", "○", "▲", "△", "■", "□", "◆" },
  side = "│",
  side_tick = "┤",
  corner = "└",
  base = "─",
  base_tick = "┬",
  bar = "█",
  range = { "├", "─", "┤", "│" },
}

local ASCII = {
  markers = { "*", "o", "x", "#", "@", "%", "&" },
  side = "|",
  side_tick = "+",
  corner = "+",
  base = "-",
  base_tick = "+",
  bar = "#",
  range = { "[", "-", "]", "|" },
}

---@param list string[]
---@param index integer
---@return string
local function cycle(list, index)
  return list[(index - 1) % #list + 1]
end

---Labels centred on their columns, leaving out any that would touch the one before.
---@param placed { column: integer, label: string }[]
---@param width integer
---@return string
local function label_row(placed, width)
  local row, used = "", -1
  for _, item in ipairs(placed) do
    local size = text.width(item.label)
    local start = math.min(math.max(item.column - size // 2, 0), width - size)
    if start > used and size > 0 then
      row, used = row .. (" "):rep(start - math.max(used, 0)) .. item.label, start + size
    end
  end
  return row
end

---@param drawing pcrun.Canvas
---@param chart pcrun.Chart
---@param x pcrun.Axis
---@param y pcrun.Axis
---@param glyphs table
local function draw_series(drawing, chart, x, y, glyphs)
  local lines = 0
  for _, series in ipairs(chart.series) do
    lines = lines + (series.guide and 0 or 1)
  end
  for index, series in ipairs(chart.series) do
    local color, points, previous = cycle(COLORS, index), series.points, nil
    -- Markers tell lines apart without colour; on a crowded line, a few are enough.
    local stride = math.ceil(#points / (drawing.width / (lines > 1 and 6 or 2)))
    local has_markers = not series.guide and (stride == 1 or lines > 1)
    for at, point in ipairs(points) do
      local here = axis.is_drawable(point.y) and { x:place(point.x), y:place(point.y) } or nil
      if here then
        drawing:line(previous or here, here, color)
        if has_markers and (at + index) % stride == 0 then
          drawing:put(here, cycle(glyphs.markers, index), color)
        end
      end
      previous = here
    end
  end
end

---@param out pcrun.Out
---@param chart pcrun.Chart
---@param margin integer
---@param glyphs table
local function write_legend(out, chart, margin, glyphs)
  local used = math.huge
  for index, name in ipairs(axis.names(chart, out.width - margin - 2)) do
    if name ~= "" then
      used = used + text.width(name) + 5
      if used > out.width then
        out:write(used < math.huge and "\n" or "", (" "):rep(margin))
        used = margin + text.width(name) + 2
      else
        out:write "   "
      end
      out:write(out:paint(cycle(COLORS, index), cycle(glyphs.markers, index)), " ", name)
    end
  end
  out:write(used < math.huge and "\n" or "")
end

---@param out pcrun.Out
---@param chart pcrun.Chart
---@param glyphs table
local function write_lines(out, chart, glyphs)
  local x, y = axis.of_positions(chart), axis.of_values(chart)
  local y_ticks, margin = y:ticks(HEIGHT // 2), 0
  for _, tick in ipairs(y_ticks) do
    margin = math.max(margin, INDENT + text.width(y:label(tick)) + 2)
  end
  local width = math.min(out.width, WIDEST)
  local drawing = canvas.new(out, width - margin - 1, HEIGHT)
  draw_series(drawing, chart, x, y, glyphs)

  local marks = {}
  for _, mark in ipairs(chart.marks or {}) do
    if mark.x >= x.low and mark.x <= x.high then
      local column = drawing:cell_at(x:place(mark.x), 0)
      drawing:rule(column)
      marks[#marks + 1] = { column = margin + column, label = text.plain(mark.label or "") }
    end
  end
  local scale = y.log and " (log scale)" or ""
  columns.paragraph(out, (chart.title or "") .. scale, { style = "bold" })
  out:write(#marks > 0 and out:paint("dim", label_row(marks, width)) .. "\n" or "")

  local row_labels = {}
  for _, tick in ipairs(y_ticks) do
    row_labels[select(2, drawing:cell_at(0, y:place(tick)))] = y:label(tick)
  end
  for row = 0, HEIGHT - 1 do
    local label = row_labels[row] or ""
    local edge = out:paint("dim", label == "" and glyphs.side or glyphs.side_tick)
    out:write((" "):rep(margin - 2 - text.width(label)), label, " ", edge, drawing:row(row), "\n")
  end

  local base, placed = {}, {}
  for column = 1, drawing.width do
    base[column] = glyphs.base
  end
  for index, tick in ipairs(x:ticks(drawing.width // (x.labels and 14 or 9))) do
    local column = drawing:cell_at(x:place(tick), 0)
    base[column + 1] = glyphs.base_tick
    placed[index] = { column = margin + column, label = x:label(tick) }
  end
  out:write((" "):rep(margin - 1), out:paint("dim", glyphs.corner .. table.concat(base)), "\n")
  out:write(label_row(placed, width), "\n")
  local name = text.shorten(text.plain(chart.x and chart.x.name or ""), drawing.width)
  local title = { { column = margin + drawing.width // 2, label = name } }
  out:write(name ~= "" and out:paint("dim", label_row(title, width)) .. "\n" or "")
  write_legend(out, chart, margin, glyphs)
end

---A bar from zero to the value. An interval wider than a cell replaces the bar's end.
---@param point pcrun.Point
---@param scale pcrun.Axis
---@param width integer
---@param glyphs table
---@return string
local function bar(point, scale, width, glyphs)
  local function column(value)
    return math.floor(scale:place(value) * width + 0.5)
  end
  local zero, tip, cells = column(0), column(point.y), {}
  local has_range = axis.is_drawable(point.low) and axis.is_drawable(point.high)
  local low, high = has_range and column(point.low) or tip, has_range and column(point.high) or tip
  low = math.max(low, 1)
  for at = 1, math.max(zero, tip, high) do
    cells[at] = at > math.min(zero, tip) and at <= math.max(zero, tip) and glyphs.bar or " "
    if high > low and at >= low and at <= high then
      cells[at] = glyphs.range[at == low and 1 or at == high and 3 or at == tip and 4 or 2]
    end
  end
  return #cells == 0 and point.y ~= 0 and glyphs.range[4] or table.concat(cells)
end

---@param out pcrun.Out
---@param chart pcrun.Chart
---@param glyphs table
local function write_bars(out, chart, glyphs)
  local scale, rows, widths = axis.of_values(chart), {}, { 0, 0, 0 }
  for index, series in ipairs(chart.series) do
    local point = series.points[1] or {}
    local is_known = axis.is_drawable(point.y)
    local value = is_known and numbers.quantity(point.y, chart.unit) or point.note or ""
    rows[index] = { text.plain(series.name or ""), value, is_known and point.note or "" }
    for at, cell in ipairs(rows[index]) do
      widths[at] = math.max(widths[at], text.width(text.plain(cell)))
    end
  end
  local name_width = math.min(widths[1], out.width // 3)
  -- Lining up the units may widen the column of values by the longest of them, " MB/s".
  local taken = INDENT + name_width + widths[2] + 5 + widths[3] + 6
  local width = math.max(math.min(out.width, WIDEST) - taken, 4)
  local names = axis.names(chart, name_width)
  for index, row in ipairs(rows) do
    local point = chart.series[index].points[1] or {}
    local drawn = axis.is_drawable(point.y) and bar(point, scale, width, glyphs) or ""
    rows[index] = { names[index], row[2], { drawn, style = COLORS[1] }, row[3] }
  end
  columns.paragraph(out, chart.title or "", { style = "bold" })
  columns.write(out, rows, { align = "lnll", indent = INDENT })
end

---@param out pcrun.Out
---@param chart pcrun.Chart
function terminal.plot(out, chart)
  check(chart)
  local write = chart.kind == "bars" and write_bars or write_lines
  write(out, chart, out.unicode and UNICODE or ASCII)
end

return terminal
