-- The part of a profile that passes a filter, as a profile of its own.

local columns = require "pcrun.profile.columns"
local filter = require "pcrun.profile.filter"
local numbers = require "pcrun.base.numbers"
local result = require "pcrun.result"
local rows = require "pcrun.profile.rows"
local storage = require "pcrun.profile.storage"
local tables = require "pcrun.base.tables"

local NAMED = { "program", "pid", "thread", "tid", "symbol", "object", "region", "state" }

---@param options pcrun.Filter
---@param choice pcrun.Choice
---@return string
local function description(options, choice)
  local parts = {}
  for _, name in ipairs(NAMED) do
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

---The times that a part covers in one case: those of the whole, within the range.
---@param profile pcrun.Profile the whole
---@param choice pcrun.Choice
---@param case integer
---@return integer from
---@return integer to
local function span_of(profile, choice, case)
  local intervals = tables.filter(profile.timeline or {}, function(interval)
    return interval.case == case
  end)
  local from, to = 0, select(2, choice.whole.core:kept(case)) + 1
  if intervals[1] then
    local last = intervals[#intervals]
    from, to = math.floor(intervals[1].start), math.max(to, math.floor(last.start + last.time))
  end
  return math.max(from, choice.from or 0), math.min(to, choice.to or to)
end

---A chart joins neighbours and shows rates, so idle intervals are kept and the outer two are cut.
---@param slice pcrun.Profile
---@param case integer
---@param from integer
---@param to integer
local function add_timeline(slice, case, from, to)
  local length, found = filter.slice_length(from, to - 1), {}
  local choice = filter.apply(slice, { case = case, interval = length .. "ns" })
  for _, row in ipairs(rows.of(slice, { "time" }, choice)) do
    found[row.start] = row
  end
  local calculator = columns.calculator(slice.columns)
  local statuses = calculator:statuses(choice.cases)
  for start = from // length * length, to - 1, length do
    local row = found[start]
      or { samples = 0, weight = 0, values = calculator:entries(statuses, {}) }
    local interval = { case = case, start = math.max(start, from), values = row.values }
    interval.time = math.min(start + length, to) - interval.start
    interval.samples, interval.weight = row.samples, row.weight
    table.insert(slice.timeline, result.case(interval))
  end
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
  slice.timeline = {}
  for case in ipairs(profile.cases) do
    if slice.dropped == 0 and part.core:kept(case) > 0 then
      add_timeline(slice, case, span_of(profile, choice, case))
    end
  end

  local whole, kept = profile.triggers[1], slice.triggers[1]
  slice.only = (profile.only and profile.only .. ", " or "") .. description(options or {}, choice)
  local text = "only %s: %s of %s. Shares are of this part; totals and losses are the whole run's"
  local note =
    text:format(slice.only, numbers.percent(kept.weight / math.max(whole.weight, 1)), whole.name)
  slice.notes = tables.append({ note }, profile.notes)
  return slice
end
