-- Results: plain data with a few methods, the same live and loaded from a file.

local case = require "pcrun.result.case"
local errors = require "pcrun.base.errors"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

---@class pcrun.Result
---@field format string "pcrun/1", or "pcrun/2" for a profile
---@field kind "count"|"bench"|"profile"
---@field cases pcrun.Case[]
---@field notes string[]
---@field machine table<string, any>
---@field meta table<string, any>
---@field seed integer?
---@field command string[]?
---@field [string] any
local Result = {}

---A kind of result is saved in the oldest format that can hold it.
local result = { FORMAT = "pcrun/1", PROFILE_FORMAT = "pcrun/2", case = case.new }

---The kinds of result, as messages name them.
result.KINDS = {
  count = { noun = "counts", made_by = "pcrun stat or pc.count" },
  bench = { noun = "a comparison", made_by = "pcrun bench or pc.bench" },
  profile = { noun = "a profile", made_by = "pcrun record or pc.sample" },
}

---@param kind any
function result.check_kind(kind)
  if not result.KINDS[kind] then
    errors.unknown("kind of result", kind, tables.keys(result.KINDS))
  end
end

---Gives the further methods of a kind of result; init.lua sets it.
---@type fun(kind: string): table<string, function>?
result.methods_of = nil

---Gives the module that keeps profiles' tables, if that is the kind; init.lua sets it.
---@type fun(kind: string): table?
result.storage_of = nil

---Reads another tool's file. Gives nothing if the first bytes are not of its kind.
---@alias pcrun.FileReader fun(start: string, stream: file*, name: string): pcrun.Result[]?

---Gives the readers of files that are not JSON, which make profiles; init.lua sets it.
---@type fun(): pcrun.FileReader[]
result.readers = nil

---Results to report even if the run ends in an error first, as it does when a gate fails.
---@type pcrun.Result[]
result.owed = {}

---The case with this index, this name, or this name and these parameters.
---@param selector pcrun.Selector? may be left out when there is only one
---@return pcrun.Case
function Result:case(selector)
  if not result.is(self) then
    errors.raise "a result's methods are called with a colon, as in result:get 'time'"
  elseif selector == nil and #self.cases == 1 then
    return self.cases[1]
  end
  return require "pcrun.result.select"(self.cases, selector)
end

---The whole record of one value, with its status and reason.
---@param name string
---@param selector pcrun.Selector?
---@return pcrun.Entry
function Result:entry(name, selector)
  return Result.case(self, selector):entry(name)
end

---One value, or nil if it was not measured.
---@param name string
---@param selector pcrun.Selector?
---@return number?
function Result:get(name, selector)
  return Result.entry(self, name, selector).value
end

for name, method in pairs(Result) do
  Result[name] = errors.public(method)
end

local metatable = { __name = "pcrun.result" }

function metatable.__index(self, key)
  local method = Result[key]
  if method or type(key) ~= "string" then
    return method
  end
  method = (result.methods_of(rawget(self, "kind")) or {})[key]
  if type(method) == "function" then
    return errors.public(method)
  end
  local storage = result.storage_of(rawget(self, "kind"))
  return storage and storage.field(self, key)
end

function metatable.__pairs(self)
  local storage = result.storage_of(self.kind)
  if not storage then
    return next, self
  end
  local fields = storage.own_fields(self)
  for _, key in ipairs(storage.DERIVED) do
    fields[key] = self[key]
  end
  return next, fields
end

---What a file holds of a result.
---@param item pcrun.Result
---@return table
function result.saved(item)
  local storage = result.storage_of(item.kind)
  return storage and storage.saved(item) or item
end

metatable.__saved = result.saved

---@param format any
---@return boolean
function result.is_format(format)
  return format == result.FORMAT or format == result.PROFILE_FORMAT
end

function metatable.__tostring(self)
  return case.render(self)
end

---@param value any
---@return boolean
function result.is(value)
  return getmetatable(value) == metatable
end

---Gives the methods to data that is already complete, such as a loaded file's.
---@param fields table
---@return pcrun.Result
function result.adopt(fields)
  for _, key in ipairs { "cases", "notes", "machine", "meta" } do
    fields[key] = rawget(fields, key) or {}
  end
  for _, rows in ipairs { fields.cases, rawget(fields, "functions") } do
    for _, row in ipairs(rows) do
      case.new(row)
    end
  end
  return setmetatable(fields, metatable)
end

---Completes what a verb measured with where, when and how it was run.
---@param fields table
---@return pcrun.Result
function result.new(fields)
  local run = settings.get()
  fields.format = fields.format or result.FORMAT
  fields.kind = fields.kind or "count"
  fields.version = require("pcrun.core").version
  fields.date = fields.date or os.date "!%Y-%m-%dT%H:%M:%SZ"
  fields.seed = fields.seed or run.seed
  fields.command = fields.command or run.command
  fields.commit = fields.commit or run.commit
  fields.machine = fields.machine or require("pcrun.base.machine").describe()
  fields.simulation = fields.simulation
    or run.simulate and { engine = "callgrind", caches = run.simulate.caches }
  fields.meta = tables.merge(fields.meta or {}, run.meta)
  result.adopt(fields)
  if run.strict then
    require("pcrun.result.strict").watch(fields)
  end
  return fields
end

---Completes what was read from another tool's file, which has nothing to do with this run.
---@param made pcrun.Result from result.new, with that file's `machine`
---@param origin { date: string?, command: string[]? }
---@return pcrun.Result
function result.from_elsewhere(made, origin)
  made.date, made.command = origin.date, origin.command
  made.seed, made.commit, made.simulation = nil, nil, nil
  return made
end

---A result as it is, a lone case such as `group:read()` as a result, and nil for anything else.
---@param value any
---@return pcrun.Result?
function result.of(value)
  if case.is(value) then
    return result.new { cases = { value }, notes = value.notes }
  elseif result.is(value) then
    return value
  end
  return type(value) == "table" and result.is_format(value.format) and result.adopt(value) or nil
end

---@param value any a result, a case, or a list of either
---@return pcrun.Result[]?
function result.list_of(value)
  local single = result.of(value)
  if single or type(value) ~= "table" or #value == 0 then
    return single and { single }
  end
  local results = tables.map(value, result.of)
  return #results == #value and results or nil
end

return result
