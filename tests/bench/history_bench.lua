-- How often pc.history finds a step in 50 made-up runs, with and without one.

package.path = arg[0]:gsub("[^/]*$", "") .. "../?.lua;" .. package.path

local histories = require "harness.histories"
local pc = require "pcrun"

local TRIALS, RUNS, STEP_AT = tonumber(arg[1] or 1000), 50, 31

local function drifting(likeness)
  return function(normal, _, before)
    return likeness * before + normal()
  end
end

local function skewed(_, uniform)
  return -math.log(uniform())
end

local function spiky(normal, uniform)
  return normal() + (uniform() < 0.05 and 20 * uniform() or 0)
end

for _, row in ipairs {
  { "flat", drifting(0), 0 },
  { "flat, exponential noise", skewed, 0 },
  { "flat, 5% outliers", spiky, 0 },
  { "flat, correlated by 0.5", drifting(0.5), 0 },
  { "flat, correlated by 0.8", drifting(0.8), 0 },
  { "a step of 2 deviations", drifting(0), 2 },
  { "a step of 3 deviations", drifting(0), 3 },
  { "a step of 5 deviations", drifting(0), 5 },
} do
  local confirmed, any, right = 0, 0, 0
  for seed = 1, TRIALS do
    local noise, normal, uniform = 0, histories.noise(seed)
    local line = pc.history(histories.of(RUNS, function(number)
      noise = row[2](normal, uniform, noise)
      return 100 + noise + (number >= STEP_AT and row[3] or 0)
    end)).series[1]
    local step = line.steps[1]
    any, confirmed = any + (step and 1 or 0), confirmed + (step and step.confirmed and 1 or 0)
    right = right + (#line.steps == 1 and step.after == line.points[STEP_AT] and 1 or 0)
  end
  local text = "%-26s of %d: %4d with a step, %4d confirmed, %4d with one, at run %d"
  print(text:format(row[1], TRIALS, any, confirmed, right, STEP_AT))
end
