-- The default report of a bench result: each value for each case, and how it differs.

local format = require("pcrun").format

local INDENT = 2
local LONGEST_NAME = 24
-- What the columns of a change take, which long names can have where nothing is compared.
local CHANGE_WIDTH = 32

---@param entry pcrun.Entry
---@return pcrun.Cell?
local function verdict(entry)
  local word, better = (entry.change or {}).verdict, entry.better or not entry.metric and "lower"
  if word ~= "lower" and word ~= "higher" then
    return word and { word, style = word == "unclear" and "yellow" or nil }
  end
  return { word, style = not better and "bold" or word == better and "green" or "red" }
end

---@param field string
---@param need integer
---@param of_many boolean whether an epoch has many iterations, which even out each other's extremes
---@return pcrun.GridColumn
local function statistic(field, need, of_many)
  local function cell(entry)
    -- Where every epoch read the same, these would only repeat the value. Those of calls have rows.
    local is_telling = entry.min ~= entry.max and entry.quantiles_of ~= "calls"
    local value = is_telling and not (of_many and field == "p99") and entry[field]
    return type(value) == "number" and { format.quantity(value, entry.unit), style = "dim" }
  end
  return { title = of_many and "epoch " .. field or field, need = need, cell = cell }
end

---The columns after the keys. Those with the least `need` go first when room is short.
---@param result pcrun.Result
---@param out pcrun.Out
---@return pcrun.GridColumn[]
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
    return ratio and format.difference(ratio, ratio, out.unicode)
  end
  local function interval(entry)
    local found = entry.change or {}
    if found.ratio and (found.low or found.high) and found.low ~= found.high then
      local low = format.difference(found.low, found.ratio, out.unicode)
      local high = format.difference(found.high, found.ratio, out.unicode)
      return not (low == high and low:find "^[<>]") and { low .. " to " .. high, style = "dim" }
    end
  end
  local function label(entry, case)
    local is_shown = type(case.label) == "string" and entry == case.values[1]
    return is_shown and { format.text(case.label), style = "dim" }
  end
  local confidence = format.percent(tonumber(result.confidence) or 0.99, 0)
  local heading, of_many = "value", false
  for _, case in ipairs(result.cases) do
    of_many = of_many or (tonumber(case.epoch) or 1) > 1
    for _, entry in ipairs(case.values) do
      heading = not entry.metric and "per iteration" or heading
    end
  end
  return {
    { title = heading, short = "value", need = 5 },
    { title = "", need = 6, align = "r", cell = margin },
    { title = "per item", need = 7, cell = per_item },
    statistic("min", 3, of_many),
    statistic("median", 4, of_many),
    statistic("p99", 2, of_many),
    statistic("max", 1, of_many),
    { title = "change", align = "r", cell = change },
    { title = confidence .. " interval", need = 8, align = "r", cell = interval },
    { title = "", align = "l", cell = verdict },
    { title = "label", need = 9, align = "l", cell = label },
  }
end

---What to call each case: nothing, if all share one name. Cases that neither name nor parameters
---tell apart get a number. Long names, such as commands, are listed once and then numbered.
---@param out pcrun.Out
---@param cases pcrun.Case[]
---@return table<pcrun.Case, string>
local function introduce(out, cases)
  local varying, fixed = format.parameters(cases)
  local names, number_of, name_of, cases_of, seen, longest = {}, {}, {}, {}, {}, 0
  for _, case in ipairs(cases) do
    local label = format.label({ name = case.name, params = case.params }, varying)
    seen[label] = (seen[label] or 0) + 1
    local name = (case.name or "") .. (seen[label] > 1 and (" #%d"):format(seen[label]) or "")
    if not number_of[name] then
      table.insert(names, name)
      number_of[name], cases_of[name] = #names, {}
    end
    table.insert(cases_of[name], case)
    name_of[case], longest = name, math.max(longest, utf8.len(name) or #name)
  end
  local shared = { name = #names == 1 and names[1] or nil, params = cases[1].params }
  local title = format.label(shared, fixed, cases)
  format.paragraph(out, title, { style = "bold" })
  local room = LONGEST_NAME + (out.width - 80) // 2 + CHANGE_WIDTH
  for _, case in ipairs(cases) do
    if case.baseline then
      room = room - CHANGE_WIDTH
      break
    end
  end
  local is_numbered = #names > 1 and longest > room
  if is_numbered then
    for index, name in ipairs(names) do
      local label = format.label({ name = name }, {}, cases_of[name])
      format.paragraph(out, ("[%d] %s"):format(index, label), { indent = INDENT })
    end
  end
  out:write((title ~= "" or is_numbered) and "\n" or "")
  for case, name in pairs(name_of) do
    local label = is_numbered and ("[%d]"):format(number_of[name])
      or format.label({ name = name }, {}, { case })
    name_of[case] = #names > 1 and label or ""
  end
  return name_of
end

---Each value as a heading over its cases. What no case measured takes a line each, at the end.
---@param values pcrun.Value[]
---@param cases pcrun.Case[]
---@param names table<pcrun.Case, string>
---@return pcrun.GridLine[]
local function grouped_lines(values, cases, names)
  local lines, absent = {}, {}
  for _, value in ipairs(values) do
    if value.measured then
      table.insert(lines, { name = { value.name, style = "bold" } })
      for _, case in ipairs(cases) do
        local name = names[case] ~= "" and "  " .. names[case] or ""
        -- A suite's cases each have their own counters.
        if value[case] or #case.values == 0 and value == values[1] then
          table.insert(lines, { name = name, case = case, entry = value[case] })
        end
      end
      table.insert(lines, {})
    else
      table.insert(absent, { name = value.name, entry = value.first })
    end
  end
  if #absent == 0 then
    table.remove(lines)
  end
  return table.move(absent, 1, #absent, #lines + 1, lines)
end

---@param result pcrun.Result
---@param out pcrun.Out
local function write_cases(result, out)
  local cases, lines, title = result.cases, {}, ""
  local names, values = introduce(out, cases), format.values(cases)
  if #values == 0 then
    return
  elseif #cases == 1 then
    for index, value in ipairs(values) do
      lines[index] = { name = value.name, case = cases[1], entry = value.first }
    end
  elseif #values == 1 then
    title = values[1].name
    for index, case in ipairs(cases) do
      lines[index] = { name = names[case], case = case, entry = values[1][case] }
    end
  else
    lines = grouped_lines(values, cases, names)
  end
  local rows, layout = format.grid(
    result,
    { title = title, lines = lines, columns = columns(result, out), width = out.width - INDENT }
  )
  layout.indent = INDENT
  format.columns(out, rows, layout)
end

---@param out pcrun.Out
---@param explaining pcrun.Explaining
local function write_explanation(out, explaining)
  format.paragraph(out, format.text(explaining.opening), { style = "bold" })
  format.paragraph(out, format.text(explaining.kind or ""))
  local causes = explaining.causes
  if causes then
    -- Names matter more than "before" and "after".
    local layout = { align = causes.align, header = true, indent = INDENT, optional = { 3, 4 } }
    format.columns(out:write "\n", causes.rows, layout)
  end
  for _, listing in ipairs(explaining.listings) do
    format.paragraph(out:write "\n", format.text(listing.title), { indent = INDENT })
    format.columns(out, listing.rows, { align = "rlrl", indent = 2 * INDENT, is_source = true })
  end
  out:write "\n"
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
    if epochs > 0 then
      table.insert(causes, ("%s by %s"):format(format.number(epochs), kind[2]))
    end
  end
  return (fewest < most and format.number(fewest) .. " to " or "")
    .. format.counted(most, "round")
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
  for _, explaining in ipairs(format.explanations(result)) do
    write_explanation(out, explaining)
  end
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
