-- --save with --append: adds to a file of results that other runs may be adding to as well.

local commit = require "pcrun.base.commit"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local folder = require "pcrun.base.folder"

local append = {}

---Waits for other runs to finish with the file. Devices and pipes are not locked.
---@param target pcrun.Destination
---@return file*? locked until it is closed
local function lock(target)
  local path = target.path and folder.from_start(target.path)
  if not path or core.file_status(path) and not files.is_file(path) then
    return nil
  end
  local file, problem = io.open(path, "a+b")
  if file then
    core.lock_file(file)
  else
    errors.exit(1, "cannot add to " .. problem)
  end
  return file
end

---Refuses a file that does not load, since what was added to it would not load either.
---@param target pcrun.Destination
function append.check(target)
  if not (target.path and files.is_file(folder.from_start(target.path))) then
    return
  end
  local file <close> = assert(lock(target))
  file:seek "set"
  if not (file:read(4096) or ""):find "%S" and not file:read(0) then
    return
  end
  local loads, problem = pcall(function()
    require("pcrun.result.file").read_own(target.path)
  end)
  if not loads then
    errors.exit(1, ("cannot --append: %s"):format(problem))
  end
  -- Not to be collected in the middle of a measurement.
  collectgarbage()
end

---Gives each case that ran in another revision that revision's commit.
---@param item pcrun.Result
function append.describe_revisions(item)
  local found = {}
  for _, case in ipairs(item.cases) do
    local revision = type(case.revision) == "table" and case.revision or {}
    local hash = revision.name ~= "work tree" and tostring(revision.commit):match "^%x+$"
    if hash and not case.commit then
      found[hash] = found[hash] or commit.named(hash)
      case.commit = found[hash]
    end
  end
end

---@param target pcrun.Destination
---@param lines string
function append.write(target, lines)
  local file <close> = lock(target)
  local is_unended = file and file:seek("end", -1) and file:read(1) ~= "\n"
  target:write((is_unended and "\n" or "") .. lines, "append")
end

return append
