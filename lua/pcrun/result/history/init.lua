-- pc.history: saved results as one series for each case and machine, with its steps.

local changes = require "pcrun.result.history.changes"
local errors = require "pcrun.base.errors"
local escape = require "pcrun.base.escape"
local labels = require "pcrun.result.labels"
local machines = require "pcrun.result.history.machines"
local matching = require "pcrun.result.matching"
local points = require "pcrun.result.history.points"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

local history = {}

---@class pcrun.HistorySeries
---@field name string the case, with its parameters
---@field params table<string, any>?
---@field machine string
---@field value string the name of the value
---@field unit string?
---@field better "lower"|"higher"?
---@field simulated boolean
---@field runs integer
---@field points pcrun.HistoryPoint[] oldest first
---@field notes string[]
---@field steps pcrun.Step[]?
---@field tested boolean? false if there are too few points to look for steps
---@field exact boolean? whether every change is a step
---@field noise number? the deviation between points, as a share

---@class pcrun.History
---@field series pcrun.HistorySeries[] those of one machine together
---@field notes string[]

---@class pcrun.HistoryOptions
---@field value string? by default each case's first that was ever measured
---@field filter string? text that a case's name must hold
---@field threshold number? the least step to keep, as a share
---@field hosts "auto"|"apart"|"together"?

---@class pcrun.HistoryRuns
---@field [integer] pcrun.HistoryRun
---@field case pcrun.Case as it is named
---@field how string the way of measuring, since costs differ between them
---@field machine string

local OPTIONS = { value = "string", filter = "string", threshold = "number", hosts = "string" }
local HOSTS = { "auto", "apart", "together" }

---What a result is, if it is not a plain measurement of whole runs.
---@param item pcrun.Result
---@return string?
local function unfit_kind(item)
  if item.kind == "profile" then
    return "profiles"
  elseif rawget(item, "paired") == false then
    return "diffs"
  end
  return item.cases[1] and item.cases[1].start and "intervals" or nil
end

---@param results pcrun.Result[]
---@param notes string[]
---@return pcrun.Result[]
local function those_that_fit(results, notes)
  local counts = {}
  local fit = tables.filter(results, function(item)
    local kind = unfit_kind(item)
    if kind then
      counts[kind] = (counts[kind] or 0) + 1
    end
    return not kind
  end)
  for _, kind in ipairs(tables.keys(counts)) do
    table.insert(notes, ("%s are left out: %d of the results"):format(kind, counts[kind]))
  end
  return fit
end

---Options that do not change what is measured, and how many words each takes.
local INCIDENTAL = {
  ["--rev"] = 1,
  ["--save"] = 1,
  ["--meta"] = 1,
  ["--format"] = 1,
  ["--output"] = 1,
  ["-o"] = 1,
  ["--fail-if"] = 1,
  ["--append"] = 0,
  ["--quiet"] = 0,
}

---A revision's case is named after the revision, so only the command line tells what it ran.
---@param item pcrun.Result
---@return string
local function name_across_revisions(item)
  local words, at, command = {}, 2, item.command or {}
  while command[at] do
    local flag, equals = command[at]:match "^([^=]*)(=?)"
    if not INCIDENTAL[flag] then
      table.insert(words, command[at])
    end
    at = at + 1 + (equals == "" and INCIDENTAL[flag] or 0)
  end
  return escape.shell(words)
end

---Each case but the controls, with the name and key that it has in every revision.
---@param item pcrun.Result
---@return { named: pcrun.Case, key: string, case: pcrun.Case }[]
local function cases_of(item)
  local by_revision, list = {}, {}
  for _, case in ipairs(item.cases) do
    local revision = type(case.revision) == "table" and case.revision or {}
    local name = tostring(revision.name)
    if not case.control then
      by_revision[name] = by_revision[name] or {}
      local named =
        { name = revision.name and name_across_revisions(item) or case.name, params = case.params }
      table.insert(by_revision[name], { named = named, case = case })
    end
  end
  for _, name in ipairs(tables.keys(by_revision)) do
    for index, key in ipairs(matching.keys(tables.column(by_revision[name], "named"), true)) do
      by_revision[name][index].key = key
    end
    tables.append(list, by_revision[name])
  end
  return list
end

---A revision's case was measured at that commit, whatever was checked out.
---@param item pcrun.Result
---@param case pcrun.Case
---@return pcrun.Commit?
local function commit_of(item, case)
  local revision = type(case.revision) == "table" and case.revision or {}
  if type(revision.commit) == "string" and revision.name ~= "work tree" then
    return case.commit or { hash = revision.commit }
  end
  return rawget(item, "commit")
end

---@param results pcrun.Result[]
---@param machine_of table<pcrun.Result, string>
---@return pcrun.HistoryRuns[] groups by machine, and then as they first appear
local function group(results, machine_of)
  local by_key, by_machine, groups = {}, {}, {}
  for number, item in ipairs(results) do
    local machine, how = machine_of[item], rawget(item, "together") and "together" or item.kind
    by_machine[machine] = by_machine[machine] or {}
    for _, each in ipairs(cases_of(item)) do
      local key = table.concat({ machine, how, each.key }, "\0")
      if not by_key[key] then
        by_key[key] = { case = each.named, how = how, machine = machine }
        table.insert(by_machine[machine], by_key[key])
      end
      local commit = commit_of(item, each.case)
      table.insert(
        by_key[key],
        { result = item, case = each.case, commit = commit, number = number }
      )
    end
  end
  for _, machine in ipairs(tables.keys(by_machine)) do
    tables.append(groups, by_machine[machine])
  end
  return groups
end

---The entry to follow, from the latest run that measured it.
---@param runs pcrun.HistoryRun[] in order
---@param asked string?
---@return pcrun.Entry?
local function model_of(runs, asked)
  local names, unmeasured = { asked }, nil
  for index = asked and 0 or #runs, 1, -1 do
    tables.append(names, tables.column(runs[index].case.values, "name"))
  end
  for _, name in ipairs(tables.distinct(names)) do
    for index = #runs, 1, -1 do
      local entry = points.entry(runs[index].case, name)
      if entry and entry.value then
        return entry
      end
      unmeasured = unmeasured or entry
    end
  end
  return unmeasured or not asked and { name = "no values", status = "not-counted" } or nil
end

---@param runs pcrun.HistoryRuns
---@return string
local function filled_name(runs)
  return labels.filled { name = runs.case.name, params = runs.case.params }
end

---@param runs pcrun.HistoryRuns
---@param model pcrun.Entry
---@return pcrun.HistorySeries
local function series_of(runs, model)
  local list, notes = points.of(runs, model)
  local name = filled_name(runs)
  return {
    name = name ~= "" and name or "unnamed",
    params = runs.case.params,
    machine = runs.machine,
    value = model.name,
    unit = model.unit,
    better = model.better or not model.metric and "lower" or nil,
    simulated = model.status == "simulated",
    runs = #runs,
    points = list,
    notes = notes,
  }
end

---Where one case was measured in several ways, says which each series is.
---@param list pcrun.HistorySeries[]
---@param ways table<pcrun.HistorySeries, string>
local function tell_apart(list, ways)
  local first, differs = {}, {}
  for _, line in ipairs(list) do
    local key = line.machine .. "\0" .. line.name
    first[key] = first[key] or ways[line]
    differs[key] = differs[key] or first[key] ~= ways[line]
  end
  for _, line in ipairs(list) do
    if differs[line.machine .. "\0" .. line.name] then
      line.name = ("%s (%s)"):format(line.name, ways[line])
    end
  end
end

---@param value pcrun.Result[]
---@param options pcrun.HistoryOptions?
---@return pcrun.History
function history.of(value, options)
  options = options or {}
  errors.check_options("pc.history", options, OPTIONS)
  if options.hosts and not tables.positions(HOSTS)[options.hosts] then
    errors.unknown("choice of hosts", options.hosts, HOSTS)
  end
  local results = result.list_of(value)
    or errors.raise("pc.history takes a list of results, not %s", errors.describe(value))
  local list, notes, ways, known, lacking = {}, {}, {}, {}, 0
  results = those_that_fit(results --[[@as pcrun.Result[] ]], notes)
  for _, runs in ipairs(group(results, machines.name(results, options.hosts or "auto", notes))) do
    if
      (labels.point(runs.case) .. "\0" .. filled_name(runs)):find(options.filter or "", 1, true)
    then
      points.sort(runs)
      local model = model_of(runs, options.value)
      if model then
        local line = series_of(runs, model)
        changes.find(line, options.threshold or 0)
        table.insert(list, line)
        ways[line] = runs.how
      else
        lacking = lacking + 1
        tables.append(known, tables.column(runs[#runs].case.values, "name"))
      end
    end
  end
  if lacking > 0 and not list[1] then
    errors.unknown("value", options.value, tables.distinct(known))
  elseif lacking > 0 then
    table.insert(notes, ("cases without %s are left out: %d"):format(options.value, lacking))
  end
  tell_apart(list, ways)
  return { series = list, notes = notes }
end

return history
