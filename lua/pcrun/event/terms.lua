-- What stands between slashes: config words, a PMU's fields and aliases, and an event's settings.

local errors = require "pcrun.errors"
local files = require "pcrun.files"
local generic = require "pcrun.event.generic"
local grammar = require "pcrun.event.grammar"

local terms = {}

local WORDS = { config = true, config1 = true, config2 = true, config3 = true }
local SETTINGS = { name = "name", period = "period", freq = "frequency" }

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
  local number = grammar.number(term.value or "1")
  if not number then
    errors.raise("%s: '%s' takes a number of up to 64 bits, not '%s'", owner, term.key, term.value)
  end
  return number --[[@as integer]]
end

---Splits an event's terms into its settings, as fields of an event, and those that encode it.
---@param node pcrun.EventNode
---@return { name: string?, period: integer?, frequency: integer? } settings
---@return pcrun.Term[] rest
function terms.split(node)
  local settings, rest, seen = {}, {}, {}
  for _, term in ipairs(node.terms or {}) do
    local key = term.key:lower()
    if seen[key] then
      errors.raise("%s: the term '%s' is given twice", node.text, term.key)
    end
    seen[key] = true
    if not SETTINGS[key] then
      rest[#rest + 1] = term
    elseif not term.value or term.value == "" or term.value:find "%c" then
      errors.raise("%s: the term '%s' needs a value, on one line", node.text, term.key)
    elseif key == "name" then
      settings.name = term.value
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
  local remedy = REFUSED[term.key]
  if remedy ~= nil or term.key:find "^@" then
    errors.raise("%s: the term '%s' is not supported%s", owner, term.key, remedy and "; " .. remedy or "")
  end
  local known = errors.keys(SETTINGS)
  for _, names in ipairs(pmu and { pmu:names "format", pmu:names "events", errors.keys(WORDS) } or {}) do
    table.move(names, 1, #names, #known + 1, known)
  end
  errors.raise("%s: unknown term '%s'%s", owner, term.key, errors.hint(term.key, known))
end

---Spreads a value over the bit ranges of a format such as "config:0-7,32-35", low bits first.
---@param attr table<string, integer>
---@param format string
---@param term pcrun.Term
---@param owner string
local function fill(attr, format, term, owner)
  local word, ranges = format:match "^(%w+):(.*)"
  if not WORDS[word] then
    errors.raise("%s: the term '%s' sets %s, which is not supported", owner, term.key, format)
  end
  local rest, bits = number_of(term, owner), 0
  for low, high in ranges:gmatch "(%d+)%-?(%d*)" do
    local width = (tonumber(high) or tonumber(low)) - tonumber(low) + 1
    attr[word] = (attr[word] or 0) | (rest & ~(-1 << width)) << tonumber(low)
    rest, bits = rest >> width, bits + width
  end
  if rest ~= 0 then
    errors.raise("%s: '%s' is at most 0x%x, not %s", owner, term.key, ~(-1 << bits), term.value)
  end
end

---@param pmu pcrun.Pmu
---@param key string
---@return string?
local function format_of(pmu, key)
  return WORDS[key:lower()] and key:lower() .. ":0-63" or (pmu:read("format", key))
end

---What a term is to a PMU, or nothing if the PMU does not know it.
---@param pmu pcrun.Pmu
---@param term pcrun.Term
---@return "field"|"alias"|"raw"|"generic"?
function terms.role(pmu, term)
  if format_of(pmu, term.key) then
    return "field"
  elseif term.value and term.value ~= "1" then
    return nil
  elseif pmu:read("events", term.key) then
    return "alias"
  elseif term.key:find "^r%x+$" or term.key:find "^r0x%x+$" then
    return "raw"
  end
  local symbol = pmu.class == "core" and generic.find(term.key)
  return symbol and symbol.type and symbol.type ~= generic.SOFTWARE and "generic" or nil
end

---@param path string of an alias
---@return table traits as fields of an event
local function traits_of(path)
  local unit, scale = files.line(path .. ".unit"), tonumber(files.line(path .. ".scale") or "")
  if BYTES[unit] then
    unit, scale = "B", (scale or 1) * BYTES[unit]
  end
  return {
    unit = unit ~= "" and unit or nil,
    scale = scale ~= 1 and scale and (math.tointeger(scale) or scale) or nil,
    per_package = files.line(path .. ".per-pkg") == "1" or nil,
    snapshot = files.line(path .. ".snapshot") == "1" or nil,
  }
end

---Encodes terms that all have a role on `pmu`. A field that is given replaces an alias's own.
---@param pmus pcrun.Pmus
---@param pmu pcrun.Pmu
---@param given pcrun.Term[]
---@param owner string
---@return pcrun.Encoding encoding
---@return table traits as fields of an event
function terms.encode(pmus, pmu, given, owner)
  local encoding, traits = pmu:encoding { type = pmu.type, config = 0 }, {}
  local fields, is_given, base = {}, {}, nil
  for _, term in ipairs(given) do
    local role = terms.role(pmu, term)
    if role == "field" then
      fields[#fields + 1], is_given[term.key:lower()] = term, true
    elseif base then
      errors.raise("%s names two events, '%s' and '%s'; count them apart", owner, base.key, term.key)
    else
      base = { key = term.key, role = role }
    end
  end

  if base and base.role == "raw" then
    fields[#fields + 1] = { key = "config", value = base.key:gsub("^r0x", "r"):gsub("^r", "0x") }
  elseif base and base.role == "generic" then
    if fields[1] then
      errors.raise("%s: the generic event '%s' has no field '%s'", owner, base.key, fields[1].key)
    end
    local symbol = assert(generic.find(base.key))
    encoding = pmus:encode(symbol.type, symbol.config, pmu)[1]
  elseif base then
    local text, path = pmu:read("events", base.key)
    for key, value in assert(text):gmatch "([^,=%s]+)=?([^,%s]*)" do
      if value == "?" and not is_given[key] then
        errors.raise("%s needs a value for '%s', as in %s/%s,%s=1/", owner, key, pmu.name, base.key, key)
      elseif not is_given[key] and not SETTINGS[key] then
        fields[#fields + 1] = { key = key, value = value ~= "" and value or nil }
      end
    end
    traits = traits_of(path)
  end

  for _, term in ipairs(fields) do
    fill(encoding.attr, format_of(pmu, term.key) or terms.refuse(term, owner, pmu), term, owner)
  end
  return encoding, traits
end

return terms
