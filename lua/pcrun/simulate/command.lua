-- Runs a command under a Callgrind of its own, and gathers what its processes counted.

local callgrind = require "pcrun.simulate.callgrind"
local child = require "pcrun.workload.child"
local core = require "pcrun.core"
local dump = require "pcrun.simulate.dump"
local errors = require "pcrun.errors"
local files = require "pcrun.files"
local scratch = require "pcrun.simulate.scratch"
local settings = require "pcrun.settings"

---@class pcrun.SimulatedRun
---@field counts pcrun.Buffer a word for each of Callgrind's counts, set when the command ends
---@field on_dump fun(pid: integer, text: string)? for each of its processes
---@field only_first boolean? leave out its children

local command = {}

---The runs that have been launched and have not ended, by process id.
---@type table<integer, pcrun.SimulatedRun>
command.runs = setmetatable({}, { __mode = "v" })

-- A child starts with a copy of its parent's counts, so a dump clears them just before.
local FORKS = { "fork", "fork@*", "_Fork", "vfork", "posix_spawn*" }

local BEFORE_EXEC = "the simulator does not count what a process did before it called exec"

---@param description pcrun.Description
---@param folder string
---@return pcrun.Description
local function wrapped(description, folder)
  local simulation = assert(settings.get().simulate)
  local argv = callgrind.arguments(simulation.valgrind, simulation.caches, folder)
  argv[#argv + 1] = "--trace-children=yes"
  for _, name in ipairs(FORKS) do
    argv[#argv + 1] = "--dump-before=" .. name
  end
  argv[#argv + 1] = "--"
  table.move(description.argv, 1, #description.argv, #argv + 1, argv)
  return setmetatable({ argv = argv }, { __index = description })
end

---@param run pcrun.SimulatedRun
---@param folder string
---@param pid integer
---@param program string
---@return string[]? notes nothing if the first process left no counts
local function gather(run, folder, pid, program)
  local sums, has_first, unfinished, has_exec = dump.zeros(), false, 0, false
  for _, file in ipairs(callgrind.files(folder, callgrind.DUMP)) do
    local text, is_first = files.read(file.path) or "", file.number == pid
    if is_first or not run.only_first then
      local is_whole = dump.add_totals(text, sums)
      has_first, unfinished = has_first or is_first and is_whole, unfinished + (is_whole and 0 or 1)
      local line = dump.command(text) or program
      has_exec = has_exec or not line:find(program:match "[^/]*$", 1, true)
      if run.on_dump then
        run.on_dump(file.number, text)
      end
    end
  end
  run.counts:write(("j"):rep(#sums):pack(table.unpack(sums)))
  local notes = { has_exec and BEFORE_EXEC or nil }
  if unfinished > 0 then
    local text = "%s: %d of its processes were killed or are still running, so counts are missing"
    notes[#notes + 1] = text:format(program, unfinished)
  end
  return has_first and notes or nil
end

---Valgrind would say the same in its own words, and where the command's errors go.
---@param description pcrun.Description
local function check_program(description)
  local failure = require "pcrun.workload.launch-failure"
  local path = failure.find_program(description)
  local _, problem, code = core.file_access(path or "", "execute")
  if path and core.file_status(path).kind == "folder" then
    problem, code = "is a folder", "EACCES"
  end
  if code then
    failure.raise(description, { failed = "program", code = code, problem = problem })
  end
end

---@param description pcrun.Description
---@return pcrun.Child
function command.launch(description)
  check_program(description)
  local folder, program = scratch.new(), description.argv[1]
  local held = child.launch(wrapped(description, folder.path))
  local run = { counts = core.buffer(8 * #callgrind.COUNTS, "counts") }
  command.runs[held.pid] = run

  function held.on_end(outcome)
    local _ <close> = folder
    local trouble = callgrind.trouble(folder.path)
    local notes = not trouble and gather(run, folder.path, held.pid, program) or nil
    if not notes then
      require("pcrun.interrupt").check()
      local cause = trouble or outcome.error or ("exit status " .. outcome.status)
      local text = trouble and "%s: %s" or "%s ended before the simulator wrote its counts: %s"
      errors.exit(outcome.status ~= 0 and outcome.status or 1, text:format(program, cause))
    end
    outcome.notes = notes
  end
  return held
end

return command
