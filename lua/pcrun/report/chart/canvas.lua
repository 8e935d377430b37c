-- A grid of terminal cells to draw on. In UTF-8 each cell is two by four Braille dots.

---@class pcrun.Canvas
---@field width integer
---@field height integer
---@field package out pcrun.Out
---@field package cells table<integer, table> each with dots, a glyph, a style and a backdrop
local Canvas = {}
Canvas.__index = Canvas

local canvas = {}

local BRAILLE = 0x2800
local DOT_BITS = { [0] = { [0] = 1, 2, 4, 64 }, { [0] = 8, 16, 32, 128 } }

---@param out pcrun.Out
---@param width integer
---@param height integer
---@return pcrun.Canvas
function canvas.new(out, width, height)
  return setmetatable({ out = out, width = width, height = height, cells = {} }, Canvas)
end

---The dot at a place; x runs from 0 to 1 rightwards, and y upwards.
---@param x number
---@param y number
---@return integer across
---@return integer down
function Canvas:dot_at(x, y)
  return math.floor(x * (self.width * 2 - 1) + 0.5),
    math.floor((1 - y) * (self.height * 4 - 1) + 0.5)
end

---@param x number
---@param y number
---@return integer column from 0
---@return integer row from 0
function Canvas:cell_at(x, y)
  local across, down = self:dot_at(x, y)
  return across // 2, down // 4
end

---@param column integer
---@param row integer
---@return table
function Canvas:cell(column, row)
  local index = row * self.width + column
  self.cells[index] = self.cells[index] or {}
  return self.cells[index]
end

---@param from number[] x and y
---@param to number[]
---@param style string?
function Canvas:line(from, to, style)
  local x1, y1 = self:dot_at(from[1], from[2])
  local x2, y2 = self:dot_at(to[1], to[2])
  local steps = math.max(math.abs(x2 - x1), math.abs(y2 - y1), 1)
  for step = 0, steps do
    local across = math.floor(x1 + (x2 - x1) * step / steps + 0.5)
    local down = math.floor(y1 + (y2 - y1) * step / steps + 0.5)
    local cell = self:cell(across // 2, down // 4)
    cell.dots = (cell.dots or 0) | DOT_BITS[across % 2][down % 4]
    cell.style = cell.glyph and cell.style or style
  end
end

---A glyph that covers any line.
---@param at number[]
---@param glyph string
---@param style string?
function Canvas:put(at, glyph, style)
  local cell = self:cell(self:cell_at(at[1], at[2]))
  cell.glyph, cell.style = glyph, style
end

---A faint upright rule behind everything else.
---@param column integer
function Canvas:rule(column)
  for row = 0, self.height - 1 do
    self:cell(column, row).back = self.out.unicode and "┊" or ":"
  end
end

---Without Braille, a character at about the height of the dots.
---@param dots integer
---@return string
local function ascii_of(dots)
  local top, bottom = dots & (1 | 8) ~= 0, dots & (64 | 128) ~= 0
  return top and bottom and "|" or top and "'" or bottom and "." or "-"
end

---@param row integer from 0
---@return string
function Canvas:row(row)
  local pieces = {}
  for column = 0, self.width - 1 do
    local cell = self.cells[row * self.width + column] or {}
    local dots = cell.dots
      and (self.out.unicode and utf8.char(BRAILLE + cell.dots) or ascii_of(cell.dots))
    local glyph = cell.glyph or dots
    pieces[column + 1] = glyph and self.out:paint(cell.style, glyph)
      or cell.back and self.out:paint("dim", cell.back)
      or " "
  end
  return table.concat(pieces):match "^.*[^ ]" or ""
end

return canvas
