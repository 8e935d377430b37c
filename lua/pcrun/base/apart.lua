-- Shortens a list of names so that those that differ still do.

local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

local apart = {}

---How far back a word may start and still be shown whole, in bytes.
local CONTEXT = 6

---How many bytes all the names have in common, at the start or with -1 at the end.
---@param names string[] two or more, which differ
---@param direction integer
---@return integer
local function shared(names, direction)
  for count = 1, #names[1] do
    for _, name in ipairs(names) do
      if name:byte(count * direction) ~= names[1]:byte(count * direction) then
        return count - 1
      end
    end
  end
  return #names[1]
end

---The names without what they share at either end, but for the rest of the words that differ.
---@param names string[]
---@param gap string
---@return string[] middles which end in the gap if something followed
---@return string start
local function middles_of(names, gap)
  local first = shared(names, 1) + 1
  local start = names[1]:sub(1, first - 1)
  local word = start:find "[^ /]*$" --[[@as integer]]
  local letter = start:find "[^\128-\191][\128-\191]*$" or 1
  first = first - word <= CONTEXT and word or letter
  local rests = tables.map(names, function(name)
    return name:sub(first)
  end)
  local ending = rests[1]:sub(#rests[1] - shared(rests, -1) + 1)
  local rest_of_word = ending:match "^[^ /]*"
  local cut = #ending - #(#rest_of_word <= CONTEXT and rest_of_word or ending:match "^[\128-\191]*")
  local middles = tables.map(rests, function(rest)
    return rest:sub(1, #rest - cut) .. (cut > 0 and gap or "")
  end)
  return middles, start:sub(1, first - 1)
end

---Labels for names that would be shortened to the same: their start, and then where they differ.
---@param names string[]
---@param width integer
---@return string[]
local function by_difference(names, width)
  local gap = text.unicode and "…" or ".."
  local middles, start = middles_of(names, gap)
  local widest = math.max(table.unpack(tables.map(middles, text.width)))
  local room, head = math.max(width - widest, width // 4), start
  if text.width(head) > room then
    head = head:sub(1, (utf8.offset(head, math.max(room, 0) + 1) or #head + 1) - 1)
    while head ~= "" and text.width(head .. gap) > room do
      head = head:sub(1, utf8.offset(head, -1) - 1)
    end
    head = (head:match "^(.*%S )%S*$" or head) .. gap
  end
  return tables.map(middles, function(middle)
    return head .. text.shorten(middle, width - text.width(head))
  end)
end

---As text.shorten for each. Where not even their differences fit, names are numbered.
---@param names string[] plain text
---@param width integer
---@return string[]
function apart.shorten(names, width)
  local label_of, alike, distinct = {}, {}, tables.distinct(names)
  for _, name in ipairs(distinct) do
    local label = text.shorten(name, width)
    alike[label], label_of[name] = alike[label] or {}, label
    table.insert(alike[label], name)
  end
  for _, group in pairs(alike) do
    for index, label in ipairs(group[2] and by_difference(group, width) or {}) do
      label_of[group[index]] = label
    end
  end
  local uses = {}
  for _, label in pairs(label_of) do
    uses[label] = (uses[label] or 0) + 1
  end
  for index, name in ipairs(distinct) do
    if uses[label_of[name]] > 1 and label_of[name] ~= name then
      local number = " #" .. index
      label_of[name] = text.shorten(name, width - #number) .. number
    end
  end
  return tables.map(names, function(name)
    return label_of[name]
  end)
end

return apart
