-- Pictures in the terminal: lines for a sweep, bars for a comparison, a timeline for samples.

local format = require("pcrun").format

---What each result is called: its title, or its number where titles do not tell them apart.
---@param results pcrun.Result[]
---@return string[]
local function names_of(results)
  local names, taken, are_distinct = {}, { [""] = true }, true
  for index, result in ipairs(results) do
    names[index] = format.title(result):gsub(" %b()$", "")
    are_distinct, taken[names[index]] = are_distinct and not taken[names[index]], true
  end
  if not are_distinct then
    for index in ipairs(results) do
      names[index] = "result " .. index
    end
  end
  return names
end

---Notes that all the results have come once. The others say whose they are.
---@param results pcrun.Result[]
---@return string[]
local function notes_of(results)
  local lists, holders, lines, names = {}, {}, {}, names_of(results)
  for index, result in ipairs(results) do
    lists[index] = {}
    for _, note in ipairs(format.notes(result)) do
      if not lists[index][note] then
        table.insert(lists[index], note)
        lists[index][note], holders[note] = true, (holders[note] or 0) + 1
      end
    end
  end
  for index, list in ipairs(lists) do
    for _, note in ipairs(list) do
      if holders[note] < #results then
        lines[#lines + 1] = ("%s: %s"):format(names[index], note)
      elseif index == 1 then
        lines[#lines + 1] = note
      end
    end
  end
  return lines
end

---@param out pcrun.Out
return function(_, out)
  -- Results that are reported together share their charts.
  if out.index > 1 then
    return
  end
  local charts = format.charts(out.results, { whole = true })
  for index, chart in ipairs(charts) do
    out:write(index == 1 and out.first and "" or "\n")
    format.plot(out, chart)
  end
  out:write(#charts == 0 and "nothing was measured that could be plotted\n" or "")

  for index, note in ipairs(notes_of(out.results)) do
    format.paragraph(out:write(index == 1 and "\n" or ""), note, { indent = 2, style = "dim" })
  end
end
