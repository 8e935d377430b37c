-- What stands between slashes: config words, a PMU's fields and aliases, and an event's settings.

local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local generic = require "pcrun.event.generic"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local terms = {}

local WORDS = { config = true, config1 = true, config2 = true, config3 = true }
local SETTINGS = { name = "name", period = "period", freq = "frequency", filter = "filter" }

---perf's terms that mean nothing here, and what to use in their place.
local REFUSED = {
  ["call-graph"] = "ask the sampler for stacks",
  ["max-stack"] = "ask the sampler for stacks",
  ["stack-size"] = "ask the sampler for stacks",
  inherit = "use the option 'inherit'",
  ["no-inherit"] = "use the option 'inherit'",
  cpu = "use the option 'cpus'",
  ["metric-id"] = "use the term 'name'",
  branch_type = false,
  time = false,
  nr = false,
  overwrite = false,
  ["no-overwrite"] = false,
  percore = false,
  ["aux-output"] = false,
  ["aux-action"] = false,
  ["aux-sample-size"] = false,
}

---Sizes are bytes in all of pcrun's data.
local BYTES = { Bytes = 1, KiB = 1 << 10, MiB = 1 << 20, GiB = 1 << 30 }

---@param term pcrun.Term
---@param owner string
---@return integer
local function number_of(term, owner)
  local number = units.parse_unsigned(term.value or "1")
  if not number then
    errors.raise("%s: '%s' takes a number of up to 64 bits, not '%s'", owner, term.key, term.value)
  end
  return number --[[@as integer]]
end

---Splits an event's terms into its settings, as fields of an event, and those that encode it.
---@param node pcrun.EventNode
---@return { name: string?, period: integer?, frequency: integer?, filter: string? } settings
---@return pcrun.Term[] rest
function terms.split(node)
  local settings, rest, seen = {}, {}, {}
  for _, term in ipairs(node.terms or {}) do
    local key = term.key:lower()
    if seen[key] then
      errors.raise("%s: the term '%s' is given twice", node.text, term.key)
    end
    seen[key] = true
    local remedy = REFUSED[key]
    if remedy ~= nil or key:find "^@" then
      local advice = remedy and "; " .. remedy or ""
      errors.raise("%s: the term '%s' is not supported%s", node.text, term.key, advice)
    end
    if not SETTINGS[key] then
      rest[#rest + 1] = term
    elseif not term.value or term.value == "" then
      errors.raise("%s: the term '%s' needs a value", node.text, term.key)
    elseif key == "name" or key == "filter" then
      settings[key] = term.value
    elseif number_of(term, node.text) <= 0 then
      errors.raise("%s: '%s' must be from 1 to 2^63 - 1", node.text, term.key)
    else
      settings[SETTINGS[key]] = number_of(term, node.text)
    end
  end
  if settings.period and settings.frequency then
    errors.raise("%s: give 'period' or 'freq', not both", node.text)
  end
  return settings, rest
end

---@param term pcrun.Term
---@param owner string
---@param pmu pcrun.Pmu?
function terms.refuse(term, owner, pmu)
  local known = tables.keys(SETTINGS)
  if pmu then
    tables.append(known, pmu:names "format", pmu:names "events", tables.keys(WORDS))
  end
  errors.raise("%s: unknown term '%s'%s", owner, term.key, errors.hint(term.key, known))
end

---@param pmu pcrun.Pmu
---@param key string
---@return string?
local function format_of(pmu, key)
  return WORDS[key:lower()] and key:lower() .. ":0-63" or (pmu:read("format", key))
end

---Spreads a value over the bit ranges of a format such as "config:0-7,32-35", low bits first.
---@param attr table
---@param pmu pcrun.Pmu
---@param term pcrun.Term
---@param owner string
local function fill(attr, pmu, term, owner)
  local format = format_of(pmu, term.key) or ""
  local word, ranges = format:match "^(%w+):(.*)"
  if not WORDS[word] then
    errors.raise("%s: the kernel's format '%s' for '%s' is not supported", owner, format, term.key)
  end
  local rest, bits = number_of(term, owner), 0
  for low, high in ranges:gmatch "(%d+)%-?(%d*)" do
    local width = (tonumber(high) or tonumber(low)) - tonumber(low) + 1
    local mask = ~(-1 << width) << tonumber(low)
    attr[word] = (attr[word] or 0) & ~mask | rest << tonumber(low) & mask
    rest, bits = rest >> width, bits + width
  end
  if rest ~= 0 then
    errors.raise("%s: '%s' is at most 0x%x, not %s", owner, term.key, ~(-1 << bits), term.value)
  end
end

---@param pmus pcrun.Pmus
---@param pmu pcrun.Pmu
---@param name string
---@return pcrun.Encoding?
local function vendor_encoding(pmus, pmu, name)
  local fields = require("pcrun.event.vendor").encode(pmus, name, "")
  local encodings = fields and fields.encodings or {}
  for _, encoding in ipairs(encodings) do
    if encoding.pmu == pmu.name then
      return encoding
    end
  end
end

---@param pmus pcrun.Pmus
---@param pmu pcrun.Pmu
---@param name string
---@return pcrun.Term[]? fields of that event in the vendors' tables
---@return pcrun.TableRow? row
local function tabled(pmus, pmu, name)
  local events = require "pcrun.event.table-events"
  local row = events.row(pmus, pmu, name)
  return row and events.terms(pmu, row), row
end

---What a term is to a PMU, or nothing if the PMU does not know it.
---@param pmus pcrun.Pmus
---@param pmu pcrun.Pmu
---@param term pcrun.Term
---@return "word"|"field"|"alias"|"raw"|"generic"|"tabled"|"vendor"?
function terms.role(pmus, pmu, term)
  if format_of(pmu, term.key) then
    return WORDS[term.key:lower()] and "word" or "field"
  elseif term.value and term.value ~= "1" then
    return nil
  elseif pmu:read("events", term.key) then
    return "alias"
  elseif term.key:find "^r%x+$" or term.key:find "^r0x%x+$" then
    return "raw"
  end
  local symbol = pmu.class == "core" and generic.find(term.key)
  if symbol then
    return symbol.type and symbol.type ~= generic.SOFTWARE and "generic" or nil
  end
  return tabled(pmus, pmu, term.key) and "tabled"
    or vendor_encoding(pmus, pmu, term.key) and "vendor"
end

---@param scale number?
---@param unit string?
---@return { unit: string?, scale: number? } traits as fields of an event
function terms.traits(scale, unit)
  if BYTES[unit] then
    unit, scale = "B", (scale or 1) * BYTES[unit]
  end
  return {
    unit = unit ~= "" and unit or nil,
    scale = scale ~= 1 and scale and (math.tointeger(scale) or scale) or nil,
  }
end

---@param path string of an alias
---@return table traits as fields of an event
local function traits_of(path)
  local scale, unit = tonumber(files.line(path .. ".scale") or ""), files.line(path .. ".unit")
  local snapshot = files.line(path .. ".snapshot") == "1" or nil
  return tables.merge(terms.traits(scale, unit), { snapshot = snapshot })
end

---Sets the fields of an alias, but for those that it leaves to the user.
---@param attr pcrun.Attr
---@param pmu pcrun.Pmu
---@param alias string
---@param fields pcrun.Term[] the user's
---@param owner string
---@return table traits as fields of an event
local function fill_alias(attr, pmu, alias, fields, owner)
  local text, path = pmu:read("events", alias)
  local is_given = {}
  for _, term in ipairs(fields) do
    is_given[term.key:lower()] = true
  end
  for key, value in assert(text):gmatch "([^,=%s]+)=?([^,%s]*)" do
    if value == "?" and not is_given[key] then
      errors.raise("%s needs a value for '%s', as in %s/%s,%s=1/", owner, key, pmu.name, alias, key)
    elseif value ~= "?" and not SETTINGS[key] then
      fill(attr, pmu, { key = key, value = value ~= "" and value or nil }, owner)
    end
  end
  return traits_of(path)
end

---Encodes terms that all have a role on `pmu`. At most one names an event, and fields then
---replace its bits.
---@param pmus pcrun.Pmus
---@param pmu pcrun.Pmu
---@param given pcrun.Term[]
---@param owner string
---@return pcrun.Encoding encoding
---@return table traits as fields of an event
function terms.encode(pmus, pmu, given, owner)
  local fields, base, base_role = {}, "", nil
  for _, term in ipairs(given) do
    local role = terms.role(pmus, pmu, term)
    if role == "word" or role == "field" then
      table.insert(fields, role == "word" and 1 or #fields + 1, term)
    elseif base_role then
      errors.raise("%s names two events, '%s' and '%s'; count them apart", owner, base, term.key)
    else
      base, base_role = term.key, role
    end
  end

  local encoding, traits = pmu:encoding { type = pmu.type, config = 0 }, {}
  if base_role == "raw" then
    local value = base:gsub("^r0x", "r"):gsub("^r", "0x")
    fill(encoding.attr, pmu, { key = "config", value = value }, owner)
    traits.warning = require("pcrun.event.warnings").of_raw_code(base)
  elseif base_role == "alias" then
    traits = fill_alias(encoding.attr, pmu, base, fields, owner)
  elseif base_role == "tabled" then
    local own, row = tabled(pmus, pmu, base)
    fields = tables.append({}, own, fields)
    traits = terms.traits(require("pcrun.event.cpu-tables").scale_of(assert(row)))
  elseif base_role == "vendor" then
    encoding = assert(vendor_encoding(pmus, pmu, base))
  elseif base_role == "generic" and fields[1] then
    errors.raise("%s: the generic event '%s' has no field '%s'", owner, base, fields[1].key)
  elseif base_role == "generic" then
    local symbol = assert(generic.find(base))
    encoding = pmus:encode(symbol.type, symbol.config, pmu)[1]
  end
  for _, term in ipairs(fields) do
    fill(encoding.attr, pmu, term, owner)
  end
  return encoding, traits
end

return terms
