-- Confines a whole set to user mode or to the kernel.

local errors = require "pcrun.base.errors"
local event_set = require "pcrun.event.set"
local tables = require "pcrun.base.tables"

local LETTERS = { user = "u", kernel = "k" }

---A copy that counts as if each event had :u or :k, under the same names. An event that chose its
---own levels keeps them, or its name would lie.
---@param set pcrun.EventSet
---@param levels string
---@return pcrun.EventSet
return function(set, levels)
  local letter = LETTERS[levels] or errors.unknown("level", levels, tables.keys(LETTERS))
  local confined = event_set.new { set }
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
