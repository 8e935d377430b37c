-- Tracepoints, whose ids come from tracefs.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local generic = require "pcrun.event.generic"
local glob = require "pcrun.event.glob"
local tables = require "pcrun.base.tables"

local tracepoint = {}

local MOUNTS = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" }

local CLOSED = {
  status = "denied",
  reason = "tracefs is closed to this user; run as root, or grant read access to " .. MOUNTS[1],
}
local UNMOUNTED = {
  status = "unsupported",
  reason = "tracefs is not mounted; as root, run: mount -t tracefs tracefs " .. MOUNTS[1],
}

---@param root string
---@return string? folder of the events
---@return { status: string, reason: string }? obstacle
---@return any? to_close when the folder has been read
function tracepoint.folder(root)
  local is_denied = false
  for index, mount in ipairs(MOUNTS) do
    local folder = root .. mount .. "/events/"
    local readable, _, code = core.file_access(folder, "read")
    if readable then
      return folder
    end
    -- debugfs is closed to users whether or not it holds a tracefs.
    is_denied = is_denied or index == 1 and code == "EACCES"
  end
  if not is_denied and root == "" then
    local mount, path = core.mount_tracefs()
    if mount then
      return path .. "/events/", nil, mount
    end
  end
  return nil, is_denied and CLOSED or UNMOUNTED
end

---@param folder string
---@param pattern string
---@return string[]
local function entries(folder, pattern)
  if not glob.is_pattern(pattern) and core.file_status(folder .. pattern) then
    return { pattern }
  end
  local names = tables.filter(core.list_folder(folder) or {}, glob.matcher(pattern))
  table.sort(names)
  return names
end

---@class pcrun.Tracepoint
---@field name string "subsystem:event"
---@field id integer? absent if this user may not read it

---@param folder string
---@param subsystems string a name or a glob
---@param events string a name or a glob
---@return pcrun.Tracepoint[]
function tracepoint.matching(folder, subsystems, events)
  local found = {}
  for _, subsystem in ipairs(entries(folder, subsystems)) do
    for _, event in ipairs(entries(folder .. subsystem .. "/", events)) do
      local path = ("%s%s/%s/id"):format(folder, subsystem, event)
      local id = tonumber(files.line(path) or "")
      if id or select(3, core.file_access(path, "read")) == "EACCES" then
        found[#found + 1] = { name = subsystem .. ":" .. event, id = id }
      end
    end
  end
  return found
end

---@param pmus pcrun.Pmus
---@param subsystems string a name or a glob
---@param events string a name or a glob
---@param suffix string the terms and modifiers, for the names of a glob's matches
---@return table[] fields of each event
function tracepoint.events(pmus, subsystems, events, suffix)
  local folder, _, _ <close> = tracepoint.folder(pmus.root)
  if not folder then
    return {}
  end
  return tables.map(tracepoint.matching(folder, subsystems, events), function(found)
    return {
      name = glob.is_pattern(subsystems .. events) and found.name .. suffix or nil,
      tracepoint = found.name,
      encodings = found.id and pmus:encode(generic.TRACEPOINT, found.id),
      unsupported = not found.id and CLOSED or nil,
    }
  end)
end

---A tracepoint that was not found. Without tracefs any plausible name may be right.
---@param pmus pcrun.Pmus
---@param subsystem string
---@param event string
---@return table? fields of an event; nothing if the name does not look like a tracepoint's
function tracepoint.missing(pmus, subsystem, event)
  local name = subsystem .. ":" .. event
  local folder, obstacle, _ <close> = tracepoint.folder(pmus.root)
  if not glob.is_pattern(name) and (#event <= 2 or subsystem:find "%u") then
    return nil
  elseif not folder then
    return { tracepoint = name, unsupported = obstacle }
  elseif glob.is_pattern(name) then
    errors.raise("no tracepoint matches '%s'", name)
  end
  local nearest = errors.nearest(subsystem, entries(folder, "*"))
  local neighbours = nearest and tracepoint.matching(folder, nearest, "*") or {}
  errors.unknown("tracepoint", name, tables.column(neighbours, "name"))
end

---@param name string
---@return table[]? fields its own, each with a name, type, offset and size
---@return table[]|string common those of every tracepoint, or else the problem
function tracepoint.fields(name)
  local folder, _, _ <close> = tracepoint.folder ""
  local format = folder and files.read(folder .. name:gsub(":", "/") .. "/format")
  if not format then
    return nil, CLOSED.reason
  end
  return core.tracepoint_fields(format)
end

return tracepoint
