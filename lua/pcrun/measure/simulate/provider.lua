-- What takes the machine's place under the simulator.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local share = require "pcrun.base.share"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local simulator = {
  probe = require "pcrun.measure.simulate.sources",
  sources = require "pcrun.measure.simulate.sources",
  sampler = require "pcrun.measure.simulate.profile",
  launcher = require "pcrun.measure.simulate.command",
  count_events = "@default, @cache",
  bench_events = "instructions",
  bench_command_events = "instructions",
  cost_event = "instructions",
  evidence_events = { "instructions", "L1-dcache-load-misses", "LLC-load-misses", "branch-misses" },
  takes_samples = false,
  counts_faults = false,
  counts_heap = false,
  lead_in_rounds = 1,
  separates_heaps = true,
}

---The options of pc.count that act while a command runs, and stat's names for them.
local TIMED = { { "interval", "-I" }, { "control", "--control" }, { "delay", "-D" } }
local ROUNDS = 5

---@param options table pc.count's
local function refuse_timing(options)
  for _, names in ipairs(TIMED) do
    local value = options[names[1]]
    if value and not (names[1] == "delay" and units.parse_duration(value) == 0) then
      local cause = "the simulator gives a command's counts only when it ends"
      errors.raise("'%s' (%s) is not possible: %s", names[1], names[2], cause)
    end
  end
end

---@param warmup any
---@return any warmup one iteration, in place of a time
local function counted_warmup(warmup)
  return type(warmup) == "string" and math.min(1, units.check_duration("warmup", warmup)) or warmup
end

---Counts repeat exactly, so nothing may depend on the clock, and a few rounds are enough.
---@param given table pc.bench's
---@return table
local function without_clock(given)
  if (given.processes or 1) > 1 then
    errors.raise "'processes' cannot be used with --simulate, which lays every process out alike"
  elseif given.together then
    errors.raise "'together' cannot be used with --simulate, whose counts are exact without it"
  elseif given.latency then
    errors.raise "'latency' cannot be used with --simulate, under which time means nothing"
  end
  local options = tables.merge({}, given)
  units.check_duration("duration", given.duration or "1s")
  share.check("precision", given.precision or 0)
  options.rounds, options.duration, options.precision = given.rounds or ROUNDS, nil, nil
  options.warmup = counted_warmup(given.warmup or 1)
  return options
end

---@param verb string
---@param options table
---@return table
function simulator.adapt(verb, options)
  if verb == "pc.count" then
    refuse_timing(options)
  elseif verb == "pc.sample" then
    return tables.merge({}, options, { warmup = counted_warmup(options.warmup) })
  end
  return verb == "pc.bench" and without_clock(options) or options
end

function simulator.before_set_up()
  core.callgrind_rest() -- a set-up is never worth simulating
  core.empty_free_lists()
end

---@param cases table[]
function simulator.finish(cases)
  for _, case in ipairs(cases) do
    case.time, case.disturbed = nil, nil
  end
  core.callgrind_rest() -- so that the rest of the script is quick again
end

return simulator
