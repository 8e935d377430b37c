-- pc.recipe: a script with declared parameters, run from the command line or called from Lua.

local errors = require "pcrun.base.errors"
local surplus = require "pcrun.base.surplus"
local tables = require "pcrun.base.tables"

---@class pcrun.Recipe
---@field summary string? one line
---@field description string? shown at the end of the help, as it is
---@field params pcrun.Param[]
---@field run fun(p: table<string, any>): ... gives results, and may add an exit status
---@field kind "count"|"bench"|"profile"? of its results, so that a format can be checked beforehand
---@field explains boolean? its comparisons are explained, which a flame graph can show
---@field stream "stdout"|"stderr"? where its reports go
---@field format string|pcrun.Format? the format of its reports
---@field view table? for `run` to fill: the third argument of whichever format is used

local recipe = {}

local FIELDS = {
  summary = "string",
  description = "string",
  params = "table",
  run = "function",
  kind = "string",
  explains = "boolean",
  stream = "string",
  format = "string|function",
  view = "table",
}

local metatable = { __name = "pcrun.recipe" }

---Runs the recipe with parameters by name, and returns what it does without reporting it.
---@param self pcrun.Recipe
---@param arguments table<string, any>?
---@return any ...
local function call(self, arguments)
  arguments = arguments or {}
  if type(arguments) ~= "table" or #arguments > 0 then
    errors.raise "a recipe takes its parameters by name, as in recipe { max = '1M' }"
  end
  local by_name, given = {}, {}
  for _, param in ipairs(self.params) do
    if param.name then
      by_name[param.name], by_name[param.name:gsub("-", "_")] = param, param
    end
  end
  for _, name in ipairs(tables.keys(arguments)) do
    given[by_name[name] or errors.unknown("parameter", name, tables.keys(by_name))] =
      arguments[name]
  end
  local values = require "pcrun.cli.recipe.values"
  return self.run(values.complete(self.params, given, function(param, problem)
    errors.raise("parameter '%s'%s", param.name, problem and ": " .. problem or " is required")
  end))
end

metatable.__call = errors.public(surplus.checked_call("recipe", call))

---@param params any[]
local function check_params(params)
  local taken, open_ended = {}, nil
  for index, param in ipairs(params) do
    if type(param) ~= "table" or not param.flags then
      errors.raise("pc.recipe: parameter %d was not made by pc.param", index)
    end
    for _, name in ipairs(tables.append({ param.name }, param.flags)) do
      if taken[name] then
        errors.raise("pc.recipe: '%s' is declared twice", name)
      end
      taken[name] = true
    end
    if param.positional and open_ended then
      errors.raise("pc.recipe: '%s' takes all the words that '%s' could", open_ended, param.name)
    end
    open_ended = open_ended or param.positional and param.is_list and param.name
  end
end

---@param definition pcrun.Recipe
---@return pcrun.Recipe
function recipe.new(definition)
  errors.check_options("pc.recipe", definition, FIELDS)
  if not definition.run then
    errors.raise "pc.recipe needs a 'run' function"
  elseif definition.stream and definition.stream ~= "stdout" and definition.stream ~= "stderr" then
    errors.unknown("stream", definition.stream, { "stdout", "stderr" })
  elseif definition.kind then
    require("pcrun.result").check_kind(definition.kind)
  end
  definition.params = definition.params or {}
  check_params(definition.params)
  return setmetatable(definition, metatable)
end

---@param value any
---@return boolean
function recipe.is(value)
  return getmetatable(value) == metatable
end

---Ends the run with a message and no traceback.
---@param message string
---@param status integer? 1 by default; 2 is for mistakes on the command line, and 3 for gates
function recipe.fail(message, status)
  errors.exit(errors.check_integer("the exit status", status or 1, 1, 255), tostring(message))
end

return recipe
