-- How much each value varies from run to run, in constant memory.

local tables = require "pcrun.base.tables"

---@class pcrun.RunSpread
---@field package moments { count: integer, mean: number, squares: number }[]
local Spread = {}
Spread.__index = Spread

local spread = {}

---@param counts pcrun.Counts
---@param visit fun(position: integer, entry: pcrun.Entry)
local function each_entry(counts, visit)
  local position = 0
  for _, holder in ipairs(tables.append({ counts }, counts.parts)) do
    for _, entry in ipairs(holder.values) do
      for _, shown in ipairs(entry.by_pmu or { entry }) do
        position = position + 1
        visit(position, shown)
      end
    end
  end
end

---@return pcrun.RunSpread
function spread.new()
  return setmetatable({ moments = {} }, Spread)
end

---Welford's method.
---@param counts pcrun.Counts one run's
function Spread:add(counts)
  each_entry(counts, function(position, entry)
    local moments = self.moments[position] or { count = 0, mean = 0, squares = 0 }
    self.moments[position] = moments
    if entry.value then
      local distance = entry.value - moments.mean
      moments.count = moments.count + 1
      moments.mean = moments.mean + distance / moments.count
      moments.squares = moments.squares + distance * (entry.value - moments.mean)
    end
  end)
end

---Gives each value the standard error of its mean, as a share of that mean.
---@param counts pcrun.Counts the means
function Spread:mark(counts)
  each_entry(counts, function(position, entry)
    local moments = self.moments[position]
    if entry.value and moments.count > 1 and moments.mean ~= 0 then
      local variance = moments.squares / (moments.count - 1)
      entry.spread = math.sqrt(variance / moments.count) / math.abs(moments.mean)
    end
  end)
end

return spread
