-- Joins the recordings of one or more cases into a profile. A recording is plain data, so it can
-- come from another process, and anything that can say what each stack counted can make one.

local columns = require "pcrun.profile.columns"
local models = require "pcrun.profile.model"
local result = require "pcrun.result"
local storage = require "pcrun.profile.storage"
local tables = require "pcrun.base.tables"

local profile = {}

-- Each column adds to every sample. Past this many triggers, as a pattern gives, they have none.
profile.MANY_TRIGGERS = 16

---A collector's, by default. Slices double in length, and from this one come to a millisecond.
profile.LIMITS =
  { memory = 256 << 20, most_stacks = 4000000, slice_length = 15625, most_slices = 64 }

---One run of one case.
---@class pcrun.Recording
---@field case integer
---@field start integer? when it began within the case, if other runs came before
---@field triggers pcrun.Trigger[] without their sums
---@field columns pcrun.Column[]
---@field call_graph string?
---@field tables pcrun.Tables? or else the next three
---@field frames pcrun.GivenFrame[]?
---@field threads pcrun.Thread[]?
---@field stacks pcrun.Stack[]?
---@field slices table[]? each with start, time, samples, weight and counts
---@field weights integer[]? each trigger's
---@field lost integer?
---@field skipped integer?
---@field throttled integer?
---@field is_of_sums boolean? it comes from a file that has no samples

---The slices of a recording, from what a collector gave.
---@param found table
---@param time integer
---@return table[]
function profile.slices_of(found, time)
  for index, slice in ipairs(found.slices) do
    slice.start = (index - 1) * found.slice_length
    slice.time = math.min(found.slice_length, time - slice.start)
    found.slices[index] = (slice.time > 0 or slice.samples > 0) and slice or nil
  end
  return found.slices
end

---The first trigger is the one that views and exports show, and most of a pattern's never fire.
---@param runs pcrun.Recording[]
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

---@param fields table
---@param recording pcrun.Recording
---@param calculator pcrun.Calculator
local function add_timeline(fields, recording, calculator)
  local case = fields.cases[recording.case]
  local statuses, factors = calculator:statuses { case }, calculator:factors(case)
  for _, slice in ipairs(recording.slices or {}) do
    for column, factor in ipairs(factors) do
      slice.counts[column] = slice.counts[column] * factor
    end
    fields.timeline[#fields.timeline + 1] = result.case {
      case = recording.case,
      start = (recording.start or 0) + slice.start,
      time = slice.time,
      samples = slice.samples,
      weight = slice.weight,
      values = calculator:entries(statuses, slice.counts),
    }
  end
end

---@param fields table
---@param first pcrun.Recording|{}
local function begin(fields, first)
  fields.kind, fields.format, fields.call_graph = "profile", result.PROFILE_FORMAT, first.call_graph
  fields.triggers, fields.columns = first.triggers or {}, first.columns or {}
  fields.on = fields.triggers[1] and fields.triggers[1].name
  tables.merge(fields, { count = 0, lost = 0, skipped = 0, throttled = 0, timeline = {} })
end

---@param made pcrun.Profile
---@param model pcrun.Model
local function count_samples(made, model)
  for index, trigger in ipairs(made.triggers) do
    local all = model:totals({}, index)[1]
    trigger.samples, trigger.weight = all and all.own.samples or 0, all and all.own.weight or 0
    made.count = made.count + trigger.samples
  end
  made.dropped = made.count - model.core:kept()
end

---The fields are used up. The recordings must agree in their triggers and columns.
---@param fields { cases: table[], notes: string[]?, seed: integer? } a case that has recordings has
---its events' totals in `values`, in the order of the columns
---@param recordings pcrun.Recording[]
---@param is_read boolean? from a file, whose first event may have no samples
---@return pcrun.Profile
function profile.new(fields, recordings, is_read)
  local weights = (recordings[1] or {}).weights
  local is_reordered = weights and (#weights > profile.MANY_TRIGGERS or is_read and weights[1] == 0)
  if is_reordered then
    put_busiest_first(recordings)
  end
  begin(fields, recordings[1] or {})
  local made = result.new(fields) --[[@as pcrun.Profile]]
  local calculator = columns.calculator(made.columns)
  for _, case in ipairs(made.cases) do
    case.values = case.values[1] and calculator:complete(case.values) or case.values
  end
  for _, recording in ipairs(recordings) do
    recording.tables = recording.tables
      or require "pcrun.profile.from-stacks"(recording --[[@as any]], #calculator.events)
    add_timeline(made, recording, calculator)
    for _, name in ipairs { "lost", "skipped", "throttled" } do
      made[name] = made[name] + (recording[name] or 0)
    end
  end
  local model = assert(models.new(made, recordings))
  storage.keep(made, model)
  count_samples(made, model)
  if recordings[1] and recordings[1].is_of_sums then
    storage.forget_samples(made)
    made.dropped = 0
  elseif is_reordered then
    made.timeline = made.dropped == 0 and made:slice({ from = "0ns" }).timeline or {}
  end
  return made
end

return profile
