-- Pictures in the terminal: lines for a sweep, bars for a comparison, a timeline for samples.

local format = require("pcrun").format

---@param out pcrun.Out
return function(_, out)
  -- Results that are reported together share their charts.
  if out.index > 1 then
    return
  end
  local charts = format.charts(out.results)
  for index, chart in ipairs(charts) do
    out:write(index == 1 and out.first and "" or "\n")
    format.plot(out, chart)
  end
  out:write(#charts == 0 and "nothing was measured that could be plotted\n" or "")

  local seen = {}
  for _, result in ipairs(out.results) do
    for _, note in ipairs(format.notes(result)) do
      if not seen[note] then
        format.paragraph(out:write(next(seen) and "" or "\n"), note, { indent = 2, style = "dim" })
        seen[note] = true
      end
    end
  end
end
