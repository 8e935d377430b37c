-- Names from the CPU vendors' manuals, through libpfm4.

local vendor = {}

---@param pmus pcrun.Pmus
---@param name string
---@return table? fields of an event
function vendor.encode(pmus, name) end

return vendor
