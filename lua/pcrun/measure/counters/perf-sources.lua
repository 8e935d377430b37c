-- Counters of perf events: opens their groups on every target of a scope.

local kernel_group = require "pcrun.measure.counters.kernel-group"
local tables = require "pcrun.base.tables"

local perf = {}

local FIRST_VALUE_WORD = 3
local CLOCKS = { ["task-clock"] = true, ["cpu-clock"] = true }
local WATCHDOG = "; the NMI watchdog holds one (free it with sysctl kernel.nmi_watchdog=0)"

---@param events pcrun.Event[]
---@return string
local function describe(events)
  local names = {}
  for index = 1, math.min(#events, 3) do
    names[index] = events[index].name
  end
  return ("{%s%s}"):format(table.concat(names, ","), #events > 3 and ",..." or "")
end

---@param pass pcrun.Pass
---@param events pcrun.Event[]
---@param did_not_open boolean?
---@return string
local function why_it_never_ran(pass, events, did_not_open)
  local is_core, is_beside_pinned = events[1].encodings[1].class == "core", false
  for _, group in ipairs(pass.groups) do
    is_beside_pinned = is_beside_pinned or group ~= events and group[1].pinned == true
  end
  local watchdog = is_core
    and not did_not_open
    and require("pcrun.measure.counters.refusal").has_watchdog()
  local cause
  if did_not_open or pass.too_big[events] then
    local text = "its %d events need more counters than are free%s; make it weak (:W), or smaller"
    cause = text:format(#events, watchdog and WATCHDOG or "")
  elseif is_beside_pinned then
    cause = "a pinned group kept the counters"
  elseif pass.multiplexed then
    cause = "the run ended before its turn on the counters; run for longer, or use passes = true"
  else
    cause = "too few counters were free" .. (watchdog and WATCHDOG or "")
  end
  return ("the group %s never ran: %s"):format(describe(events), cause)
end

---Where a shape can count. An uncore PMU serves a whole socket, from the CPU that it names.
---@param shape pcrun.Shape
---@param scope pcrun.Scope
---@return pcrun.Target[]
function perf.targets(shape, scope)
  if shape.class ~= "uncore" then
    local served = shape.cpus and tables.positions(shape.cpus)
    return tables.filter(scope.targets, function(target)
      return not served or target.cpu < 0 or served[target.cpu]
    end)
  end
  local on_cpu = scope.kind == "cpus" and tables.positions(tables.column(scope.targets, "cpu"))
    or {}
  return tables.map(shape.cpus or { 0 }, function(cpu)
    return scope.targets[on_cpu[cpu]] or { tid = -1, cpu = cpu }
  end)
end

---An input that nobody named is spoken for by its metrics, which may have dozens.
---@param builder pcrun.MeterBuilder
---@param event pcrun.Event
local function note_one_kind(builder, event)
  local set, when = builder.pass.set, " only while the thread is on one kind of core"
  local is_implied = set.implied and set.implied[event]
  local users = tables.filter(is_implied and set.metrics or {}, function(metric)
    return tables.positions(metric.inputs)[event]
  end)
  for _, metric in ipairs(users) do
    builder:note(metric.name .. " has inputs that count" .. when)
  end
  if not users[1] then
    builder:note(event.name .. " counts" .. when)
  end
end

---The part that an instance joins: a thread's instances take turns, and a CPU's do not.
---@param builder pcrun.MeterBuilder
---@param counter table
---@param shape pcrun.Shape
---@param target pcrun.Target
---@return pcrun.CounterPart
local function part_for(builder, counter, shape, target)
  local is_bound = target.tid >= 0 and target.cpu >= 0
  local takes_turns = is_bound or target.tid >= 0 and shape.class == "core"
  local part = takes_turns and counter.part_of[target.tid] or nil
  if not part then
    local on_some_cores = takes_turns
      and shape.cpus
      and #counter.event.encodings < #require("pcrun.event.pmus").at():cores()
    part = { target = target, pmus = {}, confined = is_bound or on_some_cores or nil }
    table.insert(counter.parts, part)
    counter.part_of[target.tid] = part
    if on_some_cores then
      note_one_kind(builder, counter.event)
    end
  end
  return part
end

---@param builder pcrun.MeterBuilder
---@param counter pcrun.OpenCounter
---@param member table
local function record(builder, counter, member)
  local event = member.event
  counter.id, counter.levels = counter.id or member.id, member.levels
  if CLOCKS[event.generic] then
    counter.levels = "user+kernel"
    if event.chose_levels and member.levels ~= counter.levels then
      builder:note(
        event.name .. " runs in user and kernel mode alike; see user_time and system_time"
      )
    end
  end
end

---@param builder pcrun.MeterBuilder
---@param events pcrun.Event[]
---@param by_event table<pcrun.Event, pcrun.OpenCounter>
---@param failure table one of a kernel group's refusals
---@param are_unlimited boolean?
local function refuse(builder, events, by_event, failure, are_unlimited)
  local refusal, pass = failure.refusal, builder.pass
  local is_full = refusal.code == "EINVAL" or refusal.code == "ENOSPC" or refusal.code == "E2BIG"
  -- The planner has opened each limited event by itself, so the fault is the group's.
  if is_full and failure.joining and not are_unlimited then
    local reason = why_it_never_ran(pass, events, true)
    for _, event in ipairs(events) do
      by_event[event].refusal = { status = "not-counted", reason = reason, code = refusal.code }
    end
  elseif refusal.code == "ESRCH" then
    -- A thread that has ended counts nothing more. That matters only if they all have.
    by_event[failure.event].if_empty = refusal
  else
    by_event[failure.event].refusal = by_event[failure.event].refusal or refusal
  end
end

---Opens `events` as one group on each of their PMUs.
---@param builder pcrun.MeterBuilder
---@param events pcrun.Event[] any that have no encoding are left out
---@param are_unlimited boolean? they need no hardware counter
---@return table<pcrun.Event, pcrun.OpenCounter>
function perf.open(builder, events, are_unlimited)
  local scope, pass, by_event = builder.scope, builder.pass, {}
  local function never_ran()
    return are_unlimited and "the kernel never scheduled it" or why_it_never_ran(pass, events)
  end
  for _, event in ipairs(events) do
    by_event[event] = event.encodings[1]
      and { event = event, parts = {}, part_of = {}, never_ran = never_ran }
  end

  for _, shape in ipairs(kernel_group.shapes(events)) do
    for _, target in ipairs(perf.targets(shape, scope)) do
      local group = kernel_group.open(shape, target, scope, pass.multiplexed)
      local added = builder:add(group.source, target)
      for _, member in ipairs(group.members) do
        local counter = by_event[member.event]
        record(builder, counter, member)
        counter.on_exec = scope.on_exec and target.tid >= 0
        counter.is_pinned = shape.pinned
        counter.multiplexed = pass.multiplexed and shape.class == "core"
        local part = part_for(builder, counter, shape, target)
        builder:place(part, added, FIRST_VALUE_WORD + member.place - 1, true)
        table.insert(part.pmus, shape[1].encoding.pmu)
        if shape.class == "uncore" and (scope.kind ~= "cpus" or scope.cgroup) then
          builder:note(member.event.name .. " counts the whole machine, whatever runs on it")
        end
      end
      for _, failure in ipairs(group.refusals) do
        refuse(builder, events, by_event, failure, are_unlimited)
      end
    end
  end

  for _, counter in pairs(by_event) do
    if not (counter.refusal or counter.parts[1]) then
      counter.refusal = counter.if_empty
    end
  end
  return by_event
end

return perf
