-- Which case of one saved run is which of another.

local errors = require "pcrun.base.errors"
local json = require "pcrun.base.json"
local labels = require "pcrun.result.labels"
local tables = require "pcrun.base.tables"

local matching = {}

---@class pcrun.Match
---@field old pcrun.Case?
---@field new pcrun.Case?

---Cases by name and parameters. Those that share both are told apart by their order.
---@param cases pcrun.Case[]
---@param with_names boolean
---@return string[]
local function keys_of(cases, with_names)
  local keys, seen = {}, {}
  for index, case in ipairs(cases) do
    local words = { with_names and case.name or "" }
    for _, key in ipairs(tables.keys(case.params or {})) do
      local value = case.params[key]
      -- 0.1.0 saved a swept 3.0 as a number.
      value = type(value) == "string" and value:find "^%-?%d+%.0$" and tonumber(value) or value
      value = math.type(value) == "float" and math.tointeger(value) or value
      words[#words + 1] = key .. "=" .. json.encode(value)
    end
    local key = table.concat(words, "\0")
    seen[key] = (seen[key] or 0) + 1
    keys[index] = key .. "\0" .. seen[key]
  end
  return keys
end

matching.keys = keys_of

---@param old pcrun.Case[]
---@param new pcrun.Case[]
---@param with_names boolean
---@return pcrun.Match[] matches
---@return integer complete how many have both sides
local function match(old, new, with_names)
  local matches, by_key, complete = {}, {}, 0
  for index, key in ipairs(keys_of(old, with_names)) do
    matches[index] = { old = old[index] }
    by_key[key] = matches[index]
  end
  for index, key in ipairs(keys_of(new, with_names)) do
    if by_key[key] then
      by_key[key].new, complete = new[index], complete + 1
    else
      matches[#matches + 1] = { new = new[index] }
    end
  end
  return matches, complete
end

---@param old pcrun.Case[]
---@param new pcrun.Case[]
---@return pcrun.Match[] matches in the old order, and then what is only new
---@return string? note
function matching.match(old, new)
  local matches, complete = match(old, new, true)
  if complete > 0 then
    return matches
  end
  -- As with `./before` and `./after`, or Lua functions whose lines have moved.
  matches, complete = match(old, new, false)
  if complete == 0 or complete < #matches then
    local problem = "the two have no case in common: one has '%s', the other '%s'"
    errors.raise(problem, labels.case(old[1] or {}), labels.case(new[1] or {}))
  end
  return matches, "no names match, so cases are compared in order"
end

---For profiles, whose cases are worth comparing even if their parameters have changed.
---@param old pcrun.Case[]
---@param new pcrun.Case[]
---@return pcrun.Match[]? matches nil if neither names nor order can pair them
function matching.by_name(old, new)
  local matches, complete = match(old, new, true)
  local waiting, kept = {}, {}
  for _, each in ipairs(matches) do
    local name = (each.old or each.new).name or ""
    local partner = not each.old and table.remove(waiting[name] or {}, 1)
    if partner then
      partner.new, complete = each.new, complete + 1
    else
      table.insert(kept, each)
    end
    if not each.new then
      waiting[name] = tables.append(waiting[name] or {}, { each })
    end
  end
  if complete > 0 then
    return kept
  elseif #old ~= #new then
    return nil
  end
  local in_order = {}
  for index, case in ipairs(old) do
    in_order[index] = { old = case, new = new[index] }
  end
  return in_order
end

return matching
