-- From the rounds that one process has run to an entry for each case and value.

local series = require "pcrun.statistics.series"
local summary = require "pcrun.verb.bench.summary"
local tables = require "pcrun.base.tables"

local reduce = {}

---The rounds that one process has run.
---@class pcrun.Record
---@field rounds any the userdata
---@field count integer how many have finished
---@field cases pcrun.BenchCase[]
---@field baseline integer? a place among them
---@field batches table<integer, number> by place, for cases whose iterations are batches

---Whether interrupts and neighbours add to the event, as they do to time.
---@param event pcrun.Event
---@return boolean
local function is_noisy(event)
  local class = event.encodings[1] and event.encodings[1].class
  return event.unit == "ns" or class == "core" or class == "uncore" or class == "other"
end

---@param plan pcrun.Plan
---@param event pcrun.Event
---@param item pcrun.Event|pcrun.Metric the event itself, or a metric that needs it
---@return pcrun.Input input
---@return table holder the same for inputs that are one reading
local function locate(plan, event, item)
  for index, pass in ipairs(plan.passes) do
    if tables.positions(pass.items)[item] then
      local group = pass.group_of[item]
      local input = { pass = index, event = event, item = item ~= event and item or nil }
      return input, group and tables.positions(group)[event] and group or pass
    end
  end
  assert(item ~= event, "an event is in no pass")
  return locate(plan, event, event)
end

---@param record pcrun.Record
---@param input pcrun.Input
---@param noisy boolean
---@return pcrun.Entry[] entries for each case
local function of_event(record, input, noisy)
  local entries = {}
  local function column(place)
    local case = record.cases[place]
    local entry = case:total(record, input)
    entries[place] = entry
    if not entry.value then
      return nil
    end
    local iterations = entry.snapshot and 1 or case.iterations * (record.batches[place] or 1)
    entry.value = entry.value / (iterations * record.count)
    entry.raw = entry.raw and entry.raw / (iterations * record.count)
    entry.allowance = case.allowances and case.allowances[input.event]
    local costs = case:column(record, input)
    for round = 1, #costs do
      if not costs[round] then
        return nil
      end
      costs[round] = costs[round] / iterations
    end
    return costs, series.spread_in_place(tables.append({}, costs))
  end
  for place, reduced in pairs(summary.of_event(#record.cases, record.baseline, noisy, column)) do
    entries[place].reduced, entries[place].value = reduced, series.mean(reduced.level)
  end
  return entries
end

---@param metric pcrun.Metric
---@param inputs table<pcrun.Event, pcrun.Entry> one case's
---@return pcrun.Entry
local function of_metric(metric, inputs)
  local entry = metric:evaluate(function(event)
    return inputs[event]
  end)
  local reduced = {}
  for event, input in pairs(inputs) do
    if not (entry.value and input.reduced) then
      return entry
    end
    reduced[event] = input.reduced
  end
  entry.reduced = summary.of_metric(metric, reduced)
  local shifted = metric:compute(function(event)
    return inputs[event].value + (inputs[event].allowance or 0)
  end)
  entry.allowance = shifted and shifted ~= entry.value and math.abs(shifted - entry.value) or nil
  return entry
end

---An entry has `reduced` if an interval can be worked out for it.
---@param record pcrun.Record
---@param plan pcrun.Plan
---@param is_timed boolean whether cost is time; if it is a count, no value is noisy
---@return pcrun.Entry[][] values for each case, in the order of the set's items
function reduce.values(record, plan, is_timed)
  local known, values = {}, {}
  local function entries_of(event, item)
    local input, holder = locate(plan, event, item)
    known[holder] = known[holder] or {}
    known[holder][event] = known[holder][event]
      or of_event(record, input, is_timed and is_noisy(event))
    return known[holder][event]
  end
  for place = 1, #record.cases do
    values[place] = {}
    for position, item in ipairs(plan.set.items) do
      local inputs = {}
      for _, event in ipairs(item.inputs or { item }) do
        inputs[event] = entries_of(event, item)[place]
      end
      values[place][position] = inputs[item] or of_metric(item --[[@as pcrun.Metric]], inputs)
    end
  end
  return values
end

return reduce
