-- pc.format.perf_lines: the fields that perf stat's -x and -j layouts have in common.

local counts = require "pcrun.report.text.counts"

local perf = {}

---A metric that stands alone has no `event`, nor the fields that go with one.
---@class pcrun.PerfLine
---@field interval number? seconds from the start to the interval's end
---@field is_summary boolean? the totals after intervals
---@field cpu integer?
---@field thread string? as name-tid
---@field per pcrun.PlaceKind? what `place` names
---@field place string? as S0-D0-C3
---@field cpus integer? how many of the place's CPUs counted
---@field event string?
---@field count number?
---@field gap string? perf's words for a missing count
---@field unit string?
---@field cgroup string?
---@field spread number? percent, if the command was repeated
---@field running number? nanoseconds
---@field coverage number? percent
---@field beside { value: number?, unit: string, decimals: integer }?

---perf marks a count that fell back to user mode.
---@param entry pcrun.Entry
---@param case pcrun.Case
---@return string
local function name_of(entry, case)
  local name, pmu = entry.name:match "^(.*)( %[[^]]*%])$"
  name = name or entry.name
  local modifiers = (entry.event or name):match "[:/]([ukhpPGHIDSWe]+)$"
  if entry.levels ~= "user" or case.levels or (modifiers or ""):find "u" then
    return entry.name
  end
  return name .. ((modifiers or name:find "/$") and "u" or ":u") .. (pmu or "")
end

---The fields that say when and where.
---@param span pcrun.Case a case, or one of its intervals
---@param part pcrun.Case
---@return pcrun.PerfLine
function perf.place(span, part)
  local line = {
    interval = span.start and (span.start + span.time) / 1e9,
    is_summary = span.intervals ~= nil,
    cpu = part.cpu,
    thread = part.tid and ("%s-%d"):format(part.name, part.tid),
  }
  if part.cpus then
    line.per = part.node and "node" or part.core and "core" or part.die and "die" or "socket"
    line.place, line.cpus = part.name, #part.cpus
  end
  return line
end

---@param line pcrun.PerfLine
---@param row pcrun.CountRow
---@param case pcrun.Case
local function add_count(line, row, case)
  local entry = row.entry
  local is_refused = entry.status == "unsupported" or entry.status == "denied"
  line.event, line.count, line.beside = name_of(entry, case), row.value, row.beside
  line.cpus = line.cpus and (entry.cpus or line.cpus)
  line.gap = not row.value and (is_refused and "<not supported>" or "<not counted>") or nil
  line.unit = entry.status == "simulated" and "simulated" or row.unit
  line.running = entry.running or (entry.unit == "ns" and entry.value) or 0
  line.coverage = 100 * ((entry.enabled or 0) > 0 and entry.coverage or 1)
end

---@param lines pcrun.PerfLine[]
---@param span pcrun.Case a case, or one of its intervals
---@param case pcrun.Case
local function add_lines(lines, span, case)
  for _, row in ipairs(counts.rows(span)) do
    -- perf gives the times to the first CPU or thread.
    local entry, part = row.entry, row.part or (span.parts or {})[1] or {}
    if span.all_threads and not row.part then
      part = { name = "all", tid = 0, values = span.values }
    end
    local line = perf.place(span, part)
    line.cgroup, line.spread = case.cgroup, case.runs and 100 * (entry.spread or 0)
    if entry.metric then
      line.beside = { value = entry.value, unit = counts.metric_title(entry), decimals = 3 }
    else
      add_count(line, row, case)
    end
    lines[#lines + 1] = line
  end
end

---@param result pcrun.Result
---@return pcrun.PerfLine[]
function perf.lines(result)
  local lines = {}
  for _, case in ipairs(result.cases) do
    for _, part in ipairs(case.parts or {}) do
      if part.start then
        add_lines(lines, part, case)
      end
    end
    add_lines(lines, case, case)
  end
  return lines
end

return perf
