-- Which functions gained and lost between two profiles.
--
-- Weights are compared, not shares: when one function gets faster, every other's share grows.

local errors = require "pcrun.base.errors"
local labels = require "pcrun.result.labels"
local matching = require "pcrun.result.matching"
local numbers = require "pcrun.base.numbers"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

local diff = {}

---In standard errors. Three, because dozens of functions are judged at once.
local CLEAR = 3

---@class pcrun.Side
---@field samples integer
---@field weight number
---@field share number

---A row of `functions` in a difference. Its own figures are the new profile's.
---@class pcrun.ChangedRow: pcrun.Row
---@field baseline pcrun.Side
---@field change { weight: number, ratio: number?, verdict: "lower"|"higher"|"same"|"unclear" }

---The new profile, with `functions` in order of change.
---@class pcrun.ProfileDifference: pcrun.Profile
---@field baseline { samples: integer, weight: number, lost: integer, throttled: integer }
---@field functions pcrun.ChangedRow[]

---@param old pcrun.Profile
---@param new pcrun.Profile
---@return pcrun.Trigger old
---@return pcrun.Trigger new
local function shared_trigger(old, new)
  if (old.simulation == nil) ~= (new.simulation == nil) then
    errors.raise "cannot compare the profiles: one was simulated and the other measured"
  end
  for _, after in ipairs(new.triggers) do
    for _, before in ipairs(old.triggers) do
      if before.name == after.name and before.levels ~= after.levels then
        local problem = "cannot compare the profiles: %s was sampled in %s mode and then in %s mode"
        errors.raise(problem, after.name, before.levels, after.levels)
      elseif before.name == after.name then
        return before, after
      end
    end
  end
  local problem = "cannot compare a profile of %s with one of %s; sample both on the same event"
  local old_names = table.concat(tables.column(old.triggers, "name"), ", ")
  local new_names = table.concat(tables.column(new.triggers, "name"), ", ")
  return errors.raise(problem, old_names, new_names) ---@diagnostic disable-line
end

---@param case any
---@return integer
local function iterations(case)
  return math.max(case.iterations or 1, 1)
end

---The functions of some of a profile's cases.
---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@param factors table<pcrun.Case, number> for each of those cases, what to multiply weights by
---@return pcrun.Row[]
---@return table total their samples and weight
local function functions_of(profile, trigger, factors)
  local rows, by_key, samples, weight = {}, {}, 0, 0
  for index, case in ipairs(profile.cases) do
    local factor = factors[case]
    local own = factor and profile:by("function", { on = trigger.name, case = index })
    for _, row in ipairs(own or {}) do
      local key, scaled = row.object .. "\0" .. row.name, math.floor(row.weight * factor + 0.5)
      if not by_key[key] then
        by_key[key] = { name = row.name, object = row.object, samples = 0, weight = 0 }
        rows[#rows + 1] = by_key[key]
      end
      local sum = by_key[key]
      sum.samples, sum.weight = sum.samples + row.samples, sum.weight + scaled
      samples, weight = samples + row.samples, weight + scaled
    end
  end
  for _, row in ipairs(rows) do
    row.share = row.weight / math.max(weight, 1)
  end
  return rows, { samples = samples, weight = weight }
end

---Two builds seldom have one path, so objects tell functions apart only where names do not.
---@param sides pcrun.Row[][]
---@return fun(row: pcrun.Row): string
local function key_maker(sides)
  local repeated = {}
  for _, rows in ipairs(sides) do
    local seen = {}
    for _, row in ipairs(rows) do
      repeated[row.name], seen[row.name] = repeated[row.name] or seen[row.name], true
    end
  end
  return function(row)
    return repeated[row.name] and row.name .. "\0" .. (row.object:match "^.*/(.*)" or row.object)
      or row.name
  end
end

---@param before pcrun.Row[]
---@param after pcrun.Row[]
---@return pcrun.ChangedRow[]
local function pair(before, after)
  local key_of, rows, by_key = key_maker { before, after }, {}, {}
  local function add(row, is_old)
    local key = key_of(row)
    if not by_key[key] then
      local baseline = { samples = 0, weight = 0, share = 0 }
      local names = { name = row.name, object = row.object, baseline = baseline }
      by_key[key] = tables.merge(names, baseline)
      rows[#rows + 1] = by_key[key]
    end
    local side = is_old and by_key[key].baseline or by_key[key]
    for _, field in ipairs { "samples", "weight", "share" } do
      side[field] = side[field] + row[field]
    end
  end
  for _, side in ipairs { after, before } do
    for _, row in ipairs(side) do
      if row.weight > 0 then
        add(row, side == before)
      end
    end
  end
  return rows
end

---Samples are taken for a Poisson count. Seeing none still leaves room for about one.
---@param side { samples: integer, weight: number }
---@param whole { samples: integer, weight: number }
---@return number
local function variance(side, whole)
  local known = side.samples > 0 and side or whole
  return known.samples > 0 and (known.weight / known.samples) ^ 2 * math.max(side.samples, 1) or 0
end

---@param row pcrun.ChangedRow
---@param baseline table
---@param trigger pcrun.Trigger
---@param status pcrun.Status
local function judge(row, baseline, trigger, status)
  local gain = row.weight - row.baseline.weight
  local noise = math.sqrt(variance(row, trigger) + variance(row.baseline, baseline))
  row.change = {
    weight = gain,
    ratio = row.baseline.weight > 0 and row.weight / row.baseline.weight or nil,
    verdict = math.abs(gain) <= CLEAR * noise and (noise > 0 and "unclear" or "same")
      or gain > 0 and "higher"
      or "lower",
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
  return left > right or left == right and a.name .. a.object < b.name .. b.object
end

---@param old pcrun.Profile
---@param new pcrun.Profile
---@param matches pcrun.Match[]
---@param rows pcrun.ChangedRow[]
---@return string[]
local function notes_of(old, new, matches, rows)
  local notes, is_shared = tables.append({}, new.notes), tables.positions(new.notes)
  for _, note in ipairs(old.notes) do
    if not is_shared[note] then
      table.insert(notes, "before: " .. note)
    end
  end
  for _, match in ipairs(matches) do
    if not (match.old and match.new) then
      local label = labels.case(match.old or match.new --[[@as table]])
      local what = match.old and "removed" or "added"
      table.insert(notes, ("%s was %s, and is left out"):format(label, what))
    end
  end
  for _, match in ipairs(matches) do
    local from, to = iterations(match.old or match.new), iterations(match.new or match.old)
    if from ~= to then
      local how = #old.cases > 1 and "to each case's iterations in the new one"
        or ("from %s iterations to %s"):format(numbers.number(from), numbers.number(to))
      notes[#notes + 1] = "the old profile's weights are scaled " .. how
      break
    end
  end
  for _, row in ipairs(rows) do
    if row.change.verdict ~= "unclear" and row.change.weight ~= 0 and row.name:find "%+0x%x+$" then
      notes[#notes + 1] = "code with no name is paired by offset, which a rebuild changes"
      break
    end
  end
  return notes
end

---@param old pcrun.Profile
---@param new pcrun.Profile
---@return pcrun.ProfileDifference
function diff.diff(old, new)
  local before, after = shared_trigger(old, new)
  local matches = matching.by_name(old.cases, new.cases)
  if not matches then
    local problem = "cannot compare the profiles: they have %d and %d cases, and no name in common"
    return errors.raise(problem, #old.cases, #new.cases)
  end
  -- Cases that run for a duration each have their own number of iterations.
  local old_factors, new_factors = {}, {}
  for _, match in ipairs(matches) do
    if match.old and match.new then
      old_factors[match.old] = iterations(match.new) / iterations(match.old)
      new_factors[match.new] = 1
    end
  end
  local old_rows, baseline = functions_of(old, before, old_factors)
  local new_rows, total = functions_of(new, after, new_factors)
  baseline.lost, baseline.throttled = old.lost, old.throttled
  local rows, compared = pair(old_rows, new_rows), tables.merge({}, after, total)
  for _, row in ipairs(rows) do
    judge(row, baseline, compared, new.simulation and "simulated" or "exact")
  end
  table.sort(rows, changed_more)

  local fields = tables.merge({}, new, { on = after.name, baseline = baseline, functions = rows })
  fields.triggers = tables.map(new.triggers, function(trigger)
    return trigger == after and compared or trigger
  end)
  fields.notes = notes_of(old, new, matches, rows)
  return result.adopt(fields) --[[@as pcrun.ProfileDifference]]
end

return diff
