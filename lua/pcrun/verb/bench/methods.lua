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

return methods
