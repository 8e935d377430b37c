-- pc.format.page: the styles, scripts and markup in page/, which pages carry inside them.

local embedded = require "pcrun.embedded"
local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

local page = {}

local FOLDER = "lua/pcrun/report/page/"

---@param name string such as "flamegraph.js"
---@return string
function page.text(name)
  local text = embedded.text(FOLDER .. tostring(name))
  if not text then
    local names = tables.map(embedded.paths(), function(path)
      return path:match("^" .. FOLDER .. "(.+)")
    end)
    errors.unknown("page file", name, names)
  end
  return text
end

return page
