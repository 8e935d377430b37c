-- result:causes: how a case's difference from its baseline divides among the rows of a view.

local code = require "pcrun.verb.bench.explain.code"
local division = require "pcrun.verb.bench.explain.division"
local errors = require "pcrun.base.errors"
local function_names = require "pcrun.base.function-names"
local labels = require "pcrun.result.labels"
local pairing = require "pcrun.profile.pairing"
local tables = require "pcrun.base.tables"
local view_names = require("pcrun.profile.rows").view_names

local causes = {}

---@type table<string, fun(matched: pcrun.Code, part: pcrun.CodePart): string, table>
local OF_CODE = {
  ["function"] = function(matched, part)
    return code.function_row(matched:holder(part.spot))
  end,
  inlined = function(_, part)
    return code.function_row(part.spot.within)
  end,
  line = function(matched, part)
    return matched:line_row(part.spot, part.side)
  end,
  origin = function(matched, part)
    return matched:line_row(part.origin, part.side)
  end,
}

---The user's line whose calls of a row have changed most in the way that the row has.
---@param matched pcrun.Code
---@param row pcrun.Cause
---@param parts pcrun.CodePart[]
---@return pcrun.Cause?
local function origin_of(matched, row, parts)
  local origins = matched.division:rows(parts, function(part)
    return part.called and OF_CODE.origin(matched, part), select(2, OF_CODE.origin(matched, part))
  end)
  return tables.filter(origins, function(origin)
    return origin.change.value * row.change.value > 0
  end)[1]
end

---@param matched pcrun.Code
---@param view string
---@return pcrun.Cause[]
local function of_code(matched, view)
  local rows, parts_of = matched.division:rows(matched.parts, function(part)
    return OF_CODE[view](matched, part)
  end)
  for _, row in ipairs(rows) do
    local is_clear = row.change.verdict == "higher" or row.change.verdict == "lower"
    local origin = is_clear and view ~= "origin" and origin_of(matched, row, parts_of[row])
    row.origin = origin and { symbol = origin.symbol, file = origin.file, line = origin.line }
      or nil
  end
  return rows
end

---Objects that only one side has are its build, whatever they are called.
---@param sides pcrun.Row[][]
---@param keys table<pcrun.Row, string>
local function join_builds(sides, keys)
  local present = tables.map(sides, function(rows)
    return tables.positions(tables.map(rows, function(row)
      return keys[row]
    end))
  end)
  for side, rows in ipairs(sides) do
    for _, row in ipairs(rows) do
      local is_system = row.name:find "^/usr/lib" or row.name:find "^%["
      keys[row] = (is_system or present[3 - side][keys[row]]) and keys[row] or "the build"
    end
  end
end

---@param divided pcrun.Division
---@param views string[]
---@return pcrun.Cause[]
local function of_views(divided, views)
  local sides, parts = { {}, {} }, {}
  for side, case in ipairs(divided.cases) do
    divided:each_batch(side, function(batch, from, to)
      local filter = { from = from and from .. "ns", to = to and to .. "ns", totals = false }
      for _, row in ipairs(case.profile:by(views, filter)) do
        for _, each in ipairs(tables.append({ row }, row.by)) do
          each.name = function_names.plain(each.name)
        end
        table.insert(sides[side], row)
        table.insert(
          parts,
          { row, side = side, batch = batch, weight = row.weight, samples = row.samples }
        )
      end
    end)
  end
  local keys = pairing.keys(sides, views)
  if table.concat(views) == "object" then
    join_builds(sides, keys)
  end
  return (
    divided:rows(parts, function(part)
      return keys[part[1]], pairing.names(part[1])
    end)
  )
end

---@param result pcrun.Result
---@param selector pcrun.Selector?
---@return pcrun.Case
local function case_of(result, selector)
  local explained = tables.filter(result.cases, function(case)
    return case.sampled and case.baseline and result.cases[case.baseline].sampled
  end)
  local case = selector == nil and #explained == 1 and explained[1]
  if not explained[1] then
    errors.raise "this comparison has no causes; run it with explain = true, or with pcrun why"
  end
  case = case or result:case(selector)
  if not tables.positions(explained)[case] then
    local why = case.error or case.baseline and "it was not sampled" or "it has no baseline"
    errors.raise("%s has no causes: %s", labels.case(case), why)
  end
  return case
end

---@param result pcrun.Result
---@param view string|string[]
---@param selector pcrun.Selector?
---@return pcrun.Cause[] rows with `unexplained`, the part of the difference that no row has
function causes.of(result, view, selector)
  local views, new = view_names(view), case_of(result, selector)
  if tables.positions(views).time then
    errors.raise "rounds have no common time, so there are no causes by time"
  end
  local old = result.cases[new.baseline]
  local divided = division.new(result, old, new)
  local rows = #views == 1
      and OF_CODE[views[1]]
      and of_code(code.new(divided, new.explanation and new.explanation.diffs), views[1])
    or of_views(divided, views)
  local difference = new:get(new.sampled.value) - old:get(new.sampled.value)
  return tables.merge(
    rows,
    { unexplained = difference - (new.sampled.amount - old.sampled.amount) }
  )
end

return causes
