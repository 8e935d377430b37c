-- Finds the one case that an index, a name, or a name and parameters stand for.

local errors = require "pcrun.base.errors"
local labels = require "pcrun.result.labels"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local MOST_CASES_LISTED = 6

---A size matches however it is spelt.
---@param a any
---@param b any
---@return boolean
local function same(a, b)
  if a == b or type(a) == type(b) and type(a) ~= "string" then
    return a == b
  end
  local size = units.parse_size(a)
  return size ~= nil and size == units.parse_size(b)
end

---@param cases pcrun.Case[]
---@param key string
---@param wanted any
---@return pcrun.Case[]
local function narrow(cases, key, wanted)
  local function read(case)
    if key == "name" then
      return case.name
    end
    return (case.params or {})[key]
  end
  local exact, alike, known = {}, {}, {}
  for _, case in ipairs(cases) do
    if read(case) == wanted then
      exact[#exact + 1] = case
    elseif key ~= "name" and same(read(case), wanted) then
      alike[#alike + 1] = case
    end
    tables.merge(known, case.params)
  end
  if #exact + #alike > 0 then
    return #exact > 0 and exact or alike
  end
  local choices = tables.distinct(tables.map(tables.map(cases, read), tostring))
  if key == "name" then
    errors.unknown("case", wanted, choices)
  elseif known[key] == nil then
    errors.unknown("parameter", key, tables.keys(known))
  end
  local hint = errors.hint(wanted, choices)
  return errors.raise("no case has %s = %s%s", key, errors.describe(wanted), hint) --[[@as any]]
end

---@param cases pcrun.Case[]
local function refuse_ambiguity(cases)
  local names = {}
  for index = 1, math.min(#cases, MOST_CASES_LISTED) do
    names[index] = labels.case(cases[index])
  end
  errors.raise(
    "this could be any of %d cases (%s%s); choose by index, by name, or by name and parameters",
    #cases,
    table.concat(names, "; "),
    #cases > #names and "; ..." or ""
  )
end

---@alias pcrun.Selector integer|string|table<string, any>

---@param cases pcrun.Case[]
---@param selector pcrun.Selector?
---@return pcrun.Case
return function(cases, selector)
  if #cases == 0 then
    errors.raise "this result has no cases"
  elseif type(selector) == "number" then
    return cases[selector] or errors.raise("there is no case %s, only 1 to %d", selector, #cases)
  elseif type(selector) == "string" then
    cases = narrow(cases, "name", selector)
  elseif type(selector) == "table" then
    local name = selector.name or selector[1]
    cases = name and narrow(cases, "name", name) or cases
    for _, key in ipairs(tables.keys(selector)) do
      cases = narrow(cases, key, selector[key])
    end
  elseif selector ~= nil then
    errors.raise("a case is chosen by index, name or table, not by %s", errors.describe(selector))
  end
  if #cases > 1 then
    refuse_ambiguity(cases)
  end
  return cases[1]
end
