-- Adds a profile's stacks up into the rows of a view.

local columns = require "pcrun.profile.columns"
local new_case = require("pcrun.result.case").new

local rows = {}

---Sums in the making. The array part has each event's.
---@class pcrun.Sums
---@field samples integer
---@field weight integer
---@field latency integer
---@field [integer] number

---The stacks that fall in one row.
---@class pcrun.StackGroup
---@field row table
---@field key any
---@field own pcrun.Sums
---@field total pcrun.Sums
---@field last pcrun.Stack? the latest in `total`: recursion must not add it twice

---@return pcrun.Sums
local function new_sums()
  return { samples = 0, weight = 0, latency = 0 }
end

---An event that is a trigger is placed by its own samples, and any other by those of the trigger
---in view.
---@param profile pcrun.Profile
---@param calculator pcrun.Calculator
---@param viewed integer
---@return fun(sums: pcrun.Sums, stack: pcrun.Stack)
local function adder(profile, calculator, viewed)
  local events, factors = {}, {}
  for trigger in ipairs(profile.triggers) do
    events[trigger] = {}
  end
  for index, column in ipairs(calculator.events) do
    table.insert(events[column.trigger or viewed] or {}, index)
  end
  for index, case in ipairs(profile.cases) do
    factors[index] = calculator:factors(case)
  end
  return function(sums, stack)
    if stack.trigger == viewed then
      sums.samples, sums.weight = sums.samples + stack.samples, sums.weight + stack.weight
      sums.latency = sums.latency + (stack.latency or 0)
    end
    local list, counts, factor = events[stack.trigger], stack.counts, factors[stack.case]
    for position = 1, #list do
      local index = list[position]
      sums[index] = (sums[index] or 0) + counts[index] * factor[index]
    end
  end
end

local NO_CALLER = { name = "[no caller]", object = "[unknown]" }

---@param profile pcrun.Profile
---@param view pcrun.View
---@param choice pcrun.Choice
---@param add fun(sums: pcrun.Sums, stack: pcrun.Stack)
---@param has_totals boolean
---@return pcrun.StackGroup[]
local function group_stacks(profile, view, choice, add, has_totals)
  local groups, by_key = {}, {}
  local function find(key, row)
    if not by_key[key] then
      by_key[key] = { key = key, row = row, own = new_sums(), total = new_sums() }
      table.insert(groups, by_key[key])
    end
    return by_key[key]
  end
  local of_frame = setmetatable({}, {
    __index = function(known, index)
      known[index] = find(view.of_frame(profile.frames[index] or NO_CALLER))
      return known[index]
    end,
  })
  local chosen, above = choice.frames, view.looks_at_callers and 1 or 0
  for _, stack in ipairs(choice.stacks) do
    local frames = stack.frames
    if not chosen or chosen[frames[1]] then
      local group = view.of_frame and of_frame[frames[1 + above] or 0]
        or find(view.of_stack(stack, profile))
      add(group.own, stack)
    end
    if has_totals then
      for depth = 1, #frames do
        local group = (not chosen or chosen[frames[depth]]) and of_frame[frames[depth + above] or 0]
        if group and group.last ~= stack then
          group.last = stack
          add(group.total, stack)
        end
      end
    end
  end
  return groups
end

---@param a pcrun.StackGroup
---@param b pcrun.StackGroup
---@return boolean
local function hotter(a, b)
  if a.own.weight ~= b.own.weight then
    return a.own.weight > b.own.weight
  elseif a.total.weight ~= b.total.weight then
    return a.total.weight > b.total.weight
  end
  return a.key < b.key
end

---Another trigger whose samples have no data addresses did not count 0 in a region: nobody knows.
---@param profile pcrun.Profile
---@param statuses table[]
---@param viewed integer
---@param needed string
local function mark_unplaced(profile, statuses, viewed, needed)
  local is_placed = { [viewed] = true }
  for _, stack in ipairs(profile.stacks) do
    is_placed[stack.trigger] = is_placed[stack.trigger] or stack[needed] ~= nil
  end
  for index, entry in ipairs(statuses) do
    if entry.value and not is_placed[profile.columns[index].trigger or viewed] then
      entry.value, entry.status = nil, "unsupported"
      entry.reason = ("%s: its samples have no %s"):format(entry.name, needed)
    end
  end
end

---@param profile pcrun.Profile
---@param view pcrun.View
---@param choice pcrun.Choice
---@return pcrun.Row[] hottest first
function rows.of(profile, view, choice)
  local calculator = columns.calculator(profile.columns)
  local statuses = calculator:statuses(choice.cases)
  if view.needs or choice.region then
    mark_unplaced(profile, statuses, choice.trigger, view.needs or "region")
  end
  local add = adder(profile, calculator, choice.trigger)
  local has_totals = profile.call_graph ~= nil
    and view.of_frame ~= nil
    and not (view.looks_at_callers and not choice.frames)
  local groups = group_stacks(profile, view, choice, add, has_totals)
  table.sort(groups, hotter)

  local function fill(row, sums)
    row.samples, row.weight = sums.samples, sums.weight
    row.share = choice.weight > 0 and sums.weight / choice.weight or 0.0
    row.latency = sums.latency > 0 and sums.latency / sums.samples or nil
    row.values = calculator:entries(statuses, sums)
    return new_case(row)
  end
  local list = {}
  for index, group in ipairs(groups) do
    list[index] = fill(group.row, group.own)
    if has_totals then
      list[index].total = fill({}, group.total)
    end
  end
  return list
end

return rows
