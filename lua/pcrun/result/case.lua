-- A case: what one workload measured at one point. Parts and a profile's rows are alike.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

---@alias pcrun.Status
---| "exact"
---| "scaled"
---| "simulated"
---| "not-counted"
---| "unsupported"
---| "denied"
---| "undefined"

---@class pcrun.Entry
---@field name string
---@field status pcrun.Status
---@field value number? absent when it was not measured
---@field reason string? why there is no value
---@field unit string?
---@field metric boolean? true for a formula
---@field [string] any

---@class pcrun.Case
---@field name string?
---@field params table<string, any>?
---@field values pcrun.Entry[]
---@field parts pcrun.Case[]?
---@field error string?
---@field [string] any
local Case = {}

local case = {}

local metatable = { __index = Case, __name = "pcrun.case" }

---Gives a case or a result as the default format shows it; init.lua sets it.
---@type fun(value: pcrun.Case|pcrun.Result): string
case.render = nil

function metatable.__tostring(self)
  return case.render(self)
end

---@param values pcrun.Entry[]
---@param name string
---@return pcrun.Entry?
local function find(values, name)
  local folded, alike, ambiguous = name:lower(), nil, false
  for _, entry in ipairs(values) do
    if entry.name == name then
      return entry
    elseif entry.name:lower() == folded then
      ambiguous = ambiguous or (alike ~= nil and alike.name ~= entry.name)
      alike = alike or entry
    end
  end
  return not ambiguous and alike or nil
end

---The whole record of one value, with its status and reason. A name that was not asked for raises.
---@param name string
---@return pcrun.Entry
function Case:entry(name)
  if type(self) ~= "table" or type(name) ~= "string" then
    errors.raise "name a value, as in case:get 'time'"
  end
  local entry = find(self.values, name)
  if not entry and self.error and #self.values == 0 then
    return { name = name, status = "not-counted", reason = self.error }
  elseif not entry then
    errors.unknown("value", name, tables.column(self.values, "name"))
  end
  return entry --[[@as pcrun.Entry]]
end

---One value, or nil if it was not measured.
---@param name string
---@return number?
function Case:get(name)
  return Case.entry(self, name).value
end

Case.entry, Case.get = errors.public(Case.entry), errors.public(Case.get)

---Gives `fields`, and its parts, the methods of a case.
---@param fields table
---@return pcrun.Case
function case.new(fields)
  fields.values = fields.values or {}
  for _, part in ipairs(fields.parts or {}) do
    case.new(part)
  end
  return setmetatable(fields, metatable)
end

---A total divided by the iterations or by the items. Metrics and peaks are not totals.
---@param result pcrun.Result
---@param owner pcrun.Case
---@param entry pcrun.Entry
---@param per "iteration"|"item"
---@return number?
function case.per(result, owner, entry, per)
  local iterations = result.kind == "bench" and 1 or owner.iterations or 1
  local divisor = 1.0 * iterations * (per == "item" and (owner.items or 0) or 1)
  local is_total = not (entry.metric or entry.snapshot or entry.name == "max-rss")
  if not (entry.value and is_total and divisor > 0) then
    return nil
  end
  local share = entry.value / divisor
  return math.type(entry.value) == "integer" and math.tointeger(share) or share
end

---@param value any
---@return boolean
function case.is(value)
  return getmetatable(value) == metatable
end

return case
