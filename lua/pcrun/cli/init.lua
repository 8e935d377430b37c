-- The command line: finds the script, runs it, reports what it returns, and gives the exit status.

local common = require "pcrun.cli.common"
local errors = require "pcrun.base.errors"
local library = require "pcrun.base.scripts"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"
local words = require "pcrun.cli.words"

local cli = {}

local STRICT_FAILED = 3

---The common options before the script's name, and the index of that name.
---@param argv string[]
---@return pcrun.Word[] found
---@return integer? index
local function leading_options(argv)
  local found = {}
  for word in words.scan(argv, common.takes_value) do
    if not word.flag then
      local index = word.text == "--" and word.at + 1 or word.at
      return found, argv[index] and index
    end
    word.flag = word.flag == "-h" and "--help" or word.flag
    if not common.BY_FLAG[word.flag] then
      local nearest = errors.nearest(word.flag, tables.keys(common.BY_FLAG))
      local hint = #word.flag > 2 and nearest and ("did you mean '%s'?"):format(nearest)
      hint = hint or "a script's own options go after its name"
      errors.usage("unknown option '%s'; %s", word.flag, hint)
    end
    found[#found + 1] = word
  end
  return found, nil
end

---The command line, and inside the simulator the scratch folder that came before it.
---@type string[], string?
local whole_line, simulating_in = {}, nil

---Standard input is still unread, and no script has run beyond defining a recipe.
---@param caches string[]?
local function start_simulation(caches)
  local start = require "pcrun.measure.simulate.start"
  if simulating_in then
    start.inside(simulating_in, caches)
  else
    start.outside(whole_line, caches)
  end
end

---Acts on the common options, once it is certain that they are pcrun's and not a command's.
---@param found pcrun.Word[]
---@param script pcrun.Script?
---@param recipe pcrun.Recipe?
---@param name string?
---@return boolean answered whether they asked for help or the version, and so for no run
local function commit(found, script, recipe, name)
  local chosen, problem = common.adopt(found)
  if chosen.help and recipe then
    require("pcrun.cli.help").recipe(recipe, name --[[@as string]])
  elseif chosen.help then
    require("pcrun.cli.help").general()
  elseif chosen.version then
    io.stdout:write("pcrun ", require("pcrun.core").version, "\n")
  elseif problem then
    errors.usage("%s", problem)
  else
    if chosen.simulate and script then
      start_simulation(chosen.caches)
    end
    common.check_destinations(script and not script.built_in and script.path or nil)
  end
  return chosen.help or chosen.version or false
end

---@param first pcrun.Word[]
---@param second pcrun.Word[]
---@return pcrun.Word[]
local function joined(first, second)
  return table.move(second, 1, #second, #first + 1, table.move(first, 1, #first, 1, {}))
end

---A script that only prints would otherwise seem to have saved its work.
local function warn_of_unused_options()
  local chosen, report = settings.get(), package.loaded["pcrun.report"]
  local unused = chosen.save and "--save" or chosen.format and "--format"
  if chosen.output and not chosen.has_output then
    unused = unused or "--output"
  end
  if unused and not chosen.quiet and not (report and report.has_reported()) then
    local advice = "a script reports one by returning it, or with pc.report"
    io.stderr:write(
      ("pcrun: %s had no effect, since no result was reported; %s\n"):format(unused, advice)
    )
  end
end

---Reports the results that a script or recipe returned. A number after them is the exit status.
---@param name string
---@param ... any
---@return integer
local function conclude(name, ...)
  local results, status = {}, 0
  for index = 1, select("#", ...) do
    local value = select(index, ...)
    local more = type(value) == "table" and require("pcrun.result").list_of(value)
    if more then
      table.move(more, 1, #more, #results + 1, results)
    elseif type(value) == "number" then
      status = errors.check_integer("the exit status", value, 0, 255)
    elseif type(value) == "function" then
      errors.usage("%s returns a function; if it is a format, use it with --format", name)
    elseif value and value ~= true and not (type(value) == "table" and next(value) == nil) then
      errors.raise("%s returned %s, which is not a result", name, errors.describe(value))
    end
  end
  if #results > 0 then
    require("pcrun.report").report(results)
  elseif status == 0 then
    warn_of_unused_options()
  end
  return status
end

---@param argv string[]
---@return integer status
local function run(argv)
  local leading, at = leading_options(argv)
  if not at then
    if not commit(leading) then
      errors.usage "name a script or a recipe, as in `pcrun stat ls`; `pcrun --help` lists them"
    end
    return 0
  end
  local name, arguments = argv[at], table.move(argv, at + 1, #argv, 1, {})
  local script, problem = library.find("recipe", name)
  if not script then
    errors.usage("%s", problem)
  end
  ---@cast script -nil
  settings.get().command = table.move(argv, 1, #argv, 2, { "pcrun" })
  library.extend_require()

  -- Only a recipe knows where its command starts, so until it is defined the options after the
  -- name are taken on trial: in `pcrun stat cc -o x`, -o is the compiler's.
  local trailing, rest = common.extract(arguments)
  local on_trial = script:mentions_recipe()
  if on_trial then
    common.adopt(joined(leading, trailing))
  elseif commit(joined(leading, trailing), script) then
    return 0
  end
  _G.arg = table.move(rest, 1, #rest, 1, table.move(argv, 0, at, -at, {}))
  local returned = table.pack(script:load()(table.unpack(rest)))

  local recipe = returned[1]
  if not (type(recipe) == "table" and require("pcrun.cli.recipe").is(recipe)) then
    local answered = on_trial and commit(joined(leading, trailing), script)
    return answered and 0 or conclude(name, table.unpack(returned, 1, returned.n))
  end
  local line = require("pcrun.cli.line").split(recipe, arguments)
  if commit(joined(leading, line.common), script, recipe, name) then
    return 0
  end
  settings.get().stream, settings.get().default_format = recipe.stream, recipe.format
  return conclude(name, recipe.run(line:parse(name)))
end

---@param failed boolean
local function settle(failed)
  if failed or package.loaded["pcrun.report"] then
    require("pcrun.report").settle(failed)
  end
end

---@param argv string[]
---@return integer status
local function run_and_check(argv)
  local status = run(argv)
  settle(false)
  local flushed, problem = io.stdout:flush()
  if not flushed then
    errors.exit(1, "cannot write standard output: " .. problem)
  end
  local gap = settings.get().strict and require("pcrun.result.strict").failure()
  if gap then
    errors.exit(status == 0 and STRICT_FAILED or status, "--strict: " .. gap)
  end
  return status
end

---@param raised any
---@return string
local function explain(raised)
  return errors.value_of(raised) and raised or require("pcrun.cli.failure").traceback(raised)
end

---@param argv string[] with the program at index 0
---@return integer status
function cli.main(argv)
  if argv[1] == "--simulating-in" and argv[2] then
    simulating_in, argv = argv[2], table.move(argv, 3, #argv, 1, { [0] = argv[0] })
  end
  whole_line = argv
  local finished, outcome = xpcall(run_and_check, explain, argv)
  if finished then
    return outcome
  end
  local failure, status =
    require "pcrun.cli.failure", (errors.value_of(outcome) or { status = 1 }).status
  local settled, problem = xpcall(settle, explain, true)
  failure.announce(settled and "" or tostring(problem))
  failure.announce(failure.message(outcome))
  return status
end

return cli
