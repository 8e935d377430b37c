-- Takes off a case's wall time what the kernel says was spent running something else.
--
-- Dropping such epochs instead would drop rare costs with them: the longer an epoch, the likelier
-- it is to be preempted.

local series = require "pcrun.statistics.series"

local stalls = {}

-- Undisturbed epochs say what is typical only if at least this share of epochs are.
local ENOUGH_UNDISTURBED = 0.2

---Lowers `times` in place. The loss may have fallen in a suspended block, or been the workload's
---own doing, so no epoch is lowered below the typical one.
---@param times number[]
---@param lost table<integer, number> for each disturbed round, the time that it lost
function stalls.discount(times, lost)
  if not next(lost) then
    return
  end
  local undisturbed = {}
  for i = 1, #times do
    undisturbed[#undisturbed + 1] = not lost[i] and times[i] or nil
  end
  local enough = #undisturbed >= ENOUGH_UNDISTURBED * #times
  local typical = enough and series.median_in_place(undisturbed) or series.median(times)
  for i, loss in pairs(lost) do
    times[i] = math.max(times[i] - loss, math.min(times[i], typical))
  end
end

return stalls
