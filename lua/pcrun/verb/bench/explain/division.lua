-- Divides a value of two cases among rows, by their shares of each one's samples.
--
-- A row's change is after - before. Its error has three parts: each side's share, from how that
-- varies between batches of rounds, and the row's part of the error of the whole difference.

local policy = require "pcrun.verb.bench.policy"
local storage = require "pcrun.profile.storage"
local student = require "pcrun.statistics.student"
local tables = require "pcrun.base.tables"

local division = {}

---What a case keeps of its sampled rounds, beside its `profile`.
---@class pcrun.Sampled
---@field value string the name of what is divided
---@field amount number of that, for an iteration, that the samples stand for
---@field error number? the standard error of that, less the baseline's amount
---@field spread number? how far the counted runs lay apart, if one whole run stands for them
---@field edges integer[] when each batch ends, in the samples' time; none if the profile is exact
---@field alpha number

---Some samples of one batch of one side.
---@class pcrun.Part
---@field side 1|2 the old or the new
---@field batch integer
---@field weight integer
---@field samples integer
---@field [any] any its keys, and what the view makes of them

---@class pcrun.Cause
---@field name string
---@field before number for an iteration
---@field after number
---@field change { value: number, low: number?, high: number?, verdict: string }
---@field [string] any what the view's rows have

---@class pcrun.Division
---@field cases pcrun.Case[] the old and the new
---@field models pcrun.Model[]
---@field package totals { weight: integer, samples: integer, [integer]: integer }[] by batch too
---@field package threshold number below which a change is none
local Division = {}
Division.__index = Division

---Calls `visit` with a filter for each batch of one side.
---@param side integer
---@param visit fun(batch: integer, from: integer?, to: integer?)
function Division:each_batch(side, visit)
  local edges = self.cases[side].sampled.edges
  for batch = 1, math.max(1, #edges) do
    visit(batch, edges[batch - 1], edges[batch + 1] and edges[batch])
  end
end

---Each side's and batch's rows from C, with these views' keys.
---@param views string[]
---@return pcrun.Part[]
function Division:parts(views)
  local parts = {}
  for side, model in ipairs(self.models) do
    self:each_batch(side, function(batch, from, to)
      local slice = model:slice { from = from, to = to }
      local _ <close> = slice.core
      for _, row in ipairs(slice:totals(views, 1)) do
        if row.own.weight > 0 then
          row.side, row.batch, row.weight, row.samples =
            side, batch, row.own.weight, row.own.samples
          table.insert(parts, row)
        end
      end
    end)
  end
  return parts
end

---What a part stands for, in an iteration.
---@param part pcrun.Part
---@return number
function Division:cost(part)
  return part.weight * self.cases[part.side].sampled.amount / self.totals[part.side].weight
end

---@package
---@param side integer
---@param parts pcrun.Part[]
---@return number share
---@return number variance
function Division:share(side, parts)
  local total, weights, weight, samples = self.totals[side], {}, 0, 0
  for _, part in ipairs(parts) do
    if part.side == side then
      weights[part.batch] = (weights[part.batch] or 0) + part.weight
      weight, samples = weight + part.weight, samples + part.samples
    end
  end
  if total.weight == 0 or total.samples == 0 then
    return weight / math.max(1, total.weight), 0
  end
  local share, squares = weight / total.weight, 0
  for batch, whole in ipairs(total) do
    squares = squares + ((weights[batch] or 0) - share * whole) ^ 2
  end
  -- A few batches can agree by luck, so it is never taken for less than that of independent draws.
  local chance = (samples + 1) / (total.samples + 2)
  local least = total.samples == total.weight and 0 or chance * (1 - chance) / total.samples
  return share,
    math.max(least, squares * #total / math.max(1, #total - 1) / (1.0 * total.weight) ^ 2)
end

---Where every event is a sample, those that were lost may all be from the place that floods.
---@package
---@param side integer
---@return number at most, of an iteration
function Division:lost(side)
  local case, total = self.cases[side], self.totals[side]
  local lost = total.samples == total.weight and case.profile.lost or 0
  return case.sampled.amount * lost / math.max(1, lost + total.samples)
end

---@package
---@param value number
---@param reach number?
---@return table
function Division:judged(value, reach)
  local low, high, verdict = reach and value - reach, reach and value + reach, "unclear"
  if low and high and math.max(-low, high) <= self.threshold then
    verdict = "same"
  elseif low and low > self.threshold then
    verdict = "higher"
  elseif high and high < -self.threshold then
    verdict = "lower"
  end
  return { value = value, low = low, high = high, verdict = verdict }
end

---Gives a row its figures.
---@param row table
---@param parts pcrun.Part[]
---@param among integer how many rows are judged at once
---@return pcrun.Cause
function Division:estimate(row, parts, among)
  local old, new = self.cases[1].sampled, self.cases[2].sampled
  local old_share, old_variance = self:share(1, parts)
  local new_share, new_variance = self:share(2, parts)
  row.before, row.after = old_share * old.amount, new_share * new.amount
  local freedom, reach = #self.totals[1] + #self.totals[2] - 2, nil
  if not new.edges[1] then
    reach = (old.spread or 0) + (new.spread or 0)
  elseif new.error and math.min(#self.totals[1], #self.totals[2]) > 1 then
    local variance = old.amount ^ 2 * old_variance + new.amount ^ 2 * new_variance
    variance = variance + (math.max(old_share, new_share) * new.error) ^ 2
    reach = student.critical(new.alpha / among, freedom) * math.sqrt(variance)
    reach = reach + self:lost(1) + self:lost(2)
  end
  row.change = self:judged(row.after - row.before, reach)
  return row
end

---@param a pcrun.Cause
---@param b pcrun.Cause
---@return boolean
function division.is_larger(a, b)
  local left, right = math.abs(a.change.value), math.abs(b.change.value)
  return left > right or left == right and a.name < b.name
end

---The rows that the parts fall in, the largest change first.
---@param parts pcrun.Part[]
---@param place fun(part: any): string?, table? a key, and the first fields of its row
---@return pcrun.Cause[]
---@return table<pcrun.Cause, pcrun.Part[]>
function Division:rows(parts, place)
  local groups, keys, rows, parts_of = {}, {}, {}, {}
  for _, part in ipairs(parts) do
    local key, row = place(part)
    if key and not groups[key] then
      groups[key], keys[#keys + 1] = {}, key
    end
    if key then
      -- The new build names the row, if it has it.
      local group = groups[key]
      group.row = (not group.row or part.side > group[#group].side) and row or group.row
      table.insert(group, part)
    end
  end
  for index, key in ipairs(keys) do
    rows[index] = self:estimate(groups[key].row, groups[key], #keys)
    parts_of[rows[index]] = groups[key]
  end
  table.sort(rows, division.is_larger)
  return rows, parts_of
end

---@param result { threshold: number? }
---@param old pcrun.Case
---@param new pcrun.Case
---@return pcrun.Division
function division.new(result, old, new)
  local self = setmetatable({ cases = { old, new }, totals = {} }, Division)
  self.models = tables.map(tables.column(self.cases, "profile"), storage.model)
  self.threshold = (result.threshold or policy.THRESHOLD) * (old:get(old.sampled.value) or 0)
  for side = 1, 2 do
    self.totals[side] = { weight = 0, samples = 0 }
    self:each_batch(side, function(batch)
      self.totals[side][batch] = 0
    end)
  end
  for _, part in ipairs(self:parts {}) do
    local total = self.totals[part.side]
    total[part.batch] = part.weight
    total.weight, total.samples = total.weight + part.weight, total.samples + part.samples
  end
  return self
end

return division
