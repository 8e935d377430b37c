-- pc.format.intervals: counts that were reported one interval at a time, as one table.

local counts = require "pcrun.report.text.counts"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"

local intervals = {}

---@param row pcrun.CountRow?
---@return pcrun.Cell
local function cell_of(row)
  if not row then
    return ""
  end
  local entry, beside = row.entry, row.beside
  local value = { numbers.value(entry), style = not entry.value and "dim" or nil }
  if entry.status == "scaled" then
    local coverage = entry.coverage and (" (%s)"):format(numbers.percent(entry.coverage)) or ""
    value = { "~" .. numbers.quantity(entry.value, entry.unit) .. coverage, style = "yellow" }
  end
  if not beside then
    return value
  end
  local figure = (beside.is_estimate and "~" or "") .. numbers.number(beside.value, beside.decimals)
  value.detail = figure .. (beside.is_percent and "% " or " ") .. beside.unit
  return value
end

---A row for each interval, or for each of its parts, with stat's derived figure as a `detail`.
---@param spans pcrun.Case[]
---@return pcrun.Table
---@return string? remark what its rates are divided by
function intervals.table(spans)
  local lines, names, has_rates = {}, {}, false
  for _, span in ipairs(spans) do
    local line_of = {}
    for _, row in ipairs(counts.rows(span)) do
      local owner, name = row.part or span, row.entry.name
      if not line_of[owner] then
        line_of[owner] = { span = span, part = row.part, rows = {} }
        table.insert(lines, line_of[owner])
      end
      -- An event that was asked for twice has two columns.
      while line_of[owner].rows[name] do
        name = name .. " "
      end
      line_of[owner].rows[name] = row
      table.insert(names, name)
      has_rates = has_rates or row.beside ~= nil and row.beside.unit:find "/sec$" ~= nil
    end
  end
  names = tables.distinct(names)
  local rows = { tables.append({ "until", "" }, names) }
  for index, line in ipairs(lines) do
    local ending = numbers.number((line.span.start + (line.span.time or 0)) / 1e9, 3) .. " s"
    rows[index + 1] = { ending, line.part and counts.part_name(line.part) or "" }
    for _, name in ipairs(names) do
      table.insert(rows[index + 1], cell_of(line.rows[name]))
    end
  end
  local clock = tables.map(names, function(name)
    return name:match "^task%-clock" or name:match "^cpu%-clock"
  end)[1]
  local remark = "In the table, /sec is per second of %s, not of elapsed time."
  return { rows = rows, align = "rln", header = true, keys = 2 },
    has_rates and remark:format(clock or "CPU time") or nil
end

return intervals
