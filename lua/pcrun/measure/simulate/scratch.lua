-- Folders for dumps, inside the one that the supervisor removes.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local settings = require "pcrun.base.settings"

---@class pcrun.Scratch
---@field path string
local Scratch = {}
Scratch.__index = Scratch

local scratch = {}

local made = 0

---@return pcrun.Scratch
function scratch.new()
  made = made + 1
  local path = ("%s/%d-%d"):format(settings.get().simulate.folder, core.identity().pid, made)
  local is_made, problem = core.make_folder(path)
  if not is_made then
    errors.raise("cannot make the scratch folder %s: %s", path, problem)
  end
  return setmetatable({ path = path }, Scratch)
end

function Scratch:clear()
  for _, name in ipairs(core.list_folder(self.path) or {}) do
    os.remove(self.path .. "/" .. name)
  end
end

function Scratch:close()
  self:clear()
  os.remove(self.path)
end

Scratch.__close = Scratch.close

return scratch
