-- What the C side needs to make a job, and what it says afterwards.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local specification = {}

local LEAST_TO_EVICT = 16 << 20

---Twice what the caches hold, since they do not replace lines in strict order of age.
---@return integer bytes
local function bytes_to_evict()
  local total, simulation = 0, require("pcrun.base.settings").get().simulate
  local caches = simulation and simulation.caches or require("pcrun.base.machine").describe().caches
  for _, cache in pairs(caches) do
    total = total + (cache.bytes or 0)
  end
  return math.max(2 * total, simulation and 0 or LEAST_TO_EVICT)
end

---A parameter in each form that C may ask for it.
---@param owner string
---@param name string
---@param value any
---@return table
local function parameter(owner, name, value)
  local kind, number = type(value), nil
  if kind == "boolean" then
    number = value and 1 or 0
  elseif kind == "number" then
    number = value
  elseif kind == "string" then
    number = tonumber(value) or units.parse_size(value)
  else
    local given = errors.describe(value)
    errors.raise("%s: '%s' must be a number, a string or a boolean, not %s", owner, name, given)
  end
  local integer = number and math.tointeger(number)
  return { name = name, text = tostring(value), integer = integer, number = number }
end

---The `bytes` or `items` that a script gave for an iteration.
---@param name "bytes"|"items"
---@param value any
---@return integer?
function specification.amount(name, value)
  if name == "bytes" and type(value) == "string" then
    value = units.check_size(name, value)
  end
  return value and errors.check_integer(name, value, 1) or nil
end

---@param statements table[] one for each thread
---@param cpus integer[]?
---@return pcrun.JobInfo
local function combine(statements, cpus)
  local info = { params = {}, unread = {}, notes = {}, threads = cpus and {} }
  info.asked, info.answer = statements[1].asked, statements[1].answer
  for index, said in ipairs(statements) do
    info.items = said.items and (info.items or 0) + said.items or info.items
    info.bytes = said.bytes and (info.bytes or 0) + said.bytes or info.bytes
    info.returned = said.returned and tables.distinct(tables.append(said.returned, info.returned))
    tables.append(info.notes, said.notes)
    if cpus then
      info.threads[index] =
        { tid = said.tid, cpu = cpus[index], items = said.items, bytes = said.bytes }
    end
  end
  return info
end

---@param workload pcrun.Workload
---@param options pcrun.PrepareOptions
---@param params table<string, any>? those that C may read
---@return table
function specification.new(workload, options, params)
  if options.cpus and workload.loaded and workload.loaded.is_in_namespace then
    local text = "%s cannot run on 'threads' in the link namespace that it needs here: %s"
    errors.raise(text, workload.loaded.title, workload.loaded.conflict)
  end
  local parameters = {}
  for index, name in ipairs(tables.keys(params or {})) do
    parameters[index] = parameter(workload.name, name, (params or {})[name])
  end

  local function describe(statements, read_as)
    local info = combine(statements, options.cpus)
    for _, given in ipairs(parameters) do
      local value, form = workload.params[given.name], read_as[given.name]
      info.params[given.name] = form and type(value) ~= "boolean" and given[form] or value
      table.insert(form and info.asked or info.unread, given.name)
    end
    return info
  end

  return {
    name = workload.name,
    seed = options.seed,
    float_mode = workload.loaded and workload.loaded.float_mode,
    parameters = parameters,
    evict = options.cold and bytes_to_evict() or nil,
    cpus = options.cpus,
    describe = describe,
  }
end

return specification
