-- The chart of a comparison with `latency`: how long the slowest of ever more calls takes.

local tables = require "pcrun.base.tables"

local MARKS = {
  { x = 2, label = "median" },
  { x = 20, label = "p95" },
  { x = 100, label = "p99" },
  { x = 1000, label = "p99.9" },
}

---@param group pcrun.Observations
---@return pcrun.Chart? nothing unless some case has timed calls
return function(group)
  local series = tables.map(group, function(seen)
    local timed = seen.case.latency
    return timed
      and {
        name = seen.label,
        points = tables.map(timed.curve, function(point)
          return { x = point.one_in, y = point.time }
        end),
      }
  end)
  local x = { name = "one call in this many takes longer", log = true }
  return series[1]
    and {
      kind = "line",
      title = "time of a call",
      unit = "ns",
      x = x,
      series = series,
      marks = MARKS,
    }
end
