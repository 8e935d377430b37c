-- Level 1 of top-down analysis: where the pipeline's issue slots went.

local topdown = {}

local SHARES = { "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound" }
local OLDER = {
  "topdown-total-slots",
  "topdown-slots-issued",
  "topdown-slots-retired",
  "topdown-fetch-bubbles",
  "topdown-recovery-bubbles",
}

local ALL_SHARES = "(" .. table.concat(SHARES, " + ") .. ")"

local FORMULAS = {
  retiring = "topdown-retiring / " .. ALL_SHARES,
  ["bad-speculation"] = "topdown-bad-spec / " .. ALL_SHARES,
  ["frontend-bound"] = "topdown-fe-bound / " .. ALL_SHARES,
  ["backend-bound"] = "topdown-be-bound / " .. ALL_SHARES,
}

-- Differences of separate counters can fall a little below zero.
local OLDER_FORMULAS = {
  retiring = "topdown-slots-retired / topdown-total-slots",
  ["bad-speculation"] = [[max(0, topdown-slots-issued - topdown-slots-retired
    + topdown-recovery-bubbles) / topdown-total-slots]],
  ["frontend-bound"] = "topdown-fetch-bubbles / topdown-total-slots",
  ["backend-bound"] = "max(0, 1 - retiring - bad-speculation - frontend-bound)",
}

---@param pmus pcrun.Pmus
---@param aliases string[]
---@return pcrun.Pmu?
local function core_with(pmus, aliases)
  for _, core in ipairs(pmus:cores()) do
    local has_all = true
    for _, alias in ipairs(aliases) do
      has_all = has_all and core:read("events", alias) ~= nil
    end
    if has_all then
      return core
    end
  end
end

---@param core pcrun.Pmu
---@return boolean
local function counts_both_threads(core)
  return (core:read("events", OLDER[1]) or ""):find "any=1" ~= nil
end

---@param pmus pcrun.Pmus
---@param name string a metric of level 1
---@return string
function topdown.formula(pmus, name)
  local older = core_with(pmus, OLDER)
  return (older and not counts_both_threads(older) and OLDER_FORMULAS or FORMULAS)[name]
end

---A top-down event that this machine lacks.
---@param pmus pcrun.Pmus
---@param name string
---@return table? fields of an event
function topdown.absent_event(pmus, name)
  local known = (" slots %s %s "):format(table.concat(SHARES, " "), table.concat(OLDER, " "))
  if not known:find(" " .. name:lower() .. " ", 1, true) then
    return nil
  elseif not pmus:cores()[1] then
    return { reason = "this machine has no hardware PMU" }
  end
  local older = core_with(pmus, OLDER)
  if older and counts_both_threads(older) then
    return { reason = "this CPU counts issue slots for a whole core; turn SMT off to count a thread's" }
  end
  return { reason = "the kernel does not offer this top-down event on this CPU" }
end

---Whether an event is read from the PERF_METRICS register, which the kernel allows only in a
---group led by `slots`. Such events have the code 0 and a mask from 0x80.
---@param pmus pcrun.Pmus
---@param event pcrun.Event
---@return pcrun.Pmu?
function topdown.needs_slots(pmus, event)
  for _, encoding in ipairs(event.encodings) do
    local pmu = encoding.class == "core" and pmus:get(encoding.pmu)
    local attr = encoding.attr
    if pmu and attr.type == pmu.type and attr.config & ~0x700 == 0x8000 then
      return pmu:read("events", "slots") and pmu
    end
  end
end

return topdown
