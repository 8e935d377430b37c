-- Packs units of events into as few bins as it can. Only `fits` knows what a bin holds.

local tables = require "pcrun.base.tables"

local packing = {}

---Events that belong in one group.
---@class pcrun.Unit
---@field events pcrun.Event[]
---@field items (pcrun.Event|pcrun.Metric)[] what is to be read from that group
---@field apart boolean? it needs a group of its own: it is pinned, exclusive or led by slots
---@field is_too_big boolean?

---@class pcrun.Bin
---@field units pcrun.Unit[]
---@field refused integer how many units it has turned away

---After this many, a bin counts as full, which keeps the work linear in the number of events.
local MOST_REFUSALS = 12

---One group of all that can be merged, with no event twice, and one for each unit that cannot.
---There is one counter for slots, so the units that it leads are merged with each other.
---@param units pcrun.Unit[]
---@return pcrun.Event[][] groups
---@return table<pcrun.Unit, pcrun.Event[]> group_of
function packing.groups(units)
  local groups, group_of, merged, led_by = {}, {}, {}, {}
  for _, unit in ipairs(units) do
    local first, group = unit.events[1], merged
    if unit.apart then
      local key = first.leads and first or unit
      if not led_by[key] then
        led_by[key] = {}
        table.insert(groups, led_by[key])
      end
      group = led_by[key]
    end
    local seen = tables.positions(group)
    for _, event in ipairs(unit.events) do
      if not seen[event] then
        table.insert(group, event)
      end
    end
    group_of[unit] = group
  end
  if merged[1] then
    table.insert(groups, merged)
  end
  return groups, group_of
end

---@param bin pcrun.Bin
---@param unit pcrun.Unit
---@return integer
local function shared_events(bin, unit)
  local function size(units)
    return #tables.append({}, table.unpack((packing.groups(units))))
  end
  return size(bin.units) + #unit.events - size(tables.append({}, bin.units, { unit }))
end

---The bins worth trying, those that already hold some of the unit's events first.
---@param bins pcrun.Bin[]
---@param unit pcrun.Unit
---@return pcrun.Bin[]
local function candidates(bins, unit)
  local open, rank = {}, {}
  for index, bin in ipairs(bins) do
    if bin.refused < MOST_REFUSALS then
      open[#open + 1], rank[bin] = bin, index - shared_events(bin, unit) * #bins
    end
  end
  table.sort(open, function(a, b)
    return rank[a] < rank[b]
  end)
  return open
end

---@param units pcrun.Unit[]
---@param fits fun(units: pcrun.Unit[]): boolean
---@return pcrun.Bin[]
local function first_fit(units, fits)
  local bins = {}
  for _, unit in ipairs(units) do
    local home
    for _, bin in ipairs(candidates(bins, unit)) do
      if fits(tables.append({}, bin.units, { unit })) then
        home = bin
        break
      end
      bin.refused = bin.refused + 1
    end
    if not home then
      home = { units = {}, refused = 0 }
      bins[#bins + 1] = home
    end
    table.insert(home.units, unit)
  end
  return bins
end

---@param units pcrun.Unit[]
---@param size_weight integer 1 for the largest first, 0 to ignore size
---@param direction integer 1 for the order written, -1 for its reverse
---@return pcrun.Unit[]
local function ordered(units, size_weight, direction)
  local sorted, rank = tables.append({}, units), {}
  for index, unit in ipairs(units) do
    rank[unit] = direction * index - size_weight * #unit.events * 2 * #units
  end
  table.sort(sorted, function(a, b)
    return rank[a] < rank[b]
  end)
  return sorted
end

---Repeats of an event compete for the same counters, so this spaces them evenly among the rest.
---@param units pcrun.Unit[]
---@return pcrun.Unit[]
local function spaced(units)
  local copies, once, repeated = {}, {}, {}
  for _, unit in ipairs(units) do
    copies[unit.events[1].key] = (copies[unit.events[1].key] or 0) + 1
  end
  for _, unit in ipairs(units) do
    table.insert(copies[unit.events[1].key] > 1 and repeated or once, unit)
  end
  local others = #once
  for index = #repeated, 1, -1 do
    table.insert(once, (index - 1) * others // #repeated + 1, repeated[index])
  end
  return once
end

---@param units pcrun.Unit[] each of which fits by itself
---@param fits fun(units: pcrun.Unit[]): boolean
---@return pcrun.Bin[]
function packing.pack(units, fits)
  local best = first_fit(ordered(units, 1, 1), fits)
  -- Counters are not all alike, so the order matters. The caller has ruled out a single bin.
  local orders =
    { ordered(units, 1, -1), ordered(units, 0, 1), ordered(units, 0, -1), spaced(units) }
  for _, order in ipairs(orders) do
    if #best > 2 then
      local bins = first_fit(order, fits)
      best = #bins < #best and bins or best
    end
  end
  return best
end

return packing
