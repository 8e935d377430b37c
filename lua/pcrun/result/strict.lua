-- --strict: a run fails if any result that it made or reported lacks a value.

local strict = {}

---@type pcrun.Result[]
local watched = {}

---@param result pcrun.Result
function strict.watch(result)
  watched[#watched + 1] = result
end

---@return string? the first thing that is missing
function strict.failure()
  for _, result in ipairs(watched) do
    local gap = require("pcrun.result.notes").gaps(result)[1]
    if gap then
      return gap
    end
  end
end

return strict
