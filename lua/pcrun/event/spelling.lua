-- The message for a name that means nothing.

local builtin = require "pcrun.metric.builtin"
local errors = require "pcrun.errors"
local generic = require "pcrun.event.generic"
local resolve = require "pcrun.event.resolve"
local syntax = require "pcrun.event.syntax"

local spelling = {}

---@param pmus pcrun.Pmus
---@param known string[] which this adds to
---@return string[]
local function known_names(pmus, known)
  for _, symbol in ipairs(generic.all()) do
    known[#known + 1] = symbol.name
    known[#known + 1] = symbol.alias
  end
  for _, metric in ipairs(builtin.all) do
    known[#known + 1] = metric.name
  end
  for _, set in ipairs(require "pcrun.event.builtin") do
    known[#known + 1] = "@" .. set.name
  end
  for _, pmu in ipairs(pmus:all()) do
    local aliases = pmu:names "events"
    table.move(aliases, 1, #aliases, #known + 1, known)
  end
  return known
end

---@param pmus pcrun.Pmus
---@param node pcrun.EventNode
---@param own string[] the names that the set itself gives
---@param metric string? the one whose formula holds the name
function spelling.unknown(pmus, node, own, metric)
  local name = table.concat(resolve.split(node), ":")
  local known = known_names(pmus, own)
  local nearest = errors.nearest(name, known)
  local hint = nearest and ("did you mean '%s'?"):format(nearest) or "'pcrun list' shows the names"
  local place = metric and (" in the formula of '%s'"):format(metric) or ""
  errors.raise("unknown event %s%s; %s", syntax.quote(name), place, hint)
end

return spelling
