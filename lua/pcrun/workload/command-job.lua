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
local Job = { __name = "pcrun.job" }
Job.__index = Job

local job = {}

---@param description pcrun.Description
---@param what string
local function run_to_success(description, what)
  local outcome = child.run(description)
  if (outcome.error or outcome.status ~= 0) and not interrupt.caught() then
    errors.raise("%s failed: %s", what, outcome.error or ("exit status " .. outcome.exit))
  end
end

---@package
---@param name string
function Job:step(name)
  local description = self.steps[name]
  if description and not interrupt.caught() then
    local argv = description.argv
    local what = ("the %s step '%s'"):format(name, argv[2] == "-c" and argv[3] or argv[1])
    run_to_success(description, what)
  end
end

---@package
function Job:begin_run()
  if not self.is_open then
    errors.raise "the job is closed"
  end
  self:step "before"
end

---Runs the `before` step, and holds the command short of exec. Closing the child runs `after`.
---@param streams table? for those that the command leaves open
---@param timeout integer? likewise
---@param sharers integer? how many commands share its CPU
---@return pcrun.Child
function Job:launch(streams, timeout, sharers)
  self:begin_run()
  local description = tables.merge({ timeout = timeout }, streams, self.description)
  description.timeout = description.timeout and description.timeout * (sharers or 1)
  local held = (provider.launcher or child).launch(description)
  function held.after()
    self:step "after"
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
    self:begin_run()
    local is_done, problem = pcall(run_to_success, self.description, self.description.argv[1])
    self:step "after"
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

---Takes a step, and gives up the launcher if it fails or is the last.
---@package
---@param name "setup"|"teardown"
function Job:outer_step(name)
  local is_done, problem = pcall(self.step, self, name)
  self.is_open = is_done and name == "setup"
  if not self.is_open then
    child.unreserve()
  end
  if not is_done then
    error(problem, 0)
  end
end

function Job:close()
  if self.is_open then
    self:outer_step "teardown"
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
  self:outer_step "setup"
  return self
end

return job
