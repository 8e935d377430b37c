-- When to stop a run that aims at a precision.
--
-- Only an interval's width is ever looked at, never its place or its verdict. A run still tends
-- to stop when its spread is low by chance, so looks are few and the interval is made stricter.

local stopping = {}

stopping.FIRST_LOOK = 20

---The error rate to compute intervals at, for them to keep `alpha` in spite of the stopping.
---@param alpha number
---@return number
function stopping.alpha(alpha)
  return alpha / 2
end

---How many rounds there should be at the next look, or nil to stop.
---@param rounds integer
---@param reached number? the relative half-width so far, if it is bounded
---@param wanted number
---@return integer?
function stopping.next_look(rounds, reached, wanted)
  if reached and reached <= wanted then
    return nil
  end
  local growth = reached and 1.2 * (reached / wanted) ^ 2 or 2
  return math.ceil(rounds * math.max(1.5, math.min(growth, 4)))
end

return stopping
