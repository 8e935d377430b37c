-- One run of a command: held short of exec so that counters can be opened on it, then released.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local tables = require "pcrun.base.tables"

---@class pcrun.Description
---@field argv string[]
---@field env table<string, string|false>? changes to pcrun's environment
---@field cwd string?
---@field stdin string?
---@field stdout string?
---@field stderr string?
---@field timeout integer? nanoseconds
---@field preload string? a library to put before those of LD_PRELOAD
---@field has_stacks boolean? for the simulator, which must know before the command starts

---Times are nanoseconds from exec to exit.
---@class pcrun.Outcome
---@field exit integer?
---@field signal string? such as "SIGSEGV"
---@field signal_number integer?
---@field status integer as a shell would give it
---@field error string? set if a signal or the timeout ended it
---@field timed_out boolean
---@field left_running boolean whether descendants outlived it
---@field started integer on core.now()'s clock
---@field time integer
---@field user_time integer
---@field system_time integer
---@field context_switches integer
---@field max_rss integer bytes
---@field peak_heap integer? bytes, if the heap was counted
---@field notes string[]? about its counts

---@class pcrun.Child
---@field pid integer
---@field descriptor integer readable once the command has ended
---@field description pcrun.Description
---@field package launcher any
---@field package section any
---@field package outcome pcrun.Outcome?
---@field package is_stopping boolean?
---@field package is_starting boolean? it was released, and may yet fail to exec
---@field on_end fun(outcome: pcrun.Outcome)? called before `wait` first gives the outcome
---@field after fun()? called once, on closing a command that has ended, or after Ctrl-C
local Child = {}
Child.__index = Child

local child = {}

-- Jobs share the idle launchers, so that a sweep of many commands costs one process, and commands
-- that are compared have the same parent. A forked worker cannot use its parent's.
local spares, spares_owner = {}, nil
local reservations = 0

---@param problem string
---@return string
local function with_remedy(problem)
  return problem .. (problem == "Too many open files" and "; raise ulimit -n" or "")
end

local function take_launcher()
  if spares_owner ~= core.identity().pid then
    spares, spares_owner = {}, core.identity().pid
  elseif spares[1] then
    return table.remove(spares)
  end
  local opened, problem = core.launcher()
  return opened
    or errors.raise("cannot start the process that launches commands: %s", with_remedy(problem))
end

---@param launcher any
local function keep_launcher(launcher)
  if reservations == 0 then
    launcher:close()
  else
    table.insert(spares, launcher)
  end
end

---Keeps a launcher ready until the matching `unreserve`. It starts up while the caller goes on.
function child.reserve()
  local launcher = take_launcher()
  reservations = reservations + 1
  keep_launcher(launcher)
end

function child.unreserve()
  reservations = reservations - 1
  while reservations == 0 and spares[1] do
    table.remove(spares):close()
  end
end

---@param description pcrun.Description
---@return string
local function encode(description)
  local words = {}
  for index, name in ipairs { "stdin", "stdout", "stderr", "cwd" } do
    words[index] = description[name] or ""
  end
  table.move(description.argv, 1, #description.argv, #words + 1, words)
  local env = description.env or {}
  if description.preload then
    local others = env.LD_PRELOAD or env.LD_PRELOAD == nil and os.getenv "LD_PRELOAD"
    local libraries = description.preload .. (others and ":" .. others or "")
    env = tables.merge({}, env, { LD_PRELOAD = libraries })
  end
  for _, name in ipairs(tables.keys(env)) do
    local value = env[name]
    words[#words + 1] = value and name .. "=" .. value or name
  end
  return table.concat(words, "\0") .. "\0"
end

---@package
function Child:hold()
  local argv, timeout = self.description.argv, self.description.timeout
  self.launcher = take_launcher()
  local pid, refusal = self.launcher:hold(encode(self.description), #argv, timeout)
  if not pid then
    errors.raise("cannot start '%s': %s", argv[1], with_remedy(refusal))
  end
  self.pid, self.descriptor = pid, self.launcher:descriptor()
end

---@param description pcrun.Description
---@param section any in which signals are caught; it is closed with the child
---@return pcrun.Child
local function new_child(description, section)
  local self = setmetatable({ description = description, section = section }, Child)
  local is_held, problem = pcall(self.hold, self)
  if not is_held then
    self:close()
    error(problem, 0)
  end
  return self
end

---Signals are caught for as long as the child is open.
---@param description pcrun.Description
---@return pcrun.Child
function child.launch(description)
  return new_child(description, interrupt.catch())
end

---Runs a program that tidies up. A first signal neither prevents nor stops it; a second ends pcrun.
---@param description pcrun.Description
---@return pcrun.Outcome
function child.run_to_end(description)
  local self <close> = new_child(description, assert(core.catch_signals()))
  self.launcher:release()
  return self:collect() --[[@as pcrun.Outcome]]
end

---Runs a program that is not measured, until it ends or Ctrl-C.
---@param description pcrun.Description
---@return pcrun.Outcome
function child.run(description)
  local self <close> = child.launch(description)
  self:release()
  return self:wait() --[[@as pcrun.Outcome]]
end

---After Ctrl-C the command is not started, and `wait` gives an outcome of no meaning.
function Child:release()
  if not core.interrupted() then
    self.is_starting = true
    self.launcher:release()
  end
end

---Starts to end the command and all its descendants. `wait` gives the outcome.
function Child:stop()
  if not self.outcome and not self.is_stopping then
    self.is_stopping = true
    self.launcher:stop()
  end
end

---@package
---@param report table
---@return pcrun.Outcome
function Child:conclude(report)
  if report.failed then
    require("pcrun.measure.launch-failure").raise(self.description, report)
  end
  report.status = report.exit or (128 + report.signal)
  report.signal_number = report.signal
  report.signal = report.signal and core.signal_name(report.signal)
  if report.timed_out then
    report.error = ("timed out after %g s"):format(self.description.timeout / 1e9)
  elseif report.signal then
    report.error = "killed by " .. report.signal
  end
  return report
end

---Waits for the command to end. Ctrl-C stops it, and gives an outcome like any other.
---Raises, with a shell's 126 or 127, if it could not be started, however near the deadline is.
---@param deadline integer? on core.now()'s clock
---@param descriptor integer? another to wait for
---@return pcrun.Outcome? outcome
---@return "deadline"|integer|nil woken_by
function Child:wait(deadline, descriptor)
  if deadline and self.is_starting and not self.outcome then
    self.is_starting = false
    self.launcher:confirm()
    self:wait()
  end
  if self.outcome then
    return self.outcome
  end
  local woken_by = core.wait(deadline, self.descriptor, descriptor)
  if woken_by == "interrupted" then
    self:stop()
  elseif woken_by ~= self.descriptor then
    return nil, woken_by
  end
  return self:collect()
end

---@package
---@return pcrun.Outcome? outcome nothing if the launcher only confirmed the start
function Child:collect()
  local report = self.launcher:collect()
  if not report then
    errors.raise("lost '%s': the process that launched it was killed", self.description.argv[1])
  elseif report.is_running then
    return self.is_stopping and self:collect() or nil
  end
  self.outcome = self:conclude(report)
  if self.on_end then
    self.on_end(self.outcome)
  end
  return self.outcome
end

---Ends the command if it is still running.
function Child:close()
  local launcher = self.launcher
  self.launcher = nil
  -- A launcher that has adopted a daemon would take it down along with some later command.
  if launcher and self.outcome and not self.outcome.left_running then
    keep_launcher(launcher)
  elseif launcher then
    launcher:close()
  end
  self.section:close()
  if launcher and self.after and (self.outcome or interrupt.caught()) then
    self.after()
  end
end

Child.__close = Child.close

return child
