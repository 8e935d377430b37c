-- What a reader must know to trust a result's numbers, each cause once.

local labels = require "pcrun.result.labels"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"

local notes = {}

local MOST_NAMES, MOST_FAILURES = 8, 20

---The causes in order of appearance, and under each the names that it applies to.
---@alias pcrun.Causes table<integer|string, any>

---@param causes pcrun.Causes
---@param cause string
---@param name string
local function add(causes, cause, name)
  if not causes[cause] then
    table.insert(causes, cause)
    causes[cause] = {}
  end
  table.insert(causes[cause], name)
end

---@param causes pcrun.Causes
---@param lines string[]
---@param separator string
local function write(causes, lines, separator)
  for _, cause in ipairs(causes) do
    local names = tables.distinct(causes[cause])
    local shown = #names <= MOST_NAMES + 1 and #names or MOST_NAMES
    local more = #names > shown and (" and %d more"):format(#names - shown) or ""
    lines[#lines + 1] = ("%s%s: %s"):format(table.concat(names, separator, 1, shown), more, cause)
  end
end

---A reason starts with the event at fault, which the note's own list of names replaces.
---@param entry pcrun.Entry
---@return string
local function cause_of(entry)
  local reason, own = entry.reason or entry.status, entry.name .. ": "
  if reason:sub(1, #own) == own then -- a name with a filter may hold spaces
    return reason:sub(#own + 1)
  end
  return reason:match "^[^ ]+: (.+)" or reason:match "^[^ ]+ %[[^ ]+%]: (.+)" or reason
end

---Values that a scope has only in total, which a report by thread would not show.
---@param missing pcrun.Causes
---@param case pcrun.Case
local function add_undivided(missing, case)
  local is_divided, gaps = {}, {}
  for _, part in ipairs(case.scope and case.parts or {}) do
    for _, entry in ipairs(part.tid and part.values or {}) do
      is_divided[entry.name] = is_divided[entry.name] or entry.value ~= nil
      gaps[entry.name] = entry
    end
  end
  for _, total in ipairs(case.values) do
    if total.value and is_divided[total.name] == false then
      -- Each interval would have a note of its own.
      local figure = case.start and "" or ": " .. numbers.value(total)
      add(missing, cause_of(gaps[total.name]) .. figure, total.name)
    end
  end
end

---Failed cases, and then missing values.
---@param result pcrun.Result
---@return string[]
function notes.gaps(result)
  local failures, missing = {}, {}
  local varying
  for _, case in ipairs(result.cases) do
    if case.error then
      varying = varying or labels.parameters(result.cases)
      add(failures, "failed: " .. case.error, labels.filled(case, varying))
    end
    for _, entry in ipairs(case.values) do
      if entry.value == nil and not (case.error and entry.status == "not-counted") then
        add(missing, cause_of(entry), entry.name)
      end
    end
    add_undivided(missing, case)
  end
  local lines = {}
  write(failures, lines, "; ")
  write(missing, lines, ", ")
  return lines
end

local LEVELS = { user = "counted in user mode only", kernel = "counted in the kernel only" }

---@param entry pcrun.Entry
---@return boolean
local function name_shows_levels(entry)
  return entry.name:find "[:/][hpPGHIDSWe]*[uk][hpPGHIDSWe]*$" ~= nil
end

local FEW_TICKS = 100e6
local ROUGH_SPLIT = "split by timer ticks, so under 100 ms trust only the sum"

---Whether a case shows both user and system time, and is too short to tell them apart.
---@param case pcrun.Case
---@return boolean
local function has_rough_split(case)
  local times = {}
  for _, entry in ipairs(case.values) do
    times[entry.name] = entry.value
  end
  local user, system = times.user_time, times.system_time
  return user ~= nil and system ~= nil and user + system < FEW_TICKS
end

---@param simulation { caches: pcrun.Geometry }?
---@return string
local function describe_model(simulation)
  local caches = simulation
    and tables.map({ "L1d", "L1i", "LLC" }, function(name)
      local cache = simulation.caches[name:lower()]
      return ("%s %s %d-way"):format(name, numbers.quantity(cache.bytes, "B"), cache.ways)
    end)
  local model = caches and (" (%s)"):format(table.concat(caches, ", ")) or ""
  return ("simulated, not measured%s: the model leaves out %s"):format(
    model,
    "prefetchers, middle caches, a modern branch predictor and the kernel"
  )
end

---@param cases pcrun.Case[]
---@return string? the clock's part in the times of single calls
local function describe_clock(cases)
  local costs = tables.column(tables.column(cases, "latency"), "clock_cost")
  if costs[1] then
    table.sort(costs)
    local text = "time.median to time.max are of single calls, and include about %.0f ns for "
      .. "reading the clock; the other values do not"
    return text:format(costs[(#costs + 1) // 2])
  end
end

---Exit statuses and passes that the title cannot give, because the cases differ in them.
---@param cases pcrun.Case[]
---@param lines string[]
local function write_circumstances(cases, lines)
  local causes, is_shared, varying = {}, {}, nil
  for _, case in ipairs(cases) do
    for _, fact in ipairs(labels.circumstances(case)) do
      if is_shared[fact.field] == nil then
        is_shared[fact.field] = labels.shared(cases, fact.field) ~= nil
      end
      if not is_shared[fact.field] and not case.error then
        varying = varying or labels.parameters(cases)
        add(causes, fact.text, labels.filled(case, varying))
      end
    end
  end
  write(causes, lines, "; ")
end

---@param failures string[]
---@return string[] lines with a count in place of the last, if they are many
function notes.first_few(failures)
  local lines = table.move(failures, 1, math.min(#failures, MOST_FAILURES), 1, {})
  if #failures > #lines then
    table.insert(lines, ("and %d more"):format(#failures - #lines))
  end
  return lines
end

---@param result pcrun.Result
---@return string[]
local function failed_gates(result)
  local lines = {}
  for _, gate in ipairs(rawget(result, "gates") or {}) do
    tables.append(lines, gate.failures)
  end
  return notes.first_few(lines)
end

---Failed gates, gaps, values that are estimates or cover less than they seem to, and its own notes.
---@param result pcrun.Result
---@return string[]
function notes.all(result)
  local caveats, scaled, least, is_simulated = {}, {}, 1, false
  for _, case in ipairs(result.cases) do
    -- Not for commands: everyone has seen these two from time(1), and every short run would say it.
    if result.kind == "count" and not case.exit and has_rough_split(case) then
      add(caveats, ROUGH_SPLIT, "user_time, system_time")
    end
    for _, entry in ipairs(case.values) do
      if entry.status == "scaled" and not entry.is_of_samples then
        scaled[#scaled + 1], least = entry.name, math.min(least, entry.coverage or 1)
      elseif entry.status == "simulated" then
        is_simulated = true
      end
      local is_measured = entry.value and entry.status ~= "simulated"
      if is_measured and LEVELS[entry.levels] and not name_shows_levels(entry) then
        add(caveats, LEVELS[entry.levels], entry.name)
      end
    end
  end
  local share = least < 1 and "as little as " .. numbers.percent(least) or "part"
  for _, name in ipairs(scaled) do
    add(caveats, ("estimated, having been counted for %s of the time"):format(share), name)
  end
  local lines = tables.append(failed_gates(result), notes.gaps(result))
  write_circumstances(result.cases, lines)
  write(caveats, lines, ", ")
  tables.append(lines, { describe_clock(result.cases) }, result.notes)
  if is_simulated then
    lines[#lines + 1] = describe_model(rawget(result, "simulation"))
  elseif (table.concat(lines, "\n") .. "\n"):find "no hardware PMU\n" then
    lines[#lines + 1] = "--simulate gives instruction, cache and branch counts without one"
  end
  return lines
end

return notes
