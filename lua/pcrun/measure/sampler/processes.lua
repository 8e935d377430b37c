-- Tells a sampler what was mapped and running before it began: the kernel reports only changes.

local core = require "pcrun.core"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

local processes = {}

---@param maps string the text of /proc/PID/maps
---@param with_data boolean
---@return table[]
local function parse_maps(maps, with_data)
  local pattern = "(%x+)%-(%x+) ..(.). (%x+) (%x+):(%x+) (%d+) *([^\n]*)"
  local mappings = {}
  for first, last, execute, offset, major, minor, inode, path in maps:gmatch(pattern) do
    if with_data or execute == "x" then
      local start = tonumber(first, 16)
      mappings[#mappings + 1] = {
        start = start,
        size = tonumber(last, 16) - start,
        offset = tonumber(offset, 16),
        major = tonumber(major, 16),
        minor = tonumber(minor, 16),
        inode = tonumber(inode, 10),
        executable = execute == "x",
        path = path:gsub("\\012", "\n"),
      }
    end
  end
  return mappings
end

---@param folder string
---@return integer[]
local function numbers_in(folder)
  return tables.map(core.list_folder(folder) or {}, math.tointeger)
end

---@param scope pcrun.Scope
---@param proc string
---@return integer[]
local function pids_of(scope, proc)
  if scope.kind == "cpus" then
    return numbers_in(proc)
  elseif scope.kind == "command" then
    return {}
  end
  return tables.distinct(tables.map(scope.targets, function(target)
    local status =
      files.read(("%s/%s/status"):format(proc, target.tid == 0 and "self" or target.tid))
    return status and math.tointeger(tonumber(status:match "\nTgid:%s*(%d+)"))
  end))
end

---@param sampler any
---@param scope pcrun.Scope
---@param with_data boolean
---@param root string? stands in for "/"
---@return integer hidden how many processes' maps may not be read
function processes.adopt(sampler, scope, with_data, root)
  local proc, hidden = (root or "") .. "/proc", 0
  if scope.kind == "cpus" then
    core.sampler.add_thread(sampler, 0, 0, "[idle]")
  end
  for _, pid in ipairs(pids_of(scope, proc)) do
    local tasks = ("%s/%d/task"):format(proc, pid)
    local maps = "" ---@type string?
    for _, tid in ipairs(numbers_in(tasks)) do
      local name = files.line(("%s/%d/comm"):format(tasks, tid))
      if name then
        core.sampler.add_thread(sampler, pid, tid, name)
        -- A first thread that has exited shows no maps.
        maps = maps ~= "" and maps or files.read(("%s/%d/maps"):format(tasks, tid))
      end
    end
    hidden = hidden + (not maps and core.file_status(tasks) and 1 or 0)
    for _, mapping in ipairs(parse_maps(maps or "", with_data)) do
      core.sampler.add_mapping(sampler, pid, mapping.path, mapping)
    end
  end
  return hidden
end

return processes
