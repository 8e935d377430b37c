-- Tallies of perf events: opens their groups on every target of a scope.

local kernel_group = require "pcrun.measure.counters.kernel-group"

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

---@param cpus integer[]
---@return table<integer, true>
local function set_of(cpus)
  local members = {}
  for _, cpu in ipairs(cpus) do
    members[cpu] = true
  end
  return members
end

---Where a shape can count. An uncore PMU serves a whole socket, from the CPU that it names.
---@param shape pcrun.Shape
---@param scope pcrun.Scope
---@return pcrun.Target[]
function perf.targets(shape, scope)
  local targets, on_cpu = {}, {}
  if shape.class == "uncore" then
    for _, target in ipairs(scope.kind == "cpus" and scope.targets or {}) do
      on_cpu[target.cpu] = target
    end
    for index, cpu in ipairs(shape.cpus or { 0 }) do
      targets[index] = on_cpu[cpu] or { tid = -1, cpu = cpu }
    end
    return targets
  end
  local served = shape.cpus and set_of(shape.cpus)
  for _, target in ipairs(scope.targets) do
    targets[#targets + 1] = (not served or target.cpu < 0 or served[target.cpu]) and target or nil
  end
  return targets
end

---The span that an instance joins: a thread's instances take turns, and a CPU's do not.
---@param building pcrun.Assembly
---@param tally table
---@param shape pcrun.Shape
---@param target pcrun.Target
---@return pcrun.Span
local function span_for(building, tally, shape, target)
  local is_bound = target.tid >= 0 and target.cpu >= 0
  local takes_turns = is_bound or target.tid >= 0 and shape.class == "core"
  local span = takes_turns and tally.span_of[target.tid] or nil
  if not span then
    local on_some_cores = takes_turns
      and shape.cpus
      and #tally.event.encodings < #require("pcrun.event.pmus").at():cores()
    span = { target = target, confined = is_bound or on_some_cores or nil }
    table.insert(tally.spans, span)
    tally.span_of[target.tid] = span
    if on_some_cores then
      building:note(tally.event.name .. " counts only while the thread is on one kind of core")
    end
  end
  return span
end

---@param building pcrun.Assembly
---@param tally pcrun.Tally
---@param member table
local function record(building, tally, member)
  local event = member.event
  tally.id, tally.levels = tally.id or member.id, member.levels
  if CLOCKS[event.generic] then
    tally.levels = "user+kernel"
    if event.chose_levels and member.levels ~= tally.levels then
      building:note(
        event.name .. " runs in user and kernel mode alike; see user_time and system_time"
      )
    end
  end
end

---@param building pcrun.Assembly
---@param events pcrun.Event[]
---@param tallies table<pcrun.Event, pcrun.Tally>
---@param failure table one of a kernel group's refusals
local function refuse(building, events, tallies, failure)
  local refusal, pass = failure.refusal, building.pass
  local is_full = refusal.code == "EINVAL" or refusal.code == "ENOSPC" or refusal.code == "E2BIG"
  -- The planner has opened each limited event by itself, so the fault is the group's.
  if is_full and failure.joining and events ~= pass.unlimited then
    local reason = why_it_never_ran(pass, events, true)
    for _, event in ipairs(events) do
      tallies[event].refusal = { status = "not-counted", reason = reason, code = refusal.code }
    end
  elseif refusal.code == "ESRCH" then
    -- A thread that has ended counts nothing more. That matters only if they all have.
    tallies[failure.event].if_empty = refusal
  else
    tallies[failure.event].refusal = tallies[failure.event].refusal or refusal
  end
end

---Opens `events` as one group on each of their PMUs.
---@param building pcrun.Assembly
---@param events pcrun.Event[] any that have no encoding are left out
---@return table<pcrun.Event, pcrun.Tally>
function perf.open(building, events)
  local scope, pass, tallies = building.scope, building.pass, {}
  local function never_ran()
    return events == pass.unlimited and "the kernel never scheduled it"
      or why_it_never_ran(pass, events)
  end
  for _, event in ipairs(events) do
    tallies[event] = event.encodings[1]
      and { event = event, spans = {}, span_of = {}, never_ran = never_ran }
  end

  for _, shape in ipairs(kernel_group.shapes(events)) do
    for _, target in ipairs(perf.targets(shape, scope)) do
      local group = kernel_group.open(shape, target, scope, pass.multiplexed)
      local added = building:add(group.source, target)
      for index, member in ipairs(group.members) do
        local tally = tallies[member.event]
        record(building, tally, member)
        tally.on_exec = scope.on_exec and target.tid >= 0
        tally.multiplexed = pass.multiplexed and shape.class == "core"
        building:place(
          span_for(building, tally, shape, target),
          added,
          FIRST_VALUE_WORD + index - 1,
          true
        )
        if shape.class == "uncore" and (scope.kind ~= "cpus" or scope.cgroup) then
          building:note(member.event.name .. " counts the whole machine, whatever runs on it")
        end
      end
      for _, failure in ipairs(group.refusals) do
        refuse(building, events, tallies, failure)
      end
    end
  end

  for _, tally in pairs(tallies) do
    tally.refusal = tally.refusal or not tally.spans[1] and tally.if_empty or nil
  end
  return tallies
end

return perf
