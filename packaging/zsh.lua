-- Prints the zsh completion.

local commands = require "commands"
local quote = commands.quote

local ACTIONS = { files = "_files", events = "_pcrun_events" }

---@param text string
---@return string
local function escaped(text)
  return (text:gsub("[%[%]:\\]", "\\%0"))
end

---@param completion pcrun.Completion
---@return string
local function value_of(completion)
  local action = completion.source == "words" and "(" .. table.concat(completion.words, " ") .. ")"
    or ACTIONS[completion.source]
  return (":%s:%s"):format(escaped(completion.placeholder), action or " ")
end

---Specifications for _arguments, one a line.
---@param options pcrun.Completion[]
---@param arguments pcrun.Completion[]
---@return string
local function specifications(options, arguments)
  local lines = {}
  for _, option in ipairs(options) do
    for _, flag in ipairs(option.flags) do
      local joiner = option.placeholder and (flag:find "^%-%-" and "=" or "+") or ""
      local head = ("%s%s%s"):format(option.repeatable and "*" or "", flag, joiner)
      local value = option.placeholder and value_of(option) or ""
      lines[#lines + 1] = quote(("%s[%s]%s"):format(head, escaped(option.help), value))
    end
  end
  for _, argument in ipairs(arguments) do
    local place = argument.repeatable and "*" or ""
    lines[#lines + 1] = argument.source == "command" and "'(-)*::command:_normal'"
      or quote(place .. value_of(argument))
  end
  return table.concat(lines, " \\\n\t\t")
end

local recipes, branches = {}, {}
for index, recipe in ipairs(commands.recipes) do
  recipes[index] = quote(recipe.name .. ":" .. (recipe.recipe.summary or ""))
  branches[index] = ("%s)\n\t_arguments -s -S \\\n\t\t%s\n\t;;"):format(
    recipe.name,
    specifications(recipe.options, recipe.arguments)
  )
end

commands.fill("pcrun.zsh.in", {
  COMMON = specifications(commands.common, {}),
  RECIPES = table.concat(recipes, "\n\t"),
  BRANCHES = table.concat(branches, "\n"),
})
