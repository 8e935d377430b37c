-- The default report of a bench result: each value for each case, and how it differs.

local format = require("pcrun").format

local INDENT, GAP = 2, 2
local LONGEST_NAME, MOST_FACTOR = 24, 10000

---One line of the table.
---@class pcrun.Line
---@field keys string[] its name and parameters
---@field case pcrun.Case
---@field entry pcrun.Entry?

---@param cell any text, or a table that starts with it
---@return integer
local function width_of(cell)
  local text = type(cell) == "table" and cell[1] or cell or ""
  return utf8.len(text) or #text
end

---Numbers, and words in their place, line up where the units start.
---@param cells any[]
---@param align string
---@return integer
local function column_width(cells, align)
  local before, after = 0, 0
  for _, cell in ipairs(cells) do
    local text = type(cell) == "table" and cell[1] or cell
    local number = text:match "^[-+<~]?%d[%d,.]*e[-+]%d+" or text:match "^[-+<~]?%d[%d,.]*"
    local width = width_of(align == "n" and number or text)
    before, after = math.max(before, width), math.max(after, width_of(text) - width)
  end
  return before + after
end

local counted = format.counted

---A percentage where that is easy to picture, and otherwise a factor.
---@param out pcrun.Out
---@param ratio number?
---@param like number the ratio that decides which
---@return string
local function difference(out, ratio, like)
  if not ratio then
    return "?"
  elseif like < 3 and like > 0.1 or like == 0 then
    return format.change(ratio)
  end
  local times = out.unicode and "×" or "x"
  if ratio > MOST_FACTOR or ratio > 0 and ratio < 1 / MOST_FACTOR then
    return (ratio > 1 and ">" .. format.number(MOST_FACTOR) or "<" .. 1 / MOST_FACTOR) .. times
  end
  local digits = ratio > 0 and math.max(0, 2 - math.floor(math.log(ratio, 10))) or 0
  return format.number(math.max(ratio, 0), digits) .. times
end

---@param entry pcrun.Entry
---@return pcrun.Cell
local function verdict(entry)
  local word, better = entry.change.verdict, entry.better or not entry.metric and "lower"
  if word ~= "lower" and word ~= "higher" then
    return { word or "", style = word == "unclear" and "yellow" or nil }
  end
  return { word, style = not better and "bold" or word == better and "green" or "red" }
end

---@param field string
---@param need integer
---@return table
local function statistic(field, need)
  local function cell(entry)
    -- Where every epoch read the same, these would only repeat the value.
    local value = entry.min ~= entry.max and entry[field]
    return type(value) == "number" and { format.quantity(value, entry.unit), style = "dim" }
  end
  return { title = field, need = need, cell = cell }
end

---The columns after the keys. Those with the least `need` go first when room is short.
---@param result pcrun.Result
---@param out pcrun.Out
---@return table[]
local function columns(result, out)
  local plus_minus = out.unicode and "±" or "+-"
  local function margin(entry)
    if entry.low and entry.high and entry.value ~= 0 and entry.high > entry.low then
      local reach = math.max(entry.high - entry.value, entry.value - entry.low)
      local share = reach / math.abs(entry.value)
      return { plus_minus .. format.percent(share, share < 0.1 and 1 or 0), style = "dim" }
    end
  end
  local function per_item(entry, case)
    local value = (case.items or 0) > 1 and format.per(result, case, entry, "item")
    return value and format.quantity(value, entry.unit)
  end
  local function change(entry)
    local ratio = entry.change and entry.change.ratio
    return ratio and difference(out, ratio, ratio)
  end
  local function interval(entry)
    local found = entry.change or {}
    if found.ratio and (found.low or found.high) and found.low ~= found.high then
      local low = difference(out, found.low, found.ratio)
      local high = difference(out, found.high, found.ratio)
      return not (low == high and low:find "^[<>]") and { low .. " to " .. high, style = "dim" }
    end
  end
  local function judgement(entry)
    return entry.change and verdict(entry)
  end
  local confidence = format.percent(tonumber(result.confidence) or 0.99, 0)
  local heading = "value"
  for _, case in ipairs(result.cases) do
    for _, entry in ipairs(case.values) do
      heading = not entry.metric and "per iteration" or heading
    end
  end
  return {
    { title = heading, short = "value", cell = format.value },
    { title = "", need = 6, align = "r", cell = margin },
    { title = "per item", need = 7, cell = per_item },
    statistic("min", 3),
    statistic("median", 4),
    statistic("p99", 2),
    statistic("max", 1),
    { title = "change", align = "r", cell = change },
    { title = confidence .. " interval", need = 8, align = "r", cell = interval },
    { title = "", align = "l", cell = judgement },
  }
end

---@param column table
---@param lines pcrun.Line[]
---@param is_value boolean
local function fill(column, lines, is_value)
  for index, line in ipairs(lines) do
    local entry, cell = line.entry, nil
    if entry and entry.value then
      cell = column.cell(entry, line.case)
      cell = is_value and entry.status == "scaled" and "~" .. cell or cell
    elseif is_value and line.case then
      local missing = { entry and entry.status or "", style = "dim" }
      cell = line.case.error and { "failed", style = "red" } or missing
    end
    column[index] = cell or ""
  end
  column.width = column_width(column, column.align or "n")
end

---Drops empty columns, and then the least needed until the rest fit.
---@param all table[]
---@param room integer
---@return table[]
local function fit(all, room)
  for least = 0, math.huge do
    local kept, used, is_bare = {}, 0, true
    for _, column in ipairs(all) do
      if column.width > 0 and (column.need or math.huge) > least then
        column.shown = least > 4 and column.short or column.title
        used = used + GAP + math.max(column.width, width_of(column.shown))
        kept[#kept + 1], is_bare = column, is_bare and not column.need
      end
    end
    if used <= room or is_bare and least > 4 then
      return kept
    end
  end
  return all
end

---@param result pcrun.Result
---@param out pcrun.Out
---@param titles string[] of the keys
---@param align string of the keys
---@param lines pcrun.Line[]
local function write_lines(result, out, titles, align, lines)
  local all, room = columns(result, out), out.width - INDENT + GAP
  for index, column in ipairs(all) do
    fill(column, lines, index == 1)
  end
  for index, title in ipairs(titles) do
    local keys = {}
    for at, line in ipairs(lines) do
      keys[at] = line.keys[index] or ""
    end
    local width = math.max(width_of(title), column_width(keys, align:sub(index, index)))
    room = room - (width > 0 and width + GAP or 0)
  end
  local rows = { table.move(titles, 1, #titles, 1, {}) }
  for index, line in ipairs(lines) do
    rows[index + 1] = {}
    for place = 1, #titles do
      rows[index + 1][place] = line.keys[place] or ""
    end
  end
  for _, column in ipairs(fit(all, room)) do
    align = align .. (column.align or "n")
    for index, row in ipairs(rows) do
      row[#row + 1] = index == 1 and column.shown or column[index - 1]
    end
  end
  format.columns(out, rows, { align = align, header = true, indent = INDENT })
end

---The names of the values in order, and for each the entry of each case.
---@param cases pcrun.Case[]
---@return string[] names
---@return table<string, table> entries with `measured` set if any has a number
local function values_of(cases)
  local names, entries = {}, {}
  for _, case in ipairs(cases) do
    for _, entry in ipairs(case.values) do
      names[#names + 1] = not entries[entry.name] and entry.name or nil
      local row = entries[entry.name] or { first = entry }
      entries[entry.name], row[case] = row, row[case] or entry
      row.measured = row.measured or entry.value ~= nil
    end
  end
  return names, entries
end

---Cases that neither name nor parameters tell apart get a number.
---@param cases pcrun.Case[]
---@return table<pcrun.Case, string>
local function distinct_names(cases)
  local names, seen, varying = {}, {}, format.parameters(cases)
  for _, case in ipairs(cases) do
    local label = format.label(case, varying)
    seen[label] = (seen[label] or 0) + 1
    names[case] = (case.name or "") .. (seen[label] > 1 and (" #%d"):format(seen[label]) or "")
  end
  return names
end

---What to call each case. Long names, such as commands, are listed once and then numbered.
---@param out pcrun.Out
---@param cases pcrun.Case[]
---@return table<pcrun.Case, string> labels empty if all share one name
local function introduce(out, cases)
  local names, by_name, longest, name_of = {}, {}, 0, distinct_names(cases)
  for _, case in ipairs(cases) do
    local name = name_of[case]
    names[#names + 1] = not by_name[name] and name or nil
    by_name[name], longest = format.text(name), math.max(longest, width_of(name))
  end
  local _, fixed = format.parameters(cases)
  local title =
    format.label({ name = #names == 1 and names[1] or nil, params = cases[1].params }, fixed)
  if title ~= "" then
    format.paragraph(out, title, { style = "bold" })
  end
  local is_numbered = #names > 1 and longest > LONGEST_NAME + (out.width - 80) // 2
  for index, name in ipairs(is_numbered and names or {}) do
    format.paragraph(out, ("[%d] %s"):format(index, by_name[name]), { indent = INDENT })
    by_name[name] = ("[%d]"):format(index)
  end
  out:write((title ~= "" or is_numbered) and "\n" or "")
  local labels = {}
  for case, name in pairs(#names > 1 and name_of or {}) do
    labels[case] = by_name[name]
  end
  return labels
end

---@param result pcrun.Result
---@param out pcrun.Out
local function write_cases(result, out)
  local cases = result.cases
  local labels, varying = introduce(out, cases), format.parameters(cases)
  local names, entries = values_of(cases)
  local titles, align, lines = { "" }, "l", {}
  for index, key in ipairs(varying) do
    local is_text = false
    for _, case in ipairs(cases) do
      is_text = is_text or type((case.params or {})[key]) == "string"
    end
    titles[index + 1], align = key, align .. (is_text and "l" or "n")
  end
  local is_grouped = #names > 1 and #cases > 1
  titles[1] = #cases > 1 and not is_grouped and names[1] or ""

  local absent = {}
  for _, name in ipairs(names) do
    local row = entries[name]
    if #cases == 1 then
      lines[#lines + 1] = { keys = { name }, case = cases[1], entry = row.first }
    elseif is_grouped and row.measured then
      lines[#lines + 1] = lines[1] and { keys = {} } or nil
      lines[#lines + 1] = { keys = { { name, style = "bold" } } }
    elseif is_grouped then
      absent[#absent + 1] = { keys = { name }, case = {}, entry = row.first }
    end
    for _, case in ipairs(#cases > 1 and (row.measured or not is_grouped) and cases or {}) do
      local keys = { labels[case] or "" }
      keys[1] = is_grouped and keys[1] ~= "" and "  " .. keys[1] or keys[1]
      for index, key in ipairs(varying) do
        keys[index + 1] = format.param(key, (case.params or {})[key])
      end
      lines[#lines + 1] = { keys = keys, case = case, entry = row[case] }
    end
  end
  -- What no case measured takes a line each, together at the end.
  lines[#lines + 1] = lines[1] and absent[1] and { keys = {} } or nil
  table.move(absent, 1, #absent, #lines + 1, lines)
  if lines[1] then
    write_lines(result, out, titles, align, lines)
  end
end

local DISTURBANCES = {
  { "switched", "context switches" },
  { "migrated", "migrations" },
  { "stolen", "the hypervisor" },
}

---How much was run, and how much of that was disturbed.
---@param result pcrun.Result
---@return string?
local function effort(result)
  local fewest, most, processes, causes = math.maxinteger, 0, nil, {}
  for _, case in ipairs(result.cases) do
    local rounds = math.tointeger(case.rounds)
    fewest, most = math.min(fewest, rounds or fewest), math.max(most, rounds or most)
    processes = processes or math.tointeger(case.processes)
  end
  if most == 0 or result.paired == false then
    return nil
  end
  for _, kind in ipairs(DISTURBANCES) do
    local epochs = 0
    for _, case in ipairs(result.cases) do
      epochs = epochs + (type(case.disturbed) == "table" and tonumber(case.disturbed[kind[1]]) or 0)
    end
    causes[#causes + 1] = epochs > 0 and ("%s by %s"):format(format.number(epochs), kind[2]) or nil
  end
  return (fewest < most and format.number(fewest) .. " to " or "")
    .. counted(most, "round")
    .. (processes and (" in %d processes"):format(processes) or "")
    .. (causes[1] and "; epochs disturbed: " .. table.concat(causes, ", ") or "")
end

---@param result pcrun.Result
---@param out pcrun.Out
return function(result, out)
  if result.kind ~= "bench" then
    return format.named "table"(result, out)
  end
  out:write(out.first and "" or "\n")
  if #result.cases == 0 then
    out:write "no cases\n"
  else
    write_cases(result, out)
  end
  local notes = format.notes(result)
  table.insert(notes, 1, effort(result) or "")
  out:write(#notes + #notes[1] > 1 and "\n" or "")
  for _, note in ipairs(notes) do
    format.paragraph(out, note, { indent = INDENT, style = "dim" })
  end
end
