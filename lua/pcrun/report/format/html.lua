-- One page for any number of results, with nothing to fetch: charts, tables, notes and machines.

local format = require("pcrun").format

local escape = format.escape.html

---@param out pcrun.Out
---@param block pcrun.Table
local function write_table(out, block)
  out:write(block.title and "<h3>" .. escape(block.title) .. "</h3>\n" or "")
  out:write '<div class="scroll"><table>\n'
  for at, row in ipairs(block.rows) do
    local tag = block.header and at == 1 and "th" or "td"
    out:write(tag == "th" and "<thead><tr>" or "<tr>")
    for index, cell in ipairs(row) do
      local letter = math.min(index, #block.align)
      local classes = { type(cell) == "table" and cell.style or nil }
      if block.align:sub(letter, letter) == "l" then
        table.insert(classes, "l")
      end
      out:write("<", tag, #classes > 0 and ' class="' .. table.concat(classes, " ") .. '">' or ">")
      out:write(escape(type(cell) == "table" and cell[1] or cell), "</", tag, ">")
    end
    out:write(tag == "th" and "</tr></thead>\n" or "</tr>\n")
  end
  out:write "</table></div>\n"
end

---@param machine table<string, any>
---@return string
local function caches(machine)
  local list = {}
  for index, cache in ipairs(machine.caches or {}) do
    local letter = cache.kind == "data" and "d" or cache.kind == "instruction" and "i" or ""
    list[index] = ("L%s%s %s"):format(cache.level, letter, format.param("bytes", cache.bytes))
  end
  return table.concat(list, ", ")
end

---Where and how the result was made, so that a reader can repeat it.
---@param out pcrun.Out
---@param result pcrun.Result
local function write_origin(out, result)
  local function fact(name, value, tag)
    if value and value ~= "" then
      local shown = tag and ("<%s>%s</%s>"):format(tag, escape(value), tag) or escape(value)
      out:write("<dt>", name, "</dt><dd>", shown, "</dd>\n")
    end
  end
  out:write "<dl>\n"
  fact("Command", result.command and format.escape.shell(result.command), "code")
  fact("Machine", format.machine(result.machine))
  fact("Host", result.machine.host)
  fact("Caches", caches(result.machine))
  fact("Meta", format.label { params = result.meta })
  fact("Seed", result.seed)
  fact("Date", result.date)
  fact("pcrun", result.version)
  out:write "</dl>\n"
end

---The first few names of cases.
---@param results pcrun.Result[]
---@return string[]
local function names_in(results)
  local names, seen = {}, {}
  for _, result in ipairs(results) do
    for _, case in ipairs(result.cases) do
      if case.name and not seen[case.name] and #names < 4 then
        names[#names + 1], seen[case.name] = #names < 3 and case.name or "...", true
      end
    end
  end
  return names
end

---@param results pcrun.Result[]
---@return boolean
local function share_a_machine(results)
  local first = results[1].machine
  for _, result in ipairs(results) do
    local machine = result.machine
    if machine.host ~= first.host or format.machine(machine) ~= format.machine(first) then
      return false
    end
  end
  return true
end

---@param result pcrun.Result
---@return string
local function title_of(result)
  local title, names = format.title(result), names_in { result }
  if #names > 1 then
    return table.concat(names, ", ") .. (title ~= "" and "; " .. title or "")
  end
  return title ~= "" and title or result.kind
end

---@param out pcrun.Out
---@param result pcrun.Result
local function write_explanations(out, result)
  for _, explaining in ipairs(format.explanations(result)) do
    out:write("<p><strong>", escape(explaining.opening), "</strong> ")
    out:write(escape(explaining.kind or ""), "</p>\n")
    if explaining.causes then
      write_table(out, explaining.causes)
    end
    for _, listing in ipairs(explaining.listings) do
      out:write '<div class="source">\n'
      write_table(out, { title = listing.title, rows = listing.rows, align = "rlrl" })
      out:write "</div>\n"
    end
  end
end

---@param out pcrun.Out
---@param result pcrun.Result
---@param heading string?
local function write_result(out, result, heading)
  out:write("<section>\n", heading and "<h2>" .. escape(heading) .. "</h2>\n" or "")
  if heading then
    write_explanations(out, result)
  end
  local notes = format.notes(result)
  if #notes > 0 then
    out:write '<ul class="notes">\n'
    for _, note in ipairs(notes) do
      out:write("<li>", escape(note), "</li>\n")
    end
    out:write "</ul>\n"
  end
  if result.kind == "profile" and result:by("case")[1] then
    -- In a frame, the flame graph's script and styles cannot reach the page or another graph.
    local page = format.render(result, "flamegraph"):gsub("&", "&amp;"):gsub('"', "&quot;")
    out:write('<iframe title="Flame graph" sandbox="allow-scripts" srcdoc="', page, '"></iframe>\n')
  end
  for _, block in ipairs(format.tables(result)) do
    write_table(out, block)
  end
  write_origin(out, result)
  out:write "</section>\n"
end

---A lone bar, or nothing but zeros, says no more than the table does.
---@param chart pcrun.Chart
---@return boolean
local function is_worth_drawing(chart)
  local points, any = 0, false
  for _, series in ipairs(chart.series) do
    for _, point in ipairs(series.points) do
      points, any = points + 1, any or (point.y or 0) ~= 0
    end
  end
  return points > 1 and any
end

---@param out pcrun.Out
return function(_, out)
  local results = out:gather()
  if not results then
    return
  end
  local first, is_one_machine = results[1], share_a_machine(results)
  local title = #results == 1 and title_of(first) or table.concat(names_in(results), ", ")
  title = title ~= "" and title or first.kind
  out:write '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
  out:write '<meta name="viewport" content="width=device-width,initial-scale=1">\n'
  out:write '<link rel="icon" href="data:,">\n'
  out:write("<title>", escape(title), " - pcrun</title>\n")
  out:write("<style>\n", format.page "report.css", "</style>\n")
  out:write("<h1>", escape(title), "</h1>\n")
  local lead = is_one_machine and format.machine(first.machine)
    or ("%d results from different machines"):format(#results)
  out:write('<p class="lead">', escape(lead), "</p>\n")

  if #results == 1 then
    write_explanations(out, first)
  end

  out:write '<div class="charts">\n'
  for _, chart in ipairs(format.charts(results)) do
    out:write(is_worth_drawing(chart) and format.svg(chart) or "")
  end
  out:write "</div>\n"

  for index, result in ipairs(results) do
    local host = not is_one_machine and (result.machine.host or result.machine.cpu)
    local heading = ("%d. %s"):format(index, title_of(result))
    heading = heading .. (host and " on " .. tostring(host) or "")
    write_result(out, result, #results > 1 and heading or nil)
  end
  out:write "</html>\n"
end
