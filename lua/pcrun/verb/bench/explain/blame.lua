-- The causes as the report gives them: the user's own functions, each with the libraries that it
-- called, and with the cost that only moved between them taken out.

local code = require "pcrun.verb.bench.explain.code"
local division = require "pcrun.verb.bench.explain.division"
local names = require "pcrun.verb.bench.explain.names"
local tables = require "pcrun.base.tables"

local blame = {}

---@class pcrun.Blamed: pcrun.Cause
---@field lines pcrun.Cause[] the largest change first
---@field file string? of the line that changed most
---@field line integer?
---@field callees string[]? the libraries' functions that most of the change is in
---@field in_callees number? how much
---@field inlining "lost"|"gained"|nil
---@field inlined_in string? in the build that inlines it
---@field moved_with string[]? other functions whose changes are in its figures

-- A function is taken for inlined in one build only, if the shares of it that are differ by this.
local INLINING_DIFFERS = 0.5

local MOST_CALLEES, LEAST_OF_A_CALLEE = 2, 0.15

---@param row pcrun.Cause|pcrun.Entry
---@return integer? direction 1 or -1, if it clearly changed
function blame.direction(row)
  return ({ higher = 1, lower = -1 })[row.change.verdict]
end

---How one function was called in each build.
---@class pcrun.Calling
---@field total number[] by side
---@field inlined number[]
---@field hosts table<string, pcrun.MatchedFunction> what it was inlined in, by key
---@field callers table<string, true>

---@param matched pcrun.Code
---@return table<string, pcrun.Calling>
local function callings_of(matched)
  local found = {}
  for _, part in ipairs(matched.parts) do
    local spot, side = part.origin, part.side
    local each = found[spot.within.key]
      or { total = { 0, 0 }, inlined = { 0, 0 }, hosts = {}, callers = {} }
    found[spot.within.key], each.total[side] = each, each.total[side] + part.weight
    if spot.around then
      each.inlined[side] = each.inlined[side] + part.weight
      each.hosts[spot.around.within.key] = spot.around.within
    elseif part.caller and code.outermost(part.spot).within == spot.within then
      each.callers[part.caller.key] = true
    end
  end
  return found
end

---@param calling pcrun.Calling
---@return "lost"|"gained"|nil
local function inlining_of(calling)
  local total, inlined = calling.total, calling.inlined
  local fall = total[1] * total[2] > 0 and inlined[1] / total[1] - inlined[2] / total[2] or 0
  return fall > INLINING_DIFFERS and "lost" or fall < -INLINING_DIFFERS and "gained" or nil
end

---Cost can move between a function and its callers when its inlining changes, and when it is in one
---build only, having been renamed, split off or merged.
---@param callings table<string, pcrun.Calling>
---@return fun(key: string): string one key for all those between which it can
local function families_of(callings)
  local parents = {}
  local function root(key)
    return parents[key] and root(parents[key]) or key
  end
  for _, key in ipairs(tables.keys(callings)) do
    local calling = callings[key]
    if inlining_of(calling) or calling.total[1] * calling.total[2] == 0 then
      for _, other in ipairs(tables.keys(tables.merge({}, calling.hosts, calling.callers))) do
        parents[root(other)] = root(other) ~= root(key) and root(key) or nil
      end
    end
  end
  return root
end

---Joins the rows of one family if some rose and others fell, under the one that did most of what
---they did together.
---@param matched pcrun.Code
---@param family pcrun.Blamed[] clear changes, the largest first
---@param parts_of table<pcrun.Cause, pcrun.CodePart[]>
---@param among integer
---@return pcrun.Blamed[]
local function net(matched, family, parts_of, among)
  local sum, parts, directions = 0, {}, {}
  for _, row in ipairs(family) do
    sum, directions[blame.direction(row)] = sum + row.change.value, true
    tables.append(parts, parts_of[row])
  end
  if not (directions[1] and directions[-1]) then
    return family
  end
  local leader = tables.filter(family, function(row)
    return row.change.value * sum >= 0
  end)[1]
  leader.moved_with = tables.map(family, function(row)
    return row ~= leader and row.name or nil
  end)
  return { matched.division:estimate(leader, parts, among) }
end

---@param rows pcrun.Cause[]
---@param whole pcrun.Cause
---@return pcrun.Cause[] those that changed in the same way
local function along_with(rows, whole)
  return tables.filter(rows, function(row)
    return row.change.value * whole.change.value > 0
  end)
end

---@param matched pcrun.Code
---@param row pcrun.Blamed
---@param parts pcrun.CodePart[]
local function add_callees(matched, row, parts)
  local callees = matched.division:rows(parts, function(part)
    local name = part.called and names.as_called(part.called)
    return name, { name = name }
  end)
  local named, sum = {}, 0
  for _, callee in ipairs(along_with(callees, row)) do
    if #named < MOST_CALLEES and callee.change.value / row.change.value > LEAST_OF_A_CALLEE then
      sum, named[#named + 1] = sum + callee.change.value, callee.name
    end
  end
  if sum / row.change.value > 0.5 then
    row.callees, row.in_callees = named, sum / row.change.value < 1 and sum or row.change.value
  end
end

---@param matched pcrun.Code
---@param row pcrun.Blamed
---@param parts pcrun.CodePart[]
local function add_lines(matched, row, parts)
  local function line_of(part)
    return matched:line_row(part.origin, part.side)
  end
  row.lines = matched.division:rows(parts, line_of)
  local calls = tables.filter(row.callees and parts or {}, function(part)
    return part.called and names.as_called(part.called) == row.callees[1]
  end)
  local lines = calls[1] and matched.division:rows(calls, line_of) or row.lines
  local first = tables.filter(along_with(lines, row), function(line)
    return line.file
  end)[1] or {}
  row.file, row.line = first.file, first.line
end

---The clear changes, the largest first.
---@param matched pcrun.Code
---@return pcrun.Blamed[]
function blame.of(matched)
  local rows, parts_of = matched.division:rows(matched.parts, function(part)
    return code.function_row(part.origin.within)
  end)
  local callings = callings_of(matched)
  local root, families, order = families_of(callings), {}, {}
  for _, row in ipairs(tables.filter(rows, blame.direction)) do
    local key = parts_of[row][1].origin.within.key
    local host = callings[key].hosts[tables.keys(callings[key].hosts)[1]]
    row.inlining = inlining_of(callings[key])
    row.inlined_in = row.inlining and host.name
    if not families[root(key)] then
      families[root(key)], order[#order + 1] = {}, root(key)
    end
    table.insert(families[root(key)], row)
  end

  local blamed = {}
  for _, key in ipairs(order) do
    tables.append(
      blamed,
      tables.filter(net(matched, families[key], parts_of, #rows), blame.direction)
    )
  end
  table.sort(blamed, division.is_larger)
  for _, row in ipairs(blamed) do
    add_callees(matched, row, parts_of[row])
    add_lines(matched, row, parts_of[row])
  end
  return blamed
end

return blame
