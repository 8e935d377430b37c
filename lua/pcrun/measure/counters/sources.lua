-- Opens the sources of a pass, and gives each of its events a counter.

local perf = require "pcrun.measure.counters.perf-sources"
local plain = require "pcrun.measure.counters.plain-sources"
local planner = require "pcrun.measure.counters.planner"
local provider = require "pcrun.measure.provider"
local tables = require "pcrun.base.tables"

local sources = {}

---@param event pcrun.Event
---@param refusal table its status, its reason and perhaps its code
---@return pcrun.OpenCounter
function sources.refused(event, refusal)
  local code = refusal.code or refusal.status == "denied" and "EACCES" or "ENOENT"
  refusal = { status = refusal.status, reason = refusal.reason, code = code }
  return { event = event, parts = {}, refusal = refusal }
end

local SNAPSHOT = { status = "unsupported", reason = "it is a level, which cannot be counted" }

---Without the kernel's side, getrusage is the only one that sees a context switch.
---@param builder pcrun.MeterBuilder
---@param counter pcrun.OpenCounter
---@return pcrun.OpenCounter
local function or_from_usage(builder, counter)
  local kind, event = builder.scope.kind, counter.event
  local is_denied = counter.refusal and counter.refusal.status == "denied"
  local has_usage = event.generic == "context-switches" and kind ~= "threads" and kind ~= "cpus"
  if not (is_denied and has_usage) then
    return counter
  end
  local of_children = builder.scope.inherit and "; there, each child process's exit adds one" or ""
  builder:note(event.name .. " comes from getrusage, as its counter was refused" .. of_children)
  return plain.rusage(builder, event)
end

---@param scope pcrun.Scope
---@param event pcrun.Event
---@return any
local function needs_sampler(scope, event)
  if event.source == "wall" then
    return scope.inherit or scope.kind ~= "own" and scope.kind ~= "team"
  end
  return event.probe and scope.inherit and not event.unsupported
end

local WITHHELD = {
  status = "not-counted",
  reason = "counting the heap would disturb it; --passes (passes = true) gives it a run of its own",
  code = "EAGAIN",
}

---The counters of a pass in which the heap is counted: no time or counter is taken beside it.
---@param builder pcrun.MeterBuilder
---@return table<pcrun.Event, pcrun.OpenCounter>?
---@return string? reason why the heap is not counted after all
local function open_heap(builder)
  local events = builder.pass.set.events
  local of_heap = tables.filter(events, function(event)
    return event.source == "heap"
  end)
  local by_event, reason = require("pcrun.measure.counters.heap-sources").open(builder, of_heap)
  if not by_event then
    return nil, reason
  end
  for _, event in ipairs(events) do
    if planner.is_disturbed_by_heap(event) then
      local refusal = event.unsupported or builder.pass.refusals[event] or WITHHELD
      by_event[event] = sources.refused(event, refusal)
    elseif not by_event[event] then
      by_event[event] = plain[event.source](builder, event)
    end
  end
  return by_event
end

---@param builder pcrun.MeterBuilder
---@return table<pcrun.Event, pcrun.OpenCounter> unlimited and those that are known not to open
---@return table<pcrun.Event, pcrun.OpenCounter>[] grouped for each of the pass's groups
function sources.open(builder)
  local pass, grouped, by_event, direct = builder.pass, {}, {}, {}
  local with_heap, without_heap
  if pass.heap then
    with_heap, without_heap = open_heap(builder)
  end
  if with_heap then
    return with_heap, tables.map(pass.groups, function()
      return with_heap
    end)
  end
  -- First, so that a sampler's threads inherit no counter.
  for _, event in ipairs(pass.unlimited) do
    if needs_sampler(builder.scope, event) then
      by_event[event] = provider.sampled_counter(builder, event)
    else
      table.insert(direct, event)
    end
  end
  tables.merge(by_event, perf.open(builder, direct, true))
  for _, event in ipairs(direct) do
    if event.unsupported then
      by_event[event] = sources.refused(event, event.unsupported)
    elseif event.source == "heap" then
      by_event[event] = sources.refused(event, { status = "unsupported", reason = without_heap })
    elseif event.source == "perf" then
      by_event[event] = or_from_usage(builder, by_event[event])
    else
      by_event[event] = plain[event.source](builder, event)
    end
  end
  for event, refusal in pairs(pass.refusals) do
    by_event[event] = sources.refused(event, refusal)
  end
  for index, events in ipairs(pass.groups) do
    grouped[index] = perf.open(builder, events)
    for _, event in ipairs(events) do
      if event.snapshot then
        grouped[index][event] = sources.refused(event, SNAPSHOT)
      end
    end
  end
  return by_event, grouped
end

return sources
