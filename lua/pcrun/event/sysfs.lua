-- Events that name a PMU, as in pmu/terms/, or only one of its aliases.

local errors = require "pcrun.base.errors"
local glob = require "pcrun.event.glob"
local tables = require "pcrun.base.tables"
local terms = require "pcrun.event.terms"

local sysfs = {}

---PMUs that other machines have. To name one is no misspelling, so a script runs anywhere.
local ELSEWHERE = [[
  cpu cpu_core cpu_atom cpu_lowpower msr power power_core uncore_* cstate_* intel_* i915* amd_*
  ibs_fetch ibs_op armv[789]_* arm_* apple_* hisi_* smmuv3_* nvidia_* kprobe uprobe
]]

---A PMU's name without the number that tells it from its siblings.
---@param name string
---@return string
function sysfs.family(name)
  return name:match "^(.+)_%d%x*$" or name:match "^(.+)_%x%x%x%x%x+$" or name
end

---@param pmus pcrun.Pmus
---@param word string a name, a family or a glob, with or without "uncore_"
---@return string[]
local function matching(pmus, word)
  if not glob.is_pattern(word) and pmus:get(word) then
    return { word }
  end
  local matches = glob.matcher(word)
  return tables.filter(pmus:names(), function(name)
    local short = name:gsub("^uncore_", "")
    local family, short_family = sysfs.family(name), sysfs.family(short)
    return matches(name) or matches(short) or matches(family) or matches(short_family)
  end)
end

---@param pmus pcrun.Pmus
---@param found pcrun.Pmu[]
---@param given pcrun.Term[]
---@param owner string
---@return table fields of an event
local function encode(pmus, found, given, owner)
  local fields, encodings = {}, {}
  for index, pmu in ipairs(found) do
    local encoding, traits = terms.encode(pmus, pmu, given, owner)
    fields, encodings[index] = index == 1 and traits or fields, encoding
    local is_alike = traits.unit == fields.unit and traits.scale == fields.scale
    if not is_alike or pmu.class ~= found[1].class then
      local format = "%s: the counts of %s and %s cannot be added; name one of them"
      errors.raise(format, owner, found[1].name, pmu.name)
    end
  end
  fields.encodings = encodings
  return fields
end

---@param pmus pcrun.Pmus
---@param word string
---@return string? reason
local function absence(pmus, word)
  for pattern in ELSEWHERE:gmatch "%S+" do
    if glob.matcher(pattern)(word) then
      local is_core, cores =
        word:find "^cpu" or word:find "^armv", tables.column(pmus:cores(), "name")
      if is_core and not cores[1] then
        return "this machine has no hardware PMU"
      end
      local others = is_core and ("; its cores have " .. table.concat(cores, " and ")) or ""
      return ("this machine has no PMU '%s'%s"):format(word, others)
    end
  end
end

---@param pmus pcrun.Pmus
---@param pmu pcrun.Pmu
---@param given pcrun.Term[]
---@return pcrun.Term? term the first that the PMU does not know
local function unknown_term(pmus, pmu, given)
  for _, term in ipairs(given) do
    if not terms.role(pmus, pmu, term) then
      return term
    end
  end
end

---The event `word/given/`, if `word` names PMUs of this machine.
---@param pmus pcrun.Pmus
---@param word string
---@param given pcrun.Term[]
---@param owner string
---@return table? fields of an event
function sysfs.on_pmu(pmus, word, given, owner)
  local names = matching(pmus, word)
  local candidates = pmus:usable(names)
  if not candidates[1] then
    return names[1] and { reason = ("every CPU of the PMU '%s' is offline"):format(word) }
  end
  local found = tables.filter(candidates, function(pmu)
    return not unknown_term(pmus, pmu, given)
  end)
  if not found[1] then
    terms.refuse(assert(unknown_term(pmus, candidates[1], given)), owner, candidates[1])
  end
  return encode(pmus, found, given, owner)
end

---The event of a PMU that this machine lacks. Raises if the name looks like a slip.
---@param pmus pcrun.Pmus
---@param word string
---@param owner string
---@return table fields of an event
function sysfs.on_absent_pmu(pmus, word, owner)
  local reason = absence(pmus, word)
  local names = tables.keys(tables.positions(tables.map(pmus:names(), sysfs.family)))
  if not reason then
    errors.raise("%s: unknown PMU '%s'%s", owner, word, errors.hint(word, names))
  end
  local is_near = word:find "^uncore_" and errors.nearest(word, names)
  return { reason = reason .. (is_near and errors.hint(word, names) or "") }
end

---The event `name` of the vendors' tables on every PMU that has it, with any further terms.
---@param pmus pcrun.Pmus
---@param name string
---@param given pcrun.Term[]
---@param owner string
---@return table? fields of an event
local function by_table(pmus, name, given, owner)
  local found, reason = require("pcrun.event.table-events").pmus_with(pmus, name)
  if not found then
    return reason and { reason = reason }
  end
  local unknown = unknown_term(pmus, found[1], given)
  if unknown then
    terms.refuse(unknown, owner, found[1])
  end
  return encode(pmus, found, { { key = name }, table.unpack(given) }, owner)
end

---The event `alias` on every PMU that has it, with any further terms. The kernel's names come
---before those of the vendors' tables.
---@param pmus pcrun.Pmus
---@param alias string
---@param given pcrun.Term[]
---@param owner string
---@return table? fields of an event
function sysfs.by_alias(pmus, alias, given, owner)
  local found = tables.filter(pmus:all(), function(pmu)
    return pmu:read("events", alias) ~= nil
  end)
  if not found[1] then
    return by_table(pmus, alias, given, owner)
  end
  for _, pmu in ipairs(found) do
    local first, this = sysfs.family(found[1].name), sysfs.family(pmu.name)
    if first ~= this and not (pmu.class == "core" and found[1].class == "core") then
      errors.raise("'%s' is ambiguous: write %s/%s/ or %s/%s/", alias, first, alias, this, alias)
    end
    local unknown = unknown_term(pmus, pmu, given)
    if unknown then
      terms.refuse(unknown, owner, pmu)
    end
  end
  return encode(pmus, found, { { key = alias }, table.unpack(given) }, owner)
end

return sysfs
