-- The values that a reading comes to.

local counter = require "pcrun.measure.counters.counter"
local tables = require "pcrun.base.tables"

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
---@return pcrun.Counts
return function(counters, read, per, runs)
  local function values_of(target)
    local options =
      { words = read.words, usage = read.usage, unstarted = not read.was_on, target = target }
    return runs and means(counters, options, runs) or counters:values(options)
  end
  local parts = per
    and tables.map(counters.scope.targets, function(target)
      return {
        cpu = per == "cpu" and target.cpu or nil,
        tid = per == "thread" and target.tid or nil,
        name = target.name,
        values = values_of(target),
      }
    end)
  return { values = values_of(nil), parts = parts }
end
