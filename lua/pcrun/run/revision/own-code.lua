-- Refuses what would lead every checkout back to the code in the user's work tree.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local git = require "pcrun.run.revision.git"
local paths = require "pcrun.run.revision.paths"

local own_code = {}

local SEARCH_PATHS =
  { "LD_LIBRARY_PATH", "LD_PRELOAD", "LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "PYTHONPATH" }

---@param what string
---@param path string
function own_code.refuse(what, path)
  local text = "%s names %s, which is in the work tree and so the same for every revision; "
    .. "give a relative path"
  errors.usage(text, what, path)
end

---@param repository string
function own_code.check_environment(repository)
  for _, name in ipairs(SEARCH_PATHS) do
    for _, path in ipairs(git.split(os.getenv(name), ":")) do
      if path:find "^/" and paths.within(repository, path) then
        own_code.refuse("$" .. name, path)
      end
    end
  end
end

---@param repository string
---@param path string from its root
---@return boolean
function own_code.is_tracked(repository, path)
  return git.run(repository, "ls-files", "--recurse-submodules", "--", ":(literal)" .. path) ~= ""
end

---A build may take from the work tree only a file that no revision has, such as its settings.
---@param repository string
---@param what string
---@param line string
function own_code.check_build(repository, what, line)
  for _, path in ipairs(paths.named_in(line)) do
    local inside = path:find "^/" and paths.within(repository, path)
    if inside then
      local is_plain = files.is_file(path) and not paths.is_compiled(path)
      if not is_plain or own_code.is_tracked(repository, inside) then
        own_code.refuse(what, path)
      end
    end
  end
end

---A symbolic link in a checkout may lead back too.
---@param repository string
---@param checkout pcrun.Checkout
---@param path string from the checkout's folder
function own_code.check_link(repository, checkout, path)
  local real = core.real_path(paths.join(checkout.folder, path))
  if real and paths.within(repository, real) then
    own_code.refuse(("the link %s"):format(path), real)
  end
end

return own_code
