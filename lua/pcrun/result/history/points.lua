-- The runs of one case as points: one for each commit, in the order of the commits.

local series = require "pcrun.statistics.series"
local tables = require "pcrun.base.tables"

local per = require("pcrun.result.case").per

local points = {}

---@class pcrun.HistoryRun
---@field result pcrun.Result
---@field case pcrun.Case
---@field commit pcrun.Commit?
---@field number integer its place in the files

---@class pcrun.HistoryPoint
---@field label string the commit's short hash, with "+" if it was dirty, or else the run's time
---@field date string the commit's, or else the run's
---@field commit pcrun.Commit?
---@field values number[] of each run that has one, for an iteration
---@field value number? their median
---@field reason string? why there is none
---@field level number? the typical value between the steps on either side
---@field outlier boolean?

---@param run pcrun.HistoryRun
---@return any[]
local function rank_of(run)
  local commit, date = run.commit or {}, tostring(run.result.date or "")
  return { commit.date or date, commit.order or 0, commit.dirty and 1 or 0, date, run.number }
end

---@param runs pcrun.HistoryRun[]
function points.sort(runs)
  local ranks = {}
  for _, run in ipairs(runs) do
    ranks[run] = rank_of(run)
  end
  table.sort(runs, function(a, b)
    a, b = ranks[a], ranks[b]
    for index = 1, #a do
      if a[index] ~= b[index] then
        return a[index] < b[index]
      end
    end
    return false
  end)
end

---@param case pcrun.Case
---@param name string
---@return pcrun.Entry?
function points.entry(case, name)
  local alike
  for _, entry in ipairs(case.values) do
    if entry.name == name then
      return entry
    end
    alike = alike or entry.name:lower() == name:lower() and entry or nil
  end
  return alike
end

---A command that gives up early would otherwise look fast.
---@param case pcrun.Case
---@return boolean
local function ended_badly(case)
  return case.signal ~= nil or (case.exit or 0) ~= 0 or (case.failed_runs or 0) ~= 0
end

---@param run pcrun.HistoryRun
---@return pcrun.HistoryPoint
local function new_point(run)
  local commit, date = run.commit, tostring(run.result.date or "undated")
  local label = commit and commit.hash:sub(1, 7) .. (commit.dirty and "+" or "")
    or date:gsub("T", " "):gsub("Z$", "")
  return { label = label, date = commit and commit.date or date, commit = commit, values = {} }
end

---@param runs pcrun.HistoryRun[] in order
---@param model pcrun.Entry the value to follow, as it was last measured
---@return pcrun.HistoryPoint[]
---@return string[] notes
function points.of(runs, model)
  local list, by_hash, reasons, always_fails = {}, {}, {}, true
  for _, run in ipairs(runs) do
    always_fails = always_fails and (run.case.error ~= nil or ended_badly(run.case))
  end
  for _, run in ipairs(runs) do
    -- Uncommitted changes may differ from one run to the next.
    local key = run.commit and not run.commit.dirty and run.commit.hash or run
    if not by_hash[key] then
      by_hash[key] = new_point(run)
      table.insert(list, by_hash[key])
    end
    local point, entry, reason = by_hash[key], points.entry(run.case, model.name), nil
    if run.case.error or ended_badly(run.case) and not always_fails then
      reason = "failed"
    elseif not (entry and entry.value) then
      reason = entry and entry.status or "not asked for"
    elseif entry.unit ~= model.unit or entry.levels ~= model.levels then
      reason = "measured in another unit or at other levels"
    else
      table.insert(point.values, per(run.result, run.case, entry, "iteration") or entry.value)
    end
    if reason then
      point.reason, reasons[reason] = reason, (reasons[reason] or 0) + 1
    end
  end
  for _, point in ipairs(list) do
    if point.values[1] then
      point.value, point.reason = series.median(point.values), nil
    end
  end
  local notes = tables.map(tables.keys(reasons), function(reason)
    return ("no value in %d of %d runs: %s"):format(reasons[reason], #runs, reason)
  end)
  if always_fails and reasons.failed ~= #runs then
    table.insert(notes, "the command failed in every run")
  end
  return list, notes
end

return points
