-- Starts pcrun again inside Callgrind, and there takes up the simulation.

local callgrind = require "pcrun.measure.simulate.callgrind"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

---@class pcrun.Simulation
---@field valgrind string the program's path
---@field folder string scratch, which is removed at the end
---@field caches pcrun.Geometry
---@field has_stacks boolean whether the Callgrind around this process keeps them

local start = {}

---A file in the scratch folder, which tells the processes inside that Callgrind keeps stacks.
local STACKS = "/stacks"

---@param folder string
---@return boolean
local function has_stacks(folder)
  return core.file_status(folder .. STACKS) ~= nil
end

---@return string
local function find_valgrind()
  local found = files.find_program "valgrind"
    or errors.exit(1, "--simulate needs Valgrind, which is not on the PATH; install valgrind")
  -- Debian's `valgrind` is a script that changes the environment and runs valgrind.bin.
  local path = assert(core.real_path(found:match "^.*/" or ".")) .. "/valgrind"
  return files.find_program(path .. ".bin") or path
end

---@param choices string[]?
---@return pcrun.Geometry
local function caches_of(choices)
  local machine = require("pcrun.base.machine").describe()
  return require("pcrun.measure.simulate.geometry").choose(choices or {}, machine.caches)
end

---What runs pcrun under Callgrind.
---@param valgrind string
---@param caches pcrun.Geometry
---@param folder string
---@param argv string[]
---@return string[]
local function command_of(valgrind, caches, folder, argv)
  return tables.append(callgrind.arguments(valgrind, caches, folder, has_stacks(folder)), {
    "--instr-atstart=no",
    "--collect-atstart=no",
    "--separate-threads=yes",
    assert(core.real_path "/proc/self/exe"),
    "--simulating-in",
    folder,
  }, argv)
end

---Runs the whole command line under Callgrind, and ends as it did.
---@param argv string[]
---@param choices string[]? those of --simulate-cache
---@param may_want_stacks boolean it cannot be asked later, and can make recursive code far slower
function start.outside(argv, choices, may_want_stacks)
  local caches, valgrind = caches_of(choices), find_valgrind()
  local parent = os.getenv "TMPDIR" or ""
  parent = core.real_path(parent ~= "" and parent or "/tmp") or parent
  local supervisor <close>, folder = core.supervisor(parent)
  if not supervisor then
    errors.exit(1, ("--simulate cannot make a scratch folder in %s: %s"):format(parent, folder))
  elseif may_want_stacks then
    assert(io.open(folder .. STACKS, "w")):close()
  end

  local arguments = command_of(valgrind, caches, folder, argv)
  local status, problem = supervisor:run(table.unpack(arguments))
  if not status then
    errors.exit(1, "cannot start Valgrind: " .. problem)
  end
  local trouble = callgrind.trouble(folder)
  if trouble then
    io.stderr:write("pcrun: ", require("pcrun.base.text").plain(trouble), "\n")
  end
  supervisor:close()
  os.exit(status)
end

---@param folder string
---@param choices string[]?
function start.inside(folder, choices)
  if settings.get().simulate then
    return
  elseif not core.callgrind_attach(folder .. "/" .. callgrind.DUMP) then
    errors.exit(1, "the `valgrind` on the PATH did not run pcrun under Valgrind")
  end
  local valgrind, caches = find_valgrind(), caches_of(choices)
  settings.get().simulate =
    { valgrind = valgrind, folder = folder, caches = caches, has_stacks = has_stacks(folder) }
  local provider = require "pcrun.measure.provider"
  tables.merge(provider, require "pcrun.measure.simulate.provider")
  function provider.own_command()
    return command_of(valgrind, caches, folder, choices or {})
  end
end

return start
