-- Prints the editor's view of `require "pcrun"`. The real module loads each name on first use,
-- which no editor can follow; this one assigns each from the annotated module that defines it.

local keys = require("pcrun.base.tables").keys
local pc = require "pcrun"

---The table of { module, field } by name that a lazily loaded table looks its names up in.
---@param lazy table
---@return table<string, string[]>
local function homes_of(lazy)
  local loader = (getmetatable(lazy) or {}).__index
  if type(loader) ~= "function" then
    return {}
  end
  for index = 1, debug.getinfo(loader, "u").nups do
    local name, value = debug.getupvalue(loader, index)
    if name == "HOMES" or name == "HELPERS" then
      return value
    end
  end
  return {}
end

---@param place string such as "pc.format"
---@param value any
---@param home string[]
local function assign(place, value, home)
  local homes = type(value) == "table" and homes_of(value) or {}
  if home[1] == "pcrun.core" then -- written in C
    print(("---@type %s\n%s = nil"):format(type(value), place))
  elseif type(value) == "table" and not home[2] and getmetatable(value) then
    for _, name in ipairs(keys(value)) do
      homes[name] = homes[name] or { home[1], name }
    end
    print(("%s%s = {}"):format(place == "pc" and "local " or "", place))
    for _, name in ipairs(keys(homes)) do
      assign(place .. "." .. name, value[name], homes[name])
    end
  else
    print(('%s = require("%s")%s'):format(place, home[1], home[2] and "." .. home[2] or ""))
  end
end

print "---@meta pcrun\n"
assign("pc", pc, { "pcrun" })
print "\nreturn pc"
