-- Other people's text, made safe for a terminal, a spreadsheet or a page.

local text = {}

local locale = ""
for _, name in ipairs { "LANG", "LC_CTYPE", "LC_ALL" } do
  local value = os.getenv(name)
  locale = value ~= "" and value or locale
end

---Whether the user's locale is UTF-8.
text.unicode = locale:lower():find "utf%-?8" ~= nil

---@param bytes string
---@return string
local function hex(bytes)
  return (("\\x%02x"):rep(#bytes):format(bytes:byte(1, -1)))
end

---Valid UTF-8: any other byte is spelt as \xNN.
---@param value string
---@return string
function text.valid(value)
  local _, bad = utf8.len(value)
  if not bad then
    return value
  end
  local pieces, from = {}, 1
  while bad do
    pieces[#pieces + 1] = value:sub(from, bad - 1) .. hex(value:sub(bad, bad))
    from = bad + 1
    _, bad = utf8.len(value, from)
  end
  return table.concat(pieces) .. value:sub(from)
end

local CONTROLS = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

---One line that a terminal shows and does not obey.
---@param value any
---@return string
function text.plain(value)
  local line = tostring(value)
  if not line:find "[^ -~]" then
    return line
  end
  line = text.valid(line):gsub("[\0-\31\127]", function(control)
    return CONTROLS[control] or hex(control)
  end)
  -- The second set of controls, the marks that reverse text, and two that XML forbids.
  line = line:gsub("\194[\128-\159]", hex):gsub("\226\128[\168-\174]", hex)
  return (line:gsub("\226\129[\166-\169]", hex):gsub("\239\191[\190\191]", hex))
end

---First code point, last code point, columns.
local UNUSUAL_WIDTHS = {
  { 0x0300, 0x036F, 0 },
  { 0x1100, 0x115F, 2 },
  { 0x200B, 0x200F, 0 },
  { 0x2E80, 0xA4CF, 2 },
  { 0xAC00, 0xD7A3, 2 },
  { 0xF900, 0xFAFF, 2 },
  { 0xFE00, 0xFE0F, 0 },
  { 0xFF01, 0xFF60, 2 },
  { 0x1F300, 0x1FAFF, 2 },
  { 0x20000, 0x3FFFD, 2 },
}

---@param code integer
---@return integer
local function columns_of(code)
  for _, range in ipairs(UNUSUAL_WIDTHS) do
    if code <= range[2] then
      return code >= range[1] and range[3] or 1
    end
  end
  return 1
end

---How many terminal columns a plain line takes.
---@param line string
---@return integer
function text.width(line)
  if not line:find "[\128-\255]" then
    return #line
  end
  local width = 0
  for _, code in utf8.codes(line) do
    width = width + columns_of(code)
  end
  return width
end

---A plain line of at most `width` columns. Names tend to differ at an end, so the middle goes.
---@param line string
---@param width number
---@return string
function text.shorten(line, width)
  local excess = text.width(line) - width
  if excess <= 0 then
    return line
  end
  local gap = text.unicode and "…" or ".."
  local head_width = math.max(0, width - text.width(gap)) * 3 // 5
  local head, used = nil, 0
  for position, code in utf8.codes(line) do
    if not head and used + columns_of(code) > head_width then
      head = line:sub(1, position - 1)
      excess = excess + used + text.width(gap)
    end
    if head and used >= excess then
      return head .. gap .. line:sub(position)
    end
    used = used + columns_of(code)
  end
  return (head or "") .. gap
end

---Breaks text at spaces.
---@param paragraph string
---@param width integer
---@return string[] lines
function text.wrap(paragraph, width)
  local lines, used = {}, math.huge
  for word in text.plain(paragraph):gmatch "[^ ]+" do
    used = used + 1 + text.width(word)
    if used > width then
      lines[#lines + 1], used = word, text.width(word)
    else
      lines[#lines] = lines[#lines] .. " " .. word
    end
  end
  return lines
end

---Byte order; `<` on strings follows the locale.
---@param a string
---@param b string
---@return boolean
function text.precedes(a, b)
  for index = 1, math.min(#a, #b) do
    if a:byte(index) ~= b:byte(index) then
      return a:byte(index) < b:byte(index)
    end
  end
  return #a < #b
end

return text
