-- Comparisons in which a workload is missing from some of the builds, as `has` tells.

local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local labels = require "pcrun.result.labels"
local tables = require "pcrun.base.tables"

local suites = {}

local REMOVED = "removed since the baseline"

---The comparison of those subjects that exist.
---@param subjects pcrun.Subject[]
---@param baseline integer? a place among them
---@param has fun(workload: pcrun.Workload, params: table): boolean
---@return pcrun.Comparison
function suites.comparison(subjects, baseline, has)
  local present, added, removed, base = {}, {}, {}, subjects[baseline]
  for _, subject in ipairs(subjects) do
    local is_expected = base and has(base.given, subject.point)
    if has(subject.given, subject.point) then
      table.insert(present, subject)
      added[subject] = base and not is_expected or nil
    elseif is_expected then
      table.insert(removed, subject)
    end
  end
  if not present[1] then
    errors.raise("'has' leaves nothing to run at %s", labels.case { params = subjects[1].point })
  end
  baseline = tables.positions(present)[base]
  return { subjects = present, baseline = baseline, added = added, removed = removed }
end

---Marks the cases that were added, and appends one with no values for each that was removed, so
---that no gate overlooks it.
---@param design pcrun.Design
---@param comparison pcrun.Comparison
---@param cases table[] the comparison's
---@param earlier integer how many of the result's cases come before them
function suites.complete(design, comparison, cases, earlier)
  local function note(subject, what)
    local point = labels.case { params = subject.point }
    design.call:note(("%s %s: %s"):format(what, subject.name, point))
  end
  for number, subject in ipairs(comparison.subjects) do
    if comparison.added[subject] then
      cases[number].added = true
      note(subject, "added in")
    end
  end
  for _, subject in ipairs(comparison.removed) do
    local baseline = cases[comparison.baseline]
    local own = design.call:conclude(subject).params
    table.insert(cases, {
      name = subject.name,
      params = tables.merge({}, baseline and baseline.params, own),
      revision = subject.given.revision and tables.merge({}, subject.given.revision),
      removed = true,
      baseline = baseline and earlier + comparison.baseline,
      values = ending.not_counted(design.reported, REMOVED),
    })
    note(subject, "removed from")
  end
end

return suites
