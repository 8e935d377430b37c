-- pc.count: totals over the iterations of each workload, or of a scope over some time.

local calls = require "pcrun.run.call"
local counters = require "pcrun.measure.counters"
local errors = require "pcrun.base.errors"
local event_set = require "pcrun.event.set"
local options = require "pcrun.verb.count.options"
local planner = require "pcrun.measure.counters.planner"
local provider = require "pcrun.measure.provider"
local result = require "pcrun.result"
local scope = require "pcrun.run.scope"
local stopped = require "pcrun.run.stopped"
local tables = require "pcrun.base.tables"

local count = {}

local OPTIONS = {
  iterations = "number",
  passes = "boolean",
  duration = "string|number",
  filter = "string",
  levels = "string",
}

---A case's values, and those of its CPUs or threads.
---@class pcrun.Counts
---@field values pcrun.Entry[]
---@field parts table[]?
---@field all_threads boolean?

---One call of pc.count.
---@class pcrun.Count
---@field call pcrun.Call
---@field iterations integer
---@field plan fun(may_rerun: boolean?, heap_apart: boolean?): pcrun.Plan
---@field measuring fun(pass: pcrun.Pass): pcrun.Measuring
---@field join fun(plan: pcrun.Plan, by_pass: table[], name: string): pcrun.Counts

---The total under 0, and each part under what it is: threads come and go between passes.
---@param counts pcrun.Counts
---@param by_tid boolean
---@return table<integer, pcrun.Counts>
local function holders_of(counts, by_tid)
  local holders = { [0] = counts }
  for position, part in ipairs(counts.parts or {}) do
    holders[by_tid and part.tid or position] = part
  end
  return holders
end

---Puts all the passes' values into the first one's counts.
---@param plan pcrun.Plan
---@param by_pass { counts: pcrun.Counts, totals: table[] }[]
---@param by_tid boolean false for a team, whose threads are new in each pass
---@return string? disagreement
local function join_passes(plan, by_pass, by_tid)
  local merge = require "pcrun.measure.counters.merge"
  local holders = tables.map(by_pass, function(pass)
    return holders_of(pass.counts, by_tid)
  end)
  for key, first in pairs(holders[1]) do
    local lists = {}
    for index, pass in ipairs(plan.passes) do
      local holder = holders[index] and holders[index][key]
      local reason = holders[index] and "the thread ended before its pass"
        or "the run was interrupted before its pass"
      lists[index] = holder and holder.values
        or require("pcrun.run.ending").not_counted(pass.items, reason, true)
    end
    first.values = merge.values(plan, lists)
  end
  return merge.disagreement(tables.column(by_pass, "totals"))
end

---@param call pcrun.Call
---@return pcrun.Count
local function new_count(call)
  local set = event_set.filtered(call.options.events or provider.count_events, call.options.filter)
  if call.options.levels then
    set = require "pcrun.event.levels"(set, call.options.levels)
  end
  local plans = {}
  if not set.items[1] then
    errors.raise "'events' is empty; leave it out to count the default set"
  end
  local iterations = errors.check_integer("iterations", call.options.iterations or 1, 1)
  local self = { call = call, iterations = iterations }

  function self.plan(may_rerun, heap_apart)
    local passes = may_rerun == true
    if call.options.passes ~= nil then
      passes, heap_apart = call.options.passes == true, false
    end
    local key = ("%s %s"):format(passes, heap_apart == true)
    plans[key] = plans[key] or planner.plan(set, { passes = passes, heap_apart = heap_apart })
    call:note(plans[key].notes)
    return plans[key]
  end

  function self.measuring(pass)
    local function open(where)
      return counters.open(pass, where)
    end
    local function heap()
      return pass.heap
    end
    -- Wall-clock would take in the thread that only waits for the team.
    local has_wall_clock = tables.positions(tables.column(set.events, "source")).wall
    return { open = open, heap = heap, is_team_whole = not has_wall_clock }
  end

  function self.join(plan, by_pass, name)
    local disagreement = plan.passes[2] and join_passes(plan, by_pass, call.options.per == "thread")
    call:note(disagreement and name .. ": " .. disagreement)
    return by_pass[1].counts
  end
  return self
end

---@param counting pcrun.Count
---@param subject pcrun.Subject
---@return table case
local function count_subject(counting, subject)
  if subject:is_command() then
    return require("pcrun.verb.count.command").case(counting, subject)
  end
  counting.call:refuse(
    tables.keys(options.KINDS),
    "'%s' is for a command, or for a scope with no workload"
  )
  return require("pcrun.verb.count.job").case(counting, subject, "pcrun.verb.count")
end

---Counts processes, threads or CPUs for a while, with no workload.
---@param counting pcrun.Count
---@return table case
local function count_scope(counting)
  local call, name = counting.call, scope.name(counting.call.options)
  if not name then
    errors.raise "pc.count needs a workload, or else a scope and a duration"
  end
  local problem = "'%s' needs a command; a scope by itself is counted for a 'duration'"
  call:refuse({ "repeats", "iterations", "passes", "timeout", "sweep" }, problem)
  local measuring = counting.measuring(counting.plan(false).passes[1])
  local running <close> = require("pcrun.run.runner").new(call, measuring)
  local waiting <close> = require("pcrun.verb.count.session").open(call, { name = name })
  local timing = waiting.timing
  local opened =
    running:watch(timing.duration and timing.duration + (timing.delay or 0), waiting.attend)
  local counts = require("pcrun.verb.count.values").of(opened, waiting.total, timing)
  return waiting:conclude(counts, waiting.total.usage.time)
end

---In a worker: measures the one case that it is given.
---@param call pcrun.Call
---@param subject pcrun.Subject
---@return table
function count.work(call, subject)
  return require("pcrun.verb.count.job").measure(new_count(call), subject)
end

---@param spec table|function a workload, or workloads and options by name
---@return pcrun.Result
function count.count(spec)
  local call = calls.read("pc.count", spec, OPTIONS, scope.OPTIONS, options.KINDS)
  local counting, cases = new_count(call), {}
  local function conclude()
    -- These options leave part of a run untimed.
    local is_whole = not (call.options.delay or call.options.control or call.options.interval)
    if call.wants_rates and is_whole then
      require("pcrun.verb.rates").add(cases)
    end
    provider.finish(cases)
    return result.new { kind = "count", seed = call.seed, cases = cases, notes = call.notes }
  end
  local _ <close> = call:pin()
  if not call.points[1][1] then
    cases[1] = count_scope(counting)
  end
  local _ <close> = stopped.catch_signals(call.points)
  for subject in call:subjects() do
    local _ <close> = stopped.guard({ subject }, cases, conclude)
    table.insert(cases, count_subject(counting, subject))
  end
  call:check_parameters()
  return conclude()
end

return count
