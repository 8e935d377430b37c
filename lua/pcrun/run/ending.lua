-- How a case ended, as the fields that its result gets.

local core = require "pcrun.core"

local ending = {}

---@class pcrun.Ending
---@field exit integer?
---@field signal string? such as "SIGSEGV"
---@field signal_number integer?
---@field error string? set if the case failed

---@param outcome pcrun.Outcome
---@return pcrun.Ending
function ending.of_command(outcome)
  return {
    exit = outcome.exit,
    signal = outcome.signal,
    signal_number = outcome.signal_number,
    error = outcome.error,
  }
end

---The same, where any exit is a failure.
---@param outcome pcrun.Outcome|pcrun.Ending
---@return pcrun.Ending
function ending.as_failure(outcome)
  local failure = ending.of_command(outcome --[[@as pcrun.Outcome]])
  failure.error = failure.error or ("exited with status %d"):format(failure.exit)
  return failure
end

---A fork or a worker that died without giving its result.
---@param status { exit: integer?, signal: integer? }
---@return pcrun.Ending
function ending.of_process(status)
  local signal = status.signal and core.signal_name(status.signal)
  return ending.as_failure {
    exit = status.exit,
    signal = signal,
    signal_number = status.signal,
    error = signal and "crashed with " .. signal,
  }
end

---@param timeout integer nanoseconds
---@return string
function ending.timed_out(timeout)
  return ("timed out after %g s"):format(timeout / 1e9)
end

---@param self pcrun.Ending|pcrun.Outcome
---@return boolean
function ending.is_success(self)
  return not self.error and (self.exit or 0) == 0
end

---Says how many of the runs that are in a command's figures failed.
---@param name string the case's
---@param failures integer
---@param runs integer
---@return string?
function ending.failed_runs(name, failures, runs)
  if failures > 0 and runs > 1 then
    local text = "%s: %d of %d runs failed, and %s in the figures"
    return text:format(name, failures, runs, failures == 1 and "is" or "are")
  end
end

---The values of a case that did not run.
---@param items (pcrun.Event|pcrun.Metric)[]
---@param reason string
---@param is_named boolean? whether each reason starts with the value's name
---@return pcrun.Entry[]
function ending.not_counted(items, reason, is_named)
  local values = {}
  for index, item in ipairs(items) do
    values[index] = {
      name = item.name,
      unit = item.unit,
      metric = item.is_metric,
      status = "not-counted",
      reason = is_named and item.name .. ": " .. reason or reason,
    }
  end
  return values
end

return ending
