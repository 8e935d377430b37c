-- pc.catalogue: the names that mean something on this machine, and whether each opens.

local builtin = require "pcrun.event.metric.builtin"
local errors = require "pcrun.base.errors"
local generic = require "pcrun.event.generic"
local glob = require "pcrun.event.glob"
local pmus = require "pcrun.event.pmus"
local set = require "pcrun.event.set"
local sysfs = require "pcrun.event.sysfs"
local tables = require "pcrun.base.tables"
local tracepoint = require "pcrun.event.tracepoint"

local catalogue = {}

---@class pcrun.CatalogueRow
---@field name string as it is written in a list of events
---@field kind "set"|"metric"|"software"|"hardware"|"cache"|"pmu"|"vendor"|"tracepoint"
---@field description string?
---@field alias string? another name for it
---@field definition string? a metric's formula, a set's members, or a PMU event's terms
---@field reading string? how to read a set, or the longer description of a vendor's event or metric
---@field available boolean all of it opens here
---@field partial boolean? only some of a set's events open
---@field reason string? why it is not available

local KINDS = { [generic.HARDWARE] = "hardware", [generic.CACHE] = "cache" }

---@alias pcrun.Lister fun(machine: pcrun.Pmus, add: fun(row: table))

---@type pcrun.Lister
local function list_builtin(machine, add)
  for _, row in ipairs(require "pcrun.event.builtin") do
    add {
      name = "@" .. row.name,
      kind = "set",
      description = row.description,
      definition = row.events:gsub("%s+", " "),
      reading = row.reading,
    }
  end
  for _, row in ipairs(builtin.all) do
    local formula = builtin.formula(row, machine):gsub("%s+", " ")
    add { name = row.name, kind = "metric", description = row.description, definition = formula }
  end
  for _, row in ipairs(generic.all()) do
    local kind = KINDS[row.type] or "software"
    add { name = row.name, kind = kind, description = row.description, alias = row.alias }
  end
end

---@type pcrun.Lister
local function list_aliases(machine, add)
  local is_listed = {}
  for _, pmu in ipairs(machine:all()) do
    for _, alias in ipairs(pmu:names "events") do
      local name = ("%s/%s/"):format(sysfs.family(pmu.name), alias)
      local terms = not is_listed[name] and pmu:read("events", alias)
      is_listed[name] = true
      if terms then
        add { name = name, kind = "pmu", definition = terms }
      end
    end
  end
end

---@type pcrun.Lister
local function list_vendor(machine, add)
  local is_listed = {}
  for _, row in ipairs(require "pcrun.event.builtin") do
    is_listed["@" .. row.name] = true
  end
  local function add_once(row)
    if not is_listed[row.name:lower()] then
      add(row)
    end
    is_listed[row.name:lower()] = true
  end
  require("pcrun.event.table-listing").add_rows(machine, add_once)
  for _, row in ipairs(require("pcrun.event.vendor").events()) do
    add_once { name = row.name, kind = "vendor", description = row.description }
  end
end

---@type pcrun.Lister
local function list_tracepoints(machine, add)
  local folder, _, _ <close> = tracepoint.folder(machine.root)
  local all = folder and tracepoint.matching(folder, "*", "*") or { { name = "*:*" } }
  for _, found in ipairs(all) do
    add { name = found.name, kind = "tracepoint" }
  end
end

local IS_KIND = tables.positions {
  "set",
  "metric",
  "software",
  "hardware",
  "cache",
  "pmu",
  "vendor",
  "tracepoint",
}

---@param pattern string
---@return fun(row: pcrun.CatalogueRow): boolean
local function filter(pattern)
  local word = pattern:lower():match "^%s*(.-)%s*$"
  local kind = IS_KIND[word] and word or IS_KIND[word:match "^(.*)s$"] and word:sub(1, -2)
  local is_glob = glob.is_pattern(word)
  local matches = glob.matcher(is_glob and word or "*" .. word .. "*")
  return function(row)
    -- "cache" is a kind and also a part of many names.
    if kind and kind ~= "cache" then
      return row.kind == kind
    end
    return row.kind == kind
      or matches(row.name)
      or matches(row.alias or "")
      or not is_glob and matches(row.description or "")
      -- Without tracefs, one row stands for all tracepoints and gives the reason.
      or row.name == "*:*" and word:find ":" ~= nil
  end
end

---An alias may need a parameter, or a field that cannot be set; that must not end the listing.
---@param name string
---@param root string?
---@return pcrun.Event[] events
---@return string? problem
local function events_of(name, root)
  local ok, outcome = pcall(set.new, name, { root = root })
  if ok then
    local refusals = tables.column(outcome.metrics, "refusal")
    return outcome.events, refusals[1]
  elseif (errors.value_of(outcome) or {}).status ~= 1 then
    error(outcome, 0)
  end
  return {}, (tostring(outcome):gsub("^.-:%d+: ", "", 1))
end

---@param rows pcrun.CatalogueRow[]
---@param root string?
local function try_all(rows, root)
  local check = require("pcrun.measure.availability").check
  local verdicts = {}
  ---@param event pcrun.Event
  local function try(event)
    -- The kernel takes tens of milliseconds to close a tracepoint, so the first stands for all.
    local key = event.tracepoint and not event.unsupported and "tracepoint" or event.key
    if not verdicts[key] then
      local available, reason = check(event)
      local prefix = event.name .. ": "
      reason = reason and reason:sub(1, #prefix) == prefix and reason:sub(#prefix + 1) or reason
      verdicts[key] = { available, reason }
    end
    return table.unpack(verdicts[key])
  end
  for _, row in ipairs(rows) do
    local opened = 0
    local events, problem = events_of(row.name, root)
    row.reason = problem
    for _, event in ipairs(events) do
      local available, reason = try(event)
      opened, row.reason = opened + (available and 1 or 0), row.reason or reason
    end
    row.available = not row.reason
    row.partial = row.kind == "set" and row.reason and opened > 0 or nil
  end
end

---The vendors' sets and metrics join the built-in ones.
---@param rows pcrun.CatalogueRow[]
---@return pcrun.CatalogueRow[]
local function by_kind(rows)
  local sets, metrics, others = {}, {}, {}
  for _, row in ipairs(rows) do
    table.insert(row.kind == "set" and sets or row.kind == "metric" and metrics or others, row)
  end
  return tables.append(sets, metrics, others)
end

---Sets, metrics and events. The thousands of vendor events and tracepoints come only by pattern.
---@param pattern string? a kind, a glob of names, or text in a name or description
---@param options { root: string? }? `root` stands in for "/"
---@return pcrun.CatalogueRow[]
function catalogue.list(pattern, options)
  if pattern ~= nil and type(pattern) ~= "string" then
    errors.raise("pc.catalogue takes a pattern, not %s", errors.describe(pattern))
  end
  errors.check_options("pc.catalogue", options or {}, { root = "string" })
  local machine, all = pmus.at(options and options.root), {}
  local function add(row)
    table.insert(all, row)
  end
  list_builtin(machine, add)
  list_aliases(machine, add)
  if pattern then
    list_vendor(machine, add)
    list_tracepoints(machine, add)
  end
  local rows = by_kind(tables.filter(all, filter(pattern or "")))
  try_all(rows, machine.root)
  return rows
end

return catalogue
