-- Puts what a bound function returned to the script's `check`.

local errors = require "pcrun.base.errors"

local check = {}

---For each name that `returns` takes, the bits of the register that hold the result.
check.MASKS = { bool = 0xff, int = 0xffffffff, unsigned = 0xffffffff, long = -1, size_t = -1 }

---@param value integer
---@return integer
local function as_int(value)
  return ((value & 0xffffffff) ~ 0x80000000) - 0x80000000
end

---@param bound pcrun.Bound
---@param value integer
---@return boolean
---@return any why
local function passes(bound, value)
  local verdict, why = bound.check(value)
  -- Lua takes 0 for true, so a C function's answer would always pass.
  if type(verdict) ~= "boolean" then
    local given = errors.describe(verdict)
    errors.raise("%s: 'check' must return true or false, not %s", bound.name, given)
  end
  return verdict, why
end

---A value that passed may have done so only by being read as the wrong type: an int's -1 is above
---0 as 64 bits, and a size_t's error code is below any size as a Lua integer.
---@param bound pcrun.Bound
---@param value integer
---@return string? problem
local function misreading(bound, value)
  local may_be_int = not bound.returns and value >> 31 == 1
  local may_be_size = value < 0 and (not bound.returns or bound.returns == "size_t")
  if not (may_be_int or may_be_size) then
    return nil
  end
  -- A check for this very number leaves no doubt.
  if
    passes(bound, may_be_int and as_int(value) or math.maxinteger) or not passes(bound, value ~ 1)
  then
    return nil
  elseif may_be_int then
    local text = "it returned %d, which as an int is %d and fails its check; "
      .. "say which it is with returns = 'int', 'unsigned' or 'long'"
    return text:format(value, as_int(value))
  end
  local text = "it returned %d, which as a size_t is huge and fails its check"
  return text:format(value) .. (bound.returns and "" or "; if it is signed, say returns = 'long'")
end

---@param bound pcrun.Bound
---@param value integer
---@return string? problem
local function problem_with(bound, value)
  local is_right, why = passes(bound, value)
  if is_right then
    return misreading(bound, value)
  end
  local problem = ("it returned %d, which fails its check"):format(value)
  if type(why) == "string" then
    problem = problem .. ": " .. why
  end
  if not bound.returns and as_int(value) ~= value and passes(bound, as_int(value)) then
    return ("%s; if that is the int %d, say returns = 'int'"):format(problem, as_int(value))
  end
  return problem
end

---Why a workload's calls are not to be trusted, if it has a check and they fail it.
---@param workload any
---@param returned integer[]? from its job's info
---@return string?
function check.problem(workload, returned)
  if not workload.check then
    return nil
  end
  local problem
  require("pcrun.workload.direct-call").asking(workload.loaded, function()
    for _, value in ipairs(returned or {}) do
      problem = problem
        or problem_with(workload, workload.returns == "int" and as_int(value) or value)
    end
  end)
  return problem
end

---The same, raised.
---@param workload any
---@param returned integer[]?
function check.enforce(workload, returned)
  local problem = check.problem(workload, returned)
  if problem then
    errors.raise("%s: %s", workload.name, problem)
  end
end

return check
