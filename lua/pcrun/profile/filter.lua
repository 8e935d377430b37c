-- Which part of a profile a view or an export is about.

local errors = require "pcrun.base.errors"
local numbers = require "pcrun.base.numbers"
local storage = require "pcrun.profile.storage"
local symbol = require "pcrun.profile.symbol"
local tables = require "pcrun.base.tables"
local triggers = require "pcrun.profile.triggers"
local units = require "pcrun.base.units"

local filter = {}

---@class pcrun.Filter
---@field on string? a trigger; by default the first
---@field case pcrun.Selector?
---@field symbol string? a C++ function may go without its parameters, templates and scopes
---@field object string? a path, or its last part
---@field thread string|integer? a name, or a tid
---@field program string?
---@field pid integer?
---@field tid integer?
---@field region string?
---@field state string?
---@field from string? since the case began
---@field to string?
---@field interval string? of the view by time
---@field totals boolean? false saves the time that rows' totals take

local OPTIONS = {
  on = "string",
  case = "number|string|table",
  symbol = "string",
  object = "string",
  thread = "string|number",
  program = "string",
  pid = "number",
  tid = "number",
  region = "string",
  state = "string",
  from = "string|number",
  to = "string|number",
  interval = "string|number",
  totals = "boolean",
}

---@class pcrun.Choice
---@field whole pcrun.Model
---@field trigger integer
---@field cases pcrun.Case[]
---@field weight integer of the trigger in those cases, which shares are taken of
---@field functions integer[]? those of the symbol and object, if either was named
---@field interval integer?
---@field wants_totals boolean
---@field case integer? C's filter takes this and the rest
---@field threads integer[]?
---@field region integer? a text
---@field state integer? likewise
---@field from integer?
---@field to integer?

-- The kernel keeps this much of a thread's name.
local LONGEST_NAME = 15

-- As in the timeline, slices of time double from a length that comes to a whole millisecond.
local FIRST_SLICE, MOST_SLICES, MOST_CHOSEN_SLICES = 15625, 64, 1 << 30

-- A wait has a part in every slice that it lasts through.
local MOST_SLICES_OF_WAITS = 10000

filter.STATES = { "running", "ready", "sleeping", "disk", "lock" }

---@param profile pcrun.Profile
---@return pcrun.Trigger?
local function wall_clock_of(profile)
  return tables.filter(profile.triggers, function(trigger)
    return trigger.has_states
  end)[1]
end

---The trigger whose samples have states and wakers.
---@param profile pcrun.Profile
---@return pcrun.Trigger
function filter.wall_clock(profile)
  return wall_clock_of(profile)
    or errors.raise "this profile has no states or wakers; record with --wall, or on = 'wall-clock'"
end

---@param profile pcrun.Profile
---@param name string?
---@return integer
local function trigger_named(profile, name)
  local index = name and triggers.find(profile, name)
  if name and not index then
    symbol.refuse("event", name, tables.column(profile.triggers, "name"))
  end
  return index or 1
end

---The trigger with this name, or else those that were asked for when it was recorded.
---@param profile pcrun.Profile
---@param name string?
---@return pcrun.Trigger[]
function filter.triggers(profile, name)
  return name and { profile.triggers[trigger_named(profile, name)] }
    or tables.filter(profile.triggers, function(trigger)
      return not trigger.is_implied
    end)
end

---@param model pcrun.Model
---@param among integer[] threads
---@param what string
---@param field string
---@param wanted string|number
---@return integer[]
local function threads_with(model, among, what, field, wanted)
  local function value_of(number)
    return model.threads[number][field]
  end
  local cut = type(wanted) == "string"
    and (field == "program" and wanted:match "[^/]*$" or wanted):sub(1, LONGEST_NAME)
  local chosen = tables.filter(among, function(number)
    return value_of(number) == wanted or value_of(number) == cut
  end)
  if not chosen[1] and field == "name" and tonumber(wanted) then
    return threads_with(model, among, what, "tid", tonumber(wanted) --[[@as number]])
  elseif not chosen[1] then
    symbol.refuse(what, wanted, tables.map(among, value_of))
  end
  return chosen
end

local OF_THREADS = {
  { option = "program", what = "program", field = "program" },
  { option = "pid", what = "process", field = "pid" },
  { option = "thread", what = "thread", field = "name" },
  { option = "tid", what = "thread", field = "tid" },
}

---@param model pcrun.Model
---@param options pcrun.Filter
---@return integer[]?
local function threads_of(model, options)
  local chosen
  for _, each in ipairs(OF_THREADS) do
    local wanted = options[each.option]
    if wanted then
      chosen = threads_with(model, chosen or model:keys "thread", each.what, each.field, wanted)
    end
  end
  return chosen
end

---@param model pcrun.Model
---@param name string
---@return integer
local function region_named(model, name)
  local names = {}
  for _, number in ipairs(model:keys "region") do
    if model:text(number) == name then
      return number
    end
    names[#names + 1] = model:text(number)
  end
  return symbol.refuse("region", name, names) ---@diagnostic disable-line
end

---A state that no thread was in is no mistake, and so chooses nothing.
---@param profile pcrun.Profile
---@param model pcrun.Model
---@param name string
---@return integer
local function state_named(profile, model, name)
  if not tables.positions(filter.STATES)[name] then
    errors.unknown("state", name, filter.STATES)
  end
  filter.wall_clock(profile)
  return tables.filter(model:keys "state", function(number)
    return model:text(number) == name
  end)[1] or model.core:count "texts" + 1
end

---Only the samples that were kept have times, so what needs more than those is refused.
---@param profile pcrun.Profile
---@param choice pcrun.Choice
local function check_times(profile, choice)
  local model = choice.whole
  if profile.simulation then
    errors.raise "the simulator takes no samples, so it cannot say when anything happened"
  elseif profile.count > 0 and model ~= storage.sampled(profile) then
    errors.raise "this profile has sums but no samples, and so no times"
  elseif profile.dropped == 0 then
    return
  elseif wall_clock_of(profile) then
    local text = "some waits were not kept, so it has no times; record with a larger %s"
    errors.raise(text, "'memory' (--memory)")
  end
  local taken = {}
  for trigger in ipairs(profile.triggers) do
    for _, row in ipairs(model:totals({ "case" }, trigger)) do
      taken[row[1]] = (taken[row[1]] or 0) + row.own.samples
    end
  end
  for case in ipairs(profile.cases) do
    local kept, last = model.core:kept(case)
    local is_chosen = not choice.case or choice.case == case
    local has_dropped = is_chosen and kept < (taken[case] or 0)
    if has_dropped and kept == 0 then
      local text = "no samples of %s were kept, so it has no times; record with a larger 'memory'"
        .. " (--memory)"
      errors.raise(text, require("pcrun.result.labels").case(profile.cases[case]))
    elseif has_dropped and (choice.to or math.huge) > last then
      local text = "only the samples up to %s were kept, so later ones have no times; end the range"
        .. " there, or record with a larger 'memory' (--memory)"
      errors.raise(text, numbers.quantity(last, "ns"))
    end
  end
end

---@param profile pcrun.Profile
---@param options pcrun.Filter
---@param choice pcrun.Choice
local function read_times(profile, options, choice)
  for _, name in ipairs { "from", "to", "interval" } do
    choice[name] = options[name] and units.check_duration(name, options[name])
  end
  if choice.to and choice.to <= (choice.from or 0) then
    local text = "%s must be later than %s"
    errors.raise(text, errors.option "to", choice.from and errors.option "from" or "the start")
  elseif choice.from or choice.to then
    check_times(profile, choice)
  end
end

---@param profile pcrun.Profile
---@param options pcrun.Filter?
---@return pcrun.Choice
function filter.apply(profile, options)
  options = options or {}
  errors.check_options("a profile's filter", options, OPTIONS)
  local model, case = storage.model(profile), options.case and profile:case(options.case)
  local choice = {
    whole = model,
    cases = case and { case } or profile.cases,
    case = case and #profile.cases > 1 and tables.positions(profile.cases)[case] or nil,
    threads = threads_of(model, options),
    region = options.region and region_named(model, options.region),
    state = options.state and state_named(profile, model, options.state),
    trigger = trigger_named(profile, options.on),
    functions = symbol.functions(model, options.symbol, options.object),
    wants_totals = options.totals ~= false,
    weight = 0,
  }
  read_times(profile, options, choice)
  for _, row in ipairs(model:totals({ "case" }, choice.trigger)) do
    choice.weight = choice.weight + (row[1] == (choice.case or row[1]) and row.own.weight or 0)
  end
  return choice
end

---The usual length of the slices that cover these two times.
---@param first integer
---@param last integer
---@return integer
function filter.slice_length(first, last)
  local length = FIRST_SLICE
  while last // length - first // length >= MOST_SLICES do
    length = length * 2
  end
  return math.max(length, last // MOST_CHOSEN_SLICES + 1)
end

---The length of a slice in the view by time.
---@param profile pcrun.Profile
---@param choice pcrun.Choice
---@return integer
function filter.interval(profile, choice)
  check_times(profile, choice)
  local _, last = choice.whole.core:kept(choice.case)
  local interval = choice.interval or filter.slice_length(0, last)
  local most = wall_clock_of(profile) and MOST_SLICES_OF_WAITS or MOST_CHOSEN_SLICES
  return math.max(interval, last // most + 1)
end

---The sums that were chosen.
---@param choice pcrun.Choice
---@param keeps_samples boolean?
---@param by_functions boolean? whether the sampled code must lie in a chosen function
---@return pcrun.Model
---@return any? to_close once it has been used
function filter.part(choice, keeps_samples, by_functions)
  local wanted = { functions = by_functions and choice.functions or nil }
  for _, name in ipairs { "case", "threads", "region", "state", "from", "to" } do
    wanted[name] = choice[name]
  end
  if not next(wanted) then
    return choice.whole
  end
  wanted.keeps_samples = keeps_samples
  local part = choice.whole:slice(wanted)
  return part, part.core
end

return filter
