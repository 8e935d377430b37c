-- Where a sampler's events are opened, and the rings that they write to. At each place a dummy
-- event reports mappings and threads. It is never switched off, so it misses none.

local core = require "pcrun.core"
local open = require "pcrun.measure.counters.open"

local rings = {}

---A thread, a CPU, or a thread on a CPU.
---@class pcrun.Place: pcrun.Target
---@field cgroup string?
---@field target pcrun.Target the part of the scope that it serves
---@field ring_key any places with the same key share a ring
---@field tracker integer? its dummy event's descriptor
---@field ring integer? the descriptor that has its ring
---@field is_machine_wide boolean? it sees every thread, and the sampler chooses among them

local DUMMY = { name = "dummy", chose_levels = true }
local DUMMY_ENCODING = {
  pmu = "software",
  class = "software",
  attr = { type = 1, config = 9, exclude_kernel = true, exclude_hv = true },
}

local DEFAULT_BYTES, DEFAULT_BYTES_WITH_STACK = 1 << 20, 4 << 20
local LEAST_UNREMARKED_BYTES = 256 << 10

-- Stacks that are copied by period can come at a gigabyte a second, and the ring must last until
-- its reader gets a CPU. So it is larger, and the reader is woken long before it is half full.
local FLOOD_BYTES, FLOOD_BYTES_IN_ALL, FLOOD_WAKE_BYTES = 16 << 20, 128 << 20, 256 << 10

---@param session pcrun.Session
---@return boolean
local function may_flood(session)
  for _, slot in ipairs(session.slots) do
    if slot.rate and (slot.rate.period or slot.event.is_wall) then
      return session.request.stack_bytes ~= nil
    end
  end
  return false
end

---@param session pcrun.Session
---@return integer? bytes if not half of the ring
local function wake_bytes(session)
  local pages = session.request.pages
  local is_small = pages and pages * core.identity().page_size <= FLOOD_WAKE_BYTES
  return may_flood(session) and not is_small and FLOOD_WAKE_BYTES or nil
end

---@param session pcrun.Session
---@return integer
local function default_bytes(session)
  if not session.request.stack_bytes then
    return DEFAULT_BYTES
  end
  local bytes = may_flood(session) and FLOOD_BYTES or DEFAULT_BYTES_WITH_STACK
  while bytes > DEFAULT_BYTES_WITH_STACK and bytes * session.ring_count > FLOOD_BYTES_IN_ALL do
    bytes = bytes // 2
  end
  return bytes
end

---The kernel maps no ring for an inherited event that follows its thread from CPU to CPU.
---@param scope pcrun.Scope
---@param needs_cpus boolean whether some event must be opened on each CPU
---@return pcrun.Place[]
function rings.places(scope, needs_cpus)
  local is_split = scope.kind ~= "cpus" and (scope.inherit or needs_cpus)
  local cpus, places = is_split and require("pcrun.base.machine").online_cpus(), {}
  for _, target in ipairs(scope.targets) do
    for _, cpu in ipairs(target.cpu < 0 and cpus or { target.cpu }) do
      places[#places + 1] = {
        tid = target.tid,
        cpu = cpu,
        cgroup = scope.cgroup,
        target = target,
        ring_key = cpu >= 0 and cpu or target,
      }
    end
  end
  return places
end

---A place for all that runs on each CPU that has a ring.
---@param session pcrun.Session
---@return pcrun.Place[]
function rings.machine_wide(session)
  local places = {}
  for index = 1, session.ring_count do
    local owner = session.places[index]
    places[index] = {
      tid = -1,
      cpu = owner.cpu,
      target = owner.target,
      ring = owner.ring,
      is_machine_wide = true,
    }
  end
  return places
end

---Older kernels refuse loss counts (before 6.0) and build ids (before 5.12).
---@param session pcrun.Session
---@param place pcrun.Place
---@return pcrun.Refusal?
local function open_tracker(session, place)
  local scope, features = session.scope, session.features
  local opened, refusal = open.event(DUMMY --[[@as pcrun.Event]], DUMMY_ENCODING, function(attr)
    while true do
      local descriptor, message, code = core.sampler.open(session.meter, attr, {
        tracks = true,
        wake_bytes = wake_bytes(session),
        tracks_data = session.request.addresses,
        build_ids = features.build_ids,
        counts_lost = features.counts_lost,
        inherit = scope.inherit,
        on_exec = scope.on_exec,
        disabled = scope.on_exec,
      }, { tid = place.tid, cpu = place.cpu })
      if code ~= "EINVAL" or not features.build_ids then
        return descriptor, message, code
      end
      features.build_ids, features.counts_lost = features.counts_lost, false
    end
  end, place)
  place.tracker = opened and opened.result
  return refusal
end

---Opens a tracker at each place whose thread is still there, first those that will have the rings.
---@param session pcrun.Session
---@param places pcrun.Place[]
---@return pcrun.Refusal?
function rings.track(session, places)
  local owners, gone = {}, nil
  for _, needs_ring in ipairs { true, false } do
    for _, place in ipairs(places) do
      if not place.tracker and needs_ring == (owners[place.ring_key] == nil) then
        local refusal = open_tracker(session, place)
        if refusal and refusal.code ~= "ESRCH" then
          return refusal
        end
        gone = gone or refusal
        owners[place.ring_key] = owners[place.ring_key] or place.tracker
        place.ring = owners[place.ring_key]
        if place.tracker then
          table.insert(session.places, place)
        end
      end
    end
    session.ring_count = needs_ring and #session.places or session.ring_count
  end
  return not session.places[1] and gone or nil
end

local MLOCK_REMEDY = "raise kernel.perf_event_mlock_kb or ulimit -l"

---Maps the rings, halving them until they fit the limit on locked memory.
---@param session pcrun.Session
---@return pcrun.Refusal?
function rings.map(session)
  local request, page = session.request, core.identity().page_size
  local least = (2 * (request.stack_bytes or 0) + page - 1) // page
  local wanted = request.pages or default_bytes(session) // page
  while wanted < least do
    wanted = wanted * 2
  end

  local pages, shortage = wanted, nil
  local mapped, message, code = core.sampler.map(session.meter, session.ring_count, pages)
  while (code == "EPERM" or code == "ENOMEM") and pages // 2 >= math.max(least, 1) do
    pages, shortage = pages // 2, code
    mapped, message, code = core.sampler.map(session.meter, session.ring_count, pages)
  end
  if not mapped then
    local reason = code == "EPERM" and "no locked memory is left for a ring; " .. MLOCK_REMEDY
      or code == "ENOMEM" and "out of memory for a ring (ulimit -v)"
      or ("cannot map a ring: " .. message)
    return { status = "denied", reason = reason, code = code }
  elseif pages < wanted and (request.pages or pages * page < LEAST_UNREMARKED_BYTES) then
    local limit = shortage == "EPERM" and "the limit on locked memory; " .. MLOCK_REMEDY
      or "the memory that is left (ulimit -v)"
    local text = "each ring has %d pages, not %d, to fit %s"
    table.insert(session.notes, text:format(pages, wanted, limit))
  end
  session.pages = pages
end

return rings
