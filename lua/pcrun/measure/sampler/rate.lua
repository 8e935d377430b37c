-- How often a trigger fires, within what the kernel allows at this moment.

local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local numbers = require "pcrun.base.numbers"
local units = require "pcrun.base.units"

local rate = {}

---@alias pcrun.Rate { period: integer?, frequency: integer? }

local DEFAULT_FREQUENCY = 4000
local SECOND = 1000000000
local CLOCKS = { ["cpu-clock"] = true, ["task-clock"] = true }

-- The kernel's timer never fires sooner, yet its samples would claim the shorter period.
local SHORTEST_CLOCK_PERIOD = 10000

-- These are rare and cheap enough to sample one by one, which makes their profiles exact.
local SAMPLED_SINGLY = { software = true, tracepoint = true, breakpoint = true }

---@param event pcrun.Event
---@param value any
---@return integer
local function read_period(event, value)
  if type(value) ~= "string" then
    return errors.check_integer("period", value, 1)
  elseif not CLOCKS[event.generic] then
    errors.raise("a period of %s is a number of events, not '%s'", event.name, value)
  end
  return errors.check_integer("period", units.check_duration("period", value), 1)
end

---The event's own terms come first, as in perf.
---@param event pcrun.Event
---@param options table
---@param most integer
---@return pcrun.Rate
local function wanted_by(event, options, most)
  local class = event.encodings[1] and event.encodings[1].class
  if event.period or event.frequency then
    return {
      period = event.period and read_period(event, event.period),
      frequency = not event.period and errors.check_integer("freq", event.frequency, 1) or nil,
    }
  elseif options.period then
    return { period = read_period(event, options.period) }
  elseif options.frequency then
    local frequency = options.frequency == "max" and most or options.frequency
    return { frequency = errors.check_integer("frequency", frequency, 1) }
  elseif SAMPLED_SINGLY[class] and not CLOCKS[event.generic] then
    return { period = 1 }
  end
  return { frequency = DEFAULT_FREQUENCY }
end

---@param clock pcrun.Rate
---@return integer nanoseconds
function rate.clock_period(clock)
  return clock.period or SECOND // clock.frequency
end

---@param event pcrun.Event
---@param options table
---@param root string? stands in for "/"
---@return pcrun.Rate
---@return string? note
function rate.of(event, options, root)
  local limit = files.line((root or "") .. "/proc/sys/kernel/perf_event_max_sample_rate")
  local most, cause = math.tointeger(tonumber(limit or "")), "kernel.perf_event_max_sample_rate"
  if not most or CLOCKS[event.generic] and most > SECOND // SHORTEST_CLOCK_PERIOD then
    most, cause = SECOND // SHORTEST_CLOCK_PERIOD, "the kernel's timer"
  end
  local wanted, shortest = wanted_by(event, options, most), (SECOND + most - 1) // most
  if wanted.frequency and wanted.frequency > most then
    local text = "%s: sampled %s times a second, not %s, which is more than %s allows"
    return { frequency = most },
      text:format(event.name, numbers.number(most), numbers.number(wanted.frequency), cause)
  elseif wanted.period and CLOCKS[event.generic] and wanted.period < shortest then
    local text = "%s: sampled every %s ns, not every %s, which is more often than %s allows"
    return { period = shortest },
      text:format(event.name, numbers.number(shortest), numbers.number(wanted.period), cause)
  end
  return wanted
end

return rate
