-- The report of `pcrun stat`: counts with a derived figure beside each, and elapsed time last.

local format = require("pcrun").format

local INDENT = 2
-- Least widths, so that one interval's rows line up with the next one's.
local COUNT_WIDTH, UNIT_WIDTH, BESIDE_WIDTH = 15, 4, 9

local GAPS = { unsupported = "not supported", ["not-counted"] = "not counted" }

---@type any[][]
local FOOTER = {
  { "user_time", "user", "msec", 1e6 },
  { "system_time", "system", "msec", 1e6 },
  { "max-rss", "peak memory", "MiB", 2 ^ 20 },
  { "time", "time elapsed", "msec", 1e6 },
}

local IN_FOOTER = { user_time = true, system_time = true, ["max-rss"] = true, time = true }

---@param text string
---@param width integer
---@return string
local function widened(text, width)
  return (" "):rep(width - #text) .. text
end

---@param cell pcrun.Cell
---@return pcrun.Cell
local function trimmed(cell)
  return type(cell) == "string" and cell:match "^ *(.*)" or { trimmed(cell[1]), style = cell.style }
end

---@param row pcrun.CountRow
---@return pcrun.Cell
local function count_cell(row)
  local value, status = row.value, row.entry.status
  if not value then
    return { widened(GAPS[status] or format.text(status), COUNT_WIDTH), style = "dim" }
  elseif row.unit == "msec" or row.unit == "MiB" then
    return widened(format.number(value, 2), COUNT_WIDTH)
  end
  return widened(format.number(math.tointeger(value) or value), COUNT_WIDTH)
end

---@param beside pcrun.Beside?
---@return pcrun.Cell
local function beside_cell(beside)
  if not beside then
    return ""
  end
  local figure = (beside.is_estimate and "~" or "")
    .. format.number(beside.value, beside.decimals)
    .. (beside.is_percent and "%" or "")
  return { widened(figure, BESIDE_WIDTH) .. " " .. beside.unit, style = "cyan" }
end

---@param entry pcrun.Entry
---@param out pcrun.Out
---@return pcrun.Cell
local function remark_cell(entry, out)
  local remarks = {}
  if entry.spread then
    remarks[1] = (out.unicode and "±" or "+-") .. format.percent(entry.spread, 2)
  end
  if entry.status == "scaled" then
    remarks[#remarks + 1] = entry.coverage and ("(%s)"):format(format.percent(entry.coverage))
      or "(scaled)"
  elseif entry.status == "simulated" then
    remarks[#remarks + 1] = "simulated"
  end
  return { table.concat(remarks, " "), style = entry.status ~= "exact" and "yellow" or nil }
end

---@param part table
---@return string
local function part_cell(part)
  if part.cpus then
    return ("%s (%s)"):format(part.name, format.counted(#part.cpus, "CPU"))
  end
  return part.cpu and "CPU" .. part.cpu or part.tid and ("%s-%d"):format(part.name, part.tid) or ""
end

---@param row pcrun.CountRow
---@param name string
---@param span pcrun.Case
---@param out pcrun.Out
---@return pcrun.Cell[]
local function cells_of(row, name, span, out)
  local part, unit = row.part or {}, row.value and row.unit or ""
  return {
    span.start and widened(format.number((span.start + span.time) / 1e9, 3), 8) .. " s" or "",
    part_cell(part),
    count_cell(row),
    unit .. (" "):rep(UNIT_WIDTH - #unit),
    name,
    beside_cell(row.beside),
    remark_cell(row.entry, out),
  }
end

---The times and peak memory that the case has. Elapsed time is known even if it was not asked for.
---@param case pcrun.Case
---@param out pcrun.Out
---@return pcrun.Cell[][]
local function footer_of(case, out)
  local entries = { time = case.time and { value = case.time, status = "exact" } }
  for _, entry in ipairs(case.values) do
    entries[entry.name] = entry
  end
  local rows = {}
  for _, line in ipairs(FOOTER) do
    local name, title, unit, factor = table.unpack(line)
    local entry = entries[name]
    if entry then
      local row = { entry = entry, value = entry.value and entry.value / factor, unit = unit }
      table.insert(rows, cells_of(row, title, case, out))
    end
  end
  return rows
end

---@param span pcrun.Case a case or an interval
---@param out pcrun.Out
---@return pcrun.Cell[][]
local function body_of(span, out)
  local rows = {}
  for _, row in ipairs(format.counts(span)) do
    if not IN_FOOTER[row.entry.name] then
      table.insert(rows, cells_of(row, row.entry.name, span, out))
    end
  end
  return rows
end

---@param case pcrun.Case
---@return string
local function heading_of(case)
  local facts = { case.runs and ("mean of %s runs"):format(format.number(case.runs)) }
  if (case.iterations or 1) > 1 then
    facts[#facts + 1] = format.number(case.iterations) .. " iterations"
  end
  if case.exit and case.exit ~= 0 then
    table.insert(facts, "exit status " .. case.exit)
  end
  local circumstances = #facts > 0 and " (" .. table.concat(facts, ", ") .. ")" or ""
  local during = case.scope and case.scope ~= case.name and case.scope .. " during " or ""
  return (case.intervals and "Totals for " or "Counts for ")
    .. during
    .. format.label({ name = case.name, params = case.params }, nil, { case })
    .. circumstances
end

---Each note is written once, however many intervals repeat it.
---@param result pcrun.Result
---@param out pcrun.Out
local function write_notes(result, out)
  local is_first = true
  out.state.noted = out.state.noted or {}
  for _, note in ipairs(format.notes(result)) do
    local gist = note:gsub("[%d.]+%%", "")
    if not (out.state.noted[gist] and result.cases[1].start) then
      local style = note:find ": failed: " and "red" or "dim"
      format.paragraph(out:write(is_first and "\n" or ""), note, { indent = INDENT, style = style })
      out.state.noted[gist], is_first = true, false
    end
  end
end

---@param rows pcrun.Cell[][]
---@param out pcrun.Out
local function write_rows(rows, out)
  format.columns(out, rows, { align = "rlrllll", indent = INDENT })
end

---@param case pcrun.Case
---@param out pcrun.Out
---@param is_simulated boolean
local function write_counts(case, out, is_simulated)
  if not case.start or case.start == 0 then
    format.paragraph(out:write "\n", heading_of(case), { style = "bold" })
  end
  for _, part in ipairs(case.parts or {}) do
    if part.start then
      write_rows(body_of(part, out), out:write "\n")
    end
  end
  local rows = body_of(case, out)
  -- With no intervals to line up and no units, the room goes to the marks.
  if is_simulated then
    for _, row in ipairs(rows) do
      row[3], row[4], row[6] = trimmed(row[3]), trimmed(row[4]), trimmed(row[6])
    end
  elseif case.runs and case.parts then
    for _, row in ipairs(rows) do
      row[3] = trimmed(row[3])
    end
  end
  if #rows > 0 then
    write_rows(rows, out:write((#rows > 1 or (case.start or 0) == 0) and "\n" or ""))
  end
end

---@param result pcrun.Result
---@param out pcrun.Out
return function(result, out)
  if result.kind ~= "count" or #result.cases ~= 1 then
    return format.named "table"(result, out)
  end
  local case = result.cases[1]
  write_counts(case, out, result.simulation ~= nil)
  write_notes(result, out)
  local footer = case.start and {} or footer_of(case, out)
  if #footer > 0 then
    write_rows(footer, out:write "\n")
  end
end
