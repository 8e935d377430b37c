-- Sorts the cases of several results into the groups that can share a chart.

local errors = require "pcrun.base.errors"
local labels = require "pcrun.result.labels"
local units = require "pcrun.base.units"

local observations = {}

---@class pcrun.Observation
---@field result pcrun.Result
---@field case pcrun.Case
---@field owner pcrun.Case? the case that a slice of time belongs to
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
  if type(value) == "string" and labels.unit_of(key) then
    return (units.parse_size(value))
  end
  return type(value) == "number" and value or nil
end

---How many values a parameter takes, or 0 unless it is a number in every case.
---@param cases pcrun.Case[]
---@param key string
---@return integer
local function spread(cases, key)
  local seen, count = {}, 0
  for _, case in ipairs(cases) do
    local x = position(case, key)
    if not x then
      return 0
    end
    count, seen[x] = count + (seen[x] and 0 or 1), true
  end
  return count
end

---@param cases pcrun.Case[]
---@param asked string?
---@return string?
local function choose_x(cases, asked)
  local varying, fixed = labels.parameters(cases)
  if asked and #cases > 0 and spread(cases, asked) == 0 then
    local hint = errors.hint(asked, table.move(fixed, 1, #fixed, #varying + 1, varying))
    errors.raise("'%s' is not a numeric parameter of every case%s", asked, hint)
  end
  local best, most = nil, FEWEST_POINTS - 1
  for _, key in ipairs(varying) do
    local count = spread(cases, key)
    if count > most then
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
    table.move(interval.values or {}, 1, #(interval.values or {}), 2, values)
    local case = { start = interval.start, time = interval.time, values = values }
    list[#list + 1] = { case = case, owner = result.cases[interval.case] or {} }
  end
  for _, case in ipairs(result.cases) do
    list[#list + 1] = case.start and { case = case, owner = case }
    for _, part in ipairs(case.parts or {}) do
      list[#list + 1] = part.start and { case = part, owner = case }
    end
  end
  return list
end

---What tells one result's run from another's, best first.
---@type (fun(result: pcrun.Result): any)[]
local ORIGINS = {
  function(result)
    return labels.case { params = result.meta }
  end,
  function(result)
    return result.machine.cpu
  end,
  function(result)
    return result.machine.host
  end,
}

---@param results pcrun.Result[]
---@return table<pcrun.Result, string>?
local function origins(results)
  for _, origin in ipairs(ORIGINS) do
    local names, differ = {}, false
    for _, result in ipairs(results) do
      names[result] = tostring(origin(result) or "")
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
  local owners, members, numbers, keys = {}, {}, {}, {}
  for index, result in ipairs(results) do
    numbers[result] = index
  end
  for index, seen in ipairs(group) do
    owners[index] = seen.owner or seen.case
    members[#members + 1] = members[#members] ~= seen.result and seen.result or nil
  end
  for _, key in ipairs((labels.parameters(owners))) do
    keys[#keys + 1] = key ~= group.x and key or nil
  end
  local names, taken, clash = origins(members), {}, false
  for index, seen in ipairs(group) do
    local own = labels.case({ name = owners[index].name, params = owners[index].params }, keys)
    local origin = names and names[seen.result] or ""
    seen.label = own .. (own ~= "" and origin ~= "" and ", " or "") .. origin
    local spot = seen.label .. "\0" .. (seen.x or "")
    clash = clash or (taken[spot] or seen.result) ~= seen.result
    taken[spot] = seen.result
  end
  for _, seen in ipairs(clash and group or {}) do
    seen.label = ("%s (result %d)"):format(seen.label, numbers[seen.result])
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
    for _, case in ipairs((#timeline == 0 or #result.cases > 1) and result.cases or {}) do
      local seen = { result = result, case = case, x = x and position(case, x) }
      table.insert(group_for(result.kind .. " by " .. (x or ""), x), seen)
    end
  end
  for _, group in ipairs(groups) do
    label(group, results)
  end
  return table.move(groups, 1, #groups, 1, {})
end

return observations
