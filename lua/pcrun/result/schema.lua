-- Checks that a loaded result has what methods, views and formats index without looking.

local json = require "pcrun.base.json"
local tables = require "pcrun.base.tables"

local schema = {}

local MOST_VALUES = require("pcrun.core").sampler.MOST_VALUES

---Gives what is wrong with a value, if anything, starting with the path below it.
---@alias pcrun.Rule fun(value: any): string?

---@type pcrun.Rule
local function text(value)
  return type(value) ~= "string" and " should be a string" or nil
end

---@type pcrun.Rule
local function number(value)
  -- 1e999 is read as infinity.
  return (type(value) ~= "number" or value - value ~= 0) and " should be a number" or nil
end

---@type pcrun.Rule
local function whole(value)
  return math.type(value) ~= "integer" and " should be a whole number" or nil
end

---@param rule pcrun.Rule for each item
---@param least integer? how many it must have
---@return pcrun.Rule
local function list(rule, least)
  return function(value)
    if type(value) ~= "table" or next(value) ~= nil and #value == 0 then
      return " should be a list"
    elseif least and #value < least then
      return ("[%d] is missing"):format(#value + 1)
    end
    for index = 1, #value do
      local problem = rule(value[index])
      if problem then
        return ("[%d]%s"):format(index, problem)
      end
    end
  end
end

---Fields that no rule names are let through, since later versions add some.
---@param required table<string, pcrun.Rule>
---@param optional table<string, pcrun.Rule>?
---@param also pcrun.Rule? for the whole object, once its fields are sound
---@return pcrun.Rule
local function object(required, optional, also)
  local rules = tables.merge({}, optional, required)
  local names = tables.keys(rules)
  return function(value)
    if type(value) ~= "table" or #value > 0 then
      return " should be an object"
    end
    for _, name in ipairs(names) do
      local problem = required[name] and " is missing"
      if value[name] ~= nil then
        problem = rules[name](value[name])
      end
      if problem then
        return "." .. name .. problem
      end
    end
    return also and also(value)
  end
end

---@param items table[]
---@param name string of the list
---@return pcrun.Rule
local function index_in(items, name)
  return function(value)
    return not items[value] and " is not an index in " .. name or nil
  end
end

---@param field string
---@param other string
---@return pcrun.Rule
local function needs(field, other)
  return function(value)
    return value[field] and not value[other] and (".%s is missing"):format(other) or nil
  end
end

local WITH_VALUE = tables.positions { "exact", "scaled", "simulated" }
local WITHOUT_VALUE = tables.positions { "not-counted", "unsupported", "denied", "undefined" }

---@type pcrun.Rule
local function status_fits(entry)
  if WITH_VALUE[entry.status] then
    return not entry.value and (" is %s, yet has no value"):format(entry.status) or nil
  elseif WITHOUT_VALUE[entry.status] then
    return entry.value and (" is %s, yet has a value"):format(entry.status)
  end
  return (".status is '%s', which is not a status"):format(entry.status)
end

local VALUES = list(object({ name = text, status = text }, {
  value = number,
  unit = text,
  reason = text,
  levels = text,
  event = text,
  pmu = text,
  cpus = whole,
  coverage = number,
  low = number,
  high = number,
  change = object({}, { ratio = number, low = number, high = number, verdict = text }),
}, status_fits))

local PART = { values = VALUES, start = number, time = number, cpus = list(whole) }

local COMMIT = object({ hash = text }, { subject = text, date = text, order = number })

local CHANGE = object({ value = number, verdict = text }, { low = number, high = number })

local CAUSE = object({ name = text, before = number, after = number, change = CHANGE }, {
  file = text,
  line = whole,
  callees = list(text, 1),
  in_callees = number,
  inlining = text,
  inlined_in = text,
  moved_with = list(text),
  listing = list(object({ line = whole, text = text }, { change = number })),
}, function(cause)
  local is_bounded = cause.change.low and cause.change.high
  return not is_bounded and ".change lacks its interval"
    or needs("file", "line")(cause)
    or needs("listing", "file")(cause)
    or needs("inlining", "inlined_in")(cause)
end)

local EXPLANATION = object({
  causes = list(CAUSE),
  unexplained = number,
  diffs = list(object { old = text, new = text, hunks = list(list(whole, 4)) }),
}, {
  waiting = number,
  unsampled = number,
  kernel = object { change = CHANGE },
  code = object(
    { symbol = text, before = whole, after = whole },
    { holds = text, inlined = text, not_inlined = text }
  ),
})

local SAMPLED = object(
  { value = text, amount = number, alpha = number, edges = list(whole) },
  { error = number, spread = number }
)

local CASE = object({}, {
  commit = COMMIT,
  revision = object({}, { name = text, commit = text, root = text }),
  sampled = SAMPLED,
  evidence = VALUES,
  explanation = EXPLANATION,
  name = text,
  params = object {},
  unread = list(text),
  iterations = number,
  items = number,
  bytes = number,
  latency = object(
    { curve = list(object { one_in = number, time = number }) },
    { clock_cost = number }
  ),
  passes = number,
  start = number,
  time = number,
  baseline = number,
  error = text,
  values = VALUES,
  parts = list(object({}, PART, needs("cpus", "name"))),
}, needs("explanation", "sampled"))

local CACHE = object { bytes = whole, ways = whole, line = whole }

local DIFFED_RUN = object({}, { file = text, date = text, commit = COMMIT })

local RESULT = object({ kind = text }, {
  machine = object({}, { caches = list(object({}, { bytes = number })) }),
  simulation = object { engine = text, caches = object { l1d = CACHE, l1i = CACHE, llc = CACHE } },
  commit = COMMIT,
  before = DIFFED_RUN,
  after = DIFFED_RUN,
  meta = object {},
  command = list(text),
  notes = list(text),
  gates = list(object { gate = text, failures = list(text) }),
  cases = list(CASE),
  count = number,
  lost = number,
  throttled = number,
  functions = list(object({ name = text }, { samples = number, share = number, values = VALUES })),
  timeline = list(object({ start = number }, PART)),
})

local FIGURES = { samples = whole, weight = number, share = number }
local ROW = { object = text, symbol = text, latency = number, total = object(FIGURES) }
local FIELD = object({ name = text }, { length = whole }, function(field)
  local length = field.length or 1
  return (length < 1 or length > MOST_VALUES) and ".length is out of range" or nil
end)
local TRIGGER = { unit = text, carries = list(whole), fields = list(FIELD) }
local COLUMN = {
  formula = text,
  refusal = text,
  unit = text,
  scale = number,
  trigger = whole,
  operands = object {},
}

---The lists that the rest of a profile points into, and its totals.
local PROFILE = object({
  count = whole,
  lost = whole,
  throttled = whole,
  dropped = whole,
  cases = list(object({}, { values = list(object({}, { raw = number, unread = text })) })),
  triggers = list(object({ name = text, samples = whole, weight = number }, TRIGGER)),
  columns = list(object({ name = text }, COLUMN, needs("formula", "operands"))),
}, {
  on = text,
  only = text,
  first_time = whole,
  by_view = list(text, 1),
  skipped = number,
  baseline = object { samples = number, weight = number, lost = number, throttled = number },
})

local PLACE = { file = text, line = whole, defined_in = text }

---A pcrun/1 profile has these lists in place of tables.
local LISTS = object {
  frames = list(object({ name = text, object = text }, PLACE, needs("file", "line"))),
  threads = list(object({ name = text, pid = whole, tid = whole }, { program = text })),
  lines = list(object(tables.merge({ name = text, file = text, line = whole }, FIGURES), ROW)),
}

---A row of the difference between two profiles.
local CHANGED_ROW = object(
  tables.merge({
    baseline = object(FIGURES),
    change = object({ weight = number, verdict = text }, { ratio = number }),
  }, FIGURES),
  { object = text, by = list(object { name = text }) }
)

---A metric's operands are other columns, which do not depend on it in turn.
---@param columns table[]
---@return pcrun.Rule
local function operands_in(columns)
  local is_sound = {}
  local function check(column)
    is_sound[column] = false
    for _, index in pairs(column.operands or {}) do
      local operand = columns[index]
      if not operand then
        return ".operands should be indices in columns"
      elseif is_sound[operand] == false then
        return (".operands go in a circle, through '%s'"):format(operand.name)
      end
      local problem = not is_sound[operand] and check(operand)
      if problem then
        return problem
      end
    end
    is_sound[column] = true
  end
  return check
end

---The rule for the parts of a profile that depend on its lists.
---@param profile table
---@return pcrun.Rule
local function aggregates_of(profile)
  local columns, events, shown = profile.columns, 0, 0
  for index, column in ipairs(columns) do
    events = column.formula and events or index
    shown = shown + (column.formula and column.hidden and 0 or 1)
  end
  local function has_raw(case)
    for index = 1, events do
      local total = (case.values or {})[index]
      if total and total.status == "scaled" and not total.raw then
        return (".values[%d].raw is missing"):format(index)
      end
    end
  end
  local stack = object(
    {
      case = index_in(profile.cases, "cases"),
      trigger = index_in(profile.triggers, "triggers"),
      thread = index_in(profile.threads, "threads"),
      frames = list(index_in(profile.frames, "frames"), 1),
      counts = list(number, events),
      samples = whole,
      weight = number,
    },
    { latency = number, region = text, field = text, source = text, state = text },
    needs("field", "region")
  )
  local values = list(object {}, shown)
  local row = object(tables.merge({ values = values }, FIGURES), ROW)
  local required = {
    on = profile.triggers[1] and text,
    cases = list(has_raw),
    columns = list(operands_in(columns)),
    timeline = list(object { case = whole, time = number, samples = whole, values = values }),
  }
  local functions = list(profile.baseline and CHANGED_ROW or row)
  local optional = { functions = functions }
  if profile[json.PACKED] == nil then
    required.stacks, required.functions = list(stack), functions
  else
    -- The tables are checked as they are read.
    required[json.PACKED], required.functions = object {}, profile.baseline and functions
    optional.date = text
  end
  return object(required, optional)
end

---@param data table
---@return string? problem such as "cases[1].values[2].value should be a number"
function schema.problem(data)
  local problem = RESULT(data)
  if not problem and data.kind == "profile" then
    problem = PROFILE(data) or data[json.PACKED] == nil and LISTS(data) or aggregates_of(data)(data)
  end
  return problem and problem:sub(2)
end

return schema
