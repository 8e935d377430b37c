-- Learns what the machine can count by trying it. Opening a group does not show that it will run.

local core = require "pcrun.core"
local kernel_group = require "pcrun.counting.kernel-group"

local probe = {}

local TRIAL = { kind = "threads", targets = {} }

---@param shape pcrun.Shape
---@return pcrun.Target
local function trial_target(shape)
  if shape.class == "uncore" then
    return { tid = -1, cpu = shape.cpus and shape.cpus[1] or 0 }
  end
  return { tid = 0, cpu = -1 }
end

---Why the event does not open by itself, if it does not.
---@param event pcrun.Event
---@return pcrun.Refusal?
function probe.refusal(event)
  for _, shape in ipairs(kernel_group.shapes { event }) do
    local group = kernel_group.open(shape, trial_target(shape), TRIAL)
    local _ <close> = group.source
    if group.refusals[1] then
      return group.refusals[1].refusal
    end
  end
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
    local group = kernel_group.open(shape, trial_target(shape), TRIAL)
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
      pmus[#pmus + 1] = not by_pmu[pmu] and pmu or nil
      by_pmu[pmu] = by_pmu[pmu] or {}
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
