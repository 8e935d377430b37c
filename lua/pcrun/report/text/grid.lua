-- pc.format.grid: the one table that compares cases. A line names a case; columns show its values.

local labels = require "pcrun.result.labels"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"

local per_unit = require("pcrun.result.case").per

local grid = {}

local GAP = 2

---One value across cases, with each case's entry under the case.
---@class pcrun.Value
---@field name string
---@field first pcrun.Entry
---@field measured boolean whether any case has a number for it
---@field [pcrun.Case] pcrun.Entry

---@class pcrun.GridLine
---@field name pcrun.Cell?
---@field case pcrun.Case?
---@field entry pcrun.Entry?

---@class pcrun.GridColumn
---@field title string
---@field align string? "n" by default
---@field value pcrun.Value? whose entries it shows; by default each line's own
---@field cell (fun(entry: pcrun.Entry, case: pcrun.Case): pcrun.Cell?)? by default the value itself
---@field per "iteration"|"item"? divides that value
---@field need integer? when room is short, the least needed goes first
---@field short string? a title to take at that point, in place of going
---@field [integer] pcrun.Cell once it is filled

---The values that any of these cases has, in order.
---@param cases pcrun.Case[]
---@return pcrun.Value[]
function grid.values(cases)
  local values, by_name = {}, {}
  for _, case in ipairs(cases) do
    for _, entry in ipairs(case.values) do
      if not by_name[entry.name] then
        by_name[entry.name] = { name = entry.name, first = entry }
        table.insert(values, by_name[entry.name])
      end
      local value = by_name[entry.name]
      value[case], value.measured = value[case] or entry, value.measured or entry.value ~= nil
    end
  end
  return values
end

---@param entry pcrun.Entry
---@return pcrun.Cell?
local function interval_cell(entry)
  if entry.low and entry.high then
    local low = numbers.quantity(entry.low, entry.unit)
    return { low .. " to " .. numbers.quantity(entry.high, entry.unit), style = "dim" }
  end
end

---@param entry pcrun.Entry
---@return pcrun.Cell?
local function change_cell(entry)
  local change = entry.change
  if not change then
    return nil
  end
  local words = { change.ratio and numbers.change(change.ratio) }
  if change.low and change.high then
    local low, high = numbers.change(change.low), numbers.change(change.high)
    table.insert(words, ("(%s to %s)"):format(low, high))
  end
  if change.verdict then
    table.insert(words, change.verdict)
  end
  local better = entry.better or entry.unit == "ns" and "lower"
  local is_shown = better and (change.verdict == "lower" or change.verdict == "higher")
  local style = is_shown and (change.verdict == better and "green" or "red") or nil
  return { table.concat(words, " "), style = style }
end

---A value, its interval and its change.
---@param title string
---@param value pcrun.Value? by default each line's own entry
---@return pcrun.GridColumn[]
function grid.judged_columns(title, value)
  return {
    { title = title, value = value },
    { title = "interval", value = value, cell = interval_cell },
    { title = "change", value = value, cell = change_cell },
  }
end

---A column for each value. What no case measured is left to the notes, unless that is all.
---@param result pcrun.Result
---@param cases pcrun.Case[]
---@param options pcrun.GridOptions
---@return pcrun.GridColumn[]
local function value_columns(result, cases, options)
  local columns, values, per = {}, options.values or grid.values(cases), options.per
  local is_any_measured = tables.positions(tables.column(values, "measured"))[true]
  for _, value in ipairs(values) do
    -- Zeros per item only repeat the totals.
    local function is_telling(case)
      return per and value[case] and (per_unit(result, case, value[case], per) or 0) ~= 0
    end
    if tables.filter(cases, is_telling)[1] then
      table.insert(columns, { title = value.name, value = value, per = per })
    elseif not per and (value.measured or not is_any_measured) then
      tables.append(columns, grid.judged_columns(value.name, value))
    end
  end
  return columns
end

---@param result pcrun.Result
---@param column pcrun.GridColumn
---@param line pcrun.GridLine
---@return pcrun.Cell?
local function cell_of(result, column, line)
  local case = line.case or {}
  local entry = column.value and column.value[case] or line.entry
  if entry and entry.value and column.cell then
    return column.cell(entry, case)
  elseif column.cell then
    return nil
  end
  local number = entry and entry.value
  if entry and column.per then
    number = per_unit(result, case, entry, column.per)
  end
  if entry and number then
    return (entry.status == "scaled" and "~" or "") .. numbers.quantity(number, entry.unit)
  elseif case.error then
    return { "failed", style = "red" }
  end
  return { entry and not entry.value and numbers.value(entry) or "", style = "dim" }
end

---The lines' names, and the parameters in which the cases differ.
---@param cases pcrun.Case[]
---@param lines pcrun.GridLine[]
---@param title string
---@return pcrun.GridColumn[]
local function key_columns(cases, lines, title)
  local columns = { { title = title, align = "l" } }
  for at, line in ipairs(lines) do
    columns[1][at] = line.name or ""
  end
  for _, key in ipairs((labels.parameters(cases))) do
    local column = { title = key }
    for at, line in ipairs(lines) do
      local value = line.case and (line.case.params or {})[key]
      column[at] = labels.reads(line.case or {}, key) and labels.param(key, value) or "-"
      column.align = type(value) == "string" and "l" or column.align
    end
    table.insert(columns, column)
  end
  return columns
end

---With the gap after it. Numbers, and words in their place, line up where the units start.
---@param column pcrun.GridColumn
---@return integer
local function width_of(column)
  local before, after = 0, 0
  for _, cell in ipairs(column) do
    local text = type(cell) == "table" and cell[1] or cell --[[@as string]]
    local number = text:match "^[-+<~]?%d[%d,.]*e[-+]%d+" or text:match "^[-+<~]?%d[%d,.]*"
    local width = utf8.len(text) or #text
    local head = (column.align or "n") == "n" and number and #number or width
    before, after = math.max(before, head), math.max(after, width - head)
  end
  local width = math.max(before + after, utf8.len(column.title) or #column.title)
  return width > 0 and width + GAP or 0
end

---Drops the least needed columns until the rest fit, or none can go.
---@param columns pcrun.GridColumn[]
---@param room integer
local function fit(columns, room)
  local needs = tables.distinct(tables.column(columns, "need"))
  table.sort(needs)
  for _, need in ipairs(needs) do
    local used = -GAP
    for _, column in ipairs(columns) do
      used = used + width_of(column)
    end
    if used <= room then
      return
    end
    for index = #columns, 1, -1 do
      local column = columns[index]
      if column.need == need and column.short then
        column.title = column.short
      elseif column.need == need then
        table.remove(columns, index)
      end
    end
  end
end

---@class pcrun.GridOptions
---@field cases pcrun.Case[]?
---@field values pcrun.Value[]? those that get columns; by default all
---@field per "iteration"|"item"?
---@field lines pcrun.GridLine[]? by default one for each case
---@field columns pcrun.GridColumn[]? by default each value, with its interval and change
---@field title string? above the lines' names
---@field width integer? to fit

---A row of titles and then a row a line, with a layout for pc.format.columns.
---@param result pcrun.Result
---@param options pcrun.GridOptions?
---@return pcrun.Cell[][] rows
---@return pcrun.Layout layout
function grid.build(result, options)
  options = options or {}
  local cases = options.cases or result.cases
  local lines = options.lines
    or tables.map(cases, function(case)
      return { name = labels.filled(case, {}), case = case }
    end)
  local columns = key_columns(cases, lines, options.title or "")
  local names = tables.map(cases, function(case)
    return labels.case(case, {})
  end)
  if not options.lines and #columns > 1 and #tables.distinct(names) == 1 then
    table.remove(columns, 1)
  end
  local keys = #columns
  for _, given in ipairs(options.columns or value_columns(result, cases, options)) do
    local column, is_empty = tables.merge({}, given), given.cell ~= nil
    for at, line in ipairs(lines) do
      local cell = cell_of(result, column, line)
      column[at], is_empty = cell or "", is_empty and not cell
    end
    if not is_empty then
      table.insert(columns, column)
    end
  end
  if options.width then
    fit(columns, options.width)
  end

  local rows, align = { tables.column(columns, "title") }, ""
  for at in ipairs(lines) do
    rows[at + 1] = tables.column(columns, at)
  end
  for _, column in ipairs(columns) do
    align = align .. (column.align or "n")
  end
  if options.columns then
    return rows, { align = align, header = true }
  end
  return rows, { align = align:sub(1, keys) .. "n", header = true, keys = keys }
end

return grid
