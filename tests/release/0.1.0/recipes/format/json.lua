-- One JSON document a line: the same as --save writes and pc.read loads.

local pc = require "pcrun"

---@param result pcrun.Result
---@param out pcrun.Out
return function(result, out)
  out:write(pc.format.json(result), "\n")
end
