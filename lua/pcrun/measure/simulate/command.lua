-- Runs a command under a Callgrind of its own, and gathers what its processes counted.

local callgrind = require "pcrun.measure.simulate.callgrind"
local child = require "pcrun.measure.child"
local core = require "pcrun.core"
local dump = require "pcrun.measure.simulate.dump"
local errors = require "pcrun.base.errors"
local processes = require "pcrun.measure.simulate.processes"
local scratch = require "pcrun.measure.simulate.scratch"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

---@class pcrun.SimulatedRun
---@field counts pcrun.Buffer a word for each of Callgrind's counts, set when the command ends
---@field on_dump fun(pid: integer, text: string)? for each program of each of its processes
---@field only_first boolean? leave out its children

local command = {}

---The runs that have been launched and have not ended, by process id.
---@type table<integer, pcrun.SimulatedRun>
command.runs = setmetatable({}, { __mode = "v" })

-- A dump comes before these, since a child starts with a copy of what has not been dumped. Another
-- comes after, so that a later child which was made without them shows by where its counts begin.
local FORKS = { "fork", "fork@*", "_Fork", "vfork", "clone", "posix_spawn*" }
-- An exec discards what has not been dumped.
local EXECS = "*execve*"

local FLAWS = {
  { "unfinished", "%s: counts are missing for %s, killed or still running" },
  { "lost_at_exec", "%s: in %s the work before an exec is missing; no execve function was seen" },
  { "doubled", "%s: in %s the parent's work is counted again; no fork function was seen" },
}

---@param description pcrun.Description
---@param folder string
---@return pcrun.Description
local function wrapped(description, folder)
  local simulation = assert(settings.get().simulate)
  local argv =
    callgrind.arguments(simulation.valgrind, simulation.caches, folder, description.has_stacks)
  for _, name in ipairs(FORKS) do
    tables.append(argv, { "--dump-before=" .. name, "--dump-after=" .. name })
  end
  tables.append(argv, { "--trace-children=yes", "--dump-before=" .. EXECS, "--" }, description.argv)

  local relauncher, problem = core.relauncher(folder, simulation.valgrind)
  local env = tables.merge({}, description.env)
  env.VALGRIND_LAUNCHER = relauncher
    or errors.raise("cannot make a link in %s: %s", folder, problem)
  return setmetatable({ argv = argv, env = env }, { __index = description })
end

---@param run pcrun.SimulatedRun
---@param folder string
---@param pid integer
---@param program string
---@return string[]? notes nothing if the first process left no counts
local function gather(run, folder, pid, program)
  local sums, has_first, flawed = dump.zeros(), false, {}
  local forks, births = {}, {}
  for _, process in ipairs(processes.list(folder)) do
    local is_first = process.pid == pid
    if is_first or not run.only_first then
      local flaws, birth = processes.read(process, function(text)
        dump.add_totals(text, sums)
        dump.add_forks(text, forks)
        if run.on_dump then
          run.on_dump(process.pid, text)
        end
      end)
      if not is_first then
        births[#births + 1] = birth
      end
      has_first = has_first or is_first and not flaws.unfinished
      for name, has_it in pairs(flaws) do
        flawed[name] = has_it and (flawed[name] or 0) + 1 or flawed[name]
      end
    end
  end
  for _, block in ipairs(births) do
    flawed.doubled = not forks[block] and (flawed.doubled or 0) + 1 or flawed.doubled
  end
  run.counts:write(("j"):rep(#sums):pack(table.unpack(sums)))

  local notes = {}
  for _, flaw in ipairs(FLAWS) do
    local count = flawed[flaw[1]]
    if count then
      table.insert(
        notes,
        flaw[2]:format(program, count == 1 and "1 process" or count .. " processes")
      )
    end
  end
  return has_first and notes or nil
end

---@param path string
---@return boolean
local function lacks_interpreter(path)
  local file <close> = io.open(path, "rb")
  local interpreter = (file and file:read(256) or ""):match "^#![ \t]*(/[^ \t\n]+)"
  return interpreter ~= nil and not core.file_status(interpreter)
end

---Valgrind would say the same in its own words, and where the command's errors go.
---@param description pcrun.Description
local function check_program(description)
  local failure = require "pcrun.measure.launch-failure"
  local path = failure.find_program(description)
  local _, problem, code = core.file_access(path or "", "execute")
  if path and core.file_status(path).kind == "folder" then
    problem, code = "is a folder", "EACCES"
  elseif path and not code and lacks_interpreter(path) then
    code = "ENOENT"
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
    local notes = gather(run, folder.path, held.pid, program)
    if not notes or trouble and outcome.status ~= 0 then
      require("pcrun.base.interrupt").check()
      local cause = trouble
        or outcome.error
        or outcome.status == 0 and "is $TMPDIR or /tmp full?"
        or ("exit status " .. outcome.status)
      local text = trouble and "%s: %s" or "%s ended before the simulator wrote its counts: %s"
      errors.exit(outcome.status ~= 0 and outcome.status or 1, text:format(program, cause))
    end
    -- Some programs try an instruction to see whether they have it, and some outlive a child.
    outcome.notes = assert(notes)
    if trouble then
      table.insert(outcome.notes, ("%s: %s"):format(program, trouble))
    end
  end
  return held
end

return command
