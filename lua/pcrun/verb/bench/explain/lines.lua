-- Where a line of the old build's source is in the new one's.

local tables = require "pcrun.base.tables"

local lines = {}

---As a diff has it: the first old line, how many, the first new line, and how many. With none, the
---line is the one before the gap.
---@alias pcrun.Hunk integer[]

---@alias pcrun.LineMap fun(line: integer): integer, boolean? and whether it was removed

-- Only the costliest lines of a function are aligned, and the others move with those.
local MOST_ALIGNED = 20

-- Lines must agree better by this share of their function's cost to be taken as having moved.
local PRICE_OF_A_MOVE = 0.05

---@param hunks pcrun.Hunk[]
---@return pcrun.LineMap
function lines.by_diff(hunks)
  return function(line)
    local shift = 0
    for _, hunk in ipairs(hunks) do
      local old, removed, new, added = table.unpack(hunk)
      if line < old or removed == 0 and line == old then
        break
      elseif line < old + removed then
        return added > 0 and new + math.min(line - old, added - 1) or math.max(new, 1), added == 0
      end
      shift = shift + added - removed
    end
    return line + shift
  end
end

---@param hunks pcrun.Hunk[]
---@param line integer a new one
---@return boolean
function lines.is_touched(hunks, line)
  for _, hunk in ipairs(hunks) do
    if line >= hunk[3] and line < hunk[3] + hunk[4] then
      return true
    end
  end
  return false
end

---@param costs table<integer, number>
---@return integer[] in order
---@return number total
local function costliest(costs)
  local found, total = {}, 0
  for line, cost in pairs(costs) do
    table.insert(found, line)
    total = total + cost
  end
  table.sort(found, function(a, b)
    return costs[a] > costs[b] or costs[a] == costs[b] and a < b
  end)
  found = table.move(found, 1, math.min(#found, MOST_ALIGNED), 1, {})
  table.sort(found)
  return found, total
end

---@param a number
---@param b number
---@return number
local function likeness(a, b)
  return math.max(math.min(a, b) - 2 * math.abs(a - b), math.min(a, b) / 4)
end

---The pairs of lines, in order, whose costs are most alike for the fewest moves.
---@param old table<integer, number>
---@param new table<integer, number>
---@return { old: integer, new: integer }[]
local function align(old, new)
  local old_lines, old_total = costliest(old)
  local new_lines, new_total = costliest(new)
  local price = PRICE_OF_A_MOVE * math.max(old_total, new_total)
  local steps = { { old = 0, new = 0, score = 0 } }
  local best = steps[1]
  for _, from in ipairs(old_lines) do
    for _, to in ipairs(new_lines) do
      local step = { old = from, new = to, score = -math.huge }
      for _, last in ipairs(steps) do
        local score = last.score - (last.new - last.old == to - from and 0 or price)
        if last.old < from and last.new < to and score > step.score then
          step.score, step.last = score, last
        end
      end
      step.score = step.score + likeness(old[from], new[to])
      table.insert(steps, step)
      best = step.score > best.score and step or best
    end
  end
  local path = {}
  while best.last do
    table.insert(path, 1, best)
    best = best.last
  end
  return path
end

---For one function whose old source is not to be had.
---@param old table<integer, number> each line's cost
---@param new table<integer, number>
---@return pcrun.LineMap
function lines.by_cost(old, new)
  local path = align(old, new)
  return function(line)
    local earlier = tables.filter(path, function(step)
      return step.old <= line
    end)
    local nearest = earlier[#earlier] or path[1]
    return math.max(1, line + (nearest and nearest.new - nearest.old or 0))
  end
end

return lines
