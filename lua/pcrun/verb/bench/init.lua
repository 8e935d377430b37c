-- pc.bench: the cost of an iteration of each workload, and how it differs from the baseline's.

local design_of = require "pcrun.verb.bench.design"
local interrupt = require "pcrun.base.interrupt"
local judge = require "pcrun.verb.bench.judge"
local labels = require "pcrun.result.labels"
local policy = require "pcrun.verb.bench.policy"
local progress = require "pcrun.verb.bench.progress"
local provider = require "pcrun.measure.provider"
local result = require "pcrun.result"
local venue = require "pcrun.verb.bench.venue"
local warnings = require "pcrun.verb.bench.warnings"

local bench = {}

local THROUGH_SHELL = "a shell's start-up is in the figures of what is run through it"

---@param design pcrun.Design
---@param case table
---@param failure pcrun.Failure
local function add_failure(design, case, failure)
  case.error, case.exit, case.signal, case.values = failure.error, failure.exit, failure.signal, {}
  for position = 1, design.reported do
    local item = design.plan.set.items[position]
    case.values[position] = {
      name = item.name,
      unit = item.unit,
      metric = item.is_metric,
      status = "not-counted",
      reason = failure.error,
    }
  end
end

---@param design pcrun.Design
---@param case table
---@param findings pcrun.Finding[] one from each process
local function add_findings(design, case, findings)
  local first, values = findings[1], {}
  case.rounds, case.iterations, case.epoch = 0, 0, first.epoch
  case.exit, case.disturbed = first.facts.exit, first.facts.disturbed and {}
  case.processes, case.passes =
    findings[2] and #findings, design.plan.passes[2] and #design.plan.passes
  for _, finding in ipairs(findings) do
    case.rounds = case.rounds + finding.rounds
    case.iterations = case.iterations + finding.rounds * finding.epoch
    for kind, count in pairs(finding.facts.disturbed or {}) do
      case.disturbed[kind] = (case.disturbed[kind] or 0) + count
    end
  end
  for position in ipairs(first.values) do
    local entries = {}
    for process, finding in ipairs(findings) do
      entries[process] = finding.values[position]
    end
    values[position] = judge.across_processes(entries)
  end
  case.optimised_away = warnings.is_too_cheap(case, values[design.yardstick_place]) or nil
  case.values = table.move(values, 1, design.reported, 1, {})
end

---@param design pcrun.Design
---@param heat pcrun.Heat
---@param cases table[] the heat's
local function judge_heat(design, heat, cases)
  local ran, baseline = {}, nil
  for number, case in ipairs(cases) do
    local base = number ~= heat.baseline and cases[heat.baseline]
    for position, entry in ipairs(case.error and {} or case.values) do
      judge.entry(design, entry, base and base.values[position] or nil, case.rounds)
    end
    ran[#ran + 1] = not case.error and case or nil
    baseline = number == heat.baseline and not case.error and #ran or baseline
  end
  design.call:note { warnings.effort(design, ran, baseline) }
  design.call:note { heat.control and warnings.control(cases[heat.control]) }
end

---@param design pcrun.Design
---@param index integer of the heat
---@param line pcrun.Progress
---@param all table[] the result's cases so far, which are added to
local function run_heat(design, index, line, all)
  local heat, call, processes = design.heats[index], design.call, design.request.processes or 1
  local point = {}
  for key, value in pairs(heat.subjects[1].point) do
    point[key] = key ~= call.options.compare and type(value) ~= "table" and value or nil
  end
  -- Whatever `make` builds is built once, here, and not in each process.
  for _, subject in ipairs(heat.subjects) do
    local workload = subject:workload() --[[@as any]]
    call:note { workload.is_shell and THROUGH_SHELL or nil }
    if workload.kind.name == "command" then
      line:draw_at_once()
    end
  end
  local findings, failures = venue.run(design, heat, line, function(process)
    line:begin(
      (index - 1) * processes + process,
      line:is_drawn() and labels.case { params = point } or ""
    )
  end)

  local cases, answers = {}, {}
  for number, subject in ipairs(heat.subjects) do
    local found = findings[number]
    if not (found or failures[number]) then
      return
    end
    local case = call:conclude(subject, found and found[1].info)
    if number == heat.control then
      case.name, case.control = case.name .. " (control)", true
    end
    case.baseline = heat.baseline and number ~= heat.baseline and #all + heat.baseline or nil
    if found then
      add_findings(design, case, found)
    else
      add_failure(design, case, failures[number])
    end
    cases[number], answers[number] = case, found and found[1].answer
  end
  judge_heat(design, heat, cases)
  if heat.baseline and call.options.answers ~= false then
    call:note(warnings.answers(cases, answers))
  end
  table.move(cases, 1, #cases, #all + 1, all)
end

---@param design pcrun.Design
---@return table[] cases
local function run_heats(design)
  local pin, cases = design.call.options.pin, {}
  local _ <close> = interrupt.catch() --[[@as any]]
  local _ <close> = pin and require("pcrun.run.placement").pin(pin)
  local line <close> = progress.new(#design.heats * (design.request.processes or 1))
  for index = 1, #design.heats do
    if not interrupt.caught() then
      run_heat(design, index, line, cases)
    end
  end
  return cases
end

---@param spec table|function a workload, or workloads and options by name
---@return pcrun.Result
function bench.bench(spec)
  interrupt.check()
  local design = design_of.read(spec)
  local call = design.call
  local gate = call.options.fail_if and require "pcrun.verb.bench.gate"
  local gates = gate and gate.parse(call.options.fail_if)
  if gate then
    gate.check(gates, design)
  end

  local cases = run_heats(design)
  provider.finish(cases)
  if not cases[1] then
    interrupt.check()
  elseif interrupt.caught() then
    call:note { "interrupted: these are the rounds that finished" }
  else
    call:check_parameters()
  end
  call:note { warnings.optimised_away(cases) }
  local measured = result.new {
    kind = "bench",
    seed = call.seed,
    paired = true,
    confidence = 1 - policy.ALPHA,
    threshold = design.threshold,
    cases = cases,
    notes = call.notes,
  }
  if gate and not interrupt.caught() then
    gate.enforce(gates, measured)
  end
  return measured
end

return bench
