-- pc.format.counts: a case as perf stat lists it, a row a count with a derived figure beside it.

local tables = require "pcrun.base.tables"

local counts = {}

---@class pcrun.Beside
---@field value number
---@field unit string perf's words for it
---@field decimals integer
---@field is_percent boolean?
---@field is_estimate boolean it rests on a scaled count

---@class pcrun.CountRow
---@field entry pcrun.Entry
---@field value number? a clock's is in milliseconds
---@field unit string
---@field part pcrun.Case? the CPU, thread, core, die, socket or node that it belongs to
---@field is_usage boolean? a time or size of the whole run, which no counter gave
---@field beside pcrun.Beside?

local SYNONYMS = {
  ["cpu-cycles"] = "cycles",
  ["branch-instructions"] = "branches",
  ["idle-cycles-frontend"] = "stalled-cycles-frontend",
  ["idle-cycles-backend"] = "stalled-cycles-backend",
  ["task-clock"] = "clock",
  ["cpu-clock"] = "clock",
  time = "elapsed",
  duration_time = "elapsed",
}

local USAGE = { elapsed = true, user_time = true, system_time = true, ["max-rss"] = true }

---@param whole string
---@param unit string
---@param metric string?
local function share(whole, unit, metric)
  return { per = whole, unit = unit, decimals = 2, is_percent = true, metric = metric }
end

---What each count is divided by, and the built-in metric that says the same.
local RATIOS = {
  clock = { per = "elapsed", unit = "CPUs utilized", decimals = 3, metric = "cpus-utilized" },
  cycles = { per = "clock", unit = "GHz", decimals = 3, metric = "ghz" },
  instructions = { per = "cycles", unit = "insn per cycle", decimals = 2, metric = "ipc" },
  ["branch-misses"] = share("branches", "of all branches", "branch-miss-rate"),
  ["cache-misses"] = share("cache-references", "of all cache refs"),
  ["stalled-cycles-frontend"] = share("cycles", "frontend cycles idle"),
  ["stalled-cycles-backend"] = share("cycles", "backend cycles idle"),
  ["l1-dcache-load-misses"] = share(
    "l1-dcache-loads",
    "of all L1-dcache accesses",
    "l1d-miss-rate"
  ),
  ["l1-icache-load-misses"] = share(
    "l1-icache-loads",
    "of all L1-icache accesses",
    "l1i-miss-rate"
  ),
  ["llc-load-misses"] = share("llc-loads", "of all LL-cache accesses", "llc-miss-rate"),
  ["dtlb-load-misses"] = share("dtlb-loads", "of all dTLB cache accesses", "dtlb-miss-rate"),
}

local RATES = { { 1e9, "G/sec" }, { 1e6, "M/sec" }, { 1e3, "K/sec" } }

---A name without its modifiers, in one spelling.
---@param entry pcrun.Entry
---@return string
local function stem_of(entry)
  local name = entry.event or entry.name
  local stem = (name:match "^([^:]+):%a+$" or name):lower()
  return SYNONYMS[stem] or stem
end

---Counts are divided only by counts of the same levels and PMU; a clock ticks for all of them.
---@param stem string
---@param entry pcrun.Entry
---@return string
local function key_of(stem, entry)
  return (stem == "clock" or stem == "elapsed") and stem
    or table.concat({ stem, entry.levels or "", entry.pmu or "" }, " ")
end

---@param entry pcrun.Entry
---@return boolean whether it is not one of several PMUs' shares
local function is_whole(entry)
  return (entry.event or entry.name) == entry.name
end

---@param entry pcrun.Entry
---@return table?
local function ratio_of(entry)
  local ratio = RATIOS[stem_of(entry)]
  -- The clock also ran on the other kind of core, so this would be no core's frequency.
  return ratio and (ratio.per ~= "clock" or is_whole(entry)) and ratio or nil
end

---@param entry pcrun.Entry
---@param divisors table<string, pcrun.Entry>
---@return pcrun.Beside?
local function derive(entry, divisors)
  local ratio = ratio_of(entry)
  local divisor = ratio and divisors[key_of(ratio.per, entry)]
  if not divisor then
    ratio, divisor = nil, divisors.clock
  end
  if not entry.value or not divisor or (divisor.value or 0) == 0 then
    return nil
  end
  local value = entry.value / divisor.value
  local beside = { is_estimate = entry.status == "scaled" or divisor.status == "scaled" }
  if ratio then
    beside.value = ratio.is_percent and value * 100 or value
    beside.unit, beside.decimals, beside.is_percent = ratio.unit, ratio.decimals, ratio.is_percent
    return beside
  elseif entry.unit or entry.snapshot then
    return nil
  end
  beside.value, beside.unit, beside.decimals = value * 1e9, "/sec", 3
  for _, rate in ipairs(RATES) do
    if beside.value >= rate[1] then
      beside.value, beside.unit = beside.value / rate[1], rate[2]
      break
    end
  end
  return beside
end

---@param a number?
---@param b number?
---@return boolean
local function are_alike(a, b)
  return a == b or (a ~= nil and b ~= nil and math.abs(a - b) <= math.abs(b) * 1e-6)
end

---@param values pcrun.Entry[]
---@param elapsed number?
---@return table<string, pcrun.Entry>
local function divisors_of(values, elapsed)
  local divisors = {}
  for _, entry in ipairs(values) do
    local key = not entry.metric and entry.value and key_of(stem_of(entry), entry)
    if key and not divisors[key] then
      divisors[key] = entry
    end
  end
  divisors.elapsed = divisors.elapsed or { value = elapsed }
  return divisors
end

---A row for each value. A metric that already stands beside a count has `false` instead.
---@param values pcrun.Entry[]
---@param elapsed number?
---@param part pcrun.Case?
---@return (pcrun.CountRow|false)[]
local function rows_of(values, elapsed, part)
  local divisors, rows, said = divisors_of(values, elapsed), {}, {}
  for index, entry in ipairs(values) do
    local stem = stem_of(entry)
    local row = { entry = entry, value = entry.value, unit = entry.unit or "", part = part }
    if not entry.metric then
      row.is_usage, row.beside = USAGE[stem], derive(entry, divisors)
      if stem == "clock" then
        row.value, row.unit = entry.value and entry.value / 1e6, "msec"
      end
      local ratio, beside = RATIOS[stem], row.beside
      if ratio and ratio.metric then
        said[ratio.metric] = { beside and beside.value / (beside.is_percent and 100 or 1) }
      end
    end
    rows[index] = row
  end
  for index, entry in ipairs(values) do
    local same = entry.metric and said[stem_of(entry)]
    rows[index] = not (same and are_alike(same[1], entry.value)) and rows[index]
  end
  return rows
end

---perf's name for a part, or nothing if it is an interval or one of a team's threads.
---@param part pcrun.Case
---@return string?
function counts.part_name(part)
  return part.cpu and "CPU" .. part.cpu
    or part.tid and ("%s-%d"):format(part.name, part.tid)
    or part.cpus and part.name
end

---Of all a machine's threads, those that have a count, the highest first.
---@param rows pcrun.CountRow[]
---@return pcrun.CountRow[]
local function ranked(rows)
  rows = tables.filter(rows, function(row)
    return row.value ~= 0 and (row.value or row.entry.enabled)
  end)
  table.sort(rows, function(a, b)
    if a.value ~= b.value then
      return (a.value or -math.huge) > (b.value or -math.huge)
    end
    return a.part.tid < b.part.tid
  end)
  return rows
end

---The rows of a case or an interval. Split by CPU or thread, each count has one a part; split by
---core, die, socket or node, each part has all its counts together.
---@param case pcrun.Case
---@return pcrun.CountRow[]
function counts.rows(case)
  local parts, rows = tables.filter(case.parts or {}, counts.part_name), {}
  local split = tables.map(parts, function(part)
    return rows_of(part.values, case.time, part)
  end)
  -- As in perf, a place has no row for a PMU that does not serve it.
  local function is_shown(row)
    return row and row.entry.cpus ~= 0
  end
  if parts[1] and parts[1].cpus then
    for _, part_rows in ipairs(split) do
      tables.append(rows, tables.filter(part_rows, is_shown))
    end
    return rows
  end
  for index, total in ipairs(rows_of(case.values, case.time)) do
    if total and (#split == 0 or total.is_usage) then
      rows[#rows + 1] = total
    elseif total then
      local of_parts = tables.filter(tables.column(split, index), is_shown)
      if case.all_threads then
        of_parts = ranked(of_parts)
        of_parts[1] = of_parts[1] or total.value ~= 0 and total or nil
      end
      tables.append(rows, of_parts)
    end
  end
  return rows
end

---A metric's unit and name. perf has two spaces after a percent sign, and scripts match them.
---@param entry pcrun.Entry
---@return string
function counts.metric_title(entry)
  local gap = entry.unit == "%" and "  " or " "
  return entry.unit and entry.unit .. gap .. entry.name or entry.name
end

---@class pcrun.Figure
---@field title string
---@field value number? absent if it is not known
---@field decimals integer
---@field is_percent boolean?
---@field is_ratio boolean? one of perf's, whose size suits those decimals
---@field is_estimate boolean?
---@field spread number?

---@param entry pcrun.Entry
---@param ratio table? by which a count stands for it
---@return pcrun.Figure
local function figure_of_metric(entry, ratio)
  local is_percent = ratio and ratio.is_percent
  return {
    title = counts.metric_title(entry),
    value = entry.value and entry.value * (is_percent and 100 or 1),
    decimals = 3,
    is_estimate = entry.status == "scaled",
    spread = entry.spread,
  }
end

---The metrics, and each count's ratio. Which there are depends on the names alone, so that columns
---stay in place. As in perf, rates and the CPUs utilized are not among them unless asked for.
---@param values pcrun.Entry[]
---@param elapsed number?
---@return pcrun.Figure[]
function counts.figures(values, elapsed)
  local divisors, unsaid, figures, titled = divisors_of(values, elapsed), {}, {}, {}
  for _, entry in ipairs(values) do
    unsaid[entry.name] = entry.metric and entry
  end
  local of_count = {}
  for _, entry in ipairs(values) do
    local ratio = not entry.metric and stem_of(entry) ~= "clock" and ratio_of(entry)
    if ratio then
      -- The metric is the better figure: its inputs were counted together.
      local metric = is_whole(entry)
        and unsaid[(ratio.metric or "") .. (entry.name:match ":%a+$" or "")]
      local beside = derive(entry, divisors)
      ---@type table
      local figure = metric and figure_of_metric(metric, ratio)
        or beside and beside.unit == ratio.unit and beside
        or {}
      local needs_name = titled[ratio.unit] or not is_whole(entry) or ratio.unit:find "^of all"
      figure.title = needs_name and entry.name .. " " .. ratio.unit or ratio.unit
      figure.decimals, figure.is_percent, figure.is_ratio = ratio.decimals, ratio.is_percent, true
      of_count[entry], titled[ratio.unit] = figure, true
      if metric then
        unsaid[metric.name] = nil
      end
    end
  end
  for _, entry in ipairs(values) do
    figures[#figures + 1] = of_count[entry] or unsaid[entry.name] and figure_of_metric(entry) or nil
  end
  return figures
end

return counts
