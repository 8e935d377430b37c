-- What events need from the layers above them. init.lua hands it down.

---@class pcrun.EventProvider
---@field returns_of fun(path: string, entries: pcrun.FunctionEntry[]): integer[]?, string?
local provider = {}

return provider
