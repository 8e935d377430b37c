-- Finds scripts and formats: by path, or by name in $PCRUN_PATH, the user's folder and the binary.

local core = require "pcrun.core"
local embedded = require "pcrun.embedded"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

---@class pcrun.Script
---@field path string "-" is standard input
---@field built_in boolean?
---@field private chunk function?
---@field private problem string? why it does not compile
local Script = {}
Script.__index = Script

local scripts, is_file = {}, files.is_file

local from_start = require("pcrun.base.folder").from_start

local BUILT_IN = { recipe = "scripts/", format = "lua/pcrun/report/format/" }

-- These keep modules in a folder of their name. Looking for one would slow every start.
local HAS_MODULES = { ["scripts/doctor.lua"] = true }

---@alias pcrun.ScriptKind "recipe"|"format"

---What a file that Lua cannot read is instead, if a recipe takes it.
---@param path string
---@return string? kind
---@return string? recipe
local function other_kind(path)
  if not (is_file(path) and core.file_access(path, "read")) then
    return nil
  elseif path:find "%.c$" or path:find "%.cpp$" or path:find "%.so$" then
    return "a file of workloads", "bench"
  elseif path:find "%.json$" then
    return "JSON", "report"
  elseif require("pcrun.base.elf-header").read(path) then
    return "a program", "stat"
  end
end

---Reads the file once, since it may be a pipe. Lua itself skips a byte order mark and a shebang
---line, and takes any line ending.
---@private
---@return function? chunk
---@return string? problem
function Script:compile()
  if not (self.chunk or self.problem) then
    -- A user's Lua may be measured, and must meet the same allocator from first to last.
    require("pcrun.heap").end_start_up()
    self.chunk, self.problem = loadfile(self.path ~= "-" and self.path or nil, "t")
  end
  return self.chunk, self.problem
end

---@param path string a built-in recipe's
---@return { name: string, path: string }[]
local function modules_of(path)
  return tables.map(HAS_MODULES[path] and embedded.paths() or {}, function(each)
    local recipe, module = each:match("^" .. BUILT_IN.recipe .. "([^/]+)/([^/]+)%.lua$")
    local is_own = recipe and BUILT_IN.recipe .. recipe .. ".lua" == path
    return is_own and { name = recipe .. "." .. module, path = each } or nil
  end)
end

---@return function
function Script:load()
  if self.built_in then
    for _, module in ipairs(modules_of(self.path)) do
      package.preload[module.name] = embedded.chunk(module.path)
    end
    return embedded.chunk(self.path)
  end
  local chunk, problem = self:compile()
  if not chunk then
    local kind, recipe = other_kind(self.path)
    if kind then
      local format = "%s is %s, not a Lua script; try `pcrun %s %s`"
      errors.usage(format, self.path, kind, recipe, self.path)
    end
    if tostring(problem):find "^attempt to load a binary chunk" then
      local format = "%s is not Lua source: it is compiled, or starts with a terminal's colour code"
      errors.exit(1, format:format(self.path))
    end
    local is_foreign = tostring(problem):find "near '<\\%d%d%d>'$"
    local hint = is_foreign and "; that is not ASCII, as a pasted space or quote may not be" or ""
    errors.exit(1, problem .. hint)
  end
  return chunk --[[@as function]]
end

---Whether it has a field, global or string of this name. A pipe is left unread, and so may.
---@param name string
---@return boolean
function Script:may_use(name)
  if not (self.built_in or self.path ~= "-" and is_file(self.path)) then
    return true
  end
  local chunk = self.built_in and self:load() or self:compile()
  return chunk ~= nil and require("pcrun.base.bytecode").has_name(chunk, name)
end

---@param folder string with its final slash
---@param name string a module's
---@return string? path
local function module_in(folder, name)
  local stem = folder .. name:gsub("%.", "/")
  return tables.filter({ stem .. ".lua", stem .. "/init.lua" }, is_file)[1]
end

---Whether its compiled code makes a recipe, or returns what comes from a module that does.
---@param seen table<string, true>? the modules that were examined already
---@return boolean? nil if it is meant as Lua, but does not compile
function Script:makes_recipe(seen)
  if self.built_in then
    return true
  end
  local chunk = self:compile()
  if not chunk then
    return other_kind(self.path) and false
  end
  local uses_recipe, returned = require("pcrun.base.bytecode").examine(chunk)
  seen = seen or { pcrun = true }
  for _, name in ipairs(tables.keys(returned)) do
    if not (uses_recipe or seen[name]) then
      seen[name] = true
      local path = package.searchpath(name, package.path)
        or module_in(self.path:match "^.*/" or "./", name)
      local module = path and scripts.file(path) or scripts.named("recipe", name)
      uses_recipe = module and module:makes_recipe(seen) or false
    end
  end
  return uses_recipe
end

---Whether it lies among formats, or its compiled code returns one.
---@return boolean
function Script:makes_format()
  if self.path:find "/format/[^/]*$" then
    return true
  end
  local chunk = not self:makes_recipe() and self:compile()
  return chunk and select(3, require("pcrun.base.bytecode").examine(chunk)) or false
end

---@param path string
---@return pcrun.Script
function scripts.file(path)
  return setmetatable({ path = path }, Script)
end

---@return string[]
local function user_folders()
  local folders = {}
  for folder in (os.getenv "PCRUN_PATH" or ""):gmatch "[^:]+" do
    folders[#folders + 1] = from_start((folder:gsub("/*$", "/", 1)))
  end
  local config, home = os.getenv "XDG_CONFIG_HOME" or "", os.getenv "HOME"
  if config:find "^/" or home then
    folders[#folders + 1] = (config:find "^/" and config or home .. "/.config") .. "/pcrun/"
  end
  return folders
end

---@param kind pcrun.ScriptKind
---@return string[]
function scripts.built_in_names(kind)
  local names = {}
  for _, path in ipairs(embedded.paths()) do
    names[#names + 1] = path:match("^" .. BUILT_IN[kind] .. "([^/]+)%.lua$")
  end
  table.sort(names)
  return names
end

---@param kind pcrun.ScriptKind
---@return string[] names of the files in the user's folders that might be of this kind
local function own_names(kind)
  local names = {}
  for _, folder in ipairs(user_folders()) do
    local listed = core.list_folder(folder) or {}
    if kind == "format" then
      tables.append(listed, core.list_folder(folder .. "format/"))
    end
    for _, file in ipairs(listed) do
      names[#names + 1] = file:match "^(.+)%.lua$"
    end
  end
  return tables.keys(tables.positions(names))
end

---@param kind pcrun.ScriptKind
---@param name string
---@return pcrun.Script?
function scripts.built_in(kind, name)
  local path = BUILT_IN[kind] .. name .. ".lua"
  return embedded.text(path) and setmetatable({ path = path, built_in = true }, Script) or nil
end

---@param kind pcrun.ScriptKind
---@param name string
---@return pcrun.Script?
function scripts.named(kind, name)
  for _, folder in ipairs(user_folders()) do
    local script = scripts.file(folder .. name .. ".lua")
    if kind == "format" and is_file(folder .. "format/" .. name .. ".lua") then
      return scripts.file(folder .. "format/" .. name .. ".lua")
    elseif is_file(script.path) and (kind == "recipe" or not script:makes_recipe()) then
      return script
    end
  end
  return scripts.built_in(kind, name)
end

---@param kind pcrun.ScriptKind
---@param name string a name, or a path if it has a slash or ends in .lua
---@return pcrun.Script? script
---@return string? problem
function scripts.find(kind, name)
  if name == "-" and kind == "recipe" then
    return scripts.file(name), nil
  elseif name:find "/" or name:find "%.lua$" then
    local path = files.locate(name) or name
    local status, problem = core.file_status(path)
    if not status or status.kind == "folder" then
      return nil, ("cannot open %s: %s"):format(name, problem or "Is a directory")
    end
    return scripts.file(path), nil
  end
  local script = scripts.named(kind, name)
  if script or kind == "recipe" and is_file(name) then
    return script or scripts.file(name), nil
  end
  local hint = is_file(name .. ".lua") and ("; did you mean '%s.lua'?"):format(name)
  local names = tables.distinct(tables.append(scripts.built_in_names(kind), own_names(kind)))
  table.sort(names)
  return nil, ("unknown %s '%s'%s"):format(kind, name, hint or errors.hint(name, names))
end

---@class pcrun.OwnScript
---@field name string
---@field path string

---What the user's folders hold, told apart by compiled code, so that none of it is run.
---@return table<"recipes"|"formats"|"scripts", pcrun.OwnScript[]>
function scripts.own()
  local own = { recipes = {}, formats = {}, scripts = {} }
  for _, name in ipairs(own_names "format") do
    local runnable, format = scripts.named("recipe", name), scripts.named("format", name)
    if runnable and not runnable.built_in and not runnable:makes_format() then
      local list = runnable:makes_recipe() and own.recipes or own.scripts
      table.insert(list, { name = name, path = runnable.path })
    end
    if format and not format.built_in and format:makes_format() then
      table.insert(own.formats, { name = name, path = format.path })
    end
  end
  return own
end

---@param name string
---@return string?
local function own_source(name)
  local script = not name:find "^format/" and scripts.named("recipe", name)
    or scripts.named("format", (name:gsub("^format/", "")))
  return script and (files.read(script.path))
end

---One file that runs by itself: the recipe's modules come after its opening comment.
---@param path string
---@return string?
local function recipe_source(path)
  local text = embedded.text(path)
  local modules = tables.map(modules_of(path), function(module)
    local wrapped = "package.preload[%q] = function()\n%send\n\n"
    return wrapped:format(module.name, embedded.text(module.path))
  end)
  local opening = text and modules[1] and text:match "^.-\n\n"
  return opening and opening .. table.concat(modules) .. text:sub(#opening + 1) or text
end

---The text of a recipe or format, built in or else the user's; "format/NAME" picks the format
---where both have the name. With no name, the names of all of them.
---@param name string?
---@return string|{ recipes: string[], formats: string[], own: table<string, string[]> }
function scripts.source(name)
  local recipes, formats = scripts.built_in_names "recipe", scripts.built_in_names "format"
  if name == nil then
    local own = {}
    for kind, list in pairs(scripts.own()) do
      own[kind] = tables.column(list, "name")
    end
    return { recipes = recipes, formats = formats, own = own }
  end
  local stem = tostring(name):gsub("%.lua$", "")
  local source = recipe_source(BUILT_IN.recipe .. stem .. ".lua")
    or embedded.text(BUILT_IN.format .. stem:gsub("^format/", "") .. ".lua")
    or own_source(stem)
  if not source then
    local hint = errors.hint(name, tables.append(recipes, formats, own_names "format"))
    errors.raise("no recipe or format is called '%s'%s", name, hint)
  end
  return source --[[@as string]]
end

---Lets `require` find modules beside the calling script first, and recipes by name last.
function scripts.extend_require()
  table.insert(package.searchers, 3, function(name)
    local folder = files.script_folder()
    local path = folder and module_in(folder, name)
    if path then
      return scripts.file(path):load(), path
    end
    return folder and ("no file '%s%s.lua'"):format(folder, (name:gsub("%.", "/")))
  end)
  table.insert(package.searchers, function(name)
    local script = scripts.named("recipe", name)
    if script then
      return script:load(), script.path
    end
    return ("no recipe '%s'"):format(name)
  end)
end

return scripts
