-- A format is a function. This one draws a bar for each case.
--
--   pcrun examples/custom_format.lua

local pc = require "pcrun"

local function bars(result, out)
  local rows, longest = {}, 0
  for _, case in ipairs(result.cases) do
    longest = math.max(longest, case:get "time" or 0)
  end
  for index, case in ipairs(result.cases) do
    local time = case:get "time" -- nil if it was not measured
    local bar = (out.unicode and "█" or "#"):rep(time and math.ceil(40 * time / longest) or 0)
    rows[index] = { case.params.order, pc.format.value(case:entry "time"), { bar, style = "cyan" } }
  end
  pc.format.columns(out, rows, { align = "lnl" })
end

local result = pc.count {
  pc.kernel.sort { n = 100000 },
  events = "time",
  sweep = { order = { "random", "sorted", "reversed", "few" } },
}
pc.report(result, bars)
