-- What a call of pc.bench asks for: which cases run side by side, and what is counted.

local budget = require "pcrun.verb.bench.budget"
local calls = require "pcrun.run.call"
local counting = require "pcrun.verb.bench.counting"
local errors = require "pcrun.base.errors"
local policy = require "pcrun.verb.bench.policy"
local provider = require "pcrun.measure.provider"
local share = require "pcrun.base.share"
local stopping = require "pcrun.statistics.stopping"
local tables = require "pcrun.base.tables"

local design = {}

local OPTIONS = {
  apart = "boolean",
  baseline = "string|number|boolean",
  complexity = "string",
  compare = "string",
  control = "boolean",
  explain = "boolean",
  has = "function",
  threshold = "string|number",
  fail_if = "string|table",
  answers = "boolean",
  ignore_failure = "boolean",
  inherit = "boolean",
  latency = "boolean",
  revisions = "table",
  together = "boolean",
}

---Cases that are interleaved with one another.
---@class pcrun.Comparison
---@field subjects pcrun.Subject[]
---@field baseline integer? its place among them
---@field control integer? likewise
---@field added table<pcrun.Subject, true>? under `has`, those that the baseline lacks
---@field removed pcrun.Subject[]? those that only it has, which are not run

---@class pcrun.Design: pcrun.BenchCounting
---@field call pcrun.Call
---@field effort pcrun.Effort
---@field events string|table as given, or the default
---@field evidence string[]? events that are counted for `explain`
---@field explain pcrun.ExplainPlan?
---@field comparisons pcrun.Comparison[]
---@field threshold number
---@field alpha number for a value's interval
---@field change_alpha number for a ratio's, shared out among all the pairs

---Joins the points that differ only in the key `compare`, or under `apart` splits each.
---@param call pcrun.Call
---@return pcrun.Subject[][]
local function groups_of(call)
  local key, axes = call.options.compare, call.options.sweep or {}
  if call.options.apart then
    call:refuse({ "compare", "baseline", "has" }, "'apart' compares nothing, so it takes no '%s'")
    return tables.map(tables.append({}, table.unpack(call.points)), function(subject)
      return { subject }
    end)
  elseif not key then
    return call.points
  elseif not axes[key] then
    errors.raise("compare: '%s' is not swept%s", key, errors.hint(key, tables.keys(axes)))
  end
  local groups, stride = {}, 1
  for _, other in ipairs(tables.keys(axes)) do
    stride = other > key and stride * #axes[other] or stride
  end
  for index, subjects in ipairs(call.points) do
    local number = (index - 1) // (stride * #axes[key]) * stride + (index - 1) % stride + 1
    groups[number] = tables.append(groups[number] or {}, subjects)
  end
  return groups
end

---@param subjects pcrun.Subject[]
---@param wanted string|number|boolean?
---@return integer?
local function baseline_among(subjects, wanted)
  if type(wanted) == "number" then
    return errors.check_integer("baseline", wanted, 1, #subjects)
  elseif type(wanted) ~= "string" then
    return wanted ~= false and 1 or nil
  end
  local names = {}
  for index, subject in ipairs(subjects) do
    if
      subject.name == wanted or not subject.given.is_named and subject:workload().name == wanted
    then
      return index
    end
    names[index] = subject.name
  end
  errors.unknown("baseline", wanted, names)
end

---@param call pcrun.Call
---@return pcrun.Comparison[] comparisons
---@return integer pair_count
local function comparisons_of(call)
  local comparisons, pair_count, options = {}, 0, call.options
  if options.control and options.baseline == false then
    errors.raise "'control' repeats the baseline, so it needs one"
  end
  for index, group in ipairs(groups_of(call)) do
    local comparison = { subjects = group, baseline = baseline_among(group, options.baseline) }
    if options.has then
      comparison =
        require("pcrun.verb.bench.suites").comparison(group, comparison.baseline, options.has)
    end
    local subjects = comparison.subjects
    if options.control and comparison.baseline then
      comparison.control = #subjects + 1
      subjects[comparison.control] = subjects[comparison.baseline]
    end
    comparisons[index], pair_count =
      comparison, pair_count + (comparison.baseline and #subjects - 1 or 0)
  end
  return comparisons, pair_count
end

---@param call pcrun.Call
---@param subjects pcrun.Subject[] those of its first comparison
---@return string
local function default_events(call, subjects)
  for _, subject in ipairs(subjects) do
    if subject:is_command() then
      return provider.bench_command_events
    end
  end
  local is_manual = tables.filter(call.points[1], function(subject)
    return subject.given.has_manual_time
  end)[1]
  return provider.bench_events .. (is_manual and ",manual-time" or "")
end

---@param spec any pc.bench's table
---@return pcrun.Design
function design.read(spec)
  local call = calls.read("pc.bench", spec, OPTIONS, budget.OPTIONS)
  local options = call.options
  if not call.points[1][1] then
    errors.raise "pc.bench needs a workload, as in pc.bench { old, new }"
  end
  local key, axes = options.complexity, options.sweep or {}
  if key and not axes[key] then
    errors.raise("complexity: '%s' is not swept%s", key, errors.hint(key, tables.keys(axes)))
  end
  local effort = budget.read(options)
  local alpha = effort.precision and stopping.alpha(policy.ALPHA) or policy.ALPHA
  local comparisons, pair_count = comparisons_of(call)
  local self = {
    call = call,
    effort = effort,
    events = options.events or default_events(call, comparisons[1].subjects),
    comparisons = comparisons,
    threshold = share.check("threshold", options.threshold or policy.THRESHOLD),
    alpha = alpha,
    change_alpha = alpha / math.max(1, pair_count),
  }
  if options.together then
    self.events = require("pcrun.verb.bench.together-options").events(options.events)
  end
  local explaining = options.explain and require "pcrun.verb.bench.explain.plan"
  self.evidence = explaining and explaining.evidence() or nil
  tables.merge(self, counting.plan(self.events, self.evidence))
  self.explain = explaining and explaining.choose(call, self.reported) or nil
  call:note(options.revisions and options.revisions.notes)
  call:note(self.plan.notes)
  return self
end

return design
