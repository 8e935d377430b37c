-- Takes off a case's wall time what the kernel says was spent running something else.
--
-- Dropping such epochs instead would drop rare costs with them: the longer an epoch, the likelier
-- it is to be preempted.

local series = require "pcrun.statistics.series"

local stalls = {}

-- Undisturbed epochs say what is typical only if at least this share of epochs are.
local ENOUGH_UNDISTURBED = 0.2
-- What an epoch usually spends unmeasured is judged from about this many.
local SAMPLED = 1000

---@param times number[]
---@param lost table<integer, number>
---@return number
local function typical_of(times, lost)
  local undisturbed = {}
  for i = 1, #times do
    if not lost[i] then
      table.insert(undisturbed, times[i])
    end
  end
  local enough = #undisturbed >= ENOUGH_UNDISTURBED * #times
  return enough and series.median_in_place(undisturbed) or series.median(times)
end

---How long an epoch spends outside its measured part when nothing is lost there.
---@param times number[]
---@param spans number[]
---@param lost table<integer, number>
---@return number
local function usually_outside(times, spans, lost)
  local sample = {}
  for i = 1, #times, #times // SAMPLED + 1 do
    sample[#sample + 1] = spans[i] - times[i] - (lost[i] or 0)
  end
  return math.max(0, series.median_in_place(sample))
end

---Lowers `times` in place, by the part of each loss that fell in them: one in a suspended block
---would cancel a real cost. The loss may be the workload's own doing, so no epoch is lowered below
---the typical one.
---@param times number[] what was measured of each epoch
---@param spans number[] its whole length, with suspended blocks
---@param lost table<integer, number> for each disturbed round, the time that it lost
---@param floor number? in place of the typical epoch
function stalls.discount(times, spans, lost, floor)
  if not next(lost) then
    return
  end
  local typical = floor or typical_of(times, lost)
  local usual = usually_outside(times, spans, lost)
  for i, loss in pairs(lost) do
    local outside = spans[i] - times[i]
    local likely, certain = loss - math.max(0, outside - usual), loss - outside
    -- Where suspended blocks vary by more than is measured, the likely part is only their noise.
    local is_telling = likely <= times[i] and usual <= times[i]
    local inside = math.max(0, is_telling and likely or certain)
    times[i] = math.max(times[i] - inside, math.min(times[i], typical))
  end
end

return stalls
