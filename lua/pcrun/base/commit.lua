-- What a result records about the git commit that it was measured at.

local escape = require "pcrun.base.escape"
local files = require "pcrun.base.files"
local folder = require "pcrun.base.folder"

local commit = {}

---@class pcrun.Commit
---@field hash string
---@field subject string
---@field date string when it was committed, in UTC
---@field order integer its place among its ancestors of the same second, as a rebase makes them
---@field dirty boolean? whether tracked files had uncommitted changes

---@param ... string
---@return string? output nothing without git, or outside a repository
local function git(...)
  local line = escape.shell { "git", "--no-optional-locks", "-C", folder.from_start ".", ... }
  local pipe = io.popen("exec 2>/dev/null </dev/null; " .. line)
  local output = pipe and pipe:read "a"
  return pipe and pipe:close() and output or nil
end

---@param revision string
---@return pcrun.Commit?
function commit.named(revision)
  -- Unlike `git log`, this is not changed by the user's settings.
  local line = git("rev-list", "-1", "--encoding=UTF-8", "--format=%ct %s", revision, "--")
  local hash, seconds, subject = (line or ""):match "^commit (%x+)\n(%d+) ([^\n]*)"
  if not hash then
    return nil
  end
  return {
    hash = hash,
    subject = subject,
    date = os.date("!%Y-%m-%dT%H:%M:%SZ", tonumber(seconds)),
    order = tonumber(git("rev-list", "--count", "--max-age=" .. seconds, hash, "--") or "") or 1,
  }
end

---@param ignored table<string, any> by canonical path
---@return boolean
local function has_changes(ignored)
  local root = git("rev-parse", "--show-toplevel")
  local status = git("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames")
  if not (root and status) then
    return true
  end
  for name in status:gmatch "...([^\0]+)\0" do
    local path = files.canonical(root:sub(1, -2) .. "/" .. name)
    -- A project may keep several histories under git.
    if not (ignored[path] or files.holds_results(path)) then
      return true
    end
  end
  return false
end

---The commit that is checked out where pcrun started.
---@param outputs string[] files that pcrun writes, whose changes are not the code's
---@return pcrun.Commit?
function commit.current(outputs)
  local found, ignored = commit.named "HEAD", {}
  for _, path in ipairs(outputs) do
    ignored[files.canonical(path)] = true
  end
  if found then
    found.dirty = has_changes(ignored)
  end
  return found
end

return commit
