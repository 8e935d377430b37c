-- A live profile's raw samples, which stay in C until they are asked for.

local columns = require "pcrun.profile.columns"
local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

local samples = {}

---@class pcrun.Sample
---@field time integer nanoseconds since its case began
---@field on string
---@field case integer
---@field pid integer
---@field tid integer
---@field cpu integer
---@field ip integer
---@field period integer
---@field symbol string
---@field object string
---@field file string?
---@field line integer?
---@field stack pcrun.Frame[] the sampled frame, then its callers; shared between samples
---@field adcomplete integer?
---@field region string?
---@field field string?
---@field latency integer?
---@field source string?
---@field registers table<string, integer>?
---@field branches pcrun.Branch[]? the latest first
---@field delta table<string, number> since the previous sample
---@field total table<string, number> the sum of this trigger's deltas so far

---@class pcrun.Branch
---@field from integer
---@field to integer
---@field from_symbol string
---@field to_symbol string
---@field mispredicted boolean?
---@field cycles integer?

---One run's raw samples.
---@class pcrun.RawSamples
---@field case integer
---@field start integer when the run began, within its case
---@field summary any
---@field stacks pcrun.Stack[] numbered as the summary numbers them
---@field readable table<integer, true>[] by trigger, the columns that its samples carry

---@type table<pcrun.Profile, pcrun.RawSamples[]>
local kept = setmetatable({}, { __mode = "k" })

---@param profile pcrun.Profile
---@param runs pcrun.RawSamples[]
function samples.keep(profile, runs)
  kept[profile] = runs
end

-- In the order of the bits of PC_UNWIND_REGISTERS.
local REGISTERS = {
  x86_64 = "ax bx cx dx si di bp sp ip r8 r9 r10 r11 r12 r13 r14 r15",
  aarch64 = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 "
    .. "x23 x24 x25 x26 x27 x28 x29 lr sp pc",
}

---@param words integer[]
---@param arch string
---@return table<string, integer>
local function name_registers(words, arch)
  local named, index = {}, 1
  for name in REGISTERS[arch]:gmatch "%S+" do
    named[name], index = words[index], index + 1
  end
  return named
end

---What was not measured is nil, but a name that was never asked for is a mistake.
---@param list pcrun.Column[]
---@return metatable
local function refusing_typos(list)
  local known = { time = true }
  for _, column in ipairs(list) do
    known[column.name] = not column.hidden or known[column.name]
  end
  return {
    __index = function(_, name)
      if type(name) == "string" and not known[name] then
        errors.unknown("value", name, tables.keys(known))
      end
    end,
  }
end

---Makes the function that turns one trigger's counts into values by name.
---@param profile pcrun.Profile
---@param case pcrun.Case
---@param readable table<integer, true>
---@return fun(time: integer, counts: integer[]): table<string, number>
local function namer(profile, case, readable)
  local calculator = columns.calculator(profile.columns)
  local statuses, metatable = calculator:statuses { case }, refusing_typos(profile.columns)
  local events, metrics, values = {}, {}, {}
  for index, column in ipairs(calculator.events) do
    if readable[index] and statuses[index].value then
      events[#events + 1] = { index = index, name = column.name, scale = column.scale or 1 }
    end
  end
  local function read_total(event)
    return case.values[event.index].value
  end
  -- A metric that has no total, as when its inputs' levels differ, has no value here either.
  for index, metric in ipairs(calculator.metrics) do
    local total = case.values[#statuses + index]
    local is_mismatched = total.status == "undefined" and metric:compute(read_total)
    if not is_mismatched then
      table.insert(metrics, metric)
    end
  end
  local function read(event)
    return values[event.index]
  end
  return function(time, counts)
    local named = { time = time }
    for position = 1, #events do
      local event = events[position]
      local value = counts[event.index] * event.scale
      values[event.index], named[event.name] = value, value
    end
    for position = 1, #metrics do
      named[metrics[position].name] = metrics[position]:compute(read)
    end
    return setmetatable(named, metatable)
  end
end

---@param profile pcrun.Profile
---@param raw pcrun.RawSamples
---@param running table[] each trigger's totals so far in this case
---@return fun(): pcrun.Sample?
local function reader(profile, raw, running)
  local case, frames, next_raw = raw.case, {}, raw.summary:samples()
  for trigger, readable in ipairs(raw.readable) do
    running[trigger] = running[trigger] or { time = 0 }
    running[trigger].name = namer(profile, profile.cases[case], readable)
  end
  local function frame_at(index)
    return profile.frames[index]
  end
  local function complete(sample, number, interval, ...)
    if not sample then
      return nil
    end
    local stack, deltas = raw.stacks[number], { ... }
    local totals, thread = running[stack.trigger], profile.threads[stack.thread]
    totals.time = totals.time + interval
    for index = 1, #deltas do
      totals[index] = (totals[index] or 0) + deltas[index]
    end
    frames[number] = frames[number] or tables.map(stack.frames, frame_at)
    local frame = frames[number][1]
    sample.time = sample.time + raw.start
    sample.on, sample.case = profile.triggers[stack.trigger].name, case
    sample.pid, sample.tid, sample.stack = thread.pid, thread.tid, frames[number]
    sample.symbol, sample.object = frame.name, frame.object
    sample.file, sample.line = frame.file, frame.line
    sample.region, sample.field, sample.source = stack.region, stack.field, stack.source
    sample.registers = sample.registers and name_registers(sample.registers, profile.machine.arch)
    sample.delta, sample.total = totals.name(interval, deltas), totals.name(totals.time, totals)
    return sample
  end
  return function()
    return complete(next_raw())
  end
end

---@param profile pcrun.Profile
---@return fun(): pcrun.Sample?
function samples.of(profile)
  local runs = kept[profile]
  if not runs then
    errors.raise "this profile has only aggregates: raw samples stay in the process that took them"
  end
  local index, read, by_case = 0, nil, {}
  return function()
    local sample = read and read()
    while not sample and index < #runs do
      index = index + 1
      local case = runs[index].case
      by_case[case] = by_case[case] or {}
      read = reader(profile, runs[index], by_case[case])
      sample = read()
    end
    return sample
  end
end

return samples
