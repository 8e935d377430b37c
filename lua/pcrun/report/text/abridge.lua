-- Shortens C++ and Rust names by leaving out what tells a reader least.

local tables = require "pcrun.base.tables"

local abridge = {}

local OPENING = { ["("] = ")", ["<"] = ">" }

---`name` with whatever is inside one kind of bracket replaced by dots.
---@param name string
---@param opening string
---@return string
local function hollow(name, opening)
  -- Operators are spelt with brackets that do not pair.
  local before, operator, after = name:match "^(.-%f[%w_]operator)(%-?[<>][<>=*]*)(.*)$"
  if before and opening == "<" then
    return hollow(before, opening) .. operator .. hollow(after, opening)
  end
  return (
    name:gsub("()(%b" .. opening .. OPENING[opening] .. ")", function(at, group)
      -- In Rust these hold the type whose method it is, so only their modules go.
      if opening == "<" and (at == 1 or group:find "^<impl ") and name:find("^::", at + #group) then
        return "<" .. hollow(group:sub(2, -2), opening):gsub("[%w_]+::", "") .. ">"
      end
      return #group > 5 and opening .. ".." .. OPENING[opening] or group
    end)
  )
end

---Names that fit `width` as well as they can, and that stay distinct if they were.
---@param names string[]
---@param width integer
---@return string[]
function abridge.names(names, width)
  local current = tables.append({}, names)
  for _, opening in ipairs { "<", "(" } do
    local shorter, owners = {}, {}
    for index, name in ipairs(current) do
      local is_long = #name > width and name:find("::", 1, true)
      local short = is_long and hollow(name, opening) or name
      shorter[index] = short
      owners[short] = (owners[short] == nil or owners[short] == name) and name
    end
    for index, short in ipairs(shorter) do
      current[index] = owners[short] and short or current[index]
    end
  end
  return current
end

return abridge
