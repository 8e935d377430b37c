-- Decides which process runs a native case. Builds that are measured beside each other get a worker
-- each, as does one that would not run its own code here. What shares memory with the script stays.

local arguments = require "pcrun.workload.arguments"
local calls = require "pcrun.run.call"
local core = require "pcrun.core"
local description = require "pcrun.run.description"
local loaded_files = require "pcrun.workload.loaded"
local tables = require "pcrun.base.tables"
local worker = require "pcrun.run.worker"

local builds = {}

---What the call needs of the processes that run its cases.
---@class pcrun.Separation
---@field builds boolean? different builds are to run apart
---@field cases boolean? even those of one build are

---@param workload any
---@return boolean
local function is_given_memory(workload)
  for _, values in ipairs { workload.params, workload.integers } do
    for _, value in pairs(values) do
      if arguments.is_buffer(value) or arguments.is_address(value) then
        return true
      end
    end
  end
  return false
end

---Whether a worker would have all that the script has done with the library.
---@param loaded pcrun.Loaded
---@param wanted pcrun.Separation
---@return boolean
local function has_state_there(loaded, wanted)
  if not loaded.worker_calls then
    return not loaded:shares_memory()
  end
  local is_usable = wanted.builds and not (wanted.cases or loaded.worker_calls.has_buffers)
  local there <close> = is_usable and not loaded:shares_memory() and loaded.worker:use() or nil
  return there ~= nil
end

---@param workload any
---@param options table the call's
---@param wanted pcrun.Separation
---@return boolean
local function can_travel(workload, options, wanted)
  local loaded = workload.loaded ---@type pcrun.Loaded?
  return loaded ~= nil
    and (loaded.objects ~= nil or not loaded.file)
    and (loaded:is_unchanged() or not loaded.handle)
    and has_state_there(loaded, wanted)
    and not (is_given_memory(workload) or options.regions or description.watches_memory(options))
end

---Which of these cases are to run in workers.
---@param workloads any[]
---@param options table the call's
---@param wanted pcrun.Separation
---@return table<pcrun.Workload, boolean>
function builds.choose(workloads, options, wanted)
  local travellers, libraries, must_one_stay, chosen = {}, {}, false, {}
  for _, workload in ipairs(workloads) do
    local travels, loaded = can_travel(workload, options, wanted), workload.loaded
    if travels then
      table.insert(travellers, workload)
    end
    if loaded and loaded.file then
      table.insert(libraries, loaded)
      must_one_stay = must_one_stay or loaded.has_run_here or not travels
    end
  end
  -- If one build must stay, all that can do so, since a worker's epochs start a little colder.
  local are_apart = wanted.builds and #tables.distinct(libraries) > 1 and not must_one_stay
  for _, workload in ipairs(travellers) do
    local loaded = workload.loaded
    local is_there_already = wanted.builds and loaded.worker and not loaded.has_run_here
    local belongs_there = loaded.file and (are_apart or is_there_already or not loaded.handle)
    chosen[workload] = wanted.cases or belongs_there
  end
  return chosen
end

---Starts a worker in which the library's symbols come first, as they do in a program.
---@param loaded pcrun.Loaded
---@param name string a workload's, for messages
---@param is_kept boolean
---@return pcrun.Worker
local function start(loaded, name, is_kept)
  if not loaded.file then
    return worker.start()
  end
  loaded:check_unchanged()
  local env, fields = nil, {}
  if loaded.loading == "preloaded" then
    local loader = core.real_path(core.loader_file()) -- which cannot be loaded twice
    local paths = tables.filter(tables.column(loaded.objects, "path"), function(path)
      return path ~= loader
    end)
    env = { LD_PRELOAD = (os.getenv "LD_PRELOAD" or "") .. " " .. table.concat(paths, " ") }
  end
  for _, key in ipairs { "file", "title", "conflict", "loading", "borrowed" } do
    fields[key] = loaded[key]
  end
  local started, cpus = worker.start(env, is_kept), loaded_files.first_cpus
  local is_loaded, problem =
    pcall(started.call, started, name, "pcrun.workload.loaded", "adopt", fields, cpus)
  if not is_loaded then
    started.process:close()
    error(problem, 0)
  end
  return started
end

---The worker for a case: its library's, in which variables last from call to call, or its own.
---@param workload any
---@param is_alone boolean?
---@return pcrun.Worker for the caller to close
function builds.worker(workload, is_alone)
  local loaded = workload.loaded
  if is_alone then
    return start(loaded, workload.name, false)
  end
  loaded.worker = loaded.worker and loaded.worker:use() or start(loaded, workload.name, true)
  return loaded.worker
end

---Calls `require(module)[name](...)` in a process that has the library and ends afterwards.
---@param loaded pcrun.Loaded
---@param module string
---@param name string
---@param ... any
---@return any
function builds.ask(loaded, module, name, ...)
  local there <close> = start(loaded, loaded.title, false)
  return there:call(loaded.title, module, name, ...)
end

---Calls `require(module).work(call, subject, ...)` in a worker, with a call of that one subject.
---@param there pcrun.Worker
---@param call pcrun.Call
---@param subject pcrun.Subject
---@param module string
---@param ... any
---@return any
function builds.work(there, call, subject, module, ...)
  local options = description.of_options(call.options)
  options.seed, options.threads = call.seed, call:threads(subject)
  options[1] = description.of_workload(subject:workload())
  local answer =
    there:call(subject.name, "pcrun.run.builds", "work_for_parent", call.verb, options, module, ...)
  call:note(answer.notes)
  return answer.value
end

---The worker's side of that.
---@param verb string
---@param options table
---@param module string
---@param ... any
---@return { value: any, notes: string[] }
function builds.work_for_parent(verb, options, module, ...)
  local kinds = {}
  for _, name in ipairs(tables.keys(options)) do
    kinds[name] = "any"
  end
  options[1] = description.workload(options[1])
  local call = calls.read(verb, description.options(options), kinds)
  return { value = require(module).work(call, call.points[1][1], ...), notes = call.notes }
end

---Measures a case in its library's worker, if that is where it belongs.
---@param call pcrun.Call
---@param subject pcrun.Subject
---@param module string whose `work` measures it
---@param wanted pcrun.Separation
---@param ... any for `work`
---@return any value nothing if it is to be measured here
function builds.measure(call, subject, module, wanted, ...)
  local workloads = { subject:workload() }
  for _, other in ipairs(subject.beside) do
    table.insert(workloads, other.made or other.bound)
  end
  if builds.choose(workloads, call.options, wanted)[workloads[1]] then
    local there <close> = builds.worker(workloads[1])
    return builds.work(there, call, subject, module, ...)
  end
end

return builds
