-- A profile's stacks as lines of "outer;inner weight", which most flame graph tools read.

local format = require("pcrun").format

---@param result pcrun.Result
---@param out pcrun.Out
---@param view pcrun.ProfileView?
local function write(result, out, view)
  if result.kind ~= "profile" then
    return format.named "table"(result, out)
  end
  if result.lost + result.throttled > 0 then
    local text = "the stacks are incomplete: %d lost, %d throttled"
    out:warn(text:format(result.lost, result.throttled))
  end
  local calls, callees = format.calls(result, view and view.on)
  local names = {}
  for index, callee in ipairs(callees) do
    names[index] = format.text(callee.name):gsub(";", ":")
  end

  -- Functions of one name in two objects make one line.
  local paths, weights, sampled = {}, {}, {}
  for index, call in ipairs(calls) do
    local path = (call.parent > 0 and paths[call.parent] .. ";" or "") .. names[call.callee]
    paths[index] = path
    if call.weight > 0 then
      if not weights[path] then
        table.insert(sampled, path)
      end
      weights[path] = (weights[path] or 0) + call.weight
    end
  end
  table.sort(sampled)
  for _, path in ipairs(sampled) do
    out:write(path, " ", weights[path], "\n")
  end
end

return format.only("profile", write)
