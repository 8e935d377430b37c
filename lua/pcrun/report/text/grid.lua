-- Cases as rows and their values as columns.

local labels = require "pcrun.result.labels"
local numbers = require "pcrun.base.numbers"

local per_unit = require("pcrun.result.case").per

local grid = {}

---The names of the values that any of these cases has, in order.
---@param cases pcrun.Case[]
---@return string[] names
---@return table<string, boolean> measured whether any case has a number for it
function grid.names(cases)
  local names, measured = {}, {}
  for _, case in ipairs(cases) do
    for _, entry in ipairs(case.values or {}) do
      names[#names + 1] = measured[entry.name] == nil and entry.name or nil
      measured[entry.name] = measured[entry.name] or entry.value ~= nil
    end
  end
  return names, measured
end

---@param cases pcrun.Case[]
---@return pcrun.Cell[][] rows
---@return string align
local function leading_columns(cases)
  local varying = labels.parameters(cases)
  local rows, align = { { "", table.unpack(varying) } }, { "l" }
  local named = #varying == 0
  for at, case in ipairs(cases) do
    rows[at + 1] = { labels.case(case, {}) }
    named = named or rows[at + 1][1] ~= rows[2][1]
    for index, key in ipairs(varying) do
      local value = (case.params or {})[key]
      rows[at + 1][index + 1] = labels.param(key, value)
      align[index + 1] = type(value) == "string" and "l" or align[index + 1] or "n"
    end
  end
  if not named then
    table.remove(align, 1)
    for _, row in ipairs(rows) do
      table.remove(row, 1)
    end
  end
  return rows, table.concat(align)
end

---@param case pcrun.Case
---@param entry pcrun.Entry?
---@param value number?
---@return pcrun.Cell
local function value_cell(case, entry, value)
  if entry and value then
    return (entry.status == "scaled" and "~" or "") .. numbers.quantity(value, entry.unit)
  elseif case.error then
    return { "failed", style = "red" }
  end
  return { entry and not entry.value and numbers.value(entry) or "", style = "dim" }
end

---@param entry pcrun.Entry?
---@return pcrun.Cell?
local function interval_cell(entry)
  if entry and entry.low and entry.high then
    local low, high = entry.low, entry.high
    local range = numbers.quantity(low, entry.unit) .. " to " .. numbers.quantity(high, entry.unit)
    return { range, style = "dim" }
  end
end

---@param entry pcrun.Entry?
---@return pcrun.Cell?
local function change_cell(entry)
  local change = entry and entry.change
  if not (entry and change) then
    return nil
  end
  local words = { change.ratio and numbers.change(change.ratio) }
  if change.low and change.high then
    words[#words + 1] = ("(%s to %s)"):format(
      numbers.change(change.low),
      numbers.change(change.high)
    )
  end
  words[#words + 1] = change.verdict
  local better = entry.better or entry.unit == "ns" and "lower"
  local is_shown = better and (change.verdict == "lower" or change.verdict == "higher")
  local style = is_shown and (change.verdict == better and "green" or "red") or nil
  return { table.concat(words, " "), style = style }
end

---Adds a column, unless `cell_of` has nothing for any case.
---@param rows pcrun.Cell[][]
---@param title string
---@param cell_of fun(index: integer): pcrun.Cell?
local function add_column(rows, title, cell_of)
  local cells = {}
  for index = 1, #rows - 1 do
    cells[index + 1] = cell_of(index)
  end
  for at, row in ipairs(next(cells) and rows or {}) do
    row[#row + 1] = at == 1 and title or cells[at] or ""
  end
end

---Adds a column for each value. What no case measured is left to the notes, unless that is all.
---@param rows pcrun.Cell[][]
---@param result pcrun.Result
---@param cases pcrun.Case[]
---@param per "iteration"|"item"?
function grid.add_values(rows, result, cases, per)
  local names, measured = grid.names(cases)
  local any, by_name = false, {}
  for _, name in ipairs(names) do
    any, by_name[name] = any or measured[name], {}
  end
  for index, case in ipairs(cases) do
    for _, entry in ipairs(case.values) do
      by_name[entry.name][index] = by_name[entry.name][index] or entry
    end
  end
  for _, name in ipairs(names) do
    local entries, values, is_telling = by_name[name], {}, not (any or per)
    for index, entry in pairs(entries) do
      values[index] = per and per_unit(result, cases[index], entry, per)
        or not per and entry.value
        or nil
      -- Zeros per item only repeat the totals.
      is_telling = is_telling or values[index] ~= nil and not (per and values[index] == 0)
    end
    if is_telling then
      add_column(rows, name, function(index)
        return value_cell(cases[index], entries[index], values[index])
      end)
    end
    if not per then
      add_column(rows, "interval", function(index)
        return interval_cell(entries[index])
      end)
      add_column(rows, "change", function(index)
        return change_cell(entries[index])
      end)
    end
  end
end

---A row of titles and then a row a case, with a layout for pc.format.columns.
---@param result pcrun.Result
---@param options { cases: pcrun.Case[]?, per: "iteration"|"item"? }?
---@return pcrun.Cell[][] rows
---@return pcrun.Layout layout
function grid.build(result, options)
  local cases = options and options.cases or result.cases
  local rows, align = leading_columns(cases)
  grid.add_values(rows, result, cases, options and options.per)
  return rows, { align = align .. "n", header = true, keys = #align }
end

return grid
