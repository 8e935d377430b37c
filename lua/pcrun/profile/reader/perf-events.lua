-- The events of a perf.data file as a profile's triggers and columns, and the collector's streams.

local core = require "pcrun.core"
local fields = require "pcrun.event.fields"
local generic = require "pcrun.event.generic"
local profile = require "pcrun.profile"
local tables = require "pcrun.base.tables"

---@class pcrun.PerfPlan
---@field triggers table[]
---@field columns pcrun.Column[]
---@field owners integer[] the trigger whose samples give each column
---@field fields table[] where they lie in samples
---@field call_graph "fp"|"dwarf"|"lbr"|nil
---@field stack_bytes integer?
---@field longest_chain integer?
---@field has_times boolean
---@field has_chosen_clock boolean? by -k
---@field notes string[]

-- Bits of an attr's sample_type, flags and branch_sample_type.
local TIME, READ, CALLCHAIN, RAW, BRANCHES, STACK =
  1 << 2, 1 << 4, 1 << 5, 1 << 10, 1 << 11, 1 << 13
local NO_USER, NO_KERNEL, BY_FREQUENCY, PRECISION, IDS_IN_ALL = 1 << 4, 1 << 5, 1 << 10, 15, 1 << 18
local CHOSEN_CLOCK = 1 << 25
local AS_GROUP, CALL_STACK = 1 << 3, 1 << 11

local ATTR_BYTES, USUAL_CHAIN = 112, 127
local TRACERS = { "intel_pt", "intel_bts", "arm_spe", "cs_etm", "hisi_ptt" }

---@param bytes string
---@return table<string, integer>
local function read_attr(bytes)
  local attr = {}
  bytes = bytes .. ("\0"):rep(ATTR_BYTES)
  attr.type, attr.config = ("<I4xxxxi8"):unpack(bytes)
  attr.rate, attr.samples, attr.reads, attr.flags = ("<i8i8i8i8"):unpack(bytes, 17)
  attr.branches, attr.stack_bytes = ("<i8xxxxxxxxI4"):unpack(bytes, 73)
  attr.longest_chain = ("<I2"):unpack(bytes, 109)
  return attr
end

---@param found pcrun.PerfHeader
---@param event pcrun.PerfEvent
---@param attr table<string, integer>
---@return string
local function name_of(found, event, attr)
  local symbol = generic.at(attr.type, attr.config)
  local format = attr.type == generic.TRACEPOINT and found.formats[attr.config]
  return event.name ~= "" and event.name
    or symbol and symbol.name
    or format and ("%s:%s"):format(found.systems[attr.config], format:match "^name: (%S*)")
    or attr.type == generic.RAW and ("r%x"):format(attr.config)
    or ("%d:0x%x"):format(attr.type, attr.config)
end

---@param name string
---@param attr table<string, integer>
---@return boolean
local function takes_samples(name, attr)
  local is_tracer = tables.filter(TRACERS, function(prefix)
    return name:sub(1, #prefix) == prefix
  end)[1]
  local symbol = generic.at(attr.type, attr.config)
  return attr.rate > 0 and not is_tracer and not (symbol and symbol.name == "dummy")
end

---@param found pcrun.PerfHeader
---@return table[] each event with its attr, name and unit
local function described(found)
  local seen, leader, list = {}, nil, {}
  for index, event in ipairs(found.events) do
    local attr = read_attr(event.attr)
    local name = name_of(found, event, attr)
    seen[name:lower()] = (seen[name:lower()] or 0) + 1
    -- Where groups are not described, an event that only counts follows the one that reads it.
    leader = attr.rate == 0 and leader or index
    list[index] = {
      event = event,
      attr = attr,
      name = seen[name:lower()] > 1 and ("%s #%d"):format(name, seen[name:lower()]) or name,
      unit = (generic.at(attr.type, attr.config) or {}).unit,
      leader = event.leader or found.events[leader],
      place = event.place or index - leader + 1,
      is_trigger = takes_samples(name, attr),
    }
    event[1] = event[1] or -index -- a lone event needs no ids
  end
  return list
end

---@param each table
---@return table
local function trigger_of(each)
  local flags = each.attr.flags
  local precision = flags >> PRECISION & 3
  return {
    name = each.name,
    unit = each.unit,
    [flags & BY_FREQUENCY ~= 0 and "frequency" or "period"] = each.attr.rate,
    precision = precision > 0 and precision or nil,
    levels = flags & NO_KERNEL ~= 0 and "user"
      or flags & NO_USER ~= 0 and "kernel"
      or "user+kernel",
    carries = {},
  }
end

---@param sampled table
---@param other table
---@return integer? place among the values that one's samples carry
local function place_in_reading(sampled, other)
  local attr = sampled.attr
  if attr.samples & READ == 0 or other.leader ~= sampled.leader then
    return nil
  end
  return attr.reads & AS_GROUP ~= 0 and other.place or other == sampled and 1 or nil
end

---@param plan pcrun.PerfPlan
---@param all table[]
---@param sampled table[]
local function add_columns(plan, all, sampled)
  for _, each in ipairs(all) do
    local readers = tables.filter(sampled, function(other)
      return other.leader == each.leader and place_in_reading(other, each)
    end)
    local owner = each.trigger and #sampled <= profile.MANY_TRIGGERS and each
      or not each.trigger and each.attr.rate == 0 and readers[1]
    if owner and #plan.columns < core.sampler.MOST_COLUMNS then
      table.insert(plan.columns, { name = each.name, unit = each.unit, trigger = each.trigger })
      table.insert(plan.owners, owner.trigger)
      for _, other in ipairs(sampled) do
        local origin = other == each and "period" or place_in_reading(other, each) or false
        table.insert(other.event.stream, origin)
        table.insert(plan.triggers[other.trigger].carries, origin and #plan.columns or nil)
      end
    end
  end
end

---@param plan pcrun.PerfPlan
---@param found pcrun.PerfHeader
---@param each table
local function add_fields(plan, found, each)
  local format = found.formats[each.attr.config]
  local own, problem = nil, "the file lacks their formats"
  if format then
    own, problem = core.tracepoint_fields(format)
  end
  if not own then
    return table.insert(plan.notes, "tracepoints' samples have no fields: " .. problem)
  end
  local names, places = fields.layout(own)
  tables.merge(each.event.stream, { first_field = #plan.fields, field_count = #places })
  plan.triggers[each.trigger].fields = names
  tables.append(plan.fields, places)
end

---@param plan pcrun.PerfPlan
---@param attr table<string, integer>
local function add_stacks(plan, attr)
  if attr.samples & STACK ~= 0 then
    plan.call_graph, plan.stack_bytes = "dwarf", attr.stack_bytes
  elseif attr.samples & CALLCHAIN ~= 0 and not plan.call_graph then
    local is_from_branches = attr.samples & BRANCHES ~= 0 and attr.branches & CALL_STACK ~= 0
    plan.call_graph = is_from_branches and "lbr" or "fp"
    plan.longest_chain = attr.longest_chain > 0 and attr.longest_chain or USUAL_CHAIN
  end
end

---Gives each event that takes samples its `stream`.
---@param found pcrun.PerfHeader
---@return pcrun.PerfPlan
return function(found)
  local plan =
    { triggers = {}, columns = {}, owners = {}, fields = {}, notes = {}, has_times = true }
  local all, sampled = described(found), {}
  for _, each in ipairs(all) do
    local attr = each.attr
    plan.has_times = plan.has_times and attr.samples & TIME ~= 0 and attr.flags & IDS_IN_ALL ~= 0
    plan.has_chosen_clock = plan.has_chosen_clock or attr.flags & CHOSEN_CLOCK ~= 0
    if each.is_trigger then
      table.insert(sampled, each)
      each.trigger, each.event.stream = #sampled, { trigger = #sampled }
      plan.triggers[#sampled] = trigger_of(each)
      add_stacks(plan, attr)
      if attr.type == generic.TRACEPOINT and attr.samples & RAW ~= 0 then
        add_fields(plan, found, each)
      end
      table.insert(plan.notes, attr.samples & TIME == 0 and "its samples have no times" or nil)
    end
  end
  add_columns(plan, all, sampled)
  return plan
end
