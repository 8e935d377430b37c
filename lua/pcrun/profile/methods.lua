-- The methods of a profile, live or loaded.

local errors = require "pcrun.base.errors"
local filter = require "pcrun.profile.filter"
local result = require "pcrun.result"
local rows = require "pcrun.profile.rows"

local methods = {}

---@param profile any
---@param example string
local function check_self(profile, example)
  if not result.is(profile) then
    errors.raise("a profile's methods are called with a colon, as in p:%s", example)
  end
end

---The rows of a view, or of several together, hottest first.
---@param profile pcrun.Profile
---@param views string|string[]
---@param options pcrun.Filter?
---@return pcrun.Row[]
function methods.by(profile, views, options)
  check_self(profile, "by 'line'")
  return rows.of(profile, rows.view_names(views), filter.apply(profile, options))
end

---The stacks of one trigger, whose weights may be added. `symbol` and `object` match the leaf.
---@param profile pcrun.Profile
---@param options pcrun.Filter?
---@return pcrun.Stack[]
function methods.select(profile, options)
  check_self(profile, "select()")
  local choice = filter.apply(profile, options)
  local part, _ <close> = filter.part(choice, false, true)
  return require("pcrun.profile.to-stacks").stacks(part, profile, { choice.trigger })
end

---The part that passes a filter, as a profile that any format takes.
---@param profile pcrun.Profile
---@param options pcrun.Filter?
---@return pcrun.Profile
function methods.slice(profile, options)
  check_self(profile, "slice { thread = 'main' }")
  return require "pcrun.profile.slice"(profile, options)
end

---Each sample, case by case, in time order.
---@param profile pcrun.Profile
---@return fun(): pcrun.Sample?
function methods.samples(profile)
  check_self(profile, "samples()")
  return require("pcrun.profile.samples").of(profile)
end

return methods
