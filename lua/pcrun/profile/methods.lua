-- The methods of a profile, live or loaded.

local errors = require "pcrun.base.errors"
local filter = require "pcrun.profile.filter"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

local methods = {}

---@param profile any
---@param example string
local function check_self(profile, example)
  if not result.is(profile) then
    errors.raise("a profile's methods are called with a colon, as in p:%s", example)
  end
end

---The rows of a view, hottest first.
---@param profile pcrun.Profile
---@param name "function"|"line"|"object"|"thread"|"caller"|"region"|"field"|"source"|"case"
---@param options pcrun.Filter?
---@return pcrun.Row[]
function methods.by(profile, name, options)
  check_self(profile, "by 'line'")
  local views = require "pcrun.profile.views"
  local view = views[name] or errors.unknown("view", name, tables.keys(views))
  if view.check and profile.simulation then
    errors.raise("the simulator gives no stacks or data addresses, so no view by %s", name)
  elseif view.check then
    view.check(profile)
  end
  return require("pcrun.profile.rows").of(profile, view, filter.apply(profile, options))
end

---The stacks of one trigger, whose weights may be added. `symbol` and `object` match the leaf.
---@param profile pcrun.Profile
---@param options pcrun.Filter?
---@return pcrun.Stack[]
function methods.select(profile, options)
  check_self(profile, "select()")
  local choice = filter.apply(profile, options)
  return tables.filter(choice.stacks, function(stack)
    return stack.trigger == choice.trigger and (not choice.frames or choice.frames[stack.frames[1]])
  end)
end

---Each raw sample, case by case, in time order.
---@param profile pcrun.Profile
---@return fun(): pcrun.Sample?
function methods.samples(profile)
  check_self(profile, "samples()")
  return require("pcrun.profile.samples").of(profile)
end

return methods
