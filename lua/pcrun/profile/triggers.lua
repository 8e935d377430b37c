-- Which of a profile's triggers a name stands for.

local triggers = {}

---perf adds modifiers of its own, as in cycles:pppH, that do not change what is counted.
---@param name string
---@return string
local function without_modifiers(name)
  local event, modifiers = name:match "^(.*):([pPHukh]+)$"
  return (event or name):lower() .. ":" .. (modifiers or ""):gsub("[pPH]", "")
end

---The one of that name, or else the only one that differs in such modifiers alone.
---@param profile pcrun.Profile
---@param name string
---@return integer? index
function triggers.find(profile, name)
  local alike = {}
  for index, trigger in ipairs(profile.triggers) do
    if trigger.name:lower() == name:lower() then
      return index
    elseif without_modifiers(trigger.name) == without_modifiers(name) then
      table.insert(alike, index)
    end
  end
  return not alike[2] and alike[1] or nil
end

return triggers
