-- What counters held over some span of time, and the values that it comes to.

local counter = require "pcrun.measure.counters.counter"

local reading = {}

---@class pcrun.Reading
---@field words integer[]
---@field usage table<string, integer> `time` while counting was on, and a command's own figures
---@field was_on boolean whether counting was ever on

local SUMMED = { "time", "user_time", "system_time", "context_switches" }

---@param a pcrun.Reading?
---@param b pcrun.Reading
---@param join_peaks fun(a: integer, b: integer): integer
---@return pcrun.Reading
function reading.add(a, b, join_peaks)
  if not a then
    return b
  end
  local words, usage = {}, {}
  for index, word in ipairs(b.words) do
    words[index] = a.words[index] + word
  end
  for _, name in ipairs(SUMMED) do
    usage[name] = b.usage[name] and a.usage[name] + b.usage[name]
  end
  usage.max_rss = b.usage.max_rss and join_peaks(a.usage.max_rss, b.usage.max_rss)
  usage.exit = b.usage.exit
  return { words = words, usage = usage, was_on = a.was_on or b.was_on }
end

---@param later pcrun.Reading
---@param earlier pcrun.Reading
---@return pcrun.Reading
function reading.since(later, earlier)
  local words, time = {}, later.usage.time - earlier.usage.time
  for index, word in ipairs(later.words) do
    words[index] = word - earlier.words[index]
  end
  return { words = words, usage = { time = time }, was_on = time > 0 }
end

---@param entry pcrun.Entry
---@param runs integer
---@return pcrun.Entry
local function divided(entry, runs)
  entry.value = entry.value and entry.value / runs
  for _, name in ipairs { "raw", "enabled", "running" } do
    entry[name] = entry[name] and entry[name] // runs
  end
  return entry
end

---Metrics are worked out from the means, each from the group that holds its inputs.
---@param counters pcrun.Counters
---@param options pcrun.ValuesOptions
---@param runs integer
---@return pcrun.Entry[]
local function means(counters, options, runs)
  local values = counters:values(options)
  for index, item in ipairs(counters.pass.items) do
    if item.is_event then
      divided(values[index], runs)
    elseif values[index].value then
      values[index] = item:evaluate(function(event)
        local chosen = counters:counter(event, item)
        return divided(
          counter.entry(chosen, options.words or {}, options.target, options.usage),
          runs
        )
      end)
    end
  end
  return values
end

---The values, and with `per` those of each CPU or thread.
---@param counters pcrun.Counters they may be closed
---@param read pcrun.Reading
---@param per string?
---@param runs integer? gives the means over this many
---@return { values: pcrun.Entry[], parts: table[]? }
function reading.values(counters, read, per, runs)
  local function values_of(target)
    local options =
      { words = read.words, usage = read.usage, unstarted = not read.was_on, target = target }
    return runs and means(counters, options, runs) or counters:values(options)
  end
  local span = { values = values_of(nil), parts = per and {} }
  for index, target in ipairs(per and counters.scope.targets or {}) do
    span.parts[index] = {
      cpu = per == "cpu" and target.cpu or nil,
      tid = per == "thread" and target.tid or nil,
      name = target.name,
      values = values_of(target),
    }
  end
  return span
end

return reading
