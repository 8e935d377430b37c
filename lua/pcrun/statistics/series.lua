-- Plain descriptions of a list of numbers, in time linear in its length.

local tables = require "pcrun.base.tables"

local series = {}

---@param values number[]
---@return number
function series.mean(values)
  -- Summing offsets keeps the mean of equal values exact.
  local first, sum = values[1], 0.0
  for i = 2, #values do
    sum = sum + (values[i] - first)
  end
  return first + sum / #values
end

---@param a number[]
---@param b number[]
---@return number
function series.covariance(a, b)
  local mean_a, mean_b, sum = series.mean(a), series.mean(b), 0.0
  for i = 1, #a do
    sum = sum + (a[i] - mean_a) * (b[i] - mean_b)
  end
  return sum / (#a - 1)
end

---@param values number[]
---@return number
function series.deviation(values)
  return math.sqrt(series.covariance(values, values))
end

---@param values number[]
---@param factor number
---@return number[]
function series.scaled(values, factor)
  local scaled = {}
  for i = 1, #values do
    scaled[i] = values[i] * factor
  end
  return scaled
end

---The `rank`th smallest. Reorders `values` so that nothing after that place is smaller.
---@param values number[]
---@param rank integer
---@param first integer? where to start, when all before it are known to be smaller
---@return number
function series.select(values, rank, first)
  local left, right, state = first or 1, #values, 1
  while left < right do
    -- A generator of its own, so that a script's math.random is left as it was.
    state = state * 6364136223846793005 + 1442695040888963407
    local pivot, i, j = values[left + (state >> 33) % (right - left + 1)], left, right
    while i <= j do
      while values[i] < pivot do
        i = i + 1
      end
      while values[j] > pivot do
        j = j - 1
      end
      if i <= j then
        values[i], values[j] = values[j], values[i]
        i, j = i + 1, j - 1
      end
    end
    left, right = rank > j and i or left, rank < i and j or right
  end
  return values[rank]
end

---Reorders `values`.
---@param values number[]
---@return number
function series.median_in_place(values)
  local rank = (#values + 1) // 2
  local lower = series.select(values, rank)
  return #values % 2 == 1 and lower or (lower + series.select(values, rank + 1, rank + 1)) / 2
end

---@param values number[]
---@return number
function series.median(values)
  return series.median_in_place(tables.append({}, values))
end

---@class pcrun.Spread
---@field mean number
---@field stddev number? absent for a single value
---@field min number
---@field median number
---@field p95 number
---@field p99 number
---@field max number

---Reorders `values`.
---@param values number[]
---@return pcrun.Spread
function series.spread_in_place(values)
  local count = #values
  local half, rank95, rank99 = (count + 1) // 2, (count * 95 + 99) // 100, (count * 99 + 99) // 100
  local least = values[1]
  for i = 2, count do
    least = values[i] < least and values[i] or least
  end
  return {
    mean = series.mean(values),
    stddev = count > 1 and series.deviation(values) or nil,
    min = least,
    median = series.median_in_place(values),
    p95 = series.select(values, rank95, half),
    p99 = series.select(values, rank99, rank95),
    max = series.select(values, count, rank99),
  }
end

return series
