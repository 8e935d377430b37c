-- The files that simulated code came from. Callgrind gives only their paths.

local core = require "pcrun.core"
local files = require "pcrun.base.files"

local objects = {}

---@class pcrun.SimulatedObject
---@field identity table for symbols:find
---@field package segments { address: integer, offset: integer, bytes: integer }[]
local Object = {}
Object.__index = Object

local LOADED, EXECUTABLE = 1, 1
local FILE_HEADER, SEGMENT_HEADER = 64, 56

---@param path string
---@return table[]? segments those with code, unless it is not a 64-bit little-endian ELF file
local function read_segments(path)
  local file <close> = io.open(path, "rb")
  local header = file and file:read(FILE_HEADER) or ""
  if not file or #header < FILE_HEADER or header:sub(1, 6) ~= "\127ELF\2\1" then
    return nil
  end
  local segments, first, count = {}, ("<i8"):unpack(header, 33), ("<I2"):unpack(header, 57)
  local headers = file:seek("set", first) and file:read(count * SEGMENT_HEADER) or ""
  for at = 1, #headers - SEGMENT_HEADER + 1, SEGMENT_HEADER do
    local kind, flags, offset, address, _, bytes = ("<I4I4i8i8i8i8"):unpack(headers, at)
    if kind == LOADED and flags & EXECUTABLE ~= 0 then
      table.insert(segments, { address = address, offset = offset, bytes = bytes })
    end
  end
  return segments
end

---@param address integer
---@return integer? offset in the file
function Object:offset_of(address)
  for _, segment in ipairs(self.segments) do
    if address >= segment.address and address - segment.address < segment.bytes then
      return address - segment.address + segment.offset
    end
  end
end

---Whether the file at a path may differ from the one that ran.
---@param path string
---@param began integer when the run did, by the clock of file times
---@param is_here boolean it ran in this process, which may have loaded it long before
---@return boolean
function objects.has_changed(path, began, is_here)
  local status = core.file_status(path)
  local maps = is_here and files.read "/proc/self/maps" or ""
  return not status or status.changed > began or maps:find(path .. " (deleted)", 1, true) ~= nil
end

---@param path string
---@return pcrun.SimulatedObject?
function objects.open(path)
  local status, segments = core.file_status(path), read_segments(path)
  if not (status and segments) then
    return nil
  end
  return setmetatable({
    segments = segments,
    identity = {
      path = path,
      major = status.device >> 8 & 0xfff,
      minor = status.device & 0xff | status.device >> 12 & 0xfff00,
      inode = status.inode,
      mapped_at = core.now(),
    },
  }, Object)
end

return objects
