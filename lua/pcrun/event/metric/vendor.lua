-- A metric of the vendors' tables as one formula over events. The metrics that it names are written
-- into it, so no name of the user's or of pcrun's can change its meaning.

local cpu_tables = require "pcrun.event.cpu-tables"
local errors = require "pcrun.base.errors"
local folding = require "pcrun.event.metric.folding"
local metric = require "pcrun.event.metric"
local resolve = require "pcrun.event.resolve"
local terms = require "pcrun.event.terms"

local metrics = {}

---Its parts are shared, but a formula is worked out as if each were written out in full.
local MOST_NAMES = 100000

local NO_VALUE = { operator = "/", 0.0, 0.0 }

---@param row pcrun.TableRow
---@return string? pmu the kind of core that it is for, on a hybrid CPU
function metrics.kind_of(row)
  return row.Unit and row.Unit:match "^cpu_%w+$"
end

---The name by which a list of events asks for this row and no other.
---@param row pcrun.TableRow
---@return string
function metrics.spelling(row)
  local kind = metrics.kind_of(row)
  local is_shadowed = require("pcrun.event.metric.builtin").find(row.MetricName)
  return (kind or is_shadowed) and ("%s/%s/"):format(kind or "cpu", row.MetricName)
    or row.MetricName
end

---@param pmus pcrun.Pmus
---@param name string
---@param kind string? of core
---@return pcrun.TableRow?
function metrics.row(pmus, name, kind)
  local general
  for _, row in ipairs(cpu_tables.of(pmus).metrics[name:lower()] or {}) do
    if metrics.kind_of(row) == kind then
      return row
    end
    general = general or not metrics.kind_of(row) and row or nil
  end
  return general
end

---In the tables a hyphen subtracts unless it is escaped.
---@param name string
---@param text string
---@return pcrun.Formula
function metrics.parse(name, text)
  local spaced = text:gsub("([%w_.\\]*)%-", function(before)
    local is_inside = before:find "\\$" or before:find "^[%d.]+[eE]$"
    return not is_inside and before .. " - " or nil
  end)
  return metric.parse(name, spaced)
end

---@class pcrun.Translation
---@field pmus pcrun.Pmus
---@field kind string?
---@field letters string
---@field found table<string, pcrun.Event> by the table's names
---@field events table<string, pcrun.Event> by their own
---@field is_open table<pcrun.TableRow, boolean>
---@field names integer

---@param self pcrun.Translation
---@param name string
---@return pcrun.Event
local function find_event(self, name)
  local event = folding.event(self.pmus, name)
    or errors.raise("it needs %s, which this machine lacks", name)
  local is_of_cores = event.encodings[1] and event.encodings[1].class == "core"
  if is_of_cores and self.kind and not name:find "/" then
    local bare, own = name:match "^([^:]*):?(.*)"
    return find_event(self, ("%s/%s/%s"):format(self.kind, bare, own))
  elseif event.unsupported then
    local reason = event.unsupported.reason
    errors.raise("%s", reason:find "^this machine" and reason or name .. ": " .. reason)
  elseif self.letters == "" or not is_of_cores then
    return event
  elseif event.chose_levels and self.letters:find "[ukh]" then
    errors.raise("it chooses its own levels, in %s", name)
  end
  event = assert(folding.event(self.pmus, name, self.letters))
  event.name = name .. (name:find "[/:]" and "" or ":") .. self.letters
  return event
end

---The tables take counts as the kernel gives them, and times in seconds.
---@param self pcrun.Translation
---@param name string
---@return pcrun.Tree
local function event_tree(self, name)
  local event = self.found[name] or find_event(self, name)
  self.found[name], self.events[event.name] = event, event
  local scale = event.unit == "ns" and event.source ~= "perf" and 1e9 or event.scale
  return scale and { operator = "/", event.name, scale + 0.0 } or event.name
end

---@param self pcrun.Translation
---@param row pcrun.TableRow
---@return pcrun.Tree
local function translate(self, row)
  if self.is_open[row] then
    errors.raise("the metric '%s' needs itself", row.MetricName)
  end
  self.is_open[row] = true
  local formula, has_tsc = metrics.parse(row.MetricName, row.MetricExpr), false
  for _, name in ipairs(formula.names) do
    has_tsc = has_tsc or name == "TSC" or name == "msr/tsc/"
  end
  local tree = folding.fold(self.pmus, formula.tree, function(name)
    self.names = self.names + 1
    if self.names > MOST_NAMES then
      errors.raise("written out, it passes the limit of %d names", MOST_NAMES)
    end
    -- The TSC is summed over the threads or CPUs that ran, so its rate needs their time too.
    if has_tsc and name == "duration_time" then
      return { operator = "/", event_tree(self, "task-clock"), 1e9 }
    end
    local inner = metrics.row(self.pmus, name, self.kind)
    local is_event = not inner or inner == row and folding.event(self.pmus, name)
    return is_event and event_tree(self, name) or translate(self, assert(inner))
  end, self)
  self.is_open[row] = nil
  return tree
end

---@param row pcrun.TableRow
---@return number scale from the formula's value to the metric's
---@return string? unit
function metrics.scale_of(row)
  local scale, unit = cpu_tables.scale_of(row)
  local traits = terms.traits(scale, unit and unit:match "^%%" or unit)
  return traits.scale or 1, traits.unit
end

---One that cannot be worked out on this machine has a `refusal`, and no inputs.
---@param pmus pcrun.Pmus
---@param row pcrun.TableRow
---@param letters string modifiers for the cores' events
---@return pcrun.Definition
---@return table<string, pcrun.Event> events for each name in its formula
function metrics.define(pmus, row, letters)
  local self = {
    pmus = pmus,
    kind = metrics.kind_of(row),
    letters = letters,
    found = {},
    events = {},
    is_open = {},
    names = 0,
  }
  local tree, refusal = folding.attempt(translate, self, row)
  local scale, unit = metrics.scale_of(row)
  return {
    is_metric = true,
    name = row.MetricName,
    formula = folding.formula(tree and { operator = "*", tree, scale + 0.0 } or NO_VALUE),
    unit = unit,
    description = row.BriefDescription,
    is_vendors = true,
    machine_size = self.machine_size,
    refusal = refusal and refusal:gsub("; choose from .*", ""),
  },
    self.events
end

---@class pcrun.NamedRow
---@field row pcrun.TableRow
---@field name string to report it by

---@param pmus pcrun.Pmus
---@param rows pcrun.TableRow[]
---@return pcrun.NamedRow[]? named without those of a kind of core that is offline
local function named(pmus, rows)
  local found, is_online = {}, {}
  for _, core in ipairs(pmus:cores()) do
    is_online[core.name] = true
  end
  for _, row in ipairs(rows) do
    local kind = metrics.kind_of(row)
    if not (kind and pmus:is_hybrid()) or is_online[kind] then
      table.insert(found, { row = row, name = metrics.spelling(row) })
    end
  end
  return found[1] and found
end

---The metrics that a node names, as `tma_retiring` or `cpu_atom/tma_retiring/`.
---@param pmus pcrun.Pmus
---@param node pcrun.EventNode
---@return pcrun.NamedRow[]?
function metrics.find(pmus, node)
  local word, all = resolve.split(node)[1], cpu_tables.of(pmus)
  local name = node.terms and node.terms[1].key or word
  local rows = not all.events[name:lower()] and all.metrics[name:lower()]
  if not rows then
    return nil
  elseif node.terms then
    local row = metrics.row(pmus, name, word)
    return row and { { row = row, name = ("%s/%s/"):format(word, name) } }
  end
  return rows[2] and named(pmus, rows) or { { row = rows[1], name = word } }
end

---The metrics of a group, such as TopdownL1.
---@param pmus pcrun.Pmus
---@param name string
---@return pcrun.NamedRow[]?
function metrics.group(pmus, name)
  return named(pmus, cpu_tables.of(pmus).groups[name:lower()] or {})
end

return metrics
