-- The methods of a bench result, live or loaded.

local errors = require "pcrun.base.errors"

local methods = {}

---Ends the run with status 3 if any case is shown to be past a gate, or its value is missing.
---@param result pcrun.Result
---@param gates string|string[] such as "time > 2%", "ipc < -2%" or "time > 5ms"
---@return pcrun.Result result the same
function methods.fail_if(result, gates)
  if not require("pcrun.result").is(result) then
    errors.raise "a result's methods are called with a colon, as in result:fail_if 'time > 2%%'"
  end
  local gate = require "pcrun.verb.bench.gate"
  gate.enforce(gate.parse(gates), result)
  return result
end

---How a case's difference from its baseline divides among the rows of a profile's view.
---@param result pcrun.Result one from `explain`
---@param view string|string[]
---@param selector pcrun.Selector? may be left out when only one case has a baseline
---@return pcrun.Cause[] the largest change first
function methods.causes(result, view, selector)
  if not require("pcrun.result").is(result) then
    errors.raise "a result's methods are called with a colon, as in result:causes 'function'"
  end
  return require("pcrun.verb.bench.explain.causes").of(result, view or "function", selector)
end

return methods
