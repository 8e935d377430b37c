-- Which functions, or rows of another view, gained and lost between two profiles.
--
-- Weights are compared, not shares: when one function gets faster, every other's share grows.

local errors = require "pcrun.base.errors"
local labels = require "pcrun.result.labels"
local matching = require "pcrun.result.matching"
local numbers = require "pcrun.base.numbers"
local pairing = require "pcrun.profile.pairing"
local result = require "pcrun.result"
local storage = require "pcrun.profile.storage"
local symbol = require "pcrun.profile.symbol"
local view_names = require("pcrun.profile.rows").view_names
local tables = require "pcrun.base.tables"
local triggers = require "pcrun.profile.triggers"

local diff = {}

---In standard errors. Three, because dozens of functions are judged at once.
local CLEAR = 3

local LEAST_MISSING = 0.01

---@class pcrun.Side
---@field samples integer
---@field weight number
---@field share number

---A row of `functions` in a difference. Its own figures are the new profile's.
---@class pcrun.ChangedRow: pcrun.Row
---@field baseline pcrun.Side
---@field change { weight: number, ratio: number?, verdict: "lower"|"higher"|"same"|"unclear" }

---@class pcrun.OldProfile
---@field samples integer
---@field weight number
---@field lost integer
---@field throttled integer
---@field name string? what was profiled; this and the rest are absent if 0.1.0 saved it
---@field new_name string? the same of the new profile
---@field date string?
---@field machine string?

---The new profile, with `functions` in order of change.
---@class pcrun.ProfileDifference: pcrun.Profile
---@field baseline pcrun.OldProfile
---@field functions pcrun.ChangedRow[] the rows of `by_view`
---@field by_view string[]? unless it is by function

---@param old pcrun.Profile
---@param new pcrun.Profile
---@param name string?
---@return pcrun.Trigger old
---@return pcrun.Trigger new
local function shared_trigger(old, new, name)
  if (old.simulation == nil) ~= (new.simulation == nil) then
    errors.raise "cannot compare the profiles: one was simulated and the other measured"
  end
  for index, after in ipairs(new.triggers) do
    local is_wanted = not name or triggers.find(new, name) == index
    local before = is_wanted and old.triggers[triggers.find(old, after.name)]
    if before and before.levels ~= after.levels then
      local problem = "cannot compare the profiles: %s was sampled in %s mode and then in %s mode"
      errors.raise(problem, after.name, before.levels, after.levels)
    elseif before then
      return before, after
    end
  end
  local problem = "cannot compare a profile of %s with one of %s; sample both on %s"
  local old_names = table.concat(tables.column(old.triggers, "name"), ", ")
  local new_names = table.concat(tables.column(new.triggers, "name"), ", ")
  local advice = name or "the same event"
  return errors.raise(problem, old_names, new_names, advice) ---@diagnostic disable-line
end

---@param case any
---@return integer
local function iterations(case)
  return math.max(case.iterations or 1, 1)
end

---One profile's part in a difference.
---@class pcrun.Compared
---@field rows pcrun.Row[] of every case that has a partner, with their weights scaled
---@field samples integer
---@field weight integer
---@field missing number the weight that its lost and skipped samples may have had
---@field tick number a longer sample is a wait, whose length is measured

---The rows of one case, each with what it called if the filter wants totals.
---@param profile pcrun.Profile
---@param views string[]
---@param filter pcrun.Filter
---@return pcrun.Row[] rows
---@return pcrun.Row[] whole rows that add up to it, as totals do not in a recursion
local function rows_of(profile, views, filter)
  local rows = profile:by(views, filter)
  if not filter.totals then
    return rows, rows
  end
  for _, row in ipairs(rows) do
    row.samples, row.weight = row.total.samples, row.total.weight
  end
  return rows, tables.column(profile:by("object", filter), "total")
end

---@param profile pcrun.Profile
---@param views string[]
---@param filter pcrun.Filter
---@param factors table<pcrun.Case, number> for each case that counts, what to multiply weights by
---@return pcrun.Compared
local function side_of(profile, views, filter, factors)
  local side = { rows = {}, samples = 0, weight = 0, tick = math.huge }
  local trigger = profile.triggers[
    triggers.find(profile, filter.on --[[@as string]])
  ]
  if trigger.has_states then
    side.tick = trigger.period or (1e9 / trigger.frequency)
  end
  for index, case in ipairs(profile.cases) do
    if factors[case] then
      local rows, whole = rows_of(profile, views, tables.merge({ case = index }, filter))
      for _, row in ipairs(whole) do
        side.samples = side.samples + row.samples
        side.weight = side.weight + math.floor(row.weight * factors[case] + 0.5)
      end
      for _, row in ipairs(rows) do
        row.weight = math.floor(row.weight * factors[case] + 0.5)
        if row.weight > 0 then
          table.insert(side.rows, row)
        end
      end
    end
  end
  side.missing = (profile.lost + (profile.skipped or 0)) * side.weight / math.max(side.samples, 1)
  return side
end

---@param profile pcrun.Profile
---@param name string?
---@return boolean
local function has_symbol(profile, name)
  return (pcall(symbol.functions, storage.model(profile), name))
end

---Two cases that are partners are one row, whatever the old one was called.
---@param rows pcrun.Row[] of the old profile
---@param at integer the place of "case" among their views
---@param matches pcrun.Match[]
local function rename_cases(rows, at, matches)
  local new_names = {}
  for _, match in ipairs(matches) do
    if match.old and match.new then
      new_names[labels.case(match.old)] = labels.case(match.new)
    end
  end
  for _, row in ipairs(rows) do
    local part = row.by and row.by[at] or row
    part.name = new_names[part.name]
    row.name = table.concat(tables.column(row.by or { row }, "name"), " / ")
  end
end

---@param before pcrun.Compared
---@param after pcrun.Compared
---@param views string[]
---@return pcrun.ChangedRow[]
local function pair(before, after, views)
  local keys, rows, by_key = pairing.keys({ before.rows, after.rows }, views), {}, {}
  for _, side in ipairs { after, before } do
    for _, row in ipairs(side.rows) do
      local key = keys[row]
      if not by_key[key] then
        local baseline = { samples = 0, weight = 0, share = 0 }
        by_key[key] = tables.merge(pairing.names(row), baseline, { baseline = baseline })
        table.insert(rows, by_key[key])
      end
      local sum = side == before and by_key[key].baseline or by_key[key]
      sum.samples, sum.weight = sum.samples + row.samples, sum.weight + row.weight
      sum.share = sum.weight / side.weight
    end
  end
  return rows
end

---Samples are taken for a Poisson count. Seeing none still leaves room for about one.
---@param side { samples: integer, weight: number }
---@param whole pcrun.Compared
---@return number
local function variance(side, whole)
  local known = side.samples > 0 and side or whole
  local each = known.samples > 0 and math.min(known.weight / known.samples, whole.tick) or 0
  return each ^ 2 * math.max(side.samples, 1)
end

---Any of the samples that went missing may have been this row's, so a change must exceed them.
---@param row pcrun.ChangedRow
---@param before pcrun.Compared
---@param after pcrun.Compared
---@return "lower"|"higher"|"same"|"unclear"
local function verdict_on(row, before, after)
  local gain = row.weight - row.baseline.weight
  local noise = CLEAR * math.sqrt(variance(row, after) + variance(row.baseline, before))
  if gain > noise + before.missing then
    return "higher"
  elseif -gain > noise + after.missing then
    return "lower"
  end
  return noise > 0 and "unclear" or "same"
end

---@param row pcrun.ChangedRow
---@param verdict "lower"|"higher"|"same"|"unclear"
---@param trigger pcrun.Trigger
---@param status pcrun.Status
local function describe_change(row, verdict, trigger, status)
  local gain = row.weight - row.baseline.weight
  row.change = {
    weight = gain,
    ratio = row.baseline.weight > 0 and row.weight / row.baseline.weight or nil,
    verdict = verdict,
  }
  row.values = {}
  for index, value in ipairs { row.baseline.weight, row.weight, gain } do
    local name = ({ "before", "after", "change" })[index]
    row.values[index] = { name = name, value = value, unit = trigger.unit, status = status }
  end
end

---@param a pcrun.ChangedRow
---@param b pcrun.ChangedRow
---@return boolean
local function changed_more(a, b)
  local left, right = math.abs(a.change.weight), math.abs(b.change.weight)
  return left > right or left == right and a.name .. (a.object or "") < b.name .. (b.object or "")
end

---@param old pcrun.Profile
---@param new pcrun.Profile
---@param matches pcrun.Match[]
---@param rows pcrun.ChangedRow[]
---@param is_scaled boolean
---@return string[]
local function notes_of(old, new, matches, rows, is_scaled)
  local notes, is_shared = tables.append({}, new.notes), tables.positions(new.notes)
  for _, note in ipairs(old.notes) do
    if not is_shared[note] then
      table.insert(notes, "before: " .. note)
    end
  end
  for _, match in ipairs(matches) do
    if not (match.old and match.new) then
      local label = labels.filled(match.old or match.new --[[@as table]])
      local what = match.old and "removed" or "added"
      table.insert(notes, ("%s was %s, and is left out"):format(label, what))
    end
  end
  for _, match in ipairs(matches) do
    local from, to = iterations(match.old or match.new), iterations(match.new or match.old)
    if from ~= to and not is_scaled then
      table.insert(notes, "the numbers of iterations differ, but times are compared unscaled")
      break
    elseif from ~= to then
      local how = #old.cases > 1 and "to each case's iterations in the new one"
        or ("from %s iterations to %s"):format(numbers.number(from), numbers.number(to))
      notes[#notes + 1] = "the old profile's weights are scaled " .. how
      break
    end
  end
  for _, row in ipairs(rows) do
    if
      row.change.verdict ~= "unclear"
      and row.change.weight ~= 0
      and symbol.is_offset(row.name)
    then
      notes[#notes + 1] = (row.symbol and "instructions are" or "code with no name is")
        .. " paired by offset, which a rebuild changes"
      break
    end
  end
  return notes
end

---@param before pcrun.Compared
---@param after pcrun.Compared
---@param views string[]
---@return string[]
local function warnings_of(before, after, views)
  local warnings, shares = {}, {}
  for index, side in ipairs { before, after } do
    shares[index] = side.missing / math.max(side.missing + side.weight, 1)
  end
  if math.max(shares[1], shares[2]) >= LEAST_MISSING then
    local text = "warning: %s and %s of the samples are missing, so the totals cannot be compared,"
      .. " and a change that those could explain is unclear"
    table.insert(warnings, text:format(numbers.percent(shares[1]), numbers.percent(shares[2])))
  end
  local has = tables.positions(views)
  if has.line or has.origin then
    table.insert(warnings, "lines are paired by number, so one that has moved is both gone and new")
  end
  return warnings
end

---What was profiled, and its --meta.
---@param profile pcrun.Profile
---@return string
local function name_of(profile)
  local names = tables.distinct(tables.map(profile.cases, function(case)
    return labels.case({ name = case.name }, {}, profile.cases)
  end))
  return labels.case { name = table.concat(names, ", "), params = profile.meta }
end

---@param profile pcrun.Profile
---@return integer
local function slice_length(profile)
  return (profile:by("time")[1] or {}).time or 1
end

---@param old pcrun.Profile
---@param new pcrun.Profile
---@param options table? `by`, and a filter
---@return pcrun.ProfileDifference
function diff.diff(old, new, options)
  options = options or {}
  local views = view_names(options.by or "function")
  local part = {
    program = options.program,
    thread = options.thread,
    state = options.state,
    from = options.from,
    to = options.to,
  }
  old, new = old:slice(part), new:slice(part)
  local _, trigger = shared_trigger(old, new, options.on)
  local matches = matching.by_name(old.cases, new.cases)
  if not matches then
    local problem = "cannot compare the profiles: they have %d and %d cases, and no name in common"
    return errors.raise(problem, #old.cases, #new.cases)
  end
  -- Cases that run for a duration each have their own number of iterations. A stretch of time,
  -- though, is no longer for there being more of them.
  local has = tables.positions(views)
  local is_scaled = not (has.time or options.from or options.to)
  local old_factors, new_factors = {}, {}
  for _, match in ipairs(matches) do
    if match.old and match.new then
      old_factors[match.old] = is_scaled and iterations(match.new) / iterations(match.old) or 1
      new_factors[match.new] = 1
    end
  end
  -- A function that only one profile has is new or gone. If neither has it, the filter says so.
  if not has_symbol(new, options.symbol) and has_symbol(old, options.symbol) then
    new_factors = {}
  elseif not has_symbol(old, options.symbol) then
    old_factors = {}
  end
  local filter = { on = trigger.name, symbol = options.symbol }
  filter.totals = options.symbol and (has.caller or has.callee) and not has.instruction or false
  if has.time then
    filter.interval = math.max(slice_length(old), slice_length(new)) .. "ns"
  end
  local before = side_of(old, views, filter, old_factors)
  local after = side_of(new, views, filter, new_factors)
  if has.case then
    rename_cases(before.rows, has.case, matches)
  end
  local rows = pair(before, after, views)
  for _, row in ipairs(rows) do
    local status = new.simulation and "simulated" or "exact"
    describe_change(row, verdict_on(row, before, after), trigger, status)
  end
  table.sort(rows, changed_more)

  local made = storage.copy(new, storage.model(new)) --[[@as pcrun.ProfileDifference]]
  made.on, made.functions = trigger.name, tables.map(rows, result.case)
  made.by_view = table.concat(views) ~= "function" and views or nil
  made.baseline =
    { samples = before.samples, weight = before.weight, lost = old.lost, throttled = old.throttled }
  made.baseline.name, made.baseline.date = name_of(old), old.date
  made.baseline.machine, made.baseline.new_name = labels.machine(old.machine), name_of(new)
  made.triggers = tables.map(new.triggers, function(each)
    local compared = { samples = after.samples, weight = after.weight }
    return each == trigger and tables.merge({}, each, compared) or each
  end)
  made.notes = warnings_of(before, after, views)
  if filter.totals then
    table.insert(made.notes, ("weights include all that %s called"):format(options.symbol))
  end
  tables.append(made.notes, notes_of(old, new, matches, rows, is_scaled))
  return made
end

return diff
