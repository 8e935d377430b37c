-- The cost of a mispredicted branch, and how long a pattern the predictor learns.

local pc = require "pcrun"

local format = pc.format

local TAKEN = { 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1 }
-- Outcomes in an iteration: far more than any predictor remembers.
local OUTCOMES = 1 << 20
-- A pattern is learnt if it costs less than this share of what random outcomes add.
local LEARNT = 1 / 3
-- Random outcomes must be this much dearer than known ones for the difference to be believed.
local CLEAR = 1.25

---@return string[] those that can be counted here
local function events()
  local wanted = { "time" }
  for _, event in ipairs { "branch-misses", "cycles" } do
    if pc.available(event) then
      table.insert(wanted, event)
    end
  end
  return wanted
end

---@param case pcrun.Case?
---@param name string
---@return number? value for each branch
local function per_branch(case, name)
  if not case then
    return nil
  end
  for _, entry in ipairs(case.values) do
    if entry.name == name and entry.value then
      return entry.value / case.items
    end
  end
end

---What a fair coin adds to each branch, over the mean of never and always taken.
---@param result pcrun.Result the sweep over `taken`
---@param name string
---@return number? added
---@return number? base
local function added_by_chance(result, name)
  local cases = result.cases
  local never, always = per_branch(cases[1], name), per_branch(cases[#TAKEN], name)
  local random = per_branch(cases[(#TAKEN + 1) // 2], name)
  local base = never and always and (never + always) / 2
  if base and random and random > CLEAR * base then
    return random - base, base
  end
end

---@param result pcrun.Result
---@return string
local function find_cost(result)
  local counted = added_by_chance(result, "branch-misses")
  local misses = counted or 0.5
  local time, cycles = added_by_chance(result, "time"), added_by_chance(result, "cycles")
  if not time then
    return per_branch(result.cases[1], "time")
        and "random branches cost about the same as known ones, so no misprediction was seen"
      or "the cost of a misprediction is unknown, since time was not measured"
  end
  result.misprediction = { time = time / misses, cycles = cycles and cycles / misses }
  return ("a misprediction costs %s%s, %s"):format(
    format.quantity(time / misses, "ns"),
    cycles and (" or %.1f cycles"):format(cycles / misses) or "",
    counted and "by the counted misses" or "given that half of all random branches are missed"
  )
end

---@param by_pattern pcrun.Result
---@param by_chance pcrun.Result
---@return string
local function find_longest_pattern(by_pattern, by_chance)
  local name = added_by_chance(by_chance, "branch-misses") and "branch-misses" or "time"
  local added, base = added_by_chance(by_chance, name)
  if not added then
    return "the longest pattern learnt is unknown, since no misprediction was seen"
  end
  -- Noise only adds, so one cheap point proves more than a dear one before it.
  local cases, last = by_pattern.cases, 0
  for index, case in ipairs(cases) do
    last = (per_branch(case, name) or math.huge) < base + LEARNT * added and index or last
  end
  if last == 0 then
    return ("the predictor does not learn a pattern of %d outcomes"):format(cases[1].params.pattern)
  end
  by_pattern.learns = cases[last].params.pattern
  local learnt = format.number(by_pattern.learns)
  return cases[last + 1]
      and ("the predictor learns a pattern of %s outcomes, but not one of %s"):format(
        learnt,
        format.number(cases[last + 1].params.pattern)
      )
    or ("the predictor learns a pattern of %s outcomes, the longest tried"):format(learnt)
end

---@param p table<string, any>
---@return pcrun.Result[]
local function run(p)
  local branches, counted = pc.kernel.branches { n = OUTCOMES }, events()
  -- Side by side, so that the difference between them is free of drift.
  local by_chance = pc.bench {
    branches,
    sweep = { taken = TAKEN },
    compare = "taken",
    answers = false,
    events = counted,
    rounds = 20,
    pin = p.pin,
  }
  -- One at a time: side by side, each would make the predictor forget the others.
  local by_pattern = pc.bench {
    branches,
    sweep = { pattern = pc.doubling(4, p.max) },
    events = counted,
    duration = p.duration,
    pin = p.pin,
  }
  table.insert(by_chance.notes, find_cost(by_chance))
  table.insert(by_pattern.notes, find_longest_pattern(by_pattern, by_chance))
  return { by_chance, by_pattern }
end

---@param result pcrun.Result
---@param out pcrun.Out
local function show(result, out)
  out:write(out.first and "" or "\n")
  local chart = format.charts(result)[1]
  if chart then
    chart.title = chart.title:gsub("per item", "for each branch")
    chart.x.name = chart.x.name == "taken" and "probability of being taken" or "pattern length"
    format.plot(out, chart)
    out:write "\n"
  end
  local notes = format.notes(result)
  for index, note in ipairs(notes) do
    format.paragraph(out, note, { indent = 2, style = index == #notes and "bold" or "dim" })
  end
end

return pc.recipe {
  summary = "The cost of a mispredicted branch, and how long a pattern is learnt",
  params = {
    pc.param.size("max", "256K", "longest pattern", { min = 16, max = OUTCOMES // 4 }),
    pc.param.duration("duration", "200ms", "time for each pattern"),
    pc.param.integer("pin", nil, "CPU to run on", { min = 0, placeholder = "CPU" }),
  },
  run = run,
  kind = "bench",
  format = show,
}
