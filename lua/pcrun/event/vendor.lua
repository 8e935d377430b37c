-- Names from the CPU vendors' manuals, through libpfm4: EVENT:MASK:c=1, or perf's event.mask.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local generic = require "pcrun.event.generic"
local tables = require "pcrun.base.tables"

local vendor = {}

---@class pcrun.VendorPmu
---@field name string
---@field description string
---@field first_event integer
---@field is_present boolean
---@field is_core boolean

---Intel's events for its fixed counters. libpfm4 lacks them, or gives codes that not every kernel
---counts, so they become their equals, as they do in perf.
local FIXED = {
  ["inst_retired.any"] = "instruction_retired",
  ["cpu_clk_unhalted.thread"] = "unhalted_core_cycles",
  ["cpu_clk_unhalted.core"] = "unhalted_core_cycles",
  ["cpu_clk_unhalted.ref_tsc"] = "unhalted_reference_cycles",
}

---Intel's architectural code for reference cycles counts the crystal's, a hundred times fewer, up
---to Skylake. Every kernel takes the other for the fixed counter.
local CRYSTAL_CYCLES, REFERENCE_CYCLES = 0x13c, 0x300

---libpfm4's own attributes for what modifiers say here.
local LEVELS = { u = true, k = true, h = true, g = true, hv = true, mg = true, mh = true }

---@type pcrun.VendorPmu[]?, string?
local loaded, load_problem

---@return pcrun.VendorPmu[]
local function all_pmus()
  if not loaded then
    loaded, load_problem = core.vendor_pmus()
    -- Energy comes from sysfs, which also gives its scale.
    loaded = tables.filter(loaded or {}, function(pmu)
      return not pmu.name:find "rapl"
    end)
  end
  return loaded
end

---Why vendor names cannot be looked up at all, if so.
---@return string?
function vendor.problem()
  all_pmus()
  return load_problem
end

---@param pmu pcrun.VendorPmu
---@param name string
---@return table? event libpfm4's description of the event, whatever its masks
local function event_in(pmu, name)
  local index = core.vendor_find(pmu.name .. "::" .. name:match "^[^:.]*")
  return index and core.vendor_event(index)
end

---@param event table
---@param word string
---@return table?
local function attribute_of(event, word)
  for _, attribute in ipairs(event.attributes) do
    if attribute.name:lower() == word:lower() then
      return attribute
    end
  end
end

---Refuses what would be read one way by libpfm4 and another by perf.
---@param event table
---@param name string
---@param letters string the modifiers that were taken off it
local function check_attributes(event, name, letters)
  for word in name:gmatch "[:.]([^:.=]+)" do
    local attribute = attribute_of(event, word)
    if LEVELS[word:lower()] and not (attribute and attribute.is_mask) then
      errors.raise("%s: write '%s' as a modifier, at the end: u, k, h, G or H", name, word)
    end
  end
  local twin = letters ~= "" and not name:find "%." and attribute_of(event, letters)
  if twin and (twin.is_mask or not LEVELS[letters]) then
    local meant = twin.is_mask and "." .. letters or (":%s=1"):format(letters)
    local format = "%s:%s is ambiguous: write %s%s for the attribute, or %s//%s for the modifier"
    errors.raise(format, name, letters, name, meant, name, letters)
  end
end

---@param event table
---@param name string
---@param problem string
local function refuse(event, name, problem)
  local masks = {}
  for _, attribute in ipairs(event.attributes) do
    if attribute.is_mask then
      table.insert(masks, attribute.name:lower())
    end
  end
  for word in name:gmatch "[:.]([^:.=]+)" do
    if not attribute_of(event, word) then
      errors.raise("%s: unknown mask '%s'%s", name, word, errors.hint(word, masks))
    end
  end
  local choices = problem:find "mask" and "; 'pcrun list " .. event.name:lower() .. "' shows them"
  errors.raise("%s: %s%s", name, problem, choices or "")
end

---libpfm4 goes by the model, so it offers both kinds' tables where only the P-cores exist, and
---then gives the E-cores' codes the type of the P-cores' PMU.
---@param source pcrun.VendorPmu
---@param attr pcrun.Attr
---@return boolean
local function is_for_absent_cores(source, attr)
  if attr.type ~= generic.RAW or not source.description:find "E%-Core" then
    return false
  end
  return #tables.filter(all_pmus(), function(other)
    return other.is_present and other.description:find "P%-Core"
  end) > 0
end

---@param pmus pcrun.Pmus
---@param source pcrun.VendorPmu
---@param attr pcrun.Attr
---@return pcrun.Encoding[]
local function encodings_of(pmus, source, attr)
  if is_for_absent_cores(source, attr) then
    return {}
  end
  -- Intel's architectural events have the same codes on every kind of core.
  if source.is_core and (source.name == "ix86arch" or not pmus:is_hybrid()) then
    local encodings = pmus:encode(generic.RAW, attr.config)
    encodings[1].attr.config1, encodings[1].attr.config2 = attr.config1, attr.config2
    return encodings
  end
  for _, pmu in ipairs(pmus:all()) do
    if pmu.type == attr.type and (pmu.class == "core") == source.is_core then
      return { pmu:encoding(attr) }
    end
  end
  return {}
end

---@param written string
---@return pcrun.VendorPmu[] candidates
---@return string name without any "pmu::"
local function candidates_for(written)
  local prefix, name = written:match "^(.-)::(.*)"
  local candidates = tables.filter(all_pmus(), function(pmu)
    return not prefix or pmu.name == prefix:lower()
  end)
  name = name or written
  return candidates, FIXED[name:lower():gsub(":", ".")] or name
end

---An event of this CPU, on every PMU that has it: libpfm4 alone would take only the first of a
---socket's memory controllers.
---@param pmus pcrun.Pmus
---@param written string
---@param letters string the modifiers that were taken off it
---@return table? fields of an event
function vendor.encode(pmus, written, letters)
  local candidates, name = candidates_for(written)
  local encodings, is_taken, is_known, mistake = {}, {}, false, nil
  for _, source in ipairs(candidates) do
    local event = source.is_present and event_in(source, name)
    if event then
      check_attributes(event, name, letters)
      local attr, problem, is_absent = core.vendor_encode(source.name .. "::" .. name)
      is_known = is_known or attr ~= nil or is_absent
      mistake = mistake or problem and { event, written, problem }
      if attr and attr.config == CRYSTAL_CYCLES and event.name == "UNHALTED_REFERENCE_CYCLES" then
        attr.config = REFERENCE_CYCLES
      end
      local found = attr and encodings_of(pmus, source, attr) or {}
      for _, encoding in ipairs(found) do
        if not is_taken[encoding.pmu] then
          encodings[#encodings + 1], is_taken[encoding.pmu] = encoding, true
        end
      end
    end
  end
  if mistake and not is_known then
    refuse(table.unpack(mistake))
  end
  return encodings[1] and { encodings = encodings }
    or is_known and { reason = "the kernel offers no PMU that counts this event" }
    or nil
end

---An event that only other CPUs have.
---@param written string
---@return table? fields of an event
function vendor.absent_event(written)
  local candidates, name = candidates_for(written)
  for index = #candidates, 1, -1 do
    local source = candidates[index]
    if core.vendor_find(source.name .. "::" .. name) then
      return {
        reason = ("not an event of this CPU; %s, for one, has it"):format(source.description),
      }
    end
  end
end

---This CPU's events, in perf's spelling.
---@return { name: string, description: string }[]
function vendor.events()
  local rows, is_listed = {}, {}
  local function add(source, name, description)
    local attr = not is_listed[name] and core.vendor_encode(source.name .. "::" .. name)
    if attr and not is_for_absent_cores(source, attr) then
      table.insert(rows, { name = name, description = description })
      is_listed[name] = true
    end
  end
  for _, source in ipairs(all_pmus()) do
    local event = source.is_present and core.vendor_event(source.first_event)
    while event do
      local name = event.name:lower()
      add(source, name, event.description)
      for _, attribute in ipairs(event.attributes) do
        if attribute.is_mask then
          add(source, name .. "." .. attribute.name:lower(), attribute.description)
        end
      end
      event = core.vendor_event(event.next)
    end
  end
  return rows
end

return vendor
