-- Learns what the machine can count by trying it. Opening a group does not show that it will run.

local core = require "pcrun.core"
local kernel_group = require "pcrun.measure.counters.kernel-group"

local probe = {}

local SCOPE = { kind = "threads", targets = {}, runs_no_workload = true }

---Opens a shape on this thread or, if it counts no thread, on a CPU.
---@param shape pcrun.Shape
---@return pcrun.KernelGroup
local function open_here(shape)
  if shape.class == "uncore" then
    return kernel_group.open(shape, { tid = -1, cpu = shape.cpus and shape.cpus[1] or 0 }, SCOPE)
  end
  return kernel_group.open(shape, { tid = 0, cpu = -1 }, SCOPE)
end

---No code can run without adding to these.
local NEVER_ZERO = { cycles = true, instructions = true, branches = true }

local STANDS_STILL = {
  status = "unsupported",
  reason = "its counter opens but stands still, as when a hypervisor only pretends to have a PMU",
  code = "ENODEV",
}

---@param event pcrun.Event
---@return boolean
local function runs_and_reads_zero(event)
  for _, shape in ipairs(kernel_group.shapes { event }) do
    local sources = { open_here(shape).source }
    local meter <close> = core.meter({ sources }, {})
    meter:start()
    meter:stop()
    local words, at = core.words(meter), sources[1]
    local ran_throughout = at and words[at + 1] > 0 and words[at + 2] == words[at + 1]
    if ran_throughout and words[at + 3] == 0 then
      return true
    end
  end
  return false
end

---@type boolean?
local is_pmu_dead

---An event that may well be 0 is judged by whether instructions are counted.
---@param event pcrun.Event one of the cores'
---@return boolean
local function stands_still(event)
  local attr = event.encodings[1].attr
  if NEVER_ZERO[event.generic] and not (attr.exclude_user or attr.exclude_host) then
    return runs_and_reads_zero(event)
  elseif is_pmu_dead == nil then
    is_pmu_dead = runs_and_reads_zero(require("pcrun.event.set").new("instructions:u").events[1])
  end
  return is_pmu_dead
end

---Why the event cannot be counted by itself, or behind the leader that it needs, if it cannot.
---@param event pcrun.Event
---@return pcrun.Refusal?
function probe.refusal(event)
  local events = event.leader and { event.leader, event } or { event }
  for _, shape in ipairs(kernel_group.shapes(events)) do
    local group = open_here(shape)
    local _ <close> = group.source
    if group.refusals[1] then
      return group.refusals[1].refusal
    end
  end
  return event.encodings[1].class == "core" and stands_still(event) and STANDS_STILL or nil
end

---Moves this thread to the kind of core that a shape counts on, until the result is closed.
---@param shape pcrun.Shape
---@return table? visit nothing if it may not go there
local function visit(shape)
  local home = shape.class == "core" and shape.cpus and core.get_affinity()
  if home and not core.set_affinity(shape.cpus) then
    return nil
  end
  return setmetatable({}, {
    __close = function()
      return home and core.set_affinity(home)
    end,
  })
end

---@param shapes pcrun.Shape[] all of one PMU
---@return boolean
local function run_together(shapes)
  local arrived <close> = visit(shapes[1])
  local sources, all_opened = {}, true
  for _, shape in ipairs(shapes) do
    local group = open_here(shape)
    sources[#sources + 1] = group.source
    all_opened = all_opened and not group.refusals[1]
  end
  local meter <close> = core.meter({ sources }, {})
  if not all_opened or not arrived then
    return all_opened
  end
  meter:start()
  meter:stop()
  local words = core.words(meter)
  for _, at in ipairs(sources) do
    if words[at] ~= 0 or words[at + 2] < words[at + 1] then
      return false
    end
  end
  return true
end

---Whether these groups can all count at once, all of the time.
---@param groups pcrun.Event[][]
---@return boolean
function probe.fits(groups)
  local pmus, by_pmu = {}, {}
  for _, events in ipairs(groups) do
    for _, shape in ipairs(kernel_group.shapes(events)) do
      local pmu = shape[1].encoding.pmu
      if not by_pmu[pmu] then
        table.insert(pmus, pmu)
        by_pmu[pmu] = {}
      end
      table.insert(by_pmu[pmu], shape)
    end
  end
  for _, pmu in ipairs(pmus) do
    if not run_together(by_pmu[pmu]) then
      return false
    end
  end
  return true
end

return probe
