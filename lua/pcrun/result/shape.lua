-- Checks that loaded data has the types that methods and formats rely on.

local shape = {}

---A rule is a type, { list = rule } or { fields = rules, required = names, also = check }.
---Fields that no rule names are let through, since later versions add some.
local CHANGE =
  { fields = { ratio = "number", low = "number", high = "number", verdict = "string" } }

local HAS_VALUE = {
  exact = true,
  scaled = true,
  simulated = true,
  ["not-counted"] = false,
  unsupported = false,
  denied = false,
  undefined = false,
}

---@param entry pcrun.Entry
---@return string? problem
local function check_status(entry)
  local has_value = HAS_VALUE[entry.status]
  if has_value == nil then
    return (".status is '%s', which is not a status"):format(entry.status)
  elseif has_value ~= (entry.value ~= nil) then
    return (" is %s, yet has %s value"):format(entry.status, has_value and "no" or "a")
  end
end

local ENTRY = {
  also = check_status,
  required = { "name", "status" },
  fields = {
    name = "string",
    status = "string",
    value = "number",
    unit = "string",
    reason = "string",
    levels = "string",
    coverage = "number",
    low = "number",
    high = "number",
    change = CHANGE,
  },
}

local PART = { fields = { values = { list = ENTRY }, start = "number", time = "number" } }

local CASE = {
  fields = {
    name = "string",
    params = { fields = {} },
    iterations = "number",
    items = "number",
    passes = "number",
    start = "number",
    time = "number",
    baseline = "number",
    error = "string",
    values = { list = ENTRY },
    parts = { list = PART },
  },
}

local FUNCTION = {
  required = { "name" },
  fields = { name = "string", samples = "number", share = "number", values = { list = ENTRY } },
}

local CACHE = {
  required = { "bytes", "ways", "line" },
  fields = { bytes = "integer", ways = "integer", line = "integer" },
}

local SIMULATION = {
  required = { "engine", "caches" },
  fields = {
    engine = "string",
    caches = {
      required = { "l1d", "l1i", "llc" },
      fields = { l1d = CACHE, l1i = CACHE, llc = CACHE },
    },
  },
}

local RESULT = {
  required = { "kind" },
  fields = {
    kind = "string",
    machine = { fields = { caches = { list = { fields = { bytes = "number" } } } } },
    simulation = SIMULATION,
    meta = { fields = {} },
    command = { list = "string" },
    notes = { list = "string" },
    cases = { list = CASE },
    count = "number",
    lost = "number",
    throttled = "number",
    functions = { list = FUNCTION },
    timeline = { list = { required = { "start" }, fields = PART.fields } },
  },
}

---@param value any
---@param rule string|table
---@return string? problem starting with the path below `value`
local function check(value, rule)
  if rule == "integer" then
    return math.type(value) ~= "integer" and " should be a whole number" or nil
  elseif type(rule) == "string" then
    -- 1e999 is read as infinity.
    local fits = type(value) == rule and (rule ~= "number" or value - value == 0)
    return not fits and " should be a " .. rule or nil
  elseif rule.list then
    if type(value) ~= "table" or next(value) ~= nil and #value == 0 then
      return " should be a list"
    end
    for index = 1, #value do
      local problem = check(value[index], rule.list)
      if problem then
        return ("[%d]%s"):format(index, problem)
      end
    end
    return nil
  elseif type(value) ~= "table" or #value > 0 then
    return " should be an object"
  end
  for _, name in ipairs(rule.required or {}) do
    if value[name] == nil then
      return (".%s is missing"):format(name)
    end
  end
  for name, item in pairs(value) do
    local problem = rule.fields[name] and check(item, rule.fields[name])
    if problem then
      return "." .. name .. problem
    end
  end
  return rule.also and rule.also(value)
end

---@param data table
---@return string? problem such as "cases[1].values[2].value should be a number"
function shape.problem(data)
  local problem = check(data, RESULT)
  if not problem and data.kind == "profile" then
    problem = require("pcrun.result.damage").problem(data)
  end
  return problem and problem:sub(2)
end

return shape
