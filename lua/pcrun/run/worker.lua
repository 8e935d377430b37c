-- Runs a function of pcrun's in a freshly executed process, whose memory is laid out anew.
-- Native workloads and events travel there as plain descriptions.

local arguments = require "pcrun.workload.arguments"
local bound = require "pcrun.workload.bound"
local child = require "pcrun.measure.child"
local core = require "pcrun.core"
local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local isolate = require "pcrun.run.isolate"
local library = require "pcrun.workload.library"
local tables = require "pcrun.base.tables"

local worker = {}

---Lua source for a value that holds no cycle. Unlike JSON, it keeps bytes and kinds of number.
---@param value any
---@return string
local function literal(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local fields = {}
  for key, item in pairs(value) do
    fields[#fields + 1] = ("[%q]=%s"):format(key, literal(item))
  end
  return "{" .. table.concat(fields, ",") .. "}"
end

---@param loaded pcrun.Loaded
---@param process integer?
---@param seed integer?
---@return string? file
local function file_of(loaded, process, seed)
  if loaded.is_touched then
    local text = "a fresh process would lack what lib:call or lib:address did with %s"
    errors.raise(text .. "; do that in a PCRUN_FIXTURE's set-up", loaded.title)
  end
  return process and seed and loaded.placed and loaded.placed(process, seed) or loaded.file
end

---@param file string?
---@return table
local function library_of(file)
  return file and library.open(file, file) or library.kernels
end

---A native or bound workload as plain data.
---@param workload any
---@param process integer?
---@param seed integer?
---@return table
function worker.describe_workload(workload, process, seed)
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
    symbol = workload.symbol,
    name = workload.name,
    params = workload.params,
    integers = integers,
    floats = workload.floats,
  }
end

---@param description table
---@return pcrun.Workload
function worker.restore_workload(description)
  local lib = library_of(description.file)
  if not description.integers then
    return lib[description.symbol](description.params) { name = description.name }
  end
  local given = {}
  for index, value in ipairs(description.integers) do
    given[index] = type(value) ~= "table" and value
      or given[value.first_use]
      or arguments.buffer(#value.bytes):write(value.bytes)
  end
  for _, float in ipairs(description.floats) do
    given[#given + 1] = arguments[float.single and "float" or "double"](float.value)
  end
  local restored = lib:bind(description.symbol, table.unpack(given)) { name = description.name }
  return tables.merge(restored, description.fields)
end

---What a script gave as `events`, as plain data.
---@param spec string|table
---@param process integer?
---@param seed integer?
---@return string|table
function worker.describe_events(spec, process, seed)
  if type(spec) == "string" then
    if spec:find "%f[%w]mem:" then
      errors.raise "a mem: event names an address here, which a fresh process would not share"
    end
    return spec
  elseif spec.is_event_set then
    return worker.describe_events(spec.spec, process, seed)
  elseif spec.is_metric then
    local metric = { spec.name, spec.formula.text, unit = spec.unit, better = spec.better }
    return { metric = metric }
  elseif spec.is_event then
    return spec.owner and { counter = spec.name, file = file_of(spec.owner, process, seed) }
      or worker.describe_events(spec.name, process, seed)
  end
  return tables.map(spec, function(item)
    return worker.describe_events(item, process, seed)
  end)
end

---@param description string|table
---@return string|table spec
function worker.restore_events(description)
  if type(description) == "string" then
    return description
  elseif description.metric then
    return require("pcrun.event.metric").new(description.metric)
  elseif description.counter then
    return library_of(description.file):counter(description.counter)
  end
  return tables.map(description, worker.restore_events)
end

local SCRIPT = [[
local file <close> = assert(io.open(%q, "w"))
require("pcrun.run.isolate").send(file, function() return require(%q)[%q](%s) end)
]]

---Calls `require(module)[name](data)` there.
---@param module string
---@param name string
---@param data table plain data, as is the result
---@param env table<string, string>? changes to its environment
---@return table? value
---@return pcrun.Ending?
function worker.call(module, name, data, env)
  local answer <close>, answer_path = files.in_memory()
  local script <close>, script_path = files.in_memory()
  assert(script:write(SCRIPT:format(answer_path, module, name, literal(data))))
  assert(script:flush())
  local argv = { ("/proc/%d/exe"):format(core.identity().pid), script_path }
  local outcome = child.run { argv = argv, env = env }
  local value, failure = isolate.receive(answer)
  return value, failure or not value and ending.as_failure(outcome) or nil
end

return worker
