-- Prints the manual page. Its options are those of --help.

local commands = require "commands"
local help = require "pcrun.cli.help"
local pc = require "pcrun"

---@param text string
---@return string
local function roff(text)
  local ESCAPES = { ["\\"] = "\\e", ["-"] = "\\-", ["'"] = "\\(aq", ["`"] = "\\(ga" }
  text = text:gsub("[\\'`-]", ESCAPES):gsub("[\194-\244][\128-\191]*", function(character)
    return ("\\[u%04X]"):format(utf8.codepoint(character))
  end)
  return (("\n" .. text):gsub("\n%.", "\n\\&."):sub(2))
end

---@param label string
---@param description string
---@return string
local function item(label, description)
  return (".TP\n\\fB%s\\fR\n%s"):format(roff(label:match "^%s*(.*)"), roff(description))
end

local options = {}
for index, option in ipairs(commands.common) do
  local value = option.placeholder and " " .. option.placeholder or ""
  options[index] = item(table.concat(option.flags, ", ") .. value, option.help)
end

local lines = {}
for _, described in ipairs(commands.recipes) do
  local recipe = described.recipe
  local outline = help.outline(recipe, described.name)
  lines[#lines + 1] = (".SS %s\n%s."):format(roff(outline.usage), roff(recipe.summary or ""))
  for _, rows in ipairs { outline.arguments, outline.options } do
    for _, row in ipairs(rows) do
      lines[#lines + 1] = item(row[1], row[2])
    end
  end
  if recipe.description then
    lines[#lines + 1] = (".PP\n.nf\n%s\n.fi"):format(roff(recipe.description:match "^(.-)%s*$"))
  end
end

commands.fill("pcrun.1.in", {
  VERSION = pc.version,
  OPTIONS = table.concat(options, "\n"),
  RECIPES = table.concat(lines, "\n"),
  FORMATS = roff(table.concat(commands.formats, ", ")),
})
