-- The steps in one case's points, with their commits and sizes.

local series = require "pcrun.statistics.series"
local steps = require "pcrun.statistics.steps"
local tables = require "pcrun.base.tables"

local changes = {}

---@class pcrun.Step
---@field before pcrun.HistoryPoint the last at the old level
---@field after pcrun.HistoryPoint the first at the new one
---@field earliest pcrun.HistoryPoint the step is after this point
---@field latest pcrun.HistoryPoint and no later than this one
---@field from number
---@field to number
---@field change { ratio: number, low: number, high: number }? absent where values reach zero
---@field difference { value: number, low: number, high: number }
---@field confirmed boolean
---@field gradual boolean?

---Simulated counts are exact, unless the program itself varies from run to run.
---@param points pcrun.HistoryPoint[]
---@return boolean
local function mostly_repeat(points)
  local balance = 0
  for _, point in ipairs(points) do
    if point.values[2] then
      balance = balance + (#tables.distinct(point.values) == 1 and 1 or -1)
    end
  end
  return balance >= 0
end

---@param values number[]
---@return pcrun.Shift[]
local function every_change(values)
  local shifts = {}
  for at = 2, #values do
    local from, to = values[at - 1], values[at]
    if math.abs(to - from) > 1e-14 * math.abs(from) then
      table.insert(
        shifts,
        { at = at, earliest = at, latest = at, from = from, to = to, margin = 0 }
      )
    end
  end
  return shifts
end

---Whether enough runs agree, though they are of only a commit or two.
---@param points pcrun.HistoryPoint[]
---@param at integer
---@param from number
---@param to number
---@return boolean
local function is_repeated(points, at, from, to)
  local count = 0
  for index = at, #points do
    for _, value in ipairs(points[index].values) do
      count = count + (math.abs(value - to) < math.abs(value - from) and 1 or -1)
    end
  end
  return count >= steps.SHORTEST
end

---@param shift pcrun.Shift
---@param points pcrun.HistoryPoint[]
---@param is_log boolean
---@return pcrun.Step
local function step_of(shift, points, is_log)
  local from, to = shift.from, shift.to
  local low, high = to - shift.margin, to + shift.margin
  if is_log then
    from, to, low, high = math.exp(from), math.exp(to), math.exp(low), math.exp(high)
  end
  local has_ratio = is_log or shift.margin == 0 and from > 0
  return {
    before = points[shift.at - 1],
    after = points[shift.at],
    earliest = points[shift.earliest - 1],
    latest = points[shift.latest],
    from = from,
    to = to,
    change = has_ratio and { ratio = to / from, low = low / from, high = high / from } or nil,
    difference = { value = to - from, low = low - from, high = high - from },
    confirmed = not shift.unconfirmed or is_repeated(points, shift.at, from, to),
    gradual = shift.gradual,
  }
end

---@param points pcrun.HistoryPoint[]
---@param found pcrun.Step[]
local function set_levels(points, found)
  local level, index =
    found[1] and found[1].from or series.median(tables.column(points, "value")), 1
  for _, point in ipairs(points) do
    if found[index] and found[index].after == point then
      level, index = found[index].to, index + 1
    end
    point.level = level
  end
end

---The level did not come back after a commit that stands out next to a step, so it may be the
---cause. The step's range takes it in.
---@param points pcrun.HistoryPoint[]
---@param listed pcrun.Step[]
local function unmark_suspects(points, listed)
  local position = tables.positions(points)
  for _, step in ipairs(listed) do
    for direction, point in pairs { [-1] = step.before, [1] = step.after } do
      local at = position[point]
      while step.earliest ~= points[at] and position[step.latest] > at and points[at].outlier do
        points[at].outlier, at = nil, at + direction
      end
    end
  end
end

---Gives a line its `steps` and `noise`, and its points their `level` and `outlier`.
---@param line pcrun.HistorySeries
---@param threshold number the least step to keep, as a share
function changes.find(line, threshold)
  local points = tables.filter(line.points, function(point)
    return point.value ~= nil
  end)
  local values, is_log = tables.column(points, "value"), false
  local shifts
  line.steps, line.exact = {}, line.simulated and mostly_repeat(points)
  line.tested = #points >= (line.exact and 2 or steps.FEWEST)
  if not line.tested then
    return
  elseif line.exact then
    shifts = every_change(values)
  else
    -- Noise grows with the value.
    is_log = series.select(tables.append({}, values), 1) > 0
    local outliers, deviation
    shifts, outliers, deviation = steps.find(is_log and tables.map(values, function(value)
      return math.log(value)
    end) or values)
    line.noise = is_log and deviation or nil
    for at in pairs(outliers) do
      points[at].outlier = true
    end
  end
  local found = tables.map(shifts, function(shift)
    return step_of(shift, points, is_log)
  end)
  set_levels(points, found)
  line.steps = tables.filter(found, function(step)
    return math.abs(step.to - step.from) >= threshold * math.abs(step.from)
  end)
  unmark_suspects(points, line.steps)
end

return changes
