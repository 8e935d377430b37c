-- Counters of the events that need no descriptor: the clock, resource usage, variables and amounts.

local core = require "pcrun.core"
local tables = require "pcrun.base.tables"

local plain = {}

local TEAM_TIME_WORD = 3
local PEAK_WORD = 3
local AMOUNT_WORDS = { bytes = 4, items = 5, ["manual-time"] = 6 }
local USAGE_WORDS = { user_time = 0, system_time = 1, ["context-switches"] = 2 }

---One part for each of a team's threads, or one for all.
---@param builder pcrun.MeterBuilder
---@param name string events that give the same name share a source
---@param open fun(): any
---@param offset integer
---@return pcrun.CounterPart[]
local function parts_of(builder, name, open, offset)
  local function part_on(target, index)
    local key = name .. index
    builder.shared[key] = builder.shared[key] or builder:add(assert(open()), target)
    return builder:place({ target = target }, builder.shared[key], offset)
  end
  if builder.scope.kind ~= "team" then
    return { part_on(nil, 1) }
  end
  return tables.map(builder.scope.targets, function(target)
    return part_on(target, target.thread)
  end)
end

---@param builder pcrun.MeterBuilder
---@param event pcrun.Event
---@return pcrun.OpenCounter
function plain.clock(builder, event)
  local counter = { event = event, usage = "time" }
  counter.parts = parts_of(builder, "clock", core.clock_source, 0)
  if builder.scope.kind == "team" then
    counter.total = { builder:place({}, builder:add(), TEAM_TIME_WORD) }
  end
  return counter
end

---Of threads that last as long as the measurement does.
---@param builder pcrun.MeterBuilder
---@param event pcrun.Event
---@return pcrun.OpenCounter
function plain.wall(builder, event)
  return { event = event, parts = parts_of(builder, "clock", core.clock_source, 0) }
end

---@param builder pcrun.MeterBuilder
---@param event pcrun.Event
---@return pcrun.OpenCounter
function plain.variable(builder, event)
  local address, problem = event.locate(builder.scope.library)
  if not address then
    return {
      event = event,
      parts = {},
      refusal = { status = "unsupported", reason = problem, code = "ENOENT" },
    }
  end
  local source = assert(core.variable_source(address))
  return { event = event, parts = { builder:place({}, builder:add(source), 0) } }
end

---The bytes, items or manual time of the iterations that were measured.
---@param builder pcrun.MeterBuilder
---@param event pcrun.Event
---@return pcrun.OpenCounter
function plain.amount(builder, event)
  local name, parts = event.generic, {}
  local function add_part(target)
    local own_words = builder:add(nil, target)
    table.insert(parts, builder:place({ target = target }, own_words, AMOUNT_WORDS[name]))
  end
  if builder.scope.kind == "team" then
    for _, target in ipairs(builder.scope.targets) do
      add_part(target)
    end
  else
    add_part(nil)
  end
  local if_zero = ("the workload states none; see '%s' and pcrun_%s"):format(name, name)
  if name == "manual-time" then
    if_zero = "the workload states none inside its loop; see UseManualTime and pcrun_manual_time"
  end
  return { event = event, parts = parts, usage = name, if_zero = if_zero }
end

---@param builder pcrun.MeterBuilder
---@param counter pcrun.OpenCounter
local function open_peak(builder, counter)
  local source, problem, code = core.peak_source()
  if source then
    counter.parts = { builder:place({}, builder:add(source), PEAK_WORD, true) }
  else
    local reason = "cannot reset and read the peak in /proc/self: " .. problem
    counter.refusal = { status = "denied", reason = reason, code = code }
  end
end

---@param builder pcrun.MeterBuilder
---@param event pcrun.Event
---@return pcrun.OpenCounter
function plain.rusage(builder, event)
  local kind, name = builder.scope.kind, event.generic or ""
  local counter = { event = event, parts = {}, usage = name:gsub("-", "_") }
  counter.is_level = name == "max-rss" or nil
  if kind == "command" then
    local reason = "it is known only for a whole run, with its children"
    counter.refusal = { status = "not-counted", reason = reason, code = "EAGAIN" }
  elseif kind ~= "own" and kind ~= "team" then
    local reason = "it is known only of a workload or a command, not of other processes or CPUs"
    counter.refusal = { status = "unsupported", reason = reason, code = "EOPNOTSUPP" }
  elseif counter.is_level then
    open_peak(builder, counter)
  else
    counter.parts = parts_of(builder, "usage", function()
      return core.usage_source(kind == "own" and builder.scope.inherit)
    end, USAGE_WORDS[name])
  end
  return counter
end

return plain
