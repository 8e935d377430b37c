-- `explain`: gives a comparison's cases their profiles, and says what made each differ.

local blame = require "pcrun.verb.bench.explain.blame"
local code = require "pcrun.verb.bench.explain.code"
local division = require "pcrun.verb.bench.explain.division"
local finish = require "pcrun.measure.sampler.finish"
local instructions = require "pcrun.verb.bench.explain.instructions"
local interrupt = require "pcrun.base.interrupt"
local judge = require "pcrun.verb.bench.judge"
local names = require "pcrun.verb.bench.explain.names"
local new_case = require("pcrun.result.case").new
local provider = require "pcrun.measure.provider"
local request = require "pcrun.measure.sampler.request"
local sampling = require "pcrun.verb.bench.explain.sampling"
local source = require "pcrun.verb.bench.explain.source"
local student = require "pcrun.statistics.student"
local tables = require "pcrun.base.tables"

local explain = {}

---What a report says of one case. It is plain data, and is saved.
---@class pcrun.Explanation
---@field causes pcrun.Blamed[] each with a `listing`, in place of its `lines`
---@field unexplained number the rest of the difference, for an iteration
---@field waiting number? the change in time off the CPU, which is part of that
---@field unsampled number? and that in the kernel, where it may not be sampled
---@field kernel pcrun.Cause?
---@field code pcrun.CodeChange?
---@field diffs pcrun.FileChange[]

local MOST_BATCHES, MOST_CAUSES, MOST_LISTINGS = 20, 10, 3

-- Time is divided as it is, if at least this share of it was spent on the CPU.
local BUSY = 0.97

---Whole rounds make a batch, since a round may have phases. With several processes each is one.
---@param of_processes pcrun.ExplainedRun[][]
---@return integer[]
local function edges_of(of_processes)
  local ends, offset = {}, 0
  for _, runs in ipairs(of_processes) do
    for _, run in ipairs(runs) do
      for _, time in ipairs(of_processes[2] and {} or run.ends) do
        table.insert(ends, offset + time)
      end
      run.time = run.ends[#run.ends] -- so that the next run starts after this one's last sample
      offset = offset + run.time
    end
    if of_processes[2] and runs[1] then
      table.insert(ends, offset)
    end
  end
  local edges, count = {}, math.min(#ends, MOST_BATCHES)
  for batch = 1, count do
    edges[batch] = ends[batch * #ends // count]
  end
  return edges
end

---@param design pcrun.Design
---@param case table
---@param measured pcrun.Measured[]
local function add_profile(design, case, measured)
  local of_processes = tables.map(tables.column(measured, "sampled"), sampling.runs_in)
  local edges, runs, iterations = edges_of(of_processes), {}, 0
  for _, run in ipairs(tables.append({}, table.unpack(of_processes))) do
    -- Only the way back to the user's code is needed, and not the whole of a stack.
    tables.merge(run.faults or {}, { truncated = 0, too_deep = 0 })
    run.time_on_cpu = nil -- the report speaks of waiting itself
    runs[#runs + 1], iterations = run, iterations + run.iterations
  end
  local entry = case.values[design.explain.value]
  if not (runs[1] and entry.value) then
    return
  end
  iterations = require("pcrun.run.call").unbatched(iterations, case.batch)
  local own = { name = case.name, params = case.params, iterations = iterations }
  local profile = finish(request.read(design.explain.options), { cases = { own } }, runs)
  design.call:note(profile.notes)
  case.profile = profile
  case.sampled = { value = entry.name, alpha = design.change_alpha }
  local is_exact = sampling.is_exact(design.explain.options)
  case.sampled.edges = is_exact and {} or edges
  local is_of_all_rounds = not provider.takes_samples and iterations >= case.iterations
  if is_exact and not is_of_all_rounds and entry.max then
    case.sampled.spread = entry.max - entry.min
  end
end

---@param case table
---@param name string
---@return any entry nil if it has no value
local function measured_entry(case, name)
  return tables.filter(tables.append({}, case.values, case.evidence), function(entry)
    return entry.name == name and entry.value
  end)[1]
end

---Samples see only time on the CPU, so that is what is divided if the cases also waited.
---@param design pcrun.Design
---@param cases table[] those that were sampled
---@return string name
local function value_to_divide(design, cases)
  local name = cases[1].sampled.value
  for _, case in ipairs(design.reported[design.explain.value].source == "clock" and cases or {}) do
    local wall, cpu = measured_entry(case, name), measured_entry(case, "task-clock")
    if cpu and cpu.value < BUSY * wall.value then
      return "task-clock"
    elseif cpu and BUSY * cpu.value > 1.1 * wall.value then
      design.call:note "several threads ran at once, so time is divided by their shares of CPU time"
    end
  end
  return name
end

---The standard error of an entry's difference from its baseline's.
---@param design pcrun.Design
---@param entry pcrun.Entry
---@param base pcrun.Entry
---@return number?
local function error_of(design, entry, base)
  local change, reach = entry.change or {}, nil
  if change.low and change.high then
    reach = base.value * math.max(change.high - change.ratio, change.ratio - change.low)
  elseif entry.low and base.low then
    reach = math.sqrt((entry.high - entry.value) ^ 2 + (base.high - base.value) ^ 2)
  end
  return reach and reach / student.critical(design.change_alpha, 2 * MOST_BATCHES)
end

---A clock counts time in the kernel even where that may not be sampled.
---@param trigger pcrun.Trigger
---@return boolean
local function is_partial(trigger)
  return trigger.name == "cpu-clock" and trigger.levels == "user"
end

---@param case table
---@param name string
---@return number
local function amount_of(case, name)
  local profile = case.profile
  local trigger = profile.triggers[1]
  if not provider.takes_samples then
    return trigger.weight / profile.cases[1].iterations
  end
  local counted = is_partial(trigger) and profile:get(trigger.name)
  local covered = counted and math.min(1, trigger.weight / math.max(1, counted)) or 1
  return trigger.weight > 0 and measured_entry(case, name).value * covered or 0
end

---@param matched pcrun.Code
---@param cause pcrun.Blamed?
---@return pcrun.MatchedFunction? the new build's function that holds most of it
local function holder_of(matched, cause)
  local weights, best = {}, nil
  for _, part in ipairs(matched.parts) do
    if part.side == 2 and cause and part.origin.within.name == cause.name then
      local holder = code.outermost(part.origin).within
      weights[holder] = (weights[holder] or 0) + part.weight
      best = weights[holder] > (weights[best] or 0) and holder or best
    end
  end
  return best
end

---@param matched pcrun.Code
---@param entry pcrun.Entry
---@param causes pcrun.Blamed[]
---@return pcrun.CodeChange?
local function code_change_of(matched, entry, causes)
  local direction = blame.direction(entry)
  local cause = tables.filter(causes, function(each)
    return not direction or blame.direction(each) == direction
  end)[1]
  if not (cause or direction) then
    return nil
  end
  local holder = holder_of(matched, cause)
  -- Ctrl-C stops objdump with an error, which must not cost the rounds that finished.
  local is_done, found = pcall(instructions.compare, matched.division, holder and holder.symbol)
  if not is_done and interrupt.caught() then
    return nil
  elseif not is_done then
    error(found, 0)
  end
  if found and holder and holder.name ~= cause.name then
    found.holds = cause.name
  end
  return found
end

---@param design pcrun.Design
---@param old pcrun.Case
---@param new pcrun.Case
---@return pcrun.Explanation
local function explanation_of(design, old, new)
  local divided = division.new(design, old, new)
  local matched = code.new(divided)
  local sources = source.find(matched)
  matched.diffs = source.diffs(matched:file_pairs(), sources)
  local entry, causes = new:entry(new.sampled.value), blame.of(matched)
  local found = { causes = table.move(causes, 1, MOST_CAUSES, 1, {}), diffs = matched.diffs }
  found.unexplained = entry.value - old:get(entry.name)
  for place, cause in ipairs(found.causes) do
    found.unexplained = found.unexplained - cause.change.value
    local file = place <= MOST_LISTINGS and sources[2][cause.file]
    if file then
      local diff = matched:diff_of(2, cause.file)
      local hunks = diff and diff.hunks or source.hunks_across(file.path, old, new)
      cause.listing = source.listing(cause, file.path, hunks)
      cause.is_source_newer = file.is_newer
    end
    cause.lines = nil
    if cause.name == names.NAMELESS then
      design.call:note "some code has no names, and so is one row; build with -g, and do not strip"
    end
  end
  local kernel = tables.filter(matched.parts, function(part)
    return part.spot.within.object == "[kernel]"
  end)
  found.kernel = kernel[1] and divided:estimate({ name = "[kernel]" }, kernel, 1)
  found.code = code_change_of(matched, entry, causes)
  local is_speed = entry.unit == "ns" or entry.name:find "cycles"
  if found.code and (new.processes or not is_speed) then
    found.code.has_moved = nil -- it cannot be the cause
  end
  return found
end

---The parts of a difference in time that samples cannot see.
---@param old table
---@param new table
---@param name string of the value that was divided
local function add_unseen(old, new, name)
  local function difference(of)
    return measured_entry(new, of).value - measured_entry(old, of).value
  end
  if name ~= new.sampled.value then
    new.explanation.waiting = difference(new.sampled.value) - difference(name)
  end
  if is_partial(new.profile.triggers[1]) then
    new.explanation.unsampled = difference(name) - (new.sampled.amount - old.sampled.amount)
  end
end

---@param design pcrun.Design
---@param cases table[] one comparison's, judged
---@param baseline integer?
---@param measured table<integer, pcrun.Measured[]>
function explain.complete(design, cases, baseline, measured)
  local old = cases[baseline] or {}
  for number, case in ipairs(cases) do
    for position, entry in ipairs(case.evidence or {}) do
      local base = case ~= old and old.evidence and old.evidence[position] or nil
      judge.entry(design, entry, base, case.rounds)
    end
    if measured[number] and not case.error then
      add_profile(design, new_case(case), measured[number])
    end
  end
  local sampled = tables.filter(cases, function(case)
    return case.sampled
  end)
  local name = sampled[1] and value_to_divide(design, sampled)
  for _, case in ipairs(sampled) do
    case.sampled.amount = amount_of(case, name)
  end
  for _, case in ipairs(old.sampled and sampled or {}) do
    if case ~= old then
      case.sampled.error = error_of(design, measured_entry(case, name), measured_entry(old, name))
      case.explanation = explanation_of(design, old, case)
      add_unseen(old, case, name)
    end
  end
end

return explain
