-- pc.format: finding and making formats, and the helpers that they are written with.

local errors = require "pcrun.errors"

---@alias pcrun.Format fun(result: pcrun.Result, out: pcrun.Out, options: table?)

local format = {}

---The module and field behind each helper, which is loaded on first use.
local HELPERS = {
  table = { "pcrun.render.custom", "table" },
  template = { "pcrun.render.custom", "template" },

  value = { "pcrun.render.numbers", "value" },
  quantity = { "pcrun.render.numbers", "quantity" },
  number = { "pcrun.render.numbers", "number" },
  percent = { "pcrun.render.numbers", "percent" },
  change = { "pcrun.render.numbers", "change" },

  counted = { "pcrun.render.numbers", "counted" },
  label = { "pcrun.render.labels", "case" },
  param = { "pcrun.render.labels", "param" },
  parameters = { "pcrun.render.labels", "parameters" },
  per = { "pcrun.render.fields", "per" },
  notes = { "pcrun.render.notes", "all" },
  title = { "pcrun.render.tables", "title" },
  tables = { "pcrun.render.tables", "of" },
  machine = { "pcrun.render.labels", "machine" },
  grid = { "pcrun.render.grid", "build" },
  counts = { "pcrun.render.counts", "rows" },
  perf_lines = { "pcrun.render.perf-lines", "lines" },
  abridge = { "pcrun.render.abridge", "names" },
  calls = { "pcrun.render.calls", "tree" },

  columns = { "pcrun.render.columns", "write" },
  paragraph = { "pcrun.render.columns", "paragraph" },

  charts = { "pcrun.picture.charts", "of" },
  plot = { "pcrun.picture.terminal", "plot" },
  svg = { "pcrun.picture.svg", "draw" },

  text = { "pcrun.render.text", "plain" },
  escape = { "pcrun.render.escape" },
  json = { "pcrun.result.json", "encode" },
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
    local script, problem = require("pcrun.library").find("format", name)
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
  return (require("pcrun.render.out").render(format.named(name or "table"), { result }, {}))
end

format.named, format.render = errors.public(format.named), errors.public(format.render)

return setmetatable(format, {
  __index = function(_, name)
    local home = HELPERS[name]
    if not home then
      errors.raise("pc.format has no '%s'%s", name, errors.hint(name, errors.keys(HELPERS)))
    end
    local module = require(home[1])
    format[name] = home[2] and errors.public(module[home[2]]) or module
    return format[name]
  end,
})
