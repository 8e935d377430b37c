-- Where a heat is run: here, in a forked process, or in several fresh ones.

local core = require "pcrun.core"
local design_of = require "pcrun.verb.bench.design"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local interrupt = require "pcrun.base.interrupt"
local progress = require "pcrun.verb.bench.progress"
local trial = require "pcrun.verb.bench.trial"

local venue = {}

local PASSED_ON = {
  "seed",
  "pin",
  "threads",
  "cold",
  "timeout",
  "inherit",
  "duration",
  "rounds",
  "iterations",
  "warmup",
  "processes",
}

-- The kernel moves mappings by whole pages. Padding also moves the stack and the heap within one.
local PAGE, ALIGNMENT, STRIDE = 4096, 16, 157

---@param process integer
---@return string
local function padding(process)
  return ("x"):rep(process * STRIDE * ALIGNMENT % PAGE)
end

---@param design pcrun.Design
---@param order pcrun.Order
---@return { findings: pcrun.Finding[], notes: string[] }
local function run_with_notes(design, order)
  return { findings = trial.run(design, order), notes = design.call.notes }
end

---What a fresh process does.
---@param data table
---@return table
function venue.work(data)
  local worker = require "pcrun.run.worker"
  local spec, order = data.options, data.order
  order.padding = padding(order.process)
  for place, description in ipairs(data.workloads) do
    spec[place] = worker.restore_workload(description)
  end
  spec.events = worker.restore_events(data.events)
  local design = design_of.read(spec)
  order.subjects, order.progress = design.call.points[1], progress.adopt(order.progress)
  for place, subject in ipairs(order.subjects) do
    subject.point = { threads = data.threads[place] }
  end
  local _ <close> = interrupt.catch() --[[@as any]]
  return run_with_notes(design, order)
end

---@param design pcrun.Design
---@param order pcrun.Order
---@return table? value
---@return pcrun.Failure?
local function in_fresh_process(design, order)
  local worker = require "pcrun.run.worker"
  local data = { options = {}, workloads = {}, threads = {}, order = {} }
  for key, value in pairs(order) do
    data.order[key] = key ~= "subjects" and value or nil
  end
  for _, name in ipairs(PASSED_ON) do
    data.options[name] = design.call.options[name]
  end
  for place, subject in ipairs(order.subjects) do
    data.workloads[place] = worker.describe_workload(subject:workload())
    data.threads[place] = subject.point.threads
  end
  data.events = worker.describe_events(design.events)
  local env = { PCRUN_PADDING = padding(order.process) }
  return worker.call("pcrun.verb.bench.venue", "work", data, { env = env })
end

---Runs one trial in another process.
---@param design pcrun.Design
---@param order pcrun.Order
---@return pcrun.Finding[]?
---@return pcrun.Failure? failure
---@return integer? number of the subject at fault
local function elsewhere(design, order)
  local isolate, call = require "pcrun.run.isolate", design.call
  local beacon <close>, path = files.in_memory()
  local value, failure
  order.beacon = path
  if (design.request.processes or 1) > 1 then
    value, failure = in_fresh_process(design, order)
  else
    value, failure = isolate.call(function()
      return run_with_notes(design, order)
    end)
  end
  if value or interrupt.caught() then
    call:note(value and value.notes or {})
    return value and value.findings or {}
  end
  ---@cast failure -nil
  local number, deadline = ("i8i8"):unpack(beacon:read(16) or ("\0"):rep(16))
  if number == 0 then
    errors.raise("the process that ran the comparison failed: %s", failure.error)
  elseif failure.signal == "SIGKILL" and deadline > 0 and core.now() >= deadline then
    failure.error = ("timed out after %g s"):format(call.timeout / 1e9)
  end
  return nil, failure, number
end

---@param heat pcrun.Heat
---@param failures table<integer, pcrun.Failure>
---@return pcrun.Order
local function order_without(heat, failures)
  local order = { subjects = {}, numbers = {} }
  for number, subject in ipairs(heat.subjects) do
    if not failures[number] then
      table.insert(order.subjects, subject)
      table.insert(order.numbers, number)
      order.baseline = number == heat.baseline and #order.subjects or order.baseline
    end
  end
  return order
end

---Only an error's text comes back from another process. It names the case, and how a command ended.
---@param failure pcrun.Failure
---@param name string
local function restate(failure, name)
  local _, last = failure.error:find(name .. ": ", 1, true)
  failure.error = failure.error:sub((last or 0) + 1)
  failure.exit = failure.exit or math.tointeger(failure.error:match "^exited with status (%d+)")
  failure.signal = failure.signal or failure.error:match "^killed by (SIG%w+)"
end

---A case that fails under `isolate` takes its process with it, so the others begin again.
---@param design pcrun.Design
---@param heat pcrun.Heat
---@param line pcrun.Progress
---@param begin fun(process: integer)
---@return table<integer, pcrun.Finding[]> findings for each subject, one from each process
---@return table<integer, pcrun.Failure> failures
function venue.run(design, heat, line, begin)
  local processes, failures, findings, process = design.request.processes or 1, {}, {}, 1
  local run = (processes > 1 or design.call.isolate) and elsewhere or trial.run
  while process <= processes and not interrupt.caught() do
    local order = order_without(heat, failures)
    if not order.subjects[1] then
      break
    end
    order.process, order.progress = process, line
    begin(process)
    local found, failure, number = run(design, order)
    if failure and number then
      local name = heat.subjects[number].name
      restate(failure, name)
      if not design.call.isolate then
        errors.raise("%s: %s", name, failure.error)
      end
      failures[number], findings, process = failure, {}, 0
    end
    for place, finding in ipairs(found or {}) do
      local list = findings[order.numbers[place]] or {}
      findings[order.numbers[place]], list[#list + 1] = list, finding
    end
    process = process + 1
  end
  return findings, failures
end

return venue
