-- Finds the one case that an index, a name, or a name and parameters stand for.

local errors = require "pcrun.base.errors"
local index = require "pcrun.result.index"
local labels = require "pcrun.result.labels"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local MOST_CASES_LISTED = 6

---A number or size matches however it is spelt.
---@param a any
---@param b any
---@return boolean
local function same(a, b)
  if a == b or type(a) == type(b) and type(a) ~= "string" then
    return a == b
  end
  local amount = units.amount(a)
  return amount ~= nil and amount == units.amount(b)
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
  local exact, alike = {}, {}
  for _, case in ipairs(cases) do
    if read(case) == wanted then
      exact[#exact + 1] = case
    elseif key ~= "name" and same(read(case), wanted) then
      alike[#alike + 1] = case
    end
  end
  if #exact + #alike > 0 then
    return #exact > 0 and exact or alike
  end
  local known = {}
  for _, case in ipairs(cases) do
    tables.merge(known, case.params)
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
---@param wanted table<string, any> a name and parameters
---@return pcrun.Case[]
local function matching(cases, wanted)
  cases = index.candidates(cases, wanted)
  if wanted.name then
    cases = narrow(cases, "name", wanted.name)
  end
  for _, key in ipairs(tables.keys(wanted)) do
    cases = narrow(cases, key, wanted[key])
  end
  return cases
end

---@param cases pcrun.Case[]
local function refuse_ambiguity(cases)
  local names = {}
  for position = 1, math.min(#cases, MOST_CASES_LISTED) do
    names[position] = labels.point(cases[position])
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
    cases = matching(cases, { name = selector })
  elseif type(selector) == "table" then
    cases = matching(cases, tables.merge({ name = selector[1] }, selector))
  elseif selector ~= nil then
    errors.raise("a case is chosen by index, name or table, not by %s", errors.describe(selector))
  end
  if #cases > 1 then
    refuse_ambiguity(cases)
  end
  return cases[1]
end
