-- The shapes of the simulated caches: this machine's, or those of --simulate-cache.

local errors = require "pcrun.base.errors"
local units = require "pcrun.base.units"

local geometry = {}

---@class pcrun.CacheShape
---@field bytes integer
---@field ways integer
---@field line integer

---@alias pcrun.Geometry table<"l1d"|"l1i"|"llc", pcrun.CacheShape>

geometry.NAMES = { "l1d", "l1i", "llc" }

local IF_UNKNOWN = {
  l1d = { bytes = 32 << 10, ways = 8, line = 64 },
  l1i = { bytes = 32 << 10, ways = 8, line = 64 },
  llc = { bytes = 8 << 20, ways = 16, line = 64 },
}
-- Callgrind's limits: a line holds a vector register, and a size is a C int.
local LEAST_LINE, MOST_BYTES, MOST_WAYS = 32, 1 << 30, 1024

---@param number integer
---@return boolean
local function is_power_of_two(number)
  return number > 0 and number & (number - 1) == 0
end

---Callgrind needs a number of sets that is a power of two. This is the most that leaves `ways`.
---@param lines integer
---@param ways integer
---@return integer
local function sets_for(lines, ways)
  local sets = 1
  while 2 * sets * ways <= lines do
    sets = 2 * sets
  end
  return sets
end

---The nearest shape that Callgrind takes.
---@param cache pcrun.Cache
---@return pcrun.CacheShape
local function approximate(cache)
  local line = is_power_of_two(cache.line or 0) and math.max(cache.line, LEAST_LINE) or 64
  local lines = math.min(cache.bytes, MOST_BYTES) // line
  local sets = sets_for(lines, (cache.ways or 0) > 0 and cache.ways or 8)
  local ways = (lines + sets // 2) // sets
  return { bytes = sets * ways * line, ways = ways, line = line }
end

---@param caches pcrun.Cache[] nearest first
---@return pcrun.Geometry
local function of_machine(caches)
  local shapes = { l1d = IF_UNKNOWN.l1d, l1i = IF_UNKNOWN.l1i, llc = IF_UNKNOWN.llc }
  for _, cache in ipairs(caches) do
    local name = cache.level > 1 and "llc" or cache.kind == "instruction" and "l1i" or "l1d"
    shapes[name] = cache.bytes >= 1024 and approximate(cache) or shapes[name]
  end
  return shapes
end

---@param text string SIZE[:WAYS[:LINE]]
---@param otherwise pcrun.CacheShape
---@return pcrun.CacheShape?
---@return string? problem
local function parse_shape(text, otherwise)
  local size, ways_text, line_text = text:match "^([^:]*):?(%d*):?(%d*)%s*$"
  local bytes, ways = size and units.parse_size(size), math.tointeger(tonumber(ways_text or ""))
  local line = math.tointeger(tonumber(line_text or "")) or otherwise.line
  if not bytes then
    return nil, "write it as SIZE, SIZE:WAYS or SIZE:WAYS:LINE, such as 48K:12:64"
  elseif not is_power_of_two(line) or line < LEAST_LINE then
    return nil, ("a line must be a power of two, and at least %d bytes"):format(LEAST_LINE)
  elseif bytes <= line or bytes > MOST_BYTES or bytes % line ~= 0 then
    return nil, "the size must be a whole number of lines, from two lines up to 1G"
  end
  local lines = bytes // line
  local possible = lines // math.min(sets_for(lines, otherwise.ways), lines & -lines)
  if not ways and possible <= MOST_WAYS then
    return { bytes = bytes, ways = possible, line = line }
  elseif ways and ways > 0 and lines % ways == 0 and is_power_of_two(lines // ways) then
    return { bytes = bytes, ways = ways, line = line }
  end
  local advice = possible <= MOST_WAYS and ("%d ways would do"):format(possible)
  return nil,
    "the number of sets (size / ways / line) must be a power of two; "
      .. (advice or "choose a rounder size")
end

---@param choices string[] each NAME=SHAPE, or several with commas
---@param caches pcrun.Cache[]? the machine's, for what is not chosen
---@return pcrun.Geometry
function geometry.choose(choices, caches)
  local shapes = of_machine(caches or {})
  for choice in table.concat(choices, ","):gmatch "[^,%s][^,]*" do
    local name, text = choice:match "^(%w+)%s*=%s*(.*)$"
    if not (name and shapes[name:lower()]) then
      errors.usage("--simulate-cache takes l1d, l1i or llc, as in l1d=48K; not '%s'", choice)
    end
    local shape, problem = parse_shape(text, shapes[name:lower()])
    shapes[name:lower()] = shape or errors.usage("--simulate-cache %s: %s", choice, problem)
  end
  return shapes
end

return geometry
