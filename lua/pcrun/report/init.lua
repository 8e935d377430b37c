-- pc.report: renders results and writes them where the command line says.

local core = require "pcrun.core"
local destination = require "pcrun.report.destination"
local errors = require "pcrun.base.errors"
local format = require "pcrun.report.formats"
local interrupt = require "pcrun.base.interrupt"
local layouts = require("pcrun.report.out").layouts
local result = require "pcrun.result"
local settings = require "pcrun.base.settings"
local suitable = require "pcrun.report.suitable"
local tables = require "pcrun.base.tables"

local report = {}

---The command line's --format and --output win over these.
---@class pcrun.ReportOptions
---@field format string|pcrun.Format?
---@field page string? a title: an html page of these results shows what `format` writes
---@field output string? a file
---@field stream "stdout"|"stderr"? where the report goes if no file is named
---@field append boolean? keep what the file already holds
---@field saves pcrun.Result? what --save gets, where only a part of it is reported

local OPTIONS = {
  format = "string|function",
  page = "string",
  output = "string",
  stream = "string",
  append = "boolean",
  saves = "table",
}

---Results reported so far: one that is reported in two formats is saved once.
local reported = setmetatable({}, { __mode = "k" })

local has_reported = false

---The machine of the last result that was saved.
---@type string?
local saved_machine = nil

---For each format that was given results: why it took none, or false once it has taken one.
---@type table<pcrun.Format, string|false>
local refusals = {}

---@param results pcrun.Result[]
---@param path string
local function save(results, path)
  local file, lines, machine = require "pcrun.result.file", {}, saved_machine
  local append = settings.get().append and require "pcrun.report.append"
  for index, item in ipairs(results) do
    if append then
      append.describe_revisions(item)
    end
    -- Another run may append its own lines between these, so each keeps its machine.
    lines[index], machine = file.line(item, not append and machine or nil)
    local problem = not settings.get().quiet and file.problem(item)
    if problem then
      local text = ("%s will not load, since a result was changed: %s"):format(path, problem)
      io.stderr:write("pcrun: ", require("pcrun.base.text").plain(text), "\n")
    end
  end
  if append then
    append.write(destination.file(path), table.concat(lines))
  else
    destination.file(path):write(table.concat(lines))
  end
  saved_machine = machine
end

---Saves those of the results that are new. Neither a failure nor Ctrl-C may cost the report.
---@param results pcrun.Result[]
---@param path string?
---@return function? raise to call after the report, if the run is to end there
local function try_to_save(results, path)
  local new = tables.filter(results, function(item)
    local is_new = not reported[item]
    reported[item] = true
    return is_new
  end)
  if not path then
    return nil
  end
  local is_watched = core.is_catching() or interrupt.caught()
  local _ <close> = core.catch_signals()
  local is_saved, problem = pcall(save, new, path)
  if not is_saved then
    return function()
      error(problem, 0)
    end
  end
  return not is_watched and interrupt.caught() and interrupt.check or nil
end

---The results that a format can show. The others go to standard error, as a table.
---@param results pcrun.Result[]
---@param name string|pcrun.Format
---@return pcrun.Result[]
local function those_that_suit(results, name)
  local chosen, suited, others = format.named(name), {}, {}
  for _, item in ipairs(results) do
    local problem = suitable.problem(chosen, name, suitable.describe(item))
    table.insert(problem and others or suited, item)
    if refusals[chosen] ~= false then
      refusals[chosen] = problem or false
    end
  end
  if others[1] then
    destination.stream("stderr"):report(format.named "table", others)
  end
  return suited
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
    if options.page then
      layouts[item] = { title = options.page, format = format.named(options.format or "table") }
    end
    if run.strict then
      require("pcrun.result.strict").watch(item)
    end
  end
  -- Saved first: a format that fails, or a closed pipe, must not cost the measurement.
  local raise = try_to_save(options.saves and { options.saves } or results, run.save)
  has_reported = true

  local path = run.output or options.output
  local target = path and destination.file(path) or destination.stream(stream)
  local name = run.format or options.format or run.default_format or "table"
  results = those_that_suit(results, name)
  if results[1] then
    target:report(format.named(name), results, options.append)
  end
  if raise then
    raise()
  end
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
  for each, problem in pairs(refusals) do
    refusals[each] = nil
    if problem then
      errors.exit(settings.get().format and 2 or 1, problem)
    end
  end
end

---Text, or a function that writes it as a format would.
---@alias pcrun.Content string|fun(out: pcrun.Out)

---@param choices table<string, pcrun.Content>
---@return pcrun.Content
local function in_chosen_format(choices)
  local run = settings.get()
  local content = choices[run.format or "table"]
  if not content then
    local names = table.concat(tables.keys(choices), ", ")
    errors.usage("this report has no format '%s'; it has %s", run.format, names)
  end
  run.has_format = true
  return content
end

---Writes what is not a result to where reports go: standard output, or the --output file.
---@param content pcrun.Content|table<string, pcrun.Content> or one for each format, with `table`
function report.write(content)
  local run = settings.get()
  if type(content) == "table" and rawget(content, "table") then
    content = in_chosen_format(content)
  end
  local target = run.output and destination.file(run.output)
  target = target or destination.stream(run.stream or "stdout")
  if type(content) == "function" then
    content = require("pcrun.report.out").compose(content, target)
  elseif type(content) ~= "string" then
    errors.raise("pc.write takes a string or a function, not %s", errors.describe(content))
  end
  target:write(content --[[@as string]])
end

return report
