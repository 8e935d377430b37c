-- Gates such as "time > 2%" (against the baseline) and "time > 5ms" (for each iteration).

local errors = require "pcrun.base.errors"
local labels = require "pcrun.result.labels"
local latency = require "pcrun.verb.bench.latency"
local notes = require "pcrun.result.notes"
local numbers = require "pcrun.base.numbers"
local policy = require "pcrun.verb.bench.policy"
local rates = require "pcrun.verb.rates"
local results = require "pcrun.result"
local share = require "pcrun.base.share"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local plain = require("pcrun.base.text").plain

local gate = {}

local FAILED = 3

---@class pcrun.Gate
---@field text string
---@field name string of the value
---@field above boolean whether it fails above the limit, or below
---@field inclusive boolean
---@field amount string
---@field ratio number? the limit, if it is relative to the baseline

---@param text any
---@return pcrun.Gate
local function parse(text)
  local name, sign, equals, amount = tostring(text):match "^%s*([^<>]-)%s*([<>])(=?)%s*([^<>]-)%s*$"
  local percent = amount and share.parse_percent(amount)
  local is_amount = percent or amount and amount:find "^[-+]?%.?%d[^%%]*$"
  if type(text) ~= "string" or name == "" or not is_amount then
    local advice = "%s is not a gate; write it like 'time > 2%%', 'ipc < -2%%' or 'time > 5ms'"
    errors.raise(advice, errors.describe(text))
  end
  return {
    text = text:match "^%s*(.-)%s*$",
    name = name,
    above = sign == ">",
    inclusive = equals ~= "",
    amount = amount,
    ratio = percent and 1 + percent,
  }
end

---@param texts string|string[]
---@return pcrun.Gate[]
function gate.parse(texts)
  return tables.map(tables.listed(texts or false), parse)
end

---The limit of an absolute gate, in the value's own unit.
---@param self pcrun.Gate
---@param unit string?
---@return number
local function limit_of(self, unit)
  local limit, problem = tonumber(self.amount), nil
  if unit == "ns" then
    limit, problem = units.parse_duration(self.amount)
    -- Durations are whole nanoseconds, but an iteration may take a fraction of one.
    limit = limit and tonumber(self.amount:match "^(.-)%s*ns$" or "") or limit
  elseif unit == "B" then
    limit, problem = units.parse_size(self.amount)
  elseif unit == "B/s" or unit == "/s" then
    limit, problem = units.parse_rate(self.amount)
  end
  if not limit then
    problem = problem or ("'%s' is neither a number nor a percentage"):format(self.amount)
    errors.raise("in the gate '%s': %s", self.text, problem)
  end
  return limit --[[@as number]]
end

---@param self pcrun.Gate
---@param range { low: number?, high: number? }
---@param limit number
---@return boolean
local function is_past(self, range, limit)
  local nearest = range[self.above and "low" or "high"]
  -- 1001 / 1000 and 1 + 0.1 / 100 need not round alike.
  if not nearest or math.abs(nearest - limit) <= 1e-14 * math.abs(limit) then
    return nearest ~= nil and self.inclusive
  end
  return (nearest > limit) == self.above
end

---@param case pcrun.Case
---@param entry pcrun.Entry
---@return string? why the value cannot be judged
local function lack(case, entry)
  if not entry.value then
    return "not measured: " .. (case.error or entry.reason or entry.status)
  elseif not (entry.low and entry.high) then
    return "no interval, so it cannot be judged; it needs more rounds or repeats"
  end
end

---@param self pcrun.Gate
---@param entry pcrun.Entry
---@param base pcrun.Entry
---@return string?
local function relative_failure(self, entry, base)
  local change = entry.change
  if not change then
    return "it could not be compared with its baseline"
  elseif not change.ratio then
    local is_shown = change.verdict == (self.above and "higher" or "lower")
    return is_shown and ("%s, from %s"):format(numbers.value(entry), numbers.value(base)) or nil
  elseif is_past(self, change, self.ratio) then
    local size = numbers.change(change.ratio)
    local bound = numbers.change(change[self.above and "low" or "high"])
    local side = self.above and "least" or "most"
    return size == bound and size or ("%s, and at %s %s"):format(size, side, bound)
  end
end

---The value that a gate is about. For those that only some results have, it says what is needed.
---@param self pcrun.Gate
---@param case pcrun.Case
---@return pcrun.Entry
local function gated_entry(self, case)
  local is_absent = not tables.positions(tables.column(case.values, "name"))[self.name]
  local is_timed = tables.column(case.values, "quantile")[1] ~= nil
  if is_absent and not case.error and rates.is_one(self.name) then
    local advice = "the gate '%s' needs the event 'time', and a workload that states its %s"
    errors.raise(advice, self.text, self.name:match "^%a+")
  elseif is_absent and case.error then
    return { name = self.name, status = "not-counted" }
  elseif is_absent and latency.is_value(self.name) and not is_timed then
    local advice = "the gate '%s' is about single calls, so it needs latency = true, or --latency"
    errors.raise(advice, self.text)
  end
  local entry = case:entry(self.name)
  if entry.quantile ~= 1 then
    return entry
  elseif self.ratio then
    local advice = "the gate '%s' would compare two single calls; give a time, or use time.p99.9"
    errors.raise(advice, self.text)
  end
  -- The longest call did take that long.
  return tables.merge({ low = entry.value, high = entry.value }, entry)
end

---@param self pcrun.Gate
---@param result pcrun.Result
---@param case pcrun.Case
---@return string?
local function failure(self, result, case)
  local entry, baseline = gated_entry(self, case), result.cases[case.baseline]
  local base = self.ratio and baseline and gated_entry(self, baseline)
  -- This comes first, since more rounds would not mend it.
  if base and entry.value and not base.value then
    return "its baseline: " .. lack(baseline, base)
  end
  local lacking = lack(case, entry)
  if lacking then
    return lacking
  elseif not self.ratio then
    local is_shown = is_past(self, entry, limit_of(self, entry.unit))
    return is_shown and numbers.value(entry) or nil
  elseif base then
    lacking = lack(baseline, base)
    return lacking and "its baseline: " .. lacking or relative_failure(self, entry, base)
  end
end

---The cases that a gate is about: not controls, and in a diff not the old ones.
---@param result pcrun.Result
---@return pcrun.Case[] cases
---@return table<pcrun.Case, true> baselines of those
local function subjects(result)
  local is_old, cases, baselines = {}, {}, {}
  for _, case in ipairs(result.cases) do
    is_old[case.baseline or 0] = result.paired == false
  end
  for index, case in ipairs(result.cases) do
    if not (case.control or is_old[index]) then
      table.insert(cases, case)
      local baseline = result.cases[case.baseline]
      if baseline then
        baselines[baseline] = true
      end
    end
  end
  return cases, baselines
end

---Cases that share a label are numbered, as they are in the table.
---@param cases pcrun.Case[]
---@return table<pcrun.Case, string>
local function labels_of(cases)
  local names, seen, varying = {}, {}, labels.parameters(cases)
  for _, case in ipairs(cases) do
    local label = labels.case(
      { name = labels.filled(case, {}), params = case.params, unread = case.unread },
      varying
    )
    seen[label] = (seen[label] or 0) + 1
    names[case] = seen[label] > 1 and ("%s #%d"):format(label, seen[label]) or label
  end
  return names
end

---@param self pcrun.Gate
local function refuse_without_baseline(self)
  local advice = "the gate '%s' needs a baseline, and no case has one; add a case or use a diff"
  errors.raise(advice, self.text)
end

---Finds a mistaken gate before any time is spent measuring.
---@param gates pcrun.Gate[]
---@param items (pcrun.Event|pcrun.Metric)[] those that will be reported
---@param is_compared boolean whether a case will have a baseline
function gate.check(gates, items, is_compared)
  local model = results.case { values = tables.append({}, items, rates.possible()) }
  for _, each in ipairs(gates) do
    local unit = gated_entry(each, model).unit
    if not each.ratio then
      limit_of(each, unit)
    elseif not is_compared then
      refuse_without_baseline(each)
    end
  end
end

---Notes a gate's outcome in the result, in place of any earlier one of the same gate.
---@param result pcrun.Result
---@param text string
---@param failures string[]
local function record(result, text, failures)
  result.gates = tables.filter(rawget(result, "gates") or {}, function(earlier)
    return earlier.gate ~= text
  end)
  table.insert(result.gates, { gate = text, passed = not failures[1], failures = failures })
end

---Ends the run with status 3 if any gate fails.
---@param gates pcrun.Gate[]
---@param result pcrun.Result
function gate.enforce(gates, result)
  table.insert(results.owed, result)
  if tables.filter(tables.column(gates, "name"), rates.is_one)[1] then
    rates.add(result.cases, tonumber(result.threshold) or policy.THRESHOLD)
  end
  local cases, baselines = subjects(result)
  local names, lines = labels_of(result.cases), {}
  for _, each in ipairs(gates) do
    if each.ratio and not next(baselines) then
      refuse_without_baseline(each)
    end
    local failures = tables.map(cases, function(case)
      -- What a baseline lacks fails the cases that are compared with it.
      if each.ratio and baselines[case] and not case.baseline then
        return nil
      end
      local why = failure(each, result, case)
      return why and plain(("gate '%s' failed for %s: %s"):format(each.text, names[case], why))
    end)
    record(result, each.text, failures)
    tables.append(lines, failures)
  end
  if lines[1] then
    errors.exit(FAILED, table.concat(notes.first_few(lines), "\n"))
  end
end

return gate
