-- Where the fields of a tracepoint or a probe lie in its samples.

local core = require "pcrun.core"
local layout = require("pcrun.event.fields").layout
local tables = require "pcrun.base.tables"
local tracepoint = require "pcrun.event.tracepoint"

local fields = {}

---@class pcrun.FieldLayout
---@field names pcrun.FieldName[]
---@field first_field integer in the sampler's list
---@field field_count integer

-- Positions among the sampled registers: the six arguments, then the value returned.
local REGISTERS = { x86_64 = { 5, 4, 3, 2, 9, 10, 0 }, aarch64 = { 0, 1, 2, 3, 4, 5, 0 } }
local ARGUMENTS = 6

---@param is_return boolean
---@return table[]
local function of_probe(is_return)
  local positions, list = REGISTERS[core.identity().arch], {}
  for index = is_return and ARGUMENTS + 1 or 1, is_return and ARGUMENTS + 1 or ARGUMENTS do
    local name = is_return and "retval" or "arg" .. index - 1
    table.insert(list, { name = name, form = "register", offset = positions[index] })
  end
  return list
end

---@param session pcrun.Session
---@param list table[]
---@return pcrun.FieldLayout
local function add(session, list)
  local names, all = layout(list)
  local first = core.sampler.add_fields(session.meter, all)
  return { names = names, first_field = first, field_count = #all }
end

---Tells the sampler of an event's fields.
---@param session pcrun.Session
---@param event pcrun.Event
---@param wanted string[]? only these, in this order; by default all but the common ones
---@return pcrun.FieldLayout?
---@return string? problem
function fields.add(session, event, wanted)
  if event.probe then
    return add(session, of_probe(event.probe == "return"))
  end
  local own, common = tracepoint.fields(event.tracepoint)
  if not own then
    return nil, common --[[@as string]]
  elseif not wanted then
    return add(session, own)
  end
  local all = tables.append(own, common --[[@as table[] ]])
  local position_of = tables.positions(tables.column(all, "name"))
  return add(
    session,
    tables.map(wanted, function(name)
      return all[position_of[name]]
    end)
  )
end

return fields
