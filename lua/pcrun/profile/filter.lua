-- Which of a profile's stacks a view or an export is about.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

local filter = {}

---@class pcrun.Filter
---@field on string? a trigger; by default the first
---@field case pcrun.Selector?
---@field symbol string? a C++ function may go without its parameters, templates and scopes
---@field object string? a path, or its last part
---@field tid integer?
---@field region string?

local OPTIONS = {
  on = "string",
  case = "number|string|table",
  symbol = "string",
  object = "string",
  tid = "number",
  region = "string",
}

---@class pcrun.Choice
---@field trigger integer
---@field cases pcrun.Case[]
---@field weight integer of the trigger in those cases, which shares are taken of
---@field stacks pcrun.Stack[] of every trigger, and whatever their frames
---@field region string?
---@field frames table<integer, true>? those of the symbol and object, if either was named

---@param what string
---@param wanted any
---@param names any[] those that it has
local function refuse(what, wanted, names)
  local hint = errors.hint(wanted, tables.keys(tables.positions(tables.map(names, tostring))))
  errors.raise("this profile has no samples of the %s '%s'%s", what, wanted, hint)
end

---@param profile pcrun.Profile
---@param name string?
---@return integer
local function trigger_named(profile, name)
  for index, trigger in ipairs(profile.triggers) do
    if not name or trigger.name:lower() == name:lower() then
      return index
    end
  end
  if name then
    refuse("event", name, tables.column(profile.triggers, "name"))
  end
  return 1
end

---@param frame pcrun.Frame
---@return string
local function short_symbol(frame)
  return frame.name:match "^(.+)%b()[%a &]*$" or frame.name
end

---@param frame pcrun.Frame
---@param symbol string
---@return boolean
local function is_exactly(frame, symbol)
  return frame.name == symbol or short_symbol(frame) == symbol
end

---Whether the symbol is the frame's name, less templates, parameters and any outer scopes.
---@param frame pcrun.Frame
---@param symbol string
---@return boolean
local function is_loosely(frame, symbol)
  local bare = frame.name:gsub("%b[]", ""):gsub("%b()[%a &]*$", ""):gsub("%b<>", "")
  local ending = (" " .. bare):sub(-#symbol - 1)
  return ending == " " .. symbol or ending == ":" .. symbol
end

---@param frame pcrun.Frame
---@return string
local function short_object(frame)
  return frame.object:match "[^/]*$"
end

---@param frames pcrun.Frame[]
---@param symbol string?
---@param object string?
---@return table<integer, true>?
local function frames_named(frames, symbol, object)
  if not symbol and not object then
    return nil
  end
  -- A name that some function has exactly is not also taken for the end of other names.
  local matches = is_loosely
  for _, frame in ipairs(frames) do
    matches = symbol and is_exactly(frame, symbol) and is_exactly or matches
  end
  local chosen, has_symbol, has_object = {}, false, false
  for index, frame in ipairs(frames) do
    local is_symbol = not symbol or matches(frame, symbol)
    local is_object = not object or frame.object == object or short_object(frame) == object
    if is_symbol and is_object then
      chosen[index] = true
    end
    has_symbol, has_object = has_symbol or is_symbol, has_object or is_object
  end
  if symbol and not has_symbol then
    refuse("symbol", symbol, tables.map(frames, short_symbol))
  elseif object and not has_object then
    refuse("object", object, tables.map(frames, short_object))
  end
  return chosen
end

---@param what string
---@param wanted any
---@param items table[]
---@param field string
local function check_present(what, wanted, items, field)
  if wanted and not tables.positions(tables.column(items, field))[wanted] then
    refuse(what, wanted, tables.column(items, field))
  end
end

---@param profile pcrun.Profile
---@param options pcrun.Filter?
---@return pcrun.Choice
function filter.apply(profile, options)
  options = options or {}
  errors.check_options("a profile's filter", options, OPTIONS)
  local case, tid, region = options.case and profile:case(options.case), options.tid, options.region
  check_present("thread", tid, profile.threads, "tid")
  check_present("region", region, profile.stacks, "region")

  local trigger, weight, stacks = trigger_named(profile, options.on), 0, {}
  for _, stack in ipairs(profile.stacks) do
    if not case or profile.cases[stack.case] == case then
      weight = weight + (stack.trigger == trigger and stack.weight or 0)
      local is_thread = not tid or profile.threads[stack.thread].tid == tid
      if is_thread and (not region or stack.region == region) then
        table.insert(stacks, stack)
      end
    end
  end
  return {
    trigger = trigger,
    cases = case and { case } or profile.cases,
    weight = weight,
    stacks = stacks,
    region = region,
    frames = frames_named(profile.frames, options.symbol, options.object),
  }
end

return filter
