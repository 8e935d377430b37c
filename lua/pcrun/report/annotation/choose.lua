-- Which functions of a profile to annotate, each with its sampled instructions.

local symbol = require "pcrun.profile.symbol"
local tables = require "pcrun.base.tables"

local choose = {}

---One copy of a function's code.
---@class pcrun.Candidate
---@field name string
---@field holder pcrun.Row any of its rows, which all say what function holds them
---@field inlined table<string, boolean>? the keys of the inlined functions that are meant
---@field rows pcrun.Row[] by instruction, in order
---@field weight integer

---@param name string
---@param defined_in string?
---@return string
function choose.key(name, defined_in)
  return name .. "\0" .. (defined_in or "")
end

---@param row pcrun.Row
---@return boolean
local function has_weight(row)
  return row.weight > 0
end

---Copies of one generic function can share a name, so they are told apart by where they start.
---@param rows pcrun.Row[]
---@return pcrun.Candidate[] hottest first
local function candidates_of(rows)
  local found, by_start = {}, {}
  for _, row in ipairs(tables.filter(rows, has_weight)) do
    local start = row.offset - row.within
    local key = table.concat({ row.object, row.build_id or "", row.symbol, start }, "\0")
    if not by_start[key] then
      by_start[key] = { name = row.symbol, holder = row, rows = {}, weight = 0, order = #found }
      table.insert(found, by_start[key])
    end
    table.insert(by_start[key].rows, row)
    by_start[key].weight = by_start[key].weight + row.weight
  end
  for _, candidate in ipairs(found) do
    table.sort(candidate.rows, function(a, b)
      return a.within < b.within
    end)
  end
  table.sort(found, function(a, b)
    return a.weight > b.weight or a.weight == b.weight and a.order < b.order
  end)
  return found
end

---The instructions that a function holds, without its copies in others.
---@param profile pcrun.Profile
---@param filter pcrun.Filter
---@param wanted pcrun.Row by function
---@return pcrun.Row[]
local function rows_in(profile, filter, wanted)
  local only = tables.merge({}, filter, { symbol = wanted.name, object = wanted.object })
  return tables.filter(profile:by("instruction", only), function(row)
    return row.symbol == wanted.name and row.defined_in == wanted.defined_in
  end)
end

---@param profile pcrun.Profile
---@param filter pcrun.Filter
---@return pcrun.Row[] functions that have samples of their own, hottest first
function choose.functions(profile, filter)
  return tables.filter(profile:by("function", filter), has_weight)
end

---@param profile pcrun.Profile
---@param filter pcrun.Filter
---@param wanted pcrun.Row by function
---@return pcrun.Candidate[]
function choose.copies(profile, filter, wanted)
  return candidates_of(rows_in(profile, filter, wanted))
end

---Every function that a name stands for, its cold parts, and the functions that it is inlined in.
---@param profile pcrun.Profile
---@param model pcrun.Model
---@param filter pcrun.Filter
---@param name string
---@return pcrun.Candidate[]
function choose.named(profile, model, filter, name)
  local keys = {}
  for _, number in ipairs(assert(symbol.functions(model, name, filter.object))) do
    local found = model.functions[number]
    keys[choose.key(found.name, found.defined_in)] = true
  end
  local rows = profile:by("instruction", tables.merge({}, filter, { symbol = name }))
  local candidates = candidates_of(rows)
  for _, candidate in ipairs(candidates) do
    if not keys[choose.key(candidate.name, candidate.holder.defined_in)] then
      candidate.name, candidate.inlined = name, keys
    end
  end
  return candidates
end

return choose
