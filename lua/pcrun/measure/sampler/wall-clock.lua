-- What wall-clock needs beside a clock's ticks: each switch, the stack that led to it, and each
-- wake-up. They are never switched off, so a wait that begins between windows has its stack too.

local core = require "pcrun.core"
local event_set = require "pcrun.event.set"
local fields = require "pcrun.measure.sampler.fields"
local files = require "pcrun.base.files"
local open = require "pcrun.measure.counters.open"
local rings = require "pcrun.measure.sampler.rings"
local tables = require "pcrun.base.tables"

local wall_clock = {}

---An event that serves a trigger, and has no column.
---@class pcrun.Helper
---@field descriptor integer
---@field place pcrun.Place
---@field stream table? if it takes samples

local NO_STACKS = "waits have no stacks or wakers, and all but a preempted thread's count as"
  .. " sleeping: %s"
local NO_WAKERS = "waits have no wakers, and include the time that a woken thread is ready: %s"
local NO_KINDS = "waits on locks count as sleeping, since the kernel hides its symbols; set"
  .. " kernel.kptr_restrict to 0, or grant CAP_SYSLOG"

local NOT_FOLLOWED = "wall-clock misses most of the command's time: the kernel stops following a"
  .. " process as it begins to exit, or runs a set-user-ID, set-group-ID or unreadable program"

-- For a busy machine, on which pcrun is late to see a command end.
local LATENESS = 100000000

---A command's first thread alone lives as long as the command.
---@param total number? of wall-clock
---@param elapsed number
---@return string? note
function wall_clock.check_coverage(total, elapsed)
  return total and elapsed > 2 * total + LATENESS and NOT_FOLLOWED or nil
end

---The event that stands for wall-clock among the triggers.
---@param event pcrun.Event
---@param takes_samples boolean? else it only keeps time
---@return pcrun.Event
function wall_clock.trigger(event, takes_samples)
  local clock = event_set.new(takes_samples and "cpu-clock" or "dummy").events[1]
  return tables.merge(
    {},
    clock,
    { name = event.name, key = event.key, unit = "ns", is_wall = true }
  )
end

---@param scope pcrun.Scope
---@return pcrun.Refusal?
function wall_clock.refusal(scope)
  local reason = "it follows threads from CPU to CPU; measure a command, a workload or processes"
  for _, target in ipairs(scope.targets) do
    if target.cpu >= 0 then
      return { status = "unsupported", reason = reason, code = "EOPNOTSUPP" }
    end
  end
end

---Opens an event at every one of the places, or at none.
---@param session pcrun.Session
---@param name string
---@param places pcrun.Place[]
---@param role table
---@param how { purpose: string?, fields: string[]? }
---@return string? problem
local function open_everywhere(session, name, places, role, how)
  local event, layout, problem = event_set.new(name).events[1], nil, nil
  if event.unsupported then
    return event.unsupported.reason
  elseif how.fields then
    layout, problem = fields.add(session, event, how.fields)
  end
  role = tables.merge({ fields = layout ~= nil, counts_lost = session.features.counts_lost }, role)
  local stream = how.purpose and tables.merge({ purpose = how.purpose }, layout)
  local opened, count = {}, core.sampler.keep(session.meter)
  for _, place in ipairs(problem and {} or places) do
    local found, refusal = open.event(event, event.encodings[1], function(attr)
      return core.sampler.open(session.meter, attr, role, place)
    end, place)
    if found then
      table.insert(opened, { descriptor = found.result, place = place, stream = stream })
    elseif refusal and refusal.code ~= "ESRCH" then
      core.sampler.keep(session.meter, count)
      return refusal.reason
    end
  end
  tables.append(session.helpers, opened)
  return problem
end

---@param session pcrun.Session
---@param role table of an event on the threads, with their stacks
---@return string? problem
local function open_wakes(session, role)
  local wanted, count = { "common_flags", "pid" }, #session.helpers
  local descriptors = core.sampler.keep(session.meter)
  local everywhere = { period = 1, stacks = true, kernel_stacks_only = true }
  local own, all =
    { purpose = "own wakes", fields = wanted }, { purpose = "all wakes", fields = wanted }
  local name = "sched:sched_waking"
  local problem = open_everywhere(session, name, rings.machine_wide(session), everywhere, all)
    or open_everywhere(session, name, session.places, role, own)
  if problem then
    core.sampler.keep(session.meter, descriptors)
    session.helpers = table.move(session.helpers, 1, count, 1, {})
  end
  return problem
end

---Opens as much as is permitted, and notes the rest.
---@param session pcrun.Session
---@return pcrun.Refusal?
function wall_clock.open(session)
  local scope, places = session.scope, session.places
  local threads = { inherit = scope.inherit, on_exec = scope.on_exec, disabled = scope.on_exec }
  local sampled = { period = 1, stacks = true, stack_bytes = session.request.stack_bytes }
  local switches = tables.merge({ switches = true }, threads)
  local leaving = tables.merge({}, switches, sampled)

  local traced = { purpose = "leaving", fields = { "common_pid", "prev_state" } }
  local untraced = open_everywhere(session, "sched:sched_switch", places, leaving, traced)
  local hidden = untraced
    and open_everywhere(session, "context-switches", places, leaving, { purpose = "leaving" })
  local problem = hidden and open_everywhere(session, "dummy:u", places, switches, {})
  if problem then
    return { status = "denied", reason = problem, code = "EACCES" }
  end
  local unwoken = untraced or open_wakes(session, tables.merge({}, threads, sampled))
  table.insert(session.notes, hidden and NO_STACKS:format(hidden) or nil)
  table.insert(session.notes, not hidden and unwoken and NO_WAKERS:format(unwoken) or nil)
  if not hidden and not (files.read "/proc/kallsyms" or ""):find "%f[%x]0*[1-9a-f]%x* T " then
    table.insert(session.notes, NO_KINDS)
  end
end

return wall_clock
