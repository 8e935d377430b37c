-- pc.annotate: a function's instructions and source lines, each with its share of a profile.

local accuracy = require "pcrun.report.annotation.accuracy"
local binaries = require "pcrun.report.annotation.binaries"
local choose = require "pcrun.report.annotation.choose"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local filters = require "pcrun.profile.filter"
local join = require "pcrun.report.annotation.join"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

local annotation = {}

---@class pcrun.AnnotateOptions: pcrun.Filter
---@field binary string|string[]? files that stand in for those that ran
---@field source string|string[]? where sources are now: a folder, or OLD=NEW
---@field intel boolean? Intel's syntax, on x86-64
---@field top integer? how many functions at most; 0 for all
---@field hottest integer? without a symbol, how many functions to take; 1 by default
---@field debuginfod boolean?

local OPTIONS = {
  binary = "string|table",
  source = "string|table",
  intel = "boolean",
  top = "number",
  hottest = "number",
  debuginfod = "boolean",
}

local MOST_FUNCTIONS = 10

---@param given pcrun.AnnotateOptions
---@return pcrun.AnnotateOptions own
---@return pcrun.Filter
local function split_options(given)
  if type(given) ~= "table" then
    errors.raise("pc.annotate takes its options as a table, not %s", errors.describe(given))
  end
  local own, filter = {}, {}
  for name, value in pairs(given) do
    (OPTIONS[name] and own or filter)[name] = value
  end
  errors.check_options("pc.annotate", own, OPTIONS)
  own.top = errors.check_integer("top", own.top or MOST_FUNCTIONS, 0)
  own.hottest = errors.check_integer("hottest", own.hottest or 1, 1)
  for _, folder in ipairs(tables.listed(own.source)) do
    local path = folder:gsub("^[^=]*=", "")
    if (core.file_status(path) or {}).kind ~= "folder" then
      errors.raise("%s: '%s' is not a folder", errors.option "source", path)
    end
  end
  return own, filter
end

---The hottest functions whose files are there, or else the hottest of all.
---@param joining pcrun.Joining
---@param filter pcrun.Filter
---@return pcrun.Candidate[]
---@return table[] others
local function hottest(joining, filter)
  local profile = joining.profile
  local rows, problems, chosen = choose.functions(profile, filter), {}, {}
  for _, row in ipairs(rows) do
    if not problems[row.object] then
      local candidates = choose.copies(profile, filter, row)
      problems[row.object] = select(2, join.binary_of(joining, candidates[1]))
    end
    if not problems[row.object] then
      table.insert(chosen, row)
    end
    if #chosen == joining.options.hottest then
      break
    end
  end
  chosen[1] = chosen[1] or rows[1]
  local is_chosen, candidates = tables.positions(chosen), {}
  for _, row in ipairs(chosen) do
    tables.append(candidates, choose.copies(profile, filter, row))
  end
  local others = tables.map(rows, function(row)
    local other = { name = row.name, object = row.object, share = row.share }
    other.problem = problems[row.object]
    return not is_chosen[row] and other or nil
  end)
  return candidates, others
end

---@param profile pcrun.Profile
---@param symbol string? by default, the hottest function whose code can be read
---@param options pcrun.AnnotateOptions?
---@return pcrun.Annotation
function annotation.of(profile, symbol, options)
  if not result.is(profile) or profile.kind ~= "profile" then
    errors.raise("pc.annotate takes a profile, not %s", errors.describe(profile))
  elseif profile.baseline then
    errors.raise "a difference of profiles cannot be annotated; annotate each of the two"
  elseif symbol ~= nil and type(symbol) ~= "string" then
    errors.raise("pc.annotate takes a function's name or nil, not %s", errors.describe(symbol))
  end
  local own, filter = split_options(options or {})
  symbol, filter.symbol = symbol or filter.symbol, nil
  local choice = filters.apply(profile, filter)
  local symbols <close> = core.symbols { debuginfod = own.debuginfod }
  local joining = { profile = profile, options = own, weight = choice.weight, symbols = symbols }
  joining.find_binary = binaries.finder(profile, tables.listed(own.binary))

  local candidates, others
  if symbol then
    candidates, others = choose.named(profile, choice.whole, filter, symbol), {}
  else
    candidates, others = hottest(joining, filter)
  end
  local functions, left_out = {}, {}
  for index, candidate in ipairs(candidates) do
    if own.top == 0 or index <= own.top then
      functions[index] = join.annotated(joining, candidate)
    else
      local holder, share = candidate.holder, candidate.weight / choice.weight
      table.insert(left_out, { name = holder.symbol, object = holder.object, share = share })
    end
  end
  local trigger = profile.triggers[choice.trigger]
  return {
    on = trigger and trigger.name or "",
    weight = choice.weight,
    functions = functions,
    others = tables.append(left_out, others),
    accuracy = trigger and accuracy(profile, trigger) or "",
  }
end

return annotation
