-- One build: its sources become objects, which are linked into a library.

local cache = require "pcrun.workload.compile-cache"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"
local tool = require "pcrun.workload.compile-tool"

---@class pcrun.Source
---@field path string in full
---@field language string? "c" or "c++"; otherwise the compiler goes by the file's ending

---@class pcrun.Build
---@field title string what messages call it
---@field compiler pcrun.Compiler
---@field sources pcrun.Source[]
---@field compile_flags string[]
---@field link_flags string[] with the objects and libraries that were given
local Build = {}
Build.__index = Build

local build = {}

-- A suite is built against pcrun's own benchmark/benchmark.h, whose names these would clash with.
local REPLACED = tables.positions { "-lbenchmark", "-lbenchmark_main" }
local LANGUAGES = { c = "c", cc = "c++", cpp = "c++", cxx = "c++", ["c++"] = "c++", C = "c++" }
local OTHER_SOURCES = tables.positions { "s", "S", "sx", "i", "ii", "cp", "CPP" }
local TAKE_A_FILE =
  tables.positions { "-include", "-imacros", "-Xlinker", "-T", "-I", "-L", "-D", "-MT", "-MF" }

---@param path string
---@return string?
function build.language_of(path)
  return LANGUAGES[path:match "%.([^./]*)$"]
end

---@param path string
---@return boolean
local function is_source(path)
  return (build.language_of(path) or OTHER_SOURCES[path:match "%.([^./]*)$"]) ~= nil
end

---Sorts the flags into more sources, files to link, and true flags.
---@param self pcrun.Build
---@param flags string[]
local function add_flags(self, flags)
  for index, word in ipairs(flags) do
    local path = self.compiler:full_path(word)
    local is_input = not (word:find "^%-" or TAKE_A_FILE[flags[index - 1]]) and files.is_file(path)
    if is_input and is_source(word) then
      table.insert(self.sources, { path = path, language = build.language_of(word) })
    elseif not REPLACED[word] then
      table.insert(self.link_flags, word)
      if not is_input then
        table.insert(self.compile_flags, word)
      end
    end
  end
end

---@return string folder which has the headers that pcrun carries
local function keep_headers()
  local embedded, texts = require "pcrun.embedded", {}
  for _, path in ipairs(embedded.paths()) do
    local name = path:match "^src/include/(.*)"
    if name then
      texts[name] = embedded.text(path)
    end
  end
  return cache.keep_together(texts)
end

---@param title string
---@param compiler pcrun.Compiler
---@param given pcrun.Source[] which may include objects and libraries
---@param flags string[]
---@return pcrun.Build
function build.new(title, compiler, given, flags)
  local self = setmetatable({
    title = title,
    compiler = compiler,
    sources = {},
    compile_flags = { "-I" .. keep_headers(), "-iquote", compiler.folder },
    link_flags = {},
  }, Build)
  for _, file in ipairs(given) do
    if file.language or is_source(file.path) then
      table.insert(self.sources, file)
    elseif not file.path:find "%.h[hpx]*$" then
      table.insert(self.link_flags, file.path)
    end
  end
  add_flags(self, compiler:expand(flags))
  return self
end

---Runs the compiler, and passes on what it says.
---@private
---@param arguments string[]
---@return string output
function Build:run(arguments)
  local output, said = self.compiler:run(arguments)
  if not output then
    errors.raise("cannot compile %s:\n%s", self.title, (said:gsub("\n$", "")))
  elseif not require("pcrun.base.settings").get().quiet then
    io.stderr:write(said)
  end
  return output --[[@as string]]
end

---@private
---@param source pcrun.Source
---@param step string[] the flags that say how far to take it
---@return string[]
function Build:compile_arguments(source, step)
  -- Left to itself, a C++ compiler takes C files for C++.
  local input = { "-x", source.language or "none", source.path }
  return tables.append(self.compiler:own_flags(), input, self.compile_flags, step)
end

---@param stem string the path of the build's files, less their endings
---@param step string[] flags for this link
---@return string[]
function Build:link_arguments(stem, step)
  local arguments = tables.append(self.compiler:own_flags(), tool.LINK_FLAGS)
  for index in ipairs(self.sources) do
    table.insert(arguments, ("%s.%d.o"):format(stem, index))
  end
  return tables.append(arguments, self.link_flags, { "-lm", "-Wl,--trace" }, step)
end

---@private
---@param stem string itself a scratch file
---@return pcrun.BuildInputs
function Build:make(stem)
  local inputs, read = require "pcrun.workload.compile-inputs", {}
  for index, source in ipairs(self.sources) do
    local object = ("%s.%d.o"):format(stem, index)
    self:run(self:compile_arguments(source, { "-c", "-MD", "-MF", stem, "-o", object }))
    tables.append(read, { source.path }, inputs.of_rule(files.read(stem) or ""))
  end
  local trace = self:run(self:link_arguments(stem, { "-o", stem .. ".so" }))
  local linked = tables.filter(inputs.of_trace(self.compiler, trace), function(path)
    return path:sub(1, #stem) ~= stem
  end)
  return inputs.of_build(self, read, linked)
end

---Builds the library, unless the cache has it.
---@return string stem the library is this with ".so"
function Build:library()
  local compiler, endings = self.compiler, {}
  local words = tables.append({ compiler.folder }, compiler:expand(compiler.words))
  tables.append(words, tool.FLAGS, tool.OPTIONAL_FLAGS, tool.LINK_FLAGS)
  tables.append(words, self.compile_flags, self.link_flags)
  for index, source in ipairs(self.sources) do
    tables.append(words, { source.language or "none", source.path })
    endings[index] = (".%d.o"):format(index)
  end
  table.insert(endings, ".so")
  local name = self.sources[1].path:match("[^/]*$"):gsub("(.)%.[^.]*$", "%1")
  return cache.build(words, compiler.path, name, endings, function(stem)
    return self:make(stem)
  end)
end

---Asks only the preprocessor, since a source may not link or load by itself.
---@return boolean has_workloads
---@return string[]? definitions if they are a Google Benchmark suite's; see suite-files.lua
function Build:definitions()
  local of_suite
  for _, source in ipairs(self.sources) do
    local text = self:run(self:compile_arguments(source, { "-E", "-w" }))
    if text:find "%f[%w_]pcrun_workload_[^%s;=]+%s*=" then
      return true
    end
    local found = require("pcrun.workload.suite-files").definitions(text)
    of_suite = found and tables.append(found, of_suite) or of_suite
  end
  return false, of_suite
end

return build
