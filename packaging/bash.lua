-- Prints the bash completion.

local commands = require "commands"
local quote = commands.quote

---@param completion pcrun.Completion?
---@return string
local function source_of(completion)
  if completion and completion.source == "words" then
    return quote("words " .. table.concat(completion.words, " "))
  end
  return ("'%s'"):format(completion and completion.source or "none")
end

---@param pattern string
---@param options pcrun.Completion[]
---@param argument pcrun.Completion?
---@return string
local function branch(pattern, options, argument)
  local flags, values = {}, {}
  for _, option in ipairs(options) do
    for _, flag in ipairs(option.flags) do
      flags[#flags + 1] = flag
      if option.placeholder then
        table.insert(values, ("[%s]=%s"):format(flag, source_of(option)))
      end
    end
  end
  return ("\t%s)\n\t\tflags=%s\n\t\tvalues=(%s)\n\t\targument=%s\n\t\t;;"):format(
    pattern,
    quote(table.concat(flags, " ")),
    table.concat(values, " "),
    source_of(argument)
  )
end

local names, branches = {}, {}
for index, recipe in ipairs(commands.recipes) do
  names[index] = recipe.name
  branches[index] = branch(recipe.name, recipe.options, recipe.arguments[1])
end
local any_file = { flags = {}, help = "", source = "files" }
branches[#branches + 1] = branch("*", commands.common, any_file)

commands.fill("pcrun.bash.in", {
  RECIPES = table.concat(names, " "),
  BRANCHES = table.concat(branches, "\n"),
})
