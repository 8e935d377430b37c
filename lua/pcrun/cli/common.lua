-- The options that every script and recipe takes.

local errors = require "pcrun.base.errors"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"
local words = require "pcrun.cli.words"

local common = {}

---@class pcrun.CommonOption
---@field name string
---@field short string?
---@field value string? what its value is called, if it takes one
---@field help string

---@type pcrun.CommonOption[]
common.OPTIONS = {
  { name = "format", value = "NAME", help = "a format's name or file; `pcrun show` lists them" },
  {
    name = "output",
    short = "o",
    value = "FILE",
    help = "write the report to a file; - is standard output",
  },
  { name = "save", value = "FILE", help = "also write the results as JSON" },
  { name = "append", help = "add to the --save file, with the git commit, for `pcrun history`" },
  { name = "seed", value = "N", help = "seed for workloads and the order of rounds (default 1)" },
  { name = "meta", value = "KEY=VALUE", help = "record a fact of your own in the results" },
  { name = "strict", help = "exit with status 3 if a value is missing or a case failed" },
  { name = "simulate", help = "count instructions, caches and branches in a simulator" },
  { name = "simulate-cache", value = "NAME=SIZE", help = "its l1d, l1i or llc, as in l1d=48K:12" },
  { name = "quiet", help = "no progress or warnings" },
  { name = "help", help = "show this help" },
  { name = "version", help = "show pcrun's version" },
}

---@type table<string, pcrun.CommonOption>
common.BY_FLAG = {}
for _, option in ipairs(common.OPTIONS) do
  common.BY_FLAG["--" .. option.name] = option
  if option.short then
    common.BY_FLAG["-" .. option.short] = option
  end
end

---@param flag string
---@return boolean?
function common.takes_value(flag)
  local option = common.BY_FLAG[flag]
  return option and option.value ~= nil
end

---@param flag string
---@param others string[] the flags that are known besides the common ones
---@param advice string for when none is near
function common.refuse_unknown(flag, others, advice)
  local known = tables.append(tables.keys(common.BY_FLAG), others)
  table.sort(known)
  local nearest = #flag > 2 and errors.nearest(flag, known)
  local hint = nearest and ("did you mean '%s'?"):format(nearest)
  errors.usage("unknown option '%s'; %s", flag, hint or advice)
end

---Takes the common options out of a plain script's arguments, as far as a "--".
---@param arguments string[]
---@param leading pcrun.Word[] those before the script's name
---@param script pcrun.Script
---@return pcrun.Word[] found
---@return string[] rest
function common.extract(arguments, leading, script)
  local found, rest = {}, {}
  local saves = tables.positions(tables.column(leading, "flag"))["--save"] ~= nil
  for word in words.scan(arguments, common.takes_value) do
    if word.text == "--" then
      break
    end
    saves = saves or word.flag == "--save"
  end
  for word in words.scan(arguments, common.takes_value) do
    if word.text == "--" then
      return found, table.move(arguments, word.at + 1, #arguments, #rest + 1, rest)
    elseif word.flag == "--append" then
      -- Scripts had this name before pcrun did.
      if saves and not word.value and not script:may_use "--append" then
        table.insert(found, word)
      else
        table.insert(rest, word.text)
      end
    elseif common.BY_FLAG[word.flag] then
      found[#found + 1] = word
    else
      rest[#rest + 1] = word.text
    end
  end
  return found, rest
end

---@param word pcrun.Word
---@param chosen table
---@return string? problem
local function take(word, chosen)
  local option, value = common.BY_FLAG[word.flag], word.value
  if option.value and (value or "") == "" then
    return ("%s needs a value: %s %s"):format(word.flag, word.flag, option.value)
  elseif value and not option.value then
    return word.flag .. " takes no value"
  elseif value and word.at < word.last and common.BY_FLAG[value] then
    return ("%s needs a value, but is followed by %s"):format(word.flag, value)
  elseif value and option.name == "seed" then
    chosen.seed = value:find "^%d+$" and math.tointeger(tonumber(value))
    local problem = "--seed must be a whole number from 0 to %d, not '%s'"
    return not chosen.seed and problem:format(math.maxinteger, value) or nil
  elseif value and option.name == "meta" then
    local key, text = value:match "^([^=]+)=(.*)$"
    if not key then
      return ("--meta takes KEY=VALUE, not '%s'"):format(value)
    end
    chosen.meta[key] = text
  elseif option.name == "simulate-cache" then
    chosen.caches = chosen.caches or {}
    table.insert(chosen.caches, value)
  elseif word.is_shared then
    chosen.may_append = true
  else
    chosen[option.name] = value or true
  end
end

---Makes these options the run's settings, in place of any before.
---@param found pcrun.Word[]
---@return table<string, any> chosen by name
---@return string? problem the first mistake
function common.adopt(found)
  local chosen, problem = { meta = {} }, nil
  for _, word in ipairs(found) do
    local mistake = take(word, chosen)
    problem = problem or mistake
  end
  if chosen.caches and not chosen.simulate then
    problem = problem or "--simulate-cache needs --simulate"
  elseif chosen.append and not chosen.save then
    problem = problem or "--append needs --save FILE"
  end
  local run = settings.get()
  run.append = chosen.save and (chosen.append or chosen.may_append and not chosen.output)
  run.format, run.output, run.save = chosen.format, chosen.output, chosen.save
  run.seed, run.meta = chosen.seed or 1, chosen.meta
  run.strict, run.quiet = chosen.strict or false, chosen.quiet or false
  return chosen, problem
end

---@param expected pcrun.Expected
local function check_format_suits(expected)
  local name = settings.get().format --[[@as string]]
  local format = require("pcrun.report.formats").named(name)
  local problem = require("pcrun.report.suitable").problem(format, name, expected)
  if problem then
    errors.usage("%s", problem)
  end
end

---What is likely meant by an --output with one of these endings.
local MEANT_BY = {
  data = "--save FILE keeps the results, for pcrun report and pcrun diff",
  json = "--save FILE keeps the results as JSON, for pcrun report and pcrun diff",
  html = "--format html writes a page",
  svg = "--format svg writes an image",
}

---@param kind string of the results to come
local function warn_of_text_output(kind)
  local run = settings.get()
  local ending = run.output and run.output:match "%.(%a+)$"
  -- Counts have JSON of another sort, from stat -j.
  if MEANT_BY[ending] and not (run.quiet or ending == "json" and kind == "count") then
    local text = "pcrun: %s will hold the report as text; %s\n"
    io.stderr:write(text:format(require("pcrun.base.text").plain(run.output), MEANT_BY[ending]))
  end
end

---Refuses, before any work is done, what would make the report fail afterwards.
---@param script string? the path of the script that is to run
---@param expected pcrun.Expected of its results
function common.check_destinations(script, expected)
  local run, kind = settings.get(), expected.kind
  local targets = {}
  for _, name in ipairs { "output", "save" } do
    if run[name] then
      local file = require("pcrun.report.destination").file
      targets[name] = file(run[name])
      targets[name]:check()
      if script and targets[name].path and targets[name] == file(script) then
        errors.usage("--%s would overwrite the script %s", name, script)
      end
    end
  end
  if targets.save and targets.save == targets.output then
    errors.usage("--output and --save both name %s", run.save)
  end
  if run.append then
    require("pcrun.report.append").check(targets.save)
    -- Read now, since the work tree may change during a long run.
    run.commit = require("pcrun.base.commit").current { run.save, run.output }
  end
  if run.format then
    local _, problem = require("pcrun.base.scripts").find("format", run.format)
    if problem then
      errors.usage("%s", problem)
    end
    require("pcrun.report.formats").named(run.format)
  end
  if kind and run.format then
    check_format_suits(expected)
  elseif kind and run.output then
    warn_of_text_output(kind)
  end
end

return common
