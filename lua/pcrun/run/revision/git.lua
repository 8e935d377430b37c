-- Runs git, and the other programs that make a checkout. None is measured.

local child = require "pcrun.measure.child"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local interrupt = require "pcrun.base.interrupt"
local tables = require "pcrun.base.tables"

local git = {}

local LAST_LINES = 15

-- A hook has these set, and they would lead git from a checkout back to the user's repository.
local LOCATIONS =
  { "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY" }

---Changes to the environment, for whatever runs in a folder.
---@param folder string
---@return table<string, string|false>
function git.environment(folder)
  local env = { PWD = folder } ---@type table<string, string|false>
  for _, name in ipairs(LOCATIONS) do
    env[name] = false
  end
  return env
end

---@param said string
---@return string
local function last_lines(said)
  local lines = git.split(said, "\n")
  return table.concat(lines, "\n", math.max(1, #lines - LAST_LINES + 1))
end

---@param text string?
---@param separator string? by default a zero byte
---@return string[]
function git.split(text, separator)
  local items = {}
  for item in (text or ""):gmatch("[^" .. (separator or "\0") .. "]+") do
    table.insert(items, item)
  end
  return items
end

---@param folder string
---@param argv string[]
---@return string? output less its last newline; nil if it failed
---@return string messages their last lines
---@return pcrun.Outcome
function git.run_program(folder, argv)
  local output <close>, output_path = files.in_memory()
  local messages <close>, messages_path = files.in_memory()
  interrupt.check()
  local outcome = child.run {
    argv = argv,
    cwd = folder,
    env = git.environment(folder),
    stdin = "/dev/null",
    stdout = output_path,
    stderr = messages_path,
  }
  interrupt.check()
  local text = outcome.status == 0 and output:read("a"):gsub("\n$", "") or nil
  return text, last_lines(messages:read "a"), outcome
end

---The same, but a failure raises.
---@param folder string
---@param argv string[]
---@return string
function git.must_run(folder, argv)
  local output, said = git.run_program(folder, argv)
  return output or errors.exit(1, ("%s failed in %s:\n%s"):format(argv[1], folder, said))
end

-- Without these, reading can refresh an index, start a daemon or run the user's hooks.
local GIT =
  { "git", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null" }

---@param folder string
---@param ... string
---@return string? output
---@return string messages
function git.try(folder, ...)
  local output, said = git.run_program(folder, tables.append({}, GIT, { ... }))
  return output, said
end

---@param folder string
---@param ... string
---@return string output
function git.run(folder, ...)
  return git.must_run(folder, tables.append({}, GIT, { ... }))
end

---@param folder string
---@param name string
---@return string? commit
function git.commit(folder, name)
  -- In two steps, since a name such as :/text would take the suffix for its own.
  local object = git.try(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
  if object and object:find "^%x+$" then
    return (git.try(folder, "rev-parse", "--verify", "--quiet", object .. "^{commit}"))
  end
end

---@param folder string
---@param name string of a file in its git folder, which linked work trees may share
---@return string
function git.path(folder, name)
  local path = git.run(folder, "rev-parse", "--git-path", name)
  return path:find "^/" and path or folder .. "/" .. path
end

---@param folder string
---@return boolean
function git.is_work_tree(folder)
  return core.file_status(folder .. "/.git") ~= nil
end

return git
