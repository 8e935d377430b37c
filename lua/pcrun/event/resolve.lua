-- Gives one parsed event its meaning on one machine.

local errors = require "pcrun.base.errors"
local generic = require "pcrun.event.generic"
local modifiers = require "pcrun.event.modifiers"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local resolve = {}

---An absent field is zero. A breakpoint has its address in config1 and its length in config2.
---@class pcrun.Attr
---@field type integer
---@field config integer
---@field config1 integer?
---@field config2 integer?
---@field config3 integer?
---@field probed string? a probe's file or kernel function, which config1 is to point to
---@field filter string?
---@field bp_type integer?
---@field precise_ip integer?
---@field exclude_user boolean?
---@field exclude_kernel boolean?
---@field exclude_hv boolean?
---@field exclude_idle boolean?
---@field exclude_host boolean?
---@field exclude_guest boolean?

---@class pcrun.Encoding
---@field pmu string
---@field class pcrun.PmuClass
---@field cpus integer[]?
---@field attr pcrun.Attr

---@class pcrun.Event
---@field is_event true
---@field name string as written
---@field is_renamed boolean? by a `name` term
---@field key string equal for events that count the same thing
---@field source "perf"|"clock"|"wall"|"rusage"|"variable"|"amount"|"heap"
---@field encodings pcrun.Encoding[] one for each PMU, whose counts are added; may be empty
---@field generic string? the usual name of an event that every machine names alike
---@field synonym_of "instructions"|"branches"|nil for another spelling of one of those
---@field warning string? why it may not be what was meant
---@field unsupported { status: string, reason: string }? known without opening it
---@field optional boolean? it came from a built-in set
---@field unit string?
---@field scale number? multiplies the raw count
---@field snapshot boolean?
---@field modifiers string? its own and its group's
---@field chose_levels boolean?
---@field chose_guest boolean?
---@field leads boolean? the kernel wants it first in its group
---@field leader pcrun.Event? the one that it opens only behind
---@field pinned boolean?
---@field exclusive boolean?
---@field max_precision boolean?
---@field leader_sampling boolean?
---@field period integer?
---@field frequency integer?
---@field tracepoint string?
---@field probe "call"|"return"|nil
---@field filter string? of a tracepoint or a probe, in the kernel's syntax
---@field is_wall boolean? a clock that stands for wall-clock among a sampler's triggers
---@field locate (fun(library: pcrun.Loaded?): integer?, string?)? gives a variable's address

local ATTR_KEYS = { "type", "config", "config1", "config2", "config3", "bp_type" }

---@param pmus pcrun.Pmus
---@param symbol pcrun.Generic
---@return table fields
local function from_generic(pmus, symbol)
  return {
    generic = symbol.name,
    unit = symbol.unit,
    source = symbol.source,
    encodings = symbol.type and pmus:encode(symbol.type, symbol.config),
  }
end

---@param pmus pcrun.Pmus
---@param type_text string
---@param config_text string
---@param owner string
---@return table fields
local function from_numbers(pmus, type_text, config_text, owner)
  local type, config = units.parse_unsigned(type_text), units.parse_unsigned(config_text)
  if not type or not config or type >> 32 ~= 0 then
    errors.raise("%s: expected a 32-bit type and a 64-bit config, in decimal or as 0x...", owner)
  end
  ---@cast type integer
  ---@cast config integer
  local symbol = generic.at(type, config)
  if symbol then
    return from_generic(pmus, symbol)
  end
  local attr = { type = type, config = config }
  local is_generic = type == generic.HARDWARE or type == generic.CACHE
  local pmu_type = is_generic and config >> 32 or type
  if type <= generic.BREAKPOINT and not (is_generic and pmu_type ~= 0) then
    return { encodings = pmus:encode(type, config) }
  end
  for _, pmu in ipairs(pmus:all()) do
    if pmu.type == pmu_type then
      return { encodings = { pmu:encoding(attr) } }
    end
  end
  return { reason = ("this machine has no PMU of type %d"):format(pmu_type) }
end

---@param pmus pcrun.Pmus
---@param name string
---@param node pcrun.EventNode
---@return table? fields
local function from_vendor(pmus, name, node)
  local letters = node.terms and "" or select(2, resolve.split(node))
  return require("pcrun.event.vendor").encode(pmus, name, letters)
    or require("pcrun.event.spelling").foreign_event(pmus, name)
end

---A name of two words is a tracepoint, or else a vendor's event and mask.
---@param pmus pcrun.Pmus
---@param node pcrun.EventNode
---@param first string
---@param second string
---@return table[]? fields of each event
local function from_pair(pmus, node, first, second)
  local tracepoint = require "pcrun.event.tracepoint"
  local found = tracepoint.events(pmus, first, second, node.text:sub(#first + #second + 2))
  if found[1] then
    return found
  end
  local fields = from_vendor(pmus, first .. ":" .. second, node)
    or tracepoint.missing(pmus, first, second)
  return fields and { fields }
end

---A name that needs no search of the machine.
---@param pmus pcrun.Pmus
---@param node pcrun.EventNode
---@return table? fields
local function from_fixed_name(pmus, node)
  local word = node.words[1]
  local symbol = generic.find(word)
  if symbol then
    return from_generic(pmus, symbol)
  elseif word:find "^%d$" then
    local fields = from_numbers(pmus, "0", word, word)
    fields.name = fields.generic .. node.text:sub(2)
    return fields
  elseif word:find "^[rR]%x+$" and word:find "%d" then
    return from_numbers(pmus, "4", "0x" .. word:sub(2), word)
  end
end

---The kernel has these aliases only on Intel's CPUs, and they are no slip for another name.
---@param pmus pcrun.Pmus
---@param word string
---@return table? fields
local function absent_memory_event(pmus, word)
  local name = word:lower()
  if name ~= "mem-loads" and name ~= "mem-stores" then
    return nil
  end
  return {
    reason = pmus:cores()[1] and "the kernel does not offer this event on this CPU"
      or "this machine has no hardware PMU",
  }
end

---A name that is neither fixed nor a tracepoint's.
---@param pmus pcrun.Pmus
---@param node pcrun.EventNode
---@param word string
---@param given pcrun.Term[]
---@return table? fields
---@return boolean? took_terms
local function from_machine(pmus, node, word, given)
  local sysfs = require "pcrun.event.sysfs"
  local fields = node.terms and sysfs.on_pmu(pmus, word, given, node.text)
    or sysfs.by_alias(pmus, word, given, node.text)
  if fields then
    return fields, true
  elseif word:find "^[rR]%x+$" then
    fields = from_numbers(pmus, "4", "0x" .. word:sub(2), word)
    fields.warning = require("pcrun.event.warnings").of_raw_code(word)
    return fields
  end
  fields = require("pcrun.event.topdown").absent_event(pmus, word)
    or absent_memory_event(pmus, word)
    or from_vendor(pmus, word, node)
  if not fields and given[1] then
    return sysfs.on_absent_pmu(pmus, word, node.text), true
  end
  return fields
end

---The words of an event's name, and the modifiers after them.
---@param node pcrun.EventNode
---@return string[] words
---@return string letters
function resolve.split(node)
  local words = tables.append({}, node.words)
  if not node.terms and #words > 1 and modifiers.spells(words[#words]) then
    local letters = table.remove(words)
    return words, letters
  end
  return words, node.modifiers or ""
end

---@param pmus pcrun.Pmus
---@param node pcrun.EventNode
---@param words string[]
---@param given pcrun.Term[]
---@return table[]? fields of each event; nothing if the name is unknown
---@return boolean? took_terms
local function find(pmus, node, words, given)
  local fields, took_terms
  local used = 1
  if node.probe then
    fields = require("pcrun.event.probe").encode(pmus, node.probe, node.text)
  elseif words[2] and words[1]:lower() == "mem" then
    used, fields = 3, require("pcrun.event.breakpoint").encode(pmus, words[2], words[3], node.text)
  elseif words[2] and words[1]:find "^%d[%xx]*$" and words[2]:find "^%d" then
    used, fields = 2, from_numbers(pmus, words[1], words[2], node.text)
  else
    fields = from_fixed_name(pmus, node)
  end
  if fields and words[used + 1] then
    modifiers.check(words[used + 1], node.text)
    local format = "%s: modifiers go together at the end, as in cycles:uk or cycles/period=9/uk"
    errors.raise(format, node.text)
  elseif not fields and #words == 2 and not words[1]:find "::" then
    return from_pair(pmus, node, words[1], words[2])
  elseif not fields and #words > 1 then
    fields = from_vendor(pmus, table.concat(words, ":"), node)
  elseif not fields then
    fields, took_terms = from_machine(pmus, node, words[1], given)
  end
  return fields and { fields }, took_terms
end

---@param event pcrun.Event
---@param base string tells apart events that have no encoding
---@return string
local function key_of(event, base)
  local parts = {}
  for _, encoding in ipairs(event.encodings) do
    for _, key in ipairs(ATTR_KEYS) do
      parts[#parts + 1] = ("%x"):format(encoding.attr[key] or 0)
    end
    parts[#parts + 1] = encoding.attr.probed
  end
  parts[1] = parts[1] or event.generic or event.tracepoint or base
  parts[#parts + 1] = ("%s %s %s:"):format(event.scale, event.period, event.frequency)
  parts[#parts + 1] = event.filter
  local letters = {}
  for letter in (event.modifiers or ""):gmatch "[^W]" do
    letters[letter] = (letter == "p" and letters.p or "") .. letter
  end
  for _, letter in ipairs(tables.keys(letters)) do
    parts[#parts + 1] = letters[letter]
  end
  return table.concat(parts, " ")
end

---@param event table fields, which become the event
---@param node pcrun.EventNode
---@param letters string
---@param settings table
---@return pcrun.Event
local function finish(event, node, letters, settings)
  event.is_event, event.name = true, settings.name or event.name or node.text
  event.period, event.frequency = settings.period, settings.frequency
  event.filter, event.is_renamed = settings.filter, settings.name and true
  if event.filter and not (event.tracepoint or event.probe) then
    errors.raise("%s: only a tracepoint or a probe takes a filter", node.text)
  end
  event.source, event.encodings = event.source or "perf", event.encodings or {}
  if event.reason then
    event.unsupported, event.reason = { status = "unsupported", reason = event.reason }, nil
  end
  local attr = event.encodings[1] and event.encodings[1].attr
  local symbol = attr and not event.generic and generic.at(attr.type, attr.config)
  if symbol then
    event.generic, event.unit = symbol.name, symbol.unit
  end
  if event.source == "perf" and letters ~= "" then
    event.modifiers = letters
    modifiers.apply(event, letters)
  end
  event.key = key_of(event, node.text)
  return event
end

---The events that a node stands for: several if it is a pattern of tracepoints.
---@param pmus pcrun.Pmus
---@param node pcrun.EventNode
---@param inherited string? modifiers from a group, a metric or a set
---@return pcrun.Event[]? events nothing if the name is unknown
function resolve.events(pmus, node, inherited)
  local words, letters = resolve.split(node)
  local settings, given = {}, {}
  if node.terms then
    settings, given = require("pcrun.event.terms").split(node)
  end
  modifiers.check(letters, node.text)
  local events, took_terms = find(pmus, node, words, given)
  if events and given[1] and not (took_terms or events[1].reason) then
    require("pcrun.event.terms").refuse(given[1], node.text)
  end
  for _, fields in ipairs(events or {}) do
    if fields.source and (letters ~= "" or settings.period or settings.frequency) then
      errors.raise("%s: %s is not a counter, and takes no modifiers or period", node.text, words[1])
    end
    local event = finish(fields, node, letters .. (inherited or ""), settings)
    if not event.generic and event.encodings[1] and event.encodings[1].class == "core" then
      event.synonym_of = require("pcrun.event.synonyms").find(pmus, event.encodings)
    end
  end
  return events
end

return resolve
