-- What every workload has: a name, parameters, and a way to become a job.

local errors = require "pcrun.base.errors"
local surplus = require "pcrun.base.surplus"
local tables = require "pcrun.base.tables"

---@class pcrun.PrepareOptions
---@field seed integer?
---@field cold boolean? evict the caches before each iteration
---@field cpus integer[]? run a thread on each
---@field is_by_hand boolean? no verb will look at the job

---@class pcrun.JobInfo
---@field params table<string, any> as the workload read them, so that "4K" is 4096
---@field unread string[] parameters that it was given and has not looked at
---@field asked string[] parameters that it looked for and was not given
---@field items integer? in an iteration
---@field bytes integer? likewise
---@field returned integer[]? what a checked function has returned, each once
---@field answer integer?
---@field label string? this and the next three are a suite's
---@field batch number? how many of the benchmark's iterations each of pcrun's was, if not 1
---@field counters pcrun.UserCounter[]?
---@field growth pcrun.Growth?
---@field notes string[]
---@field threads { tid: integer, cpu: integer, items: integer?, bytes: integer? }[]?

---@class pcrun.Job
---@field run fun(self: pcrun.Job, n: integer?)
---@field info fun(self: pcrun.Job): pcrun.JobInfo
---@field close fun(self: pcrun.Job)

---@class pcrun.WorkloadKind
---@field name string "lua", "made", "native", "call" or "command"
---@field prepare fun(workload: any, options: pcrun.PrepareOptions): any
---@field accepts fun(workload: any): string[]? its parameters, or nil if only a run can tell
---@field describe (fun(workload: any): pcrun.Description)? a command, as it will be run
---@field options table<string, string>? what a call may set besides parameters
---@field set_option fun(workload: any, key: string, value: any)?
---@field repeatable boolean? whether it may be run again unasked
---@field threaded boolean? whether it can run on several threads

---@class pcrun.Workload
---@field kind pcrun.WorkloadKind
---@field name string
---@field params table<string, any>
---@field loaded pcrun.Loaded? the library of a native workload or a bound function
---@field suite_case pcrun.SuiteCase? if it is one of Google Benchmark's
---@field threads integer? how many it was registered with, if several
---@field has_manual_time boolean? then `manual-time` is among pc.bench's default events
---@field is_named boolean? whether the user chose the name
---@field revision table? for its cases, if a checkout has claimed it
---@overload fun(params: table<string, any>): pcrun.Workload
local Workload = { __name = "pcrun.workload" }
Workload.__index = Workload

local workload = {}

---@param kind pcrun.WorkloadKind
---@param fields table its name, and whatever the kind needs
---@return pcrun.Workload
function workload.new(kind, fields)
  fields.kind, fields.params = kind, fields.params or {}
  return setmetatable(fields, Workload --[[@as table]])
end

---@param value any
---@return boolean
function workload.is(value)
  return getmetatable(value) == Workload
end

---True or false, or nil if only a run can tell.
---@param key string
---@return boolean?
function Workload:takes(key)
  local accepted = self.kind.accepts(self)
  return accepted and tables.positions(accepted)[key] ~= nil
end

---@param key string
---@param accepted string[]
function Workload:refuse_parameter(key, accepted)
  local hint = #accepted > 0 and errors.hint(key, accepted) or "; it reads none"
  errors.raise("unknown parameter '%s' for %s%s", key, self.name, hint)
end

---A copy with these parameters, or this name.
---@param params table<string, any>
---@return pcrun.Workload
function Workload:with(params)
  if type(params) ~= "table" or next(params) and #tables.keys(params) == 0 or params[1] ~= nil then
    errors.raise("%s takes a table of named parameters, as in { name = 'old' }", self.name)
  end
  local bound, options = tables.merge({}, self), self.kind.options or {}
  bound.params = tables.merge({}, self.params)
  for _, key in ipairs(tables.keys(params)) do
    if key == "name" then
      errors.check_options(self.name, { name = params.name }, { name = "string" })
      bound.name, bound.is_named = params.name, true
    elseif options[key] then
      self.kind.set_option(bound, key, params[key])
    elseif self:takes(key) == false then
      self:refuse_parameter(key, tables.append(tables.keys(options), self.kind.accepts(self)))
    else
      bound.params[key] = params[key]
    end
  end
  return setmetatable(bound, Workload --[[@as table]])
end

Workload.__call = errors.public(surplus.checked_call("workload", Workload.with))

---Runs set-up.
---@param options { seed: integer? }?
---@return pcrun.Job
function Workload:prepare(options)
  if not workload.is(self) then
    errors.raise "call prepare with a colon, as in w:prepare()"
  end
  errors.check_options("prepare", options or {}, { seed = "number" })
  local seed = options and options.seed or require("pcrun.base.settings").get().seed
  seed = errors.check_integer("seed", seed, math.mininteger)
  return workload.prepare(self, { seed = seed, is_by_hand = true })
end

---Runs a set-up.
---@param chosen pcrun.Workload
---@param options table
---@return pcrun.Job
function workload.prepare(chosen, options)
  require("pcrun.measure.provider").before_set_up()
  return chosen.kind.prepare(chosen, options)
end

---@return string
function Workload:__tostring()
  return "workload " .. self.name
end

return workload
