-- pcrun's command line as the shells need it, read from the declarations that also parse it.

local common = require "pcrun.cli.common"
local scripts = require "pcrun.base.scripts"

local commands = {}

---@class pcrun.Completion
---@field flags string[] none for an argument given by place
---@field help string
---@field placeholder string? what its value is called, if it takes one
---@field source "files"|"command"|"events"|"words"|nil where values come from, if known
---@field words string[]?
---@field repeatable boolean?

local FILE_PLACEHOLDER = { FILE = true, DIR = true, PATH = true }

commands.formats = scripts.built_in_names "format"

---@type pcrun.Completion[]
commands.common = {}
for index, option in ipairs(common.OPTIONS) do
  commands.common[index] = {
    flags = { "--" .. option.name, option.short and "-" .. option.short },
    help = option.help,
    placeholder = option.value,
    source = option.name == "format" and "words" or FILE_PLACEHOLDER[option.value] and "files",
    words = option.name == "format" and commands.formats or nil,
    repeatable = option.name == "meta",
  }
end

---@param param pcrun.Param
---@return pcrun.Completion
local function completion_of(param)
  local words = {}
  for index, choice in ipairs(param.choices or {}) do
    words[index] = tostring(choice)
  end
  local is_text = param.kind == "string"
  return {
    flags = param.flags,
    help = param.help or "",
    placeholder = (param.takes_value or param.positional) and param.placeholder or nil,
    source = param.choices and "words"
      or (param.kind == "command" or param.kind == "events") and param.kind
      or is_text and (param.positional or FILE_PLACEHOLDER[param.placeholder]) and "files"
      or nil,
    words = words,
    repeatable = param.is_list or param.many,
  }
end

---@class pcrun.CompletedRecipe
---@field name string
---@field recipe pcrun.Recipe
---@field options pcrun.Completion[] its own, then the common ones whose flags it leaves free
---@field arguments pcrun.Completion[]

---@param name string
---@return pcrun.CompletedRecipe
local function describe(name)
  local recipe = assert(scripts.built_in("recipe", name)):load()()
  local options, arguments, taken = {}, {}, {}
  for _, param in ipairs(recipe.params) do
    for _, flag in ipairs(param.flags) do
      taken[flag] = true
    end
    if param.kind ~= "refused" then
      table.insert(param.positional and arguments or options, completion_of(param))
    end
  end
  for _, option in ipairs(commands.common) do
    local free = setmetatable({ flags = {} }, { __index = option })
    for _, flag in ipairs(option.flags) do
      if not taken[flag] then
        table.insert(free.flags, flag)
      end
    end
    if #free.flags > 0 then
      table.insert(options, free)
    end
  end
  return { name = name, recipe = recipe, options = options, arguments = arguments }
end

---@type pcrun.CompletedRecipe[]
commands.recipes = {}
for index, name in ipairs(scripts.built_in_names "recipe") do
  commands.recipes[index] = describe(name)
end

---@param word string
---@return string
function commands.quote(word)
  return require("pcrun").format.escape.shell { word }
end

---Prints a template from this folder, with each @NAME@ filled in.
---@param template string
---@param fields table<string, string>
function commands.fill(template, fields)
  local text = assert(require("pcrun.base.files").read("packaging/" .. template))
  io.write((text:gsub("@([%u_]+)@", function(name)
    return assert(fields[name], name)
  end)))
end

return commands
