-- Fills a scratch folder with a commit, or with a work tree as it is. Each becomes a repository of
-- its own that reads the user's objects, so git works there and writes nothing of theirs.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local git = require "pcrun.run.revision.git"
local paths = require "pcrun.run.revision.paths"
local tables = require "pcrun.base.tables"

local checkout = {}

-- What decides the text of a file, and where a partial clone or a submodule gets what it lacks.
local SETTINGS = [[^(filter\.|core\.(autocrlf|eol)$|remote\..*\.(url|promisor)$)]]

---@param source string a work tree, or a git folder
---@param target string
local function start_repository(source, target)
  local format = git.run(source, "rev-parse", "--show-object-format")
  git.run("/", "init", "--quiet", "--template=", "--object-format=" .. format, target)
  local function write(name, text)
    assert(core.write_file(target .. "/.git/" .. name, text))
  end
  write("objects/info/alternates", git.path(source, "objects") .. "\n")
  local tags = git.run(source, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
  write("packed-refs", tags == "" and "" or tags .. "\n")
  local shallow = files.read(git.path(source, "shallow"))
  if shallow then
    write("shallow", shallow)
  end
  local settings = git.try(source, "config", "--local", "-z", "--get-regexp", SETTINGS)
  for _, setting in ipairs(git.split(settings)) do
    local key, value = setting:match "^([^\n]*)\n(.*)$"
    git.run(target, "config", "--", key or setting, value or "true")
  end
end

---@param folder string a work tree
---@return string[] tracked its files
---@return { path: string, commit: string }[] submodules
local function read_index(folder)
  local tracked, submodules = {}, {}
  for _, entry in ipairs(git.split(git.run(folder, "ls-files", "-z", "--stage"))) do
    local mode, object, path = entry:match "^(%d+) (%x+) %d\t(.*)$"
    if mode == "160000" then
      table.insert(submodules, { path = path, commit = object })
    else
      table.insert(tracked, path)
    end
  end
  return tables.distinct(tracked), submodules
end

---The places where the user's clone keeps a submodule, which may since have moved or gone.
---@param source string
---@param target string
---@param path string
---@return string[]
local function stores_of(source, target, path)
  local stores = { git.is_work_tree(source .. "/" .. path) and source .. "/" .. path or nil }
  local listed = git.try(target, "config", "-f", ".gitmodules", "-z", "--get-regexp", "\\.path$")
  for _, setting in ipairs(git.split(listed)) do
    local name, place = setting:match "^submodule%.(.-)%.path\n(.*)$"
    if place == path then
      local shared = git.path(source, "objects"):gsub("objects$", "modules/")
      tables.append(stores, { git.path(source, "modules/" .. name), shared .. name })
    end
  end
  return tables.filter(stores, core.file_status)
end

---@param source string
---@param target string
---@param submodule { path: string, commit: string }
---@param notes string[]
local function add_submodule(source, target, submodule, notes)
  local path, stores = submodule.path, stores_of(source, target, submodule.path)
  for _, store in ipairs(stores) do
    if git.commit(store, submodule.commit) then
      return checkout.commit(store, target .. "/" .. path, submodule.commit, notes)
    end
  end
  local fetched, said = git.try(target, "submodule", "update", "--init", "--recursive", "--", path)
  if not fetched and stores[1] then
    local text = "the submodule %s lacks commit %s, which could not be fetched:\n%s"
    errors.exit(1, text:format(path, submodule.commit, said))
  elseif not fetched then
    -- The user does without it too.
    table.insert(
      notes,
      ("warning: the submodule %s could not be fetched, and is empty"):format(path)
    )
  end
end

---@param source string a work tree, or a git folder
---@param target string
---@param commit string
---@param notes string[] which it adds to
function checkout.commit(source, target, commit, notes)
  start_repository(source, target)
  git.run(target, "checkout", "--quiet", "--detach", commit)
  for _, submodule in ipairs(select(2, read_index(target))) do
    add_submodule(source, target, submodule, notes)
  end
end

---Copies what is tracked or untracked, but nothing that is ignored, that a build has compiled or
---that this run is to write.
---@param source string
---@param target string
---@param notes string[] which it adds to
function checkout.work_tree(source, target, notes)
  start_repository(source, target)
  local head = git.commit(source, "HEAD")
  if head then
    git.run(target, "update-ref", "--no-deref", "HEAD", head)
    git.run(target, "read-tree", head)
  end
  local tracked, submodules = read_index(source)
  local deleted = tables.positions(git.split(git.run(source, "ls-files", "-z", "--deleted")))
  -- Outside a sparse checkout, a file is neither there nor deleted.
  for _, entry in ipairs(git.split(git.run(source, "ls-files", "-z", "-t"))) do
    if entry:find "^S" and not core.file_status(source .. "/" .. entry:sub(3)) then
      deleted[entry:sub(3)] = 0
    end
  end
  local untracked = {}
  for _, path in ipairs(git.split(git.run(source, "ls-files", "-z", "-o", "--exclude-standard"))) do
    local full = source .. "/" .. path
    if path:find "/$" then
      table.insert(submodules, { path = path:sub(1, -2) })
    elseif not (paths.is_compiled(full) or paths.is_output(full)) then
      table.insert(untracked, path)
    end
  end
  -- These stay older than what is tracked, so that make builds again any that are its products.
  paths.copy(source, target, untracked, true)
  paths.copy(
    source,
    target,
    tables.filter(tracked, function(path)
      return not deleted[path]
    end)
  )
  for _, submodule in ipairs(submodules) do
    local path = "/" .. submodule.path
    if git.is_work_tree(source .. path) then
      checkout.work_tree(source .. path, target .. path, notes)
    elseif not deleted[submodule.path] then
      add_submodule(source, target, submodule, notes)
    end
  end
end

return checkout
