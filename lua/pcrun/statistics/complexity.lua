-- Fits a cost to a curve of the problem's size, as Google Benchmark does: a multiple of the curve,
-- by least squares.

local series = require "pcrun.statistics.series"

local complexity = {}

---@class pcrun.Fit
---@field curve string such as "N log N"
---@field coefficient number
---@field rms number the root mean square of the errors, as a share of the mean cost
---@field rival string? another curve, which the costs' noise does not rule out

---@alias pcrun.CostAt { n: number, cost: number, margin: number?, term: number? }

---In the order in which they are preferred when they fit equally well.
complexity.CURVES = { "1", "log N", "N", "N log N", "N^2", "N^3" }

---The powers of N and of its logarithm, which is to base 2.
local POWERS = {
  ["1"] = { 0, 0 },
  ["log N"] = { 0, 1 },
  ["N"] = { 1, 0 },
  ["N log N"] = { 1, 1 },
  ["N^2"] = { 2, 0 },
  ["N^3"] = { 3, 0 },
}

---@param points pcrun.CostAt[]
---@param curve string
---@return pcrun.Fit?
local function fit_to(points, curve)
  local powers, terms, costs, products, squares = POWERS[curve], {}, {}, 0.0, 0.0
  for index, point in ipairs(points) do
    local term = powers and point.n ^ powers[1] * math.log(point.n, 2) ^ powers[2] or point.term
    if not term then
      return nil
    end
    terms[index], costs[index] = term + 0.0, point.cost
    products, squares = products + terms[index] * point.cost, squares + terms[index] ^ 2
  end
  local coefficient, errors = products / squares, {}
  for index, term in ipairs(terms) do
    errors[index] = (costs[index] - coefficient * term) ^ 2
  end
  local spread = math.sqrt(series.mean(errors))
  local rms = spread == 0 and 0.0 or spread / math.abs(series.mean(costs))
  return rms - rms == 0 and { curve = curve, coefficient = coefficient, rms = rms } or nil
end

---@param points pcrun.CostAt[] with sizes above 0
---@param curve string one of CURVES; "auto" for the best of them; or any other for each `term`
---@return pcrun.Fit?
function complexity.fit(points, curve)
  local best, second
  for _, each in ipairs(curve == "auto" and complexity.CURVES or { curve }) do
    local fit = fit_to(points, each)
    if fit and (not best or fit.rms < best.rms) then
      best, second = fit, best
    elseif fit and (not second or fit.rms < second.rms) then
      second = fit
    end
  end
  local squares, costs = {}, {}
  for index, point in ipairs(points) do
    squares[index], costs[index] = (point.margin or 0) ^ 2, point.cost
  end
  if best and second then
    local noise = math.sqrt(series.mean(squares)) / math.abs(series.mean(costs))
    best.rival = second.rms < best.rms + noise and second.curve or nil
  end
  return best
end

return complexity
