local pc = require "pcrun"

local function brief(result, out)
  for _, case in ipairs(result.cases) do
    out:write(out:paint("bold", pc.format.label(case)), ": ", pc.format.value(case:entry "time"), "\n")
  end
  for _, chart in ipairs(pc.format.charts(result, { value = "time" })) do
    pc.format.plot(out, chart)
  end
end

pc.report(pc.count { pc.kernel.sort, events = "time", sweep = { n = { 100, 1000, 10000 } } }, brief)
