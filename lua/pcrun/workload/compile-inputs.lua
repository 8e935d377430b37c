-- Which files decide what a build comes to: those that were read, and those that would have been
-- read in their place if they had been there.

local core = require "pcrun.core"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

local inputs = {}

---@class pcrun.BuildInputs
---@field read string[] sources and headers
---@field watched string[] any other path at which a new, changed or removed file matters

local IN_ENGLISH = { LC_ALL = "C" }
local LONGEST_SCRIPT = 1 << 20

---The files in a Makefile rule that `-MD` wrote.
---@param rule string
---@return string[]
function inputs.of_rule(rule)
  local paths = {}
  for word in rule:gsub("\\\n", " "):gsub("\\ ", "\0"):gmatch "%S+" do
    table.insert(paths, (word:gsub("\0", " "):gsub("\\#", "#"):gsub("%$%$", "$")))
  end
  return paths
end

---The files in what a linker's `--trace` printed. Linkers write an archive's member in two ways.
---@param compiler pcrun.Compiler
---@param trace string
---@return string[]
function inputs.of_trace(compiler, trace)
  local paths = {}
  for line in trace:gmatch "[^\n]+" do
    tables.append(paths, { line }, { line:match "^(.+)%(.*%)$" }, { line:match "%((.+)%)" })
  end
  return tables.filter(compiler:full_paths(paths), files.is_file)
end

---Where headers are looked for, whether or not the folders exist, and the compiler's real program.
---@param compiler pcrun.Compiler
---@param flags string[]
---@param language string
---@return string[] folders
---@return string? program
local function header_folders(compiler, flags, language)
  local question = tables.append({}, flags, { "-v", "-E", "-x", language, "/dev/null" })
  local _, said = compiler:run(question, IN_ENGLISH)
  local folders = {}
  for folder in said:gmatch 'ignoring nonexistent directory "([^\n]+)"' do
    table.insert(folders, folder)
  end
  local listed = said:match "search starts here:(.*)End of search list" or ""
  for folder in listed:gmatch "\n ([^\n]+)" do
    table.insert(folders, folder)
  end
  return folders, said:match '\n "?(/[^\n"]-)"? %-'
end

---Adds whatever may name a header, since a macro can carry it to #include or __has_include.
---@param names string[]
---@param text string
local function add_header_names(names, text)
  for name in text:gmatch '[<"]([%w_.][^%s<>"]*)[>"]' do
    table.insert(names, name)
  end
end

---@param compiler pcrun.Compiler
---@param read string[]
---@param folders string[]
---@param flags string[]
---@return string[] paths wherever a header might have been found
local function possible_headers(compiler, read, folders, flags)
  local paths, names = {}, {}
  add_header_names(names, table.concat(flags, " "))
  for _, path in ipairs(read) do
    local text, own = "\n" .. (files.read(path) or ""):gsub("\\\r?\n", ""), {}
    for directive in text:gmatch "\n[ \t]*#([^\n]*)" do
      add_header_names(own, directive)
    end
    for name in text:gmatch '%.inc[bl]%a+%s+\\?"([^"\\\n]+)' do -- the assembler's .incbin
      table.insert(own, name)
    end
    for _, name in ipairs(own) do
      table.insert(paths, name:find "^/" and name or path:match "^.*/" .. name)
    end
    tables.append(names, own)
    table.insert(paths, path .. ".gch")
    for _, folder in ipairs(folders) do
      if path:sub(1, #folder + 1) == folder .. "/" then
        table.insert(names, path:sub(#folder + 2))
      end
    end
  end
  names = tables.distinct(names)
  for _, folder in ipairs(tables.append({ compiler.folder }, folders)) do
    for _, name in ipairs(names) do
      table.insert(paths, folder .. "/" .. name)
    end
  end
  return paths
end

---The words as the linker sees them, and the values of flags such as -specs=FILE.
---@param compiler pcrun.Compiler
---@param words string[]
---@return string[]
local function pieces_of(compiler, words)
  local pieces = {}
  for _, word in ipairs(words) do
    table.insert(pieces, word)
    for piece in (word:match "^%-Wl,(.*)" or ""):gmatch "[^,]+" do
      tables.append(pieces, { piece }, compiler:expand { piece })
    end
  end
  return tables.append(
    pieces,
    tables.map(pieces, function(piece)
      return piece:match "^%-[^=]*=(.+)" or piece:match "^%-T(.+)" or piece:match "^@(.+)"
    end)
  )
end

---@param compiler pcrun.Compiler
---@param pieces string[]
---@return string[]
local function library_folders(compiler, pieces)
  local folders = { "." }
  for index, piece in ipairs(pieces) do
    local folder = piece:match "^%-L(.+)" or piece:match "^%-%-library%-path=(.+)"
    tables.append(folders, { piece == "-L" and pieces[index + 1] or folder })
  end
  local listed = compiler:run({ "-print-search-dirs" }, IN_ENGLISH) or ""
  listed = (listed:match "libraries: =([^\n]*)" or "") .. ":" .. (os.getenv "LIBRARY_PATH" or "")
  for folder in listed:gmatch "[^:]+" do
    table.insert(folders, folder)
  end
  return compiler:full_paths(folders)
end

---@param compiler pcrun.Compiler
---@param linked string[]
---@param words string[]
---@return string[] paths wherever a library, a script or a file that a flag names might have been
local function possible_libraries(compiler, linked, words)
  local pieces, paths, names = pieces_of(compiler, words), {}, {}
  local folders = library_folders(compiler, pieces)
  for _, path in ipairs(linked) do
    local name = path:match "[^/]*$"
    local stem = name:match "^(.*)%.a$" or name:match "^(.*)%.so$"
    tables.append(names, stem and { stem .. ".a", stem .. ".so" } or { name })
  end
  for _, piece in ipairs(pieces) do
    if not piece:find "^%-" then
      table.insert(names, piece)
    end
  end
  local is_known = {}
  for _, name in ipairs(names) do -- it grows, as scripts include others
    for _, folder in ipairs(is_known[name] and {} or folders) do
      local path = name:find "^/" and name or folder .. "/" .. name
      table.insert(paths, path)
      if files.is_file(path) and core.file_status(path).size < LONGEST_SCRIPT then
        for included in (files.read(path) or ""):gmatch 'INCLUDE%s+"?([%w_./+-]+)' do
          table.insert(names, included)
        end
      end
    end
    is_known[name] = true
  end
  return paths
end

---@param build pcrun.Build
---@param read string[] sources and headers
---@param linked string[] objects and libraries
---@return pcrun.BuildInputs
function inputs.of_build(build, read, linked)
  local compiler, folders, watched = build.compiler, {}, {}
  read = tables.filter(compiler:full_paths(read), files.is_file)
  for _, language in ipairs(tables.distinct(tables.column(build.sources, "language"))) do
    local found, program = header_folders(compiler, build.compile_flags, language)
    tables.append(folders, found)
    tables.append(watched, { program })
  end
  tables.append(
    watched,
    tables.map({ "as", "ld" }, files.find_program),
    linked,
    possible_headers(compiler, read, compiler:full_paths(folders), build.compile_flags),
    possible_libraries(compiler, linked, tables.append({}, compiler.words, build.link_flags))
  )
  local is_read = tables.positions(read)
  return {
    read = read,
    watched = tables.filter(compiler:full_paths(watched), function(path)
      return not (is_read[path] or path:find "\n")
    end),
  }
end

return inputs
