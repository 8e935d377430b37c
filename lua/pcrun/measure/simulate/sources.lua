-- The sources of a pass under the simulator, which has a counter for every event that it knows.

local callgrind = require "pcrun.measure.simulate.callgrind"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local plain = require "pcrun.measure.counters.plain-sources"

local sources = {}

local FIRST_COUNT = 3 -- as in a perf_event group
local UNREADABLE = "the simulator could not write its counts; is $TMPDIR or /tmp full?"

---These do not fail a group: the script that asked for them is still good for the rest.
local MEANINGLESS = {
  status = "not-counted",
  reason = "under the simulator, time and the operating system's events mean nothing",
  code = "EOPNOTSUPP",
  is_tolerated = true,
}
local NOT_MODELLED =
  { status = "unsupported", reason = "not modelled by the simulator", code = "ENOENT" }
local NO_HEAP = {
  status = "unsupported",
  reason = "the heap is counted exactly without --simulate, and not at all with it",
  code = "ENOENT",
}
local NO_KERNEL =
  { status = "unsupported", reason = "the simulator does not see the kernel", code = "ENOENT" }

---@param event pcrun.Event
---@return pcrun.Refusal?
function sources.why_not(event)
  local encoding = event.encodings[1]
  if callgrind.terms(event) then
    local is_kernel_alone = event.chose_levels and not (event.modifiers or ""):find "u"
    return is_kernel_alone and NO_KERNEL or nil
  elseif event.source == "variable" or event.source == "amount" then
    return nil
  elseif event.source == "heap" then
    return NO_HEAP
  elseif
    event.unsupported or encoding and (encoding.class == "core" or encoding.class == "uncore")
  then
    return NOT_MODELLED
  end
  return MEANINGLESS
end

---For the planner, which then leaves every event to `open`.
function sources.refusal() end

---@return boolean
function sources.fits()
  return true
end

---@param scope pcrun.Scope
local function check_scope(scope)
  if scope.kind == "threads" or scope.kind == "cpus" then
    local what = scope.kind == "cpus" and "CPUs or a cgroup (-a, -C, -G)"
      or "a running process (-p, -t)"
    errors.raise("--simulate cannot count %s, only workloads and commands that it starts", what)
  elseif scope.kind ~= "command" and scope.inherit then
    errors.raise "--simulate cannot follow a workload's own threads; run it as a command"
  end
end

---One source for each thread, which all the events share.
---@param builder pcrun.MeterBuilder
---@param terms integer[]
---@return pcrun.CounterPart[]
local function parts_here(builder, terms)
  local parts, scope = {}, builder.scope --[[@as pcrun.Scope|{ keep: string? }]]
  for index, target in ipairs(scope.targets) do
    local key, keep = "callgrind" .. index, scope.keep and ("%s/%d."):format(scope.keep, index)
    builder.shared[key] = builder.shared[key]
      or builder:add(assert(core.callgrind_source(keep)), target)
    parts[index] = { target = target }
    for _, position in ipairs(terms) do
      builder:place(parts[index], builder.shared[key], FIRST_COUNT + position - 1, true)
    end
  end
  return parts
end

---@param builder pcrun.MeterBuilder
---@param terms integer[]
---@return pcrun.CounterPart[]
local function parts_of_command(builder, terms)
  local part, run = {}, require("pcrun.measure.simulate.command").runs[builder.scope.targets[1].tid]
  run.only_first = not builder.scope.inherit
  for _, position in ipairs(terms) do
    local source = assert(core.variable_source(run.counts:address() + 8 * (position - 1)))
    builder:place(part, builder:add(source), 0)
  end
  part.owner = run
  return { part }
end

---@param builder pcrun.MeterBuilder
---@param event pcrun.Event
---@return pcrun.OpenCounter
local function open_event(builder, event)
  local refusal = sources.why_not(event)
  local terms, is_steady = callgrind.terms(event)
  if refusal then
    return { event = event, parts = {}, refusal = refusal }
  elseif not terms then
    return plain[event.source](builder, event)
  end
  return {
    event = event,
    parts = (builder.scope.kind == "command" and parts_of_command or parts_here)(builder, terms),
    status = "simulated",
    levels = "user",
    is_steady = is_steady,
    failure = UNREADABLE,
  }
end

---@param builder pcrun.MeterBuilder
---@return table<pcrun.Event, pcrun.OpenCounter> by_event
---@return table<pcrun.Event, pcrun.OpenCounter>[] grouped
function sources.open(builder)
  check_scope(builder.scope)
  if builder.scope.kind == "team" then
    builder:note "simulated threads take turns on one core, and share all of its caches"
  elseif builder.scope.kind == "command" and not builder.scope.inherit then
    builder:note "the simulator leaves out a command's children, but counts all its threads"
  end
  local by_event, grouped = {}, {}
  for _, event in ipairs(builder.pass.set.events) do
    by_event[event] = open_event(builder, event)
  end
  for index in ipairs(builder.pass.groups) do
    grouped[index] = by_event
  end
  return by_event, grouped
end

return sources
