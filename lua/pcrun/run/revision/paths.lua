-- Paths in a repository: which ones a line names, what they hold, and copying them.

local core = require "pcrun.core"
local elf_header = require "pcrun.base.elf-header"
local files = require "pcrun.base.files"
local git = require "pcrun.run.revision.git"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

local paths = {}

local FILES_AT_ONCE = 200

local PAGE_START = '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'

local CODE = tables.positions(
  git.split(
    "c cc cpp cxx h hh hpp go rs java jar class js mjs cjs ts wasm py pyc lua rb pl pm php sh",
    " "
  )
)

---@param folder string
---@param path string
---@return string full with no . or .. in it
function paths.join(folder, path)
  local parts = {}
  for part in (path:find "^/" and path or folder .. "/" .. path):gmatch "[^/]+" do
    if part == ".." then
      table.remove(parts)
    elseif part ~= "." then
      table.insert(parts, part)
    end
  end
  return "/" .. table.concat(parts, "/")
end

---@param root string
---@param path string
---@return string?
local function below(root, path)
  return path == root and "."
    or path:sub(1, #root + 1) == root .. "/" and path:sub(#root + 2)
    or nil
end

---A full path from the root, if it lies there or a symbolic link leads there.
---@param root string
---@param path string
---@return string?
function paths.within(root, path)
  return below(root, path) or below(root, files.canonical(path))
end

---Whatever in a line may be a path: its words, and their parts, as in --input=FILE and -I/usr.
---@param line string
---@return string[]
function paths.named_in(line)
  local words, word, quote = {}, "", nil
  for escape, letter in (line .. " "):gmatch "(\\?)(.)" do
    if escape == "" and letter == quote then
      quote = nil
    elseif quote or escape ~= "" or not letter:find "[%s;&|()<>`'\"]" then
      word = word .. letter
    elseif letter:find "['\"]" then
      quote = letter
    elseif word ~= "" then
      table.insert(words, word)
      word = ""
    end
  end
  local named, home = {}, os.getenv "HOME" or "~"
  for _, whole in ipairs(words) do
    for _, part in ipairs(tables.append({ whole }, git.split(whole, "%s=:,;@'\""))) do
      local path = part:gsub("^%-%a([/.])", "%1"):gsub("^~/", { ["~/"] = home .. "/" })
      -- A shell in the checkout has its own $PWD.
      path = path:gsub("^%${?([%w_]+)}?", function(name)
        return name == "PWD" and "." or os.getenv(name)
      end)
      table.insert(named, path)
    end
  end
  return tables.distinct(named)
end

---Whether it is an executable, library, object or archive.
---@param path string
---@return boolean
function paths.is_compiled(path)
  local start = files.first_bytes(path, 7)
  return start == "!<arch>" or start == "!<thin>" or elf_header.read(path) ~= nil
end

---@param path string
---@return boolean
function paths.is_program(path)
  return paths.is_compiled(path)
    or files.first_bytes(path, 2) == "#!" and core.file_access(path, "execute") == true
end

---Whether a compiler or an interpreter is likely to read it, or it is a program itself.
---@param path string
---@return boolean
function paths.is_code(path)
  return CODE[path:match "%.(%w+)$"] ~= nil or paths.is_program(path)
end

---Whether this run's --save or --output names it.
---@param path string with no symbolic link among its folders
---@return boolean
function paths.is_output(path)
  local run = settings.get()
  return run.save ~= nil and files.canonical(run.save) == path
    or run.output ~= nil and files.canonical(run.output) == path
end

---Whether it holds saved results, or begins as pcrun's pages do.
---@param path string
---@return boolean
function paths.is_report(path)
  return files.holds_results(path) or files.first_bytes(path, #PAGE_START) == PAGE_START
end

---@param from string a folder
---@param to string another
---@param names string[] of files in the first
---@param keeps_times boolean?
function paths.copy(from, to, names, keeps_times)
  for first = 1, #names, FILES_AT_ONCE do
    local kept = keeps_times and "--preserve=mode,timestamps" or "--preserve=mode"
    local argv = { "cp", "-RP", "--parents", "--reflink=auto", kept, "-t", to, "--" }
    table.move(names, first, math.min(#names, first + FILES_AT_ONCE - 1), #argv + 1, argv)
    git.must_run(from, argv)
  end
end

return paths
