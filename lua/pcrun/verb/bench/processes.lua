-- Runs a comparison here, in a forked process, or in several fresh ones.

local check = require "pcrun.workload.check"
local core = require "pcrun.core"
local design_of = require "pcrun.verb.bench.design"
local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local interrupt = require "pcrun.base.interrupt"
local progress = require "pcrun.verb.bench.progress"
local rounds = require "pcrun.verb.bench.rounds"
local tables = require "pcrun.base.tables"

local processes = {}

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
  "latency",
  "explain",
  "processes",
}

-- The kernel moves mappings by whole pages. Padding also moves the stack and the heap within one.
local PAGE, ALIGNMENT, STRIDE = 4096, 16, 157

---@param process integer
---@return string
local function padding(process)
  return ("x"):rep(process * STRIDE * ALIGNMENT % PAGE)
end

---What a fresh process does.
---@param data table
---@return { measured: pcrun.Measured[], notes: string[] }
function processes.work(data)
  local description = require "pcrun.run.description"
  local spec, assignment = data.options, data.assignment
  assignment.padding = padding(assignment.process)
  tables.append(spec, tables.map(data.workloads, description.workload))
  spec.events = description.events(data.events)
  local design = design_of.read(spec)
  assignment.subjects, assignment.progress =
    design.call.points[1], progress.adopt(assignment.progress)
  for place, subject in ipairs(assignment.subjects) do
    subject.point = { threads = data.threads[place] }
  end
  return { measured = rounds.run(design, assignment), notes = design.call.notes }
end

---@param design pcrun.Design
---@param assignment pcrun.Assignment
---@return pcrun.Measured[]?
---@return pcrun.Ending? failure
local function in_fresh_process(design, assignment)
  local description, call = require "pcrun.run.description", design.call
  local data =
    { options = {}, workloads = {}, threads = {}, assignment = tables.merge({}, assignment) }
  for _, name in ipairs(PASSED_ON) do
    data.options[name] = call.options[name]
  end
  for place, subject in ipairs(assignment.subjects) do
    data.workloads[place] =
      description.of_workload(subject:workload(), assignment.process, call.seed)
    data.threads[place] = subject.point.threads
  end
  data.events = description.of_events(design.events)
  data.assignment.subjects = nil
  local fresh <close> =
    require("pcrun.run.worker").start { PCRUN_PADDING = padding(assignment.process) }
  local answer, raised, death = fresh:try("pcrun.verb.bench.processes", "work", data)
  call:note(answer and answer.notes)
  return answer and answer.measured,
    raised and (raised.ending or { error = raised.message }) or death
end

---@param design pcrun.Design
---@param assignment pcrun.Assignment
---@return pcrun.Measured[]?
---@return pcrun.Ending? failure
---@return integer? number of the subject at fault
local function in_another_process(design, assignment)
  local call = design.call
  local measured, failure
  local running <close>, path = files.in_memory()
  assignment.running_file = path
  if (design.effort.processes or 1) > 1 then
    measured, failure = in_fresh_process(design, assignment)
  else
    measured, failure = call:isolated(function()
      return rounds.run(design, assignment)
    end, true)
  end
  if not failure or interrupt.caught() then
    return measured
  end
  local number, deadline = ("i8i8"):unpack(running:read(16) or ("\0"):rep(16))
  if number == 0 then
    errors.raise("the process that ran the comparison failed: %s", failure.error)
  elseif failure.signal == "SIGKILL" and deadline > 0 and core.now() >= deadline then
    failure.error = ending.timed_out(call.timeout)
  end
  return nil, failure, number
end

---@param comparison pcrun.Comparison
---@param failures table<integer, pcrun.Ending>
---@return pcrun.Assignment
local function assignment_without(comparison, failures)
  local subjects, numbers = {}, {}
  for number, subject in ipairs(comparison.subjects) do
    if not failures[number] then
      table.insert(subjects, subject)
      table.insert(numbers, number)
    end
  end
  local baseline = tables.positions(numbers)[comparison.baseline]
  return { subjects = subjects, numbers = numbers, baseline = baseline } --[[@as any]]
end

---The first case whose calls fail its `check`.
---@param assignment pcrun.Assignment
---@param found pcrun.Measured[]
---@return pcrun.Ending? failure
---@return integer? number of the subject at fault
local function failed_check(assignment, found)
  for place, each in ipairs(found) do
    local problem = check.problem(assignment.subjects[place]:workload(), each.info.returned)
    if problem then
      return { error = problem }, assignment.numbers[place]
    end
  end
end

---A case that fails under `isolate` takes its process with it, so the others begin again.
---@param design pcrun.Design
---@param comparison pcrun.Comparison
---@param line pcrun.Progress
---@param begin fun(process: integer)
---@return table<integer, pcrun.Measured[]> measured for each subject, one from each process
---@return table<integer, pcrun.Ending> failures
function processes.run(design, comparison, line, begin)
  local count, failures, measured, process = design.effort.processes or 1, {}, {}, 1
  local run = (count > 1 or design.call.isolate) and in_another_process or rounds.run
  while process <= count and not interrupt.caught() do
    local assignment = assignment_without(comparison, failures)
    if not assignment.subjects[1] then
      break
    end
    assignment.process, assignment.progress = process, line
    begin(process)
    local found, failure, number = run(design, assignment)
    if found then
      failure, number = failed_check(assignment, found)
    end
    if failure and number then
      local name = comparison.subjects[number].name
      local _, named_until = failure.error:find(name .. ": ", 1, true) -- not to name it twice
      failure.error = failure.error:sub((named_until or 0) + 1)
      if not design.call.isolate then
        errors.raise("%s: %s", name, failure.error)
      end
      failures[number], found, measured, process = failure, nil, {}, 0
    end
    for place, each in ipairs(found or {}) do
      number = assignment.numbers[place]
      measured[number] = tables.append(measured[number] or {}, { each })
    end
    process = process + 1
  end
  return measured, failures
end

return processes
