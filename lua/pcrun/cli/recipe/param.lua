-- pc.param: a recipe's parameters, each declared once with its default and its help.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"
local values = require "pcrun.cli.recipe.values"

---@class pcrun.ParamOptions
---@field short string|string[]? one letter, or several
---@field long string|string[]|false? other long names in place of its own; false for none
---@field positional boolean? given by place, not by option
---@field required boolean?
---@field many boolean? repeatable: the value is a list, or for a flag a count
---@field placeholder string? what help calls the value
---@field min number?
---@field max number?
---@field choices any[]?
---@field of string? the kind of a list's items
---@field unit string? what a bare number means, for a duration
---@field sets string|string[]? the verb's options that it becomes, if they have other names
---@field error_status integer? if the option is typed, errors end with this in place of 1 or 2
---@field is_file (fun(word: string): any)? for a command: words that options may still follow
---@field appends_saved boolean? for a flag: without --output, it is also the common --append

---@class pcrun.Param: pcrun.ParamOptions
---@field kind string
---@field name string
---@field help string?
---@field default any
---@field shown_default string?
---@field flags string[] such as "-e" and "--event"
---@field takes_value boolean
---@field is_list boolean
---@field placeholder string

---Each kind takes a name, a default, a line of help and pcrun.ParamOptions.
---@type table<string, fun(name: string, ...: any): pcrun.Param>
local param = {}

local OPTIONS = {
  short = "string|table",
  long = "string|table|boolean",
  positional = "boolean",
  required = "boolean",
  many = "boolean",
  placeholder = "string",
  min = "number",
  max = "number",
  choices = "table",
  of = "string",
  unit = "string",
  sets = "string|table",
  error_status = "number",
  is_file = "function",
  appends_saved = "boolean",
}

local PLACEHOLDERS = {
  size = "SIZE",
  integer = "N",
  number = "X",
  duration = "TIME",
  string = false,
  flag = false,
  choice = false,
  list = "A,B",
  events = "EVENTS",
  command = "COMMAND",
}

---@param declared pcrun.Param
---@return string[]
local function flags_of(declared)
  local flags, long = {}, declared.long
  for _, letter in ipairs(tables.listed(declared.short)) do
    if not tostring(letter):find "^%-?%w$" then
      errors.raise("'short' must be one letter, not %s", errors.describe(letter))
    end
    flags[#flags + 1] = "-" .. letter:sub(-1)
  end
  if long == true or long == nil and not declared.positional then
    long = declared.name
  end
  for _, name in ipairs(tables.listed(long or nil)) do
    flags[#flags + 1] = "--" .. name:gsub("^%-%-", ""):gsub("_", "-")
  end
  if #flags == 0 and not declared.positional then
    errors.raise("parameter '%s' needs a short or a long name", declared.name)
  end
  return flags
end

---@param default any
---@return string?
local function shown(default)
  if type(default) == "boolean" then
    return nil
  end
  local words = tables.map(tables.listed(default), function(item)
    return type(item) ~= "table" and tostring(item) or "..."
  end)
  return #words > 0 and words[1] ~= "" and table.concat(words, ",") or nil
end

---@param kind string
---@param name any
---@param default any
---@param help any
---@param options any
---@return pcrun.Param
local function declare(kind, name, default, help, options)
  local owner = "pc.param." .. kind
  if type(name) ~= "string" or not name:find "^[%a_][%w_-]*$" then
    errors.raise("%s: %s is not a name for a parameter", owner, errors.describe(name))
  elseif (kind == "flag" or kind == "command") and type(default) == "string" then
    -- These two seldom have a default, so it may be left out.
    default, help, options = nil, default, help
  end
  if help ~= nil and type(help) ~= "string" then
    errors.raise("%s takes a name, a default, a line of help and then options", owner)
  end
  errors.check_options(owner, options or {}, OPTIONS)

  local declared = { kind = kind, name = name, help = help }
  for key, value in pairs(options or {}) do
    declared[key] = type(key) == "string" and value
  end
  declared.choices = declared.choices or options and options[1] ~= nil and options or nil
  if kind == "choice" and not declared.choices then
    errors.raise("%s needs its choices, as in { choices = { 'read', 'write' } }", owner)
  elseif declared.of and (PLACEHOLDERS[declared.of] == nil or declared.of == "list") then
    errors.unknown("kind of item", declared.of, { "size", "integer", "number", "duration" })
  end
  declared.positional = declared.positional or kind == "command"
  declared.takes_value = kind ~= "flag" and kind ~= "command"
  declared.is_list = kind == "list"
    or kind == "events"
    or kind == "command"
    or kind ~= "flag" and declared.many == true
  declared.placeholder = declared.placeholder
    or not declared.positional and PLACEHOLDERS[kind]
    or name:upper()
  declared.flags = flags_of(declared)
  declared.default, declared.shown_default = default, shown(default)
  if default ~= nil then
    local _, problem = values.read(declared, default)
    if problem then
      errors.raise("the default of '%s': %s", name, problem)
    end
  end
  return declared
end

for kind in pairs(PLACEHOLDERS) do
  param[kind] = errors.public(function(...)
    return declare(kind, ...)
  end)
end

---`--by`, for a list of a profile's views.
---@return pcrun.Param
function param.views()
  return declare("list", "by", nil, "what the rows of a profile's table are", {
    choices = tables.keys(require "pcrun.profile.views"),
    placeholder = "VIEWS",
  })
end

local PARTS = {
  program = { "string", "only this program", { placeholder = "NAME" } },
  thread = { "string", "only threads with this name or id", { placeholder = "NAME" } },
  state = {
    "choice",
    "on wall-clock: only the time in this state",
    { choices = { "running", "ready", "sleeping", "disk", "lock" }, placeholder = "STATE" },
  },
  from = { "duration", "only samples from this time on" },
  to = { "duration", "only samples before this time" },
}

---An option that chooses part of a profile, by the name that it has in a filter.
---@param name "program"|"thread"|"state"|"from"|"to"
---@return pcrun.Param
function param.part(name)
  local part = PARTS[name] or errors.unknown("part of a profile", name, tables.keys(PARTS))
  return declare(part[1], name, nil, part[2], part[3])
end

---Options that another tool has and this recipe lacks, so that using one says why.
---@param flags string|string[] such as "-B" or { "-B", "--big-num" }
---@param why string
---@return pcrun.Param
function param.refused(flags, why)
  local listed = tables.listed(flags or nil)
  return { kind = "refused", flags = listed, help = why, takes_value = false } --[[@as any]]
end

return setmetatable(param, {
  __index = function(_, kind)
    errors.unknown("kind of parameter", kind, tables.keys(param))
  end,
})
