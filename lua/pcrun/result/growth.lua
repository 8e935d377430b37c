-- How cost grows with size: which cases make a series, the curve that fits it, and how to say so.

local complexity = require "pcrun.statistics.complexity"
local labels = require "pcrun.result.labels"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local growth = {}

-- Past this, the curve is not worth quoting without a word.
local POOR_RMS = 0.2

---A case's place in a series.
---@class pcrun.Growth
---@field series string
---@field curve string "auto", or the one to fit
---@field n number? its size
---@field term number? the value there of a curve of the benchmark's own

---@class pcrun.Complexity
---@field name string of the series
---@field value string the value that was fitted
---@field unit string?
---@field points integer? how many cases, if pcrun fitted it
---@field curve string? with the next two, absent if there is a `reason`
---@field coefficient number?
---@field rms number?
---@field rival string?
---@field reason string?

---@param case table
---@param key string the swept parameter that is the size
---@return pcrun.Growth
local function along(case, key)
  local size, others = case.params[key], tables.merge({}, case.params)
  others[key] = nil
  size = type(size) == "string" and (tonumber(size) or units.parse_size(size)) or size
  local series = labels.case { name = case.name, params = others }
  return { series = series, curve = "auto", n = type(size) == "number" and size or nil }
end

---A suite's case. Where builds are compared, it is named after its build.
---@param case table
---@return pcrun.Growth?
local function as_registered(case)
  local own = case.growth and tables.merge({}, case.growth)
  if own and (case.params or {}).workload then
    own.series = case.name .. " " .. own.series
  end
  return own
end

---@param case table
---@return pcrun.Entry?
local function cost_of(case)
  local manual = case.has_manual_time
    and tables.positions(tables.column(case.values, "name"))["manual-time"]
  return case.values[manual or 1]
end

---@param name string
---@param members { place: pcrun.Growth, entry: pcrun.Entry }[]
---@return pcrun.Complexity
local function fit_series(name, members)
  local first, points = members[1], {}
  local found = { name = name, value = first.entry.name, unit = first.entry.unit }
  for _, member in ipairs(members) do
    local place = member.place
    if member.entry.value and (place.n or 0) <= 0 then
      found.reason = "a case has no size above 0"
    elseif member.entry.value then
      local entry = member.entry
      local margin = entry.low and entry.high and (entry.high - entry.low) / 2
      table.insert(points, { n = place.n, term = place.term, cost = entry.value, margin = margin })
    end
  end
  found.points = #points
  -- Some curve passes close to any two points.
  local fewest = first.place.curve == "auto" and 3 or 2
  if not found.reason and #tables.distinct(tables.column(points, "n")) < fewest then
    found.reason = ("that takes values at %d sizes"):format(fewest)
  end
  local fit = not found.reason and complexity.fit(points, first.place.curve)
  return tables.merge(found, fit or { reason = found.reason or "the curve is not finite there" })
end

---Fits the first value of each series.
---@param cases table[]
---@param key string? a swept parameter; otherwise the series are those that a suite registered
---@return pcrun.Complexity[]? nil if there are none
function growth.fit(cases, key)
  local names, members_of = {}, {}
  for _, case in ipairs(cases) do
    local place, entry = key and along(case, key) or as_registered(case), cost_of(case)
    if place and entry and not case.control then
      table.insert(names, place.series)
      members_of[place.series] = members_of[place.series] or {}
      table.insert(members_of[place.series], { place = place, entry = entry })
    end
  end
  return names[1]
    and tables.map(tables.distinct(names), function(name)
      return fit_series(name, members_of[name])
    end)
end

---@param fit pcrun.Complexity
---@return string
function growth.note(fit)
  if fit.reason then
    return ("%s: no complexity was fitted: %s"):format(fit.name, fit.reason)
  end
  local text = "%s: %s is O(%s), with coefficient %s and RMS %s%s%s"
  return text:format(
    fit.name,
    fit.value,
    fit.curve,
    numbers.quantity(fit.coefficient, fit.unit),
    numbers.percent(fit.rms),
    fit.rms > POOR_RMS and ", which is a poor fit" or "",
    fit.rival and ("; the noise allows O(%s) too"):format(fit.rival) or ""
  )
end

return growth
