-- pc.topdown: the tree of top-down analysis for this CPU, with each node's threshold.

local arithmetic = require "pcrun.event.metric.arithmetic"
local builtin = require "pcrun.event.metric.builtin"
local cpu_tables = require "pcrun.event.cpu-tables"
local errors = require "pcrun.base.errors"
local events = require "pcrun.event.table-events"
local folding = require "pcrun.event.metric.folding"
local machines = require "pcrun.event.pmus"
local metrics = require "pcrun.event.metric.vendor"
local tables = require "pcrun.base.tables"

local tree = {}

---@class pcrun.TopdownNode
---@field name string the same on every CPU that has it, as in backend_bound
---@field metric string as it is written in a list of events
---@field scale number the metric's value for a share of 1
---@field description string?
---@field needs string[] the metrics that its threshold reads, its own first
---@field is_over fun(values: table<string, number>): boolean? nil if a missing value would decide
---@field event string? the one to sample on, to find where it happens
---@field children pcrun.TopdownNode[]

---@class pcrun.TopdownTree
---@field [integer] pcrun.TopdownNode the first level
---@field pmu string? the kind of core, on a hybrid CPU
---@field cpus integer[]? of that kind
---@field problem string? why there is only the built-in first level

---Where a table has none: Intel's for its large cores, and a tenth further down.
local THRESHOLDS = {
  frontend_bound = 0.15,
  bad_speculation = 0.15,
  backend_bound = 0.2,
  retiring = 0.7,
}
local OTHER_THRESHOLD = 0.1

---@param node table
---@return pcrun.TopdownNode
local function with_usual_threshold(node)
  node.needs = { node.metric }
  function node.is_over(values)
    local value = values[node.metric]
    return value and value / node.scale > (THRESHOLDS[node.name] or OTHER_THRESHOLD)
  end
  return node
end

---One side of "and" or "or" can decide without the other.
---@param test pcrun.Tree
---@param operands table<string, string>
---@param shares table<string, number>
---@return boolean?
local function decide(test, operands, shares)
  if type(test) == "table" and (test.operator == "&" or test.operator == "|") then
    local decisive = test.operator == "|"
    local left, right = decide(test[1], operands, shares), decide(test[2], operands, shares)
    if left == decisive or right == decisive then
      return decisive
    elseif left == nil or right == nil then
      return nil
    end
    return not decisive
  end
  local value = arithmetic.compile(test, operands)(shares)
  return value and value ~= 0
end

---@param pmus pcrun.Pmus
---@param row pcrun.TableRow
---@param node table
local function set_threshold(pmus, row, node)
  local written = metrics.parse(row.MetricName, row.MetricThreshold)
  local formula = folding.formula(folding.fold(pmus, written.tree))
  local operands, scales = {}, {}
  for _, name in ipairs(formula.names) do
    local other = metrics.row(pmus, name, metrics.kind_of(row))
    operands[name] = other and metrics.spelling(other) or name
    if other then
      table.insert(node.needs, operands[name])
      scales[operands[name]] = metrics.scale_of(other)
    end
  end
  node.needs = tables.distinct(node.needs)
  function node.is_over(values)
    local shares = {}
    for name, scale in pairs(scales) do
      shares[name] = values[name] and values[name] / scale
    end
    return decide(formula.tree, operands, shares)
  end
end

---Intel's descriptions end in "Sample with: A_PS;B", where _PS asks for precise samples.
---@param pmus pcrun.Pmus
---@param core pcrun.Pmu
---@param row pcrun.TableRow
---@return string?
local function event_of(pmus, core, row)
  local advice = (row.PublicDescription or ""):match "Sample with: *(%S+)" or ""
  for written in advice:gsub("%.$", ""):lower():gmatch "[^;,]+" do
    local name = written:gsub("_ps$", "")
    local found = events.row(pmus, core, name)
    if found and events.terms(core, found) then
      local letters = (name ~= written or (found.PEBS or "0") ~= "0") and "pp" or ""
      return pmus:is_hybrid() and ("%s/%s/%s"):format(core.name, name, letters)
        or name .. (letters ~= "" and ":" or "") .. letters
    end
  end
end

---@param pmus pcrun.Pmus
---@param core pcrun.Pmu
---@param group string
---@param is_placed table<pcrun.TableRow, true> so that a table with a loop still gives a tree
---@return pcrun.TopdownNode[]
local function nodes_of(pmus, core, group, is_placed)
  local nodes = {}
  for _, row in ipairs(cpu_tables.of(pmus).groups[group:lower()] or {}) do
    if (metrics.kind_of(row) or core.name) == core.name and not is_placed[row] then
      is_placed[row] = true
      local node = with_usual_threshold {
        name = row.MetricName:lower():gsub("^tma_", ""),
        metric = metrics.spelling(row),
        scale = metrics.scale_of(row),
        description = row.BriefDescription,
        event = event_of(pmus, core, row),
        children = nodes_of(pmus, core, row.MetricName .. "_group", is_placed),
      }
      if row.MetricThreshold then
        set_threshold(pmus, row, node)
      end
      table.insert(nodes, node)
    end
  end
  return nodes
end

---@return pcrun.TopdownNode[]
local function builtin_level()
  return tables.map(
    { "frontend-bound", "bad-speculation", "backend-bound", "retiring" },
    function(name)
      return with_usual_threshold {
        name = name:gsub("%-", "_"),
        metric = name,
        scale = 1,
        description = assert(builtin.find(name)).description,
        children = {},
      }
    end
  )
end

---@param options { pmu: string?, root: string? }? `pmu` is a kind of core; by default the first
---@return pcrun.TopdownTree
function tree.of(options)
  options = options or {}
  errors.check_options("pc.topdown", options, { pmu = "string", root = "string" })
  local pmus = machines.at(options.root)
  local cores, names = pmus:cores(), tables.column(pmus:cores(), "name")
  local core = cores[options.pmu and tables.positions(names)[options.pmu] or 1]
  if core and options.pmu and core.name ~= options.pmu then
    errors.unknown("kind of core", options.pmu, names)
  end
  local found = {}
  for _, group in ipairs(core and { "TopdownL1", "PipelineL1" } or {}) do
    found = found[1] and found or nodes_of(pmus, core, group, {})
  end
  if not found[1] then
    local place = cpu_tables.locate(pmus.root)
    local problem = place.problem or ("the tables for %s have no top-down tree"):format(place.name)
    found = tables.merge(builtin_level(), { problem = problem })
  end
  return tables.merge(found, core and core.cpus and { pmu = core.name, cpus = core.cpus } or {})
end

return tree
