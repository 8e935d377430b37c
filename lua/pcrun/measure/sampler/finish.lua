-- From sampled runs to a profile that has its notes.

local errors = require "pcrun.base.errors"
local notes = require "pcrun.measure.sampler.notes"
local profile = require "pcrun.profile"
local slots = require "pcrun.measure.sampler.slots"
local tables = require "pcrun.base.tables"
local totals = require "pcrun.measure.sampler.totals"

---@param run pcrun.SampledRun
---@return string
local function trigger_names(run)
  return table.concat(tables.column(run.triggers, "name"), ", ")
end

---The first trigger is the one that views and exports show, and most of a pattern's never fire.
---@param runs pcrun.SampledRun[]
local function put_busiest_first(runs)
  local weights, busiest = {}, 1
  for index in ipairs(runs[1].triggers) do
    weights[index] = 0
    for _, run in ipairs(runs) do
      weights[index] = weights[index] + run.weights[index]
    end
    busiest = weights[index] > weights[busiest] and index or busiest
  end
  local function swapped(index)
    return index == 1 and busiest or index == busiest and 1 or index
  end
  for _, run in ipairs(runs) do
    local sums = run.tables.sums --[[@as any]]
    run.triggers[1], run.triggers[busiest] = run.triggers[busiest], run.triggers[1]
    local numbers = sums.trigger --[[@as any]]
    local is_list = numbers and not math.type(numbers)
    sums.trigger = is_list and tables.map(numbers:unpack(), swapped) or swapped(numbers)
    for _, column in ipairs(run.columns) do
      column.trigger = swapped(column.trigger)
    end
  end
end

---@param request pcrun.Request
---@param fields { cases: table[], notes: string[]?, seed: integer? }
---@param runs pcrun.SampledRun[] in order
---@return pcrun.Profile
return function(request, fields, runs)
  local spent = {}
  for _, run in ipairs(runs) do
    if trigger_names(run) ~= trigger_names(runs[1]) or #run.columns ~= #runs[1].columns then
      local text = "one run could be sampled on %s but another on %s; sample them separately"
      errors.raise(text, trigger_names(runs[1]), trigger_names(run))
    end
    local case = fields.cases[run.case]
    case.values = totals.add(case.values, run.values)
    run.start = spent[run.case] or 0
    spent[run.case] = run.start + run.time
  end
  local has_many = runs[1] and runs[1].weights and #runs[1].triggers > slots.MANY_TRIGGERS
  if has_many then
    put_busiest_first(runs)
  end
  local made = profile.new(fields, runs)
  if has_many then
    made.timeline = made.dropped == 0 and made:slice({ from = "0ns" }).timeline or {}
  end
  notes.add(made, request, runs)
  return made
end
