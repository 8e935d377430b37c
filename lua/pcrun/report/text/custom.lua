-- Formats made from a list of columns or from a line of text.

local columns = require "pcrun.report.text.columns"
local errors = require "pcrun.base.errors"
local fields = require "pcrun.report.text.fields"
local labels = require "pcrun.result.labels"
local notes = require "pcrun.result.notes"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"

local custom = {}

local ALIGNMENTS = { left = "l", right = "r" }
local COLUMN_OPTIONS = { title = "string", format = "string|function", align = "string" }

---A field's name or a function of the case, alone or first in a table of options.
---@alias pcrun.TableColumn string|function|table

---@param given pcrun.TableColumn
---@return table
local function check_column(given)
  local column = type(given) == "table" and given or { given }
  errors.check_options("a column", column, COLUMN_OPTIONS)
  local source, format = column[1], column.format
  if type(source) ~= "string" and type(source) ~= "function" then
    errors.raise("a column is a field's name or a function, not %s", errors.describe(source))
  elseif column.align and not ALIGNMENTS[column.align] then
    errors.unknown("alignment", column.align, tables.keys(ALIGNMENTS))
  end
  return {
    source = source,
    title = column.title or type(source) == "string" and source or "",
    align = ALIGNMENTS[column.align],
    print = type(format) == "string" and fields.printer(format) or function(value, shown)
      return format and value ~= nil and tostring(format(value)) or shown
    end,
  }
end

---@param result pcrun.Result
---@param source string|function
---@return pcrun.Reader
local function reader_of(result, source)
  if type(source) == "string" then
    return fields.reader(result, source)
  end
  return function(case)
    local value = source(case, result)
    return value, type(value) == "number" and numbers.number(value) or labels.param("", value)
  end
end

---A format with one row a case, or a function of a profile.
---@param options { columns: pcrun.TableColumn[], title: string?, notes: boolean? }
---@return pcrun.Format
function custom.table(options)
  local kinds = { columns = "table", title = "string", notes = "boolean" }
  errors.check_options("pc.format.table", options, kinds)
  local chosen = tables.map(options.columns or options, check_column)
  if #chosen == 0 then
    errors.raise "pc.format.table needs columns, as in { columns = { 'name', 'time' } }"
  end
  return function(result, out)
    local rows, align, caveats = { {} }, {}, {}
    for index, column in ipairs(chosen) do
      local read = reader_of(result, column.source)
      if type(column.source) == "string" then
        tables.append(caveats, { fields.caveat(result, column.source) })
      end
      rows[1][index], align[index] = column.title, column.align or "n"
      for at, case in ipairs(fields.rows(result)) do
        local value, shown = read(case)
        rows[at + 1] = rows[at + 1] or {}
        rows[at + 1][index] = column.print(value, shown)
        align[index] = type(value) == "string" and (column.align or "l") or align[index]
      end
    end
    out:write(out.first and "" or "\n")
    columns.paragraph(out, options.title or "", { style = "bold" })
    columns.write(out, rows, { align = table.concat(align), header = true, keys = 1 })
    if options.notes ~= false then
      for index, note in ipairs(tables.append(caveats, notes.all(result))) do
        columns.paragraph(out:write(index == 1 and "\n" or ""), note, { style = "dim" })
      end
    end
  end
end

---@param template string
---@return (string|table)[] pieces literal text, and fields with their printers
local function parse(template)
  local pieces, position = {}, 1
  while position <= #template do
    local literal = template:match("^[^{}]+", position)
    local doubled = template:match("^{{", position) or template:match("^}}", position)
    local field = template:match("^{[^{}]+}", position)
    if literal or doubled then
      pieces[#pieces + 1] = literal or doubled:sub(2)
    elseif field then
      -- Only ":%" starts a pattern, since events have colons of their own.
      local name, pattern = field:match "^{(.-):(%%.*)}$"
      name = (name or field:sub(2, -2)):match "^%s*(.-)%s*$"
      pieces[#pieces + 1] = { name = name, print = pattern and fields.printer(pattern) }
    else
      local problem = "the template has a stray brace at character %d; write {{ or }} for one"
      errors.raise(problem, position)
    end
    position = position + #(literal or doubled or field)
  end
  return pieces
end

---A format that fills in `template` once a case.
---@param template string such as "{name}\t{time:%.1f}\n"
---@return pcrun.Format
function custom.template(template)
  if type(template) ~= "string" then
    errors.raise("pc.format.template takes a string, not %s", errors.describe(template))
  end
  local pieces = parse(template)
  local ending = template:find "\n$" and "" or "\n"
  return function(result, out)
    local readers = {}
    for index, piece in ipairs(pieces) do
      if type(piece) == "table" then
        readers[index] = fields.reader(result, piece.name)
        local caveat = fields.caveat(result, piece.name)
        if caveat then
          out:warn(caveat)
        end
      end
    end
    for _, case in ipairs(fields.rows(result)) do
      for index, piece in ipairs(pieces) do
        if type(piece) == "string" then
          out:write(piece)
        else
          local value, shown = readers[index](case)
          local is_exact = not piece.print and type(value) == "number"
          out:write(piece.print and piece.print(value, shown) or is_exact and value or shown)
        end
      end
      out:write(ending)
    end
  end
end

return custom
