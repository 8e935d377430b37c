-- Decides which process runs a native case. Builds that are measured beside each other get a worker
-- each, as does one that would not run its own code here. What shares memory with the script stays.

local arguments = require "pcrun.workload.arguments"
local calls = require "pcrun.run.call"
local core = require "pcrun.core"
local description = require "pcrun.run.description"
local files = require "pcrun.base.files"
local linking = require "pcrun.workload.linking"
local tables = require "pcrun.base.tables"
local worker = require "pcrun.run.worker"

local builds = {}

local LOWEST_ADDRESS = 1 << 16

---Whether a value is a buffer, or a number that may point into this process's memory.
---@param value any
---@return boolean
local function is_memory(value)
  local number = type(value) ~= "userdata" and math.tointeger(tonumber(value)) or 0
  if number < LOWEST_ADDRESS then
    return arguments.is_buffer(value)
  end
  for first, last in (files.read "/proc/self/maps" or ""):gmatch "%f[^%z\n](%x+)%-(%x+)" do
    if number >= tonumber(first, 16) and number < tonumber(last, 16) then
      return true
    end
  end
  return false
end

---@param workload any
---@param options table the call's
---@return boolean
local function can_travel(workload, options)
  local loaded = workload.loaded ---@type pcrun.Loaded?
  if
    not loaded
    or loaded:shares_memory()
    or options.regions
    or loaded.file and not loaded.objects
  then
    return false
  end
  for _, values in ipairs { workload.params, workload.integers } do
    for _, value in pairs(values) do
      if is_memory(value) then
        return false
      end
    end
  end
  return (loaded:is_unchanged() or not loaded.handle) and pcall(description.of_options, options)
end

---What the call needs of the processes that run its cases.
---@class pcrun.Separation
---@field builds boolean? different builds are to run apart
---@field cases boolean? even those of one build are

---Which of these cases are to run in workers.
---@param workloads any[]
---@param options table the call's
---@param wanted pcrun.Separation
---@return table<pcrun.Workload, boolean>
function builds.choose(workloads, options, wanted)
  local libraries = tables.filter(
    tables.distinct(tables.column(workloads, "loaded")),
    function(loaded)
      return loaded.file
    end
  )
  local travels, are_apart, chosen = {}, wanted.builds and #libraries > 1, {}
  for _, workload in ipairs(workloads) do
    local loaded = workload.loaded
    travels[workload] = can_travel(workload, options)
    -- If one build must stay, all that can do so, since a worker's epochs start a little colder.
    if loaded and loaded.file and (loaded.has_run_here or not travels[workload]) then
      are_apart = false
    end
  end
  for _, workload in ipairs(workloads) do
    local loaded = workload.loaded
    if travels[workload] then
      local is_there = wanted.builds and loaded.worker and not loaded.has_run_here
      chosen[workload] = wanted.cases
        or loaded.file and (are_apart or is_there or not loaded.handle)
    end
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
  local env, conflict = nil, nil
  if linking.displaced(loaded.objects) then
    local loader = core.real_path(core.loader_file()) -- which cannot be loaded twice
    local paths = tables.filter(tables.column(loaded.objects, "path"), function(path)
      return path ~= loader
    end)
    -- Nothing comes before the names that pcrun exports, and the list has no way to quote.
    if linking.displaced(loaded.objects, "^lua") or table.concat(paths):find "[%s:]" then
      conflict = loaded.conflict
    else
      env = { LD_PRELOAD = table.concat(paths, " ") }
    end
  end
  local started = worker.start(env, is_kept)
  local is_loaded, problem = pcall(
    started.call,
    started,
    name,
    "pcrun.workload.loaded",
    "adopt",
    loaded.file,
    loaded.title,
    conflict
  )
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
---@return any value nothing if it is to be measured here
function builds.measure(call, subject, module, wanted)
  local workloads = { subject:workload() }
  for _, other in ipairs(subject.beside) do
    table.insert(workloads, other.made or other.bound)
  end
  if builds.choose(workloads, call.options, wanted)[workloads[1]] then
    local there <close> = builds.worker(workloads[1])
    return builds.work(there, call, subject, module)
  end
end

return builds
