-- Tells options, their values and plain words apart, so that each can go to its owner: pcrun, a
-- script or recipe, or the command that a recipe runs.

local words = {}

---@class pcrun.Word
---@field at integer index of the argument that it starts in
---@field last integer index of the argument that it ends in
---@field flag string? such as "-e" or "--event"; absent for a plain word and for "--"
---@field value string?
---@field text string
---@field is_shared boolean? a recipe's own option, which pcrun acts on too

---Iterates over `arguments`, splitting "-ab" and "-r5" and joining an option to its value.
---@param arguments string[]
---@param takes_value fun(flag: string): boolean? nil for an unknown option
---@return fun(): pcrun.Word?
function words.scan(arguments, takes_value)
  local at, cluster = 0, nil
  return function()
    at = cluster and at or at + 1
    local text = arguments[at]
    if not text then
      return nil
    end
    local word = { at = at, text = text }
    if text:find "^%-%-." then
      word.flag, word.value = text:match "^([^=]*)=(.*)$"
      word.flag = word.flag or text
    elseif text:find "^%-[^-]" then
      local letters = cluster or text:sub(2)
      local rest = #letters > 1 and letters:sub(2) or nil
      word.flag = "-" .. letters:sub(1, 1)
      local takes = takes_value(word.flag)
      word.value, cluster = takes and rest or nil, takes == false and rest or nil
    end
    if word.flag and not word.value and takes_value(word.flag) and arguments[at + 1] then
      at = at + 1
      word.value = arguments[at]
    end
    word.last = at
    return word
  end
end

return words
