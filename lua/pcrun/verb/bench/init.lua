-- pc.bench: the cost of an iteration of each workload, and how it differs from the baseline's.

local design_of = require "pcrun.verb.bench.design"
local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local growth = require "pcrun.result.growth"
local interrupt = require "pcrun.base.interrupt"
local judge = require "pcrun.verb.bench.judge"
local labels = require "pcrun.result.labels"
local latency = require "pcrun.verb.bench.latency"
local objects = require "pcrun.verb.bench.objects"
local placement_note = require "pcrun.verb.bench.placement-note"
local policy = require "pcrun.verb.bench.policy"
local processes = require "pcrun.verb.bench.processes"
local progress = require "pcrun.verb.bench.progress"
local provider = require "pcrun.measure.provider"
local rates = require "pcrun.verb.rates"
local result = require "pcrun.result"
local stopped = require "pcrun.run.stopped"
local tables = require "pcrun.base.tables"
local together_notes = require "pcrun.verb.bench.together-notes"
local warnings = require "pcrun.verb.bench.warnings"

local bench = {}

local THROUGH_SHELL = "a shell's start-up is in the figures of what is run through it"

---@param design pcrun.Design
---@param case table
---@param measured pcrun.Measured[] one from each process
local function add_measured(design, case, measured)
  local first, values = measured[1], {}
  case.rounds, case.iterations, case.epoch = 0, 0, first.epoch
  case.exit, case.disturbed = first.facts.exit, first.facts.disturbed and {}
  if (first.facts.failures or 0) > 0 then
    case.failed_runs = first.facts.failures
    design.call:note(
      ending.failed_runs(labels.filled(case, {}), case.failed_runs, first.facts.runs)
    )
  end
  case.processes, case.passes =
    measured[2] and #measured, design.plan.passes[2] and #design.plan.passes
  for _, each in ipairs(measured) do
    case.rounds = case.rounds + each.rounds
    case.iterations = case.iterations + each.rounds * each.epoch
    for kind, count in pairs(each.facts.disturbed or {}) do
      case.disturbed[kind] = (case.disturbed[kind] or 0) + count
    end
  end
  for position in ipairs(first.values) do
    local entries = tables.map(measured, function(each)
      return each.values[position]
    end)
    values[position] = judge.across_processes(entries)
  end
  case.optimised_away = warnings.is_too_cheap(case, values[design.cost_place]) or nil
  case.values = table.move(values, 1, #design.reported, 1, {})
  case.evidence = design.explain and table.move(values, #design.reported + 1, #values, 1, {})
end

---@param design pcrun.Design
---@param comparison pcrun.Comparison
---@param cases table[] the comparison's
local function judge_cases(design, comparison, cases)
  local ran, baseline = {}, cases[comparison.baseline]
  for _, case in ipairs(cases) do
    if not case.error then
      table.insert(ran, case)
      for position, entry in ipairs(case.values) do
        local base = baseline and baseline ~= case and baseline.values[position]
        judge.entry(design, entry, base or nil, case.rounds)
      end
    end
  end
  design.call:note(warnings.effort(ran, tables.positions(ran)[baseline], design.effort.precision))
  design.call:note(comparison.control and warnings.control(cases[comparison.control]))
end

---@param design pcrun.Design
---@param index integer of the comparison
---@param line pcrun.Progress
---@param all table[] the result's cases so far, which are added to
local function run_comparison(design, index, line, all)
  local comparison, call, count =
    design.comparisons[index], design.call, design.effort.processes or 1
  local point = {}
  for key, value in pairs(comparison.subjects[1].point) do
    if key ~= call.options.compare and type(value) ~= "table" then
      point[key] = value
    end
  end
  -- Whatever `make` builds is built once, here, and not in each process.
  for _, subject in ipairs(comparison.subjects) do
    if subject:is_command() then
      call:note((subject:workload() --[[@as pcrun.Command]]).is_shell and THROUGH_SHELL or nil)
      line:draw_at_once()
    end
  end
  if call.options.together then
    require("pcrun.verb.bench.together-options").check(comparison.subjects, call.options)
    call:note(together_notes.SHARED)
  end
  local measured, failures = processes.run(design, comparison, line, function(process)
    line:begin(
      (index - 1) * count + process,
      line:is_drawn() and labels.case { params = point } or ""
    )
  end)

  local cases, answers, facts = {}, {}, {}
  for number, subject in ipairs(comparison.subjects) do
    local found = measured[number]
    if not (found or failures[number]) then
      return
    end
    local case = call:conclude(subject, found and found[1].info)
    if number == comparison.control then
      case.name, case.control = case.name .. " (control)", true
    end
    case.baseline = comparison.baseline
        and number ~= comparison.baseline
        and #all + comparison.baseline
      or nil
    if found then
      add_measured(design, case, found)
    else
      tables.merge(case, failures[number])
      case.values = ending.not_counted(design.reported, case.error)
    end
    cases[number], answers[number] = case, found and found[1].answer
    facts[number] = found and found[1].facts
  end
  judge_cases(design, comparison, cases)
  if not call.options.together then
    call:note(together_notes.suggestion(cases, facts))
  end
  if comparison.baseline and call.options.answers ~= false then
    call:note(warnings.answers(cases, answers))
  end
  call:note(objects.complete(comparison.subjects, cases))
  if comparison.removed then
    require("pcrun.verb.bench.suites").complete(design, comparison, cases, #all)
  end
  if call.options.latency then
    latency.add(design, cases, comparison.baseline, measured)
  end
  if design.explain then
    require("pcrun.verb.bench.explain").complete(design, cases, comparison.baseline, measured)
  end
  call:note(placement_note(comparison, cases, count, call.seed))
  tables.append(all, cases)
end

---@param design pcrun.Design
---@param cases table[]
---@return pcrun.Result
local function conclude(design, cases)
  local call = design.call
  if call.wants_rates then
    rates.add(cases, design.threshold, call.options.apart)
  end
  provider.finish(cases)
  call:note(warnings.optimised_away(cases))
  local fits = growth.fit(cases, call.options.complexity)
  call:note(tables.map(fits or {}, growth.note))
  return result.new {
    kind = "bench",
    seed = call.seed,
    paired = true,
    together = call.options.together or nil,
    repository = call.options.revisions and call.options.revisions.repository,
    confidence = 1 - policy.ALPHA,
    threshold = design.threshold,
    cases = cases,
    complexity = fits,
    notes = call.notes,
  }
end

---@param design pcrun.Design
---@return table[] cases
local function run_comparisons(design)
  local cases = {}
  local _ <close> = interrupt.catch() --[[@as any]]
  local _ <close> = design.call:pin()
  local line <close> = progress.new(#design.comparisons * (design.effort.processes or 1))
  for index = 1, #design.comparisons do
    if not interrupt.caught() then
      local _ <close> = stopped.guard(design.comparisons[index].subjects, cases, function()
        return conclude(design, cases)
      end)
      run_comparison(design, index, line, cases)
    end
  end
  return cases
end

---@param comparison pcrun.Comparison
---@return boolean
local function has_pair(comparison)
  local count = #comparison.subjects + #(comparison.removed or {})
  return comparison.baseline ~= nil and count > (comparison.control and 2 or 1)
end

---@param spec table|function a workload, or workloads and options by name
---@return pcrun.Result
function bench.bench(spec)
  local design = design_of.read(spec)
  local call = design.call
  if call.options.latency then
    latency.check(design)
  end
  if design.explain and not tables.filter(design.comparisons, has_pair)[1] then
    errors.raise "there is no difference to explain: that takes two cases, one of them the baseline"
  end
  local gate = call.options.fail_if and require "pcrun.verb.bench.gate"
  local gates = gate and gate.parse(call.options.fail_if)
  if gate then
    if call.options.together then
      require("pcrun.verb.bench.together-options").check_gates(gates, design.reported)
    end
    local values =
      tables.append({}, design.reported, call.options.latency and latency.values() or nil)
    gate.check(gates, values, tables.filter(design.comparisons, has_pair)[1] ~= nil)
  end

  local cases = run_comparisons(design)
  if not cases[1] then
    interrupt.check()
  elseif interrupt.caught() then
    call:note "interrupted: these are the rounds that finished"
  else
    call:check_parameters()
  end
  local compared = conclude(design, cases)
  if gate and not interrupt.caught() then
    gate.enforce(gates, compared)
  end
  return compared
end

return bench
