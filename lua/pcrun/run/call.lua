-- What the verbs share: their common options, and the cases that workloads and a sweep make.

local errors = require "pcrun.base.errors"
local provider = require "pcrun.measure.provider"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"
local workload = require "pcrun.workload"

local cases = {}

---@param value any
---@return pcrun.Workload
local function as_workload(value)
  return workload.is(value) and value or require("pcrun.workload.lua").from(value)
end

local COMMON = {
  events = "string|table",
  seed = "number",
  pin = "number|table",
  threads = "number",
  sweep = "table",
  timeout = "string|number",
  cold = "boolean",
  isolate = "boolean",
}

---One workload at one point of the sweep.
---@class pcrun.Subject
---@field name string
---@field point table<string, any>
---@field given pcrun.Workload as the script gave it
---@field bound pcrun.Workload with the keys of the point that it may take
---@field package made pcrun.Workload?
---@field package made_info pcrun.JobInfo?
local Subject = {}
Subject.__index = Subject

---One call of a verb.
---@class pcrun.Call
---@field options table as the script gave them
---@field seed integer
---@field timeout integer? nanoseconds
---@field isolate boolean
---@field points pcrun.Subject[][] for each point, a subject for each workload
---@field notes string[]
---@field private noted table<string, true>
---@field private was_read table<pcrun.Workload|string, table<string, boolean>>
---@field private asked table<string, true>
local Call = {}
Call.__index = Call

---@param spec table
---@return pcrun.Workload[]
local function workloads_of(spec)
  local list, last = {}, 0
  for key in pairs(spec) do
    last = math.type(key) == "integer" and math.max(last, key) or last
  end
  for index = 1, last do
    list[index] = as_workload(spec[index])
  end
  return list
end

---@param given pcrun.Workload
---@param point table<string, any>
---@return pcrun.Subject
local function subject_at(given, point)
  local taken = {}
  for key, value in pairs(point) do
    if given:takes(key) ~= false then
      taken[key] = value
    end
  end
  local bound = next(taken) and given:with(taken) or given
  return setmetatable({ name = given.name, point = point, given = given, bound = bound }, Subject)
end

---@param key string
---@param known string[]
local function refuse_key(key, known)
  errors.raise("sweep: no workload takes a parameter '%s'%s", key, errors.hint(key, known))
end

---@param workloads pcrun.Workload[]
---@param axes table<string, any[]>
local function check_keys(workloads, axes)
  for _, key in ipairs(tables.keys(axes)) do
    local may_be_taken, known = key == "threads", {}
    for _, each in ipairs(workloads) do
      may_be_taken = may_be_taken or each:takes(key) ~= false
      for _, name in ipairs(each.kind.accepts(each) or {}) do
        known[name] = true
      end
    end
    if not may_be_taken then
      refuse_key(key, tables.keys(known))
    end
  end
end

---Checks a verb's table.
---@param owner string such as "pc.count"
---@param spec any
---@param ... table<string, string> the verb's further options, as for errors.check_options
---@return pcrun.Call
function cases.read(owner, spec, ...)
  spec = (type(spec) == "function" or workload.is(spec)) and { spec } or spec
  local allowed = {}
  for _, kinds in ipairs { COMMON, ... } do
    for name, kind in pairs(kinds) do
      allowed[name] = kind
    end
  end
  errors.check_options(owner, spec, allowed)
  spec = provider.adapt(owner, spec)

  local workloads, points = workloads_of(spec), {}
  local sweep = spec.sweep and require("pcrun.run.sweep").points(spec.sweep) or { {} }
  check_keys(workloads, spec.sweep or {})
  for index, point in ipairs(sweep) do
    points[index] = {}
    for position, given in ipairs(workloads) do
      points[index][position] = subject_at(given, point)
    end
  end
  local timeout = spec.timeout
    and require("pcrun.base.units").check_duration("timeout", spec.timeout)
  if timeout == 0 then
    errors.raise "'timeout' must be longer than nothing"
  end
  return setmetatable({
    options = spec,
    seed = errors.check_integer("seed", spec.seed or settings.get().seed, math.mininteger),
    timeout = timeout,
    isolate = spec.isolate or timeout ~= nil,
    points = points,
    notes = {},
    noted = {},
    was_read = {},
    asked = {},
  }, Call)
end

---Adds to the result's notes, once each.
---@param texts string[]
function Call:note(texts)
  for _, text in ipairs(texts) do
    self.notes[#self.notes + 1] = not self.noted[text] and text or nil
    self.noted[text] = true
  end
end

---The workload to run, which `make` builds on first use.
---@return pcrun.Workload
function Subject:workload()
  if not self.made and self.bound.kind.name == "made" then
    self.made, self.made_info = require("pcrun.workload.lua").resolve(self.bound)
    self.name = self.made.name
  end
  return self.made or self.bound
end

---Runs set-up, with the call's seed, `cold` and `threads`.
---@param subject pcrun.Subject
---@return any job
function Call:prepare(subject)
  local chosen, cpus = subject:workload(), nil
  local threads = subject.point.threads or self.options.threads
  if threads and chosen.kind.threaded then
    local note
    cpus, note = require("pcrun.run.placement").team(threads, self.options.pin)
    self:note { note }
  elseif threads and subject.bound.params.threads == nil then
    errors.raise("'threads' needs a native workload, and %s is not one", chosen.name)
  end
  return workload.prepare(chosen, { seed = self.seed, cold = self.options.cold, cpus = cpus })
end

---A parameter's value as a result can hold it.
---@param value any
---@return number|string|boolean
local function as_data(value)
  local kind = type(value)
  if kind == "number" or kind == "string" or kind == "boolean" then
    return value
  elseif kind == "function" then
    return as_workload(value).name
  elseif kind ~= "table" then
    return kind
  end
  local words = {}
  for index, item in ipairs(rawget(value, "name") and { value.name } or value) do
    words[index] = type(item) == "table" and "..." or tostring(as_data(item))
  end
  for _, key in ipairs(words[1] and {} or tables.keys(value)) do
    words[#words + 1] = key
      .. "="
      .. (type(value[key]) == "table" and "..." or tostring(as_data(value[key])))
  end
  return table.concat(words, " ")
end

---The fields of a case that come from the workload. Call it for each subject once it has run.
---@param subject pcrun.Subject
---@param info pcrun.JobInfo? absent if the case failed
---@return table case
function Call:conclude(subject, info)
  local case = { name = subject.name, params = {}, items = info and info.items }
  local made_info = subject.made_info
  local layers = { subject.point, subject.bound.params, made_info and made_info.params or {} }
  layers[#layers + 1] = info and info.params
  for _, layer in ipairs(layers) do
    for key, value in pairs(layer) do
      case.params[key] = as_data(value)
    end
  end
  -- What `make` read names the case, even if it passed on another value under the same key.
  for _, key in ipairs(made_info and made_info.asked or {}) do
    local given = subject.bound.params[key]
    if given ~= nil and given ~= subject.made.params[key] then
      case.params[key] = as_data(given)
    end
  end
  case.params.threads = case.params.threads or self.options.threads
  self:note(info and info.notes or {})
  self:record_reads(subject.given, subject.bound, made_info or info, subject.point)
  if made_info then
    self:record_reads(subject.made, subject.made, info, {})
  end
  return case
end

---@package
---@param owner pcrun.Workload whose own parameters must be read at some point
---@param bound pcrun.Workload
---@param info pcrun.JobInfo?
---@param point table<string, any> whose keys must be read by some workload
function Call:record_reads(owner, bound, info, point)
  local unread = {}
  for _, key in ipairs(info and info.unread or {}) do
    unread[key] = true
  end
  for _, key in ipairs(info and info.asked or {}) do
    self.asked[key] = true
  end
  local function record(holder, keys)
    for key in pairs(keys) do
      if bound.params[key] ~= nil then
        self.was_read[#self.was_read + 1] = not self.was_read[holder] and holder or nil
        self.was_read[holder] = self.was_read[holder] or {}
        self.was_read[holder][key] = self.was_read[holder][key] or not unread[key]
      end
    end
  end
  record(owner, owner.params)
  record("sweep", point)
end

---Raises if a parameter was never read, which shows only once the workloads have run.
function Call:check_parameters()
  for _, holder in ipairs(self.was_read) do
    for _, key in ipairs(tables.keys(self.was_read[holder])) do
      if self.was_read[holder][key] or key == "threads" and holder == "sweep" then
        self.asked[key] = true
      elseif holder == "sweep" then
        refuse_key(key, tables.keys(self.asked))
      else
        holder:refuse_parameter(key, tables.keys(self.asked))
      end
    end
  end
end

return cases
