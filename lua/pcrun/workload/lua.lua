-- pc.workload: Lua functions as a workload, or a workload made anew from its parameters.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local specification = require "pcrun.workload.specification"
local tables = require "pcrun.base.tables"
local workload = require "pcrun.workload"

local lua = {}

---@class pcrun.WorkloadSteps
---@field name string?
---@field params table<string, any>? the parameters it takes, with their defaults
---@field items integer|(fun(state: any): integer)? how many an iteration handles
---@field bytes integer|string|(fun(state: any): integer)? likewise
---@field setup (fun(params: table<string, any>, seed: integer): any)?
---@field before fun(state: any)? uncounted, before each iteration
---@field run fun(state: any)? one iteration
---@field teardown fun(state: any)?
---@field make (fun(params: table<string, any>): pcrun.Workload|function)? in place of the steps

local STEPS = {
  name = "string",
  params = "table",
  items = "number|function",
  bytes = "number|string|function",
  setup = "function",
  before = "function",
  run = "function",
  teardown = "function",
}

local MAKER = { name = "string", params = "table", make = "function" }

---A stand-in for the parameters that notes which are read, so that a misspelt one is caught.
---@param self table a workload
---@return table<string, any> params
---@return fun(info: pcrun.JobInfo) report adds what was given and read
local function watch_params(self)
  local values, looked_at = tables.merge({}, self.steps.params, self.params), {}

  local function report(info)
    for _, key in ipairs(tables.keys(self.params)) do
      if info.params[key] == nil then
        info.params[key] = self.params[key]
      end
      if not (self.steps.params or looked_at[key]) then
        table.insert(info.unread, key)
      end
    end
    info.asked = tables.keys(looked_at)
  end

  if self.steps.params then
    return values, report
  end
  local stand_in = setmetatable({}, {
    __index = function(own, key)
      looked_at[key] = true
      rawset(own, key, values[key])
      return values[key]
    end,
    __pairs = function(own)
      for key in pairs(values) do
        local _ = own[key]
      end
      return next, own
    end,
  })
  return stand_in, report
end

---@param self table a workload
---@return string[]?
local function accepts(self)
  if self.steps.params then
    return tables.keys(self.steps.params)
  end
  return not (self.steps.setup or self.steps.make) and {} or nil
end

---Calls a step other than `run`. One that outlasts a signal raises.
---@param name string the workload's
---@param step function
---@return any
local function call_step(name, step, ...)
  local _ <close> = core.guard(name)
  return (step(...))
end

---After a signal, a teardown that fails or is cut short must not lose the report.
---@param name string
---@param teardown function
---@param state any
local function tear_down(name, teardown, state)
  local has_finished, problem = pcall(call_step, name, teardown, state)
  if not (has_finished or interrupt.caught()) then
    error(problem, 0)
  end
end

---@type pcrun.WorkloadKind
local STEPPED = {
  name = "lua",
  accepts = accepts,
  prepare = function(self, options)
    local steps, params, report = self.steps, watch_params(self)
    math.randomseed(options.seed)
    local state = params
    if steps.setup then
      state = call_step(self.name, steps.setup, params, options.seed)
    end

    local job = specification.new(self, options)
    for _, name in ipairs { "items", "bytes" } do
      local given = steps[name]
      job[name] = specification.amount(name, type(given) == "function" and given(state) or given)
    end
    local describe = job.describe
    function job.describe(...)
      local info = describe(...)
      report(info)
      return info
    end
    function job.teardown()
      return steps.teardown and tear_down(self.name, steps.teardown, state)
    end
    return core.lua_job(job, steps.run, steps.before, state)
  end,
}

---@type pcrun.WorkloadKind
local MADE = {
  name = "made",
  accepts = accepts,
  prepare = function(self, options)
    local made = lua.resolve(self)
    return made.kind.prepare(made, options)
  end,
}

---The workload that `make` gives, or any other as it is.
---@param self any a workload
---@return pcrun.Workload
---@return pcrun.JobInfo? info what `make` was given and read
function lua.resolve(self)
  if self.kind ~= MADE then
    return self
  end
  local params, report = watch_params(self)
  local made = call_step(self.name, self.steps.make, params)
  if not workload.is(made) and type(made) ~= "function" then
    errors.raise("%s: 'make' must return a workload, not %s", self.name, errors.describe(made))
  end
  made = lua.resolve(lua.from(made))
  local info = { params = {}, unread = {}, asked = {}, notes = {} }
  report(info)
  return self.is_named and made:with { name = self.name } or made, info
end

---@param steps pcrun.WorkloadSteps|function
---@return pcrun.Workload
function lua.new(steps)
  steps = type(steps) == "function" and { run = steps } or steps
  ---@cast steps pcrun.WorkloadSteps
  local is_made = type(steps) == "table" and steps.make ~= nil
  errors.check_options("pc.workload", steps, is_made and MAKER or STEPS)
  if rawget(steps, 1) ~= nil or not (steps.run or steps.make) then
    errors.raise "pc.workload needs its function by name, as in { run = f } or { make = f }"
  end
  local defined = debug.getinfo(assert(steps.run or steps.make), "S")
  local place = ("%s:%d"):format(defined.short_src:match "[^/]*$", defined.linedefined)
  return workload.new(is_made and MADE or STEPPED, {
    name = steps.name or defined.what == "C" and "function" or place,
    is_named = steps.name ~= nil,
    steps = steps,
  })
end

---A workload, or a function as one.
---@param value any
---@return pcrun.Workload
function lua.from(value)
  if type(value) == "function" then
    return lua.new { run = value }
  elseif not workload.is(value) then
    local advice = type(value) == "string" and "; for a command, use pc.command or pc.shell" or ""
    errors.raise("expected a workload or a function, not %s%s", errors.describe(value), advice)
  end
  return value
end

return lua
