-- What the vendors' tables hold, for people: pc.tables, and their rows of pc.catalogue.

local cpu_tables = require "pcrun.event.cpu-tables"
local errors = require "pcrun.base.errors"
local events = require "pcrun.event.table-events"
local metrics = require "pcrun.event.metric.vendor"
local tables = require "pcrun.base.tables"

local listing = {}

---Where this CPU's tables are, and how many names they give.
---@param options { root: string? }? `root` stands in for "/"
---@return pcrun.TablesPlace|{ events: integer, metrics: integer }
function listing.describe(options)
  errors.check_options("pc.tables", options or {}, { root = "string" })
  local place = cpu_tables.locate(options and options.root or "")
  local ok, all = pcall(cpu_tables.read, place)
  if not ok then
    -- Broken tables must not keep new ones from being installed.
    return tables.merge(place, { events = 0, metrics = 0, problem = tostring(all) })
  end
  local counts = { events = #tables.keys(all.events), metrics = #tables.keys(all.metrics) }
  return tables.merge(place, counts)
end

---@param row pcrun.TableRow
---@return string?
local function details_of(row)
  return row.PublicDescription ~= row.BriefDescription and row.PublicDescription or nil
end

---@param pmus pcrun.Pmus
---@param add fun(row: table)
function listing.add_rows(pmus, add)
  local all = cpu_tables.of(pmus)
  for _, key in ipairs(tables.keys(all.groups)) do
    local group = all.groups[key]
    add {
      name = "@" .. group.name,
      kind = "set",
      definition = table.concat(tables.map(group, metrics.spelling), ", "),
    }
  end
  for _, key in ipairs(tables.keys(all.metrics)) do
    for _, row in ipairs(all.metrics[key]) do
      add {
        name = metrics.spelling(row),
        kind = "metric",
        description = row.BriefDescription,
        reading = details_of(row),
        definition = row.MetricExpr,
      }
    end
  end
  for _, key in ipairs(tables.keys(all.events)) do
    local rows = all.events[key]
    local pmu = events.pmu_of(rows[1])
    local is_of_one_kind = pmu:find "^cpu_" and #rows < #pmus:cores()
    add {
      name = is_of_one_kind and ("%s/%s/"):format(pmu, key) or key,
      kind = "vendor",
      description = rows[1].BriefDescription,
      reading = details_of(rows[1]),
    }
  end
end

return listing
