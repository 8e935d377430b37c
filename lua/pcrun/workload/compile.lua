-- pc.compile: builds C or C++ into a library, once for each content, headers and flags.

local cache = require "pcrun.workload.compile-cache"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local library = require "pcrun.workload.library"
local tables = require "pcrun.base.tables"

local compile = {}

---@class pcrun.CompileOptions
---@field [integer] string files
---@field source string? the code itself
---@field flags (string|string[])?
---@field compiler string? by default $CC or $CXX
---@field language "c"|"c++"? of `source`, or else of the files

local OPTIONS =
  { source = "string", flags = "string|table", compiler = "string", language = "string" }
local BASE_FLAGS = { "-O2", "-g", "-fPIC", "-shared" }
local LANGUAGES = { c = "c", cc = "c++", cpp = "c++", cxx = "c++", ["c++"] = "c++", C = "c++" }
local HEADER = "src/include/pcrun/workload.h"

---Splits at spaces, except within quotes. Nothing is expanded.
---@param text string
---@return string[]
local function split_words(text)
  local lpeg = require "lpeg"
  local function quoted(mark)
    return mark * lpeg.C((1 - lpeg.P(mark)) ^ 0) * mark
  end
  local space = lpeg.S " \t\r\n"
  local piece = quoted "'" + quoted '"' + "\\" * lpeg.C(1) + lpeg.C(1 - space - lpeg.S "'\"")
  local word = lpeg.Ct(piece ^ 1) / table.concat
  return (lpeg.Ct((space ^ 0 * word) ^ 0) * space ^ 0 * -1):match(text)
    or errors.raise("pc.compile: a quote is not closed in %s", text)
end

---@param flags (string|string[])?
---@return string[]
local function flag_list(flags)
  if type(flags) ~= "table" then
    return split_words(tostring(flags or ""))
  end
  for _, flag in ipairs(flags) do
    errors.check_options("pc.compile", { flag = flag }, { flag = "string" })
  end
  return flags
end

---@param spec table
---@param is_cplusplus boolean
---@return string[] words
---@return string path
local function compiler_of(spec, is_cplusplus)
  local variable, default = is_cplusplus and "CXX" or "CC", is_cplusplus and "c++" or "cc"
  local words = split_words(spec.compiler or os.getenv(variable) or "")
  words[1] = words[1] or default
  local path = files.find_program(words[1])
  if not path then
    errors.raise(
      "pc.compile: there is no compiler '%s'; install one, or set %s",
      words[1],
      variable
    )
  end
  return words, path --[[@as string]]
end

---@param spec table
---@return string[] words the files in full, with their languages where a compiler might err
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
    local language = LANGUAGES[name:match "[^.]*$"]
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

  -- Left to itself, a C++ compiler takes C files for C++.
  local words, is_said = {}, is_cplusplus or spec.language
  for _, source in ipairs(sources) do
    local said = is_said and { "-x", source.language or "none", source.path } or { source.path }
    tables.append(words, said)
  end
  if is_said and sources[#sources].language then
    -- For the objects and archives among the flags.
    tables.append(words, { "-x", "none" })
  end
  return words, is_cplusplus
end

---Runs the compiler, and passes on what it says.
---@param argv string[]
---@param folder string
---@param title string
---@return string output
local function run_compiler(argv, folder, title)
  local output <close>, output_path = files.in_memory()
  local messages <close>, messages_path = files.in_memory()
  local outcome = require("pcrun.measure.child").run {
    argv = argv,
    cwd = folder,
    stdin = "/dev/null",
    stdout = output_path,
    stderr = messages_path,
  }
  require("pcrun.base.interrupt").check()
  local said = messages:read "a"
  if outcome.status ~= 0 then
    errors.raise("cannot compile %s:\n%s", title, outcome.error or said:gsub("\n$", ""))
  elseif not require("pcrun.base.settings").get().quiet then
    io.stderr:write(said)
  end
  return output:read "a"
end

---The files in the Makefile rules that `-M` prints, and the libraries that the linker traces.
---@param rules string
---@param traced string
---@param folder string
---@return string[]
local function inputs_of(rules, traced, folder)
  local paths = {}
  for word in rules:gsub("\\\n", " "):gsub("\\ ", "\0"):gmatch "%S+" do
    table.insert(paths, (word:gsub("\0", " "):gsub("\\#", "#"):gsub("%$%$", "$")))
  end
  for archive in traced:gmatch "([^\n(]+%.[ao])%f[\n()]" do
    table.insert(paths, archive)
  end
  for index, path in ipairs(paths) do
    paths[index] = path:find "^/" and path or folder .. "/" .. path
  end
  return tables.filter(tables.distinct(paths), core.file_status)
end

---Builds a library and loads it. Flags follow `-O2 -g`, and paths in them start at the script.
---@param spec string|pcrun.CompileOptions
---@return pcrun.Library
function compile.compile(spec)
  spec = type(spec) == "string" and { spec } or spec
  ---@cast spec table
  errors.check_options("pc.compile", spec, OPTIONS)
  local sources, is_cplusplus = sources_of(spec)
  local compiler, compiler_path = compiler_of(spec, is_cplusplus)
  local folder = assert(core.real_path(files.script_folder() or "."))
  local title = spec[1] or "the source"

  local header = cache.keep(require("pcrun.embedded").text(HEADER), "pcrun/workload.h")
  local includes = { "-I" .. header:match "^(.*)/pcrun/", "-iquote", folder }
  local flags = flag_list(spec.flags)
  local command = tables.append({}, compiler, BASE_FLAGS, includes, sources, flags)

  local found = cache.library(
    tables.append({}, { folder }, command),
    compiler_path,
    function(output)
      local traced = run_compiler(
        tables.append({}, command, { "-lm", "-Wl,--trace", "-o", output }),
        folder,
        title
      )
      local rules = run_compiler(tables.append({}, command, { "-M", "-w" }), folder, title)
      return inputs_of(rules, traced, folder)
    end
  )
  return library.open(found, title)
end

return compile
