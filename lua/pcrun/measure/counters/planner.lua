-- Decides which events share a group, and which pass counts each.

local provider = require "pcrun.measure.provider"
local tables = require "pcrun.base.tables"

local planner = {}

---One run of the workload.
---@class pcrun.Pass
---@field set pcrun.EventSet
---@field items (pcrun.Event|pcrun.Metric)[] what this pass reports, in the set's order
---@field unlimited pcrun.Event[] those that need no counter, and so are in every pass
---@field groups pcrun.Event[][] the others
---@field group_of table<pcrun.Event|pcrun.Metric, pcrun.Event[]> where an item's inputs are read
---@field too_big table<pcrun.Event[], true> groups that were asked for and cannot run
---@field refusals table<pcrun.Event, pcrun.Refusal> those known not to open
---@field multiplexed boolean whether its groups must take turns
---@field heap pcrun.HeapRequest? if it counts the heap, which would disturb any time or counter

---@class pcrun.Plan
---@field set pcrun.EventSet
---@field passes pcrun.Pass[]
---@field notes string[]

---@class pcrun.PlanOptions
---@field passes boolean? run again rather than multiplex
---@field heap_apart boolean? run again for the heap, even without `passes`
---@field whole boolean? one group for each PMU, fit or not
---@field probe { refusal: function, fits: function }? stands in for the machine

local LIMITED = { core = true, uncore = true, breakpoint = true }

---@param set pcrun.EventSet
---@return pcrun.Event[] unlimited
---@return pcrun.Event[] limited
local function by_need(set)
  local unlimited, limited = {}, {}
  for _, event in ipairs(set.events) do
    local encoding = event.encodings[1]
    table.insert(encoding and LIMITED[encoding.class] and limited or unlimited, event)
  end
  return unlimited, limited
end

---@param events pcrun.Event[]
---@param wanted table<pcrun.Event, any>
---@return pcrun.Event[]
local function only(events, wanted)
  return tables.filter(events, function(event)
    return wanted[event]
  end)
end

---@param events pcrun.Event[]
---@param items (pcrun.Event|pcrun.Metric)[]
---@return pcrun.Unit
local function new_unit(events, items)
  local apart, leader
  for _, event in ipairs(events) do
    apart = apart or event.pinned or event.exclusive or event.leads or event.leader ~= nil
    leader = leader or event.leader
  end
  if leader then
    events = tables.distinct(tables.append({ leader }, events))
  end
  return { events = events, items = items, apart = apart }
end

---The user's groups, then each metric's inputs, then whatever is left, one by one.
---@param set pcrun.EventSet
---@param usable table<pcrun.Event, boolean>
---@param fits fun(units: pcrun.Unit[]): boolean
---@param notes string[]
---@return pcrun.Unit[]
local function units_of(set, usable, fits, notes)
  local units, unit_of = {}, {}
  local function add(unit)
    units[#units + 1] = unit
    for _, event in ipairs(unit.events) do
      if not unit_of[event] then
        table.insert(unit.items, event)
        unit_of[event] = unit
      end
    end
  end

  for _, group in ipairs(set.groups) do
    local unit = new_unit(only(group.events, usable), {})
    unit.is_too_big = #unit.events > 1 and not fits { unit }
    if unit.is_too_big and group.weak then
      notes[#notes + 1] = ("the weak group led by %s was split to fit"):format(unit.events[1].name)
    elseif unit.events[1] then
      add(unit)
    end
  end

  for _, metric in ipairs(set.metrics) do
    local inputs = only(metric.inputs, usable)
    local home = unit_of[inputs[1]]
    for _, input in ipairs(inputs) do
      home = unit_of[input] == home and home or nil
    end
    local unit = new_unit(inputs, { metric })
    if home then
      table.insert(home.items, metric)
    elseif #inputs == 1 or #inputs > 1 and fits { unit } then
      add(unit)
    elseif #inputs > 1 then
      local text = "%s: its inputs do not fit the counters at once, so they were counted apart"
      notes[#notes + 1] = text:format(metric.name)
    end
  end

  for _, event in ipairs(only(set.events, usable)) do
    if not unit_of[event] then
      add(new_unit({ event }, {}))
    end
  end
  return units
end

---@param probe table
---@return fun(units: pcrun.Unit[]): boolean
local function remembering(probe)
  local packing, known = require "pcrun.measure.counters.packing", {}
  return function(units)
    local groups, keys = packing.groups(units), {}
    for _, group in ipairs(groups) do
      tables.append(keys, tables.column(group, "key"), { "" })
    end
    local key = table.concat(keys, "\n")
    if known[key] == nil then
      known[key] = probe.fits(groups)
    end
    return known[key]
  end
end

---Adds instructions to each pass that has room, so that passes can be checked against each other.
---@param set pcrun.EventSet
---@param bins pcrun.Bin[]
---@param fits fun(units: pcrun.Unit[]): boolean
local function add_instructions(set, bins, fits)
  local asked_for = tables.filter(set.events, function(event)
    return event.generic == "instructions" and not (event.pinned or event.exclusive)
  end)
  local instructions = asked_for[1] or require("pcrun.event.set").new("instructions:u").events[1]
  local unit = new_unit({ instructions }, {})
  for _, bin in ipairs(bins) do
    table.insert(bin.units, unit)
    if not fits(bin.units) then
      table.remove(bin.units)
    end
  end
end

---Bins of units. Those of one list are counted in one pass.
---@param set pcrun.EventSet
---@param units pcrun.Unit[]
---@param fits fun(units: pcrun.Unit[]): boolean
---@param may_rerun boolean?
---@return { [integer]: pcrun.Unit[], multiplexed: boolean? }[]
local function arrange(set, units, fits, may_rerun)
  local packable, fixed, first = {}, {}, {}
  for _, unit in ipairs(units) do
    local is_pinned = not may_rerun and unit.events[1].pinned
    if unit.is_too_big then
      first[#first + 1] = { unit }
    else
      table.insert(is_pinned and fixed or packable, unit)
    end
  end
  -- Pinned groups never give up their counters, so the others must fit beside them.
  local function fits_beside(some)
    return fits(tables.append({}, fixed, some))
  end
  local is_one_bin = #packable <= 1 or fits_beside(packable)
  local bins = is_one_bin and { { units = packable } }
    or require("pcrun.measure.counters.packing").pack(packable, fits_beside)
  if may_rerun and #bins > 1 then
    add_instructions(set, bins, fits)
  end

  local passes = { first }
  if fixed[1] then
    table.insert(first, fixed)
  end
  for index, bin in ipairs(bins) do
    local at = may_rerun and index or 1
    passes[at] = passes[at] or {}
    table.insert(passes[at], bin.units)
    passes[at].multiplexed = not may_rerun and #bins > 1
  end
  return passes
end

---@param pass pcrun.Pass
---@param bins pcrun.Unit[][]
local function fill(pass, bins)
  for _, units in ipairs(bins) do
    local groups, group_of = require("pcrun.measure.counters.packing").groups(units)
    tables.append(pass.groups, groups)
    for _, unit in ipairs(units) do
      pass.too_big[group_of[unit]] = unit.is_too_big or nil
      for _, item in ipairs(unit.items) do
        pass.group_of[item] = group_of[unit]
      end
    end
  end
end

---@param event pcrun.Event
---@return boolean
local function is_of_heap(event)
  return event.source == "heap"
end

---Whether counting the heap would change what an event counts.
---@param event pcrun.Event
---@return boolean
function planner.is_disturbed_by_heap(event)
  return event.source ~= "heap" and event.source ~= "amount" and event.source ~= "variable"
end

---Gives the heap a last pass to itself, or else the only one.
---@param plan pcrun.Plan
---@param may_rerun boolean?
local function place_heap(plan, may_rerun)
  local events, pass = plan.set.events, plan.passes[1]
  local of_heap = tables.filter(events, is_of_heap)
  if not (of_heap[1] and provider.counts_heap) then
    return
  elseif may_rerun and tables.filter(events, planner.is_disturbed_by_heap)[1] then
    local own = { items = {}, groups = {}, group_of = {}, too_big = {}, multiplexed = false }
    pass = tables.merge({}, pass, own)
    for _, other in ipairs(plan.passes) do
      other.unlimited = tables.filter(other.unlimited, function(event)
        return not is_of_heap(event)
      end)
    end
    table.insert(plan.passes, pass)
  end
  local names = tables.positions(tables.column(of_heap, "generic"))
  pass.heap = { finds_peak = names["peak-heap"] ~= nil }
end

---Gives each item to the pass that counts it. A metric whose inputs lie in several goes to none.
---@param set pcrun.EventSet
---@param passes pcrun.Pass[]
local function share_items(set, passes)
  local pass_of = {}
  for _, pass in ipairs(passes) do
    for item in pairs(pass.group_of) do
      pass_of[item] = pass
    end
    for _, event in ipairs(pass.heap and pass.unlimited or {}) do
      pass_of[event] = is_of_heap(event) and pass or nil
    end
  end
  for _, item in ipairs(set.items) do
    local is_spread = false
    if item.inputs and not pass_of[item] then
      for _, input in ipairs(item.inputs) do
        is_spread = is_spread or (pass_of[input] or passes[1]) ~= passes[1]
      end
    end
    if not is_spread then
      table.insert((pass_of[item] or passes[1]).items, item)
    end
  end
end

---@param set pcrun.EventSet
---@param options pcrun.PlanOptions?
---@return pcrun.Plan
function planner.plan(set, options)
  options = options or {}
  local unlimited, limited = by_need(set)
  local plan = { set = set, passes = {}, notes = tables.append({}, set.notes or {}) }
  local refusals, arranged = {}, { {} }
  if limited[1] then
    local probe = options.probe or provider.probe or require "pcrun.measure.counters.probe"
    local usable = {}
    for _, event in ipairs(limited) do
      refusals[event] = probe.refusal(event)
      usable[event] = not refusals[event]
    end
    if only(limited, usable)[1] then
      local fits = options.whole and function()
        return true
      end or remembering(probe)
      arranged = arrange(set, units_of(set, usable, fits, plan.notes), fits, options.passes)
    end
  end

  for index, bins in ipairs(arranged) do
    plan.passes[index] = {
      set = set,
      items = {},
      unlimited = unlimited,
      groups = {},
      group_of = {},
      too_big = {},
      refusals = refusals,
      multiplexed = bins.multiplexed or false,
    }
    fill(plan.passes[index], bins)
  end
  place_heap(plan, options.passes or options.heap_apart)
  share_items(set, plan.passes)
  return plan
end

return planner
