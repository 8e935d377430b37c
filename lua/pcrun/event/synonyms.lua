-- Finds that an event spelt raw, by a PMU's terms or by a vendor's name is a generic one.

local generic = require "pcrun.event.generic"
local terms = require "pcrun.event.terms"

local synonyms = {}

---The aliases under which x86's and Arm's drivers give these events' codes.
local ALIASES = {
  instructions = { "instructions", "inst_retired" },
  branches = { "branch-instructions", "br_retired", "pc_write_retired" },
}

---x86's bits for user, kernel, interrupt and enable, which the kernel sets itself.
local IGNORED_BITS = 0x530000
---Arm's bits of config1 for a long counter and for reading in user space.
local IGNORED_BITS1 = 0x3
---Intel's fixed counter of instructions, as event 0 with the mask 1.
local FIXED_INSTRUCTIONS = 0x100

---@param pmus pcrun.Pmus
---@param encoding pcrun.Encoding one of the cores'
---@return string?
local function name_of(pmus, encoding)
  local attr, pmu = encoding.attr, pmus:get(encoding.pmu)
  if attr.type == generic.HARDWARE then
    -- The upper half names one kind of core.
    local symbol = generic.at(attr.type, attr.config & 0xffffffff)
    return symbol and ALIASES[symbol.name] and symbol.name
  end
  local is_qualified = (attr.config1 or 0) & ~IGNORED_BITS1 ~= 0 or (attr.config2 or 0) ~= 0
  if not pmu or attr.type == generic.CACHE or is_qualified then
    return nil
  end
  local config = attr.config & ~IGNORED_BITS
  if config == FIXED_INSTRUCTIONS and pmu:read("format", "cmask") then
    return "instructions"
  end
  for name, aliases in pairs(ALIASES) do
    for _, alias in ipairs(aliases) do
      local named = pmu:read("events", alias)
        and terms.encode(pmus, pmu, { { key = alias } }, alias)
      if named and named.attr.config == config then
        return name
      end
    end
  end
end

---@param pmus pcrun.Pmus
---@param encodings pcrun.Encoding[] of the cores
---@return "instructions"|"branches"|nil name if they count that on every kind of core
function synonyms.find(pmus, encodings)
  local name = name_of(pmus, encodings[1])
  for index = 2, #encodings do
    if name_of(pmus, encodings[index]) ~= name then
      return nil
    end
  end
  return name
end

return synonyms
