-- Text that stays text in CSV, HTML, SVG, Markdown and a shell.

local numbers = require "pcrun.base.numbers"
local text = require "pcrun.base.text"

local escape = {}

local ENTITIES =
  { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---For the content or a quoted attribute of an HTML or SVG element.
---@param value any
---@return string
function escape.html(value)
  return (text.plain(value):gsub("[&<>\"']", ENTITIES))
end

---@param value any
---@return string
function escape.markdown(value)
  local line = text.plain(value):gsub("[\\`*_%[%]|~$#@]", "\\%0"):gsub("[&<>]", ENTITIES)
  return (line:gsub("^[-+=]", "\\%0"):gsub("^(%d+)([.)] )", "%1\\%2"))
end

---One CSV field. Numbers keep every digit, and text that looks like a formula gets an apostrophe.
---@param value any
---@return string
function escape.csv(value)
  if value == nil then
    return ""
  elseif type(value) == "number" then
    return numbers.is_finite(value) and numbers.exact(value) or ""
  end
  local field = text.plain(value):gsub("^ *[=+@-]", "'%0")
  -- Spreadsheets in many countries split at semicolons.
  return field:find '[",;]' and '"' .. field:gsub('"', '""') .. '"' or field
end

---Words as they would be typed in a shell.
---@param words string[]
---@return string
function escape.shell(words)
  local quoted = {}
  for index, word in ipairs(words) do
    local is_bare = word:find "^[A-Za-z0-9_@%%+=:,./-]+$"
    quoted[index] = is_bare and word or "'" .. word:gsub("'", "'\\''") .. "'"
  end
  return table.concat(quoted, " ")
end

return escape
