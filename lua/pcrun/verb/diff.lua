-- pc.diff: compares results that were measured at different times.

local batches = require "pcrun.statistics.batches"
local change = require "pcrun.statistics.change"
local errors = require "pcrun.base.errors"
local gate = require "pcrun.verb.bench.gate"
local geometry = require "pcrun.measure.simulate.geometry"
local json = require "pcrun.base.json"
local labels = require "pcrun.result.labels"
local matching = require "pcrun.result.matching"
local numbers = require "pcrun.base.numbers"
local policy = require "pcrun.verb.bench.policy"
local result = require "pcrun.result"
local share = require "pcrun.base.share"
local student = require "pcrun.statistics.student"
local tables = require "pcrun.base.tables"

local per_unit = require("pcrun.result.case").per

local diff = {}

---@class pcrun.DiffedRun
---@field file string?
---@field date string?
---@field commit { hash: string, dirty: boolean? }?

local OF_PROFILES = {
  by = "string|table",
  on = "string",
  symbol = "string",
  program = "string",
  state = "string",
  thread = "string|number",
  from = "string",
  to = "string",
}
local OPTIONS = tables.merge({ threshold = "string|number", fail_if = "string|table" }, OF_PROFILES)

local UNPAIRED = "unpaired: the two were measured at different times, so whatever else changed on "
  .. "the machine is in the difference too; pc.bench and pcrun bench compare side by side"

---@param side any a result, a list of them, or a file's name
---@return pcrun.Result[]
local function results_of(side)
  local results = type(side) == "string" and require("pcrun.result.file").read(side)
    or result.list_of(side)
  if not results then
    errors.raise("pc.diff takes two results or files, not %s", errors.describe(side))
  end
  return results --[[@as pcrun.Result[] ]]
end

local TOTALS = { "value", "low", "high", "mean", "stddev", "median", "min", "max" }

---A repeated count has a standard error, as a share of its value, in place of an interval.
---@param entry pcrun.Entry
---@param runs integer?
local function add_interval(entry, runs)
  local spread = tonumber(entry.spread) or entry.value == 0 and not entry.metric and 0
  if entry.value and spread and (runs or 0) >= policy.FEWEST_ROUNDS then
    local freedom = math.min(runs or 0, batches.MOST) - 1
    local reach = student.critical(policy.ALPHA, freedom) * math.abs(spread * entry.value)
    entry.low, entry.high = entry.value - reach, entry.value + reach
  end
end

---A copy for one iteration, with no comparison left from its own run.
---@param owner pcrun.Result
---@param case pcrun.Case
---@param saved pcrun.Entry
---@return pcrun.Entry
local function entry_of(owner, case, saved)
  local entry = tables.merge({}, saved)
  add_interval(entry, math.tointeger(case.runs))
  if
    owner.kind == "count"
    and (case.iterations or 1) > 1
    and per_unit(owner, case, entry, "iteration")
  then
    for _, field in ipairs(TOTALS) do
      entry[field] = type(entry[field]) == "number" and entry[field] / case.iterations or nil
    end
  end
  -- Simulated rounds differ only by their seeds, which the other run will have had too.
  if entry.status == "simulated" then
    entry.low, entry.high = entry.value, entry.value
  end
  entry.change = nil
  return entry
end

---Copies of the cases that are not controls.
---@param results pcrun.Result[]
---@return pcrun.Case[]
local function cases_of(results)
  local cases = {}
  for _, each in ipairs(results) do
    for _, original in ipairs(each.cases) do
      if not original.control then
        local case = tables.merge({}, original)
        case.baseline, case.parts = nil, nil
        case.profile, case.sampled, case.evidence, case.explanation = nil, nil, nil, nil
        case.values = tables.map(original.values, function(saved)
          return entry_of(each, original, saved)
        end)
        table.insert(cases, case)
      end
    end
  end
  return cases
end

---An entry's interval at `alpha`, allowing for as much drift between runs as it showed in its own.
---@param case pcrun.Case
---@param entry pcrun.Entry
---@param alpha number
---@return pcrun.Estimate
local function estimate(case, entry, alpha)
  local count = math.tointeger(case.processes or case.rounds or case.runs) or batches.MOST
  local freedom = math.max(1, math.min(count, batches.MOST) - 1)
  local t = student.critical(alpha, freedom)
  local stretch = t / student.critical(policy.ALPHA, freedom)
  local drift = t * (tonumber(entry.drift) or 0) * entry.value
  local function reach(bound)
    return math.sqrt((stretch * (bound - entry.value)) ^ 2 + drift ^ 2)
  end
  return {
    value = entry.value,
    low = entry.value - reach(entry.low),
    high = entry.value + reach(entry.high),
  }
end

---@param old pcrun.Entry
---@param new pcrun.Entry
local function check_alike(old, new)
  -- Clocks ignore levels.
  if old.levels and new.levels and old.levels ~= new.levels and new.unit ~= "ns" then
    local advice = "cannot compare %s: the old counted %s and the new %s; count both as '%s:u'"
    errors.raise(advice, new.name, old.levels, new.levels, new.name)
  elseif (old.status == "simulated") ~= (new.status == "simulated") then
    errors.raise("cannot compare %s: one was simulated and the other measured", new.name)
  elseif old.unit ~= new.unit then
    local units = "cannot compare %s: the old is in %s and the new in %s"
    errors.raise(units, new.name, old.unit or "counts", new.unit or "counts")
  end
end

---@param match pcrun.Match with both sides
---@param alpha number
---@param threshold number
---@return integer shared how many values both have
local function compare(match, alpha, threshold)
  local old_entries, shared = {}, 0
  for _, entry in ipairs(match.old.values) do
    old_entries[entry.name] = old_entries[entry.name] or entry
  end
  for _, new in ipairs(match.new.values) do
    local old = old_entries[new.name]
    shared = shared + (old and 1 or 0)
    if old and old.value and new.value then
      check_alike(old, new)
      if old.low and old.high and new.low and new.high then
        local before, after = estimate(match.old, old, alpha), estimate(match.new, new, alpha)
        new.change = change.unpaired(before, after, threshold)
      else
        new.change = change.unjudged(old.value, new.value, "there is no interval to judge by")
      end
    end
  end
  return shared
end

---Gives each case a record for any value that only the other has, so that no gate overlooks it.
---@param case pcrun.Case
---@param other pcrun.Case
---@param side string
local function add_missing(case, other, side)
  local has = tables.positions(tables.column(case.values, "name"))
  for _, entry in ipairs(other.values) do
    if not has[entry.name] then
      local reason = ("%s: %s"):format(
        entry.name,
        case.error or ("not in the " .. side .. " results")
      )
      table.insert(case.values, { name = entry.name, status = "not-counted", reason = reason })
    end
  end
end

---@param old pcrun.Result
---@param new pcrun.Result
---@return string?
local function compare_machines(old, new)
  local keys, differences = tables.merge({}, old.machine, new.machine), {}
  -- The memory that a kernel reports varies a little from one boot to the next.
  keys.memory = nil
  for _, key in ipairs(tables.keys(keys)) do
    local a, b = old.machine[key], new.machine[key]
    -- Another tool's file says less of its machine.
    local is_unknown = a == nil and rawget(old, "tool") or b == nil and rawget(new, "tool")
    if not is_unknown and json.encode(a) ~= json.encode(b) then
      local is_short = a ~= nil and b ~= nil and type(a) ~= "table" and type(b) ~= "table"
      differences[#differences + 1] = is_short and ("%s %s and %s"):format(key, a, b) or key
    end
  end
  return differences[1] and "warning: the machines differ, in " .. table.concat(differences, "; ")
end

---@param side pcrun.Result
---@param name string
---@return string?
local function simulated_cache(side, name)
  local found = rawget(side, "simulation")
  for _, key in ipairs { "caches", name } do
    found = type(found) == "table" and found[key] or nil
  end
  if type(found) == "table" and type(found.bytes) == "number" then
    return ("%s:%s:%s"):format(numbers.quantity(found.bytes, "B"), found.ways, found.line)
  end
end

---@param old pcrun.Result
---@param new pcrun.Result
---@return string?
local function compare_simulations(old, new)
  local differences = {}
  for _, name in ipairs(geometry.NAMES) do
    local a, b = simulated_cache(old, name), simulated_cache(new, name)
    if a and b and a ~= b then
      table.insert(differences, ("%s %s and %s"):format(name, a, b))
    end
  end
  local text = "warning: the simulated caches differ, in %s; misses are comparable only under the "
    .. "same --simulate-cache"
  return differences[1] and text:format(table.concat(differences, "; "))
end

---Simulated counts are taken as exact, but what a workload does once a call is shared by an epoch.
---@param match pcrun.Match with both sides
---@return string?
local function compare_epochs(match)
  local a, b = math.tointeger(match.old.epoch), math.tointeger(match.new.epoch)
  local text = "warning: %s: epochs of %d and %d iterations share fixed costs differently; "
    .. "give both runs the same 'iterations'"
  return a and b and a ~= b and text:format(labels.filled(match.new), a, b) or nil
end

---What a reader found amiss in another tool's file bears on any comparison with it.
---@param sides pcrun.Result[]
---@return string[]
local function readers_warnings(sides)
  local warnings = {}
  for _, side in ipairs(sides) do
    for _, note in ipairs(rawget(side, "tool") and side.notes or {}) do
      warnings[#warnings + 1] = note:find "^warning: " and note or nil
    end
  end
  return tables.distinct(warnings)
end

---@param matches pcrun.Match[]
---@param notes string[]
---@return pcrun.Case[]
local function lay_out(matches, notes)
  local cases, key = {}, "run"
  for _, match in ipairs(matches) do
    key = ((match.old or match.new).params or {}).run ~= nil and "diff" or key
  end
  for _, match in ipairs(matches) do
    local old, new = match.old, match.new
    if old then
      new = new or { name = old.name, params = old.params, values = {} }
      add_missing(new, old, "new")
      add_missing(old, new, "old")
      old.params = tables.merge({}, old.params)
      cases[#cases + 1], old.params[key] = old, "old"
      new.baseline = #cases
    else
      notes[#notes + 1] = labels.filled(new --[[@as table]]) .. ": only in the new results"
    end
    ---@cast new -nil
    new.params = tables.merge({}, new.params)
    cases[#cases + 1], new.params[key] = new, "new"
  end
  return cases
end

---@param old pcrun.Result[]
---@param new pcrun.Result[]
---@param threshold number
---@return pcrun.Result
local function diff_cases(old, new, threshold)
  local matches, note = matching.match(cases_of(old), cases_of(new))
  local notes, shared, failed = { UNPAIRED, note }, 0, false
  notes[#notes + 1] = compare_machines(old[1], new[1])
  notes[#notes + 1] = compare_simulations(old[1], new[1])
  tables.append(notes, readers_warnings(tables.append({}, old, new)))
  if rawget(old[1], "together") ~= rawget(new[1], "together") then
    table.insert(notes, "warning: only one ran its commands together, which makes each cost more")
  end
  local simulation = rawget(new[1], "simulation")
  for _, match in ipairs(matches) do
    if match.old and match.new then
      shared = shared + compare(match, policy.ALPHA / #matches, threshold)
      if simulation then
        notes[#notes + 1] = compare_epochs(match)
      end
      failed = failed or match.old.error ~= nil or match.new.error ~= nil
    end
  end
  if shared == 0 and not failed then
    errors.raise "the two have no event in common"
  end
  return result.new {
    kind = "bench",
    paired = false,
    confidence = 1 - policy.ALPHA,
    threshold = threshold,
    machine = new[1].machine,
    simulation = simulation,
    cases = lay_out(matches, notes),
    notes = notes,
  }
end

---What tells a reader which run one side was.
---@param side any as it was given
---@param first pcrun.Result
---@return pcrun.DiffedRun
local function run_of(side, first)
  local date = rawget(first, "date")
  return {
    file = type(side) == "string" and side or nil,
    date = type(date) == "string" and date or nil,
    commit = rawget(first, "commit"),
  }
end

---Also `pc.diff { old, new, option = ... }`.
---@param old pcrun.Result|pcrun.Result[]|string
---@param new pcrun.Result|pcrun.Result[]|string?
---@param options { threshold: string|number?, fail_if: string|string[]?, [string]: any }?
---@return pcrun.Result
function diff.diff(old, new, options)
  if new == nil and type(old) == "table" and #old == 2 then
    old, new, options = old[1], old[2], old --[[@as table]]
  end
  options = options or {}
  errors.check_options("pc.diff", options, OPTIONS)
  local gates = gate.parse(options.fail_if or {})
  local before, after = results_of(old), results_of(new)
  for _, each in ipairs(tables.append({}, before, after)) do
    if each.kind ~= before[1].kind then
      errors.raise("cannot compare a %s result with a %s result", before[1].kind, each.kind)
    end
  end
  if before[1].kind == "profile" then
    if #before + #after > 2 or gates[1] then
      errors.raise "profiles are compared one with one, and take no gates"
    end
    local difference =
      require("pcrun.profile.diff").diff(before[1] --[[@as any]], after[1] --[[@as any]], options)
    difference.before, difference.after = run_of(old, before[1]), run_of(new, after[1])
    return difference
  end
  for _, name in ipairs(tables.keys(OF_PROFILES)) do
    if options[name] then
      errors.raise(
        "%s is for profiles, not %s",
        errors.option(name),
        result.KINDS[before[1].kind].noun
      )
    end
  end
  local threshold = share.check("threshold", options.threshold or policy.THRESHOLD)
  local compared = diff_cases(before, after, threshold)
  compared.before, compared.after = run_of(old, before[1]), run_of(new, after[1])
  if gates[1] then
    gate.enforce(gates, compared)
  end
  return compared
end

return diff
