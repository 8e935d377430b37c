-- Finds where a series of noisy values moves to another level, and stays there.

local series = require "pcrun.statistics.series"
local student = require "pcrun.statistics.student"

local steps = {}

---@class pcrun.Shift
---@field at integer the first value at the new level
---@field earliest integer the least that `at` may really be
---@field latest integer the most
---@field from number
---@field to number
---@field margin number of the difference, at 99%
---@field gradual boolean? a slope fits as well
---@field unconfirmed boolean? it is at the end, with too few values to be told from outliers

---With fewer values the noise is unknown.
steps.FEWEST = 5

---A level must last for this many values.
steps.SHORTEST = 3

local SHORTEST = steps.SHORTEST

---The chance of a false step, which is divided among the places where one could be.
local ALPHA = 0.01

---In standard deviations.
local OUTLYING, WORTH_TESTING = 4, 3

---The 95% point of the likelihood ratio for a step's place (Siegmund, 1988), as a chi-square.
local PLACE_DOUBT = 7.35

---The median of the five values around each, which keeps steps and drops what is shorter.
---@param values number[]
---@return number[]
local function smoothed(values)
  local medians = {}
  for at = 1, #values do
    local first = math.max(1, math.min(at - 2, #values - 4))
    medians[at] = series.median_in_place(table.move(values, first, first + 4, 1, {}))
  end
  return medians
end

---The noise, from the gaps between neighbours, of which steps and outliers change only a few.
---@param values number[]
---@param medians number[]
---@return number deviation
---@return number floor for counts that mostly repeat, and now and then are off by one
local function rough_noise(values, medians)
  local gaps, least, blips = {}, math.huge, 0
  for at = 2, #values do
    gaps[at - 1] = math.abs(values[at] - values[at - 1])
    least = gaps[at - 1] > 0 and math.min(least, gaps[at - 1]) or least
    local is_inside = at < #values - 1
    blips = blips + (is_inside and values[at] ~= medians[at] and 1 or 0)
  end
  local limit, squares, count = 6 * series.median(gaps), 0, 0
  for _, gap in ipairs(gaps) do
    if gap <= limit then
      squares, count = squares + gap * gap, count + 1
    end
  end
  local floor = blips >= 2 and least / 2 or 0
  return math.max(math.sqrt(squares / count / 2), floor), floor
end

---The values that are not outliers. A cut is the index of the first value of a level.
---@class pcrun.Levels
---@field values number[]
---@field places integer[] of each among all the values
---@field sums number[] of the values before each, less the first of all
---@field floor number the least that the noise can be
---@field reach number a value that is further than this from its level is an outlier
local Levels = {}
Levels.__index = Levels

---@param first integer
---@param stop integer one past the last
---@return number
function Levels:mean(first, stop)
  return self.values[1] + (self.sums[stop] - self.sums[first]) / (stop - first)
end

---How much of the sum of squares a cut explains.
---@param first integer
---@param cut integer
---@param stop integer
---@return number
function Levels:gain(first, cut, stop)
  local sums, left, right = self.sums, cut - first, stop - cut
  local difference = (sums[stop] - sums[cut]) / right - (sums[cut] - sums[first]) / left
  return difference * difference * left * right / (left + right)
end

---@param first integer
---@param stop integer
---@return integer? cut
---@return number gain
function Levels:best_cut(first, stop)
  local best, most = nil, -1.0
  for cut = first + SHORTEST, stop - SHORTEST do
    local gain = self:gain(first, cut, stop)
    if gain > most then
      best, most = cut, gain
    end
  end
  return best, most
end

---Adds the likely cuts, in order. Windows of every size find a rise that is soon undone.
---@param first integer
---@param stop integer
---@param least_gain number
---@param cuts integer[]
function Levels:propose(first, stop, least_gain, cuts)
  local best, most, size = nil, least_gain, stop - first
  while size >= 2 * SHORTEST do
    for start = first, stop - size // 2 - 1, size // 2 do
      local cut, gain = self:best_cut(start, math.min(start + size, stop))
      if gain > most then
        best, most = cut, gain
      end
    end
    size = size // 2
  end
  if best then
    self:propose(first, best, least_gain, cuts)
    table.insert(cuts, best)
    self:propose(best, stop, least_gain, cuts)
  end
end

---@param cuts integer[] with both ends
---@return number variance about the levels
---@return number widened for means, since a machine's moods outlast a run
---@return integer freedom
function Levels:noise(cuts)
  local squares, products = 0.0, 0.0
  for index = 2, #cuts do
    local mean, before = self:mean(cuts[index - 1], cuts[index]), 0
    for at = cuts[index - 1], cuts[index] - 1 do
      local residual = self.values[at] - mean
      squares, products, before = squares + residual ^ 2, products + residual * before, residual
    end
  end
  local freedom = #self.values - (#cuts - 1)
  -- Each level that is fitted makes neighbours seem less alike than they are.
  local likeness = squares > 0 and products / squares + (#cuts - 1) / #self.values or 0
  likeness = math.min(math.max(likeness, 0), 0.8)
  local variance = math.max(squares / freedom, self.floor ^ 2)
  return variance, variance * (1 + likeness) / (1 - likeness), math.min(freedom, 200)
end

---Moves each cut to its best place, and drops the weakest until all that are left stand out.
---@param cuts integer[] with both ends
function Levels:prune(cuts)
  while #cuts > 2 do
    for index = 2, #cuts - 1 do
      cuts[index] = self:best_cut(cuts[index - 1], cuts[index + 1])
    end
    local weakest, least = nil, math.huge
    for index = 2, #cuts - 1 do
      local first, cut, stop = cuts[index - 1], cuts[index], cuts[index + 1]
      -- Times are skewed, and so is the mean of a short level beside a long one.
      local skew = math.abs(1 / (cut - first) - 1 / (stop - cut))
      local gain = self:gain(first, cut, stop) / (1 + 3 * skew)
      if gain < least then
        weakest, least = index, gain
      end
    end
    local _, variance, freedom = self:noise(cuts)
    if least > variance * student.critical(ALPHA / #self.values, freedom) ^ 2 then
      return
    end
    table.remove(cuts, weakest)
  end
end

---How much of the sum of squares a straight line explains.
---@param first integer
---@param stop integer
---@return number
function Levels:slope_gain(first, stop)
  local middle, mean, products, squares = (first + stop - 1) / 2, self:mean(first, stop), 0, 0
  for at = first, stop - 1 do
    products = products + (at - middle) * (self.values[at] - mean)
    squares = squares + (at - middle) ^ 2
  end
  return products ^ 2 / squares
end

---Divides the values that were set aside at a cut between its levels. Their neighbours are of both,
---so some stood out from those and yet are at a level. The rest go with the nearer.
---@param all number[] with the outliers
---@param outliers table<integer, true> which loses those that are at their level
---@param cut integer
---@param from number
---@param to number
---@return integer at the first of all at the new level
function Levels:place(all, outliers, cut, from, to)
  local first, stop = self.places[cut - 1] + 1, self.places[cut]
  local at, benefit, most = stop, 0, 0
  for index = stop - 1, first, -1 do
    local off_old, off_new = math.abs(all[index] - from), math.abs(all[index] - to)
    local weight = math.min(off_old, off_new) <= self.reach and stop - first or 1
    benefit = benefit + (off_new < off_old and weight or -weight)
    if benefit > most then
      at, most = index, benefit
    end
  end
  for index = first, stop - 1 do
    outliers[index] = math.abs(all[index] - (index < at and from or to)) > self.reach or nil
  end
  return at
end

---@param all number[] with the outliers
---@param outliers table<integer, true>
---@param cuts integer[]
---@return pcrun.Shift[]
function Levels:shifts(all, outliers, cuts)
  local shifts, places = {}, self.places
  local _, variance, freedom = self:noise(cuts)
  for index = 2, #cuts - 1 do
    local first, cut, stop = cuts[index - 1], cuts[index], cuts[index + 1]
    local from, to, gain = self:mean(first, cut), self:mean(cut, stop), self:gain(first, cut, stop)
    local earliest, latest = cut, cut
    for other = first + 1, stop - 1 do
      if self:gain(first, other, stop) > gain - PLACE_DOUBT * variance then
        earliest, latest = math.min(earliest, other), math.max(latest, other)
      end
    end
    local error = math.sqrt(variance * (1 / (cut - first) + 1 / (stop - cut)))
    table.insert(shifts, {
      at = self:place(all, outliers, cut, from, to),
      earliest = places[earliest - 1] + 1,
      latest = places[latest],
      from = from,
      to = to,
      margin = student.critical(ALPHA, freedom) * error,
      gradual = self:slope_gain(first, stop) >= gain or nil,
    })
  end
  return shifts
end

---The outliers at the very end, if they are all on one side: they may be the start of a level.
---@param all number[]
---@param cuts integer[]
---@return pcrun.Shift?
function Levels:last_shift(all, cuts)
  local first, stop = cuts[#cuts - 1], cuts[#cuts]
  local from, at, last = self:mean(first, stop), #all, self.places[#self.places]
  if last == #all then
    return nil
  elseif last < at - 1 and (all[at - 1] - from) * (all[at] - from) > 0 then
    at = at - 1
  end
  local variance, widened, freedom = self:noise(cuts)
  local error = math.sqrt(widened / (stop - first) + variance / (#all - at + 1))
  local to, margin = (all[at] + all[#all]) / 2, student.critical(ALPHA, freedom) * error
  local shift = { at = at, earliest = at, latest = at, from = from, to = to, margin = margin }
  shift.unconfirmed = true
  return math.abs(to - from) > student.critical(ALPHA / 4, freedom) * error and shift or nil
end

---@param values number[] at least `steps.FEWEST`
---@return pcrun.Shift[] shifts in order
---@return table<integer, true> outliers
---@return number deviation of the noise
function steps.find(values)
  local medians, outliers = smoothed(values), {}
  local rough, floor = rough_noise(values, medians)
  -- Far below any real change, and above what rounding leaves of sums.
  floor = math.max(floor, 1e-9 * math.abs(values[1]), 1e-12)
  rough = math.max(rough, floor)
  local levels = setmetatable({ values = {}, places = {}, sums = { 0 }, floor = floor }, Levels)
  levels.reach = OUTLYING * rough
  for at, value in ipairs(values) do
    if math.abs(value - medians[at]) > levels.reach then
      outliers[at] = true
    else
      table.insert(levels.values, value)
      table.insert(levels.places, at)
      table.insert(levels.sums, levels.sums[#levels.sums] + (value - levels.values[1]))
    end
  end
  if #levels.values < SHORTEST then
    return {}, {}, series.deviation(values)
  end
  local cuts, stop = { 1 }, #levels.values + 1
  levels:propose(1, stop, (WORTH_TESTING * rough) ^ 2, cuts)
  table.insert(cuts, stop)
  levels:prune(cuts)
  local shifts, last = levels:shifts(values, outliers, cuts), levels:last_shift(values, cuts)
  if last then
    table.insert(shifts, last)
    outliers[last.at], outliers[#values] = nil, nil
  end
  return shifts, outliers, math.sqrt((levels:noise(cuts)))
end

return steps
