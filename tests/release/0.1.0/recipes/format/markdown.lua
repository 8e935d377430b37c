-- Markdown with pipe tables, for a pull request or a CI summary.

local format = require("pcrun").format

local escape = format.escape.markdown

---@param cell pcrun.Cell?
---@return string
local function cell_text(cell)
  local line = type(cell) == "table" and cell[1] or cell or ""
  -- A sign starts no list inside a cell.
  return (escape(line):gsub("^\\([-+])", "%1"))
end

---The cells of the columns that hold anything, each padded so that the source reads well too.
---@param block pcrun.Table
---@return string[][] columns with the title first and the rule second
local function columns_of(block)
  local rows = block.header and block.rows or { { "", "value" }, table.unpack(block.rows) }
  local columns = {}
  for index = 1, math.max(#rows[1], #rows[#rows]) do
    local cells, width = {}, 0
    for at, row in ipairs(rows) do
      cells[at] = cell_text(row[index])
      width = math.max(width, utf8.len(cells[at]) or 0)
    end
    if width > 0 then
      local letter = math.min(index, #block.align)
      local is_left = block.align:sub(letter, letter) == "l"
      width = math.max(width, 3)
      for at, cell in ipairs(cells) do
        local padding = (" "):rep(width - utf8.len(cell))
        cells[at] = is_left and cell .. padding or padding .. cell
      end
      table.insert(cells, 2, ("-"):rep(width - 1) .. (is_left and "-" or ":"))
      columns[#columns + 1] = cells
    end
  end
  return columns
end

---@param result pcrun.Result
---@param out pcrun.Out
return function(result, out)
  local title = format.title(result)
  out:write(out.first and "" or "\n", "### ", escape(title ~= "" and title or result.kind), "\n")

  for _, block in ipairs(format.tables(result)) do
    out:write(block.title and "\n**" .. escape(block.title) .. "**\n\n" or "\n")
    local columns = columns_of(block)
    for at = 1, #(columns[1] or {}) do
      for _, cells in ipairs(columns) do
        out:write("| ", cells[at], " ")
      end
      out:write "|\n"
    end
  end

  for index, note in ipairs(format.notes(result)) do
    out:write(index == 1 and "\n" or "", "- ", escape(note), "\n")
  end
  local machine = format.machine(result.machine)
  local how = result.simulation and "\nSimulated on " or "\nMeasured on "
  out:write(machine ~= "" and how .. escape(machine) .. ".\n" or "")
end
