-- Gives reduced values their intervals, and their verdicts against the baseline.

local batches = require "pcrun.statistics.batches"
local change = require "pcrun.statistics.change"
local policy = require "pcrun.verb.bench.policy"
local series = require "pcrun.statistics.series"
local summary = require "pcrun.verb.bench.summary"
local tables = require "pcrun.base.tables"

local judge = {}

judge.TOO_FEW = ("an interval needs %d rounds or more"):format(policy.FEWEST_ROUNDS)
local NO_ERROR = "some rounds gave no value, so there is no interval"

---One entry from those of several processes.
---@param entries pcrun.Entry[]
---@return pcrun.Entry
function judge.across_processes(entries)
  local chosen, values, raws, parts = entries[1], {}, {}, {}
  for index, entry in ipairs(entries) do
    if not entry.value then
      return entry
    end
    chosen = entry.status == "scaled" and entry or chosen
    values[index], raws[#raws + 1], parts[#parts + 1] = entry.value, entry.raw, entry.reduced
  end
  if entries[2] then
    chosen.value, chosen.raw = series.mean(values), raws[1] and series.mean(raws)
    chosen.allowance = nil
    chosen.reduced = #parts == #entries and summary.across_processes(parts) or nil
  end
  return chosen
end

---Completes an entry in place.
---@param design pcrun.Design
---@param entry pcrun.Entry
---@param base pcrun.Entry? the baseline's, unless this is it
---@param rounds integer
function judge.entry(design, entry, base, rounds)
  local reduced, allowance = entry.reduced, entry.allowance
  entry.reduced, entry.allowance = nil, nil
  if not entry.value then
    return
  end
  tables.merge(entry, reduced and reduced.spread)
  entry.quantiles_of = entry.median and "epochs"
  local is_enough = rounds >= policy.FEWEST_ROUNDS
  local has_interval = is_enough and reduced and reduced.level[2] ~= nil
  if has_interval then
    local low, high = batches.interval(reduced.level, design.alpha)
    entry.low = math.min(entry.value, entry.metric and low or math.max(low, 0))
    entry.high, entry.drift = math.max(entry.value, high), reduced.drift
    entry.low, entry.high = entry.low - (allowance or 0), entry.high + (allowance or 0)
  end
  if not (base and base.value) then
    return
  elseif has_interval and allowance then
    local of_base =
      { value = base.value, low = base.value - allowance, high = base.value + allowance }
    entry.change = change.unpaired(of_base, entry --[[@as pcrun.Estimate]], design.threshold)
  elseif has_interval and reduced.pairing then
    local found = change.paired(reduced.pairing, design.change_alpha, design.threshold)
    found.low = found.low and not entry.metric and math.max(found.low, 0) or found.low
    entry.change = found
  else
    entry.change = change.unjudged(base.value, entry.value, is_enough and NO_ERROR or judge.TOO_FEW)
  end
end

---How far an interval reaches, as a share: the ratio's if there is one, or else the value's.
---@param entry pcrun.Entry once judged
---@return number? nil if it is unbounded
local function half_width(entry)
  local found = entry.change
  local range, middle = entry, entry.value
  if found and found.ratio then
    range, middle = found, found.ratio
  end
  if not (range.low and range.high) then
    return nil
  end
  local half = (range.high - range.low) / 2
  return half == 0 and 0 or middle ~= 0 and half / math.abs(middle) or nil
end

---The precision of the first value that was measured, in the case where it is worst.
---@param values pcrun.Entry[][] for each case, once judged
---@param baseline integer? whose own value does not matter, if there are others
---@return number? nil if it is unbounded
function judge.precision(values, baseline)
  local worst = 0.0
  for place, entries in ipairs(values) do
    local first = tables.filter(entries, function(entry)
      return entry.value
    end)[1]
    if first and (place ~= baseline or #values == 1) then
      worst = math.max(worst, half_width(first) or math.huge)
    end
  end
  return worst < math.huge and worst or nil
end

return judge
