-- The default report: aligned columns for a person to read.

local format = require("pcrun").format

local OTHER_KINDS = { bench = "comparison", profile = "profile" }
local INDENT = 2

---@param number number
---@param noun string
---@return string
local function counted(number, noun)
  local amount = format.number(math.tointeger(number) or number)
  return ("%s %s%s"):format(amount, noun, number == 1 and "" or "s")
end

---@param case pcrun.Case
---@return string
local function circumstances(case)
  local facts, iterations = {}, case.iterations or 1
  if iterations ~= 1 then
    facts[1] = counted(iterations, "iteration")
  end
  if (case.items or 0) > 1 then
    facts[1] = (facts[1] and facts[1] .. " of " or "") .. counted(case.items, "item")
  end
  facts[#facts + 1] = case.signal and "killed by " .. format.text(case.signal)
  facts[#facts + 1] = case.exit and case.exit ~= 0 and "exit status " .. format.text(case.exit)
    or nil
  return table.concat(facts, ", ")
end

---@param entry pcrun.Entry
---@return string
local function remark(entry)
  local remarks = {}
  if entry.status == "scaled" then
    remarks[1] = entry.coverage and "scaled from " .. format.percent(entry.coverage) or "scaled"
  elseif entry.status == "simulated" then
    remarks[1] = "simulated"
  end
  if entry.value and (entry.levels == "user" or entry.levels == "kernel") then
    remarks[#remarks + 1] = entry.levels .. " only"
  end
  return table.concat(remarks, ", ")
end

---Which of "iteration" and "item" say something that the totals do not.
---@param cases pcrun.Case[]
---@return string[]
local function divisors(cases)
  local iterations, items = false, false
  for _, case in ipairs(cases) do
    iterations = iterations or (case.iterations or 1) > 1
    items = items or (case.items or 0) > 1
  end
  local list = { iterations and "iteration" or nil }
  list[#list + 1] = items and "item" or nil
  return list
end

---One case: a row a value.
---@param result pcrun.Result
---@param out pcrun.Out
local function write_single(result, out)
  local case, pers = result.cases[1], divisors(result.cases)
  local rows = {}
  if #pers > 0 then
    rows[1] = { "", "total", "per " .. pers[1], pers[2] and "per " .. pers[2] }
  end
  for _, entry in ipairs(case.values) do
    local row = { entry.name, { format.value(entry), style = not entry.value and "dim" or nil } }
    for _, per in ipairs(pers) do
      local share = format.per(result, case, entry, per)
      row[#row + 1] = share and format.quantity(share, entry.unit) or ""
    end
    row[#row + 1] = { remark(entry), style = "yellow" }
    rows[#rows + 1] = row
  end
  local align = "ln" .. ("n"):rep(#pers) .. "l"
  format.columns(out, rows, { align = align, header = #pers > 0, indent = INDENT })
end

---A row a case or part.
---@param result pcrun.Result
---@param out pcrun.Out
---@param title string?
---@param options table
local function write_grid(result, out, title, options)
  local rows, layout = format.grid(result, options)
  if title and #rows[1] == layout.keys then
    return
  elseif title then
    format.paragraph(out:write "\n", title, { indent = INDENT, style = "bold" })
  end
  layout.indent = INDENT
  format.columns(out, rows, layout)
end

---The name, parameters and circumstances that all cases share.
---@param cases pcrun.Case[]
---@return string title
---@return string facts
local function heading(cases)
  local first = cases[1]
  local name, facts = first.name, circumstances(first)
  for _, case in ipairs(cases) do
    name = case.name == name and name or nil
    facts = circumstances(case) == facts and facts or ""
  end
  local _, fixed = format.parameters(cases)
  return format.label({ name = name, params = first.params }, fixed), facts
end

---@param result pcrun.Result
---@param out pcrun.Out
local function write_cases(result, out)
  local cases = result.cases
  local title, facts = heading(cases)
  title = title .. (facts == "" and "" or title == "" and facts or " (" .. facts .. ")")
  if title ~= "" then
    format.paragraph(out, title, { style = "bold" })
    out:write(#cases[1].values + #cases > 1 and "\n" or "")
  end
  if #cases == 1 then
    write_single(result, out)
  else
    write_grid(result, out, nil, {})
    for _, per in ipairs(divisors(cases)) do
      write_grid(result, out, "per " .. per, { per = per })
    end
  end
  local varying = format.parameters(cases)
  for _, case in ipairs(cases) do
    if case.parts and #case.parts > 0 then
      local whose = #cases > 1 and " of " .. format.label(case, varying) or ""
      write_grid(result, out, "parts" .. whose, { cases = case.parts })
    end
  end
end

---@param result pcrun.Result
---@param out pcrun.Out
return function(result, out)
  if OTHER_KINDS[result.kind] then
    return format.named(OTHER_KINDS[result.kind])(result, out)
  end
  out:write(out.first and "" or "\n")
  if #result.cases == 0 then
    out:write "no cases\n"
  else
    write_cases(result, out)
  end
  for index, note in ipairs(format.notes(result)) do
    format.paragraph(out:write(index == 1 and "\n" or ""), note, { indent = INDENT, style = "dim" })
  end
end
