-- Counters of the heap's events, and the scopes on which there can be none.

local ledgers = require "pcrun.measure.ledger"
local tables = require "pcrun.base.tables"

local sources = {}

local FIRST_COUNT = 3 -- as in a perf_event group
local WORD_OF = tables.positions(ledgers.EVENTS)

local NOT_OURS = "it is known only of a C workload or a command that pcrun starts, not of running"
  .. " processes or CPUs"
local NOT_NATIVE = "it is known only of a C workload or a command, under pc.count, pc.bench or"
  .. " pc.sample; Lua's own objects are pcrun's"
local HAS_CAPABILITY = "a command cannot load pcrun's library while pcrun has a capability"
local IN_SOME_RUN = "one of its runs started a program whose heap cannot be counted"
local IN_WORKLOAD = "the workload loaded a library as it ran (load it in the set-up), or had a"
  .. " child process whose heap cannot be counted"

---@param scope pcrun.Scope
---@return string? reason
local function why_not(scope)
  local library = scope.library
  if scope.kind == "threads" or scope.kind == "cpus" then
    return NOT_OURS
  elseif scope.kind == "command" then
    return not assert(scope.ledger).core:path() and HAS_CAPABILITY or nil
  elseif not library then
    return not scope.runs_no_workload and NOT_NATIVE or nil
  elseif library.is_in_namespace then
    return library.title .. " is loaded apart, with a C library of its own"
  elseif library.bound_allocator then
    return library.bound_allocator .. " is bound directly; bind a function that calls it"
  end
end

---@param opened pcrun.Ledger
---@param library pcrun.Loaded
---@return string? reason
local function inspect(opened, library)
  local redirection <close>, problem = ledgers.redirect()
  if not redirection then
    return problem
  end
  opened.core:inspect()
  for _, path in ipairs(library:files()) do
    opened.core:inspect(path)
  end
  return opened:obstacle()
end

---@param builder pcrun.MeterBuilder
---@param events pcrun.Event[]
---@param opened pcrun.Ledger
---@return table<pcrun.Event, pcrun.OpenCounter>
local function counters_in(builder, events, opened)
  local scope, by_event = builder.scope, {}
  local whole, members = builder:add(opened.core:source(scope.kind)), {}
  for index, target in ipairs(scope.kind == "team" and scope.targets or {}) do
    members[index] = builder:add(opened.core:source "member", target)
  end
  local function explain_failure()
    return opened:obstacle()
  end
  for _, event in ipairs(events) do
    local word, is_peak = FIRST_COUNT + WORD_OF[event.generic] - 1, event.generic == "peak-heap"
    local total = { builder:place({}, whole, word, true) }
    local counter = { event = event, parts = total, total = total, is_level = is_peak or nil }
    counter.failure = scope.kind == "command" and IN_SOME_RUN or IN_WORKLOAD
    counter.failure_status, counter.explain_failure = "unsupported", explain_failure
    if is_peak and scope.kind == "command" then
      counter.usage, counter.needs_usage = "peak_heap", true
    elseif members[1] and not is_peak then
      counter.parts = {}
      for index, member in ipairs(members) do
        -- The team's words say whether any member's can be trusted.
        local part = builder:place({ target = scope.targets[index] }, member, word)
        counter.parts[index] = builder:place(part, whole, 1, true)
      end
    end
    by_event[event] = counter
  end
  return by_event
end

---@param builder pcrun.MeterBuilder its pass has a `heap`
---@param events pcrun.Event[] the heap's
---@return table<pcrun.Event, pcrun.OpenCounter>? counters
---@return string? reason why there are none
function sources.open(builder, events)
  local scope = builder.scope
  local reason = why_not(scope)
  if reason then
    return nil, reason
  elseif scope.ledger then
    reason = scope.library and inspect(scope.ledger, scope.library)
    return not reason and counters_in(builder, events, scope.ledger) or nil, reason
  end
  -- Its sources keep it for as long as the meter is open.
  local opened <close> = ledgers.open(assert(builder.pass.heap), scope.inherit)
  reason = scope.library and inspect(opened, scope.library)
  if reason or scope.library then
    return not reason and counters_in(builder, events, opened) or nil, reason
  end
  local untried = {}
  for _, event in ipairs(events) do
    untried[event] = { event = event, parts = {} }
  end
  return untried
end

return sources
