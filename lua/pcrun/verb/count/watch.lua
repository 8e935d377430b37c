-- Counts processes, threads or CPUs for a while, with no workload.

local core = require "pcrun.core"
local counters = require "pcrun.measure.counters"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local reading = require "pcrun.verb.count.reading"
local scope = require "pcrun.run.scope"
local session = require "pcrun.verb.count.session"
local setting = require "pcrun.verb.count.setting"

local watch = {}

---A pidfd would say at once, but before Linux 6.9 there is none for a thread.
local LOOK_EVERY = 20000000

---@param ids any
---@return number[]
local function listed(ids)
  return type(ids) == "table" and ids or { ids }
end

---@param given table pc.count's options
---@return boolean
local function any_is_alive(given)
  for _, tid in ipairs(listed(given.tid)) do
    if scope.living_name(tid) then
      return true
    end
  end
  for _, pid in ipairs(listed(given.pid)) do
    -- Listing thousands of threads is slow, and the first nearly always lasts longest.
    if scope.living_name(pid) or #scope.threads_of(pid) > 1 then
      return true
    end
  end
  return false
end

---@param given table pc.count's options
---@return pcrun.Wait
local function waiter(given)
  local has_tasks = given.pid or given.tid
  return function(deadline, descriptor)
    local look_at = has_tasks and core.now() + LOOK_EVERY or math.maxinteger
    local woken_by = core.wait(math.min(deadline or look_at, look_at), descriptor)
    return woken_by == "interrupted" or has_tasks and not any_is_alive(given), woken_by
  end
end

---@param counting pcrun.Count
---@return table case
function watch.case(counting)
  local call, scope_name = counting.call, setting.scope_name(counting.call.options)
  if not scope_name then
    errors.raise "pc.count needs a workload, or else a scope and a duration"
  end
  for _, name in ipairs { "repeats", "iterations", "passes", "timeout", "sweep" } do
    if call.options[name] then
      errors.raise("'%s' needs a command; a scope by itself is counted for a 'duration'", name)
    end
  end
  local where, plan = scope.resolve(call.options), counting.plan(false)
  call:note(plan.notes)
  local around <close> = setting.open(call, { name = scope_name })
  local opened <close> = counters.open(plan.passes[1], where)
  local _ <close> = interrupt.catch()

  local total = session.run(around, opened, waiter(call.options))
  return around:conclude(reading.values(opened, total, around.watching.per), total.usage.time)
end

return watch
