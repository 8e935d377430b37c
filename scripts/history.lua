-- pcrun history: saved results over time, and the commits at which they changed.

local pc = require "pcrun"

local format = pc.format

local BARS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local MOST_BARS, MOST_NAMED = 60, 5

---@param point pcrun.HistoryPoint
---@return string
local function name_of(point)
  local commit = point.commit
  if not commit then
    return point.label
  end
  local subject = (commit.dirty and "uncommitted changes on: " or "") .. (commit.subject or "")
  return ("%s %s %s"):format(point.label, point.date:sub(1, 10), subject)
end

---@param line pcrun.HistorySeries
---@param step pcrun.Step
---@return string
local function size_of(line, step)
  local function signed(value)
    return (value > 0 and "+" or "") .. format.quantity(value, line.unit)
  end
  local change, difference = step.change, step.difference
  if line.exact then
    return signed(difference.value) .. (change and " (" .. format.change(change.ratio) .. ")" or "")
  end
  local show, range = change and format.change or signed, change or difference
  local size = change and change.ratio or difference.value
  return ("%s (%s to %s)"):format(show(size), show(range.low), show(range.high))
end

---@param step pcrun.Step
---@return string
local function doubts_of(step)
  local doubts = {}
  if not step.confirmed then
    table.insert(doubts, "unconfirmed: it may be an outlier")
  end
  if step.gradual then
    table.insert(doubts, "may be gradual")
  end
  if step.earliest ~= step.before or step.latest ~= step.after then
    local text = "may be anywhere between %s and %s"
    table.insert(doubts, text:format(step.earliest.label, step.latest.label))
  end
  return table.concat(doubts, "; ")
end

local HEADER = { "step", "level", "last before", "first after", "note" }

---@param line pcrun.HistorySeries
---@param step pcrun.Step
---@return { [integer]: string, style: string } cells under HEADER
local function row_of(line, step)
  local from, to = format.quantity(step.from, line.unit), format.quantity(step.to, line.unit)
  local is_better = (step.to > step.from) == (line.better == "higher")
  return {
    size_of(line, step),
    from .. " to " .. to,
    name_of(step.before),
    name_of(step.after),
    doubts_of(step),
    style = not (step.confirmed and line.better) and "yellow" or is_better and "green" or "red",
  }
end

---@param line pcrun.HistorySeries
---@return string[] lines the first sums it up
local function notes_of(line)
  local last, outliers = nil, {}
  for _, point in ipairs(line.points) do
    last = point.value and point or last
    if point.outlier then
      table.insert(outliers, point.label)
    end
  end
  local facts = { format.counted(line.runs, "run") }
  if last then
    table.insert(facts, ("%s at %s"):format(format.quantity(last.value, line.unit), last.label))
  end
  if line.noise then
    table.insert(facts, format.percent(line.noise, 1) .. " noise between runs")
  end
  local newest = line.steps[#line.steps]
  local doubtful = newest and not newest.confirmed and 1 or 0
  local count = #line.steps - doubtful
  if not line.tested then
    table.insert(facts, "too few commits to look for steps")
  else
    local found = count > 0 and format.counted(count, "step") or "no step"
    table.insert(facts, found .. (doubtful > 0 and ", and one that is unconfirmed" or ""))
  end
  local notes = { table.concat(facts, "; "), table.unpack(line.notes) }
  if outliers[1] then
    local named = table.concat(outliers, ", ", math.max(#outliers - MOST_NAMED + 1, 1))
    local more = #outliers > MOST_NAMED and (" and %d earlier"):format(#outliers - MOST_NAMED)
    table.insert(notes, "outliers, too brief to be steps: " .. named .. (more or ""))
  end
  return notes
end

---@param line pcrun.HistorySeries
---@return boolean
local function can_be_drawn(line)
  local count = 0
  for _, point in ipairs(line.points) do
    count = count + (point.value and 1 or 0)
  end
  return count > 1
end

---@param history pcrun.History
---@return fun(): pcrun.HistorySeries?, string? each series, and its machine where that changes
local function each_series(history)
  local index = 0
  return function()
    index = index + 1
    local line, before = history.series[index], history.series[index - 1] or {}
    return line, line and line.machine ~= before.machine and "On " .. line.machine or nil
  end
end

---@param history pcrun.History
---@param out pcrun.Out
local function write_text(history, out)
  for line, machine in each_series(history) do
    out:write(line == history.series[1] and "" or "\n")
    if machine then
      format.paragraph(out, machine, { style = "bold" })
      out:write "\n"
    end
    if can_be_drawn(line) then
      format.plot(out, format.history_chart(line))
    else
      format.paragraph(out, line.name .. ": " .. line.value, { style = "bold" })
    end
    for _, note in ipairs(notes_of(line)) do
      format.paragraph(out, note, { indent = 2, style = "dim" })
    end
    for _, step in ipairs(line.steps) do
      local row = row_of(line, step)
      format.paragraph(out:write "\n", row[1] .. ", " .. row[2], { indent = 2, style = row.style })
      format.paragraph(out, "last before: " .. row[3], { indent = 4 })
      format.paragraph(out, "first after: " .. row[4], { indent = 4 })
      if row[5] ~= "" then
        format.paragraph(out, row[5], { indent = 4, style = "yellow" })
      end
    end
  end
  for index, note in ipairs(history.notes) do
    format.paragraph(out:write(index == 1 and "\n" or ""), note, { indent = 2, style = "dim" })
  end
end

---A line of bars, each the mean of some points, and its range in words.
---@param line pcrun.HistorySeries
---@return string
local function bars_of(line)
  local count, sums, sizes = math.min(#line.points, MOST_BARS), {}, {}
  for index, point in ipairs(line.points) do
    local bar = (index - 1) * count // #line.points + 1
    if point.value then
      sums[bar], sizes[bar] = (sums[bar] or 0) + point.value, (sizes[bar] or 0) + 1
    end
  end
  local low, high, bars = math.huge, -math.huge, {}
  for bar, sum in pairs(sums) do
    low, high = math.min(low, sum / sizes[bar]), math.max(high, sum / sizes[bar])
  end
  for bar = 1, count do
    local share = sums[bar] and high > low and (sums[bar] / sizes[bar] - low) / (high - low) or 0
    bars[bar] = sums[bar] and BARS[math.floor(share * (#BARS - 1) + 1.5)] or "·"
  end
  local range = format.quantity(low, line.unit) .. " to " .. format.quantity(high, line.unit)
  return ("`%s` %s"):format(table.concat(bars), format.escape.markdown(range))
end

---@param history pcrun.History
---@param out pcrun.Out
local function write_markdown(history, out)
  local escape = format.escape.markdown
  local function write_list(notes)
    for index, note in ipairs(notes) do
      out:write(index == 1 and "\n" or "", "- ", escape(note), "\n")
    end
  end
  out:write "## History\n"
  write_list(history.notes)
  for line, machine in each_series(history) do
    out:write(machine and "\n### " .. escape(machine) .. "\n" or "")
    out:write("\n#### ", escape(line.name .. ": " .. line.value), "\n")
    out:write(can_be_drawn(line) and "\n" .. bars_of(line) .. "\n" or "")
    if line.steps[1] then
      out:write("\n| ", table.concat(HEADER, " | "), " |\n", ("|---"):rep(#HEADER), "|\n")
    end
    for _, step in ipairs(line.steps) do
      for _, cell in ipairs(row_of(line, step)) do
        -- A sign starts no list inside a cell.
        out:write("| ", (escape(cell):gsub("^\\([-+])", "%1")), " ")
      end
      out:write "|\n"
    end
    write_list(notes_of(line))
  end
end

---A chart with a legend for the line of its levels.
---@param line pcrun.HistorySeries
---@return pcrun.Chart
local function picture_of(line)
  local chart = format.history_chart(line)
  local levels = chart.series[2]
  levels.name = levels.points[1] and "level between steps" or ""
  return chart
end

---@param history pcrun.History
---@param out pcrun.Out
local function write_html(history, out)
  local escape = format.escape.html
  out:write '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
  out:write '<meta name="viewport" content="width=device-width,initial-scale=1">\n'
  out:write '<link rel="icon" href="data:,">\n<title>History - pcrun</title>\n'
  out:write("<style>\n", format.page "report.css", "</style>\n<h1>History</h1>\n")
  for _, note in ipairs(history.notes) do
    out:write('<p class="notes">', escape(note), "</p>\n")
  end
  for line, machine in each_series(history) do
    out:write("<section>\n", machine and "<h2>" .. escape(machine) .. "</h2>\n" or "")
    if can_be_drawn(line) then
      out:write('<div class="charts">', format.svg(picture_of(line), "page"), "</div>\n")
    else
      out:write("<h3>", escape(line.name .. ": " .. line.value), "</h3>\n")
    end
    if line.steps[1] then
      local rows = { HEADER }
      for index, step in ipairs(line.steps) do
        local row = row_of(line, step)
        rows[index + 1] = { { row[1], style = row.style }, table.unpack(row, 2) }
      end
      out:write(format.html_table { rows = rows, align = "rl", header = true })
    end
    for _, note in ipairs(notes_of(line)) do
      out:write('<p class="lead">', escape(note), "</p>\n")
    end
    out:write "</section>\n"
  end
  out:write "</html>\n"
end

---All the charts in one image, one above another.
---@param history pcrun.History
---@param out pcrun.Out
local function write_svg(history, out)
  local parts, width, top = {}, 0, 0
  for index, line in ipairs(history.series) do
    local chart = picture_of(line)
    chart.x.name = chart.x.name .. ", on " .. line.machine:gsub(" with l1d.*", ")")
    local image = format.svg(chart, 760)
    local across, down = image:match ' width="(%d+)" height="(%d+)"'
    parts[index] = ('<g transform="translate(0 %d)">\n%s</g>\n'):format(top, image)
    width, top = across, top + tonumber(down)
  end
  out:write('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ', width, " ", top, '"')
  out:write(' width="', width, '" height="', top, '">\n', table.concat(parts), "</svg>\n")
  for _, note in ipairs(history.notes) do
    out:warn(format.text(note))
  end
end

local WRITERS = {
  table = write_text,
  plot = write_text,
  markdown = write_markdown,
  html = write_html,
  svg = write_svg,
}

return pc.recipe {
  summary = "Draw saved results over time, and name the commits that changed them",
  description = [[
--format takes html, svg or markdown.

Examples:
  pcrun bench --save history.json --append './app input'
  pcrun history history.json
  pcrun history history.json --value max-rss --format html -o history.html]],
  params = {
    pc.param.string("files", nil, "written by --save FILE --append; - is standard input", {
      positional = true,
      many = true,
      required = true,
      placeholder = "FILE",
    }),
    pc.param.string("value", nil, "the value to follow; by default each case's first", {
      short = "e",
      placeholder = "NAME",
    }),
    pc.param.string(
      "filter",
      nil,
      "only cases whose names or parameters hold this",
      { placeholder = "TEXT" }
    ),
    pc.param.string("threshold", "0%", "leave out smaller steps", { placeholder = "PERCENT" }),
    pc.param.choice("hosts", "auto", "whether hosts of one model share a chart", {
      choices = { "auto", "apart", "together" },
    }),
  },
  run = function(p)
    local percent = tonumber(p.threshold:match "^([%d.]+)%%$" or "")
      or pc.fail(("--threshold takes a percentage, such as 2%%, not '%s'"):format(p.threshold), 2)
    local results = {}
    for _, path in ipairs(p.files) do
      local loaded = pc.read(path)
      table.move(loaded, 1, #loaded, #results + 1, results)
    end
    local history = pc.history(
      results,
      { value = p.value, filter = p.filter, threshold = percent / 100, hosts = p.hosts }
    )
    if not history.series[1] then
      pc.fail(table.concat({ "there is no case to follow", table.unpack(history.notes) }, "; "))
    end
    local writers = {}
    for name, write in pairs(WRITERS) do
      writers[name] = function(out)
        write(history, out)
      end
    end
    pc.write(writers)
  end,
}
