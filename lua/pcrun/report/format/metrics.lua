-- The report of `pcrun stat --metric-only`: a column for each derived figure, and no counts.

local format = require("pcrun").format

-- Least widths, so that one interval's rows line up with the next one's.
local TIME_WIDTH, FIGURE_WIDTH = 10, 10

---@param text string
---@param width integer
---@return string
local function widened(text, width)
  return (" "):rep(width - #text) .. text
end

---@param figure pcrun.Figure
---@param out pcrun.Out
---@return string
local function text_of(figure, out)
  if not figure.value then
    return "-"
  end
  local spread = figure.spread and (out.unicode and " ±" or " +-") .. format.percent(figure.spread)
  return (figure.is_estimate and "~" or "")
    .. format.number(figure.value, figure.is_ratio and figure.decimals or nil)
    .. (figure.is_percent and "%" or "")
    .. (spread or "")
end

---@param line pcrun.MetricLine
---@param out pcrun.Out
---@return string[] cells
---@return string[] titles
local function row_of(line, out)
  local time = line.interval and widened(format.number(line.interval, 3) .. " s", TIME_WIDTH)
  local cells = { time or "", line.cpu and "CPU" .. line.cpu or line.thread or line.place or "" }
  local titles = { "", "" }
  for index, figure in ipairs(line.figures) do
    cells[index + 2] = widened(text_of(figure, out), math.max(FIGURE_WIDTH, #figure.title))
    titles[index + 2] = figure.title
  end
  return cells, titles
end

---@param lines pcrun.MetricLine[]
---@param out pcrun.Out
---@param has_titles boolean
local function write_table(lines, out, has_titles)
  local rows = {}
  for _, line in ipairs(lines) do
    local cells, titles = row_of(line, out)
    if has_titles and not rows[1] then
      rows[1] = titles
    end
    table.insert(rows, cells)
  end
  format.columns(out, rows, { align = "rlr", indent = 2, header = has_titles, keys = 2 })
end

---Each note is written once, however many intervals repeat it.
---@param result pcrun.Result
---@param out pcrun.Out
local function write_notes(result, out)
  local gap = "\n"
  out.state.noted = out.state.noted or {}
  for _, note in ipairs(format.notes(result)) do
    local gist = note:gsub("[%d.]+%%", "")
    if not (out.state.noted[gist] and result.cases[1].start) then
      format.paragraph(out:write(gap), note, { indent = 2, style = "dim" })
      out.state.noted[gist], gap = true, ""
    end
  end
end

---@param result pcrun.Result
---@param out pcrun.Out
return function(result, out)
  if result.kind ~= "count" then
    return format.named "table"(result, out)
  end
  for _, case in ipairs(result.cases) do
    local lines, is_first = format.metric_lines(case), (case.start or 0) == 0
    if is_first then
      local during = case.scope and case.scope ~= case.name and case.scope .. " during " or ""
      local heading = (case.intervals and "Overall metrics for " or "Metrics for ")
        .. during
        .. format.label({ name = case.name, params = case.params }, nil, { case })
        .. (case.runs and (" (mean of %s runs)"):format(format.number(case.runs)) or "")
        .. ((case.exit or 0) ~= 0 and (" (exit status %d)"):format(case.exit) or "")
      format.paragraph(out:write "\n", heading, { style = "bold" })
    end
    if lines[1] and lines[1].figures[1] then
      local has_titles = is_first or #lines > 1
      write_table(lines, out:write(has_titles and "\n" or ""), has_titles)
    end
  end
  write_notes(result, out)
end
