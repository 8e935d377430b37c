-- Latency and bandwidth as the working set grows, and the caches that the curve reveals.

local pc = require "pcrun"

local format = pc.format

-- On a plateau, latency grows by less than FLAT from one size to the next, for at least
-- SHORTEST_PLATEAU sizes. Two plateaus are different levels if they are STEP apart.
local FLAT, SHORTEST_PLATEAU, STEP = 1.2, 3, 1.7
-- A cache can seem this much larger than it is, with those inside it and lucky replacement.
local MOST_OVERSHOOT = 3
-- Short iterations keep to the duration; each goes on round the cycle from where the last stopped.
local LOADS = 4096
-- Other work that takes the CPU this often, in nanoseconds, also empties its caches.
local BUSY = 25e6

---@class pcrun.Level
---@field name string
---@field first integer the smallest size on its plateau
---@field last integer the largest
---@field latency number
---@field bandwidth table<string, number> by operation
---@field fits integer? the largest size still nearer this level's latency than the next one's
---@field overflows integer? the size after that
---@field claimed integer? the size of the cache that it is taken to be

---@param bytes integer
---@return string
local function size(bytes)
  return format.quantity(bytes, "B")
end

---@return table[] caches the data caches that the machine claims, nearest first
local function data_caches(machine)
  local caches = {}
  for _, cache in ipairs(machine.caches or {}) do
    if cache.kind ~= "instruction" and cache.bytes then
      table.insert(caches, cache)
    end
  end
  return caches
end

---Well past the last cache, but not so far that set-up takes the time or the memory.
---@return integer
local function default_max()
  local machine, max = pc.machine(), 256 << 20
  for _, cache in ipairs(data_caches(machine)) do
    max = math.max(max, 4 * cache.bytes)
  end
  return math.min(max, 1 << 30, (machine.memory or math.maxinteger) // 8)
end

---Two sizes to each doubling.
---@return integer[]
local function sizes_between(min, max)
  local sizes = {}
  for _, bytes in ipairs(pc.doubling(min, max)) do
    sizes[#sizes + 1] = bytes
    if bytes + bytes // 2 <= max then
      table.insert(sizes, bytes + bytes // 2)
    end
  end
  return sizes
end

---Turns a case's time for an iteration into its latency or its bandwidth.
---@param case pcrun.Case
---@param is_latency boolean
local function convert(case, is_latency)
  local time = case:entry "time"
  local function figure(ns)
    return ns and ns > 0 and (is_latency and ns / case.items or 1e9 * case.items / ns) or nil
  end
  local entry = { metric = true, status = time.status, reason = time.reason, drift = time.drift }
  entry.value, entry.low, entry.high = figure(time.value), figure(time.low), figure(time.high)
  if is_latency then
    entry.name, entry.unit, entry.better = "latency", "ns", "lower"
  else
    entry.name, entry.unit, entry.better = "bandwidth", "B/s", "higher"
    entry.low, entry.high = entry.high, entry.low
  end
  case.values, case.params = { entry }, { bytes = case.params.bytes, pages = case.params.pages }
end

---@param result pcrun.Result
---@param name string
---@return { bytes: integer, value: number }[]
local function curve(result, name)
  local points = {}
  for _, case in ipairs(result.cases) do
    local value = case.name == name and case.values[1].value
    if value then
      table.insert(points, { bytes = case.params.bytes, value = value })
    end
  end
  return points
end

---@return number?
local function median_between(points, first, last)
  local values = {}
  for _, point in ipairs(points) do
    if point.bytes >= first and point.bytes <= last then
      table.insert(values, point.value)
    end
  end
  table.sort(values)
  return values[(#values + 1) // 2]
end

---@param points { bytes: integer, value: number }[] latencies
---@return pcrun.Level[]
local function find_levels(points)
  -- Noise only ever adds time, and a larger set is never faster.
  for index = #points - 1, 1, -1 do
    points[index].value = math.min(points[index].value, points[index + 1].value)
  end
  local levels, start = {}, 1
  for index, point in ipairs(points) do
    if index == #points or points[index + 1].value >= FLAT * point.value then
      -- At either end, the range that was asked for may have cut a plateau short.
      local needed = (start == 1 or index == #points) and SHORTEST_PLATEAU - 1 or SHORTEST_PLATEAU
      if index - start + 1 >= needed then
        local first, level = points[start].bytes, levels[#levels]
        if not level or median_between(points, first, point.bytes) >= STEP * level.latency then
          level = { first = first }
          levels[#levels + 1] = level
        end
        level.last, level.latency = point.bytes, median_between(points, level.first, point.bytes)
      end
      start = index + 1
    end
  end
  for position, level in ipairs(levels) do
    local beyond = (levels[position + 1] or {}).latency or points[#points].value
    local is_step = beyond >= STEP * level.latency
    for index, point in ipairs(points) do
      if is_step and point.value <= math.sqrt(level.latency * beyond) then
        level.fits, level.overflows = point.bytes, points[index + 1].bytes
      end
    end
  end
  return levels
end

---Gives each cache the step that is nearest its size. Other steps, such as a TLB's, get no name.
---@param levels pcrun.Level[]
---@param caches table[]
local function name_levels(levels, caches)
  local inner = 0
  for _, cache in ipairs(caches) do
    local best, least = nil, math.huge
    for _, level in ipairs(levels) do
      local fits = not level.name and level.fits or 0
      local distance = math.abs(math.log(fits / cache.bytes))
      if fits > inner and fits <= MOST_OVERSHOOT * cache.bytes and distance < least then
        best, least = level, distance
      end
    end
    local last = levels[#levels]
    if not best and last and not (last.fits or last.name) and last.last <= cache.bytes then
      best = last
    end
    if best then
      best.name, best.claimed = "L" .. cache.level, cache.bytes
    end
    inner = cache.bytes
  end
  for position, level in ipairs(levels) do
    local outermost = caches[1] and caches[#caches]
    local is_memory = outermost and not level.fits and level.last > outermost.bytes
    level.name = level.name or is_memory and "memory" or "plateau " .. position
  end
end

---@param level pcrun.Level
---@return string
local function extent(level)
  if level.fits then
    return ("%s to %s"):format(size(level.fits), size(level.overflows))
  end
  return level.name ~= "memory" and "at least " .. size(level.last) or ""
end

---A level in words, for the formats that know nothing of levels.
---@param level pcrun.Level
---@return string
local function describe(level)
  local text = ("%s: %s a load"):format(level.name, format.quantity(level.latency, "ns"))
  text = extent(level) == "" and text or ("%s; holds %s"):format(text, extent(level))
  return level.claimed and ("%s; claims %s"):format(text, size(level.claimed)) or text
end

---What is worth saying where the curve and the machine's claims disagree.
---@param result pcrun.Result
---@param points { bytes: integer, value: number }[]
local function add_notes(result, points)
  if not points[1] then
    return
  end
  for _, cache in ipairs(data_caches(result.machine)) do
    local name, found = "L" .. cache.level, nil
    for _, level in ipairs(result.levels) do
      found = level.name == name and level or found
    end
    local is_covered = points[1].bytes <= cache.bytes / 2
      and points[#points].bytes > 2 * cache.bytes
    local note = not found and is_covered and "%s claims %s, but the latency shows no step for it"
      or found
        and (found.overflows or cache.bytes) < cache.bytes / 2
        and "%s holds under half the %s that it claims; other cores or guests may be using it"
    if note then
      table.insert(result.notes, note:format(name, size(cache.bytes)))
    end
  end
end

---@param p table<string, any>
---@return pcrun.Result
local function run(p)
  local max = p.max or math.max(p.min, default_max())
  if p.min > max then
    pc.fail(("--min %s is more than --max %s"):format(size(p.min), size(max)), 2)
  end
  local has_time, reason = pc.available "time"
  if not has_time then
    pc.fail("memory has nothing to show without " .. reason, 2)
  end
  local workloads = { pc.kernel.pointer_chase { n = LOADS, pages = p.pages } }
  for _, op in ipairs(p.op) do
    workloads[#workloads + 1] = pc.kernel.stream { name = op, op = op, pages = p.pages }
  end
  -- The largest set goes first, so that one that is too large is refused at once.
  workloads[1]({ bytes = max }):prepare():close()

  -- One workload at a time: side by side, they would evict each other's sets.
  local sweep, result, noted = { bytes = sizes_between(p.min, max) }, nil, {}
  local cases, notes, stalled = {}, {}, 0
  for index, workload in ipairs(workloads) do
    result =
      pc.bench { workload, sweep = sweep, events = "time", duration = p.duration, pin = p.pin }
    for _, case in ipairs(result.cases) do
      local switches, time = (case.disturbed or {}).switched or 0, case:get "time" or math.huge
      stalled = stalled + (switches > 1 and switches * BUSY > time * case.iterations and 1 or 0)
      convert(case, index == 1)
      cases[#cases + 1] = case
    end
    for _, note in ipairs(result.notes) do
      if not noted[note] then
        notes[#notes + 1], noted[note] = note, true
      end
    end
  end
  local busy = "the machine was busy: %d of %d points shared their CPU, so caches may look small"
  if stalled > #cases // 10 then
    table.insert(notes, busy:format(stalled, #cases))
  end
  result.cases, result.notes = cases, notes

  local latencies = curve(result, "pointer_chase")
  result.levels = find_levels(latencies)
  name_levels(result.levels, data_caches(result.machine))
  for _, level in ipairs(result.levels) do
    result.notes[#result.notes + 1], level.bandwidth = describe(level), {}
    -- A fast stream keeps more of a shared cache than a slow chase does, so only the largest sets
    -- surely come from memory.
    local first = level.name == "memory" and math.max(level.first, level.last // 2) or level.first
    for _, op in ipairs(p.op) do
      level.bandwidth[op] = median_between(curve(result, op), first, level.last)
    end
  end
  add_notes(result, latencies)
  return result
end

---@param result pcrun.Result
---@param out pcrun.Out
local function show(result, out)
  for _, chart in ipairs(format.charts(result, { x = "bytes" })) do
    format.plot(out, chart)
    out:write "\n"
  end
  local rows, ops = { { "", "holds", "claims", "latency" } }, {}
  for _, case in ipairs(result.cases) do
    if case.name ~= "pointer_chase" and case.name ~= ops[#ops] then
      ops[#ops + 1], rows[1][#rows[1] + 1] = case.name, case.name
    end
  end
  local is_shown = {}
  for _, level in ipairs(result.levels) do
    is_shown[describe(level)] = true
    local claimed = level.claimed and size(level.claimed) or ""
    local row = { { level.name, style = "bold" }, extent(level), claimed }
    row[4] = format.quantity(level.latency, "ns")
    for _, op in ipairs(ops) do
      row[#row + 1] = level.bandwidth[op] and format.quantity(level.bandwidth[op], "B/s") or ""
    end
    rows[#rows + 1] = row
  end
  format.columns(
    out,
    rows[2] and rows or {},
    { align = "lln", header = true, indent = 2, keys = 1 }
  )
  local gap = "\n"
  for _, note in ipairs(format.notes(result)) do
    if not is_shown[note] then
      format.paragraph(out:write(gap), note, { indent = 2, style = "dim" })
      gap = ""
    end
  end
end

return pc.recipe {
  summary = "Latency and bandwidth by working-set size, and the caches that they reveal",
  params = {
    pc.param.size("min", "4K", "smallest working set", { min = 1024 }),
    pc.param.size("max", nil, "largest working set; by default 256M, or more for a large cache"),
    pc.param.duration("duration", "250ms", "time for each point of each curve"),
    pc.param.list("op", "load", "bandwidths to measure", {
      choices = { "load", "store", "copy", "triad" },
    }),
    pc.param.choice("pages", "huge", "normal pages add the cost of TLB misses", {
      choices = { "huge", "normal" },
    }),
    pc.param.integer("pin", nil, "CPU to run on", { min = 0, placeholder = "CPU" }),
  },
  run = run,
  kind = "bench",
  format = show,
}
