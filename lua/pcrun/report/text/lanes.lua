-- When each thread, process or program was sampled, as a line of bars.

local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"

local lanes = {}

local BARS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local PLAIN_BARS = { ".", ":", "-", "=", "+", "*", "#", "@" }

-- With fewer samples than this in a bar, its height would be mostly chance.
local LEAST_SAMPLES_A_BAR, FEWEST_BARS = 2, 16

---@param row pcrun.Row
---@return string
local function key_of(row)
  return ("%s %s %s"):format(row.pid, row.tid, row.name)
end

---@param slices pcrun.Row[]
---@return integer from
---@return integer to
---@return integer samples
local function extent(slices)
  local from, to, samples = math.maxinteger, 0, 0
  for _, slice in ipairs(slices) do
    if slice.samples > 0 or slice.weight > 0 then
      from, to = math.min(from, slice.start), math.max(to, slice.start + slice.time)
      samples = samples + slice.samples
    end
  end
  return from, to, samples
end

---A bar's height is its weight beside the greatest of any row.
---@param profile pcrun.Profile
---@param view "thread"|"process"|"program"
---@param rows pcrun.Row[] of that view
---@param options { filter: pcrun.Filter?, width: integer, unicode: boolean? }
---@return pcrun.Caption? lanes nil if the profile cannot say when its samples were taken
function lanes.of(profile, view, rows, options)
  local has_times, slices = pcall(profile.by, profile, "time", options.filter)
  local from, to, samples = extent(has_times and slices or {})
  if samples == 0 then
    return nil
  end
  local width = math.min(options.width, math.max(FEWEST_BARS, samples // LEAST_SAMPLES_A_BAR))
  -- Bars start at multiples of their length, so the first may start early.
  local interval = (to - from) // (width - 1) + 1
  local first, count = from // interval, (to - 1) // interval - from // interval + 1
  local weights, most = {}, 1
  for _, row in ipairs(rows) do
    weights[key_of(row)] = {}
  end
  local filter = tables.merge({}, options.filter, { interval = interval .. "ns" })
  for _, cell in ipairs(profile:by({ view, "time" }, filter)) do
    local lane, at = weights[key_of(cell.by[1])], cell.start // interval - first + 1
    if lane then
      lane[at] = (lane[at] or 0) + cell.weight
      most = math.max(most, lane[at])
    end
  end

  local bars = options.unicode and BARS or PLAIN_BARS
  local drawn = tables.map(rows, function(row)
    local lane, cells = weights[key_of(row)], {}
    for at = 1, count do
      cells[at] = bars[math.ceil((lane[at] or 0) / most * #bars)] or " "
    end
    return table.concat(cells)
  end)
  local start = first == 0 and "0" or numbers.quantity(first * interval, "ns")
  local finish = numbers.quantity((first + count) * interval, "ns")
  local title = start .. (" "):rep(math.max(1, count - utf8.len(start .. finish))) .. finish
  return tables.merge(drawn, { title = title })
end

return lanes
