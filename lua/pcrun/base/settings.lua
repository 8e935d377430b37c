-- The common options of this run. The command line sets them; verbs and reports read them.

---@class pcrun.Settings
---@field format string? a format's name or file
---@field output string?
---@field has_output boolean? whether anything has been written there
---@field has_format boolean? whether pc.write has gone by the format
---@field save string?
---@field append boolean? whether that file is added to
---@field commit pcrun.Commit? with `append`, in a repository
---@field seed integer
---@field meta table<string, string>
---@field strict boolean
---@field quiet boolean
---@field simulate pcrun.Simulation? set inside the simulator
---@field command string[]? the command line that repeats this run
---@field stream "stdout"|"stderr"? the running recipe's, for reports that name none
---@field default_format string|pcrun.Format? likewise
---@field view table? likewise

local settings = {}

---@type pcrun.Settings
local current = { seed = 1, meta = {}, strict = false, quiet = false }

---@return pcrun.Settings
function settings.get()
  return current
end

return settings
