-- Joins the recordings of one or more cases into a profile. A recording is plain aggregates, so
-- anything that can say what each stack counted can make one.

local columns = require "pcrun.profile.columns"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

local profile = {}

---One run of one case.
---@class pcrun.Recording
---@field case integer
---@field start integer? when it began within the case, if other runs came before
---@field triggers pcrun.Trigger[] without their sums
---@field columns pcrun.Column[]
---@field call_graph string?
---@field frames pcrun.Frame[]
---@field threads pcrun.Thread[]
---@field stacks pcrun.Stack[] without `case`
---@field slices table[]? each with start, time, samples, weight and counts
---@field lost integer?
---@field skipped integer?
---@field throttled integer?
---@field dropped integer?

---Adds the items that `list` lacks.
---@generic T
---@param list T[]
---@param items T[]
---@param index_of table<string, integer> by key, for the whole list
---@param key_of fun(item: T): string
---@return integer[] places where each item now is
local function merge(list, items, index_of, key_of)
  local places = {}
  for index, item in ipairs(items) do
    local key = key_of(item)
    if not index_of[key] then
      list[#list + 1] = item
      index_of[key] = #list
    end
    places[index] = index_of[key]
  end
  return places
end

local function frame_key(frame)
  return ("%s\0%s\0%s\0%s"):format(frame.object, frame.name, frame.file, frame.line)
end

local function thread_key(thread)
  return ("%d %d %s"):format(thread.pid, thread.tid, thread.name)
end

---@param fields table
---@param recording pcrun.Recording
---@param known table<string, table>
local function add_stacks(fields, recording, known)
  local is_first = #fields.frames == 0
  local frames = merge(fields.frames, recording.frames, known.frames, frame_key)
  local threads = merge(fields.threads, recording.threads, known.threads, thread_key)
  local is_renumbered = not is_first or #fields.frames < #frames
  for _, stack in ipairs(recording.stacks) do
    stack.case, stack.thread = recording.case, threads[stack.thread]
    if is_renumbered then
      for depth, frame in ipairs(stack.frames) do
        stack.frames[depth] = frames[frame]
      end
    end
    local trigger = fields.triggers[stack.trigger]
    trigger.samples, trigger.weight = trigger.samples + stack.samples, trigger.weight + stack.weight
    fields.count = fields.count + stack.samples
    fields.stacks[#fields.stacks + 1] = stack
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
---@param model pcrun.Recording|{}
local function begin(fields, model)
  fields.kind, fields.call_graph = "profile", model.call_graph
  fields.triggers, fields.columns = model.triggers or {}, model.columns or {}
  fields.on = fields.triggers[1] and fields.triggers[1].name
  for _, trigger in ipairs(fields.triggers) do
    trigger.samples, trigger.weight = 0, 0
  end
  tables.merge(fields, { count = 0, lost = 0, skipped = 0, throttled = 0, dropped = 0 })
  tables.merge(fields, { frames = {}, threads = {}, stacks = {}, timeline = {} })
end

---Both arguments are used up. The recordings must agree in their triggers and columns.
---@param fields { cases: table[], notes: string[]?, seed: integer? } a case that has recordings has
---its events' totals in `values`, in the order of the columns
---@param recordings pcrun.Recording[]
---@return pcrun.Profile
function profile.new(fields, recordings)
  begin(fields, recordings[1] or {})
  local made = result.new(fields) --[[@as pcrun.Profile]]
  local calculator = columns.calculator(made.columns)
  for _, case in ipairs(made.cases) do
    case.values = case.values[1] and calculator:complete(case.values) or case.values
  end
  local known = { frames = {}, threads = {} }
  for _, recording in ipairs(recordings) do
    add_stacks(made, recording, known)
    add_timeline(made, recording, calculator)
    for _, name in ipairs { "lost", "skipped", "throttled", "dropped" } do
      made[name] = made[name] + (recording[name] or 0)
    end
  end

  made.functions = made:by "function"
  made.lines = tables.filter(made:by "line", function(row)
    return row.line and row.weight > 0
  end)
  return made
end

return profile
