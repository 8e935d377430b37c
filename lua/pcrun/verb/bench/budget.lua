-- How long a comparison runs at each point of a sweep. Times are nanoseconds.

local errors = require "pcrun.base.errors"
local policy = require "pcrun.verb.bench.policy"
local share = require "pcrun.base.share"
local units = require "pcrun.base.units"

local budget = {}

budget.OPTIONS = {
  duration = "string|number",
  rounds = "number",
  precision = "string|number",
  iterations = "number",
  warmup = "string|number",
  processes = "number",
}

local MICROSECOND, MILLISECOND, SECOND = 1000, 1000000, 1000000000
local EPOCH, SHORTEST_EPOCH = 40 * MICROSECOND, 4 * MICROSECOND
local MOST_PROCESSES = 1000
-- A duration is divided into this many rounds at most, and this many if it can be.
local MOST_TIMED_ROUNDS, FEW_ROUNDS = 100000, 20

---How much measuring the user asked for.
---@class pcrun.Effort
---@field duration integer?
---@field rounds integer?
---@field precision number?
---@field iterations integer?
---@field warmup integer?
---@field warmup_iterations integer?
---@field processes integer?

---@param options table pc.bench's
---@return pcrun.Effort
function budget.read(options)
  local function whole(name, least, most)
    return options[name] and errors.check_integer(name, options[name], least, most)
  end
  local effort = {
    duration = options.duration and units.check_duration("duration", options.duration),
    precision = options.precision and share.check("precision", options.precision),
    rounds = whole("rounds", 1, policy.MOST_ROUNDS),
    iterations = whole("iterations", 1),
    processes = whole("processes", 1, MOST_PROCESSES),
  }
  if type(options.warmup) == "string" then
    effort.warmup = units.check_duration("warmup", options.warmup)
  else
    effort.warmup_iterations = whole("warmup", 0)
  end
  for _, name in ipairs { "duration", "precision" } do
    if effort[name] == 0 then
      errors.raise("%s must be more than 0", errors.option(name))
    end
  end
  if options.explain and (effort.duration or not (effort.rounds or effort.precision)) then
    effort.duration = ((effort.duration or policy.EXPLAINED_DURATION) + 1) // 2
  end
  local processes = effort.processes or 1
  if effort.precision and processes > 1 then
    local text = "%s cannot be used with %s; give a duration, or more processes"
    errors.raise(text, errors.option "precision", errors.option "processes")
  elseif (effort.rounds or processes) < processes then
    errors.raise("%d rounds cannot be shared among %d processes", effort.rounds, processes)
  end
  return effort
end

---One process's share.
---@class pcrun.Budget
---@field duration integer? with the warm-up
---@field fewest integer rounds
---@field most integer
---@field precision number?
---@field iterations integer?
---@field warmup integer
---@field warmup_iterations integer?
---@field epoch number
---@field longest_epoch number

---@param effort pcrun.Effort
---@param process integer which, from 1
---@param slots integer epochs in a round
---@return pcrun.Budget
function budget.share(effort, process, slots)
  local processes = effort.processes or 1
  local function part(rounds)
    return math.max(1, (rounds + processes - process) // processes)
  end
  local rounds = effort.rounds
  local duration = effort.duration
    or effort.precision and policy.PRECISION_DURATION
    or not rounds and policy.DURATION
  local fewest = effort.duration and policy.FEWEST_ROUNDS or policy.DEFAULT_FEWEST_ROUNDS
  local self = {
    duration = duration and duration // processes or nil,
    fewest = part(math.min(fewest, rounds or fewest)),
    most = rounds and part(rounds) or 2 * MOST_TIMED_ROUNDS,
    precision = effort.precision,
    iterations = effort.iterations,
    warmup_iterations = effort.warmup_iterations,
  }
  local nominal = self.duration or (300 * MILLISECOND)
  nominal = effort.precision and math.min(nominal, SECOND) or nominal
  self.warmup = effort.warmup or nominal // 10
  if self.duration then
    self.longest_epoch = nominal / slots / FEW_ROUNDS
    self.epoch = math.max(EPOCH, self.duration / slots / math.max(MOST_TIMED_ROUNDS, self.most / 2))
  else
    -- A few rounds should still see rare costs, and a million should not take minutes.
    local even = SECOND / slots / self.most
    self.longest_epoch = math.max(MILLISECOND, math.min(10 * even, 25 * MILLISECOND))
    self.epoch = math.max(SHORTEST_EPOCH, math.min(even, MILLISECOND))
  end
  return self
end

return budget
