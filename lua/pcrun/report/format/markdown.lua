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

---@param out pcrun.Out
---@param block pcrun.Table
local function write_table(out, block)
  local columns = columns_of(block)
  for at = 1, #(columns[1] or {}) do
    for _, cells in ipairs(columns) do
      out:write("| ", cells[at], " ")
    end
    out:write "|\n"
  end
end

---As a diff, so that the lines that were touched stand out. The fence is longer than any inside.
---@param out pcrun.Out
---@param rows pcrun.Cell[][]
local function write_listing(out, rows)
  local lines, fence = {}, "```"
  for index, row in ipairs(rows) do
    local cells = {}
    for at, cell in ipairs(row) do
      cells[at] = format.text(type(cell) == "table" and cell[1] or cell)
    end
    lines[index] = ("%1s %6s %5s  %s")
      :format(cells[2], cells[1], cells[3], cells[4])
      :gsub(" +$", "")
    while lines[index]:find(fence, 1, true) do
      fence = fence .. "`"
    end
  end
  out:write(fence, "diff\n", table.concat(lines, "\n"), "\n", fence, "\n")
end

---@param out pcrun.Out
---@param explaining pcrun.Explaining
local function write_explanation(out, explaining)
  out:write("**", escape(explaining.opening), "**\n\n")
  out:write(explaining.kind and escape(explaining.kind) .. "\n\n" or "")
  if explaining.causes then
    write_table(out, explaining.causes)
    out:write "\n"
  end
  for _, listing in ipairs(explaining.listings) do
    write_listing(out:write(escape(listing.title), ":\n\n"), listing.rows)
    out:write "\n"
  end
end

---@param result pcrun.Result
---@param out pcrun.Out
return function(result, out)
  local title = format.title(result)
  out:write(out.first and "" or "\n")
  for _, explaining in ipairs(format.explanations(result)) do
    write_explanation(out, explaining)
  end
  out:write("### ", escape(title ~= "" and title or result.kind), "\n")

  for _, block in ipairs(format.tables(result)) do
    out:write(block.title and "\n**" .. escape(block.title) .. "**\n\n" or "\n")
    write_table(out, block)
  end

  for index, note in ipairs(format.notes(result)) do
    out:write(index == 1 and "\n" or "", "- ", escape(note), "\n")
  end
  local machine = format.machine(result.machine)
  local how = result.simulation and "\nSimulated on " or "\nMeasured on "
  out:write(machine ~= "" and how .. escape(machine) .. ".\n" or "")
end
