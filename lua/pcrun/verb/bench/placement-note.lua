-- Says when a verdict between two builds may come from where their code happens to lie.

local CAUSE = "each build ran at one placement, which alone can move time by 10%; "

---Counts of faults, instructions and the like do not depend on placement.
---@param case table
---@return boolean
local function has_changed_speed(case)
  for _, entry in ipairs(case.values) do
    local verdict = entry.change and entry.change.verdict
    local is_speed = entry.unit == "ns" or entry.name:find "cycles"
    if is_speed and (verdict == "higher" or verdict == "lower") then
      return true
    end
  end
  return false
end

---@param subject pcrun.Subject
---@return pcrun.Loaded? nil unless its code is a library's
local function build_of(subject)
  local loaded = (subject:workload() --[[@as any]]).loaded
  return loaded and loaded.file and loaded
end

---@param comparison pcrun.Comparison
---@param cases table[] the comparison's, once judged
---@param processes integer
---@param seed integer
---@return string?
return function(comparison, cases, processes, seed)
  local base = comparison.baseline and build_of(comparison.subjects[comparison.baseline])
  for number, subject in ipairs(comparison.subjects) do
    local own = build_of(subject)
    if base and own and own ~= base and has_changed_speed(cases[number]) then
      if not (base.placed and own.placed) then
        return CAUSE .. "compare their sources with --processes 16"
      elseif processes == 1 then
        return CAUSE .. "confirm with --processes 16"
      elseif not (base.placed(1, seed) and own.placed(1, seed)) then
        return CAUSE .. "one could not be linked again for each process"
      end
    end
  end
end
