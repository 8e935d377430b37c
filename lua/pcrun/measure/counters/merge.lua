-- Joins what several passes counted, and says where they disagree.

local merge = {}

---The set's values, from each pass's.
---@param plan pcrun.Plan
---@param by_pass pcrun.Entry[][] in the order of each pass's items
---@return pcrun.Entry[]
function merge.values(plan, by_pass)
  local entry_of = {}
  for index, pass in ipairs(plan.passes) do
    for position, item in ipairs(pass.items) do
      entry_of[item] = by_pass[index][position]
    end
  end
  local values = {}
  for position, item in ipairs(plan.set.items) do
    values[position] = entry_of[item]
      or item:evaluate(function(event)
        return entry_of[event]
      end)
  end
  return values
end

---These differ from run to run whatever the workload does.
local UNSTEADY = { ["context-switches"] = true, ["cpu-migrations"] = true, ["max-rss"] = true }
local SMALLEST_DIFFERENCE = 20
---Generously, what one timer interrupt adds to a hardware event that counts the kernel.
local AN_INTERRUPT = 50000

---@param event pcrun.Event
---@return pcrun.PmuClass?
local function class_of(event)
  return event.encodings[1] and event.encodings[1].class
end

---The share by which two counts of the same work may differ.
---@param event pcrun.Event
---@return number
local function tolerance(event)
  local class = class_of(event)
  if event.unit == "ns" or UNSTEADY[event.generic] or class == "uncore" or class == "other" then
    return math.huge
  end
  local name = event.generic or event.synonym_of
  local is_of_the_program = name == "instructions" or name == "branches"
  return class == "core" and not is_of_the_program and 0.1 or 0.01
end

---@param by_pass { event: pcrun.Event, value: number?, levels: string? }[][] all their counts
---@return string? note
function merge.disagreement(by_pass)
  local events, least, most, slack = {}, {}, {}, {}
  for _, counts in ipairs(by_pass) do
    for _, count in ipairs(counts) do
      local event, value = count.event, count.value
      if value then
        local sees_interrupts = (count.levels or ""):find "kernel" and class_of(event) == "core"
        slack[event] = sees_interrupts and AN_INTERRUPT or SMALLEST_DIFFERENCE
        if not least[event] then
          table.insert(events, event)
        end
        least[event], most[event] =
          math.min(least[event] or value, value), math.max(most[event] or value, value)
      end
    end
  end
  local found = {}
  for _, event in ipairs(events) do
    if most[event] - least[event] > math.max(slack[event], most[event] * tolerance(event)) then
      found[#found + 1] = ("%s (%.0f to %.0f)"):format(event.name, least[event], most[event])
    end
  end
  local text = "the passes disagree on %s: the workload does not repeat, so values from different"
    .. " passes may not belong together"
  return found[1] and text:format(table.concat(found, ", "))
end

return merge
