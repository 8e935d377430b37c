-- Shell patterns: *, ? and [a-z].

local glob = {}

---@param text string
---@return boolean
function glob.is_pattern(text)
  return text:find "[*?[]" ~= nil
end

---One Lua pattern for each run between stars.
---@param pattern string
---@return string[]
local function runs_of(pattern)
  local runs, run, position = {}, {}, 1
  while position <= #pattern do
    local negation, class, after = pattern:match("^%[(!?)([%w_-]+)%]()", position)
    local byte = pattern:sub(position, position)
    if class then
      run[#run + 1] = (negation == "" and "[" or "[^") .. class .. "]"
    elseif byte == "*" then
      runs[#runs + 1], run = table.concat(run), {}
    else
      run[#run + 1] = byte == "?" and "." or (byte:gsub("%W", "%%%0"))
    end
    position = after or position + 1
  end
  runs[#runs + 1] = table.concat(run)
  return runs
end

---A test of whole names, blind to case. Runs are found one by one, so many stars cost no more
---than one.
---@param pattern string
---@return fun(name: string): boolean
function glob.matcher(pattern)
  local runs = runs_of((pattern:lower():gsub("%*+", "*")))
  runs[1] = "^" .. runs[1]
  runs[#runs] = runs[#runs] .. "$"
  return function(name)
    name = name:lower()
    ---@type integer?
    local last = 0
    for _, run in ipairs(runs) do
      last = select(2, name:find(run, last + 1))
      if not last then
        return false
      end
    end
    return true
  end
end

return glob
