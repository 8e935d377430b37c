-- The command line: finds the script, runs it, reports what it returns, and gives the exit status.

local common = require "pcrun.cli.common"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local scripts = require "pcrun.base.scripts"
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
      common.refuse_unknown(word.flag, {}, "a script's own options go after its name")
    end
    found[#found + 1] = word
  end
  return found, nil
end

---The command line, and inside the simulator the scratch folder that came before it.
---@type string[], string?
local whole_line, simulating_in = {}, nil

---What an error's status of 1 or 2 becomes.
---@type integer?
local error_status = nil

---Goes by the bare words, since the error may be that they cannot be parsed.
---@param recipe pcrun.Recipe
---@param arguments string[]
local function choose_error_status(recipe, arguments)
  for _, param in ipairs(recipe.params) do
    for _, word in ipairs(param.error_status and arguments or {}) do
      if tables.positions(param.flags)[word:match "^[^=]*"] then
        error_status = param.error_status
      end
    end
  end
end

---Standard input is still unread, and no script has run beyond defining a recipe.
---@param caches string[]?
---@param script pcrun.Script?
local function start_simulation(caches, script)
  local start = require "pcrun.measure.simulate.start"
  if simulating_in then
    start.inside(simulating_in, caches)
  else
    start.outside(
      whole_line,
      caches,
      assert(script):may_use "stacks" or assert(script):may_use "explain"
    )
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
    io.stdout:write("pcrun ", core.version, "\n")
  elseif problem then
    errors.usage("%s", problem)
  else
    if chosen.simulate and script then
      start_simulation(chosen.caches, script)
    end
    local path = script and not script.built_in and script.path or nil
    common.check_destinations(path, recipe or {})
  end
  return chosen.help or chosen.version or false
end

---Whether the script must run before its options are acted on. Only a recipe knows where its
---command starts: in `pcrun stat cc -o x`, -o is the compiler's.
---@param script pcrun.Script
---@param chosen table<string, any>
---@return boolean
local function runs_first(script, chosen)
  local is_stdin = script.path == "-"
  local is_pipe = is_stdin or not (script.built_in or files.is_file(script.path))
  -- The simulator must find a pipe unread, and --help must not wait for a script to be typed.
  if is_pipe and chosen.simulate or is_stdin and core.terminal_width(io.stdin) then
    return false
  end
  return script:makes_recipe() ~= false
end

---A script that only prints would otherwise seem to have saved its work.
local function warn_of_unused_options()
  local chosen, report = settings.get(), package.loaded["pcrun.report"]
  local unused = chosen.save and "--save" or chosen.format and not chosen.has_format and "--format"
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
      tables.append(results, more)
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
  if os.getenv "PCRUN_WORKER" then
    if simulating_in then
      start_simulation(argv)
    end
    require("pcrun.run.worker").serve()
    return 0
  end
  local leading, at = leading_options(argv)
  if not at then
    if not commit(leading) then
      errors.usage "name a script or a recipe, as in `pcrun stat ls`; `pcrun --help` lists them"
    end
    return 0
  end
  local name, arguments = argv[at], table.move(argv, at + 1, #argv, 1, {})
  local script, problem = scripts.find("recipe", name)
  if not script then
    errors.usage("%s", problem)
  end
  ---@cast script -nil
  settings.get().command = tables.append({ "pcrun" }, argv)
  scripts.extend_require()

  local trailing, rest = common.extract(arguments, leading, script)
  local options = tables.append({}, leading, trailing)
  local is_deferred = options[1] and runs_first(script, (common.adopt(options)))
  if not is_deferred and commit(options, script) then
    return 0
  end
  _G.arg = tables.append(table.move(argv, 0, at, -at, {}), rest)
  local returned = table.pack(script:load()(table.unpack(rest)))

  local recipe = returned[1]
  if not (type(recipe) == "table" and require("pcrun.cli.recipe").is(recipe)) then
    local answered = is_deferred and commit(options, script)
    return answered and 0 or conclude(name, table.unpack(returned, 1, returned.n))
  end
  choose_error_status(recipe, arguments)
  local line = require("pcrun.cli.line").split(recipe, arguments)
  if commit(tables.append(leading, line.common), script, recipe, name) then
    return 0
  end
  settings.get().stream, settings.get().default_format = recipe.stream, recipe.format
  settings.get().view = recipe.view
  errors.flags = line:flags()
  return conclude(name, recipe.run(line:parse(name)))
end

---@param failed boolean
local function settle(failed)
  if failed or package.loaded["pcrun.report"] then
    require("pcrun.report").settle(failed)
  end
end

---@param raised any the error that ends the run
---@return string? where it stopped a verb
local function rescue(raised)
  local stopped_at = require("pcrun.run.stopped").rescue(raised)
  -- A recipe's own format may rely on what the recipe had yet to measure or work out.
  if stopped_at and type(settings.get().default_format) == "function" then
    settings.get().default_format = nil
  end
  return stopped_at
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
  local _, stopped_at = xpcall(rescue, explain, outcome)
  local settled, problem = xpcall(settle, explain, true)
  failure.announce(settled and "" or tostring(problem))
  failure.announce(failure.message(outcome))
  failure.announce(stopped_at or "")
  return status <= 2 and error_status or status
end

return cli
