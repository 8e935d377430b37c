-- What a script says about its data: further regions, and the fields of a region's elements.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local layouts = {}

---@class pcrun.DataLayout
---@field bytes integer of one element
---@field fields { name: string, offset: integer, bytes: integer }[] in order

local MOST_BYTES = 1 << 30
local LONGEST_NAME = 63

---@param option string
---@param map table
---@param example string
---@return string[]
local function names_in(option, map, example)
  if map[1] ~= nil then
    errors.raise("'%s' goes by name, as in %s", option, example)
  end
  local names = tables.keys(map)
  for _, name in ipairs(names) do
    if #name > LONGEST_NAME then
      errors.raise("%s: the name '%s' is over %d bytes long", option, name, LONGEST_NAME)
    end
  end
  return names
end

---@param owner string
---@param spec any
---@return pcrun.DataLayout
local function read_layout(owner, spec)
  errors.check_options(owner, spec, { bytes = "number|string" })
  local fields, used = {}, 0
  for index, field in ipairs(spec) do
    if type(field) ~= "table" or type(field[1]) ~= "string" or not field[2] or field[3] then
      errors.raise(
        "%s: a field is written { 'name', bytes } or { 'name', bytes, offset = n }",
        owner
      )
    end
    local name = owner .. ", field " .. field[1]
    errors.check_options(name, field, { offset = "number" })
    local offset = errors.check_integer(name .. ": offset", field.offset or used, used, MOST_BYTES)
    local bytes = errors.check_integer(name, units.check_size(name, field[2]), 1, MOST_BYTES)
    fields[index], used = { name = field[1], offset = offset, bytes = bytes }, offset + bytes
  end
  if not fields[1] then
    errors.raise("%s has no fields", owner)
  end
  local bytes = spec.bytes and units.check_size(owner, spec.bytes) or used
  return {
    bytes = errors.check_integer(owner .. ": bytes", bytes, used, MOST_BYTES),
    fields = fields,
  }
end

---@param specs table
---@return table<string, pcrun.DataLayout>
function layouts.read(specs)
  local read = {}
  for _, name in ipairs(names_in("layouts", specs, "{ nodes = { { 'key', 8 }, { 'up', 8 } } }")) do
    read[name] = read_layout("the layout of " .. name, specs[name])
  end
  return read
end

---@param specs table
---@return table<string, integer[]> regions each one's address and size
function layouts.read_regions(specs)
  local read = {}
  for _, name in ipairs(names_in("regions", specs, "{ grid = { address, bytes } }")) do
    local spec = specs[name]
    if type(spec) ~= "table" or #spec ~= 2 then
      errors.raise("the region %s is written { address, bytes }", name)
    end
    local owner = "region " .. name
    read[name] = { errors.check_integer(owner, spec[1], 1), units.check_size(owner, spec[2]) }
  end
  return read
end

return layouts
