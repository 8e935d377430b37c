-- A command that is ready to be run, with the uncounted steps that go round it.

local child = require "pcrun.measure.child"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local provider = require "pcrun.measure.provider"
local tables = require "pcrun.base.tables"

---@class pcrun.CommandJob: pcrun.Job
---@field bytes integer? in a run
---@field items integer?
---@field package description pcrun.Description
---@field package steps table<string, pcrun.Description>
---@field package params table<string, any>
---@field package is_open boolean
---@field package is_set_up boolean whether the set-up was begun
local Job = { __name = "pcrun.job" }
Job.__index = Job

local job = {}

---@param outcome pcrun.Outcome
---@param what string
---@return string?
local function failure_of(outcome, what)
  if outcome.error or outcome.status ~= 0 then
    return ("%s failed: %s"):format(what, outcome.error or ("exit status " .. outcome.exit))
  end
end

---@param description pcrun.Description
---@param what string
local function run_to_success(description, what)
  local failure = failure_of(child.run(description), what)
  if failure and not interrupt.caught() then
    errors.raise("%s", failure)
  end
end

---@param name string
---@param description pcrun.Description
---@return string
local function title_of(name, description)
  local argv = description.argv
  local line = argv[2] == "-c" and argv[3] or argv[1]
  return ("the %s step '%s'"):format(errors.flags[name] or name, line)
end

---Takes a step that prepares, unless Ctrl-C has come.
---@package
---@param name "setup"|"before"
---@return boolean is_begun whether there may be something to undo
function Job:step(name)
  local description = self.steps[name]
  if interrupt.caught() then
    return false
  elseif description then
    run_to_success(description, title_of(name, description))
  end
  return true
end

---Takes a step that tidies up, even after Ctrl-C. Its failure then must not cost the report.
---@package
---@param name "after"|"teardown"
function Job:tidy(name)
  local description = self.steps[name]
  local failure = description
    and failure_of(child.run_to_end(description), title_of(name, description))
  if failure and interrupt.caught() then
    io.stderr:write("pcrun: ", require("pcrun.base.text").plain(failure), "\n")
  elseif failure then
    errors.raise("%s", failure)
  end
end

---@package
---@return boolean is_begun
function Job:begin_run()
  if not self.is_open then
    errors.raise "the job is closed"
  end
  return self:step "before"
end

---Runs the `before` step, and holds the command short of exec. Closing the child runs `after`.
---@param streams table? for those that the command leaves open
---@param timeout integer? likewise
---@param sharers integer? how many commands share its CPU
---@return pcrun.Child
function Job:launch(streams, timeout, sharers)
  local is_begun = self:begin_run()
  local description = tables.merge({ timeout = timeout }, streams, self.description)
  description.timeout = description.timeout and description.timeout * (sharers or 1)
  local held = (provider.launcher or child).launch(description)
  if is_begun then
    function held.after()
      self:tidy "after"
    end
  end
  return held
end

---Whether a step that goes round each run is the same line as one of the other's.
---@param other pcrun.CommandJob
---@return boolean
function Job:shares_step_with(other)
  local json = require "pcrun.base.json"
  for _, name in ipairs { "before", "after" } do
    local own, theirs = self.steps[name], other.steps[name]
    if own and theirs and json.encode(own) == json.encode(theirs) then
      return true
    end
  end
  return false
end

---Raises unless every run succeeds.
---@param n integer?
function Job:run(n)
  for _ = 1, errors.check_integer("iterations", n or 1, 0) do
    interrupt.check()
    local _ <close> = interrupt.catch() --[[@as any]]
    self:begin_run()
    local is_done, problem = pcall(run_to_success, self.description, self.description.argv[1])
    self:tidy "after"
    if not is_done then
      error(problem, 0)
    end
    interrupt.check()
  end
end

---@return pcrun.JobInfo
function Job:info()
  local info = { params = self.params, unread = {}, asked = {}, notes = {} }
  return tables.merge(info, { bytes = self.bytes, items = self.items })
end

function Job:close()
  if self.is_open then
    self.is_open = false
    local _ <close> = setmetatable({}, { __close = child.unreserve })
    if self.is_set_up then
      self:tidy "teardown"
    end
  end
end

Job.__close, Job.__gc = Job.close, Job.close

---@param description pcrun.Description
---@param steps table<string, pcrun.Description>
---@param params table<string, any>
---@return pcrun.CommandJob
function job.new(description, steps, params)
  local self = setmetatable({ description = description, steps = steps, params = params }, Job)
  child.reserve()
  self.is_open = true
  local is_done, outcome = pcall(self.step, self, "setup")
  if not is_done then
    self:close()
    error(outcome, 0)
  end
  self.is_set_up = outcome
  return self
end

return job
