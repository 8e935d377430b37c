-- A recipe's command line: split between pcrun, the recipe and its command, and then parsed.

local common = require "pcrun.cli.common"
local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"
local values = require "pcrun.cli.recipe.values"
local words = require "pcrun.cli.words"

---@class pcrun.CommandLine
---@field common pcrun.Word[] pcrun's own options
---@field package params pcrun.Param[]
---@field package by_flag table<string, pcrun.Param>
---@field package options pcrun.Word[]
---@field package plain string[]
---@field package command string[]?
local Line = {}
Line.__index = Line

local line = {}

---@param recipe pcrun.Recipe
---@param arguments string[]
---@return pcrun.CommandLine
function line.split(recipe, arguments)
  local by_flag, places, command = {}, 0, nil
  for _, param in ipairs(recipe.params) do
    for _, flag in ipairs(param.flags) do
      by_flag[flag] = param
    end
    command = param.kind == "command" and param or command
    places = places + (param.positional and param.kind ~= "command" and 1 or 0)
  end
  local function takes_value(flag)
    if by_flag[flag] then
      return by_flag[flag].takes_value
    end
    return common.takes_value(flag)
  end

  local self = { params = recipe.params, by_flag = by_flag, common = {}, options = {}, plain = {} }
  for word in words.scan(arguments, takes_value) do
    local param = by_flag[word.flag]
    local starts_command = command and not word.flag and #self.plain == places
    local is_file = starts_command and command.is_file and command.is_file(word.text)
    if word.text ~= "--" and (is_file or starts_command and self.command) then
      self.command = tables.append(self.command or {}, { word.text })
    elseif word.text == "--" or starts_command or param and param.kind == "command" then
      local from = (word.flag or word.text == "--") and word.at + 1 or word.at
      from = word.flag and arguments[from] == "--" and from + 1 or from
      local rest = command and tables.append(self.command or {}, { word.value }) or self.plain
      table.move(arguments, from, #arguments, #rest + 1, rest)
      self.command = command and #rest > 0 and rest or nil
      break
    elseif not word.flag then
      table.insert(self.plain, word.text)
    elseif not param and (word.flag == "-h" or common.BY_FLAG[word.flag]) then
      word.flag = word.flag == "-h" and "--help" or word.flag
      table.insert(self.common, word)
    else
      table.insert(self.options, word)
      if param and param.appends_saved and not word.value then
        table.insert(self.common, tables.merge({}, word, { flag = "--append", is_shared = true }))
      end
    end
  end
  return setmetatable(self, Line)
end

---@param flag string
---@param by_flag table<string, pcrun.Param>
---@param name string
local function check_known(flag, by_flag, name)
  local param = by_flag[flag]
  if param and param.kind == "refused" then
    errors.usage("%s does not support %s%s", name, flag, param.help and ": " .. param.help or "")
  elseif not param then
    local known = tables.filter(tables.keys(by_flag), function(other)
      return by_flag[other].kind ~= "refused"
    end)
    common.refuse_unknown(flag, known, ("see pcrun %s --help"):format(name))
  end
end

---A repeated option adds to a list or to a count, and otherwise the last one wins.
---@param options pcrun.Word[]
---@param by_flag table<string, pcrun.Param>
---@return table<pcrun.Param, any>
local function gather(options, by_flag)
  local given = {}
  for _, word in ipairs(options) do
    local param = by_flag[word.flag]
    if param.takes_value ~= (word.value ~= nil) then
      local problem = word.value and "does not take arguments" or "requires an argument"
      errors.usage("option '%s' %s", param.flags[#param.flags], problem)
    elseif param.is_list then
      given[param] = tables.append(given[param] or {}, { word.value })
    elseif param.many then
      given[param] = (given[param] or 0) + 1
    else
      given[param] = word.value or true
    end
  end
  return given
end

---The flags that were typed, by the name of the option in Lua that each one sets.
---@return table<string, string>
function Line:flags()
  local flags = {}
  for _, word in ipairs(self.options) do
    local param = self.by_flag[word.flag] or {}
    for _, option in ipairs(tables.listed(param.sets or param.name)) do
      flags[option:gsub("-", "_")] = word.flag
    end
  end
  return flags
end

---@param name string the recipe's, for messages
---@return table<string, any> parameters
function Line:parse(name)
  for _, word in ipairs(self.options) do
    check_known(word.flag, self.by_flag, name)
  end
  local given, plain, at = gather(self.options, self.by_flag), self.plain, 1
  for _, param in ipairs(self.params) do
    if param.kind == "command" then
      given[param] = self.command
    elseif param.positional and plain[at] then
      given[param] = param.is_list and table.move(plain, at, #plain, 1, {}) or plain[at]
      at = param.is_list and #plain + 1 or at + 1
    end
  end
  if plain[at] then
    errors.usage("unexpected argument '%s'; see pcrun %s --help", plain[at], name)
  end
  return values.complete(self.params, given, function(param, problem)
    local label = param.positional and param.placeholder or param.flags[#param.flags]
    if problem then
      errors.usage("%s: %s", label, problem)
    end
    errors.usage("%s needs %s; see pcrun %s --help", name, label, name)
  end)
end

return line
