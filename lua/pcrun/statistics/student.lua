-- Student's t distribution.

local student = {}

---P(|T| < sqrt(freedom) * tan(angle)), which for whole degrees of freedom is a finite series.
---@param angle number
---@param freedom integer
---@return number
local function central(angle, freedom)
  local odd, cosine = freedom % 2, math.cos(angle)
  local term, sum = odd == 1 and cosine or 1, 0
  for power = odd, freedom - 2, 2 do
    sum = sum + term
    term = term * cosine * cosine * (power + 1) / (power + 2)
  end
  sum = sum * math.sin(angle)
  return odd == 1 and (angle + sum) * 2 / math.pi or sum
end

---@type table<integer, table<number, number>>
local known = {}

---The t that |T| exceeds with probability `alpha`.
---@param alpha number
---@param freedom integer
---@return number
function student.critical(alpha, freedom)
  known[freedom] = known[freedom] or {}
  if not known[freedom][alpha] then
    local low, high = 0, math.pi / 2
    for _ = 1, 50 do
      local middle = (low + high) / 2
      if central(middle, freedom) < 1 - alpha then
        low = middle
      else
        high = middle
      end
    end
    known[freedom][alpha] = math.sqrt(freedom) * math.tan(high)
  end
  return known[freedom][alpha]
end

return student
