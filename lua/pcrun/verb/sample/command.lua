-- Samples a command, or else another scope for as long as the command runs.

local core = require "pcrun.core"
local interrupt = require "pcrun.base.interrupt"
local scope = require "pcrun.run.scope"

local command = {}

---@param sampling pcrun.Sampling
---@param job pcrun.CommandJob
---@return pcrun.SampledRun
---@return pcrun.Outcome
local function run_once(sampling, job)
  local options = sampling.call.options
  local where = scope.resolve(options)
  local child <close> = job:launch { timeout = sampling.call.timeout }
  local session <close> =
    sampling.open(where.kind == "own" and scope.of_command(child.pid, options) or where)
  session.sampler:start()
  child:release()
  local outcome = child:wait() --[[@as pcrun.Outcome]]
  session.sampler:stop()
  if outcome.left_running and where.kind == "own" then
    table.insert(
      session.notes,
      "the command left processes running, which were sampled only until it ended"
    )
  end
  return session:take(outcome), outcome
end

---@param sampling pcrun.Sampling
---@param subject pcrun.Subject
---@return pcrun.SampledCase
function command.case(sampling, subject)
  local job <close> = sampling.call:prepare(subject)
  local runs, began = {}, core.now()
  while true do
    local run, outcome = run_once(sampling, job)
    runs[#runs + 1] = run
    local is_done = sampling.duration and core.now() - began >= sampling.duration
      or #runs == sampling.iterations
    if is_done or outcome.status ~= 0 or outcome.error or interrupt.caught() then
      local fields =
        { iterations = #runs, exit = outcome.exit, signal = outcome.signal, error = outcome.error }
      fields.signal_number = outcome.signal and outcome.status - 128
      return { runs = runs, info = job:info(), fields = fields }
    end
  end
end

return command
