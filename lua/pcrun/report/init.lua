-- pc.report: renders results and writes them where the command line says.

local destination = require "pcrun.report.destination"
local errors = require "pcrun.base.errors"
local format = require "pcrun.report.formats"
local result = require "pcrun.result"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

local report = {}

---The command line's --format and --output win over these.
---@class pcrun.ReportOptions
---@field format string|pcrun.Format?
---@field output string? a file
---@field stream "stdout"|"stderr"? where the report goes if no file is named
---@field append boolean? keep what the file already holds

local OPTIONS =
  { format = "string|function", output = "string", stream = "string", append = "boolean" }

---Results reported so far: one that is reported in two formats is saved once.
local reported = setmetatable({}, { __mode = "k" })

local has_reported = false

---@param results pcrun.Result[]
---@param path string?
local function save(results, path)
  local lines = {}
  for _, item in ipairs(results) do
    if path and not reported[item] then
      table.insert(lines, format.json(item) .. "\n")
    end
    reported[item] = true
  end
  if path then
    destination.file(path):write(table.concat(lines))
  end
end

---@param value pcrun.Result|pcrun.Case|pcrun.Result[]
---@param how string|pcrun.Format|pcrun.ReportOptions? a format, or options
function report.report(value, how)
  local results = result.list_of(value)
  if not results then
    errors.raise("pc.report takes a result or a list of results, not %s", errors.describe(value))
  end
  ---@cast results -nil
  local options = type(how) == "table" and how or { format = how }
  errors.check_options("pc.report", options, OPTIONS)
  local run = settings.get()
  local stream = options.stream or run.stream or "stdout"
  if stream ~= "stdout" and stream ~= "stderr" then
    errors.unknown("stream", stream, { "stdout", "stderr" })
  end

  for _, item in ipairs(results) do
    tables.merge(item.meta, run.meta)
    if run.strict then
      require("pcrun.result.strict").watch(item)
    end
  end
  -- Saved first: a format that fails, or a closed pipe, must not cost the measurement.
  save(results, run.save)
  has_reported = true

  local path = run.output or options.output
  local target = path and destination.file(path) or destination.stream(stream)
  local chosen = format.named(run.format or options.format or run.default_format or "table")
  target:report(chosen, results, options.append)
end

---@return boolean
function report.has_reported()
  return has_reported
end

---Writes whatever is outstanding at the end of the run.
---@param failed boolean
function report.settle(failed)
  for _, item in ipairs(result.owed) do
    if failed and not reported[item] then
      report.report(item)
    end
  end
  destination.flush_all()
end

---Writes what is not a result to where reports go: standard output, or the --output file.
---@param content string|fun(out: pcrun.Out) text, or a function that writes it as a format would
function report.write(content)
  local run = settings.get()
  local target = run.output and destination.file(run.output)
  target = target or destination.stream(run.stream or "stdout")
  if type(content) == "function" then
    content = require("pcrun.report.out").compose(content, target)
  elseif type(content) ~= "string" then
    errors.raise("pc.write takes a string or a function, not %s", errors.describe(content))
  end
  target:write(content)
end

return report
