-- The runner's own cost: what an empty region counts. Time varies too much to be adjusted.

local core = require "pcrun.core"
local counter = require "pcrun.measure.counters.counter"
local tables = require "pcrun.base.tables"

local cost = {}

local TRIES = 5
local SUSPENSIONS_WORD = 3

---Whether the runner adds the same to this event every time.
---@param event pcrun.Event
---@return boolean
local function applies(event)
  local subsystem = (event.tracepoint or ""):match "^[^:]*"
  local name = event.generic or event.synonym_of
  return name == "instructions"
    or name == "branches"
    or event.probe ~= nil
    or subsystem == "syscalls"
    or subsystem == "raw_syscalls"
end

---@param address integer
---@return any job
local function job_of(address)
  return core.native_job({ name = "calibration", parameters = {} }, address)
end

---The least that each counter counts around `region`, over the tries in which it ran throughout.
---@param meter any
---@param list pcrun.OpenCounter[]
---@param region function
---@return table<pcrun.OpenCounter, integer> least
---@return integer suspensions in one try
local function least_counts(meter, list, region)
  local least, words = {}, nil
  for _ = 1, TRIES do
    meter:reset()
    region()
    words = core.words(meter)
    for _, each in ipairs(list) do
      local value, status, raw = counter.read(each, words)
      if raw and value and status ~= "scaled" then
        least[each] = math.min(least[each] or raw, raw)
      end
    end
  end
  return least, words[SUSPENSIONS_WORD]
end

---Runs the meter, which also faults in all that it touches, and sets each counter's cost.
---@param meter any a stopped one, on this thread
---@param list pcrun.OpenCounter[]
function cost.calibrate(meter, list)
  local empty <close> = job_of(core.empty_workload)
  local affected = tables.filter(list, function(each)
    return (each.is_steady or applies(each.event)) and not each.refusal
  end)
  meter:measure(empty)

  if affected[1] then
    local suspending <close> = job_of(core.suspending_workload)
    local measured = least_counts(meter, affected, function()
      meter:measure(empty)
    end)
    local by_hand = least_counts(meter, affected, function()
      meter:start()
      meter:stop()
    end)
    local suspended, suspensions = least_counts(meter, affected, function()
      meter:measure(suspending)
    end)
    for _, each in ipairs(affected) do
      local extra = measured[each] and suspended[each] and suspended[each] - measured[each] or 0
      each.cost = { measured[each] or 0, by_hand[each] or 0, math.max(0, extra) // suspensions }
    end
  end
  meter:reset()
  core.forget_starts(meter)
end

return cost
