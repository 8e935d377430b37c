-- A worker is pcrun executed again, with its memory laid out anew. It calls pcrun's functions for
-- its parent, with plain data both ways, and runs the epochs of a comparison.

local core = require "pcrun.core"
local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local provider = require "pcrun.measure.provider"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

---@class pcrun.Worker
---@field process any the userdata
---@field package users integer
---@field package is_kept boolean? it waits for more once nobody is using it
local Worker = {}
Worker.__index = Worker

local worker = {}

---In a worker, what its parent may ask for an epoch of.
---@type { meter: any, job: any }[]
worker.slots = {}

---Lua source for a value that holds no cycle. Unlike JSON, it keeps bytes and kinds of number.
---@param value any
---@return string
local function literal(value)
  local kind = type(value)
  if kind ~= "table" then
    return (kind == "function" or kind == "userdata") and "nil" or ("%q"):format(value)
  end
  local fields = {}
  for key, item in pairs(value) do
    table.insert(fields, ("[%q]=%s"):format(key, literal(item)))
  end
  return "{" .. table.concat(fields, ",") .. "}"
end

---@param text string
---@return table
local function value_of(text)
  return assert(load("return " .. text, "=a worker's message", "t", {}))()
end

---@param env table<string, string>? changes to its environment
---@param is_kept boolean?
---@return pcrun.Worker
function worker.start(env, is_kept)
  local before = {}
  for name, value in pairs(env or {}) do
    before[name] = os.getenv(name) or false
    core.set_environment(name, value)
  end
  local process, problem = core.worker(table.unpack(provider.own_command()))
  for name, value in pairs(before) do
    core.set_environment(name, value or nil)
  end
  if not process then
    local remedy = problem:find "open files" and "; raise the limit with ulimit -n" or ""
    errors.raise("cannot start a fresh process: %s%s", problem, remedy)
  end
  -- Only the loader is meant to see this, and not the programs that a workload runs.
  local run = { quiet = settings.get().quiet, seed = settings.get().seed }
  process:send(literal { run = run, preload = before.LD_PRELOAD })
  return setmetatable({ process = process, users = 1, is_kept = is_kept }, Worker)
end

---Takes up a worker that was kept. Each use ends with `close`.
---@return pcrun.Worker? self nothing if it has gone, or is another process's
function Worker:use()
  if self.process:reconnect() then
    self.users = self.users + 1
    return self
  end
end

function Worker:close()
  self.users = self.users - 1
  if self.users == 0 and self.is_kept then
    self.process:disconnect()
  elseif self.users == 0 then
    self.process:close()
  end
end

Worker.__close = Worker.close

---@return boolean
function Worker:is_alive()
  return self.process:reconnect() == true
end

---Calls `require(module)[name](...)` there.
---@param module string
---@param name string
---@param ... any plain data, as is the result
---@return any value
---@return pcrun.Error? raised what it raised
---@return pcrun.Ending? death how the worker ended, if it did
function Worker:try(module, name, ...)
  local request = { module = module, name = name, cpus = core.get_affinity(), table.pack(...) }
  local text = self.process:send(literal(request)) and self.process:receive()
  if not text then
    return nil, nil, ending.of_process(self.process:close())
  end
  local reply = value_of(text)
  return reply.value, reply.raised
end

---The same, but a failure is raised as it would have been had the workload run here.
---@param workload string its name
---@param module string
---@param name string
---@param ... any
---@return any
function Worker:call(workload, module, name, ...)
  local value, raised, death = self:try(module, name, ...)
  if raised then
    raised.message = errors.locate("%s", raised.message)
    errors.throw(raised)
  elseif death then
    local text = "the workload '%s' %s; with isolate = true only its own case would fail"
    errors.throw {
      status = death.signal_number and 128 + death.signal_number or math.max(1, death.exit),
      message = text:format(workload, death.signal and death.error or "called exit"),
      ending = death,
    }
  end
  return value
end

---What a worker does, until its parent has no more to ask.
function worker.serve()
  local parent = core.parent() or errors.raise "this process was not started as a worker"
  -- Ctrl-C is for the parent to act on, which may still need this process's answers.
  local _ <close> = require("pcrun.base.interrupt").catch() --[[@as any]]
  local greeting = value_of(parent:receive() or "{}")
  tables.merge(settings.get(), greeting.run)
  if greeting.preload ~= nil then
    core.set_environment("LD_PRELOAD", greeting.preload or nil)
  end
  local text = parent:receive()
  while text and text ~= "" do
    local request = value_of(text)
    core.set_affinity(request.cpus)
    local is_done, value =
      pcall(require(request.module)[request.name], table.unpack(request[1], 1, request[1].n))
    local raised = not is_done
      and (errors.value_of(value) or { status = 1, message = tostring(value) })
    parent:send(literal { value = is_done and value or nil, raised = raised or nil })
    text = parent:receive(worker.slots)
  end
end

return worker
