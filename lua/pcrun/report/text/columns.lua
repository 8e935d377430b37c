-- Aligned columns and wrapped paragraphs for a terminal.

local apart = require "pcrun.base.apart"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

local columns = {}

local GAP, NARROWEST = 2, 12

---Text, or text with a style for out:paint.
---@alias pcrun.Cell string|{ [1]: string, style: string? }

---@class pcrun.Layout
---@field align string? a letter a column, the last repeating: l, r, or n for numbers with units
---@field header boolean? the first row holds titles
---@field indent integer?
---@field keys integer? when too wide, continue below, repeating this many leading columns
---@field is_source boolean? its last column is code, whose spaces matter
---@field optional integer[]? when too wide, first leave out the columns with these numbers

---A column's cells, as plain text. Numbers, and words in their place, end where the units start.
---@param rows pcrun.Cell[][]
---@param index integer
---@param align string
---@param header boolean?
---@return { index: integer, align: string, width: integer, [integer]: string }
local function measure(rows, index, align, header)
  local column, units, unit_width = { index = index, align = align, width = 0 }, {}, 0
  for at, row in ipairs(rows) do
    local cell = row[index]
    column[at] = text.plain(type(cell) == "table" and cell[1] or cell or "")
    if align == "n" and column[at] ~= "" and not (header and at == 1) then
      local unit = column[at]:match "^[-+<~]?%d[%d,.]*e[-+]%d+(.*)"
        or column[at]:match "^[-+<~]?%d[%d,.]*(.*)"
      units[at] = text.width(unit or "")
      unit_width = math.max(unit_width, units[at])
    end
  end
  for at in ipairs(rows) do
    column[at] = column[at] .. (" "):rep(unit_width - (units[at] or unit_width))
    column.width = math.max(column.width, text.width(column[at]))
  end
  return column
end

---@param column table
---@return boolean
local function has_text(column)
  return column.width > 0
end

---@param block table[] measured columns
---@return integer
local function width_of(block)
  local width = -GAP
  for _, column in ipairs(block) do
    width = width + column.width + GAP
  end
  return width
end

---Narrows the widest columns of text until all fit.
---@param block table[] measured columns
---@param room integer
local function squeeze(block, room)
  local flexible = tables.filter(block, function(column)
    return column.align == "l"
  end)
  for _ = 1, width_of(block) - room do
    local widest = flexible[1]
    for _, column in ipairs(flexible) do
      widest = column.width > widest.width and column or widest
    end
    if not widest or widest.width <= NARROWEST then
      return
    end
    widest.width = widest.width - 1
  end
end

---The columns of each block that fits.
---@param measured table[]
---@param keys integer
---@param room integer
---@return table[][]
local function split(measured, keys, room)
  local leading = { table.unpack(measured, 1, math.min(keys, #measured)) }
  if #leading < #measured then
    squeeze(leading, room * 3 // 5)
  end
  local blocks, used = {}, math.huge
  for index = keys + 1, #measured do
    local width = measured[index].width
    used = used + (width > 0 and GAP + width or 0)
    if used > room then
      blocks[#blocks + 1], used = tables.append({}, leading), width_of(leading) + GAP + width
    end
    if width > 0 then
      table.insert(blocks[#blocks], measured[index])
    end
  end
  return #blocks > 0 and blocks or { leading }
end

---Writes rows in columns that fit `out.width`. Cells are made safe, and empty columns left out.
---@param out pcrun.Out
---@param rows pcrun.Cell[][]
---@param layout pcrun.Layout?
function columns.write(out, rows, layout)
  layout = layout or {}
  if out.blocks then
    table.insert(out.blocks, tables.merge({ align = "ln" }, layout, { rows = rows }))
    return
  end
  local align, indent, count = layout.align or "ln", layout.indent or 0, 0
  for _, row in ipairs(rows) do
    count = math.max(count, #row)
  end
  local measured, room = {}, out.width - indent
  for index = 1, count do
    local letter = align:sub(math.min(index, #align), math.min(index, #align))
    measured[index] = measure(rows, index, letter, layout.header)
  end
  if layout.optional and width_of(tables.filter(measured, has_text)) > room then
    for _, index in ipairs(layout.optional) do
      measured[index].width = 0
    end
  end
  local blocks = layout.keys and split(measured, layout.keys, room)
    or { tables.filter(measured, has_text) }
  for number, block in ipairs(blocks) do
    squeeze(block, room)
    out:write(number > 1 and "\n" or "")
    local shown = tables.filter(block, has_text)
    local texts = tables.map(shown, function(column)
      return apart.shorten(column, column.width)
    end)
    for at, row in ipairs(rows) do
      local cells = {}
      for place, column in ipairs(shown) do
        local cell = row[column.index]
        local line = texts[place][at]
        local padding = (" "):rep(column.width - text.width(line))
        local own_style = type(cell) == "table" and cell.style
        line = out:paint(own_style or layout.header and at == 1 and "dim" or nil, line)
        cells[place] = column.align == "l" and line .. padding or padding .. line
      end
      local line = (" "):rep(indent) .. table.concat(cells, (" "):rep(GAP))
      out:write(line:match "^.*[^ ]" or "", "\n")
    end
  end
end

---Writes text wrapped to `out.width`, with later lines indented further.
---@param out pcrun.Out
---@param paragraph string
---@param options { indent: integer?, style: string?, lead: string? }? `lead` fills the first indent
function columns.paragraph(out, paragraph, options)
  options = options or {}
  local indent, lead = options.indent or 0, options.lead
  if out.blocks then
    table.insert(out.blocks, { text = paragraph, lead = lead, style = options.style })
    return
  end
  for source in paragraph:gmatch "[^\n]+" do
    for at, line in ipairs(text.wrap(source, out.width - indent - 2)) do
      local margin = lead or (" "):rep(at > 1 and indent + 2 or indent)
      out:write(margin, out:paint(options.style, line), "\n")
      lead = nil
    end
  end
end

return columns
