-- One chart as an SVG image: the first value that was measured, across all the results.

local format = require("pcrun").format

---@param out pcrun.Out
return function(_, out)
  local results = out:gather()
  if results then
    local nothing = { kind = "bars", title = "nothing was measured", series = {} }
    out:write(format.svg(format.charts(results, { whole = true })[1] or nothing, 760))
  end
end
