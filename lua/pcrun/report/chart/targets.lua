-- Where the pointer must be to ask about a point of a chart: the nearest one always answers.

local targets = {}

---@class pcrun.HoverTarget
---@field x number
---@field y number
---@field lines string[] what is said of the points there
---@field outline number[][]? its corners, if a neighbour leaves it less than its circle

targets.REACH = 9

---In pixels. Nobody can point at one of two that are closer, so they answer together.
local TOGETHER = 3

local CELL = 2 * targets.REACH

---The targets in the squares around a place, which has all whose circles could meet its own.
---@param cells table<string, pcrun.HoverTarget[]>
---@param spot pcrun.HoverTarget
---@return pcrun.HoverTarget[]
local function around(cells, spot)
  local found, column, row = {}, math.floor(spot.x / CELL), math.floor(spot.y / CELL)
  for across = column - 1, column + 1 do
    for down = row - 1, row + 1 do
      local cell = cells[across .. " " .. down] or {}
      table.move(cell, 1, #cell, #found + 1, found)
    end
  end
  return found
end

---@param a pcrun.HoverTarget
---@param b pcrun.HoverTarget
---@return number
local function distance(a, b)
  return math.sqrt((a.x - b.x) ^ 2 + (a.y - b.y) ^ 2)
end

---The part of an outline that is nearer to `own` than to `other`.
---@param outline number[][]
---@param own pcrun.HoverTarget
---@param other pcrun.HoverTarget
---@return number[][]
local function nearer_part(outline, own, other)
  local function excess(corner)
    return (corner[1] - (own.x + other.x) / 2) * (other.x - own.x)
      + (corner[2] - (own.y + other.y) / 2) * (other.y - own.y)
  end
  local kept = {}
  for index, from in ipairs(outline) do
    local to = outline[index % #outline + 1]
    local a, b = excess(from), excess(to)
    if a <= 0 then
      table.insert(kept, from)
    end
    if a * b < 0 then
      local share = a / (a - b)
      table.insert(
        kept,
        { from[1] + (to[1] - from[1]) * share, from[2] + (to[2] - from[2]) * share }
      )
    end
  end
  return kept
end

---@param target pcrun.HoverTarget
---@return number[][]
local function square(target)
  local x, y, reach = target.x, target.y, targets.REACH
  return {
    { x - reach, y - reach },
    { x + reach, y - reach },
    { x + reach, y + reach },
    { x - reach, y + reach },
  }
end

---Joins the points that lie on each other, and divides the room between the rest.
---@param spots pcrun.HoverTarget[] one for each point; they are changed
---@return pcrun.HoverTarget[]
function targets.divide(spots)
  local cells, list = {}, {}
  for _, spot in ipairs(spots) do
    local home
    for _, other in ipairs(around(cells, spot)) do
      home = distance(spot, other) < (home and distance(spot, home) or TOGETHER) and other or home
    end
    if home then
      table.insert(home.lines, spot.lines[1])
    else
      local key = math.floor(spot.x / CELL) .. " " .. math.floor(spot.y / CELL)
      cells[key] = cells[key] or {}
      table.insert(cells[key], spot)
      table.insert(list, spot)
    end
  end
  for _, target in ipairs(list) do
    for _, other in ipairs(around(cells, target)) do
      if other ~= target then
        target.outline = nearer_part(target.outline or square(target), target, other)
      end
    end
  end
  return list
end

return targets
