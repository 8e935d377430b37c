-- Level 1 of top-down analysis: where the pipeline's issue slots went.

local tables = require "pcrun.base.tables"

local topdown = {}

local SHARES = { "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound" }
local OLDER = {
  "topdown-total-slots",
  "topdown-slots-issued",
  "topdown-slots-retired",
  "topdown-fetch-bubbles",
  "topdown-recovery-bubbles",
}

local SLOTS_CONFIG, FIRST_SHARE_CONFIG, SHARE_INDEX = 0x400, 0x8000, 0x700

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
  ["backend-bound"] = [[max(0, 1 - (topdown-slots-issued + topdown-recovery-bubbles
    + topdown-fetch-bubbles) / topdown-total-slots)]],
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
  if not tables.positions(tables.append({ "slots" }, SHARES, OLDER))[name:lower()] then
    return nil
  elseif not pmus:cores()[1] then
    return { reason = "this machine has no hardware PMU" }
  end
  local older = core_with(pmus, OLDER)
  if older and counts_both_threads(older) then
    return {
      reason = "with SMT on, this CPU counts issue slots only for a whole core, which the built-in"
        .. " shares do not support; turn SMT off, or use @TopdownL1 from the vendors' tables",
    }
  end
  local reason = "the kernel does not offer this top-down event on this CPU"
  -- The built-in metric hides AMD's of the same name.
  if require("pcrun.event.cpu-tables").of(pmus).metrics.retiring then
    reason = reason .. "; for the vendor's own, use -M cpu/retiring/ or pcrun topdown"
  end
  return { reason = reason }
end

---@param pmus pcrun.Pmus
---@param event pcrun.Event
---@return integer? config the event's, on the PMU that has `slots`
local function config_beside_slots(pmus, event)
  for _, encoding in ipairs(event.encodings) do
    local pmu = encoding.class == "core" and pmus:get(encoding.pmu)
    if pmu and encoding.attr.type == pmu.type and pmu:read("events", "slots") then
      return encoding.attr.config
    end
  end
end

---@param group pcrun.EventGroup
---@param slots pcrun.Event
local function lead(group, slots)
  local former = group.events[1]
  slots.leads = true
  if former ~= slots then
    for index = #group.events, 2, -1 do
      if group.events[index] == slots then
        table.remove(group.events, index)
      end
    end
    table.insert(group.events, 1, slots)
    slots.pinned, slots.exclusive = former.pinned, former.exclusive
    former.pinned, former.exclusive = nil, nil
  end
end

---The kernel reads the shares from one register, and only in a group that `slots` leads. This
---puts loose shares in groups, by their modifiers, and `slots` first in each group that needs it.
---A second spelling of `slots` follows the first, whose counter it will read.
---@param pmus pcrun.Pmus
---@param set pcrun.EventSet
---@param add_slots fun(first: pcrun.Event): pcrun.Event counts `slots` before, and like, a share
function topdown.arrange(pmus, set, add_slots)
  local group_of, loose_groups, slots_of, needy = {}, {}, {}, {}
  for _, group in ipairs(set.groups) do
    for _, event in ipairs(group.events) do
      group_of[event] = group
    end
  end
  for _, event in ipairs(set.events) do
    local config, letters = config_beside_slots(pmus, event), event.modifiers or ""
    local is_slots, place = config == SLOTS_CONFIG, group_of[event] or letters
    if is_slots and not slots_of[place] then
      slots_of[place] = event
    elseif is_slots or config and config & ~SHARE_INDEX == FIRST_SHARE_CONFIG then
      if not group_of[event] then
        loose_groups[letters] = loose_groups[letters] or { events = {} }
        table.insert(loose_groups[letters].events, event)
      end
      needy[#needy + 1] = event
    end
  end
  for _, share in ipairs(needy) do
    local letters = share.modifiers or ""
    local group = group_of[share] or loose_groups[letters]
    local place = group_of[share] or letters
    if not group_of[share] and group.events[1] == share then
      table.insert(set.groups, group)
    end
    slots_of[place] = slots_of[place] or add_slots(share)
    share.leader = slots_of[place]
    lead(group, share.leader)
  end
end

return topdown
