-- Tallies of the events that need no descriptor: the clock, resource usage and variables.

local core = require "pcrun.core"

local plain = {}

local TEAM_TIME_WORD = 3
local USAGE_WORDS = { user_time = 0, system_time = 1, ["context-switches"] = 2 }

---One span for each of a team's threads, or one for all.
---@param building pcrun.Assembly
---@param name string events that give the same name share a source
---@param open fun(): any
---@param offset integer
---@return pcrun.Span[]
local function spans_of(building, name, open, offset)
  local spans, is_team = {}, building.scope.kind == "team"
  for index, target in ipairs(is_team and building.scope.targets or { false }) do
    local key = name .. index
    building.shared[key] = building.shared[key] or building:add(assert(open()), target or nil)
    spans[index] = building:place({ target = target or nil }, building.shared[key], offset)
  end
  return spans
end

---@param building pcrun.Assembly
---@param event pcrun.Event
---@return pcrun.Tally
function plain.clock(building, event)
  local tally = { event = event, usage = "time" }
  tally.spans = spans_of(building, "clock", core.clock_source, 0)
  if building.scope.kind == "team" then
    tally.total = { building:place({}, building:add(), TEAM_TIME_WORD) }
  end
  return tally
end

---@param building pcrun.Assembly
---@param event pcrun.Event
---@return pcrun.Tally
function plain.variable(building, event)
  local source = assert(core.variable_source(event.address))
  return { event = event, spans = { building:place({}, building:add(source), 0) } }
end

---@param building pcrun.Assembly
---@param tally pcrun.Tally
local function open_peak(building, tally)
  local source, problem, code = core.peak_source()
  if source then
    tally.spans = { building:place({}, building:add(source), 0) }
  else
    local reason = "cannot reset and read the peak in /proc/self: " .. problem
    tally.refusal = { status = "denied", reason = reason, code = code }
  end
end

---@param building pcrun.Assembly
---@param event pcrun.Event
---@return pcrun.Tally
function plain.rusage(building, event)
  local kind, name = building.scope.kind, event.generic or ""
  local tally = { event = event, spans = {}, usage = name:gsub("-", "_") }
  tally.is_level = name == "max-rss" or nil
  if kind == "command" then
    local reason = "it is known only for a whole run, with its children"
    tally.refusal = { status = "not-counted", reason = reason, code = "EAGAIN" }
  elseif kind ~= "own" and kind ~= "team" then
    local reason = "it is known only of a workload or a command, not of other processes or CPUs"
    tally.refusal = { status = "unsupported", reason = reason, code = "EOPNOTSUPP" }
  elseif tally.is_level then
    open_peak(building, tally)
  else
    tally.spans = spans_of(building, "usage", function()
      return core.usage_source(building.scope.inherit)
    end, USAGE_WORDS[name])
  end
  return tally
end

return plain
