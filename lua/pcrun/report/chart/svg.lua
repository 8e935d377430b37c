-- Draws a chart as SVG that stands alone or sits in a page. Hovering needs no script.

local axis = require "pcrun.report.chart.axis"
local check = require "pcrun.report.chart.check"
local escape = require "pcrun.base.escape"
local numbers = require "pcrun.base.numbers"
local page = require "pcrun.report.page"
local text = require "pcrun.base.text"

local svg = {}

local WIDTH, PLOT_HEIGHT, TOP, RIGHT, ROW = 760, 280, 48, 28, 26
local LETTER, COLORS = 7.2, 8

---Along a labelled axis, which may have thousands of places.
local MOST_HOVERS = 350

local CENTRED = '<text x="%s" y="%s" text-anchor="middle">%s</text>\n'
local UPRIGHT = '<path class="%s" d="M%s %sV%s"/>'

---Adds markup. Each %s takes a coordinate or text, which is escaped.
---@param parts string[]
---@param markup string
---@param ... string|number
local function add(parts, markup, ...)
  local values = { ... }
  for index, value in ipairs(values) do
    values[index] = type(value) == "number" and numbers.printf("%.1f", value):gsub("%.0$", "")
      or escape.html(value)
  end
  parts[#parts + 1] = markup:format(table.unpack(values))
end

---@param line string
---@return number
local function width_of(line)
  return text.width(text.plain(line)) * LETTER
end

---@param index integer
---@return string
local function class_of(index)
  return "c" .. (index - 1) % COLORS + 1 .. (index > COLORS and " again" or "")
end

---@param chart pcrun.Chart
---@param point pcrun.Point
---@return string
local function reading(chart, point)
  local words = { numbers.quantity(point.y, chart.unit) }
  if axis.is_drawable(point.low) and axis.is_drawable(point.high) then
    local low = numbers.quantity(point.low, chart.unit)
    words[2] = ("(%s to %s)"):format(low, numbers.quantity(point.high, chart.unit))
  end
  if point.note then
    table.insert(words, point.note)
  end
  return table.concat(words, " ")
end

---A box of text above (x, y), shown while the pointer is on the element before it.
---@param parts string[]
---@param x number
---@param y number
---@param line string
local function add_tip(parts, x, y, line)
  line = text.shorten(text.plain(line), 100)
  local width = width_of(line) + 14
  local left = math.max(2, math.min(x - width / 2, WIDTH - width - 2))
  add(parts, '<g class="tip"><rect class="ink" x="%s" y="%s" width="%s"', left, y - 34, width)
  add(parts, ' height="22" rx="4"/><text class="paper" x="%s" y="%s"', left + width / 2, y - 19)
  add(parts, ' text-anchor="middle">%s</text></g></g>\n', line)
end

---@param parts string[]
---@param chart pcrun.Chart
---@param left number
---@param top number
---@return number bottom
local function add_legend(parts, chart, left, top)
  local x = left
  for index, series in ipairs(chart.series) do
    local name = text.shorten(text.plain(series.name or ""), (WIDTH - left - 30) // LETTER)
    if x > left and x + width_of(name) + 26 > WIDTH then
      x, top = left, top + 20
    end
    if name ~= "" then
      local sample = '<g class="%s"><path class="line" d="M%s %sh18"/></g>'
      add(parts, sample, class_of(index), x, top - 4)
      add(parts, '<text class="ink" x="%s" y="%s">%s</text>\n', x + 24, top, name)
      x = x + width_of(name) + 44
    end
  end
  return x > left and top + 14 or top - 10
end

---@param parts string[]
---@param chart pcrun.Chart
---@param across fun(value: number): number
---@param up fun(value: number): number
local function add_series(parts, chart, across, up)
  local hovers, x_axis = {}, chart.x or {}
  for index, series in ipairs(chart.series) do
    local path, verb = {}, "M"
    local stride = x_axis.labels and math.ceil(#series.points / MOST_HOVERS) or 1
    add(parts, '<g class="%s">', class_of(index))
    for at, point in ipairs(series.points) do
      if axis.is_drawable(point.y) then
        local x, y = across(point.x), up(point.y)
        add(path, verb .. "%s %s", x, y)
        if axis.is_drawable(point.low) and axis.is_drawable(point.high) then
          add(parts, UPRIGHT, "range", x, up(point.low), up(point.high))
        end
        local is_alone = verb == "M" and not (series.points[at + 1] or {}).y
        if not series.guide and (is_alone or #series.points <= 64) then
          add(parts, '<circle class="fill" cx="%s" cy="%s" r="3"/>', x, y)
        end
        if not series.guide and (#series.points - at) % stride == 0 then
          local name = (series.name or "") ~= "" and series.name .. ", " or ""
          local place = (x_axis.labels or {})[point.x] or numbers.quantity(point.x, x_axis.unit)
          add(hovers, '<g class="hover"><circle class="hit" cx="%s" cy="%s" r="9"/>', x, y)
          add_tip(hovers, x, y, ("%s%s: %s"):format(name, place, reading(chart, point)))
        end
      end
      verb = axis.is_drawable(point.y) and "L" or "M"
    end
    add(parts, '<path class="line" d="%s"/></g>\n', table.concat(path))
  end
  parts[#parts + 1] = table.concat(hovers)
end

---@param parts string[]
---@param chart pcrun.Chart
---@return number height
---@return string title
local function add_lines(parts, chart)
  local x, y = axis.of_positions(chart), axis.of_values(chart)
  local y_ticks, left, bottom = y:ticks(8), 40, TOP + PLOT_HEIGHT
  for _, tick in ipairs(y_ticks) do
    left = math.max(left, width_of(y:label(tick)) + 22)
  end
  local function across(value)
    return left + x:place(value) * (WIDTH - RIGHT - left)
  end
  local function up(value)
    return bottom - y:place(value) * PLOT_HEIGHT
  end
  local function add_label(value, top, label)
    -- Quantities are short enough for the margins.
    local half = x.labels and width_of(label) / 2 or 0
    add(parts, CENTRED, math.max(half, math.min(across(value), WIDTH - half)), top, label)
  end
  for _, tick in ipairs(y_ticks) do
    add(parts, '<path class="grid" d="M%s %sH%s"/>', left, up(tick), WIDTH - RIGHT)
    local label = '<text x="%s" y="%s" text-anchor="end">%s</text>\n'
    add(parts, label, left - 8, up(tick) + 4, y:label(tick))
  end
  local widest = width_of(x:label(x.high))
  for _, tick in ipairs(x:ticks(x.labels and widest > 100 and 4 or widest > 60 and 6 or 10)) do
    add(parts, UPRIGHT, "grid", across(tick), TOP, bottom + 4)
    add_label(tick, bottom + 18, x:label(tick))
  end
  for _, mark in ipairs(chart.marks or {}) do
    if mark.x >= x.low and mark.x <= x.high then
      add(parts, UPRIGHT, "mark", across(mark.x), TOP, bottom)
      add_label(mark.x, TOP - 6, mark.label or "")
    end
  end
  add(parts, CENTRED, (left + WIDTH - RIGHT) / 2, bottom + 36, chart.x and chart.x.name or "")
  local height = add_legend(parts, chart, left, bottom + 58)
  add_series(parts, chart, across, up)
  return height, (chart.title or "") .. (y.log and " (log scale)" or "")
end

---@param parts string[]
---@param chart pcrun.Chart
---@return number height
---@return string title
local function add_bars(parts, chart)
  local scale, names, texts, left, right = axis.of_values(chart), {}, {}, 24, 0
  for index, series in ipairs(chart.series) do
    local point = series.points[1] or {}
    local value = axis.is_drawable(point.y) and numbers.quantity(point.y, chart.unit)
    names[index] = text.shorten(text.plain(series.name or ""), 40)
    texts[index] = (value and value .. (point.note and ", " or "") or "") .. (point.note or "")
    left = math.max(left, width_of(names[index]) + 24)
    right = math.min(math.max(right, width_of(texts[index]) + 20), WIDTH / 3)
  end
  local function across(value)
    return left + scale:place(value) * (WIDTH - right - left)
  end
  local top, hovers = TOP - 8, {}
  local bottom = top + ROW * #chart.series
  for _, tick in ipairs(scale:ticks(5)) do
    add(parts, UPRIGHT, "grid", across(tick), top, bottom)
    add(parts, CENTRED, across(tick), bottom + 16, scale:label(tick))
  end
  for index, series in ipairs(chart.series) do
    local point, y, tail = series.points[1] or {}, top + ROW * (index - 0.5), across(0)
    local label = '<text class="ink" x="%s" y="%s" text-anchor="end">%s</text>'
    add(parts, label, left - 8, y + 4, names[index])
    if axis.is_drawable(point.y) then
      add(parts, '<path class="c1 fill" d="M%s %sH%sv16H%sz"/>', tail, y - 8, across(point.y), tail)
      tail = math.max(tail, across(point.y))
      if axis.is_drawable(point.low) and axis.is_drawable(point.high) then
        local whisker = '<path class="whisker" d="M%s %sv10m0 -5H%sm0 -5v10"/>'
        add(parts, whisker, across(point.low), y - 5, across(point.high))
        tail = math.max(tail, across(point.high))
      end
      local target = '<g class="hover"><path class="hit" d="M0 %sH%sv%sH0z"/>'
      add(hovers, target, y - ROW / 2, WIDTH, ROW)
      add_tip(hovers, across(point.y), y, names[index] .. ": " .. reading(chart, point))
    end
    add(parts, '<text x="%s" y="%s">%s</text>\n', tail + 8, y + 4, texts[index])
  end
  parts[#parts + 1] = table.concat(hovers)
  return bottom + 28, chart.title or ""
end

---@param chart pcrun.Chart
---@return string
function svg.draw(chart)
  check(chart)
  local body, head = {}, {}
  local height, title = (chart.kind == "bars" and add_bars or add_lines)(body, chart)
  local opening = '<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" aria-label="%s"'
  add(head, opening, title)
  add(head, ' viewBox="0 0 %s %s" width="%s" height="%s">\n', WIDTH, height, WIDTH, height)
  -- The series' colours are Okabe and Ito's, which most colour-blind readers can tell apart.
  head[#head + 1] = "<style>\n" .. page.text "chart.css" .. "</style>\n"
  add(head, '<rect class="paper" width="%s" height="%s"/>', WIDTH, height)
  add(head, '<text class="title" x="12" y="22">%s</text>\n', text.shorten(text.plain(title), 72))
  return table.concat(head) .. table.concat(body) .. "</svg>\n"
end

return svg
