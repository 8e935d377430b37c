-- Draws a chart as SVG that stands alone or sits in a page. Hovering needs no script.

local axis = require "pcrun.report.chart.axis"
local check = require "pcrun.report.chart.check"
local errors = require "pcrun.base.errors"
local escape = require "pcrun.base.escape"
local numbers = require "pcrun.base.numbers"
local page = require "pcrun.report.page"
local tables = require "pcrun.base.tables"
local targets = require "pcrun.report.chart.targets"
local text = require "pcrun.base.text"

local svg = {}

local WIDTH, PLOT_HEIGHT, TOP, RIGHT, ROW = 760, 280, 48, 28, 26
local LETTER, TITLE_LETTER, COLORS = 7.2, 9.5, 8
local NARROWEST, LINE, MOST_LINES = 300, 16, 10

---A page shows one of these, since text that is scaled down with its chart cannot be read.
local PAGE_WIDTHS = { { "wide", 560 }, { "narrow", 340 } }

---Markup so far, and how it is laid out.
---@class pcrun.Drawing
---@field [integer] string
---@field width number
---@field is_fitted boolean false for the layout that copies of 0.1.0's formats rely on

---Along a labelled axis, which may have thousands of places.
local MOST_HOVERS = 350

local CENTRED = '<text x="%s" y="%s" text-anchor="middle">%s</text>\n'
local UPRIGHT = '<path class="%s" d="M%s %sV%s"/>'

---Adds markup. Each %s takes a coordinate or text, which is escaped.
---@param parts table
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

---The lines of a tip, wrapped to the chart's width.
---@param parts pcrun.Drawing
---@param said string[]
---@return string[]
local function tip_lines(parts, said)
  if not parts.is_fitted then
    return { text.shorten(text.plain(said[1]), 100) }
  end
  local lines, room = {}, math.floor((parts.width - 18) / LETTER)
  for index, sentence in ipairs(said) do
    if #lines >= MOST_LINES then
      table.insert(lines, ("and %d more"):format(#said - index + 1))
      break
    end
    for _, line in ipairs(text.wrap(sentence, room)) do
      table.insert(lines, text.shorten(line, room))
    end
  end
  return lines
end

---A box of text by (x, y), shown while the pointer is on the element before it.
---@param parts pcrun.Drawing
---@param x number
---@param y number
---@param said string[]
local function add_tip(parts, x, y, said)
  local lines = tip_lines(parts, said)
  local width, height = math.max(table.unpack(tables.map(lines, width_of))) + 14, 6 + LINE * #lines
  local left, top = math.max(2, math.min(x - width / 2, parts.width - width - 2)), y - 12 - height
  if top < 0 then
    top = math.max(0, math.min(y + 12, TOP + PLOT_HEIGHT - height))
  end
  add(parts, '<g class="tip"><rect class="ink" x="%s" y="%s" width="%s"', left, top, width)
  add(parts, ' height="%s" rx="4"/>', height)
  for index, line in ipairs(lines) do
    local markup = '<text class="paper" x="%s" y="%s" text-anchor="middle">%s</text>'
    add(parts, markup, left + width / 2, top + LINE * index - 1, line)
  end
  add(parts, "</g></g>\n")
end

---@param parts pcrun.Drawing
---@param spots pcrun.HoverTarget[]
local function add_hovers(parts, spots)
  for _, spot in ipairs(parts.is_fitted and targets.divide(spots) or spots) do
    if spot.outline then
      add(parts, '<g class="hover"><path class="hit" d="')
      for index, corner in ipairs(spot.outline) do
        add(parts, index == 1 and "M%s %s" or "L%s %s", corner[1], corner[2])
      end
      add(parts, 'z"/>')
    else
      local circle = '<g class="hover"><circle class="hit" cx="%s" cy="%s" r="%s"/>'
      add(parts, circle, spot.x, spot.y, targets.REACH)
    end
    add_tip(parts, spot.x, spot.y, spot.lines)
  end
end

---As many ticks as have room for their labels.
---@param parts pcrun.Drawing
---@param scale pcrun.Axis
---@param most integer
---@param length number of the axis
---@return number[]
local function ticks_of(parts, scale, most, length)
  local ticks = scale:ticks(most)
  local function is_crowded()
    for index = 2, #ticks do
      local a, b = ticks[index - 1], ticks[index]
      local needed = (width_of(scale:label(a)) + width_of(scale:label(b))) / 2 + 4
      -- The first of named places is moved inwards, to stay in the picture.
      if (scale:place(b) - scale:place(a)) * length < needed * (scale.labels and 1.25 or 1) then
        return true
      end
    end
  end
  while parts.is_fitted and is_crowded() do
    most = most - 1
    ticks = most >= 2 and scale:ticks(most) or { ticks[#ticks] }
  end
  return ticks
end

---@param parts pcrun.Drawing
---@param chart pcrun.Chart
---@param left number
---@param top number
---@return number bottom
local function add_legend(parts, chart, left, top)
  local x = left
  for index, name in ipairs(axis.names(chart, (parts.width - left - 30) // LETTER)) do
    if x > left and x + width_of(name) + 26 > parts.width then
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

---@param parts pcrun.Drawing
---@param chart pcrun.Chart
---@param across fun(value: number): number
---@param up fun(value: number): number
local function add_series(parts, chart, across, up)
  local spots, x_axis, names = {}, chart.x or {}, axis.names(chart, 72)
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
          local name = names[index] ~= "" and names[index] .. ", " or ""
          local place = (x_axis.labels or {})[point.x] or numbers.quantity(point.x, x_axis.unit)
          local line = ("%s%s: %s"):format(name, place, reading(chart, point))
          table.insert(spots, { x = x, y = y, lines = { line } })
        end
      end
      verb = axis.is_drawable(point.y) and "L" or "M"
    end
    add(parts, '<path class="line" d="%s"/></g>\n', table.concat(path))
  end
  add_hovers(parts, spots)
end

---@param parts pcrun.Drawing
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
    return left + x:place(value) * (parts.width - RIGHT - left)
  end
  local function up(value)
    return bottom - y:place(value) * PLOT_HEIGHT
  end
  local function add_label(value, top, label)
    local half = (x.labels or parts.is_fitted) and width_of(label) / 2 or 0
    add(parts, CENTRED, math.max(half, math.min(across(value), parts.width - half)), top, label)
  end
  for _, tick in ipairs(y_ticks) do
    add(parts, '<path class="grid" d="M%s %sH%s"/>', left, up(tick), parts.width - RIGHT)
    local label = '<text x="%s" y="%s" text-anchor="end">%s</text>\n'
    add(parts, label, left - 8, up(tick) + 4, y:label(tick))
  end
  local widest = width_of(x:label(x.high))
  local most = x.labels and widest > 100 and 4 or widest > 60 and 6 or 10
  for _, tick in ipairs(ticks_of(parts, x, most, parts.width - RIGHT - left)) do
    add(parts, UPRIGHT, "grid", across(tick), TOP, bottom + 4)
    add_label(tick, bottom + 18, x:label(tick))
  end
  for _, mark in ipairs(chart.marks or {}) do
    if mark.x >= x.low and mark.x <= x.high then
      add(parts, UPRIGHT, "mark", across(mark.x), TOP, bottom)
      add_label(mark.x, TOP - 6, mark.label or "")
    end
  end
  add(parts, CENTRED, (left + parts.width - RIGHT) / 2, bottom + 36, chart.x and chart.x.name or "")
  local height = add_legend(parts, chart, left, bottom + 58)
  add_series(parts, chart, across, up)
  return height, (chart.title or "") .. (y.log and " (log scale)" or "")
end

---@param parts pcrun.Drawing
---@param chart pcrun.Chart
---@return number height
---@return string title
local function add_bars(parts, chart)
  local scale, names, texts, left, right = axis.of_values(chart), axis.names(chart, 40), {}, 24, 0
  for index, series in ipairs(chart.series) do
    local point = series.points[1] or {}
    local value = axis.is_drawable(point.y) and numbers.quantity(point.y, chart.unit)
    texts[index] = (value and value .. (point.note and ", " or "") or "") .. (point.note or "")
    left = math.max(left, width_of(names[index]) + 24)
    right = math.max(right, width_of(texts[index]) + 20)
  end
  -- Where the words would leave the bars little room, they go above and below them.
  local is_stacked, row = parts.is_fitted and left + right > parts.width * 0.6, ROW
  right = parts.is_fitted and right or math.min(right, parts.width / 3)
  if is_stacked then
    names, left, right, row = axis.names(chart, (parts.width - 24) // LETTER), 12, RIGHT, 58
  end
  local function across(value)
    return left + scale:place(value) * (parts.width - right - left)
  end
  local top, hovers = TOP - 8, { width = parts.width, is_fitted = parts.is_fitted }
  local bottom = top + row * #chart.series
  for _, tick in ipairs(ticks_of(parts, scale, 5, parts.width - right - left)) do
    add(parts, UPRIGHT, "grid", across(tick), top, bottom)
    add(parts, CENTRED, across(tick), bottom + 16, scale:label(tick))
  end
  for index, series in ipairs(chart.series) do
    local point, y, tail = series.points[1] or {}, top + row * (index - 0.5), across(0)
    if is_stacked then
      add(parts, '<text class="ink" x="%s" y="%s">%s</text>', left, y - 13, names[index])
    else
      local label = '<text class="ink" x="%s" y="%s" text-anchor="end">%s</text>'
      add(parts, label, left - 8, y + 4, names[index])
    end
    if axis.is_drawable(point.y) then
      add(parts, '<path class="c1 fill" d="M%s %sH%sv16H%sz"/>', tail, y - 8, across(point.y), tail)
      tail = math.max(tail, across(point.y))
      if axis.is_drawable(point.low) and axis.is_drawable(point.high) then
        local whisker = '<path class="whisker" d="M%s %sv10m0 -5H%sm0 -5v10"/>'
        add(parts, whisker, across(point.low), y - 5, across(point.high))
        tail = math.max(tail, across(point.high))
      end
      local target = '<g class="hover"><path class="hit" d="M0 %sH%sv%sH0z"/>'
      add(hovers, target, y - row / 2, parts.width, row)
      add_tip(hovers, across(point.y), y, { names[index] .. ": " .. reading(chart, point) })
    end
    local x, line = is_stacked and left or tail + 8, y + (is_stacked and 22 or 4)
    add(parts, '<text x="%s" y="%s">%s</text>\n', x, line, texts[index])
  end
  parts[#parts + 1] = table.concat(hovers)
  return bottom + 28, chart.title or ""
end

---@param chart pcrun.Chart
---@param width number?
---@return string
local function image(chart, width)
  local body, head = { width = width or WIDTH, is_fitted = width ~= nil }, {}
  local height, title = (chart.kind == "bars" and add_bars or add_lines)(body, chart)
  local opening = '<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" aria-label="%s"'
  add(head, opening, title)
  add(
    head,
    ' viewBox="0 0 %s %s" width="%s" height="%s">\n',
    body.width,
    height,
    body.width,
    height
  )
  -- The series' colours are Okabe and Ito's, which most colour-blind readers can tell apart.
  head[#head + 1] = "<style>\n" .. page.text "chart.css" .. "</style>\n"
  add(head, '<rect class="paper" width="%s" height="%s"/>', body.width, height)
  local room = width and math.floor((width - 24) / TITLE_LETTER) or 72
  local name, scale = text.plain(title):match "^(.-)( %(log scale%))$"
  if name and text.width(name .. scale) > room then
    title = name .. " (log)"
  end
  add(head, '<text class="title" x="12" y="22">%s</text>\n', text.shorten(text.plain(title), room))
  return table.concat(head) .. table.concat(body) .. "</svg>\n"
end

---@param chart pcrun.Chart
---@param width number|"page"? in pixels; or a figure with the widths that report.css chooses from
---@return string
function svg.draw(chart, width)
  check(chart)
  if width == "page" then
    local images = tables.map(PAGE_WIDTHS, function(each)
      return ('<div class="%s">%s</div>'):format(each[1], image(chart, each[2]))
    end)
    return "<figure>" .. table.concat(images) .. "</figure>\n"
  elseif width ~= nil and not (axis.is_drawable(width) and width >= NARROWEST) then
    local problem = "a chart's width is 'page', or at least %d pixels, not %s"
    errors.raise(problem, NARROWEST, errors.describe(width))
  end
  return image(chart, width --[[@as number?]])
end

return svg
