-- The rows of one view, or of several together.

local columns = require "pcrun.profile.columns"
local errors = require "pcrun.base.errors"
local filter = require "pcrun.profile.filter"
local new_case = require("pcrun.result.case").new
local tables = require "pcrun.base.tables"
local views = require "pcrun.profile.views"

local rows = {}

local MOST_VIEWS = 4

---@param given string|string[] names, as a list or with commas between them
---@return string[]
function rows.view_names(given)
  local names = {}
  for _, each in ipairs(tables.listed(given)) do
    for name in tostring(each):gmatch "[^,%s]+" do
      table.insert(names, views[name] and name or errors.unknown("view", name, tables.keys(views)))
    end
  end
  names = tables.distinct(names)
  if #names == 0 or #names > MOST_VIEWS then
    local choices = table.concat(tables.keys(views), ", ")
    errors.raise("name from one to %d of the views %s", MOST_VIEWS, choices)
  end
  return names
end

---Another trigger whose samples have no data addresses did not count 0 in a region: nobody knows.
---@param viewing pcrun.Viewing
---@param statuses table[]
---@param viewed integer
---@param needed string
local function mark_unplaced(viewing, statuses, viewed, needed)
  for index, entry in ipairs(statuses) do
    local trigger = viewing.profile.columns[index].trigger or viewed
    local is_placed = trigger == viewed
    for _, row in ipairs(is_placed and {} or viewing.model:totals({ needed }, trigger)) do
      is_placed = is_placed or row[1] > 0 and row.own.samples > 0
    end
    if entry.value and not is_placed then
      entry.value, entry.status = nil, "unsupported"
      entry.reason = ("%s: its samples have no %s"):format(entry.name, needed)
    end
  end
end

---An event that is a trigger is placed by its own samples, and any other by those of the trigger
---in view.
---@param viewing pcrun.Viewing
---@param names string[]
---@param choice pcrun.Choice
---@param calculator pcrun.Calculator
---@return table query for C
local function query_of(viewing, names, choice, calculator)
  local has = tables.positions(names)
  local query = { views = {}, column_triggers = {}, factors = {}, interval = viewing.interval }
  query.trigger, query.functions, query.has_callees = choice.trigger, choice.functions, has.callee
  for _, name in ipairs(names) do
    -- With no function to start from, every function is a callee.
    local is_any_callee = name == "callee" and #names == 1 and not choice.functions
    tables.append(query.views, views[is_any_callee and "inlined" or name].keys)
    query.has_totals = query.has_totals or views[name].is_of_code and viewing.profile.call_graph
  end
  -- A callee's own samples are found on the way to the totals.
  local may_have_totals = not has.instruction and (choice.wants_totals or has.callee)
  query.has_totals = (query.has_totals or has.inlined) and may_have_totals
  for index, column in ipairs(calculator.events) do
    query.column_triggers[index] = column.trigger or choice.trigger
  end
  for _, case in ipairs(viewing.profile.cases) do
    tables.append(query.factors, calculator:factors(case))
  end
  return query
end

---@param viewing pcrun.Viewing
---@param names string[]
---@param found table a row from C
---@return table
local function describe(viewing, names, found)
  local parts, at = {}, 1
  for index, name in ipairs(names) do
    parts[index] =
      views[name].describe(viewing, table.unpack(found, at, at + #views[name].keys - 1))
    at = at + #views[name].keys
  end
  if #parts == 1 then
    return parts[1]
  end
  local row = {}
  for index = #parts, 1, -1 do
    tables.merge(row, parts[index])
  end
  row.name, row.by = table.concat(tables.column(parts, "name"), " / "), parts
  return row
end

---@param found table[] rows from C, each with its `row`
---@param by_total boolean?
local function sort(found, by_total)
  for index, each in ipairs(found) do
    local row = each.row
    each.own_weight, each.total_weight = each.own.weight, each.total and each.total.weight or 0
    each.index, each.key = index, row.tid and "" or (row.object or "") .. "\0" .. (row.symbol or "")
    each.key = each.key .. (row.tid and "" or row.name)
  end
  local first = by_total and "total_weight" or "own_weight"
  local second = by_total and "own_weight" or "total_weight"
  table.sort(found, function(a, b)
    if a[first] ~= b[first] then
      return a[first] > b[first]
    elseif a[second] ~= b[second] then
      return a[second] > b[second]
    elseif a.key ~= b.key then
      return a.key < b.key
    end
    return a.index < b.index
  end)
end

---Every stack has an outermost function, so of "no caller" only its own samples say anything.
---@param found table[]
---@return table[]
local function without_roots(found)
  return tables.filter(found, function(each)
    each.total = each[1] == 0 and each.total and each.own or each.total
    return each[1] > 0 or each.own.weight > 0
  end)
end

---@param profile pcrun.Profile
---@param names string[]
---@param choice pcrun.Choice
---@return pcrun.Row[] hottest first
function rows.of(profile, names, choice)
  local calculator = columns.calculator(profile.columns)
  local statuses, needed = calculator:statuses(choice.cases), choice.region and "region"
  local viewing = { profile = profile, model = choice.whole }
  for _, name in ipairs(names) do
    needed = views[name].needs or needed
    if views[name].check then
      views[name].check(viewing)
    end
  end
  if needed then
    mark_unplaced(viewing, statuses, choice.trigger, needed)
  end
  local by_time = tables.positions(names).time ~= nil
  viewing.interval = by_time and filter.interval(profile, choice) or nil

  local part, _ <close> = filter.part(choice, by_time)
  local found = part.core:rows(query_of(viewing, names, choice, calculator))
  if names[1] == "caller" and #names == 1 and not choice.functions then
    found = without_roots(found)
  end
  for _, each in ipairs(found) do
    each.row = describe(viewing, names, each)
  end
  sort(found, names[1] == "callee" and choice.functions ~= nil)

  local function fill(row, sums)
    row.samples, row.weight = sums.samples, sums.weight
    row.share = choice.weight > 0 and sums.weight / choice.weight or 0.0
    row.latency = sums.latency > 0 and sums.latency / sums.samples or nil
    row.values = calculator:entries(statuses, sums)
    return new_case(row)
  end
  return tables.map(found, function(each)
    each.row.total = each.total and fill({}, each.total)
    return fill(each.row, each.own)
  end)
end

return rows
