-- pc.format.html_table: rows of cells as markup for report.css, which hides no column.

local escape = require "pcrun.base.escape"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

local html_table = {}

---In pixels, for report.css's font.
local LETTER, PADDING = 8, 22

---Text wraps, so it needs no more than this many letters. More rows than these scroll.
local WRAPPED, MOST_ROWS = 24, 60

---@param cell pcrun.Cell?
---@return string
local function text_of(cell)
  return tostring(type(cell) == "table" and cell[1] or cell or "")
end

---@param cell table|string?
---@return string what stands under its text, in smaller letters
local function detail_of(cell)
  return type(cell) == "table" and cell.detail or ""
end

---The columns that hold anything, and the width that they need side by side.
---@param block pcrun.Table
---@return { index: integer, is_text: boolean, title: string, is_name: boolean? }[]
---@return integer
local function columns_of(block)
  local count, columns, needed = 0, {}, 0
  for _, row in ipairs(block.rows) do
    count = math.max(count, #row)
  end
  for index = 1, count do
    local letter, width = math.min(index, #block.align), 0
    for _, row in ipairs(block.rows) do
      width = math.max(width, text.width(text.plain(text_of(row[index]):match "^%s*(.-)%s*$")))
      width = math.max(width, text.width(text.plain(detail_of(row[index]))))
    end
    if width > 0 then
      local is_text = block.align:sub(letter, letter) == "l"
      local title = block.header and text_of(block.rows[1][index]) or ""
      table.insert(columns, { index = index, is_text = is_text, title = title })
      needed = needed + LETTER * (is_text and math.min(width, WRAPPED) or width) + PADDING
    end
  end
  -- Where figures lead, the first titled text is what names a row.
  local name = tables.filter(columns, function(column)
    return column.is_text and (column == columns[1] or column.title ~= "")
  end)[1] or {}
  name.is_name = true
  return columns, needed
end

---@param row pcrun.Cell[]
---@param columns table[]
---@param tag string
---@return string nothing for a row that only leaves a gap
local function row_of(row, columns, tag)
  local cells, is_empty = {}, true
  for place, column in ipairs(columns) do
    local cell = row[column.index]
    local line = text_of(cell):find "%S" and text_of(cell) or ""
    local classes = { type(cell) == "table" and cell.style or nil }
    classes[#classes + 1] = column.is_text and "l" or nil
    classes[#classes + 1] = column.is_name and "name" or nil
    local class = classes[1] and (' class="%s"'):format(escape.html(table.concat(classes, " ")))
    -- A row that is folded says the titles itself, but its name and remarks need none.
    local is_plain = column.is_name or column.is_text and classes[1] == "dim"
    local is_titled = tag == "td" and column.title ~= "" and not is_plain
    local title = is_titled and (' data-title="%s"'):format(escape.html(column.title))
    local detail = detail_of(cell) ~= ""
      and '<br><small class="dim">' .. escape.html(detail_of(cell)) .. "</small>"
    local content = escape.html(line) .. (detail or "")
    cells[place] = ("<%s%s%s>%s</%s>"):format(tag, class or "", title or "", content, tag)
    is_empty = is_empty and line == ""
  end
  return is_empty and "" or "<tr>" .. table.concat(cells) .. "</tr>\n"
end

---@param block pcrun.Table
---@return string
function html_table.of(block)
  local columns, needed = columns_of(block)
  local rows = tables.map(block.rows, function(row)
    return row_of(row, columns, block.header and row == block.rows[1] and "th" or "td")
  end)
  if block.header and rows[1] then
    rows[1] = "<thead>" .. rows[1] .. "</thead>\n"
  end
  local class = block.is_source and "source" or #rows > MOST_ROWS and "folds long" or "folds"
  -- The style sheet can compare a box's width only with its font's size, so that carries the need.
  local opening = ('<div class="scroll %s" style="font-size:%dpx">'):format(class, needed)
  local title = block.title and "<h3>" .. escape.html(block.title) .. "</h3>\n" or ""
  return title .. opening .. "<table>\n" .. table.concat(rows) .. "</table></div>\n"
end

return html_table
