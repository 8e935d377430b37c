-- What the verbs share: their common options, and the cases that workloads and a sweep make.

local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local provider = require "pcrun.measure.provider"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"
local workload = require "pcrun.workload"

local call = {}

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

local NO_INFO = { asked = {}, unread = {} }

---One workload at one point of the sweep.
---@class pcrun.Subject
---@field name string
---@field point table<string, any>
---@field given pcrun.Workload as the script gave it
---@field bound pcrun.Workload with the keys of the point that it may take
---@field beside pcrun.Subject[] all at its point
---@field made pcrun.Workload?
---@field package made_info pcrun.JobInfo?
local Subject = {}
Subject.__index = Subject

---One call of a verb.
---@class pcrun.Call
---@field verb string such as "pc.count"
---@field options table as the script gave them
---@field seed integer
---@field timeout integer? nanoseconds
---@field isolate boolean
---@field points pcrun.Subject[][] for each point, a subject for each workload
---@field notes string[]
---@field wants_rates boolean? bytes and items a second are to be reported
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

---Its name for a message, with a command's {key} filled in.
---@return string
function Subject:label()
  local case = { name = self.name, params = self.point }
  return self.name:find "{" and require("pcrun.result.labels").filled(case, {}) or self.name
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
      tables.merge(known, tables.positions(each.kind.accepts(each) or {}))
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
function call.read(owner, spec, ...)
  interrupt.check()
  spec = (type(spec) == "function" or workload.is(spec)) and { spec } or spec
  errors.check_options(owner, spec, tables.merge({}, COMMON, ...))
  spec = provider.adapt(owner, spec)

  local workloads, points = workloads_of(spec), {}
  local sweep = spec.sweep and require("pcrun.run.sweep").points(spec.sweep) or { {} }
  check_keys(workloads, spec.sweep or {})
  for index, point in ipairs(sweep) do
    points[index] = {}
    for position, given in ipairs(workloads) do
      points[index][position] = subject_at(given, point)
      points[index][position].beside = points[index]
    end
  end
  local timeout = spec.timeout
    and require("pcrun.base.units").check_duration("timeout", spec.timeout)
  if timeout == 0 then
    errors.raise("%s must be longer than nothing", errors.option "timeout")
  end
  return setmetatable({
    verb = owner,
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
---@param texts (string|string[])?
function Call:note(texts)
  for _, text in ipairs(tables.listed(texts)) do
    if not self.noted[text] then
      table.insert(self.notes, text)
      self.noted[text] = true
    end
  end
end

---Raises if any of these options was given.
---@param names string[]
---@param problem string in which %s is the option
function Call:refuse(names, problem)
  for _, name in ipairs(names) do
    if self.options[name] then
      errors.raise(problem, name)
    end
  end
end

---Each workload at each point in turn, until Ctrl-C.
---@return fun(): pcrun.Subject?
function Call:subjects()
  local done, width = 0, #self.points[1]
  return function()
    if done < width * #self.points and not interrupt.caught() then
      done = done + 1
      return self.points[(done - 1) // width + 1][(done - 1) % width + 1]
    end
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

---@return boolean
function Subject:is_command()
  return self:workload().kind.name == "command"
end

---Whether its code is that of a library which the script loaded.
---@return boolean
function Subject:is_of_a_file()
  local loaded = self:workload().loaded
  return loaded ~= nil and loaded.file ~= nil
end

---How many threads are to run a case, if that was given or registered.
---@param subject pcrun.Subject
---@return any
function Call:threads(subject)
  return subject.point.threads or self.options.threads or subject:workload().threads
end

---Runs set-up, with the call's seed, `cold` and `threads`.
---@param subject pcrun.Subject
---@return any job
function Call:prepare(subject)
  local chosen, cpus = subject:workload(), nil
  local threads = self:threads(subject)
  if threads and chosen.kind.threaded then
    local note
    cpus, note = require("pcrun.run.placement").team(threads, self.options.pin)
    self:note(note)
  elseif threads and subject.bound.params.threads == nil then
    errors.raise(
      "%s needs a native workload, and %s is not one",
      errors.option "threads",
      chosen.name
    )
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
  local function word(item)
    return type(item) == "table" and "..." or tostring(as_data(item))
  end
  local words = tables.map(rawget(value, "name") and { value.name } or value, word)
  if not words[1] then
    words = tables.map(tables.keys(value), function(key)
      return key .. "=" .. word(value[key])
    end)
  end
  return table.concat(words, " ")
end

call.as_data = as_data

---A swept key that `make` only passes on is read if the workload that it made reads it.
---@param subject pcrun.Subject
---@param info pcrun.JobInfo?
---@return pcrun.JobInfo? outer what the workload as given read
---@return pcrun.JobInfo? inner what the one that it made read of its other parameters
local function reads_of(subject, info)
  local made_info = subject.made_info
  if not (made_info and info) then
    return made_info or info, info
  end
  local outer = { asked = made_info.asked, unread = tables.append({}, made_info.unread) }
  local inner = { asked = info.asked, unread = {} }
  for _, key in ipairs(info.unread) do
    if subject.made.params[key] == subject.point[key] then
      table.insert(outer.unread, key)
      outer.asked = tables.filter(outer.asked, function(asked)
        return asked ~= key
      end)
    else
      table.insert(inner.unread, key)
    end
  end
  return outer, inner
end

---The swept keys that a case does not take, or never looked at.
---@param subject pcrun.Subject
---@param info pcrun.JobInfo?
---@return string[]?
local function unread_keys(subject, info)
  local unread = tables.positions((info or NO_INFO).unread)
  local keys = tables.filter(tables.keys(subject.point), function(key)
    return key ~= "threads" and (subject.bound.params[key] == nil or unread[key])
  end)
  return keys[1] and keys
end

---What a suite's case says of itself. Its `counters` become values along with the rates.
---@package
---@param case table
---@param chosen pcrun.Workload
---@param info table
function Call:add_reported(case, chosen, info)
  case.label, case.batch, case.growth = info.label, info.batch, info.growth
  case.threads, case.has_manual_time = chosen.threads, chosen.has_manual_time
  case.counters = self.verb ~= "pc.sample" and info.counters or nil
  self.wants_rates = self.wants_rates or (case.counters or case.items) ~= nil
end

---The benchmark's own iterations in so many of pcrun's, which may each have been a batch.
---@param iterations integer
---@param batch number?
---@return integer
function call.unbatched(iterations, batch)
  return batch and math.floor(iterations * batch + 0.5) or iterations
end

---The fields of a case that come from the workload. Call it for each subject once it has run.
---@param subject pcrun.Subject
---@param info pcrun.JobInfo? absent if the case failed
---@return table case
function Call:conclude(subject, info)
  local case = { name = subject.name, params = {}, items = info and info.items }
  local made_info = subject.made_info
  local loaded = (subject.made or subject.bound).loaded
  case.objects = loaded
    and loaded.identities
    and tables.map(loaded.identities, function(object)
      return tables.merge({}, object)
    end)
  case.revision = subject.given.revision and tables.merge({}, subject.given.revision)
  case.bytes = info and info.bytes
  if (subject.made or subject.bound).suite_case then
    self:add_reported(case, subject.made or subject.bound, info or {})
  end
  -- The items of Lua and native workloads alone give per-item figures, and no rate unasked.
  if case.bytes or rawget(subject.made or subject.bound, "items") then
    self.wants_rates = true
  end
  local params = tables.merge({}, subject.point, subject.bound.params)
  for key, value in
    pairs(tables.merge(params, made_info and made_info.params, info and info.params))
  do
    case.params[key] = as_data(value)
  end
  -- What `make` read names the case, even if it passed on another value under the same key.
  for _, key in ipairs((made_info or NO_INFO).asked) do
    local given = subject.bound.params[key]
    if given ~= nil and given ~= subject.made.params[key] then
      case.params[key] = as_data(given)
    end
  end
  case.params.threads = case.params.threads or self.options.threads
  self:note(info and info.notes)
  local outer, inner = reads_of(subject, info)
  case.unread = unread_keys(subject, outer)
  for _, key in ipairs(case.unread or {}) do
    self:note(("cases with no value shown for '%s' never read it"):format(key))
  end
  self:record_reads(subject.given, subject.bound, outer, subject.point)
  if made_info then
    self:record_reads(subject.made, subject.made, inner, {})
  end
  return case
end

---@package
---@param owner pcrun.Workload whose own parameters must be read at some point
---@param bound pcrun.Workload
---@param info pcrun.JobInfo?
---@param point table<string, any> whose keys must be read by some workload
function Call:record_reads(owner, bound, info, point)
  info = info or NO_INFO
  local unread = tables.positions(info.unread)
  tables.merge(self.asked, tables.positions(info.asked))
  local function record(holder, keys)
    for key in pairs(keys) do
      if bound.params[key] ~= nil then
        if not self.was_read[holder] then
          table.insert(self.was_read, holder)
          self.was_read[holder] = {}
        end
        self.was_read[holder][key] = self.was_read[holder][key] or not unread[key]
      end
    end
  end
  record(owner, owner.params)
  record("sweep", point)
end

---Whether any is a command with a step that must run even after Ctrl-C.
---@param subjects pcrun.Subject[]
---@return boolean
local function tidies_up(subjects)
  for _, subject in ipairs(subjects) do
    local chosen = (subject.made or subject.bound) --[[@as pcrun.Command]]
    if chosen.kind.name == "command" and (chosen.steps.after or chosen.steps.teardown) then
      return true
    end
  end
  return false
end

---Calls `body`: in a forked process, within the timeout, if the call is isolated.
---@param body fun(): table it must return plain data
---@param is_self_timed boolean? it keeps the timeout itself
---@return table? value
---@return pcrun.Ending? failure
function Call:isolated(body, is_self_timed)
  if not self.isolate then
    return body()
  end
  local answer, failure = require("pcrun.run.isolate").call(function()
    return { value = body(), notes = self.notes }
  end, not is_self_timed and self.timeout or nil, tidies_up(self.points[1]))
  self:note(answer and answer.notes)
  return answer and answer.value, failure
end

---Keeps this thread, and what it starts, on the CPUs of `pin` until the value is closed.
---@return any
function Call:pin()
  return self.options.pin and require("pcrun.run.placement").pin(self.options.pin)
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

return call
