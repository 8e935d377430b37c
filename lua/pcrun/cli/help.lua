-- The text of --help, for pcrun and for a recipe.

local columns = require "pcrun.report.text.columns"
local common = require "pcrun.cli.common"
local files = require "pcrun.base.files"
local scripts = require "pcrun.base.scripts"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

local help = {}

local WIDEST_LABEL = 26

---@param out pcrun.Out
---@param title string
---@param rows string[][] label and description
local function write_section(out, title, rows)
  local width = 0
  for _, row in ipairs(rows) do
    width = #row[1] <= WIDEST_LABEL and math.max(width, #row[1]) or width
  end
  out:write(#rows > 0 and "\n" .. out:paint("bold", title) .. "\n" or "")
  for _, row in ipairs(rows) do
    local label, lines = row[1], text.wrap(row[2], out.width - width - 4)
    if #label > width or #lines == 0 then
      out:write("  ", label, "\n")
      label = ""
    end
    for index, line in ipairs(lines) do
      local left = index == 1 and label or ""
      out:write("  ", left, (" "):rep(width - #left + 2), line, "\n")
    end
  end
end

---@param out pcrun.Out
---@param taken table<string, any> flags that a recipe uses for itself
local function write_common(out, taken)
  local rows = {}
  for _, option in ipairs(common.OPTIONS) do
    local short = option.short and not taken["-" .. option.short] and "-" .. option.short .. ", "
    local label = (short or "    ") .. "--" .. option.name .. (option.value and " " or "")
    if not taken["--" .. option.name] then
      table.insert(rows, { label .. (option.value or ""), option.help })
    end
  end
  write_section(out, "Common options", rows)
end

---@param write fun(out: pcrun.Out)
local function show(write)
  local target = require("pcrun.report.destination").stream "stdout"
  target:write(require("pcrun.report.out").compose(write, target))
end

---A file of the user's, with its path or a recipe's summary. That is read, since none may be run.
---@param own pcrun.OwnScript
---@return string[]
local function own_row(own)
  local source = files.read(own.path) or ""
  local _, summary = source:match "recipe%s*%(?%s*{.-%f[%w_]summary%s*=%s*([\"'])([^\n\\]-)%1"
  return { text.plain(own.name), text.plain(summary or own.path) }
end

function help.general()
  show(function(out)
    out:write "Counts, compares and profiles code with Linux's performance counters.\n\n"
    out:write "Usage: pcrun [OPTIONS] SCRIPT.lua [ARGS...]   a script; - reads standard input\n"
    out:write "       pcrun [OPTIONS] RECIPE [ARGS...]       see pcrun RECIPE --help\n"
    local rows = {}
    for index, name in ipairs(scripts.built_in_names "recipe") do
      local recipe = assert(scripts.built_in("recipe", name)):load()()
      rows[index] = { name, recipe.summary or "" }
    end
    write_section(out, "Recipes", rows)
    local own = scripts.own()
    for _, kind in ipairs { "recipes", "scripts", "formats" } do
      write_section(out, "Your " .. kind, tables.map(own[kind], own_row))
    end
    write_common(out, {})
    out:write "\nYour own recipes and formats are found in $PCRUN_PATH and ~/.config/pcrun.\n"
    out:write "Exit status: 0 done, 1 error, 2 usage, 3 a gate or --strict failed.\n"
  end)
end

---@param param pcrun.Param
---@return string
local function description(param)
  local facts = { param.choices and table.concat(param.choices, ", ") }
  if param.shown_default then
    table.insert(facts, "default " .. param.shown_default)
  end
  if param.required and not param.positional then
    table.insert(facts, "required")
  end
  local details = #facts > 0 and " (" .. table.concat(facts, "; ") .. ")" or ""
  return (param.help or "") .. details
end

---A recipe's help as data, which the man page shares. Each row is a label and a description.
---@param recipe pcrun.Recipe
---@param name string
---@return { usage: string, arguments: string[][], options: string[][], taken: table }
function help.outline(recipe, name)
  local usage, arguments, options, taken = { "pcrun", name, "[OPTIONS]" }, {}, {}, {}
  for _, param in ipairs(recipe.params) do
    for _, flag in ipairs(param.flags) do
      taken[flag] = true
    end
    if param.positional then
      local word = param.placeholder .. (param.is_list and "..." or "")
      word = param.kind == "command" and "[--] " .. word or word
      usage[#usage + 1] = param.required and word or "[" .. word .. "]"
      local aliases = #param.flags > 0 and "; may follow " .. table.concat(param.flags, " or ")
      arguments[#arguments + 1] = { param.placeholder, description(param) .. (aliases or "") }
    elseif param.kind ~= "refused" then
      local label = (param.flags[1]:find "^%-%-" and "    " or "")
        .. table.concat(param.flags, ", ")
      label = label .. (param.takes_value and " " .. param.placeholder or "")
      options[#options + 1] = { label, description(param) }
    end
  end
  return {
    usage = table.concat(usage, " "),
    arguments = arguments,
    options = options,
    taken = taken,
  }
end

---@param recipe pcrun.Recipe
---@param name string
function help.recipe(recipe, name)
  local outline = help.outline(recipe, name)
  show(function(out)
    columns.paragraph(out, recipe.summary or "")
    out:write(recipe.summary and "\n" or "", "Usage: ", outline.usage, "\n")
    write_section(out, "Arguments", outline.arguments)
    write_section(out, "Options", outline.options)
    write_common(out, outline.taken)
    out:write(recipe.description and "\n" .. recipe.description:gsub("%s*$", "\n", 1) or "")
  end)
end

return help
