-- Where the code of an ELF file lies: profiles have offsets in the file, and other tools addresses.

local elf_header = require "pcrun.base.elf-header"
local files = require "pcrun.base.files"

local elf = {}

---@class pcrun.ElfFile
---@field identity table for symbols:find
---@field arch "x86_64"|"aarch64"|nil
---@field package segments { address: integer, offset: integer, bytes: integer }[]
local File = {}
File.__index = File

local LOADED, EXECUTABLE = 1, 1
local SEGMENT_HEADER = 56
local ARCHS = { [62] = "x86_64", [183] = "aarch64" }

---@param path string
---@param header pcrun.ElfHeader
---@return table[] segments those with code
local function read_segments(path, header)
  local file <close> = io.open(path, "rb")
  local is_there = file and file:seek("set", header.segments_at)
  local headers = file and is_there and file:read(header.segments * SEGMENT_HEADER) or ""
  local segments = {}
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
function File:offset_of(address)
  for _, segment in ipairs(self.segments) do
    if address >= segment.address and address - segment.address < segment.bytes then
      return address - segment.address + segment.offset
    end
  end
end

---@param offset integer in the file
---@return integer? address
function File:address_of(offset)
  for _, segment in ipairs(self.segments) do
    if offset >= segment.offset and offset - segment.offset < segment.bytes then
      return offset - segment.offset + segment.address
    end
  end
end

---@return integer bytes
function File:code_size()
  local bytes = 0
  for _, segment in ipairs(self.segments) do
    bytes = bytes + segment.bytes
  end
  return bytes
end

---@param path string
---@return pcrun.ElfFile? nothing unless it is a 64-bit little-endian ELF file
function elf.open(path)
  local header = elf_header.read(path)
  if not (header and header.bits == 64 and header.is_little_endian) then
    return nil
  end
  local segments, arch = read_segments(path, header), ARCHS[header.machine]
  return setmetatable({ segments = segments, arch = arch, identity = files.identity(path) }, File)
end

---@alias pcrun.Lookup fun(offset: integer): table what symbols:find gives

---The offset after a function's last byte.
---@param find pcrun.Lookup
---@param inside integer an offset in it
---@return integer
function elf.function_end(find, inside)
  local start, step = find(inside).start, 1
  while find(inside + step).start == start do
    inside, step = inside + step, step * 2
  end
  while step > 1 do
    step = step // 2
    if find(inside + step).start == start then
      inside = inside + step
    end
  end
  return inside + 1
end

return elf
