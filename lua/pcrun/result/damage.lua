-- Checks a loaded profile's aggregates, which every view and export indexes without looking.

local damage = {}

local NAME, COUNT = "string", "integer"

---For each list, its items' fields. A "?" marks one that may be absent.
local LISTS = {
  { "triggers", { name = NAME, samples = COUNT, weight = "number", unit = "string?" } },
  {
    "columns",
    { name = NAME, formula = "string?", unit = "string?", scale = "number?", trigger = "integer?" },
  },
  { "frames", { name = NAME, object = NAME, file = "string?", line = "integer?" } },
  { "threads", { name = NAME, pid = COUNT, tid = COUNT } },
  {
    "stacks",
    {
      samples = COUNT,
      weight = "number",
      frames = "table",
      counts = "table",
      latency = "number?",
      region = "string?",
      field = "string?",
      source = "string?",
    },
  },
  { "functions", { samples = COUNT, weight = "number", share = "number", values = "table" } },
  { "lines", { name = NAME, samples = COUNT, share = "number", file = NAME, line = COUNT } },
  { "timeline", { case = COUNT, time = "number", samples = COUNT, values = "table" } },
}

---@param list any
---@param fields table<string, string>
---@return string? problem
local function check_list(list, fields)
  if type(list) ~= "table" then
    return " should be a list"
  end
  for name, rule in pairs(fields) do
    local kind, is_optional = rule:match "%a+", rule:sub(-1) == "?"

    for index, item in ipairs(list) do
      if type(item) ~= "table" then
        return ("[%d] should be an object"):format(index)
      end
      local value = item[name]
      if
        not (value == nil and is_optional or type(value) == kind or math.type(value or 0.0) == kind)
      then
        return ("[%d].%s should be of the type %s"):format(index, name, kind)
      end
    end
  end
end

---@param profile table
---@param stack table
---@param events integer
---@return string? problem
local function check_stack(profile, stack, events)
  for field, list in pairs { case = "cases", trigger = "triggers", thread = "threads" } do
    if type(stack[field]) ~= "number" or not (profile[list] or {})[stack[field]] then
      return ("%s is not an index in %s"):format(field, list)
    end
  end
  for depth = 1, math.max(#stack.frames, 1) do
    local index = stack.frames[depth]
    if type(index) ~= "number" or not profile.frames[index] then
      return ("frames[%d] is not an index in frames"):format(depth)
    end
  end
  for index = 1, events do
    if type(stack.counts[index]) ~= "number" then
      return ("counts[%d] should be a number"):format(index)
    end
  end
end

---@param columns table[]
---@param metric table
---@return boolean
local function has_operands(columns, metric)
  for _, operand in pairs(type(metric.operands) == "table" and metric.operands or { false }) do
    if not columns[operand] or columns[operand] == metric then
      return false
    end
  end
  return true
end

---@param data table a result of the kind "profile", whose common fields are sound
---@return string? problem starting with the path below `data`
function damage.problem(data)
  if data.stacks == nil then
    return nil
  end
  for _, list in ipairs(LISTS) do
    local problem = not (data.baseline and list[1] == "functions")
      and check_list(data[list[1]], list[2])
    if problem then
      return "." .. list[1] .. problem
    end
  end
  local events = 0
  for index, column in ipairs(data.columns) do
    events = column.formula and events or index
    if column.formula and not has_operands(data.columns, column) then
      return (".columns[%d].operands should be indices in columns"):format(index)
    end
  end
  for index, stack in ipairs(data.stacks) do
    local problem = check_stack(data, stack, events)
    if problem then
      return (".stacks[%d].%s"):format(index, problem)
    end
  end
end

return damage
