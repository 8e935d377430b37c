-- Confines a whole set to user mode or to the kernel.

local errors = require "pcrun.base.errors"
local event_set = require "pcrun.event.set"
local tables = require "pcrun.base.tables"

local LETTERS = { user = "u", kernel = "k" }

---A vendor's ratio of one level to all of them would mean something else under its own name.
---@param metric pcrun.Metric
local function refuse_if_mixed(metric)
  for _, input in ipairs(metric.is_vendors and metric.inputs or {}) do
    if input.chose_levels then
      metric.refusal = "it chooses its own levels, in " .. input.name
    end
  end
end

---A copy that counts as if each event had :u or :k, under the same names. An event that chose its
---own levels keeps them, or its name would lie.
---@param set pcrun.EventSet
---@param levels string
---@return pcrun.EventSet
return function(set, levels)
  local letter = LETTERS[levels] or errors.unknown("level", levels, tables.keys(LETTERS))
  local confined = event_set.new { set }
  for _, metric in ipairs(confined.metrics) do
    for _, each in ipairs(tables.append({ metric }, metric.nested)) do
      refuse_if_mixed(each)
    end
  end
  for _, event in ipairs(confined.events) do
    if event.source == "perf" and not event.chose_levels then
      event.chose_levels, event.key = true, event.key .. " " .. letter
      event.modifiers = (event.modifiers or "") .. letter
      -- A copied event shares its encodings with the original.
      event.encodings = tables.map(event.encodings, function(encoding)
        local attr = tables.merge({}, encoding.attr, { exclude_hv = true })
        attr[levels == "user" and "exclude_kernel" or "exclude_user"] = true
        return tables.merge({}, encoding, { attr = attr })
      end)
    end
  end
  return confined
end
