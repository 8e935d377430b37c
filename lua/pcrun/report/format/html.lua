-- One page for any number of results, with nothing to fetch: charts, tables, notes and machines.

local format = require("pcrun").format

local escape = format.escape.html

---A width at which a format for the terminal drops no column.
local UNLIMITED = 1 << 20

---The columns that the names in a heading share.
local HEADING_ROOM = 96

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
  local meta = {}
  for key, value in pairs(result.meta) do
    -- A script that lays out its own page has shown the data that it keeps there.
    if not (type(value) == "table" and out:layout_of(result)) then
      meta[key] = value
    end
  end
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
  fact("Meta", format.label { params = meta })
  fact("Seed", result.seed)
  fact("Date", result.date)
  fact("pcrun", result.version)
  out:write "</dl>\n"
end

---The first few names of cases.
---@param results pcrun.Result[]
---@return string[]
local function names_in(results)
  local names, cases_of = {}, {}
  for _, result in ipairs(results) do
    for _, case in ipairs(result.cases) do
      if case.name and not cases_of[case.name] and #names < 4 then
        names[#names + 1], cases_of[case.name] = case.name, {}
      end
      table.insert(cases_of[case.name] or {}, case)
    end
  end
  for index, name in ipairs(names) do
    names[index] = index <= 3 and format.label({ name = name }, {}, cases_of[name]) or "..."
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
---@return boolean
local function is_interval(result)
  return result.kind == "count" and #result.cases == 1 and result.cases[1].start ~= nil
end

---@param result pcrun.Result
---@return string
local function title_of(result)
  if is_interval(result) then
    local case = result.cases[1]
    local name = format.label({ name = case.name, params = case.params }, nil, { case })
    local during = case.scope and case.scope ~= case.name and case.scope .. " during " or ""
    return name ~= "" and during .. name or result.kind
  end
  local title, names = format.title(result), names_in { result }
  if #names > 1 then
    return table.concat(names, ", ") .. (title ~= "" and "; " .. title or "")
  end
  return title ~= "" and title or result.kind
end

---A title with the long names in it shortened.
---@param title string
---@param results pcrun.Result[]
---@return string
local function brief(title, results)
  local names, from = names_in(results), 1
  local room = HEADING_ROOM // math.max(1, math.min(#names, 3))
  for index, short in ipairs(format.shorten(names, room)) do
    local first, last = title:find(names[index], from, true)
    if first then
      title, from = title:sub(1, first - 1) .. short .. title:sub(last + 1), first + #short
    end
  end
  return title
end

---@param out pcrun.Out
---@param tag string
---@param title string which hovering gives whole
---@param results pcrun.Result[]
local function write_heading(out, tag, title, results)
  local shown = brief(title, results)
  local whole = shown ~= title and ' title="' .. escape(title) .. '"' or ""
  out:write("<", tag, whole, ">", escape(shown), "</", tag, ">\n")
end

---@param out pcrun.Out
---@param notes string[]
local function write_notes(out, notes)
  for index, note in ipairs(notes) do
    out:write(index == 1 and '<ul class="notes">\n' or "", "<li>", escape(note), "</li>\n")
  end
  out:write(notes[1] and "</ul>\n" or "")
end

---Writes what a format for the terminal says, so that the page leaves none of it out.
---@param out pcrun.Out
---@param result pcrun.Result
---@param name string|pcrun.Format
---@param heading string which need not be said again
---@param view pcrun.ProfileView?
---@param has_notes boolean? the page already has them
local function write_as(out, result, name, heading, view, has_notes)
  local blocks, notes, terms = {}, {}, format.headline(result).terms
  format.render(result, function(_, inner)
    inner.blocks, inner.width, inner.unicode = blocks, UNLIMITED, true
    format.named(name)(result, inner, view)
  end)
  -- The terminal dims both the result's notes and its own plain remarks.
  local is_note = {}
  for _, note in ipairs(format.notes(result)) do
    is_note[note], is_note[format.text(note)] = true, true
  end
  for _, block in ipairs(blocks) do
    local is_said = block.text == "" or block.text == heading or terms and block.text == terms
    if block.style == "dim" and is_note[block.text] and not is_said then
      notes[#notes + 1] = not has_notes and block.text or nil
    elseif not is_said then
      write_notes(out, notes)
      notes = {}
      if block.rows then
        out:write(format.html_table(block))
      elseif block.written then
        out:write("<pre>", (block.written:gsub("[^\n]+", escape)), "</pre>\n")
      elseif block.style == "bold" then
        out:write("<p><strong>", escape(block.text), "</strong></p>\n")
      else
        local lead = block.lead and '<b class="mark">' .. escape(block.lead) .. "</b> " or ""
        out:write('<p class="', escape(block.style or ""), '">', lead, escape(block.text), "</p>\n")
      end
    end
  end
  write_notes(out, notes)
end

---What a comparison found. One that is explained opens with its own sentences.
---@param out pcrun.Out
---@param result pcrun.Result
local function write_headline(out, result)
  local headline = format.headline(result)
  for _, gate in ipairs(headline.gates) do
    out:write('<p class="finding ', gate.style or "", '">', escape(gate[1]), "</p>\n")
  end
  for _, finding in ipairs(format.explanations(result)[1] and {} or headline.findings) do
    out:write('<p class="finding ', finding.style or "", '">', escape(finding[1]), "</p>\n")
  end
  out:write(headline.terms and '<p class="lead">' .. escape(headline.terms) .. "</p>\n" or "")
end

---The format for the terminal that lays a result out, unless format.tables has it all.
---@param result pcrun.Result
---@return string?
local function layout_of(result)
  if result.kind == "bench" then
    return "comparison"
  elseif result.kind == "profile" then
    return result.baseline and "profile-diff" or "profile"
  end
  for _, word in ipairs(#result.cases == 1 and result.command or {}) do
    if word == "stat" or word == "--" then
      return word == "stat" and word or nil
    end
  end
end

---@param out pcrun.Out
---@param result pcrun.Result
---@param view pcrun.ProfileView?
local function write_flame_graph(out, result, view)
  if result.kind == "profile" and result:by("case")[1] or format.explanations(result)[1] then
    local page = format.render(result, function(_, inner)
      format.named "flamegraph"(result, inner, view)
    end)
    -- In a frame, the flame graph's script and styles cannot reach the page or another graph.
    out:write '<iframe title="Flame graph" name="in-report" srcdoc="'
    out:write((page:gsub('[&"]', { ["&"] = "&amp;", ['"'] = "&quot;" })), '"></iframe>\n')
  end
end

---@param out pcrun.Out
---@param results pcrun.Result[] each of one interval
local function write_intervals(out, results)
  local spans, notes, seen = {}, {}, {}
  for index, result in ipairs(results) do
    spans[index] = result.cases[1]
    for _, note in ipairs(format.notes(result)) do
      -- The table has each interval's coverage.
      local gist = note:gsub("[%d.]+%%", "")
      notes[#notes + 1], seen[gist] = not seen[gist] and note or nil, true
    end
  end
  write_notes(out, notes)
  local counts, remark = format.intervals(spans)
  out:write(remark and '<p class="dim">' .. escape(remark) .. "</p>\n" or "")
  out:write(format.html_table(counts))
end

---@param out pcrun.Out
---@param run pcrun.Result[] one result, or the intervals of one count
---@param heading string
---@param view pcrun.ProfileView?
local function write_run(out, run, heading, view)
  local result = run[1]
  local layout, own = layout_of(result), out:layout_of(result)
  if own then
    write_as(out, result, own.format, own.title)
    write_flame_graph(out, result)
  elseif is_interval(result) then
    write_intervals(out, run)
  elseif layout == "profile" then
    -- The graph's page has the notes too, between its answer and its graph.
    local has_graph = result:by("case")[1] ~= nil
    out:write(has_graph and "<noscript>" or "")
    write_notes(out, format.notes(result))
    out:write(has_graph and "</noscript>" or "")
    write_flame_graph(out, result, view)
    if view and view.symbol then
      out:write("<p>The tables below have only the samples in ", escape(view.symbol), ".</p>\n")
    end
    write_as(out, result, "profile", heading, view, true)
  elseif layout then
    write_as(out, result, layout, heading)
    write_flame_graph(out, result)
  else
    write_notes(out, format.notes(result))
    write_flame_graph(out, result)
    for _, block in ipairs(format.tables(result)) do
      out:write(format.html_table(block))
    end
  end
end

---Each result by itself, but the intervals of one count together.
---@param results pcrun.Result[]
---@return pcrun.Result[][]
local function runs_of(results)
  local runs = {}
  for index, result in ipairs(results) do
    local before, case = results[index - 1], result.cases[1]
    local follows = before
      and is_interval(before)
      and is_interval(result)
      and case.start > before.cases[1].start
      and title_of(result) == title_of(before)
      and share_a_machine { before, result }
    if not follows then
      table.insert(runs, {})
    end
    table.insert(runs[#runs], result)
  end
  return runs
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

---@param results pcrun.Result[]
---@return string markup
---@return boolean has_lines
local function charts_of(results)
  local charted, figures, has_lines, has_rates = {}, {}, false, false
  for _, result in ipairs(results) do
    -- A difference of profiles holds only the new one's timeline.
    charted[#charted + 1] = not result.baseline and result or nil
  end
  for _, chart in ipairs(format.charts(charted, { whole = true, factors = true })) do
    if is_worth_drawing(chart) then
      has_rates = has_rates or is_interval(results[1]) and chart.title:find " per second$" ~= nil
      table.insert(figures, format.svg(chart, "page"))
      has_lines = has_lines or chart.kind == "line"
    end
  end
  local remark = has_rates and '<p class="dim">The charts are per second of elapsed time.</p>\n'
  return (remark or "") .. '<div class="charts">\n' .. table.concat(figures) .. "</div>\n",
    has_lines
end

---@param out pcrun.Out
---@param view pcrun.ProfileView?
return function(_, out, view)
  local results = out:gather()
  if not results then
    return
  end
  local first, is_one_machine = results[1], share_a_machine(results)
  local runs = runs_of(results)
  local own = #runs == 1 and out:layout_of(first)
  local title = own and own.title
    or #runs == 1 and title_of(first)
    or table.concat(names_in(results), ", ")
  title = title ~= "" and title or first.kind
  out:write '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
  out:write '<meta name="viewport" content="width=device-width,initial-scale=1">\n'
  out:write '<link rel="icon" href="data:,">\n'
  out:write("<title>", escape(title), " - pcrun</title>\n")
  out:write("<style>\n", format.page "report.css", "</style>\n")
  write_heading(out, "h1", title, results)
  local lead = is_one_machine and format.machine(first.machine)
    or ("%d results from different machines"):format(#results)
  out:write('<p class="lead">', escape(lead), "</p>\n")

  local markup, has_lines = charts_of(own and {} or results)
  -- A curve says more than its long table, but a flame graph or a few rows say more than bars.
  local has_graph = first.kind == "profile" or format.explanations(first)[1]
  local charts_lead = #runs > 1 or not has_graph and (has_lines or not layout_of(first))
  if #runs == 1 then
    write_headline(out, first)
  end
  out:write(charts_lead and markup or "")
  for index, run in ipairs(runs) do
    local result = run[1]
    out:write "<section>\n"
    if #runs > 1 then
      local host = not is_one_machine and (result.machine.host or result.machine.cpu)
      local heading = ("%d. %s"):format(index, title_of(result))
      write_heading(out, "h2", heading .. (host and " on " .. tostring(host) or ""), run)
      write_headline(out, result)
    end
    write_run(out, run, brief(title_of(result), run), view)
    out:write(charts_lead and "" or markup)
    write_origin(out, result)
    out:write "</section>\n"
  end
  out:write "</html>\n"
end
