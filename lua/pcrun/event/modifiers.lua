-- The letters after an event or a group.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

local modifiers = {}

local HONOURED = "ukhGHIpPSDeW"
local REFUSED = {
  b = "counting through BPF",
  R = "retire latency",
  X = "leaving events where perf would regroup them",
}
local FLAGS = { P = "max_precision", S = "leader_sampling", D = "pinned", e = "exclusive" }
local MOST_PRECISE = 3

local ONLY_MODIFIERS = "^[" .. HONOURED .. table.concat(tables.keys(REFUSED)) .. "]+$"

---Whether a word after a colon is made of modifiers, and so is no part of a name.
---@param word string
---@return boolean
function modifiers.spells(word)
  return word:find(ONLY_MODIFIERS) ~= nil
end

---@param letters string
---@param owner string what they were written on
function modifiers.check(letters, owner)
  for position, letter in letters:gmatch "()(.)" do
    if REFUSED[letter] then
      errors.raise("%s: the modifier '%s' (%s) is not supported", owner, letter, REFUSED[letter])
    elseif not HONOURED:find(letter, 1, true) then
      local at = HONOURED:lower():find(letter:lower(), 1, true)
      local hint = at and ("did you mean '%s'?"):format(HONOURED:sub(at, at))
        or "choose from " .. HONOURED:gsub(".", "%0 "):sub(1, -2)
      errors.raise("%s: unknown modifier '%s'; %s", owner, letter, hint)
    elseif letter ~= "p" and letters:find(letter, position + 1, true) then
      errors.raise("%s: the modifier '%s' is given twice", owner, letter)
    end
  end
end

---@param event pcrun.Event
---@param letters string checked already: the event's own, then its group's
function modifiers.apply(event, letters)
  local count = {}
  for letter in letters:gmatch "." do
    count[letter] = (count[letter] or 0) + 1
  end
  if count.p and count.p > MOST_PRECISE then
    errors.raise("%s: precision goes up to 'ppp'", event.name)
  end
  for letter, flag in pairs(FLAGS) do
    event[flag] = count[letter] and true
  end
  event.chose_levels = (count.u or count.k or count.h) and true
  event.chose_guest = (count.G or count.H) and true
  for _, encoding in ipairs(event.encodings) do
    local attr = encoding.attr
    attr.exclude_user = event.chose_levels and not count.u or nil
    attr.exclude_kernel = event.chose_levels and not count.k or nil
    attr.exclude_hv = event.chose_levels and not count.h or nil
    attr.exclude_guest = event.chose_guest and not count.G or nil
    attr.exclude_host = event.chose_guest and not count.H or nil
    attr.exclude_idle = count.I and true
    attr.precise_ip = count.p
  end
end

return modifiers
