-- Turns a formula's tree into a function. All arithmetic is in floats, which cannot wrap, and a
-- step with no finite answer gives nil.

local arithmetic = {}

---@param condition boolean
---@return number
local function truth(condition)
  return condition and 1.0 or 0.0
end

local function divide(a, b)
  return b ~= 0 and a / b or nil
end

---@type table<string, fun(a: number, b: number): number?>
local OPERATORS = {
  ["+"] = function(a, b)
    return a + b
  end,
  ["-"] = function(a, b)
    return a - b
  end,
  ["*"] = function(a, b)
    return a * b
  end,
  ["/"] = divide,
  -- As in perf, both sides are cut to whole numbers first.
  ["%"] = function(a, b)
    local divisor = b - math.fmod(b, 1)
    return divisor ~= 0 and math.fmod(a - math.fmod(a, 1), divisor) or nil
  end,
  ["<"] = function(a, b)
    return truth(a < b)
  end,
  [">"] = function(a, b)
    return truth(a > b)
  end,
  ["&"] = function(a, b)
    return truth(a ~= 0 and b ~= 0)
  end,
  ["|"] = function(a, b)
    return truth(a ~= 0 or b ~= 0)
  end,
  ["^"] = function(a, b)
    return truth((a ~= 0) ~= (b ~= 0))
  end,
  min = math.min,
  max = math.max,
  d_ratio = divide,
}

---@alias pcrun.Calculation fun(values: table<any, number>): number?, string?

---@param tree pcrun.Tree
---@param operands table<string, any> for each name, its key in the values
---@return pcrun.Calculation
function arithmetic.compile(tree, operands)
  if type(tree) == "number" then
    return function()
      return tree
    end
  elseif type(tree) == "string" then
    local operand = operands[tree]
    return function(values)
      return values[operand]
    end
  end

  local operator = tree.operator
  local first = arithmetic.compile(tree[1], operands)
  if operator == "negate" then
    return function(values)
      local value, problem = first(values)
      return value and -value, problem
    end
  end

  local second = arithmetic.compile(tree[2], operands)
  if operator == "if" then
    local third = arithmetic.compile(tree[3], operands)
    return function(values)
      local condition, problem = first(values)
      if not condition then
        return nil, problem
      end
      return (condition ~= 0 and second or third)(values)
    end
  end

  local apply = OPERATORS[operator]
  return function(values)
    local a, first_problem = first(values)
    local b, second_problem = second(values)
    if not a or not b then
      return nil, first_problem or second_problem
    end
    local value = apply(a, b)
    if not value then
      return nil, "division by zero"
    elseif value - value ~= 0 then
      return nil, "the result is too large"
    end
    return value
  end
end

return arithmetic
