-- Tells a misspelt name from the name of another CPU's event, and words the message for the first.

local builtin = require "pcrun.event.metric.builtin"
local errors = require "pcrun.base.errors"
local generic = require "pcrun.event.generic"
local modifiers = require "pcrun.event.modifiers"
local syntax = require "pcrun.event.syntax"
local tables = require "pcrun.base.tables"
local vendor = require "pcrun.event.vendor"

local spelling = {}

---@param pmus pcrun.Pmus
---@return string[]
local function usual_names(pmus)
  local known = {}
  for _, symbol in ipairs(generic.all()) do
    known[#known + 1] = symbol.name
    known[#known + 1] = symbol.alias
  end
  tables.append(known, tables.column(builtin.all, "name"))
  for _, set in ipairs(require "pcrun.event.builtin") do
    known[#known + 1] = "@" .. set.name
  end
  for _, pmu in ipairs(pmus:all()) do
    tables.append(known, pmu:names "events")
  end
  return known
end

---An event of another CPU, unless the name is more likely a slip for a usual one.
---@param pmus pcrun.Pmus
---@param name string
---@return table? fields of an event
function spelling.foreign_event(pmus, name)
  local fields = vendor.absent_event(name)
  return fields and not errors.nearest(name, usual_names(pmus)) and fields or nil
end

---@param name string
---@param known string[]
---@return string? spaced the subtraction that `name` spells
local function subtraction(name, known)
  local is_known = tables.positions(known)
  for hyphen in name:sub(1, 200):gmatch "()%-" do
    local left, right = name:sub(1, hyphen - 1), name:sub(hyphen + 1)
    if is_known[left] and (is_known[right] or tonumber(right)) then
      return left .. " - " .. right
    end
  end
end

---Why a name that is spelt like a vendor's, as tma_dram_bound and MemoryBW are, cannot be known.
---@param pmus pcrun.Pmus
---@param name string
---@return string?
local function obstacle_to(pmus, name)
  if not (name:find "^%a%w*[_.]" or name:find "^%u%l+%u") then
    return nil
  end
  local cpu_tables = require "pcrun.event.cpu-tables"
  local place, is_intels = cpu_tables.locate(pmus.root), name:lower():find "^tma_"
  if not pmus:cores()[1] then
    return "the vendors' events and metrics need a hardware PMU, and this machine has none; see"
      .. " 'pcrun doctor', or --simulate for instruction, cache and branch counts"
  elseif is_intels and not (place.id or ""):find "^GenuineIntel" then
    return "the tma_ metrics are only for Intel's CPUs; 'pcrun list vendor' shows this one's"
  end
  return not next(cpu_tables.of(pmus).events) and (place.problem or "its table is empty") or nil
end

---@param pmus pcrun.Pmus
---@param words string[] the name, split at colons
---@param own string[] the names that the set itself gives
---@param metric string? the one whose formula holds the name
function spelling.unknown(pmus, words, own, metric)
  local name, known = table.concat(words, ":"), usual_names(pmus)
  for _, other in ipairs(own) do
    if other ~= metric then
      table.insert(known, other)
    end
  end
  local spaced = metric and subtraction(name, known)
  local tabled = require("pcrun.event.cpu-tables").of(pmus)
  local nearest = errors.nearest(words[1], known)
    or errors.nearest(
      words[1],
      tables.append(tables.keys(tabled.metrics), tables.keys(tabled.events))
    )
    or errors.nearest(table.concat(words, "."), tables.column(vendor.events(), "name"))
  if not nearest and #words > 2 and #words[#words] <= 2 then
    modifiers.check(words[#words], name)
  end

  local hint, obstacle = "'pcrun list' shows the names", obstacle_to(pmus, name)
  if spaced then
    hint = ("a subtraction needs spaces: '%s'"):format(spaced)
  elseif metric and pmus:get(name) then
    hint = ("an event with slashes needs quotes: '%s/.../'"):format(name)
  elseif obstacle and name:lower():find "^tma_" then
    hint = obstacle .. (nearest and ("; or did you mean '%s'?"):format(nearest) or "")
  elseif nearest then
    hint = ("did you mean '%s'?"):format(nearest)
  elseif obstacle then
    hint = ("%s; %s"):format(hint, obstacle)
  elseif vendor.problem() then
    hint = ("%s; vendor names need libpfm4 (%s)"):format(hint, vendor.problem())
  end
  local place = metric and (" in the formula of '%s'"):format(metric) or ""
  errors.raise("unknown event %s%s; %s", syntax.quote(name), place, hint)
end

return spelling
