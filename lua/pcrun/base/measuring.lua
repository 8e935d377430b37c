-- Puts off slow work that is asked for while counters run, as by a callback for each interval.

local measuring = {}

local depth = 0

---@type function[]
local postponed = {}

local section = setmetatable({}, {
  __close = function()
    depth = depth - 1
  end,
})

---Says that counters are running, until the value is closed.
---@return any
function measuring.goes_on()
  depth = depth + 1
  return section
end

---@return boolean
function measuring.is_on()
  return depth > 0
end

---@param work function for `finish` to call
function measuring.postpone(work)
  table.insert(postponed, work)
end

---Called when the counters have stopped.
function measuring.finish()
  while depth == 0 and postponed[1] do
    table.remove(postponed, 1)()
  end
end

return measuring
