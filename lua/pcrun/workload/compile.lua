-- pc.compile: builds C or C++ into a library, once for each content, headers and flags.

local builds = require "pcrun.workload.compile-build"
local cache = require "pcrun.workload.compile-cache"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local library = require "pcrun.workload.library"
local placement = require "pcrun.workload.compile-placement"
local tool = require "pcrun.workload.compile-tool"

local compile = {}

---@class pcrun.CompileOptions
---@field [integer] string files
---@field source string? the code itself
---@field flags (string|string[])?
---@field compiler string? by default $CC or $CXX
---@field language "c"|"c++"? of `source`, or else of the files
---@field folder string? where paths in the flags start; by default beside the script

local OPTIONS = {
  source = "string",
  flags = "string|table",
  compiler = "string",
  language = "string",
  folder = "string",
}
local UNDEFINED = "; name the file that defines it too, or its library among the flags, as in -lz"

---@param flags (string|string[])?
---@return string[]
local function flag_list(flags)
  if type(flags) ~= "table" then
    return tool.split_words(tostring(flags or ""))
  end
  for _, flag in ipairs(flags) do
    errors.check_options("pc.compile", { flag = flag }, { flag = "string" })
  end
  return flags
end

---@param spec table
---@return pcrun.Source[]
---@return boolean is_cplusplus whether any is
local function sources_of(spec)
  if spec.language and spec.language ~= "c" and spec.language ~= "c++" then
    errors.unknown("language", spec.language, { "c", "c++" })
  end
  local sources, is_cplusplus = {}, spec.language == "c++"
  for index, name in ipairs(spec) do
    if type(name) ~= "string" or name:find "\n" then
      errors.raise "pc.compile takes names of files; give code itself as { source = ... }"
    end
    local found = files.locate(name) or errors.raise("pc.compile: there is no file %s", name)
    local language = builds.language_of(name)
    language = language and not spec.source and spec.language or language
    local path = found:find "^/" and found or core.real_path "." .. "/" .. found
    sources[index] = { path = path, language = language }
    is_cplusplus = is_cplusplus or language == "c++"
  end
  if spec.source then
    local language = spec.language or is_cplusplus and "c++" or "c"
    local text = '#line 1 "source"\n' .. spec.source:gsub("^\239\187\191", "")
    local path = cache.keep(text, language == "c" and "source.c" or "source.cc")
    sources[#sources + 1] = { path = path, language = language }
  elseif not sources[1] then
    errors.raise "pc.compile needs a file, or a source"
  end
  return sources, is_cplusplus
end

---@param owner string
---@param spec any
---@return pcrun.Build
local function build_of(owner, spec)
  spec = type(spec) == "string" and { spec } or spec
  errors.check_options(owner, spec, OPTIONS)
  local sources, is_cplusplus = sources_of(spec)
  local folder = core.real_path(spec.folder or files.script_folder() or ".")
    or errors.raise("%s: there is no folder %s", owner, spec.folder or ".")
  local compiler = tool.find(spec.compiler, is_cplusplus, folder)
  return builds.new(spec[1] or "the source", compiler, sources, flag_list(spec.flags))
end

---Builds a library and loads it. Flags follow `-O2 -g`, and paths in them start at the script.
---@param spec string|pcrun.CompileOptions
---@return pcrun.Library
function compile.compile(spec)
  local build = build_of("pc.compile", spec)
  local stem = build:library()
  local placed = placement.of(build, stem)
  local is_loaded, loaded = pcall(library.open, stem .. ".so", build.title, placed)
  if not is_loaded and tostring(loaded):find "undefined symbol" then
    errors.exit(1, loaded .. UNDEFINED)
  end
  return is_loaded and loaded or error(loaded, 0)
end

---Whether these sources define a PCRUN_WORKLOAD, and if not, what they add to a suite.
---@param spec string|pcrun.CompileOptions
---@return boolean
---@return string[]?
function compile.definitions(spec)
  return build_of("pc.defines_workload", spec):definitions()
end

---Whether these sources define a workload or are a suite's. Nothing is built or loaded.
---@param spec string|pcrun.CompileOptions
---@return boolean
function compile.defines_workload(spec)
  local has_workloads, of_suite = compile.definitions(spec)
  return has_workloads or of_suite ~= nil
end

return compile
