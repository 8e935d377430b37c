-- The values that a reading comes to.

local counter = require "pcrun.measure.counters.counter"
local tables = require "pcrun.base.tables"

local values = {}

local PARTS = "pcrun.verb.count.parts"

---What is worked out once for some counters, however many intervals and runs they see.
---@type table<pcrun.Counters, pcrun.ScopePart[]>
local parts_of = setmetatable({}, { __mode = "k" })
---@type table<pcrun.OpenCounter, pcrun.OpenCounter[]>
local split_of = setmetatable({}, { __mode = "k" })

---@param entry pcrun.Entry
---@param runs integer?
---@return pcrun.Entry
local function divided(entry, runs)
  if runs then
    entry.value = entry.value and entry.value / runs
    for _, name in ipairs { "raw", "enabled", "running" } do
      entry[name] = entry[name] and entry[name] // runs
    end
  end
  return entry
end

---@param open pcrun.OpenCounter
---@param target pcrun.CpuSet|pcrun.Target
---@return integer
local function cpus_that_count(open, target)
  local targets = tables.column(counter.parts_on(open, target), "target")
  return #tables.distinct(tables.column(targets, "cpu"))
end

---@param whole pcrun.OpenCounter
---@param merged pcrun.Entry
---@param entry_of fun(open: pcrun.OpenCounter): pcrun.Entry
---@return pcrun.Entry[]?
local function entries_by_pmu(whole, merged, entry_of)
  split_of[whole] = split_of[whole] or require("pcrun.measure.counters.by-pmu").split(whole)
  return split_of[whole]
    and tables.map(split_of[whole], function(one)
      -- If the sum missed any time, nothing says on which kind of core.
      one.multiplexed = merged.status ~= "exact"
      return tables.merge(entry_of(one), { event = merged.name, pmu = one.pmu })
    end)
end

---Metrics are worked out from the means, each from the group that holds its inputs.
---@param counters pcrun.Counters
---@param read pcrun.Reading
---@param timing pcrun.Timing
---@param runs integer?
---@param target (pcrun.Target|pcrun.CpuSet)?
---@return pcrun.Entry[]
local function list_of(counters, read, timing, runs, target)
  local function entry_of(open)
    if not (read.was_on or open.refusal) then
      return counter.missing(open, "not-counted", "it was never started")
    end
    local entry = divided(counter.entry(open, read.words, target, read.usage), runs)
    entry.cpus = target and target.cpus and open.id and cpus_that_count(open, target) or nil
    return entry
  end
  return tables.map(counters.pass.items, function(item)
    if not item.is_event then
      local size = target and parts_of[counters][2] and item.machine_size
      local reason = size and ("its formula has %s, which is of the whole machine"):format(size)
      return item:evaluate(function(event)
        local open = counters:counter(event, item)
        return reason and { status = "not-counted", reason = reason } or entry_of(open)
      end)
    end
    local open = counters:counter(item --[[@as pcrun.Event]])
    local entry = entry_of(open)
    entry.by_pmu = not timing.merge and entries_by_pmu(open, entry, entry_of) or nil
    return entry
  end)
end

---The values, and with `per` those of each part: one for each item of the pass, so that runs and
---passes line up. `conclude` makes them a case's.
---@param counters pcrun.Counters they may be closed
---@param read pcrun.Reading
---@param timing pcrun.Timing
---@param runs integer? gives the means over this many
---@return pcrun.Counts
function values.of(counters, read, timing, runs)
  local counts = { values = list_of(counters, read, timing, runs) }
  if timing.per then
    parts_of[counters] = parts_of[counters] or require(PARTS).of(counters.scope, timing.per)
    counts.parts = tables.map(parts_of[counters], function(part)
      local list = list_of(counters, read, timing, runs, part.target)
      return tables.merge({ values = list }, part.label)
    end)
  end
  return counts
end

---Puts each PMU's count in place of their sum, and leaves out the machine's idle threads.
---@param counts pcrun.Counts
---@param timing pcrun.Timing
---@return pcrun.Counts counts the same
function values.conclude(counts, timing)
  if timing.all_threads then
    counts.parts, counts.all_threads = tables.filter(counts.parts, require(PARTS).has_run), true
  end
  for _, holder in ipairs(timing.merge and {} or tables.append({ counts }, counts.parts)) do
    local list = {}
    for _, entry in ipairs(holder.values) do
      tables.append(list, entry.by_pmu or { entry })
    end
    holder.values = list
  end
  return counts
end

return values
