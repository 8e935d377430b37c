-- Finds the file that a profile's code came from, and refuses one that has changed since.

local core = require "pcrun.core"
local elf = require "pcrun.measure.elf"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

local binaries = {}

---@class pcrun.Binary
---@field path string
---@field file pcrun.ElfFile
---@field build_id string?
---@field modified string a date, as results have them

---@alias pcrun.Recorded { path: string, build_id: string? }

local WITHOUT_FILE = {
  ["[kernel]"] = "the kernel's code is not in a file that pcrun can read",
  ["[vdso]"] = "the vDSO's code is not in a file",
  ["[jit]"] = "code that was generated at run time is not kept",
}

---When a file was last written. Such dates compare as text.
---@param path string
---@return string
function binaries.date_of(path)
  local seconds = core.file_status(path).modified // 1000000000
  return os.date("!%Y-%m-%dT%H:%M:%SZ", seconds) --[[@as string]]
end

---@param path string
---@return pcrun.Binary?
---@return string? problem
local function open(path)
  local real, problem = core.real_path(path)
  if real then
    problem = select(2, core.file_access(real, "read"))
  end
  if problem then
    return nil, ("cannot read %s (%s)"):format(path, problem)
  end
  local file = elf.open(real)
  if not (file and file.arch) then
    return nil, ("%s is not an ELF file for x86-64 or arm64"):format(path)
  end
  local bytes = core.build_id(real) or ""
  file.identity.build_id = bytes
  return {
    path = real,
    file = file,
    build_id = bytes ~= "" and ("%02x"):rep(#bytes):format(bytes:byte(1, -1)) or nil,
    modified = binaries.date_of(real),
  }
end

---@param id string?
---@return string
local function spelt(id)
  return id and "the build id " .. id or "no build id"
end

---@param path string
---@return string
local function file_name(path)
  return path:match "[^/]*$"
end

---@param path string
---@param why string
function binaries.refuse(path, why)
  local text =
    "%s is not the file that was profiled: %s. Record again, or name that file with --binary"
  errors.raise(text, path, why)
end

---@param binary pcrun.Binary
---@param object pcrun.Recorded
local function refuse_id(binary, object)
  local text = "it has %s, and the profile's %s had %s"
  local name = file_name(object.path)
  binaries.refuse(binary.path, text:format(spelt(binary.build_id), name, spelt(object.build_id)))
end

---The objects that a named file stands for: by build id, or without one by name.
---@param binary pcrun.Binary
---@param objects pcrun.Recorded[] hottest first
---@return pcrun.Recorded[]
local function objects_for(binary, objects)
  local function has_its_id(object)
    return object.build_id == binary.build_id
  end
  local namesakes = tables.filter(objects, function(object)
    return file_name(object.path) == file_name(binary.path)
  end)
  local alike = tables.filter(objects, has_its_id)
  if not binary.build_id and alike[2] then
    alike = tables.filter(namesakes, has_its_id)
    if not alike[1] then
      errors.raise("%s has no build id, so it must have the name that it ran under", binary.path)
    end
  end
  if not alike[1] and objects[1] then
    refuse_id(binary, namesakes[1] or objects[1])
  end
  return alike
end

---@alias pcrun.BinaryFinder fun(path: string, build_id: string?): pcrun.Binary?, string?

---@param profile pcrun.Profile
---@param named string[] files that stand in for those that ran
---@return pcrun.BinaryFinder find gives a file, or why there is none
function binaries.finder(profile, named)
  local objects = tables.map(named[1] and profile:by "object" or {}, function(row)
    return row.name:find "^/" and { path = row.name, build_id = row.build_id } or nil
  end)
  local chosen = {}
  for _, path in ipairs(named) do
    local binary, problem = open(files.canonical(path))
    for _, object in ipairs(objects_for(binary or errors.raise("%s", problem), objects)) do
      chosen[object.build_id or object.path] = binary
    end
  end
  return function(path, build_id)
    if chosen[build_id or path] then
      return chosen[build_id or path]
    elseif not path:find "^/" then
      return nil, WITHOUT_FILE[path] or "its code is not in a file"
    end
    local binary, problem = open(path)
    if build_id and (binary or {}).build_id ~= build_id then
      local cached = "%s/.build-id/%s/%s/elf"
      binary = open(cached:format(files.perf_cache(), build_id:sub(1, 2), build_id:sub(3)))
        or binary
    end
    if not binary then
      local advice = files.is_file(path) and "" or "; if it has moved, name it with --binary"
      return nil, problem .. advice
    elseif binary.build_id ~= build_id then
      refuse_id(binary, { path = path, build_id = build_id })
    elseif not build_id and profile.date and binary.modified > profile.date then
      binaries.refuse(path, "it has no build id, and was written after the profile")
    end
    return binary
  end
end

return binaries
