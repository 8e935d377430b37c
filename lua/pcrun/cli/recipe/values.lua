-- Turns what was given for a recipe's parameters into the table that its `run` receives.

local kinds = require "pcrun.cli.recipe.kinds"

local values = {}

---@param param pcrun.Param
---@param given any
---@return any value
---@return string? problem
local function read_one(param, given)
  local kind = param.kind == "list" and (param.of or "string") or param.kind
  local value, problem = kinds[param.choices and "choice" or kind](given, param)
  if type(value) == "number" and value < (param.min or value) then
    return nil, ("%s is too small; the least is %s"):format(given, param.min)
  elseif type(value) == "number" and value > (param.max or value) then
    return nil, ("%s is too large; the most is %s"):format(given, param.max)
  end
  return value, problem
end

---@param param pcrun.Param
---@param given any
---@return any value
---@return string? problem
function values.read(param, given)
  if not param.is_list then
    return read_one(param, given)
  end
  -- An event set or a metric is a table too, but not a list.
  local is_plain = type(given) == "table" and (given[1] ~= nil or next(given) == nil)
  local items, list = is_plain and given or { given }, {}
  for _, item in ipairs(items) do
    local pieces = { item }
    if param.kind == "list" and type(item) == "string" then
      pieces = {}
      for piece in item:gmatch "[^,]+" do
        pieces[#pieces + 1] = piece:match "^%s*(.*%S)"
      end
    end
    for _, piece in ipairs(pieces) do
      local value, problem = read_one(param, piece)
      if problem then
        return nil, problem
      end
      list[#list + 1] = value
    end
  end
  return list
end

---Checks what was given, and adds the defaults.
---@param params pcrun.Param[]
---@param given table<pcrun.Param, any>
---@param refuse fun(param: pcrun.Param, problem: string?) raises; no problem means it is missing
---@return table<string, any>
function values.complete(params, given, refuse)
  local complete = {}
  for _, param in ipairs(params) do
    local value, problem = given[param], nil
    if value == nil then
      value = param.default
    end
    if value == nil and param.kind == "flag" then
      value = false
    end
    if value ~= nil then
      value, problem = values.read(param, value)
    end
    if problem or value == nil and param.required then
      refuse(param, problem)
    elseif param.name then
      complete[param.name], complete[param.name:gsub("-", "_")] = value, value
    end
  end
  return complete
end

return values
