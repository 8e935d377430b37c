-- pc.format.headline: what a comparison found, in a few lines for the top of a page.

local apart = require "pcrun.base.apart"
local labels = require "pcrun.result.labels"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"
local verdict = require "pcrun.report.text.verdict"

local headline = {}

local MOST_FINDINGS, MOST_BASELINES, LONGEST_NAME = 4, 3, 48

---@class pcrun.Headline
---@field gates { [1]: string, style: string? }[] how each ended
---@field findings { [1]: string, style: string? }[] the clear changes, or that there are none
---@field terms string? the baseline, the confidence and the threshold; or the two profiles

---@param change pcrun.Change
---@return string such as "+12.0% (+9.9% to +14.2%)"
local function size_of(change)
  if not change.ratio then
    return ""
  end
  local low = numbers.difference(change.low, change.ratio, true)
  local high = numbers.difference(change.high, change.ratio, true)
  local range = low ~= high and (" (%s to %s)"):format(low, high) or ""
  return ", " .. numbers.difference(change.ratio, change.ratio, true) .. range
end

---The first value of a case is what it was run for, so those lead; then the largest changes.
---@param a table
---@param b table
---@return boolean
local function matters_more(a, b)
  if a.is_first ~= b.is_first then
    return a.is_first
  end
  return a.size > b.size or a.size == b.size and a.order < b.order
end

---@param result pcrun.Result
---@param names string[] of its cases
---@return table[] clear
---@return table<string, integer> verdicts how many of each
local function changes_of(result, names)
  local clear, verdicts = {}, {}
  for at, case in ipairs(result.cases) do
    local base = result.cases[case.baseline]
    for index, entry in ipairs(base and case.values or {}) do
      local change = entry.change or {}
      verdicts[change.verdict or "none"] = (verdicts[change.verdict or "none"] or 0) + 1
      if verdict.direction(change) then
        local better = entry.better or not entry.metric and "lower"
        local words =
          { names[at], entry.name, change.verdict, names[case.baseline], size_of(change) }
        table.insert(clear, {
          ("%s: %s is %s than in %s%s."):format(table.unpack(words)),
          style = better and (better == change.verdict and "green" or "red") or nil,
          is_first = index == 1,
          size = change.ratio and math.abs(math.log(math.max(change.ratio, 0))) or math.huge,
          order = #clear,
        })
      end
    end
  end
  table.sort(clear, matters_more)
  return clear, verdicts
end

---@param result pcrun.Result
---@return boolean
local function has_intervals(result)
  for _, case in ipairs(result.cases) do
    for _, entry in ipairs(case.values) do
      local change = entry.change or {}
      if entry.low or change.low or change.high then
        return true
      end
    end
  end
  return false
end

---@param result pcrun.Result
---@param gate string
---@return string? name of a relative gate's value, if its change is unclear and may pass the limit
local function unclear_under(result, gate)
  local name, sign, percent = gate:match "^(.-)%s*([<>])=?(.*)%%$"
  local limit = 1 + (tonumber(percent or "") or 0) / 100
  for _, case in ipairs(result.cases) do
    for _, entry in ipairs(case.values) do
      local change = entry.change or {}
      local is_within = sign == ">" and (change.high or math.huge) < limit
        or sign == "<" and (change.low or -math.huge) > limit
      if entry.name == name and change.verdict == "unclear" and not is_within then
        return name
      end
    end
  end
end

---A gate also passes where noise hides the answer, and fails where there is nothing to judge by.
---@param result pcrun.Result
---@param gate { gate: string, passed: boolean, failures: string[] }
---@return { [1]: string, style: string? }
local function outcome_of(result, gate)
  if gate.passed then
    local name = unclear_under(result, gate.gate)
    local hedged = "The gate %s passed because no such change was shown; a change in %s is unclear."
    return name and { hedged:format(gate.gate, name) }
      or { ("The gate %s passed."):format(gate.gate), style = "green" }
  end
  local unjudged = tables.map(gate.failures, function(failure)
    return failure:match ": (no interval, [^:]*)$"
  end)
  local why = unjudged[1] and #unjudged == #gate.failures and ": " .. unjudged[1] or ""
  return { ("The gate %s failed%s."):format(gate.gate, why), style = "red" }
end

---@param run pcrun.DiffedRun?
---@return string? such as "old.json, at 2020-01-01T00:00:00Z, commit 1a2b3c4"
local function name_of(run)
  run = run or {}
  local parts, commit = { run.file }, run.commit
  parts[#parts + 1] = run.date and (run.file and "at " or "") .. run.date
  if commit then
    table.insert(parts, "commit " .. commit.hash:sub(1, 7) .. (commit.dirty and " (dirty)" or ""))
  end
  return parts[1] and text.plain(table.concat(parts, ", "))
end

---@param result pcrun.Result
---@return string?
local function terms_of(result)
  local bases = tables.distinct(tables.map(result.cases, function(case)
    return result.cases[case.baseline]
  end))
  if not bases[1] then
    return nil
  end
  -- Each point of a sweep has a baseline, which is named by what sets all of those apart.
  local varying, keys =
    tables.positions((labels.parameters(bases))), labels.parameters(result.cases)
  keys = tables.filter(keys, function(key)
    return not varying[key]
  end)
  local names = tables.distinct(tables.map(bases, function(base)
    return labels.case(
      labels.shared(bases, "name") and base or { params = base.params },
      keys,
      bases
    )
  end))
  local terms = { names[1] ~= "" and #names <= MOST_BASELINES and table.concat(names, "; ") or nil }
  terms[1] = terms[1] and ("Baseline: %s."):format(terms[1])
  local old, new = name_of(rawget(result, "before")), name_of(rawget(result, "after"))
  if old or new then
    terms[1] = ("Old, the baseline: %s. New: %s."):format(old or "unnamed", new or "unnamed")
  end
  if not has_intervals(result) then
    return terms[1]
  end
  if tonumber(result.confidence) and not result.simulation then
    table.insert(
      terms,
      ("Intervals have %s confidence."):format(numbers.percent(result.confidence, 0))
    )
  end
  if tonumber(result.threshold) then
    local share = numbers.exact(tonumber(numbers.printf("%.6g", result.threshold * 100)) or 0)
    table.insert(terms, ("A change under %s%% counts as the same."):format(share:gsub("%.0$", "")))
  end
  return table.concat(terms, " ")
end

---Which two runs a difference of profiles is between.
---@param result pcrun.ProfileDifference
---@return string?
local function runs_of(result)
  local old, machine = result.baseline, labels.machine(result.machine)
  ---@param given pcrun.DiffedRun?
  local function run(given, name, date, where)
    local file = (given or {}).file
    -- The title has a name that both share.
    local named = not file and name
      or old.name == old.new_name and file
      or file .. " (" .. name .. ")"
    local on = machine ~= old.machine and ", on " .. text.plain(where) or ""
    return name_of { file = named, date = date, commit = (given or {}).commit } .. on
  end
  if not (old.name and old.new_name) then
    return nil
  end
  local before = run(rawget(result, "before"), old.name, old.date, old.machine)
  local after = run(rawget(result, "after"), old.new_name, result.date, machine)
  return ("Before: %s. After: %s."):format(before, after)
end

---@param result pcrun.Result
---@return pcrun.Headline
function headline.of(result)
  local gates = tables.map(rawget(result, "gates") or {}, function(gate)
    return outcome_of(result, gate)
  end)
  if result.kind == "profile" and result.baseline then
    return {
      gates = gates,
      findings = {},
      terms = runs_of(result --[[@as pcrun.ProfileDifference]]),
    }
  end
  local varying = labels.parameters(result.cases)
  local names = tables.map(result.cases, function(case)
    return labels.filled(case, varying)
  end)
  local clear, verdicts = changes_of(result, apart.shorten(names, LONGEST_NAME))
  local findings = tables.map({ table.unpack(clear, 1, MOST_FINDINGS) }, function(each)
    return each.is_first == clear[1].is_first and { each[1], style = each.style } or nil
  end)
  if #clear > #findings then
    table.insert(
      findings,
      { ("And %s below."):format(numbers.counted(#clear - #findings, "more change")) }
    )
  elseif not clear[1] and verdicts.unclear and not has_intervals(result) then
    findings[1] = { "No change can be judged: there are no intervals." }
  elseif not clear[1] and (verdicts.unclear or verdicts.same) then
    local counts = "No change is clear: %d unclear, %d the same."
    findings[1] = { counts:format(verdicts.unclear or 0, verdicts.same or 0) }
  end
  return { gates = gates, findings = findings, terms = terms_of(result) }
end

return headline
