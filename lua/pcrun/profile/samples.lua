-- A profile's samples, which stay in C until they are asked for.

local columns = require "pcrun.profile.columns"
local errors = require "pcrun.base.errors"
local storage = require "pcrun.profile.storage"
local tables = require "pcrun.base.tables"

local samples = {}

---@class pcrun.Sample
---@field time integer nanoseconds since its case began
---@field on string
---@field case integer
---@field pid integer
---@field tid integer
---@field thread string its name
---@field cpu integer? perf records it only if asked to
---@field ip integer
---@field period integer
---@field symbol string the function that holds the instruction
---@field object string
---@field file string?
---@field line integer?
---@field stack pcrun.Frame[] the innermost frame, inlined or not, then its callers
---@field address integer?
---@field region string?
---@field field string?
---@field latency integer?
---@field source string?
---@field state string? on wall-clock: the sample then stands for the `period` before its `time`
---@field fields table<string, any>? a tracepoint's or a probe's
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

local setmetatable = setmetatable

local NOT_SAMPLED = 0xffffffff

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
  for name in (REGISTERS[arch] or ""):gmatch "%S+" do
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
---@param trigger pcrun.Trigger
---@return fun(time: integer, counts: integer[]): table<string, number>
local function namer(profile, case, trigger)
  local calculator = columns.calculator(profile.columns)
  local statuses, metatable = calculator:statuses { case }, refusing_typos(profile.columns)
  local events, metrics, values = {}, {}, {}
  for _, index in ipairs(trigger.carries or {}) do
    local column = calculator.events[index]
    if column and statuses[index].value then
      events[#events + 1] = { index = index, name = column.name, scale = column.scale or 1 }
    end
  end
  local function read_total(event)
    return case.values[event.index].value
  end
  -- A metric that has no total, as when its inputs' levels differ, has no value here either.
  for index, metric in ipairs(calculator.metrics) do
    local total = case.values[#statuses + index] or {}
    local is_mismatched = total.status == "undefined" and metric:compute(read_total)
    if not is_mismatched then
      table.insert(metrics, metric)
    end
  end
  local function read(event)
    return values[event.index]
  end
  -- The usual case, in half the time.
  if #events == 1 and #metrics == 0 then
    local name, index, scale = events[1].name, events[1].index, events[1].scale
    return function(time, counts)
      return setmetatable({ time = time, [name] = counts[index] * scale }, metatable)
    end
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

---What the samples of each sum have in common, by its number.
---@param profile pcrun.Profile
---@param model pcrun.Model
---@return table<integer, table>
local function sums_of(profile, model)
  local running, frames, holders = {}, model:named_frames()
  local function describe(known, number)
    local stack, case, trigger, thread = model.core:stack(number, frames)
    local key = case << 32 | trigger
    running[key] = running[key]
      or {
        time = 0,
        case = case,
        on = profile.triggers[trigger].name,
        trigger = profile.triggers[trigger],
        name = namer(profile, profile.cases[case], profile.triggers[trigger]),
      }
    local sum = { stack, running[key], model.threads[thread], holders[stack[1]] }
    known[number] = sum
    return sum
  end
  -- There may be a million, so those that are not in use are let go.
  return setmetatable({}, { __index = describe, __mode = "v" })
end

---@param values any[]
---@param names pcrun.FieldName[]
---@return table<string, any>
local function name_fields(values, names)
  local named, at = {}, 1
  for _, field in ipairs(names) do
    local length = field.length
    named[field.name] = length and table.move(values, at, at + length - 1, 1, {}) or values[at]
    at = at + (length or 1)
  end
  return named
end

---@param profile pcrun.Profile
---@param model pcrun.Model
---@param sample pcrun.Sample
---@param details { registers: integer[]?, branches: table[]? }
local function add_details(profile, model, sample, details)
  sample.registers = details.registers and name_registers(details.registers, profile.machine.arch)
  sample.branches = details.branches
  for _, branch in ipairs(details.branches or {}) do
    branch.from_symbol = model:holder(model.locations[branch.from_location].frame).name
    branch.to_symbol = model:holder(model.locations[branch.to_location].frame).name
    branch.from_location, branch.to_location = nil, nil
  end
end

---@param profile pcrun.Profile
---@return fun(): pcrun.Sample?
function samples.of(profile)
  local model = storage.sampled(profile)
  if not model then
    errors.raise "this profile has only aggregates: its file holds no single samples"
  end
  ---@cast model -nil
  local next_sample, sums, deltas = model.core:samples(), sums_of(profile, model), {}
  local sources = model:keys "source"
  local has_sources = sources[2] or sources[1] ~= 0
  return function()
    local number, time, interval, cpu, ip, period, address, latency, details = next_sample(deltas)
    if not number then
      return nil
    end
    local sum = sums[number]
    local stack, totals, thread, holder = sum[1], sum[2], sum[3], sum[4]
    totals.time = totals.time + interval
    for index = 1, #deltas do
      totals[index] = (totals[index] or 0) + deltas[index]
    end
    local sample = {
      time = time,
      on = totals.on,
      case = totals.case,
      pid = thread.pid,
      tid = thread.tid,
      thread = thread.name,
      cpu = cpu ~= NOT_SAMPLED and cpu or nil,
      ip = ip,
      period = period,
      symbol = holder.name,
      object = holder.object,
      file = stack[1].file,
      line = stack[1].line,
      stack = stack,
      delta = totals.name(interval, deltas),
      total = totals.name(totals.time, totals),
    }
    if address or latency or has_sources or totals.trigger.has_states then
      sum.data = sum.data or model.core:row("sums", number)
      sample.address, sample.latency = address, latency
      sample.region, sample.field, sample.source = sum.data.region, sum.data.field, sum.data.source
      sample.state = sum.data.state
    end
    if details then
      sample.fields = details.fields and name_fields(details.fields, totals.trigger.fields or {})
      add_details(profile, model, sample, details)
    end
    return sample
  end
end

return samples
