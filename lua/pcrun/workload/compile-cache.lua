-- The cache behind pc.compile. Files are named by their content and appear whole, so any number of
-- runs can share it. It holds code that will be run, so it is private to its user.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

local cache = {}

local LONGEST_NAME = 32

local PRIVATE = tonumber("700", 8)
local OTHERS_MAY_WRITE = tonumber("022", 8)

---What else can change a compiler's output.
local VARIABLES = {
  "CPATH",
  "C_INCLUDE_PATH",
  "CPLUS_INCLUDE_PATH",
  "LIBRARY_PATH",
  "COMPILER_PATH",
  "GCC_EXEC_PREFIX",
  "LD_RUN_PATH",
  "PATH",
}

---@param path string
---@return boolean
local function make_folders(path)
  for position in (path .. "/"):gmatch ".()/" do
    core.make_folder(path:sub(1, position - 1), PRIVATE)
  end
  return core.file_access(path, "write") == true
end

---@return string
local function root()
  local chosen, home = os.getenv "XDG_CACHE_HOME" or "", os.getenv "HOME" or ""
  local base = chosen:find "^/" and chosen or home:find "^/" and home .. "/.cache" or nil
  if not base or not make_folders(base .. "/pcrun") then
    errors.raise("pc.compile: cannot write a cache in %s; set XDG_CACHE_HOME", base or "$HOME")
  end
  local folder = base .. "/pcrun"
  local status = core.file_status(folder)
  if status.owner ~= core.identity().uid or status.mode & OTHERS_MAY_WRITE ~= 0 then
    errors.raise("pc.compile: others can write to %s; remove it, or set XDG_CACHE_HOME", folder)
  end
  return folder
end

---@param path string
---@param text string
local function write(path, text)
  local written, problem = core.write_file(path, text)
  if not written then
    errors.raise("pc.compile: cannot write %s: %s", path, problem)
  end
end

---@param path string
---@param text string
local function put(path, text)
  if files.read(path) ~= text then
    make_folders(path:match "^(.*)/")
    write(path, text)
  end
end

---Stores text under a name, in a folder of its own.
---@param text string
---@param name string
---@return string path
function cache.keep(text, name)
  local path = ("%s/%s/%s"):format(root(), core.digest(text), name)
  put(path, text)
  return path
end

---Keeps files that refer to one another, as headers do.
---@param texts table<string, string> by relative path
---@return string folder
function cache.keep_together(texts)
  local names = require("pcrun.base.tables").keys(texts)
  local parts = {}
  for index, name in ipairs(names) do
    parts[index] = name .. "\0" .. texts[name]
  end
  local folder = ("%s/%s"):format(root(), core.digest(table.concat(parts, "\0")))
  for _, name in ipairs(names) do
    put(folder .. "/" .. name, texts[name])
  end
  return folder
end

---@param recipe string
---@param inputs pcrun.BuildInputs
---@return string
local function digest_of(recipe, inputs)
  local parts = { recipe }
  for _, path in ipairs(inputs.read) do
    table.insert(parts, path .. core.digest(files.read(path) or "\0missing"))
  end
  for _, path in ipairs(inputs.watched) do
    local status = core.file_status(path)
    if status and status.kind == "file" then
      table.insert(parts, ("%s %d %d %d"):format(path, status.inode, status.size, status.changed))
    end
  end
  return core.digest(table.concat(parts, "\0"))
end

---@param words string[]
---@param compiler string
---@return string
local function recipe_of(words, compiler)
  local program = core.file_status(compiler)
  -- The CPU matters to -march=native, and a home folder may be shared between machines.
  local parts =
    { program.size, program.changed, require("pcrun.base.machine").describe().cpu or "" }
  for _, name in ipairs(VARIABLES) do
    parts[#parts + 1] = os.getenv(name) or ""
  end
  return core.digest(table.concat(parts, "\0") .. "\0" .. table.concat(words, "\0"))
end

---A file that has changed since then. Another run may rewrite a file of the cache's own, but only
---ever with the same text.
---@param paths string[]
---@param time integer
---@return string?
function cache.changed_since(paths, time)
  local kept = root() .. "/"
  for _, path in ipairs(paths) do
    local status = path:sub(1, #kept) ~= kept and core.file_status(path)
    if status and status.kind == "file" and status.changed > time then
      return path
    end
  end
end

---Names for files of this process's own, which are removed when the value is closed.
---@param beside string a path in the cache
---@param endings string[]
---@return any closer
---@return string stem
local function scratch_files(beside, endings)
  local section = require("pcrun.base.interrupt").catch() --[[@as any]]
  local stem = ("%s.%s.%d.tmp"):format(beside, core.identity().host, core.identity().pid)
  local function remove()
    for _, ending in ipairs(endings) do
      os.remove(stem .. ending)
    end
    section:close()
  end
  return setmetatable({}, { __close = remove }), stem
end

---Another run may have loaded its own copy by now, which must then stay as it is.
---@param scratch string
---@param path string
local function publish(scratch, path)
  core.link_file(scratch, path)
  if not core.file_status(path) then
    assert(os.rename(scratch, path))
  end
end

---Makes a file in the cache, unless it is there.
---@param path string
---@param make fun(output: string): string? returns what went wrong
---@return string? problem
function cache.make(path, make)
  if core.file_status(path) then
    return nil
  end
  local _ <close>, scratch = scratch_files(path, { "" })
  local problem = make(scratch)
  if not problem then
    publish(scratch, path)
  end
  return problem
end

---@param manifest string
---@return pcrun.BuildInputs?
local function read_manifest(manifest)
  local read, watched = (files.read(manifest) or ""):match "^(.-)\n\n(.*)$"
  local function lines(text)
    local found = {}
    for line in text:gmatch "[^\n]+" do
      table.insert(found, line)
    end
    return found
  end
  return read and { read = lines(read), watched = lines(watched) }
end

---The loader copies a library's path to the heap, so a longer one would move a workload's data.
---@param folder string
---@param name string
---@return string stem of one length, whatever the name
local function stem_of(folder, name)
  name = name:sub(1, LONGEST_NAME)
  return ("%s%s/%s"):format(folder, ("-"):rep(LONGEST_NAME - #name), name)
end

---Whether a path has the form of a build's, whose date says nothing since it is found by content.
---@param path string
---@return boolean
function cache.is_build(path)
  return path:find "/pcrun/%x+[.%d]*%-*/[^/]+$" ~= nil
end

---The files that these words build from their inputs as they are now.
---@param words string[]
---@param compiler string
---@param name string of the files, which profiles show
---@param endings string[] one for each file
---@param make fun(stem: string): pcrun.BuildInputs
---@return string stem their path, less the ending
function cache.build(words, compiler, name, endings, make)
  local folder, recipe = root(), recipe_of(words, compiler)
  local manifest = ("%s/%s.inputs"):format(folder, recipe)
  local inputs = read_manifest(manifest)
  local stem = inputs and stem_of(folder .. "/" .. digest_of(recipe, inputs), name)
  local function is_missing(ending)
    return not core.file_status(stem .. ending)
  end
  if stem and not tables.filter(endings, is_missing)[1] then
    return stem
  end

  local _ <close>, scratch = scratch_files(folder .. "/" .. recipe, tables.append({ "" }, endings))
  write(scratch, "")
  local began = core.file_status(scratch).changed
  inputs = make(scratch)
  stem = folder .. "/" .. digest_of(recipe, inputs)
  local changed = cache.changed_since(inputs.read, began)
  if changed then
    errors.raise("pc.compile: %s changed while it was being compiled; try again", changed)
  elseif cache.changed_since(inputs.watched, began) then
    -- It may be an output, such as a link map, or an input that came too late. Never reuse this.
    stem = ("%s.%d"):format(stem, began)
  end
  stem = stem_of(stem, name)
  make_folders(stem:match "^(.*)/")
  for _, ending in ipairs(endings) do
    publish(scratch .. ending, stem .. ending)
  end
  write(manifest, table.concat(inputs.read, "\n") .. "\n\n" .. table.concat(inputs.watched, "\n"))
  return stem
end

return cache
