-- Runs a compiler, and knows how its command line is written.

local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

---@class pcrun.Compiler
---@field words string[] the program, and any arguments that $CC gave it
---@field path string of the program
---@field folder string where it runs
---@field private accepted string[]?
local Compiler = {}
Compiler.__index = Compiler

local tool = {}

-- Nothing can stand in for a name that the build defines, so that calls are inlined and variables
-- are reached directly, as in an executable. Protected names are still exported.
tool.FLAGS = { "-O2", "-g", "-fPIC", "-fvisibility=protected", "-ffunction-sections" }
tool.LINK_FLAGS = { "-shared", "-Wl,-Bsymbolic" }

---Each is given only to a compiler that knows it.
tool.OPTIONAL_FLAGS = {
  "-fno-semantic-interposition", -- for names that the source itself marks as visible
  "-fno-gnu-unique", -- or else all builds in a process share the statics of inline functions
  "-mno-direct-extern-access", -- or else gcc reaches even protected variables through the GOT
  "-Qunused-arguments", -- the same flags go to the compiler and to the linker
}

local MOST_NESTED = 20

---Splits at spaces, except within quotes. Nothing is expanded.
---@param text string
---@return string[]
function tool.split_words(text)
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

---The words of an @file, in which a backslash escapes within quotes too.
---@param text string
---@return string[]
local function split_file(text)
  local lpeg = require "lpeg"
  local space, escaped = lpeg.S " \t\r\n\f\v", "\\" * lpeg.C(1)
  local function quoted(mark)
    return mark * (escaped + lpeg.C(1 - lpeg.P(mark))) ^ 0 * lpeg.P(mark) ^ -1
  end
  local piece = quoted "'" + quoted '"' + escaped + lpeg.C(1 - space)
  return lpeg.Ct((space ^ 0 * (lpeg.Ct(piece ^ 1) / table.concat)) ^ 0):match(text)
end

---@param path string
---@return string
function Compiler:full_path(path)
  local full = path:find "^/" and path or self.folder .. "/" .. path
  return (full:gsub("/%.%f[/\0]", ""):gsub("//+", "/"):gsub("(.)/$", "%1"))
end

---@param paths string[]
---@return string[] paths each once
function Compiler:full_paths(paths)
  return tables.distinct(tables.map(paths, function(path)
    return self:full_path(path)
  end))
end

---The words, with each @file replaced by those in it.
---@param words string[]
---@param depth integer?
---@return string[]
function Compiler:expand(words, depth)
  local expanded = {}
  for _, word in ipairs(words) do
    local text = word:find "^@" and files.read(self:full_path(word:sub(2)))
    if not text then
      table.insert(expanded, word)
    elseif depth == MOST_NESTED then
      errors.raise("pc.compile: %s includes itself", word)
    else
      tables.append(expanded, self:expand(split_file(text), (depth or 0) + 1))
    end
  end
  return expanded
end

---@param arguments string[]
---@param env table<string, string>?
---@return string? output nil if it failed
---@return string messages
function Compiler:run(arguments, env)
  local output <close>, output_path = files.in_memory()
  local messages <close>, messages_path = files.in_memory()
  local outcome = require("pcrun.measure.child").run {
    argv = tables.append({}, self.words, arguments),
    cwd = self.folder,
    env = env,
    stdin = "/dev/null",
    stdout = output_path,
    stderr = messages_path,
  }
  require("pcrun.base.interrupt").check()
  return outcome.status == 0 and output:read "a" or nil, outcome.error or messages:read "a"
end

---The flags that come before the user's.
---@return string[]
function Compiler:own_flags()
  self.accepted = self.accepted
    or tables.filter(tool.OPTIONAL_FLAGS, function(flag)
      return (self:run { "-Werror", flag, "-E", "-x", "c", "/dev/null" })
    end)
  return tables.append({}, tool.FLAGS, self.accepted)
end

---@param given string? in place of $CC or $CXX
---@param is_cplusplus boolean
---@param folder string
---@return pcrun.Compiler
function tool.find(given, is_cplusplus, folder)
  local variable, default = is_cplusplus and "CXX" or "CC", is_cplusplus and "c++" or "cc"
  local words = tool.split_words(given or os.getenv(variable) or "")
  words[1] = words[1] or default
  local path = files.find_program(words[1])
  if not path then
    local text = "pc.compile: there is no compiler '%s'; install one, or set %s"
    errors.raise(text, words[1], variable)
  end
  return setmetatable({ words = words, path = path, folder = folder }, Compiler)
end

return tool
