-- Finds scripts and formats: by path, or by name in $PCRUN_PATH, the user's folder and the binary.

local core = require "pcrun.core"
local embedded = require "pcrun.embedded"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

---@class pcrun.Script
---@field path string "-" is standard input
---@field built_in boolean?
local Script = {}
Script.__index = Script

local library = {}

local BUILT_IN = { recipe = "scripts/", format = "lua/pcrun/report/format/" }

---@alias pcrun.ScriptKind "recipe"|"format"

---@param path string
---@return boolean
local function is_file(path)
  local status = core.file_status(path)
  return status ~= nil and status.kind == "file"
end

---What a file that Lua cannot read is instead, if a recipe takes it.
---@param path string
---@return string? kind
---@return string? recipe
local function other_kind(path)
  local file <close> = is_file(path) and io.open(path, "rb") or nil
  if not file then
    return nil
  elseif path:find "%.c$" or path:find "%.cpp$" or path:find "%.so$" then
    return "a file of workloads", "bench"
  elseif path:find "%.json$" then
    return "JSON", "report"
  elseif file:read(4) == "\127ELF" then
    return "a program", "stat"
  end
end

---Lua itself skips a byte order mark and a shebang line, and takes any line ending.
---@return function
function Script:load()
  if self.built_in then
    return embedded.chunk(self.path)
  end
  -- A user's Lua may be measured, and must meet the same allocator from first to last.
  require("pcrun.heap").end_start_up()
  local chunk, problem = loadfile(self.path ~= "-" and self.path or nil, "t")
  if not chunk then
    local kind, recipe = other_kind(self.path)
    if kind then
      errors.usage(
        "%s is %s, not a Lua script; try `pcrun %s %s`",
        self.path,
        kind,
        recipe,
        self.path
      )
    end
    local is_foreign = tostring(problem):find "near '<\\%d%d%d>'$"
    local hint = is_foreign and "; that is not ASCII, as a pasted space or quote may not be" or ""
    errors.exit(1, problem .. hint)
  end
  return chunk --[[@as function]]
end

---Whether the text defines a recipe, which is needed before it may be run. A pipe can be read only
---once, so it is not looked at.
---@return boolean
function Script:mentions_recipe()
  if self.built_in then
    return true
  end
  local source = self.path ~= "-" and is_file(self.path) and files.read(self.path) or ""
  return source:find "%.recipe%s*[({]" ~= nil
end

---@param path string
---@return pcrun.Script
function library.file(path)
  return setmetatable({ path = path }, Script)
end

---@return string[]
local function user_folders()
  local folders = {}
  for folder in (os.getenv "PCRUN_PATH" or ""):gmatch "[^:]+" do
    folders[#folders + 1] = folder:gsub("/*$", "/", 1)
  end
  local config, home = os.getenv "XDG_CONFIG_HOME" or "", os.getenv "HOME"
  if config:find "^/" or home then
    folders[#folders + 1] = (config:find "^/" and config or home .. "/.config") .. "/pcrun/"
  end
  return folders
end

---@param kind pcrun.ScriptKind
---@return string[]
function library.built_in_names(kind)
  local names = {}
  for _, path in ipairs(embedded.paths()) do
    names[#names + 1] = path:match("^" .. BUILT_IN[kind] .. "([^/]+)%.lua$")
  end
  table.sort(names)
  return names
end

---The user's own names, then the built-in ones.
---@param kind pcrun.ScriptKind
---@return string[]
local function all_names(kind)
  local names = {}
  for _, folder in ipairs(user_folders()) do
    for _, place in ipairs { folder, kind == "format" and folder .. "format/" or nil } do
      for _, file in ipairs(core.list_folder(place) or {}) do
        names[file:match "^(.+)%.lua$" or 1] = true
      end
    end
  end
  for _, name in ipairs(library.built_in_names(kind)) do
    names[name] = true
  end
  return tables.keys(names)
end

---@param kind pcrun.ScriptKind
---@param name string
---@return pcrun.Script?
function library.named(kind, name)
  for _, folder in ipairs(user_folders()) do
    local script = library.file(folder .. name .. ".lua")
    if kind == "format" and is_file(folder .. "format/" .. name .. ".lua") then
      return library.file(folder .. "format/" .. name .. ".lua")
    elseif is_file(script.path) and (kind == "recipe" or not script:mentions_recipe()) then
      return script
    end
  end
  local path = BUILT_IN[kind] .. name .. ".lua"
  return embedded.text(path) and setmetatable({ path = path, built_in = true }, Script) or nil
end

---@param kind pcrun.ScriptKind
---@param name string a name, or a path if it has a slash or ends in .lua
---@return pcrun.Script? script
---@return string? problem
function library.find(kind, name)
  if name == "-" and kind == "recipe" then
    return library.file(name), nil
  elseif name:find "/" or name:find "%.lua$" then
    local path = files.locate(name) or name
    local status, problem = core.file_status(path)
    if not status or status.kind == "folder" then
      return nil, ("cannot open %s: %s"):format(name, problem or "Is a directory")
    end
    return library.file(path), nil
  end
  local script = library.named(kind, name)
  if script or kind == "recipe" and is_file(name) then
    return script or library.file(name), nil
  end
  local hint = is_file(name .. ".lua") and ("; did you mean '%s.lua'?"):format(name)
  return nil, ("unknown %s '%s'%s"):format(kind, name, hint or errors.hint(name, all_names(kind)))
end

---The text of a built-in recipe or format; "format/NAME" picks the format where both have the name.
---With no name, the names of all of them.
---@param name string?
---@return string|{ recipes: string[], formats: string[] }
function library.source(name)
  local recipes, formats = library.built_in_names "recipe", library.built_in_names "format"
  if name == nil then
    return { recipes = recipes, formats = formats }
  end
  local file = tostring(name):gsub("%.lua$", "") .. ".lua"
  local source = embedded.text(BUILT_IN.recipe .. file)
    or embedded.text(BUILT_IN.format .. file:gsub("^format/", ""))
  if not source then
    local hint = errors.hint(name, table.move(formats, 1, #formats, #recipes + 1, recipes))
    errors.raise("no built-in recipe or format is called '%s'%s", name, hint)
  end
  return source
end

---Lets `require` find modules beside the calling script first, and recipes by name last.
function library.extend_require()
  table.insert(package.searchers, 3, function(name)
    local folder = files.script_folder()
    local stem = folder and folder .. name:gsub("%.", "/")
    for _, path in ipairs(stem and { stem .. ".lua", stem .. "/init.lua" } or {}) do
      if is_file(path) then
        return library.file(path):load(), path
      end
    end
    return stem and ("no file '%s.lua'"):format(stem)
  end)
  table.insert(package.searchers, function(name)
    local script = library.named("recipe", name)
    if script then
      return script:load(), script.path
    end
    return ("no recipe '%s'"):format(name)
  end)
end

return library
