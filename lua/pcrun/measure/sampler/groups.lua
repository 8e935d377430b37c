-- Opens a sampler's events at one place. They share a group, so that each sample can carry all
-- their values; a trigger that cannot join it leads a group of its own.

local companions = require "pcrun.measure.sampler.companions"
local core = require "pcrun.core"
local kernel_group = require "pcrun.measure.counters.kernel-group"
local open = require "pcrun.measure.counters.open"
local tables = require "pcrun.base.tables"

local groups = {}

---A trigger, or an event that is read with the samples.
---@class pcrun.Slot
---@field event pcrun.Event
---@field column integer? which only a trigger among very many lacks
---@field is_machine_wide boolean? a probe that must follow new threads
---@field fields pcrun.FieldLayout?
---@field lacks_fields string? why
---@field rate pcrun.Rate? only a trigger has one
---@field twin pcrun.Slot? an earlier slot that counts the same thing, and is opened for both
---@field note string? on its rate
---@field refusal pcrun.Refusal?
---@field opened pcrun.Opened? where it first was
---@field trigger integer? its number among the triggers that opened
---@field lacks_branches boolean?
---@field is_confined boolean? some of the CPUs cannot count it

---@class pcrun.SampleMember
---@field slot pcrun.Slot
---@field slots pcrun.Slot[] all that read it here, `slot` first
---@field event pcrun.Event
---@field encoding pcrun.Encoding
---@field opened pcrun.Opened
---@field descriptor integer
---@field precision integer

---@class pcrun.SampleGroup
---@field place pcrun.Place
---@field reads boolean whether its samples carry its values
---@field is_first boolean? at its place, so that it takes the events that are only read
---@field has_hardware boolean?
---@field has_aux boolean? mem-loads-aux is among its members
---@field [integer] pcrun.SampleMember

local UNREAD = "this kernel cannot read counters with the samples of inherited threads, which came"
  .. " with Linux 6.12; sample on the event itself, or do not inherit"
local COUNTS_ONLY = "the kernel counts it, but refuses to take these samples on it; read it with"
  .. " another event's samples, through 'events' (-M)"
local NO_FIT = "it does not fit in one group with %s, so it cannot be read with its samples"
local WATCHDOG = "; the NMI watchdog holds a counter (free it with sysctl kernel.nmi_watchdog=0)"

---@param event pcrun.Event
---@param cpu integer
---@return pcrun.Encoding[] encodings at most one unless it is a probe
local function encodings_for(event, cpu)
  local served = tables.filter(event.encodings, function(encoding)
    return encoding.class ~= "core" or not encoding.cpus or tables.positions(encoding.cpus)[cpu]
  end)
  return event.probe and served or { served[1] }
end

---pcrun calls the C library for each sample and each name, which must not cause more samples.
---@param scope pcrun.Scope
---@param filter string?
---@return string
local function without_own_threads(scope, filter)
  local prefix = core.sampler.OWN_THREAD_PREFIX
  local others = ('comm != "%sdrain" && comm != "%stally"'):format(prefix, prefix)
  for _, id in ipairs(require("pcrun.measure.sampler.followed").bystanders(scope)) do
    others = ("%s && common_pid != %d"):format(others, id)
  end
  return filter and ("%s && (%s)"):format(others, filter) or others
end

---@param session pcrun.Session
---@param slot pcrun.Slot
---@param group pcrun.SampleGroup
---@return table
local function role_of(session, slot, group)
  local request, is_leader = session.request, not group[1]
  local role = {
    disabled = is_leader,
    on_exec = is_leader and session.scope.on_exec and not slot.is_machine_wide,
    inherit = session.scope.inherit and not slot.is_machine_wide,
    counts_lost = session.features.counts_lost,
  }
  if slot.rate then
    role.period, role.frequency, role.reads = slot.rate.period, slot.rate.frequency, group.reads
    role.stacks, role.stack_bytes = request.call_graph, request.stack_bytes
    role.addresses, role.registers = request.addresses, request.options.registers
    role.branches = request.options.branches and not slot.lacks_branches
    role.fields = slot.fields and slot.event.tracepoint and not slot.lacks_fields
    role.arguments = slot.fields and slot.event.probe
  end
  return role
end

---A trigger's precision is lowered until it opens, and data addresses need all that there is.
---@param session pcrun.Session
---@param slot pcrun.Slot
---@param encoding pcrun.Encoding
---@return pcrun.Event
---@return integer most the precision to start from
local function as_precise_as_needed(session, slot, encoding)
  local asked, event = encoding.attr.precise_ip or 0, slot.event
  if
    not slot.rate or asked == 0 and not (session.request.addresses and encoding.class == "core")
  then
    return event, 3
  end
  local most = asked > 0 and not event.max_precision and asked or 3
  return setmetatable({ max_precision = true }, { __index = event }), most
end

---@param session pcrun.Session
---@param slot pcrun.Slot
---@param encoding pcrun.Encoding
---@param group pcrun.SampleGroup
---@return pcrun.Refusal?
local function join(session, slot, encoding, group)
  local event, most = as_precise_as_needed(session, slot, encoding)
  local role, leader = role_of(session, slot, group), group[1] and group[1].descriptor
  ---@param attr table
  local function try(attr)
    attr.precise_ip = attr.precise_ip and math.min(attr.precise_ip, most)
    attr.pinned, attr.exclusive = not leader and event.pinned, not leader and event.exclusive
    if event.probe and group.place.tid < 0 then
      attr.filter = without_own_threads(session.scope, event.filter)
    end
    return core.sampler.open(session.meter, attr, role, group.place, leader)
  end
  local opened, refusal = open.event(event, encoding, try, group.place)

  if not opened and role.branches then
    slot.lacks_branches = true
    refusal = join(session, slot, encoding, group)
    slot.lacks_branches = not refusal
  elseif refusal and refusal.status == "denied" and role.fields then
    slot.lacks_fields = "set kernel.perf_event_paranoid to -1, or grant CAP_PERFMON"
    refusal = join(session, slot, encoding, group)
  elseif opened then
    slot.opened = slot.opened or opened
    group[#group + 1] = {
      slot = slot,
      slots = { slot },
      event = slot.event,
      encoding = encoding,
      opened = opened,
      descriptor = opened.result,
      precision = opened.attr.precise_ip or 0,
    }
    group.has_hardware = group.has_hardware or encoding.class == "core"
  end
  return refusal
end

---The kernel tries a group on empty counters, so one that needs the watchdog's opens and never
---runs. With a member that is like the watchdog, it is refused.
---@param session pcrun.Session
---@param encoding pcrun.Encoding of its latest member
---@param group pcrun.SampleGroup
---@return boolean
local function starves(session, encoding, group)
  local watchdog = encoding.class == "core" and companions.watchdog(encoding)
  if not watchdog then
    return false
  end
  local count = core.sampler.keep(session.meter)
  local refusal =
    join(session, { event = watchdog }, watchdog.encodings[1], tables.merge({}, group))
  core.sampler.keep(session.meter, count)
  return refusal ~= nil and refusal.code == "EINVAL"
end

---Adds the event behind any that it needs, or leaves the group as it was.
---@param session pcrun.Session
---@param slot pcrun.Slot
---@param encoding pcrun.Encoding
---@param group pcrun.SampleGroup
---@param must_be_precise boolean?
---@return pcrun.Refusal?
---@return boolean? is_for_watchdog
local function add(session, slot, encoding, group, must_be_precise)
  local count, size, opened = core.sampler.keep(session.meter), #group, slot.opened
  local had_hardware, refusal = group.has_hardware, nil
  local aux = slot.rate
    and session.request.addresses
    and not group.has_aux
    and companions.aux(slot.event, encoding)
  if aux then
    refusal = join(session, { event = aux }, aux.encodings[1], group)
  end
  refusal = refusal or join(session, slot, encoding, group)
  local is_starved = not refusal and had_hardware and starves(session, encoding, group)
  if is_starved or not refusal and must_be_precise and group[#group].precision == 0 then
    refusal = { status = "unsupported", reason = "it does not fit its group", code = "EINVAL" }
  end
  if not refusal then
    group.has_aux = group.has_aux or aux and true
    return nil
  end
  core.sampler.keep(session.meter, count)
  table.move({}, 1, #group - size, size + 1, group)
  slot.opened, group.has_hardware = opened, had_hardware
  return refusal, is_starved
end

---On AMD precision comes from another PMU, and an event that joined the cores' would lose it.
---@param session pcrun.Session
---@param slot pcrun.Slot a trigger
---@param encoding pcrun.Encoding
---@param place pcrun.Place
---@return boolean
local function is_precise_alone(session, slot, encoding, place)
  if not as_precise_as_needed(session, slot, encoding).max_precision then
    return false
  end
  local count, group = core.sampler.keep(session.meter), { place = place, reads = false }
  local refusal = add(session, { event = slot.event, rate = slot.rate }, encoding, group)
  core.sampler.keep(session.meter, count)
  return not refusal and group[#group].precision > 0
end

---The first trigger's group. Top-down shares are read only behind `slots`, which must not sample.
---@param session pcrun.Session
---@param slot pcrun.Slot
---@param encoding pcrun.Encoding
---@param group pcrun.SampleGroup an empty one
---@return pcrun.Refusal?
local function start_group(session, slot, encoding, group)
  local count = core.sampler.keep(session.meter)
  for _, other in ipairs(group.is_first and session.slots or {}) do
    local leading = other.event.leads and not (other.rate or other.refusal or other.twin)
    local served = leading and not group[1] and encodings_for(other.event, group.place.cpu)[1]
    if served then
      local opened = other.opened
      if not join(session, other, served, group) and not add(session, slot, encoding, group) then
        return nil
      end
      core.sampler.keep(session.meter, count)
      group[1], group.has_hardware, other.opened = nil, nil, opened
    end
  end
  return (add(session, slot, encoding, group))
end

---Tries the event alone, as a plain counter.
---@param session pcrun.Session
---@param slot pcrun.Slot
---@param encoding pcrun.Encoding
---@param place pcrun.Place
---@return pcrun.Refusal?
local function refusal_alone(session, slot, encoding, place)
  local count, group = core.sampler.keep(session.meter), { place = place, reads = false }
  local leader = slot.event.leader
  local leading = leader and encodings_for(leader, place.cpu)[1]
  local refusal = leader and leading and join(session, { event = leader }, leading, group)
    or join(session, { event = slot.event }, encoding, group)
  core.sampler.keep(session.meter, count)
  return refusal
end

---@param session pcrun.Session
---@param slot pcrun.Slot
---@param encoding pcrun.Encoding
---@param place pcrun.Place
---@param made pcrun.SampleGroup[] at this place so far
---@return pcrun.Refusal?
local function open_trigger(session, slot, encoding, place, made)
  local is_read = slot.column and not slot.is_machine_wide
  local may_join = is_read and not (slot.event.probe and slot.event.encodings[2])
  if may_join and made[1] and made[1].reads then
    local is_precise = is_precise_alone(session, slot, encoding, place)
    if not add(session, slot, encoding, made[1], is_precise) then
      return nil
    end
  end
  local reads = is_read and not made[1] and session.reads and not session.unread
  local group = { place = place, reads = reads, is_first = is_read and not made[1] }
  local refusal = start_group(session, slot, encoding, group)
  if refusal and refusal.code == "EINVAL" and group.reads and session.scope.inherit then
    group.reads = false
    refusal = start_group(session, slot, encoding, group)
    session.unread = not refusal and UNREAD or nil
  end
  local is_invalid = refusal and (refusal.code == "EINVAL" or refusal.code == "EOPNOTSUPP")
  if refusal and is_invalid and not refusal_alone(session, slot, encoding, place) then
    refusal = { status = "unsupported", reason = COUNTS_ONLY, code = refusal.code }
  end
  if not refusal then
    table.insert(made, group)
  end
  return refusal
end

---@param session pcrun.Session
---@param slot pcrun.Slot
---@param encoding pcrun.Encoding
---@param group pcrun.SampleGroup
---@return pcrun.Refusal?
local function open_follower(session, slot, encoding, group)
  if group[1].slot == slot then
    return nil
  end
  -- No twin: on a hybrid CPU two spellings of a share are alike on one kind of core only.
  local same = kernel_group.same_counter(group, slot.event, encoding.attr)
  if same then
    table.insert(same.slots, slot)
    slot.opened = slot.opened or same.opened
    return nil
  end
  local refusal, is_for_watchdog = add(session, slot, encoding, group)
  if not refusal or refusal.status ~= "unsupported" or refusal.code == "ENOENT" then
    return refusal
  end
  local alone = refusal_alone(session, slot, encoding, group.place)
  local trigger = tables.filter(group, function(member)
    return member.slot.rate
  end)[1]
  local reason = NO_FIT:format(trigger.slot.event.name) .. (is_for_watchdog and WATCHDOG or "")
  return alone or { status = "not-counted", reason = reason, code = refusal.code }
end

---Adds the place's groups to the session's. An event that is refused is left out everywhere.
---@param session pcrun.Session
---@param place pcrun.Place
---@return pcrun.Slot? trigger one that opened at another place but not here
function groups.open(session, place)
  local made, count = {}, core.sampler.keep(session.meter)
  for _, slot in ipairs(session.slots) do
    local is_wanted = slot.event.source == "perf" and not slot.refusal and not slot.twin
    is_wanted = is_wanted and slot.is_machine_wide == place.is_machine_wide
    local encodings, refusal = is_wanted and encodings_for(slot.event, place.cpu) or {}, nil
    if encodings[1] and slot.rate then
      for _, encoding in ipairs(encodings) do
        refusal = refusal or open_trigger(session, slot, encoding, place, made)
      end
    elseif encodings[1] and made[1] then
      refusal = open_follower(session, slot, encodings[1], made[1])
    elseif is_wanted then
      slot.is_confined = true
    end

    if refusal and refusal.code == "ESRCH" and session.scope.kind == "threads" then
      core.sampler.keep(session.meter, count)
      return nil
    end
    slot.refusal = slot.refusal or refusal
    if refusal and slot.rate and slot.opened then
      return slot
    end
  end
  tables.append(session.groups, made)
end

return groups
