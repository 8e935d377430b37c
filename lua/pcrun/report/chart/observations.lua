-- Sorts the cases of several results into the groups that can share a chart.

local errors = require "pcrun.base.errors"
local labels = require "pcrun.result.labels"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local observations = {}

---@class pcrun.Observation
---@field result pcrun.Result
---@field case pcrun.Case
---@field owner pcrun.Case the case itself, or the one that a slice of time belongs to
---@field x number?
---@field label string its bar, or the line that it lies on

---@class pcrun.Observations
---@field [integer] pcrun.Observation
---@field x string? what they are spread along
---@field is_timeline boolean?

local FEWEST_POINTS = 3

---@param case pcrun.Case
---@param key string
---@return number?
local function position(case, key)
  local value = (case.params or {})[key]
  -- Unless the key says so, "5m" need not be a size.
  if type(value) == "string" and value:find "%d%s*[bmt]$" and not labels.unit_of(key) then
    return tonumber(value)
  end
  return units.amount(value)
end

---Whether the values are versions, as in 3.9 and then 3.10, though they could be read as numbers.
---@param cases pcrun.Case[]
---@param key string
---@return boolean
local function are_versions(cases, key)
  for index = 2, #cases do
    local before, value = position(cases[index - 1], key), (cases[index].params or {})[key]
    local is_padded = type(value) == "string" and value:find "^%d+%.[1-9]%d*0$"
    if
      is_padded
      and before
      and before // 1 == tonumber(value) // 1
      and before > tonumber(value)
    then
      return true
    end
  end
  return false
end

---How many values a parameter takes, or 0 unless it is a number in every case.
---@param cases pcrun.Case[]
---@param key string
---@return integer
local function spread(cases, key)
  local positions = tables.map(cases, function(case)
    return position(case, key)
  end)
  return #positions == #cases and #tables.distinct(positions) or 0
end

---@param cases pcrun.Case[]
---@param asked string?
---@return string?
local function choose_x(cases, asked)
  local varying, fixed = labels.parameters(cases)
  if asked and #cases > 0 and spread(cases, asked) == 0 then
    local hint = errors.hint(asked, tables.append(varying, fixed))
    errors.raise("'%s' is not a numeric parameter of every case%s", asked, hint)
  end
  local best, most = nil, FEWEST_POINTS - 1
  for _, key in ipairs(varying) do
    local count = spread(cases, key)
    if count > most and not are_versions(cases, key) then
      best, most = key, count
    end
  end
  return asked or best
end

---The slices of time in a result.
---@param result pcrun.Result
---@return pcrun.Observation[]
local function slices(result)
  local list = {}
  for _, interval in ipairs(rawget(result, "timeline") or {}) do
    local values = { { name = "samples", value = interval.samples, status = "exact" } }
    tables.append(values, interval.values)
    local case = { start = interval.start, time = interval.time, values = values }
    list[#list + 1] = { case = case, owner = result.cases[interval.case] or {} }
  end
  for _, case in ipairs(result.cases) do
    for _, span in ipairs(tables.append({ case }, case.parts)) do
      if span.start then
        table.insert(list, { case = span, owner = case })
      end
    end
  end
  return list
end

---What tells one result's run from another's: its --meta, or else its processor or host.
---@param results pcrun.Result[]
---@return table<pcrun.Result, string>?
local function origins(results)
  for _, field in ipairs { "meta", "cpu", "host" } do
    local names, differ = {}, false
    for _, result in ipairs(results) do
      local origin = field == "meta" and labels.case { params = result.meta }
        or result.machine[field]
      names[result] = tostring(origin or "")
      differ = differ or names[result] ~= names[results[1]]
    end
    if differ then
      return names
    end
  end
end

---Labels each observation by what sets it apart, and by its result's number if nothing does.
---@param group pcrun.Observations
---@param results pcrun.Result[]
local function label(group, results)
  local keys = tables.filter(labels.parameters(tables.column(group, "owner")), function(key)
    return key ~= group.x
  end)
  local names, taken, clash = origins(tables.distinct(tables.column(group, "result"))), {}, false
  local lines, line_of = {}, {}
  for _, seen in ipairs(group) do
    local id = group.x and labels.case({ name = seen.owner.name, params = seen.owner.params }, keys)
      or seen
    lines[id] = lines[id] or { owners = {} }
    line_of[seen] = lines[id]
    table.insert(lines[id].owners, seen.owner)
  end
  for _, seen in ipairs(group) do
    -- A line needs its whole point, or it would be joined to another.
    local unread = not group.x and seen.owner.unread or nil
    local named, line = { name = seen.owner.name, params = seen.owner.params }, line_of[seen]
    named.unread = unread
    line.label = line.label or labels.case(named, keys, line.owners)
    local own = line.label
    local origin = names and names[seen.result] or ""
    seen.label = own .. (own ~= "" and origin ~= "" and ", " or "") .. origin
    local spot = seen.label .. "\0" .. (seen.x or "")
    clash = clash or (taken[spot] or seen.result) ~= seen.result
    taken[spot] = seen.result
  end
  if clash then
    local numbers = {}
    for index, result in ipairs(results) do
      numbers[result] = index
    end
    for _, seen in ipairs(group) do
      seen.label = ("%s (result %d)"):format(seen.label, numbers[seen.result])
    end
  end
end

---@param results pcrun.Result[]
---@param asked string? the parameter to spread them along
---@return pcrun.Observations[]
function observations.of(results, asked)
  local groups = {}
  local function group_for(id, x, is_timeline)
    if not groups[id] then
      groups[id] = { x = x, is_timeline = is_timeline }
      groups[#groups + 1] = groups[id]
    end
    return groups[id]
  end
  for _, result in ipairs(results) do
    local timeline = not asked and slices(result) or {}
    for _, slice in ipairs(timeline) do
      slice.result, slice.x = result, slice.case.start + (slice.case.time or 0) / 2
      table.insert(group_for(result.kind .. " timeline", "time", true), slice)
    end
    local x = choose_x(result.cases, asked)
    if #timeline == 0 or #result.cases > 1 then
      for _, case in ipairs(result.cases) do
        local seen = { result = result, case = case, owner = case, x = x and position(case, x) }
        table.insert(group_for(result.kind .. " by " .. (x or ""), x), seen)
      end
    end
  end
  for _, group in ipairs(groups) do
    label(group, results)
  end
  return tables.append({}, groups)
end

return observations
