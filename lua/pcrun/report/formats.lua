-- pc.format: finding and making formats, and the helpers that they are written with.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

---@alias pcrun.Format fun(result: pcrun.Result, out: pcrun.Out, options: table?)

local format = {}

---The module and field behind each helper, which is loaded on first use.
local HELPERS = {
  table = { "pcrun.report.text.custom", "table" },
  only = { "pcrun.report.suitable", "only" },
  template = { "pcrun.report.text.custom", "template" },

  value = { "pcrun.base.numbers", "value" },
  quantity = { "pcrun.base.numbers", "quantity" },
  number = { "pcrun.base.numbers", "number" },
  percent = { "pcrun.base.numbers", "percent" },
  change = { "pcrun.base.numbers", "change" },
  difference = { "pcrun.base.numbers", "difference" },

  counted = { "pcrun.base.numbers", "counted" },
  label = { "pcrun.result.labels", "case" },
  param = { "pcrun.result.labels", "param" },
  parameters = { "pcrun.result.labels", "parameters" },
  per = { "pcrun.result.case", "per" },
  notes = { "pcrun.result.notes", "all" },
  title = { "pcrun.report.text.overview", "title" },
  explanations = { "pcrun.report.text.explanation", "of" },
  tables = { "pcrun.report.text.overview", "of" },
  headline = { "pcrun.report.text.headline", "of" },
  intervals = { "pcrun.report.text.intervals", "table" },
  machine = { "pcrun.result.labels", "machine" },
  grid = { "pcrun.report.text.grid", "build" },
  values = { "pcrun.report.text.grid", "values" },
  counts = { "pcrun.report.text.counts", "rows" },
  perf_lines = { "pcrun.report.text.perf-lines", "lines" },
  metric_lines = { "pcrun.report.text.metric-lines", "lines" },
  abridge = { "pcrun.report.text.abridge", "names" },
  shorten = { "pcrun.base.apart", "shorten" },
  captions = { "pcrun.report.text.captions", "of" },
  origins = { "pcrun.report.text.captions", "origins" },
  lanes = { "pcrun.report.text.lanes", "of" },
  listing = { "pcrun.report.text.listing", "write" },
  triggers = { "pcrun.profile.filter", "triggers" },
  members = { "pcrun.profile.columns", "members" },
  views = { "pcrun.profile.rows", "view_names" },
  packed_calls = { "pcrun.report.text.calls", "packed" },
  calls = { "pcrun.report.text.calls", "tree" },
  sums = { "pcrun.profile.sums" },

  columns = { "pcrun.report.text.columns", "write" },
  paragraph = { "pcrun.report.text.columns", "paragraph" },

  charts = { "pcrun.report.chart.charts", "of" },
  history_chart = { "pcrun.report.chart.history", "of" },
  plot = { "pcrun.report.chart.terminal", "plot" },
  svg = { "pcrun.report.chart.svg", "draw" },
  html_table = { "pcrun.report.text.html-table", "of" },
  page = { "pcrun.report.page", "text" },

  text = { "pcrun.base.text", "plain" },
  escape = { "pcrun.base.escape" },
  gzip = { "pcrun.base.files", "gzip" },
  json = { "pcrun.base.json", "encode" },
}

---@type table<string, pcrun.Format>
local loaded = {}

---The format with this name, or in this file. A function is returned as it is.
---@param name string|pcrun.Format
---@return pcrun.Format
function format.named(name)
  if type(name) == "function" then
    return name
  elseif type(name) ~= "string" then
    errors.raise("a format is a name, a file or a function, not %s", errors.describe(name))
  elseif not loaded[name] then
    local script, problem = require("pcrun.base.scripts").find("format", name)
    if not script then
      errors.raise("%s", problem)
    end
    ---@cast script -nil
    local made = script:load()()
    if type(made) ~= "function" then
      errors.raise("%s is not a format: it must return a function(result, out)", script.path)
    end
    loaded[name] = made
  end
  return loaded[name]
end

---A result as text, without colour.
---@param value pcrun.Result|pcrun.Case
---@param name string|pcrun.Format? "table" by default
---@return string
function format.render(value, name)
  local result = require("pcrun.result").of(value)
    or errors.raise("pc.format.render takes a result or a case, not %s", errors.describe(value))
  local chosen = format.named(name or "table")
  require("pcrun.report.suitable").warn(chosen, name or "table", result)
  local text = require("pcrun.report.out").render(chosen, { result }, {})
  return text --[[@as string]]
end

format.named, format.render = errors.public(format.named), errors.public(format.render)

return setmetatable(format, {
  __index = function(_, name)
    local home = HELPERS[name]
    if not home then
      errors.raise("pc.format has no '%s'%s", name, errors.hint(name, tables.keys(HELPERS)))
    end
    local module = require(home[1])
    format[name] = home[2] and errors.public(module[home[2]]) or module
    return format[name]
  end,
})
