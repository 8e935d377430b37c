-- The fields that column tables and templates name: "name", "bytes", "time", "time.change".

local errors = require "pcrun.base.errors"
local grid = require "pcrun.report.text.grid"
local labels = require "pcrun.result.labels"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

local per_unit = require("pcrun.result.case").per

local fields = {}

-- These may be named although no case has them, since that depends on the machine and the run.
local OF_CASE =
  tables.positions { "name", "iterations", "items", "baseline", "exit", "signal", "error" }

local IN_ENTRY_UNIT, OF_ENTRY = {}, {}
for word in ("value raw low high mean median min max per_item per_iteration"):gmatch "%S+" do
  IN_ENTRY_UNIT[word], OF_ENTRY[word] = true, true
end
local OTHER_PARTS = [[name unit status reason id enabled running coverage levels better
  change change.ratio change.low change.high change.verdict]]
for word in OTHER_PARTS:gmatch "%S+" do
  OF_ENTRY[word] = true
end

---The rows that a table of this result has: a profile's functions, or else the cases.
---@param result pcrun.Result
---@return pcrun.Case[]
function fields.rows(result)
  return result.functions or result.cases
end

---@param value any
---@param path string
---@return any
local function dig(value, path)
  for key in path:gmatch "[^.]+" do
    if type(value) ~= "table" then
      return nil
    end
    value = rawget(value, key)
  end
  return value
end

---Gives a field's data, and its text for people.
---@alias pcrun.Reader fun(case: pcrun.Case): any, string

---@param result pcrun.Result
---@param entries table<pcrun.Case, pcrun.Entry>
---@param path string
---@return pcrun.Reader
local function entry_reader(result, entries, path)
  return function(case)
    local entry = entries[case]
    if not entry then
      return nil, case.error and "failed" or ""
    end
    local per = path:match "^per_(item)$" or path:match "^per_(iteration)$"
    local value = per and per_unit(result, case, entry, per) or dig(entry, path)
    if path == "change" then
      local ratio = value and value.ratio
      return ratio and (ratio - 1) * 100, ratio and numbers.change(ratio) or ""
    elseif value == nil then
      return nil, IN_ENTRY_UNIT[path] and not entry.value and text.plain(entry.status) or ""
    elseif type(value) ~= "number" then
      return value, labels.param(path, value)
    elseif path == "coverage" then
      return value, numbers.percent(value)
    end
    local is_time = path == "enabled" or path == "running"
    local is_like_value = IN_ENTRY_UNIT[path] or path:find "^p%d+$"
    return value, numbers.quantity(value, is_time and "ns" or is_like_value and entry.unit or nil)
  end
end

---@param read fun(case: pcrun.Case): any
---@param name string
---@return pcrun.Reader
local function plain_reader(read, name)
  return function(case)
    local value = read(case)
    local is_share = name == "share" and type(value) == "number"
    return value, is_share and numbers.percent(value) or labels.param(name, value)
  end
end

---@param rows pcrun.Case[]
---@return table<string, pcrun.Value> values
---@return table<string, any> params
---@return table<string, boolean> own
local function survey(rows)
  local values, params, own = {}, {}, {}
  for _, value in ipairs(grid.values(rows)) do
    values[value.name] = value
  end
  for _, row in ipairs(rows) do
    tables.merge(params, row.params)
    for key, value in pairs(row) do
      own[key] = type(value) ~= "table" or nil
    end
  end
  return values, params, own
end

---A value wins over a parameter of the same name, and that over a field of the case or result.
---@param result pcrun.Result
---@param name string
---@return pcrun.Reader
function fields.reader(result, name)
  local rows = fields.rows(result)
  local values, params, own = survey(rows)
  if values[name] then
    return entry_reader(result, values[name], "value")
  elseif params[name] ~= nil or name:find "^params%." then
    local key = params[name] ~= nil and name or name:sub(#"params." + 1)
    return plain_reader(function(case)
      return (case.params or {})[key]
    end, key)
  elseif own[name] or OF_CASE[name] then
    return plain_reader(function(case)
      return rawget(case, name)
    end, name)
  end
  -- An event's own name may hold dots, so the longest one that fits is meant.
  for at = #name - 1, 2, -1 do
    local stem, path = name:sub(1, at - 1), name:sub(at + 1)
    if name:sub(at, at) == "." and values[stem] then
      local read = entry_reader(result, values[stem], path)
      if not OF_ENTRY[path] and #tables.map(rows, read) == 0 then
        errors.unknown("part of a value", path, tables.keys(OF_ENTRY))
      end
      return read
    end
  end
  local shared = dig(result, name)
  if shared ~= nil or name:find "^meta%." or name:find "^machine%." then
    return plain_reader(function()
      return shared
    end, name)
  elseif next(values) == nil and (#rows == 0 or rows[1].error) then
    return entry_reader(result, {}, "value")
  end
  local stem = name:match "^(.+)%.[%a_]+$" or name
  return errors.unknown("field", stem, tables.keys(tables.merge(values, params, own))) --[[@as any]]
end

---A warning for a field such as "time.p99", where that is of epochs and could pass for calls.
---@param result pcrun.Result
---@param name string
---@return string?
function fields.caveat(result, name)
  local stem = name:match "^(.+)%.p%d+$" or name:match "^(.+)%.median$" or name:match "^(.+)%.max$"
  for _, case in ipairs(stem and result.cases or {}) do
    for _, entry in ipairs(case.values) do
      if
        entry.name == stem
        and (tonumber(case.epoch) or 1) > 1
        and entry.quantiles_of ~= "calls"
      then
        local advice = stem == "time" and "see latency" or "see iterations = 1"
        return ("%s is of epochs, which even out their iterations; for single calls, %s"):format(
          name,
          advice
        )
      end
    end
  end
end

---Checks a printf pattern such as "%.2f", and gives the function that applies it.
---@param pattern string
---@return fun(value: any, shown: string): string
function fields.printer(pattern)
  local conversion = pattern:gsub("%%%%", ""):match "%%[-+ #%d.]*(%a)"
  local is_known = conversion and conversion:find "[dixXeEfgGs]"
  if not is_known or not pcall(string.format, pattern, 1) then
    errors.raise("'%s' is not a format for one value; write it like %%.2f, %%d or %%s", pattern)
  end
  return function(value, shown)
    if conversion == "s" then
      return pattern:format(shown)
    elseif type(value) ~= "number" then
      return shown
    elseif conversion:find "[dixX]" and math.type(value) == "float" then
      value = math.tointeger(math.floor(value + 0.5))
    end
    return value and numbers.printf(pattern, value) or shown
  end
end

return fields
