-- An annotated function on a terminal: its hottest lines, then its instructions beside their
-- source, or under it where there is no room.

local abridge = require "pcrun.report.text.abridge"
local folds = require "pcrun.report.text.folds"
local numbers = require "pcrun.base.numbers"
local text = require "pcrun.base.text"

local listing = {}

local SIDE_BY_SIDE, SHARE_WIDTH, MNEMONIC_WIDTH = 120, 6, 7
local WIDEST_PLACE, WIDEST_CODE, DEEPEST = 30, 56, 4
local LEAST_LINE, HOT, WARM = 0.005, 0.1, 0.02

local UNICODE = {
  loop = "│",
  head = "┌",
  target = "▸",
  up = "↑",
  down = "↓",
  into = "›",
  more = "…",
}
local ASCII =
  { loop = "|", head = "/", target = ">", up = "^", down = "v", into = ">", more = ".." }

---A row of the listing: an instruction, or a remark in its place.
---@class pcrun.ListingRow
---@field instruction pcrun.Instruction?
---@field remark string?
---@field tally { function_share: number, samples: integer, weight: integer }?
---@field folded integer? how many instructions it stands for
---@field depth integer of loops
---@field is_head boolean?
---@field source { place: string, text: string, share: number }? where the line changes

---@class pcrun.Sheet
---@field out pcrun.Out
---@field annotated pcrun.Annotated
---@field marks table<string, string>
---@field figure "samples"|"weight"

---@param line string plain
---@param width integer
---@return string
local function padded(line, width)
  return line .. (" "):rep(width - text.width(line))
end

---Code is read from the left, so it is the end that goes.
---@param sheet pcrun.Sheet
---@param line string plain
---@param width integer
---@return string
local function clipped(sheet, line, width)
  if text.width(line) <= width then
    return line
  end
  local room = math.max(width - text.width(sheet.marks.more), 0)
  line = line:sub(1, (utf8.offset(line, room + 1) or #line + 1) - 1)
  while text.width(line) > room do
    line = line:sub(1, utf8.offset(line, -1) - 1)
  end
  return line .. sheet.marks.more
end

---@param sheet pcrun.Sheet
---@param share number?
---@return string
local function share_cell(sheet, share)
  local shown = share and share > 0 and numbers.percent(share) or ""
  local style = share and (share >= HOT and "red" or share >= WARM and "yellow") or nil
  return (" "):rep(SHARE_WIDTH - #shown) .. sheet.out:paint(style, shown)
end

---@param sheet pcrun.Sheet
---@param cells string[]
local function write_row(sheet, cells)
  sheet.out:write(("  " .. table.concat(cells, "  ")):match "^.*[^ ]" or "", "\n")
end

---@param frame pcrun.SourceLine
---@param own_file string? goes without its name
---@return string
local function place_of(frame, own_file)
  if not frame.file then
    return "?"
  end
  local name = frame.file == own_file and "" or frame.file:match "[^/]*$" .. ":"
  return text.plain(name .. frame.line)
end

---Without its text, a line that was inlined can still say what function it is in.
---@param frame pcrun.SourceLine
---@param is_inlined boolean?
---@return string
local function text_of(frame, is_inlined)
  if not frame.text then
    return is_inlined and text.plain(("in %s"):format(abridge.names({ frame.name }, 40)[1])) or ""
  end
  return text.plain((frame.text:gsub("%s+", " "):match "^ ?(.-) ?$"))
end

---@param sheet pcrun.Sheet
---@param frames pcrun.SourceLine[]
---@return table
local function source_of(sheet, frames)
  local own_file = (frames[2] or frames[1].text) and sheet.annotated.file or nil
  local place = place_of(frames[#frames], own_file)
  if frames[2] then
    place = ("%s %s %s"):format(place, sheet.marks.into, place_of(frames[1], own_file))
  end
  return { place = place, text = text_of(frames[1], frames[2] ~= nil), share = 0 }
end

---@param rows pcrun.ListingRow[]
---@param instruction pcrun.Instruction
---@param depth integer
local function add_folded(rows, instruction, depth)
  if not (rows[#rows] and rows[#rows].folded) then
    local tally = { function_share = 0, samples = 0, weight = 0 }
    table.insert(rows, { folded = 0, depth = depth, tally = tally })
  end
  local row = rows[#rows] --[[@as table]]
  row.folded, row.depth = row.folded + 1, math.min(row.depth, depth)
  row.remark = numbers.counted(row.folded, "instruction") .. " folded"
  for name, sum in pairs(row.tally) do
    row.tally[name] = sum + instruction[name]
  end
end

---A loop is announced before the first of its instructions that is shown.
---@param rows pcrun.ListingRow[]
---@param loops pcrun.Loop[]
---@param at integer?
---@param is_announced table<integer, boolean>
local function announce(rows, loops, at, is_announced)
  if at and not is_announced[at] then
    local loop = loops[at]
    is_announced[at] = true
    announce(rows, loops, loop.parent, is_announced)
    local remark = ("loop at 0x%x: %s"):format(loop.head, numbers.percent(loop.function_share))
    table.insert(rows, { remark = remark, depth = loop.depth, is_head = true })
  end
end

---Padding is in no loop, but should not break the line that marks one.
---@param annotated pcrun.Annotated
---@param index integer
---@return integer
local function depth_at(annotated, index)
  local function nearest(step)
    local at = index
    while annotated.instructions[at] do
      local instruction = annotated.instructions[at]
      if instruction.loop or instruction.flow ~= "padding" or instruction.weight > 0 then
        return instruction.loop and annotated.loops[instruction.loop].depth or 0
      end
      at = at + step
    end
    return 0
  end
  return math.min(nearest(-1), nearest(1))
end

---@param sheet pcrun.Sheet
---@param is_folded table<integer, boolean>
---@return pcrun.ListingRow[]
local function rows_of(sheet, is_folded)
  local annotated, rows, is_announced, source = sheet.annotated, {}, {}, {}
  for index, instruction in ipairs(annotated.instructions) do
    local depth = depth_at(annotated, index)
    if is_folded[index] then
      add_folded(rows, instruction, depth)
    else
      if instruction.skipped and rows[1] then
        local remark = numbers.counted(instruction.skipped, "instruction") .. " of other code"
        table.insert(rows, { remark = remark, depth = math.min(depth, rows[#rows].depth) })
      end
      announce(rows, annotated.loops, instruction.loop, is_announced)
      local row = { instruction = instruction, tally = instruction, depth = depth }
      local own = source_of(sheet, instruction.frames)
      local is_same = source.place == own.place and source.text == own.text
      if not (is_same and rows[#rows].instruction) then
        source = own
        row.source = (annotated.file or instruction.frames[1].file) and own or nil
      end
      source.share = source.share + instruction.function_share
      table.insert(rows, row)
    end
  end
  return rows
end

---@param sheet pcrun.Sheet
---@param instruction pcrun.Instruction
---@return string
local function code_of(sheet, instruction)
  local words = { padded(instruction.mnemonic or "", MNEMONIC_WIDTH - 1) }
  if (instruction.operands or "") ~= "" then
    table.insert(words, instruction.operands)
  end
  if instruction.target then
    local arrow = instruction.target <= instruction.within and sheet.marks.up or sheet.marks.down
    table.insert(words, ("%s 0x%x"):format(arrow, instruction.target))
  elseif instruction.callee then
    table.insert(words, abridge.names({ instruction.callee }, 40)[1])
  end
  return text.plain(table.concat(words, " "))
end

---@param sheet pcrun.Sheet
---@param rows pcrun.ListingRow[]
---@return table<string, integer> widths
local function measure(sheet, rows)
  local widths = { count = #(sheet.figure == "samples" and "samples" or "count") }
  widths.depth, widths.place, widths.offset, widths.code = 0, 0, 0, 20
  local function widen(name, width, most)
    widths[name] = math.min(math.max(widths[name], width), most or width + widths[name])
  end
  for _, row in ipairs(rows) do
    widen("depth", row.depth, DEEPEST)
    widen("count", row.tally and #numbers.number(row.tally[sheet.figure]) or 0)
    widen("place", row.source and text.width(row.source.place) or 0, WIDEST_PLACE)
    widen("code", row.remark and #row.remark or 0)
    if row.instruction then
      widen("offset", #("0x%x"):format(row.instruction.within))
      widen("code", text.width(code_of(sheet, row.instruction)))
    end
  end
  return widths
end

---@param sheet pcrun.Sheet
---@param row pcrun.ListingRow
---@param width integer
---@return string
local function gutter(sheet, row, width)
  local depth, marks = math.min(row.depth, width), sheet.marks
  local bars = row.is_head and marks.loop:rep(depth - 1) .. marks.head or marks.loop:rep(depth)
  return sheet.out:paint("cyan", bars) .. (" "):rep(width - depth)
end

---@param sheet pcrun.Sheet
---@param row pcrun.ListingRow
---@param widths table<string, integer>
---@param room integer for the code
---@return string
local function instruction_side(sheet, row, widths, room)
  local out, tally, instruction = sheet.out, row.tally, row.instruction
  local count = tally and tally.weight > 0 and numbers.number(tally[sheet.figure]) or ""
  local figures = ("%s  %s%s  "):format(
    share_cell(sheet, tally and tally.function_share),
    (" "):rep(widths.count - #count),
    count
  ) .. gutter(sheet, row, widths.depth)
  if not instruction then
    local remark = row.is_head and row.remark or sheet.marks.more .. " " .. row.remark
    remark = clipped(sheet, " " .. remark, room + widths.offset + 3)
    return figures .. out:paint(row.is_head and "cyan" or "dim", remark)
  end
  local offset = padded(("0x%x"):format(instruction.within), widths.offset)
  local code = clipped(sheet, code_of(sheet, instruction), room):match "^.*[^ ]" or ""
  return ("%s%s  %s"):format(
    figures,
    instruction.is_target and sheet.marks.target .. offset or " " .. out:paint("dim", offset),
    out:paint(instruction.function_share >= HOT and "bold" or nil, code)
  )
end

---@param sheet pcrun.Sheet
---@param rows pcrun.ListingRow[]
local function write_instructions(sheet, rows)
  local out, widths = sheet.out, measure(sheet, rows)
  local before_code = SHARE_WIDTH + widths.count + widths.depth + widths.offset + 7
  local room = math.max(out.width - 2 - before_code, 4)
  local count = sheet.figure == "samples" and "samples" or "count"
  local titles = (" share  %s%s  "):format((" "):rep(widths.count - #count), count)
    .. (" "):rep(widths.depth + 1)
    .. "instruction"
  if out.width < SIDE_BY_SIDE or widths.place == 0 then
    write_row(sheet, { out:paint("dim", titles) })
    for _, row in ipairs(rows) do
      if row.source then
        local lead = (" "):rep(SHARE_WIDTH + widths.count + 4) .. gutter(sheet, row, widths.depth)
        local line = ("%s  %s"):format(row.source.place, row.source.text):match "^.*[^ ]"
        line = clipped(sheet, line, room + widths.offset + 2)
        write_row(sheet, { lead .. " " .. out:paint("green", line) })
      end
      write_row(sheet, { instruction_side(sheet, row, widths, room) })
    end
    return
  end
  room = room - SHARE_WIDTH - widths.place - 6
  local code_room = math.min(widths.code, math.max(room // 2, math.min(room - 50, WIDEST_CODE)))
  local text_room = 0
  for _, row in ipairs(rows) do
    text_room = math.max(text_room, row.source and text.width(row.source.text) or 0)
  end
  text_room = math.min(text_room, room - code_room)
  local left = padded(" share  line", SHARE_WIDTH + widths.place + text_room + 4)
  write_row(sheet, { out:paint("dim", left .. "  " .. titles) })
  for _, row in ipairs(rows) do
    local source = row.source or { place = "", text = "" }
    write_row(sheet, {
      share_cell(sheet, source.share),
      out:paint("green", padded(text.shorten(source.place, widths.place), widths.place)),
      padded(clipped(sheet, source.text, text_room), text_room),
      instruction_side(sheet, row, widths, room - text_room),
    })
  end
end

---@param sheet pcrun.Sheet
---@param is_unfolded boolean?
local function write_lines(sheet, is_unfolded)
  local out, annotated = sheet.out, sheet.annotated
  local shown, width, rest, rest_share = {}, #"line", 0, 0
  for _, line in ipairs(annotated.lines) do
    if line.function_share >= LEAST_LINE or is_unfolded and (line.file or line.weight > 0) then
      table.insert(shown, line)
      width = math.min(math.max(width, text.width(place_of(line, annotated.file))), out.width // 3)
    elseif line.weight > 0 then
      rest, rest_share = rest + 1, rest_share + line.function_share
    end
  end
  local room = out.width - SHARE_WIDTH - width - 6
  local file = text.shorten(text.plain(annotated.file), room)
  write_row(sheet, { out:paint("dim", (" share  %s  %s"):format(padded("line", width), file)) })
  for _, line in ipairs(shown) do
    write_row(sheet, {
      share_cell(sheet, line.function_share),
      out:paint("green", padded(text.shorten(place_of(line, annotated.file), width), width)),
      clipped(sheet, line.file and text_of(line) or "no line is known", room),
    })
  end
  if rest > 0 then
    local remark = ("%s %s folded"):format(sheet.marks.more, numbers.counted(rest, "line"))
    write_row(sheet, { share_cell(sheet, rest_share), out:paint("dim", remark) })
  end
end

---@param out pcrun.Out
---@param annotated pcrun.Annotated
---@param is_unfolded boolean?
function listing.write(out, annotated, is_unfolded)
  local sheet = { out = out, annotated = annotated, marks = out.unicode and UNICODE or ASCII }
  sheet.figure = annotated.samples > 0 and "samples" or "weight"
  if annotated.file then
    write_lines(sheet, is_unfolded)
    out:write "\n"
  end
  write_instructions(sheet, rows_of(sheet, is_unfolded and {} or folds(annotated)))
end

return listing
