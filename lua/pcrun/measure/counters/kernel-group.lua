-- Sorts events into the groups that the kernel allows, and opens one on a target.

local core = require "pcrun.core"
local files = require "pcrun.base.files"
local generic = require "pcrun.event.generic"
local open = require "pcrun.measure.counters.open"
local tables = require "pcrun.base.tables"

local kernel_group = {}

---Well under the kernel's limit on the size of one read.
local MOST_MEMBERS = 500

---@class pcrun.Member
---@field event pcrun.Event
---@field encoding pcrun.Encoding
---@field events pcrun.Event[] all that read this counter, `event` first

---Events of one PMU, which one group can hold.
---@class pcrun.Shape
---@field [integer] pcrun.Member
---@field class pcrun.PmuClass tracepoints count as software
---@field cpus integer[]?
---@field pinned boolean?
---@field exclusive boolean?

---@class pcrun.KernelGroup
---@field source any? absent if no member opened
---@field members { event: pcrun.Event, id: integer, levels: string, place: integer }[]
---@field refusals { event: pcrun.Event, refusal: pcrun.Refusal, joining: boolean }[]

---@param a table
---@param b table
---@return boolean
local function is_within(a, b)
  for key, value in pairs(a) do
    if b[key] ~= value then
      return false
    end
  end
  return true
end

---`slots` and each top-down share have one counter, so their other spellings must read the same.
---@generic T: { event: pcrun.Event, encoding: pcrun.Encoding }
---@param members T[]?
---@param event pcrun.Event
---@param attr table
---@return T?
function kernel_group.same_counter(members, event, attr)
  for _, member in ipairs(event.leader and members or {}) do
    local other = member.encoding.attr
    local has_same_levels = member.event.chose_levels == event.chose_levels
    if has_same_levels and is_within(attr, other) and is_within(other, attr) then
      return member
    end
  end
end

---Software never shares a group with hardware: it would be scaled with it, and its system call
---would fall inside the hardware's window.
---@param events pcrun.Event[]
---@return pcrun.Shape[]
function kernel_group.shapes(events)
  local shapes, by_pmu, pinned, exclusive = {}, {}, nil, nil
  for _, event in ipairs(events) do
    pinned, exclusive = pinned or event.pinned, exclusive or event.exclusive
    for _, encoding in ipairs(event.encodings) do
      local class = encoding.class == "tracepoint" and "software" or encoding.class
      local pmu = class == "software" and class or encoding.pmu
      local member = kernel_group.same_counter(by_pmu[pmu], event, encoding.attr)
      if not member and (not by_pmu[pmu] or #by_pmu[pmu] == MOST_MEMBERS) then
        by_pmu[pmu] = { class = class, cpus = encoding.cpus }
        shapes[#shapes + 1] = by_pmu[pmu]
      end
      if member then
        table.insert(member.events, event)
      else
        table.insert(by_pmu[pmu], { event = event, encoding = encoding, events = { event } })
      end
    end
  end
  for _, shape in ipairs(shapes) do
    if shape.class == "core" or shape.class == "uncore" then
      shape.pinned, shape.exclusive = pinned, exclusive
    end
  end
  return shapes
end

---A thread can move between learning its counter's number and reading it, and dies if the other
---kind of core has no such counter. On x86, one group of generic events that fits every kind uses
---none of those. A raw code may: Lunar Lake has three fixed counters on its E-cores alone.
---@param shape pcrun.Shape
---@param allowed integer[] the CPUs that the thread may run on
---@param arch string
---@param multiplexed boolean?
---@return boolean
function kernel_group.survives_a_move(shape, allowed, arch, multiplexed)
  local served = tables.positions(shape.cpus or allowed)
  local inside = #tables.filter(allowed, function(cpu)
    return served[cpu]
  end)
  local fits_every_kind = arch == "x86_64" and not multiplexed
  for _, member in ipairs(shape) do
    local type = member.encoding.attr.type
    local is_generic = type == generic.HARDWARE or type == generic.CACHE
    fits_every_kind = fits_every_kind and is_generic and #member.event.encodings > 1
  end
  return inside == 0 or inside == #allowed or fits_every_kind
end

---@param shape pcrun.Shape
---@param scope pcrun.Scope
---@param multiplexed boolean?
---@return string
local function layer_of(shape, scope, multiplexed)
  if shape.class ~= "core" then
    return shape.class == "software" and "software" or "device"
  end
  local reads_itself = (scope.kind == "own" or scope.kind == "team") and not scope.inherit
  local is_allowed = reads_itself and files.line "/proc/sys/kernel/perf_user_access" ~= "0"
  -- For a top-down share, rdpmc gives a register of fractions that only the kernel makes counts of.
  is_allowed = is_allowed and not shape[1].event.leads
  if is_allowed and shape.cpus then
    is_allowed =
      kernel_group.survives_a_move(shape, core.get_affinity(), core.identity().arch, multiplexed)
  end
  return is_allowed and "own hardware" or "hardware"
end

---@param shape pcrun.Shape
---@param target pcrun.Target
---@param scope pcrun.Scope
---@param multiplexed boolean? other groups want the same counters
---@return pcrun.KernelGroup
function kernel_group.open(shape, target, scope, multiplexed)
  local is_task = target.tid >= 0
  local source, problem = core.group_source({
    tid = target.tid,
    cpu = target.cpu,
    cgroup = shape.class ~= "uncore" and scope.cgroup or nil,
    inherit = is_task and scope.inherit,
    on_exec = is_task and scope.on_exec,
    shielded = scope.kind ~= "command" and not scope.runs_no_workload,
    stays_enabled = shape.class == "software",
  }, layer_of(shape, scope, multiplexed), #shape)
  if not source then
    require("pcrun.base.errors").raise("cannot open %s: %s", scope.cgroup or "counters", problem)
  end

  local function add(attr)
    attr.pinned, attr.exclusive = shape.pinned, shape.exclusive
    return source:add(attr)
  end
  local group, size = { members = {}, refusals = {} }, 0
  for _, member in ipairs(shape) do
    local opened, refusal = open.event(member.event, member.encoding, add, target)
    size = size + (opened and 1 or 0)
    for _, event in ipairs(member.events) do
      if opened then
        local id, levels = opened.result, opened.levels
        table.insert(group.members, { event = event, id = id, levels = levels, place = size })
      else
        table.insert(group.refusals, { event = event, refusal = refusal, joining = size > 0 })
      end
    end
  end
  if group.members[1] then
    source:finish()
    group.source = source
  else
    source:close()
  end
  return group
end

return kernel_group
