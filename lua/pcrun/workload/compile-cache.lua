-- The cache behind pc.compile. Files are named by their content and appear whole, so any number of
-- runs can share it. It holds code that will be run, so it is private to its user.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"

local cache = {}

local PRIVATE = tonumber("700", 8)
local OTHERS_MAY_WRITE = tonumber("022", 8)

---What else can change a compiler's output.
local VARIABLES = { "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH" }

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

---Stores text under a name, in a folder of its own.
---@param text string
---@param name string
---@return string path
function cache.keep(text, name)
  local path = ("%s/%s/%s"):format(root(), core.digest(text), name)
  if files.read(path) ~= text then
    make_folders(path:match "^(.*)/")
    write(path, text)
  end
  return path
end

---@param recipe string
---@param inputs string[]
---@return string
local function digest_of(recipe, inputs)
  local parts = { recipe }
  for _, path in ipairs(inputs) do
    parts[#parts + 1] = path .. core.digest(files.read(path) or "\0missing")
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

---Another run may rewrite a file of the cache's own, but only ever with the same text.
---@param inputs string[]
---@param time integer
---@param folder string the cache
---@return string?
local function changed_since(inputs, time, folder)
  for _, path in ipairs(inputs) do
    local is_kept = path:sub(1, #folder + 1) == folder .. "/"
    if not is_kept and (core.file_status(path) or { changed = math.maxinteger }).changed > time then
      return path
    end
  end
end

---The library that these words build from the files as they are now.
---@param words string[]
---@param compiler string
---@param build fun(output: string): string[] returns the files that it read
---@return string path
function cache.library(words, compiler, build)
  local folder, recipe = root(), recipe_of(words, compiler)
  local manifest, inputs = ("%s/%s.inputs"):format(folder, recipe), {}
  for path in (files.read(manifest) or ""):gmatch "[^\n]+" do
    inputs[#inputs + 1] = path
  end
  local path = ("%s/%s.so"):format(folder, digest_of(recipe, inputs))
  if inputs[1] and core.file_status(path) then
    return path
  end

  local _ <close> = require("pcrun.base.interrupt").catch() --[[@as any]]
  local scratch = ("%s/%s.%s.%d.tmp"):format(
    folder,
    recipe,
    core.identity().host,
    core.identity().pid
  )
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(scratch)
    end,
  })
  write(scratch, "")
  local began = core.file_status(scratch).changed
  inputs = build(scratch)
  path = ("%s/%s.so"):format(folder, digest_of(recipe, inputs))
  local changed = changed_since(inputs, began, folder)
  if changed then
    errors.raise("pc.compile: %s changed while it was being compiled; try again", changed)
  end
  -- Another run may have loaded its own copy by now, which must then stay as it is.
  core.link_file(scratch, path)
  if not core.file_status(path) then
    assert(os.rename(scratch, path))
  end
  write(manifest, table.concat(inputs, "\n") .. "\n")
  return path
end

return cache
