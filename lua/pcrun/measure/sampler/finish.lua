-- From sampled runs to a profile that has its notes.

local errors = require "pcrun.base.errors"
local notes = require "pcrun.measure.sampler.notes"
local profile = require "pcrun.profile"
local tables = require "pcrun.base.tables"
local totals = require "pcrun.measure.sampler.totals"

---@param run pcrun.SampledRun
---@return string
local function trigger_names(run)
  return table.concat(tables.column(run.triggers, "name"), ", ")
end

---@param request pcrun.Request
---@param fields { cases: table[], notes: string[]?, seed: integer? }
---@param runs pcrun.SampledRun[] in order
---@return pcrun.Profile
return function(request, fields, runs)
  local spent = {}
  for _, run in ipairs(runs) do
    if trigger_names(run) ~= trigger_names(runs[1]) or #run.columns ~= #runs[1].columns then
      local text = "one run could be sampled on %s but another on %s; sample them separately"
      errors.raise(text, trigger_names(runs[1]), trigger_names(run))
    end
    local case = fields.cases[run.case]
    case.values = totals.add(case.values, run.values)
    run.start = spent[run.case] or 0
    spent[run.case] = run.start + run.time
  end
  local made = profile.new(fields, runs)
  notes.add(made, request, runs)
  return made
end
