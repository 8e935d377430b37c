-- Native workloads, events and calls as plain data, which can travel to another process.

local arguments = require "pcrun.workload.arguments"
local bound = require "pcrun.workload.bound"
local errors = require "pcrun.base.errors"
local library = require "pcrun.workload.library"
local tables = require "pcrun.base.tables"

local description = {}

---@param loaded pcrun.Loaded
---@param process integer?
---@param seed integer?
---@return string? file
local function file_of(loaded, process, seed)
  if loaded.is_touched or process and loaded.worker_calls then
    local text = "a fresh process would lack what lib:call or lib:address did with %s"
    errors.raise(text .. "; do that in a PCRUN_FIXTURE's set-up", loaded.title)
  end
  return process and seed and loaded.placed and loaded.placed(process, seed) or loaded.file
end

---A native or bound workload as plain data.
---@param workload any
---@param process integer?
---@param seed integer?
---@return table
function description.of_workload(workload, process, seed)
  if not workload.symbol then
    errors.raise("%s cannot be run in a fresh process; only native workloads can", workload.name)
  end
  local integers, first_use = workload.integers and {}, {}
  for index, value in ipairs(workload.integers or {}) do
    local is_buffer = arguments.is_buffer(value)
    first_use[value] = first_use[value] or index
    integers[index] = is_buffer and { first_use = first_use[value], bytes = value:read() } or value
  end
  local fields = {}
  for _, name in ipairs(bound.FIELDS) do
    fields[name] = workload[name]
  end
  return {
    fields = fields,
    file = file_of(workload.loaded, process, seed),
    title = workload.loaded.title,
    symbol = workload.symbol,
    suite_case = workload.suite_case,
    name = workload.name,
    params = workload.params,
    integers = integers,
    floats = workload.floats,
  }
end

---@param given table
---@return pcrun.Workload
function description.workload(given)
  local lib = given.file and library.open(given.file, given.title) or library.kernels
  if given.suite_case then
    local loaded = require("pcrun.workload.loaded").open(given.file, given.title)
    return require("pcrun.workload.suite").workload(loaded, given.suite_case) { name = given.name }
  elseif not given.integers then
    return lib[given.symbol](given.params) { name = given.name }
  end
  local values = {}
  for index, value in ipairs(given.integers) do
    values[index] = type(value) ~= "table" and value
      or values[value.first_use]
      or arguments.buffer(#value.bytes):write(value.bytes)
  end
  for _, float in ipairs(given.floats) do
    values[#values + 1] = arguments[float.single and "float" or "double"](float.value)
  end
  local restored = lib:bind(given.symbol, table.unpack(values)) { name = given.name }
  return tables.merge(restored, given.fields)
end

---What a script gave as `events`, as plain data.
---@param spec string|table
---@return string|table
function description.of_events(spec)
  if type(spec) == "string" then
    if spec:find "%f[%w]mem:" then
      errors.raise "a mem: event names an address here, which a fresh process would not share"
    end
    return spec
  elseif spec.is_event_set then
    return description.of_events(spec.spec)
  elseif spec.is_metric then
    return { metric = { spec.name, spec.formula.text, unit = spec.unit, better = spec.better } }
  elseif spec.is_event then
    return spec.source == "variable" and { counter = spec.name } or description.of_events(spec.name)
  end
  return tables.map(spec, description.of_events)
end

---@param given string|table
---@return string|table spec
function description.events(given)
  if type(given) == "string" then
    return given
  elseif given.metric then
    return require("pcrun.event.metric").new(given.metric)
  elseif given.counter then
    return library.counter(given.counter)
  end
  return tables.map(given, description.events)
end

local EVENT_OPTIONS = { "events", "on", "fallback" }

---Whether an event of these options names an address in this process.
---@param options table
---@return boolean
function description.watches_memory(options)
  return not pcall(description.of_options, options)
end

---The options of a call that runs one case, where that is all that a process is asked to do.
---@param options table
---@return table
function description.of_options(options)
  local copy = {}
  for _, name in ipairs(tables.keys(options)) do
    copy[name] = options[name]
  end
  copy.sweep, copy.isolate, copy.timeout = nil, nil, nil
  for _, name in ipairs(EVENT_OPTIONS) do
    copy[name] = copy[name] and description.of_events(copy[name])
  end
  return copy
end

---@param given table
---@return table options
function description.options(given)
  for _, name in ipairs(EVENT_OPTIONS) do
    given[name] = given[name] and description.events(given[name])
  end
  return given
end

return description
