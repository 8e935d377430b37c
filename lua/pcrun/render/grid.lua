-- Cases as rows and their values as columns: the cells that text, Markdown and HTML tables share.

local fields = require "pcrun.render.fields"
local labels = require "pcrun.render.labels"
local numbers = require "pcrun.render.numbers"

local grid = {}

---The names of the values that any of these cases has, in order.
---@param cases pcrun.Case[]
---@return string[] names
---@return table<string, boolean> measured whether any case has a number for it
function grid.names(cases)
  local names, measured = {}, {}
  for _, case in ipairs(cases) do
    for _, entry in ipairs(case.values) do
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
local function cell(case, entry, value)
  if entry and value then
    return (entry.status == "scaled" and "~" or "") .. numbers.quantity(value, entry.unit)
  elseif case.error then
    return { "failed", style = "red" }
  end
  return { entry and not entry.value and numbers.value(entry) or "", style = "dim" }
end

---A row of titles, then a row a case. What no case measured is left to the notes, unless that is
---everything. The layout suits pc.format.columns.
---@param result pcrun.Result
---@param options { cases: pcrun.Case[]?, per: "iteration"|"item"? }?
---@return pcrun.Cell[][] rows
---@return pcrun.Layout layout
function grid.build(result, options)
  local cases, per = options and options.cases or result.cases, options and options.per
  local rows, align = leading_columns(cases)
  local names, measured = grid.names(cases)
  local any = false
  for _, name in ipairs(names) do
    any = any or measured[name]
  end
  for _, name in ipairs(names) do
    local column, is_shown = { name }, not any and not per
    for at, case in ipairs(cases) do
      local entry = fields.entry(case, name)
      local value = entry and entry.value
      value = per and entry and fields.per(result, case, entry, per) or not per and value or nil
      column[at + 1], is_shown = cell(case, entry, value), is_shown or value ~= nil
    end
    for at, row in ipairs(is_shown and rows or {}) do
      row[#row + 1] = column[at]
    end
  end
  return rows, { align = align .. "n", header = true, keys = #align }
end

return grid
