-- The folder that holds the checkouts, which goes however pcrun ends.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local escape = require "pcrun.base.escape"

local scratch = {}

local PRIVATE = tonumber("700", 8)

-- A shell waits for a line, or for the end of its input, which a crash or SIGKILL brings too.
local REMOVER = [[exec >/dev/null 2>&1; trap '' INT TERM HUP QUIT; cd /; read -r line
rm -rf FOLDER || { chmod -R u+rwx FOLDER; rm -rf FOLDER; }]]

---@return string
function scratch.parent()
  local parent = os.getenv "TMPDIR" or ""
  return core.real_path(parent ~= "" and parent or "/tmp") or parent
end

---@return any remover removes the folder when it is closed
---@return string path
function scratch.new()
  local unique = core.digest(("%d %d"):format(core.identity().pid, core.now())):sub(1, 10)
  local path = ("%s/pcrun-rev-%s"):format(scratch.parent(), unique)
  local is_made, problem = core.make_folder(path, PRIVATE)
  if not is_made then
    errors.raise("cannot make the scratch folder %s: %s; set TMPDIR", path, problem)
  end
  local line = REMOVER:gsub("FOLDER", { FOLDER = escape.shell { path } })
  local shell = assert(io.popen(line, "w"))
  local function remove()
    -- A daemon that a build left behind may hold the pipe open.
    shell:write "\n"
    shell:close()
  end
  return setmetatable({}, { __close = remove }), path
end

return scratch
