-- The part of a profile that passes a filter, as a profile of its own.

local filter = require "pcrun.profile.filter"
local numbers = require "pcrun.base.numbers"
local result = require "pcrun.result"
local rows = require "pcrun.profile.rows"
local storage = require "pcrun.profile.storage"
local tables = require "pcrun.base.tables"

---@param options pcrun.Filter
---@param choice pcrun.Choice
---@return string
local function description(options, choice)
  local parts = {}
  for _, name in ipairs { "program", "pid", "thread", "tid", "symbol", "object", "region" } do
    if options[name] then
      table.insert(parts, ("%s %s"):format(name, options[name]))
    end
  end
  if choice.case then
    table.insert(parts, require("pcrun.result.labels").case(choice.cases[1]))
  end
  if choice.from or choice.to then
    local from = numbers.quantity(choice.from or 0, "ns")
    local to = choice.to and numbers.quantity(choice.to, "ns") or "the end"
    table.insert(parts, ("from %s to %s"):format(from, to))
  end
  return table.concat(parts, ", ")
end

---@param slice pcrun.Profile
---@return pcrun.Interval[]
local function timeline_of(slice)
  local timeline = {}
  for case in ipairs(slice.cases) do
    local found = rows.of(slice, { "time" }, filter.apply(slice, { case = case }))
    table.sort(found, function(a, b)
      return a.start < b.start
    end)
    for _, row in ipairs(found) do
      local interval = { case = case, start = row.start, time = row.time, values = row.values }
      interval.samples, interval.weight = row.samples, row.weight
      table.insert(timeline, result.case(interval))
    end
  end
  return timeline
end

---@param profile pcrun.Profile
---@param options pcrun.Filter?
---@return pcrun.Profile
return function(profile, options)
  local choice = filter.apply(profile, options)
  local part = filter.part(choice, true, true)
  if part == choice.whole then
    return profile
  end
  local slice = storage.copy(profile, part)
  slice.baseline, slice.by_view, slice.count, slice.triggers = nil, nil, 0, {}
  for index, trigger in ipairs(profile.triggers) do
    local own = (part:totals({}, index)[1] or {}).own or { samples = 0, weight = 0 }
    slice.triggers[index] = tables.merge(
      {},
      trigger,
      { samples = own.samples, weight = own.weight }
    )
    slice.count = slice.count + own.samples
  end
  slice.dropped = slice.count - part.core:kept()
  slice.timeline = slice.dropped == 0 and slice.count > 0 and timeline_of(slice) or {}

  local whole, kept = profile.triggers[1], slice.triggers[1]
  slice.only = (profile.only and profile.only .. ", " or "") .. description(options or {}, choice)
  local text = "only %s: %s of %s. Shares are of this part; totals and losses are the whole run's"
  local note =
    text:format(slice.only, numbers.percent(kept.weight / math.max(whole.weight, 1)), whole.name)
  slice.notes = tables.append({ note }, profile.notes)
  return slice
end
