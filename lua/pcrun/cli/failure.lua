-- What a user is told when a run ends in an error.

local text = require "pcrun.base.text"

local failure = {}

---@param line string
---@return boolean
local function is_own_frame(line)
  return line:find "^\tlua/" ~= nil or line:find "^\t%[C%]: in %?" ~= nil
end

---A traceback of the user's frames. When the fault is in pcrun itself, its frames stay too.
---@param raised any
---@return string
function failure.traceback(raised)
  local marks = getmetatable(raised)
  local is_text = type(raised) ~= "table" or type(marks) == "table" and marks.__tostring
  local message = is_text and tostring(raised) or "the script raised a table, not a message"
  local frames, keeps_own = {}, message:find "^lua/" ~= nil
  for line in debug.traceback("", 3):gmatch "\n(\t[^\n]*)" do
    local is_hidden = is_own_frame(line) or line:find "^\t%(%.%.%.tail calls"
    if line:find "^\tlua/pcrun/cli/" then
      break
    elseif keeps_own or not is_hidden then
      table.insert(frames, line)
    end
  end
  return #frames == 0 and message or message .. "\nstack traceback:\n" .. table.concat(frames, "\n")
end

---Lua's own words for a failed allocation name no cause, and reach no message handler.
---@param raised any
---@return string
function failure.message(raised)
  if raised ~= "not enough memory" then
    return tostring(raised)
  end
  local limits = require("pcrun.base.files").read "/proc/self/limits" or ""
  local flag = limits:find "Max address space +%d" and "-v"
    or limits:find "Max data size +%d" and "-d"
  return "not enough memory for Lua" .. (flag and "; raise the limit (ulimit " .. flag .. ")" or "")
end

---@param message string empty when the run should end quietly
function failure.announce(message)
  if message ~= "" then
    io.stdout:flush()
    io.stderr:write("pcrun: ", message:gsub("[^\n\t]+", text.plain), "\n")
  end
end

return failure
